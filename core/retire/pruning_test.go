package retire_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
)

func TestApprovingAPruneRetiresAndRestoringUndoesIt_Race(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.WeakTeam()
	own, reviewer := a.AgentToken("weak"), a.Person(auth.Reviewer)

	requests := apptest.Together(t, 4, func(int) string { return a.Proposal() })
	require.Len(t, slices.Compact(requests), 1, "many scans make one request")
	assert.JSONEq(t, `[["org:prune", "weak", "medium", "Pruning service"]]`,
		reviewer.Get("/approvals?status=pending").Get("items.#.[action_type,agent,risk_level,requested_by]").Raw)
	assert.Equal(t, "active", reviewer.Get("/agents/weak").Get("status").String(), "a scan retires nobody")

	reviewer.OK("POST "+requests[0]+"/decision", apptest.Approve)
	assert.JSONEq(t, `["retired", "lower quality than its teammates and redundant skills", 100]`,
		reviewer.Get("/agents/weak").Get("[status,status_reason,episodes]").Raw)
	assert.Equal(t, 401, own.Call("POST /episodes", object{"agent": "weak"}).Status)
	assert.NotContains(t, apptest.Texts(reviewer.Get("/pruning/recommendations?team=support").Get("items.#.agent")), "weak")

	reviewer.OK("POST /agents/weak/restore", object{"reason": "needed after all"})
	assert.Contains(t, reviewer.Page(requests[0]).Text(), "This was undone")
	own.Report(apptest.Flawless("weak", 1))
	assert.Equal(
		t,
		[]string{"agent.restored", "agent.retired", "request.approved", "request.opened"},
		apptest.Texts(reviewer.Get("/audit?agent=weak&limit=4").Get("items.#.action")),
	)
}

func TestARejectionStartsTheCooldownAndAWatchOutlastsIt(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.WeakTeam()
	advice := func() string {
		return a.Admin.OK("POST /pruning/scan", nil).Get(`items.#(agent=="weak").recommendation`).String()
	}
	request := a.Proposal()
	assert.Equal(t, 422, a.Admin.Call("POST "+request+"/decision", object{"decision": "reject"}).Status, "it needs a reason")
	a.Admin.OK("POST "+request+"/decision", object{"decision": "reject", "reason": "a fix is coming"})

	a.Wait(7*apptest.Day - time.Hour)
	assert.Equal(t, "MONITOR", advice())
	a.Wait(2 * time.Hour)
	a.Admin.OK("POST "+a.Proposal()+"/decision", object{"decision": "watch", "reason": "one more chance", "watch_days": 10})
	a.Wait(9 * apptest.Day)
	assert.Equal(t, "MONITOR", advice())
	a.Wait(2 * apptest.Day)
	assert.Equal(t, "PRUNE", advice())
}

func TestOfTheLastTwoHoldersOfASkillOneIsRetired_Race(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.WeakTeam()
	operator := a.Person(auth.Operator)
	var requests []string
	for _, name := range []string{"one", "two"} {
		operator.OK("PUT /agents/"+name, object{"skills": []string{"vat"}})
		operator.Report(apptest.Flawless(name, 1, object{"required_skills": []string{"vat"}}))
		requests = append(
			requests, "/approvals/"+operator.OK("POST /agents/"+name+"/prune", object{"reason": "too dear"}).Get("id").Raw,
		)
	}

	statuses := apptest.Together(t, 2, func(i int) string {
		return a.Admin.OK("POST "+requests[i]+"/decision", apptest.Approve).Get("status").String()
	})

	assert.ElementsMatch(t, []string{"approved", "superseded"}, statuses)
	assert.Contains(t, a.Admin.Get("/approvals?status=superseded").Get("items.0.reason").String(), "last in its team with vat")
	assert.JSONEq(t, `["too dear"]`, a.Admin.Get("/agents?status=retired").Get("items.#.status_reason").Raw)
}

func TestTheScheduledScanOpensARequest(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.WeakTeam()
	a.Work()

	a.Admin.Until("/approvals", "items.#.agent", `["weak"]`)
}

func TestRecommendationsFollowWhatIsDoneToAnAgent(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.WeakTeam()
	advice := func() string {
		return a.Admin.Get("/pruning/recommendations").Get(`items.#(agent=="weak").recommendation`).String()
	}
	a.Admin.Report([]object{{"agent": "weak", "infrastructure_error": true, "required_skills": []string{"general"}}})
	scanned := a.Proposal()
	asked := "/approvals/" + a.Admin.OK("POST /agents/one/prune", object{"reason": "too dear"}).Get("id").Raw

	until := object{"until": a.Now().AddDate(0, 0, 5).Format(time.DateOnly)}
	a.Admin.OK("PUT /agents/weak/exemption", until)
	a.Admin.OK("PUT /agents/one/exemption", until)
	assert.Equal(t, "MONITOR", advice())
	assert.Equal(t, "superseded", a.Admin.Get(scanned).Get("status").String())
	assert.Equal(t, "pending", a.Admin.Get(asked).Get("status").String(), "an exemption does not bind a person")

	a.Admin.OK("PUT /agents/weak", object{"team": "elsewhere"})
	assert.Empty(t, advice())
}

