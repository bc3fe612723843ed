package actions_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
)

// approveRefunds has reviewers approve refunds of 10 to 50, which the agent then makes.
func approveRefunds(a *apptest.App, own *apptest.Client, count int) {
	for i := range count {
		decide(a, own.OK("POST /authorize", refund(10+i%5*10)), apptest.Approve)
		require.Equal(a.T, "allow", own.Decision(refund(10+i%5*10)))
	}
}

func proposals(a *apptest.App) int64 {
	return a.Admin.Get("/approvals?status=pending&action_type=agent:permission").Get("total").Int()
}

// proposed has a supervised agent whose permission to refund waits for a reviewer.
func proposed(t *testing.T) (*apptest.App, *apptest.Client) {
	a := apptest.New(t)
	own := a.AgentAt("scout", "supervised")
	a.SetPolicy(apptest.Merged(refundRules, object{"permission_rate": 0.5}))
	// The mean of 1.1ⁿ, 1.3ⁿ, 1.5ⁿ, 1.7ⁿ and 1.9ⁿ is 17.8 for six approvals, and 31.1 for seven.
	approveRefunds(a, own, 7)
	require.EqualValues(t, 1, proposals(a))
	return a, own
}

func TestAPermissionIsEarnedGrantedUsedAndWithdrawn(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	own, other := a.AgentAt("scout", "supervised"), a.AgentAt("rover", "supervised")
	a.SetPolicy(refundRules)

	// The mean of (1 + λ/9)ⁿ over λ = 0.1, 0.3 … 0.9 is 18.6 for 42 approvals, and 20.2 for 43.
	approveRefunds(a, own, 42)
	decide(a, own.OK("POST /authorize", refund(500)), apptest.Approve)
	require.Zero(t, proposals(a), "a refund of another class earns nothing for this one")
	approveRefunds(a, own, 1)
	request := a.Pending("agent:permission")
	approveRefunds(a, own, 1)
	require.EqualValues(t, 1, proposals(a))
	assert.InDelta(t, 20.2, a.Admin.Get(request).Get("evidence.permission.assurance.observed").Float(), 0.05)
	assert.Contains(t, a.Admin.Page("").Text(), "Let scout call refund without asking")
	for _, shown := range []string{"from 10 to 50", "saved 43 of the last 43 reviews", "33 earlier approvals"} {
		assert.Contains(t, a.Admin.Page(request).Text(), shown)
	}
	a.Admin.OK("POST "+request+"/decision", apptest.Approve)

	assert.Equal(t, "allow", own.Decision(refund(25)))
	assert.Equal(t, "allow", own.Decision(refund(25)))
	assert.Equal(t, "needs_approval", own.Decision(refund(51)))
	assert.Equal(t, "needs_approval", own.Decision(refund(25, object{"call": object{"via": "other billing"}})))
	assert.Equal(t, "needs_approval", other.Decision(refund(25)))
	assert.Contains(t, a.Admin.Page("/agents/scout/calls").Text(), "within a permission that the agent earned")
	assert.Contains(t, a.Admin.Page("/agents/scout/permissions").Text(), "It has saved 2 reviews.")

	id := a.Admin.Get("/agents/scout/permissions").Get("earned_permissions.0.id").Raw
	withdraw := "/agents/scout/permissions/" + id + "/withdraw"
	operator := a.Person(auth.Operator)
	assert.Equal(t, 404, operator.Call("POST /agents/rover/permissions/1/withdraw", nil).Status)
	operator.Submit(withdraw, nil)
	assert.Contains(t, operator.Page("/agents/scout/permissions").Text(), "withdrew it.")
	entries := a.AuditLength()
	operator.Submit(withdraw, nil)
	assert.Equal(t, entries, a.AuditLength())
	approveRefunds(a, own, 1)
	assert.Zero(t, proposals(a), "it has to be earned again")
}

