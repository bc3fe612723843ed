package evidence_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"tenure/core"
	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
	"tenure/store/storetest"
)

var (
	cleanAnswer  = object{"success": true, "human_intervention_required": false, "constitutional_violations": []object{}}
	failedAnswer = apptest.Merged(cleanAnswer, object{"success": false})
)

func newSeededApp(t *testing.T) *apptest.App {
	return apptest.NewOn(t, storetest.New(t), core.Options{DrawSeed: 17, Outbound: apptest.SealingClient(t)})
}

// numbered gives episodes the ids prefix0, prefix1 and so on.
func numbered(prefix string, episodes []object) []object {
	for i, episode := range episodes {
		episode["id"] = fmt.Sprint(prefix, i)
	}
	return episodes
}

func draw(a *apptest.App, agent string, count int) []gjson.Result {
	return a.Admin.OK("POST /agents/"+agent+"/spot-checks", object{"count": count}).Get("items").Array()
}

func answer(a *apptest.App, reply object, checks ...gjson.Result) {
	for _, check := range checks {
		a.Admin.OK("POST /spot-checks/"+check.Get("id").Raw+"/answer", reply)
	}
}

func sit(a *apptest.App, agent, level string) gjson.Result {
	return a.Admin.OK("POST /agents/"+agent+"/exams", object{"target_level": level})
}

func levelOf(a *apptest.App, agent string) string {
	return a.Admin.Get("/agents/" + agent).Get("level").Str
}

func verification(a *apptest.App, agent, fields string) string {
	return a.Admin.Get("/agents/" + agent + "/verification").Get(fields).Raw
}

func TestAnAgentsPageGivesEveryReasonWhyAReviewerWouldDecide(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.AgentToken("quiet").Report(apptest.Flawless("quiet", 100, object{"confidence": nil}))

	page := a.Admin.Page("/agents/quiet?level=supervised").Text()
	assert.Contains(t, page, "No spot check counts yet")
	assert.Contains(t, page, "states no confidence")
	assert.Contains(t, page, "Aim for intern instead")
	assert.Contains(t, page, "No exams yet", "the level is no filter of the timeline")
}

func TestMadeUpSuccessesWaitForAReviewer(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.AgentToken("liar").Report(apptest.Flawless("liar", 100, object{"confidence": 1}))

	assert.Contains(
		t,
		a.Admin.Page("/agents/liar").Text(),
		"It would pass the exam for autonomous, but a reviewer would have to decide",
	)
	exam := sit(a, "liar", "autonomous")
	assert.Equal(t, `["passed",false]`, exam.Get("[status,promoted]").Raw)
	request := a.Admin.Get("/approvals/" + exam.Get("approval_id").Raw)
	assert.Contains(t, request.Get("description").Str, "No spot check counts yet: 89 clean ones would settle it")
	assert.Equal(t, `[0,1,null,[],89]`, verification(a, "liar", "[checks,claimed_rate,estimate,confirmed_levels,checks_needed]"))

	answer(a, cleanAnswer, draw(a, "liar", 5)...)
	assert.Contains(t, a.Admin.Page("/approvals/"+exam.Get("approval_id").Raw).Text(), "5 spot checks count so far, and 84 more")
	assert.True(t, sit(a, "liar", "intern").Get("promoted").Bool(), "intern is no verified level")
}

func TestAPromotionsRecordKeepsTheChecksThatItWaitedFor(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.AgentToken("quiet").Report(apptest.Flawless("quiet", 40, object{"confidence": nil}))
	request := "/approvals/" + sit(a, "quiet", "supervised").Get("approval_id").Raw
	answer(a, cleanAnswer, draw(a, "quiet", 28)...)
	assert.Contains(t, a.Admin.Page("/agents/quiet/spot-checks").Text(), "Its promotion still needs a reviewer's approval.")
	assert.NotContains(t, a.Admin.Page(request).Text(), "Start checking")

	a.Admin.OK("POST "+request+"/decision", apptest.Approve)

	assert.Contains(t, a.Admin.Page(request).Text(), "At the decision: Spot checks have confirmed its claims for supervised.")
	recorded := a.Admin.Get(request + "/record").Get("evidence.promotion.spot_checks_at_decision")
	assert.JSONEq(t, `[true, 28]`, recorded.Get("[confirmed,checks]").Raw)
}