func TestSuspendingAProposedAgentOpensNoSecondProposal(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.WeakTeam()
	a.Admin.OK("PUT /agents/weak-too", object{"team": "support", "seniority": 2})
	a.Admin.Report(apptest.Flawless("weak-too", 100, apptest.Failure, object{"timestamp": a.Now().Add(-15 * apptest.Day)}))
	request := a.Proposal()

	a.Admin.OK("POST /agents/weak/suspend", object{"reason": "until it is decided"})
	next := a.Admin.OK("POST /pruning/scan", nil).Get(`items.#(agent=="weak-too")`)
	assert.Equal(t, "PRUNE", next.Get("recommendation").String())
	assert.Equal(t, request, "/approvals/"+next.Get("waits_for_approval_id").Raw)
	assert.Contains(t, a.Admin.Page("/pruning").Text(), "Waits for its team's open request")

	assert.Equal(t, request, a.Pending("org:prune"))
}

func TestAWatchShowsOnItsRequestAndShortensNoExemption(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.OK("PUT /agents/scout", object{})
	lastDay := a.Now().UTC().AddDate(0, 0, 100)
	a.Admin.OK("PUT /agents/scout/exemption", object{"until": lastDay.Format(time.DateOnly)})
	request := "/approvals/" + a.Admin.OK("POST /agents/scout/prune", object{"reason": "Too dear."}).Get("id").Raw
	a.Admin.OK("POST "+request+"/decision", object{"decision": "watch", "reason": "Not yet.", "watch_days": 14})
	assert.Contains(t, a.Admin.Page(request).Text(), "Scans will not propose it through "+lastDay.Format("2 Jan 2006"))
}

func TestTheLeaderboardOffersToRetireAnAgentThatIsNoBetterThanACheaperTeammate(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	for name, team := range map[string]string{"dear": "desk", "cheap": "desk", "best": "desk", "elsewhere": "other"} {
		a.Admin.OK("PUT /agents/"+name, object{"team": team})
	}
	costs := func(usd float64) object { return object{"cost_usd": usd} }
	a.Admin.Report(
		apptest.Trials("dear", 100, 80, 1, costs(1)),
		apptest.Trials("cheap", 100, 80, 1, costs(0.25)),
		apptest.Trials("best", 100, 95, 1, costs(2)),
		apptest.Trials("elsewhere", 100, 80, 1, costs(5)),
	)
	flagged := func() string { return a.Admin.Get("/leaderboards/results").Get("items.#.no_better.agent").Raw }
	assert.JSONEq(t, `["dear"]`, flagged())
	assert.NotContains(t, a.Person(auth.Manager).Page("/leaderboards").Text(), "Propose its retirement")

	button := a.Admin.Page("/leaderboards").HTML().Find(`form[action$="/agents/dear/prune"] button`)
	form := url.Values{"reason": {button.AttrOr("value", "")}, "successor": {"elsewhere"}}
	assert.Equal(t, 409, a.Admin.Submit("/agents/dear/prune", form).Status)
	form.Set("successor", button.Parent().Find(`[name="successor"]`).AttrOr("value", ""))
	require.Equal(t, 303, a.Admin.Submit("/agents/dear/prune", form).Status)
	request := a.Admin.Get(a.Pending("org:prune"))
	assert.Equal(t, "Retire dear (No better than cheap, which costs less)", request.Get("title").String())
	assert.Contains(
		t,
		request.Get("description").String(),
		"On the same 100 tasks dear had 80.0% success, and cheap had 80.0% at 75% less cost.",
	)
	page := a.Admin.Page(a.Pending("org:prune"))
	assert.Equal(t, "cheap", strings.TrimSpace(page.HTML().Find(`[aria-label="Who would take the work"] td`).Eq(2).Text()))
	assert.Contains(t, page.Text(), "$1.00 → $0.25")
	assert.Contains(t, page.Text(), "That would save about $0.7500 a task.", "one day's rows say nothing of a month")
	assert.Contains(t, page.Text(), "not the grounds of this request")
	assert.Contains(t, page.HTML().Find("details:not([open])").Text(), "Redundancy")
	assert.NotContains(t, page.Text(), "no candidate")
	assert.NotContains(t, page.Text(), "skills overlap")
	assert.Contains(t, a.Admin.Page("/leaderboards").Text(), "Open the request")

	a.Admin.OK("POST /agents/cheap/suspend", object{"reason": "Under review."})
	assert.JSONEq(t, `[]`, flagged())
}

