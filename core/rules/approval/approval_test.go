package approval_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// assertRefusal expects an error that holds the given words, and no error for no words.
func assertRefusal(t *testing.T, want string, err error, about any) {
	t.Helper()
	if want == "" {
		assert.NoError(t, err, about)
	} else {
		assert.ErrorContains(t, err, want, about)
	}
}

func TestADecisionMustFitItsRequest(t *testing.T) {
	prune := approval.Approval{ActionType: approval.Prune}
	earlier := noon.Add(-time.Hour)
	demote := approval.Approval{ActionType: approval.Demote, Reasons: []approval.Reason{{At: noon}, {At: earlier}}}
	for _, c := range []struct {
		request  approval.Approval
		decision approval.Decision
		want     string
	}{
		{prune, approval.Decision{Choice: "approve"}, ""},
		{prune, approval.Decision{}, "decision: must be approve, reject or watch"},
		{prune, approval.Decision{Choice: "reject", Reason: "Needed."}, ""},
		{prune, approval.Decision{Choice: "reject", Reason: " \n"}, "reason: is required"},
		{prune, approval.Decision{Choice: "approve", Reason: strings.Repeat("a", 10_001)}, "reason: is over the limit"},
		{prune, approval.Decision{Choice: "watch", Reason: "Later.", WatchDays: 1}, ""},
		{prune, approval.Decision{Choice: "watch", Reason: "Later.", WatchDays: 365}, ""},
		{prune, approval.Decision{Choice: "watch", Reason: "Later.", WatchDays: 366}, "watch_days: must be from 1 to 365"},
		{prune, approval.Decision{Choice: "watch", Reason: "Later."}, "watch_days: must be from 1 to 365"},
		{prune, approval.Decision{Choice: "watch", WatchDays: 30}, "reason: is required"},
		{demote, approval.Decision{Choice: "watch", Reason: "Later.", WatchDays: 30}, "only for a request to retire"},
		{demote, approval.Decision{Choice: "reject", Reason: "Fine."}, ""},
		{demote, approval.Decision{Choice: "reject", Reason: "Fine.", ReadAt: noon}, ""},
		{demote, approval.Decision{Choice: "reject", Reason: "Fine.", ReadAt: earlier}, "has gained a reason"},
		{demote, approval.Decision{Choice: "approve", ReadAt: earlier}, ""},
	} {
		assertRefusal(t, c.want, c.decision.Validate(c.request), c.decision)
	}
}

func TestAnEndedRequestSaysHowItEnded(t *testing.T) {
	for status, want := range map[approval.Status]string{
		approval.Pending:    "",
		approval.Approved:   "already approved by Ada",
		approval.Rejected:   "already rejected by Ada",
		approval.Expired:    "has expired",
		approval.Superseded: "superseded: The agent was retired.",
	} {
		err := approval.Approval{Status: status, DecidedBy: "Ada", Reason: "The agent was retired."}.CheckPending()
		assertRefusal(t, want, err, status)
		assert.Equal(t, want != "", fault.Is(err, fault.Conflict), status)
	}
}

func TestOnlyALoneReviewerDecidesTheirOwnRequest(t *testing.T) {
	const own = "you made this request"
	ada, bob := new(int64(1)), new(int64(2))
	for _, c := range []struct {
		name      string
		role      auth.Role
		requester *int64
		other     auth.Member
		want      string
	}{
		{"another's request", auth.Reviewer, bob, auth.Member{Role: auth.Reviewer}, ""},
		{"one that Tenure made", auth.Reviewer, nil, auth.Member{Role: auth.Reviewer}, ""},
		{"her own, beside a reviewer", auth.Admin, ada, auth.Member{Role: auth.Reviewer}, own},
		{"her own, beside an admin", auth.Reviewer, ada, auth.Member{Role: auth.Admin}, own},
		{"her own, beside an operator", auth.Reviewer, ada, auth.Member{Role: auth.Operator}, ""},
		{"her own, beside an unclaimed admin", auth.Reviewer, ada, auth.Member{Role: auth.Admin, Unclaimed: true}, ""},
		{"as an operator", auth.Operator, bob, auth.Member{Role: auth.Manager}, "the operator role may not"},
	} {
		c.other.ID = *bob
		members := []auth.Member{{User: auth.User{ID: *ada}, Role: c.role}, c.other}
		err := approval.Approval{RequesterID: c.requester}.CheckDecider(auth.Actor{Role: c.role, UserID: ada}, members)
		assertRefusal(t, c.want, err, c.name)
	}
}

func TestADemotionSaysWhatItsReasonsDo(t *testing.T) {
	asked := approval.Reason{By: "Ada", RequesterID: new(int64(1)), To: fleet.Student, Text: "It is careless."}
	fell := approval.Reason{By: "Watch", To: fleet.Supervised, Text: "It fell.", Conduct: &graduation.Conduct{Episodes: 30}}
	leaked := approval.Reason{By: "Watch", To: fleet.Intern, Text: "It leaked.", Conduct: &graduation.Conduct{Episodes: 1}}
	// One request goes through all the cases, so each also shows that nothing stays of a reason that has gone.
	request := approval.Approval{Evidence: &approval.Case{Level: &approval.LevelCase{}}}
	for _, c := range []struct {
		reasons         []approval.Reason
		to              fleet.Level
		by, description string
		conduct         *graduation.Conduct
	}{
		{[]approval.Reason{asked, fell}, "student", "Ada", "It fell. Ada had already asked for student: It is careless.", fell.Conduct},
		{[]approval.Reason{fell}, "supervised", "Watch", "It fell.", fell.Conduct},
		{[]approval.Reason{leaked, fell}, "intern", "Watch", "It leaked. It fell.", fell.Conduct},
		{[]approval.Reason{asked}, "student", "Ada", "It is careless.", nil},
	} {
		request.SetReasons("scout", c.reasons)
		assert.Equal(t, "Demote scout to "+string(c.to), request.Title)
		assert.Equal(t, c.description, request.Description)
		assert.Equal(t, c.by, request.RequestedBy, c.description)
		assert.Equal(t, c.by == "Ada", request.RequesterID != nil, c.description)
		assert.Equal(t, c.conduct != nil, request.Alarm, c.description)
		assert.Equal(t, approval.LevelCase{To: c.to, Conduct: c.conduct}, *request.Evidence.Level, c.description)
	}
}

func TestOnlyAutonomyIsAHighRisk(t *testing.T) {
	for level, want := range map[fleet.Level]approval.Risk{"intern": "medium", "supervised": "medium", "autonomous": "high"} {
		assert.Equal(t, want, approval.RiskOfLevel(level), level)
	}
}