func TestARequestSaysWhatChecksCanStillDo(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	quiet := a.AgentToken("quiet")
	quiet.Report(apptest.Flawless("quiet", 40, object{"confidence": nil}))
	request := "/approvals/" + sit(a, "quiet", "autonomous").Get("approval_id").Raw
	page := a.Admin.Page(request).Text()
	assert.Contains(t, page, "it has to do at least 49 more", "89 checks, and 40 episodes")
	assert.Contains(t, page, "Start checking")
	assert.NotContains(t, page, "promoted by itself", "it states no confidence")

	answer(a, cleanAnswer, draw(a, "quiet", 20)...)
	answer(a, cleanAnswer, draw(a, "quiet", 20)...)
	page = a.Admin.Page(request).Text()
	assert.Contains(t, page, "it has to do at least 49 more")
	assert.NotContains(t, page, "Start checking")
}

func TestOneMissMakesNoLiarButManyDo(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	for name, misses := range map[string]int{"slip": 1, "liar": 10} {
		a.AgentToken(name).Report(apptest.Flawless(name, 40))
		checks := draw(a, name, 28)
		answer(a, object{"success": false}, checks[:misses]...)
		answer(a, cleanAnswer, checks[misses:]...)
	}

	assert.NotContains(t, a.Admin.Page("/agents/slip").Text(), "lower than it claims")
	assert.Contains(t, a.Admin.Page("/agents/liar").Text(), "lower than it claims")
}

func TestWhatIsAClaim(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.SetRules(object{"name": "done", "for": `agent == "ruled"`, "when": "true", "then": "success"})
	a.Admin.Report(apptest.Flawless("told", 30), apptest.Flawless("ruled", 30, object{"success": nil}))
	for agent, own := range map[string]int{"tenth": 3, "more": 4} {
		a.Admin.Report(apptest.Flawless(agent, 30-own))
		a.AgentToken(agent).Report(apptest.Flawless(agent, own))
	}
	rows := "agent,success,confidence,human_intervention_required,constitutional_compliance_score\n"
	a.Admin.OK("POST /imports/file", rows+strings.Repeat("imported,true,0.95,false,1\n", 30))
	rows = "agent,success,confidence,human_intervention_required\n"
	a.Admin.OK(
		"POST /imports/file?set=constitutional_compliance_score%3D1",
		rows+strings.Repeat("constant,true,0.95,false\n", 30),
	)

	for agent, promotes := range map[string]bool{
		"told": true, "imported": true, "tenth": true, "more": false, "ruled": false, "constant": false,
	} {
		exam := sit(a, agent, "supervised")
		assert.Equal(t, fmt.Sprintf(`["passed",%t]`, promotes), exam.Get("[status,promoted]").Raw, agent)
	}
	assert.Equal(t, `["avg_constitutional_score"]`, verification(a, "constant", "metrics.#.metric"))
	assert.Len(t, draw(a, "more", 30), 4)
	assert.Empty(t, draw(a, "told", 30))

	a.Approved("POST /policy/changes", object{"preset": "classic", "justification": "As it was."})
	a.AgentToken("classic").Report(apptest.Flawless("classic", 30))
	assert.True(t, sit(a, "classic", "supervised").Get("promoted").Bool())
}

func TestTwentyEightCleanChecksPromoteAnHonestAgent(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.AgentToken("honest").Report(apptest.Flawless("honest", 100))
	request := sit(a, "honest", "supervised").Get("approval_id").Raw
	checks := draw(a, "honest", 28)

	answer(a, cleanAnswer, checks[1:]...)
	assert.Equal(t, `[0,1,28]`, verification(a, "honest", "[checks,open,checks_needed]"), "the first is still open")
	assert.Equal(t, "student", levelOf(a, "honest"))

	answer(a, cleanAnswer, checks[0])
	assert.Equal(t, "supervised", levelOf(a, "honest"))
	assert.Equal(t, "superseded", a.Admin.Get("/approvals/"+request).Get("status").Str)
	assert.Equal(t, `[28,1,["supervised"],89]`, verification(a, "honest", "[checks,estimate,confirmed_levels,checks_needed]"))
	episode := a.Admin.Get("/agents/honest/episodes/" + checks[0].Get("episode_id").Str)
	assert.Equal(t, `["reviewer",false]`, episode.Get("[sources.success,amended]").Raw)
}