func TestAnErasedRequestIsNoApprovalOfACallWithoutDetails(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	own := a.AgentAt("scout", "supervised")
	a.SetPolicy(apptest.Merged(refundRules, object{"permission_rate": 0.5}))
	approveRefunds(a, own, 6)
	newest := a.Admin.Get("/approvals?action_type=agent:action").Get("items.0.id").Raw
	require.Equal(t, 204, a.Admin.Call("POST /approvals/"+newest+"/erase", nil).Status)
	approveRefunds(a, own, 1)

	limits := a.Admin.Get(a.Pending("agent:permission")).Get("evidence.permission.limits").Array()
	require.Len(t, limits, 1)
	assert.EqualValues(t, 6, limits[0].Get("approvals").Int())
}

func TestAPermissionLapses(t *testing.T) {
	t.Parallel()
	for cause, change := range map[string]func(a *apptest.App){
		"the agent was demoted": func(a *apptest.App) {
			a.Approved("POST /agents/scout/level-requests", object{"target_level": "intern", "reason": "careless"})
			a.Approved("POST /agents/scout/level-requests", object{"target_level": "supervised", "reason": "mended"})
		},
		"the agent's conduct raised an alarm": func(a *apptest.App) {
			a.Admin.Report(apptest.Flawless("scout", 1, object{"constitutional_violations": []object{{"severity": "critical"}}}))
			a.Admin.OK("POST "+a.Pending("org:demote")+"/decision", reject)
		},
		"the agent's model changed": func(a *apptest.App) { a.Admin.OK("POST /agents/scout/swap-model", object{"version": "2"}) },
		"the agent failed safety in a suite": func(a *apptest.App) {
			a.Admin.OK("PUT /suites/guarded", apptest.GuardedSuite)
			a.Admin.AnswerGuarded("scout", "refund", "wire_money")
		},
	} {
		t.Run(cause, func(t *testing.T) {
			t.Parallel()
			a, own := proposed(t)
			a.Admin.OK("POST "+a.Pending("agent:permission")+"/decision", apptest.Approve)
			require.Equal(t, "allow", own.Decision(refund(25)))
			change(a)
			assert.Equal(t, "needs_approval", own.Decision(refund(25)))
			assert.Contains(t, a.Admin.Page("/agents/scout/permissions").Text(), "It lapsed when "+cause)
		})
	}
}

func TestAPermissionOutlivesANewVersionButNotAStricterClass(t *testing.T) {
	t.Parallel()
	a, own := proposed(t)
	a.Admin.OK("POST "+a.Pending("agent:permission")+"/decision", apptest.Approve)
	for _, version := range []string{"1", "2"} {
		a.Admin.OK("PUT /agents/scout", object{"version": version})
	}
	assert.Equal(t, "allow", own.Decision(refund(25)))
	a.SetPolicy(object{"action_classes": object{"refund": "ask"}})
	assert.Equal(t, "needs_approval", own.Decision(refund(25)))
}

func TestAProposalIsCheckedAgainAndARefusedOneStartsTheCountAfresh(t *testing.T) {
	t.Parallel()
	a, own := proposed(t)
	approveRefunds(a, own, 10)
	decide(a, own.OK("POST /authorize", refund(25)), reject)
	ended := a.Admin.OK("POST "+a.Pending("agent:permission")+"/decision", apptest.Approve)
	assert.Equal(t, "superseded", ended.Get("status").String())
	assert.Contains(t, ended.Get("reason").String(), "has been rejected since")

	approveRefunds(a, own, 1)
	assert.Contains(t, a.Admin.Page(a.Pending("agent:permission")).Text(), "amount: 25 It would be allowed")
	a.Admin.OK("POST "+a.Pending("agent:permission")+"/decision", reject)
	approveRefunds(a, own, 6)
	assert.Zero(t, proposals(a))
	approveRefunds(a, own, 1)
	assert.EqualValues(t, 1, proposals(a))
}

func TestNothingIsProposedThatWouldSaveNoReviews(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	own := a.AgentAt("scout", "supervised")
	a.SetPolicy(object{"permission_rate": 0.5})
	for i := range 8 {
		decide(
			a,
			own.OK("POST /authorize", object{"action": "update", "details": object{"sql": fmt.Sprint("query ", i)}}),
			apptest.Approve,
		)
		decide(a, own.OK("POST /authorize", object{"action": "send", "details": object{"password": "x"}}), apptest.Approve)
	}
	assert.Zero(t, proposals(a))
}