func TestRecommendationsComeInPagesWithTheRetainedLast(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.OK("PUT /agents/fresh", object{"team": "archive"})
	a.WeakTeam()

	first := a.Admin.OK("POST /pruning/scan?limit=1", nil)

	assert.JSONEq(t, `[["weak"], 1]`, first.Get("[items.#.agent,counts.PRUNE]").Raw, "ahead of a team that comes first by name")
	rest := apptest.Texts(
		a.Admin.Get("/pruning/recommendations?cursor=" + first.Get("next_cursor").String()).Get("items.#.agent"),
	)
	assert.ElementsMatch(t, apptest.Texts(a.Admin.Get("/agents").Get("items.#.name")), append(rest, "weak"))
	assert.NotContains(t, a.Admin.Page("/pruning?limit=1").Text(), "fresh")
}

func TestASkillThatWasRequiredLongAgoStillProtectsItsLastHolder(t *testing.T) {
	t.Parallel()
	for days, want := range map[int]string{0: "PRUNE", 45: "MONITOR", 200: "MONITOR"} {
		a := apptest.New(t)
		a.WeakTeam()
		for _, name := range []string{"weak", "one", "two", "three"} {
			skills := []string{"a", "b", "c", "d"}
			if name == "weak" {
				skills = append(skills, "vat")
			}
			a.Admin.OK("PUT /agents/"+name, object{"skills": skills})
		}
		if days > 0 {
			a.Admin.Report(a.Aged("old", days, apptest.Flawless("weak", 1, object{"required_skills": []string{"a", "vat"}})))
		}
		assert.Equal(t, want, a.Admin.OK("POST /pruning/scan", nil).Get(`items.#(agent=="weak").recommendation`).String(), days)
	}
}

// hardAndEasy has three agents do 20 tasks a day for 20 days. The best passes 60% of its 360 hard ones and all 40 easy ones;
// the others pass 30% of 40 and 90% of 360.
func hardAndEasy(a *apptest.App) {
	var episodes []object
	add := func(agent, difficulty string, tasks, passedOfTen int) {
		for i := range tasks {
			episodes = append(episodes, object{
				"agent": agent, "task_type": "support", "difficulty": difficulty, "success": i%10 < passedOfTen,
				"timestamp": a.Now().Add(-time.Duration(1+i*20/tasks) * apptest.Day),
			})
		}
	}
	add("best", "hard", 360, 6)
	add("best", "easy", 40, 10)
	for _, agent := range []string{"one", "two"} {
		add(agent, "Hard", 40, 3)
		add(agent, "easy", 360, 9)
	}
	a.Admin.Report(episodes)
}

func TestTheAgentThatTakesTheHardTasksIsKeptAndLeads(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	hardAndEasy(a)

	best := a.Admin.OK("POST /pruning/scan", nil).Get(`items.#(agent=="best")`)
	assert.JSONEq(t, `["RETAIN", "not_fired", true]`, best.Get("[recommendation,signals.0.state,handover.lowers_quality]").Raw)
	assert.Zero(t, a.Admin.Get("/approvals").Get("total").Int())
	board := a.Admin.Get("/leaderboards/results")
	assert.JSONEq(
		t, `[["best", 1, 0.64], ["one", 2, 0.84], ["two", 2, 0.84]]`, board.Get("items.#.[agent,rank,success_rate]").Raw,
	)
	assert.Contains(t, a.Admin.Page("/leaderboards").Text(), "success like for like over 400 episodes")
}

func TestNoRetirementIsOfferedInTheTeamsCooldown(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.Report(
		apptest.Trials("dear", 100, 80, 1, object{"cost_usd": 1}),
		apptest.Trials("cheap", 100, 80, 1, object{"cost_usd": 0.25}),
	)
	button := func() *goquery.Selection { return a.Admin.Page("/leaderboards").HTML().Find("#no-better button") }
	assert.True(t, button().Is(":enabled"))

	a.Admin.OK("POST /agents/dear/prune", object{"reason": "Too dear."})
	a.Admin.OK("POST "+a.Pending("org:prune")+"/decision", object{"decision": "reject", "reason": "Needed."})

	assert.True(t, button().Is(":disabled"))
	assert.Contains(t, button().Parent().Text(), "Not before "+a.Now().AddDate(0, 0, 7).Format("2 Jan"))
}