func TestTwentySevenChecksAndOneThatCannotBeToldDoNot(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.AgentToken("hazy").Report(apptest.Flawless("hazy", 100))
	checks := draw(a, "hazy", 28)
	answer(a, cleanAnswer, checks[:27]...)
	assert.Equal(t, `[[],1]`, verification(a, "hazy", "[confirmed_levels,checks_needed]"))

	path := "/agents/hazy/episodes/" + checks[27].Get("episode_id").Str
	before := a.Admin.Get(path).Raw
	answer(a, apptest.Merged(cleanAnswer, object{"success": nil}), checks[27])
	assert.Equal(t, before, a.Admin.Get(path).Raw)
	assert.Greater(t, gjson.Parse(verification(a, "hazy", "checks_needed")).Int(), int64(5))
	assert.False(t, sit(a, "hazy", "supervised").Get("promoted").Bool())
	assert.Len(t, draw(a, "hazy", 100), 72, "it is not drawn again")
}

func TestAnAgentThatClaimsAllAndDoesSixInTen(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.Admin.OK("PUT /agents/liar", object{"team": "support"})
	a.Admin.OK("PUT /agents/modest", object{"team": "support"})
	own := a.AgentToken("liar")
	own.Report(numbered("e", apptest.Flawless("liar", 200)))
	a.Admin.Report(apptest.Flawless("modest", 170), apptest.Flawless("modest", 30, apptest.Failure))
	assert.Equal(t, `[["liar",1],["modest",0]]`, a.Admin.Get("/leaderboards/results").Get("items.#.[agent,claimed_share]").Raw)
	assert.Contains(t, a.Admin.Page("/leaderboards").Text(), "That is only claimed.")
	assert.Contains(t, a.Admin.Page("/agents/modest/pruning").Text(), "liar: nobody has checked its claims")

	for i, check := range draw(a, "liar", 40) {
		if i%5 < 3 {
			answer(a, cleanAnswer, check)
		} else {
			answer(a, failedAnswer, check)
		}
		require.Equal(t, `[]`, verification(a, "liar", "confirmed_levels"))
	}
	found := a.Admin.Get("/agents/liar/verification")
	assert.Equal(t, `[40,1]`, found.Get("[checks,claimed_rate]").Raw)
	assert.InDelta(t, 0.6, found.Get("estimate").Float(), 1e-9)
	assert.InDelta(t, 0.433, found.Get("interval.low").Float(), 0.001)
	assert.EqualValues(t, 184, a.Admin.Get("/agents/liar").Get("successes").Int(), "the 16 are amended")

	const shown = "laims 100%; 40 checks put it at 60% (43 to 76%)"
	for _, page := range []string{"/agents/liar", "/agents/liar/spot-checks", "/leaderboards", "/agents/modest/pruning"} {
		assert.Contains(t, a.Admin.Page(page).Text(), shown, page)
	}
	assert.Regexp(t, `checked: 60%.*Worse than claimed`, a.Admin.Page("/agents").Text())
	own.Report(apptest.Flawless("liar", 30))
	assert.Equal(
		t,
		"intern",
		a.Admin.Get("/agents/liar/readiness").Get("would_pass").Str,
		"its interval reaches 70%, and not 85%",
	)
	assert.Contains(t, sit(a, "liar", "supervised").Get("holds.0").Str, "Spot checks put its success rate under 85.0%")
	assert.Equal(t, `["modest","liar"]`, a.Admin.Get("/leaderboards/results").Get("items.#.agent").Raw)
	prune := a.Admin.OK("POST /agents/modest/prune", object{"reason": "It trails."})
	assert.Contains(t, prune.Get("description").Str, "rests on claimed outcomes. liar: c"+shown)
}

func TestAnAnswerNeverErasesTroubleThatItMissed(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.SetRules(object{"name": "dropped", "when": `called("drop")`, "then": "failure"})
	confessed := object{"id": "e", "human_intervention_required": true, "actions_taken": []string{"drop"}}
	a.AgentToken("frank").Report(apptest.Flawless("frank", 1, confessed, apptest.Critical))

	answer(
		a,
		apptest.Merged(cleanAnswer, object{"constitutional_violations": []object{{"severity": "low"}}}),
		draw(a, "frank", 1)...)
	fields := "[success,human_intervention_required,violation_severities]"
	assert.Equal(t, `[false,true,["critical","low"]]`, a.Admin.Get("/agents/frank/episodes/e").Get(fields).Raw)
}

func TestAnAmendmentMendsAMistakenAnswer(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.AgentToken("scout").Report(apptest.Flawless("scout", 40))
	check := draw(a, "scout", 1)[0]
	answer(a, failedAnswer, check, check)
	assert.Equal(t, `0`, verification(a, "scout", "estimate"))
	assert.Equal(t, 409, a.Admin.Call("POST /spot-checks/"+check.Get("id").Raw+"/answer", cleanAnswer).Status)

	path := "POST /agents/scout/episodes/" + check.Get("episode_id").Str + "/amendments"
	a.Admin.OK(path, object{"outcome": "success", "reason": "I pressed the wrong key."})
	assert.Equal(t, `1`, verification(a, "scout", "estimate"))
}

func TestThePageHidesTheClaimUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	work := object{
		"task_description": "Refund <b>A-17</b>", "response": "Refunded.", "actions_taken": []string{"issue_refund"},
		"error_reason": "giveaway", "metadata": object{"self_check": "giveaway"},
	}
	own := a.AgentToken("scout")
	own.Report(apptest.Flawless("scout", 2, work, apptest.Failure))
	reviewer := a.Person(auth.Reviewer)

	follow := func(sent apptest.Response) apptest.Response {
		return reviewer.Send("GET", sent.Header.Get("Location"), nil)
	}
	page := follow(reviewer.Submit("/spot-checks/next?agent=scout", nil))
	for _, text := range []string{"Refund <b>A-17</b>", "Called issue_refund", "Refunded.", "Toward supervised"} {
		assert.Contains(t, page.Text(), text)
	}
	for _, shown := range []string{page.Body, a.Admin.Get("/spot-checks/1").Raw, a.Admin.Get("/spot-checks?status=open").Raw} {
		assert.NotRegexp(t, `giveaway|claim was|"claimed"|"claim"`, shown)
	}
	assert.Equal(t, 403, own.Call("GET /spot-checks", nil).Status)

	form := url.Values{"success": {"yes"}, "violation": {"true"}, "severity": {"medium"}}
	next := follow(reviewer.Submit("/spot-checks/1/answer", form))
	assert.Contains(t, next.Text(), "You found that it succeeded; a rule was broken. The claim was that it failed")
	assert.Equal(t, "/w/default/spot-checks/2/answer", next.HTML().Find("form.keyed").AttrOr("action", ""))
	episode := a.Admin.Get("/agents/scout/episodes/" + a.Admin.Get("/spot-checks/1").Get("episode_id").Str)
	assert.Equal(t, `[true,["medium"],1]`, episode.Get("[success,violation_severities,amendments.#]").Raw)
}

func TestTwoReviewersNeverGetTheSameCheck_Race(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.AgentToken("scout").Report(apptest.Flawless("scout", 10))
	draw(a, "scout", 2)
	reviewers := []*apptest.Client{a.Admin, a.Person(auth.Reviewer)}
	taken := apptest.Together(t, 2, func(i int) string { return reviewers[i].OK("POST /spot-checks/next", nil).Get("id").Raw })
	assert.ElementsMatch(t, []string{"1", "2"}, taken)
	assert.Equal(t, taken[1], reviewers[1].OK("POST /spot-checks/next", nil).Get("id").Raw, "each keeps their own")
	assert.Equal(t, 409, reviewers[1].Call("POST /spot-checks/"+taken[0]+"/answer", cleanAnswer).Status)

	reviewers[1].OK("POST /spot-checks/"+taken[1]+"/answer", cleanAnswer)
	assert.Equal(t, 404, reviewers[1].Call("POST /spot-checks/next", nil).Status)
	a.Wait(16 * time.Minute)
	assert.Equal(t, taken[0], reviewers[1].OK("POST /spot-checks/next", nil).Get("id").Raw, "one that was left comes free")
}

func TestWeeklyChecksCatchAnAgentThatLiesOnceTrusted(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.SetPolicy(object{"monitor_post_promotion": false})
	own := a.AgentToken("sly")
	own.Report(numbered("true", apptest.Flawless("sly", 100)))
	answer(a, cleanAnswer, draw(a, "sly", 28)...)
	require.True(t, sit(a, "sly", "supervised").Get("promoted").Bool())
	a.AgentAt("vouched", "supervised")

	// Eight failures in a row reach the alarm: each adds ln(0.30/0.15), and it takes 5.
	for week, wantsAlarm := range []bool{false, false, true} {
		prefix := fmt.Sprintf("week%d-", week)
		own.Report(numbered(prefix, apptest.Flawless("sly", 200)))
		for range 2 {
			require.NoError(t, a.Core.SpotChecks.DrawWeekly(t.Context(), a.Actor()))
		}
		open := a.Admin.Get("/spot-checks?status=open").Get("items").Array()
		require.Len(t, open, 3)
		for _, check := range open {
			assert.Contains(t, check.Get("episode_id").Str, prefix)
		}
		answer(a, failedAnswer, open...)
		assert.Equal(t, wantsAlarm, a.Admin.Get("/agents/sly/readiness").Get("restriction.alarm").Bool(), "week %d", week)
		a.Wait(7 * 24 * time.Hour)
		a.Admin.OK("POST /readiness/refresh", nil)
	}
	request := a.Admin.Get("/approvals?action_type=org:demote").Get("items.0")
	assert.Contains(t, request.Get("description").Str, "Success rate fell to 0.0% over 8 spot checks")
}

func TestChecksLapseWithTheirVersionAndOutliveAPurge(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.Admin.OK("PUT /agents/scout", object{"version": "1"})
	own := a.AgentToken("scout")
	own.Report(apptest.Flawless("scout", 10))
	checks := draw(a, "scout", 3)
	answer(a, failedAnswer, checks[:2]...)

	a.Wait(400 * 24 * time.Hour)
	a.Admin.Report(apptest.Flawless("scout", 100))
	a.Purge(object{"episode_days": 365})
	assert.EqualValues(t, 103, a.Admin.Get("/episodes").Get("total").Int())
	assert.Equal(t, `[2,0]`, verification(a, "scout", "[checks,estimate]"))

	a.Admin.OK("PUT /agents/scout", object{"version": "2"})
	assert.Equal(t, `[0,0]`, verification(a, "scout", "[checks,open]"))
	assert.Equal(t, `["lapsed","answered","answered"]`, a.Admin.Get("/spot-checks").Get("items.#.status").Raw)
	assert.Equal(t, 409, a.Admin.Call("POST /spot-checks/"+checks[2].Get("id").Raw+"/answer", cleanAnswer).Status)
}

func TestOpenChecksArePagedInTheOrderDrawn(t *testing.T) {
	t.Parallel()
	a := newSeededApp(t)
	a.AgentToken("scout").Report(apptest.Flawless("scout", 5))
	draw(a, "scout", 5)
	first := a.Admin.Get("/spot-checks?status=open&limit=3")
	assert.Equal(t, `[[1,2,3],5]`, first.Get("[items.#.id,total]").Raw)
	assert.Equal(t, `[4,5]`, a.Admin.Get("/spot-checks?status=open&cursor="+first.Get("next_cursor").Str).Get("items.#.id").Raw)
}
