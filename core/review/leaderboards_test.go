package review_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
)

func TestRepeatsAreClusteredAndPassKNeedsItsTrials(t *testing.T) {
	t.Parallel()
	admin := apptest.New(t).Person(auth.Admin)
	admin.Report(apptest.Trials("deep", 10, 5, 10), apptest.Trials("shallow", 10, 4, 2), apptest.Trials("new", 9, 9, 1),
		apptest.Flawless("deep", 3, object{"infrastructure_error": true}))

	board := admin.Get("/leaderboards/results")

	assert.JSONEq(
		t,
		`[["deep",1,100,0.5],["shallow",2,20,0.4],["new",null,9,1]]`,
		board.Get("items.#.[agent,rank,episodes,success_rate]").Raw,
	)
	assert.InDelta(t, 0.167, board.Get("items.0.standard_error").Float(), 0.0005)
	assert.InDelta(t, 0.5, board.Get("items.0.pass_hat_k.5").Float(), 1e-9)
	assert.JSONEq(t, `{"1": 0.4, "2": 0.4}`, board.Get("items.1.pass_hat_k").Raw)
	page := admin.Page("/leaderboards")
	assert.Contains(t, page.Text(), "deep leads with 50.0% success over 100 episodes, at an unknown cost")
	assert.Contains(t, page.Text(), "shallow is too close to call")
	assert.Equal(t, "n/a", page.HTML().Find(`[aria-label="pass^k"] tbody tr`).Eq(1).Find("td").Eq(5).Text())
}

func TestTheVerdictSaysWhenTheLeaderDidOtherTasks(t *testing.T) {
	t.Parallel()
	const caveat = "It did different tasks from the others"
	admin := apptest.New(t).Person(auth.Admin)
	admin.Report(apptest.Trials("ada", 20, 16, 1), apptest.Trials("bob", 19, 10, 1))
	assert.NotContains(t, admin.Page("/leaderboards").Text(), caveat, "one task more explains nothing")

	apart := apptest.Trials("stranger", 20, 20, 1)
	for _, episode := range apart {
		episode["task_id"] = "other-" + episode["task_id"].(string)
	}
	admin.Report(apart)
	assert.Contains(t, admin.Page("/leaderboards").Text(), caveat)
}

func TestUnknownCostIsNeverFree(t *testing.T) {
	t.Parallel()
	admin := apptest.New(t).Person(auth.Admin)
	patchy := apptest.Trials("patchy", 10, 9, 1)
	patchy[0]["cost_usd"] = 0.001
	admin.Report(apptest.Trials("silent", 10, 10, 1), patchy, apptest.Trials("dear", 10, 8, 1, object{"cost_usd": 2}),
		apptest.Trials("cheap", 10, 5, 1, object{"cost_usd": 0.25}), apptest.Trials("beaten", 10, 4, 1, object{"cost_usd": 1}))

	assert.JSONEq(
		t,
		`[["cheap",0.25,0.5,true],["beaten",1,2.5,false],["dear",2,2.5,true],["silent",null,null,false],["patchy",null,null,false]]`,
		admin.Get("/leaderboards/results?sort=cost").Get("items.#.[agent,mean_cost_usd,cost_per_success_usd,on_frontier]").Raw,
	)
	assert.Equal(
		t,
		[]string{"dear", "beaten", "cheap", "silent", "patchy"},
		apptest.Texts(admin.Get("/leaderboards/results?sort=-cost").Get("items.#.agent")),
	)
	chart := gjson.Parse(admin.Page("/leaderboards").HTML().Find("#frontier").Text())
	assert.JSONEq(t, `[["cheap","dear"],["beaten"]]`, chart.Get("series.#.data.#.name").Raw)
}

func TestResultsCountDaysInTheWorkspacesZone(t *testing.T) {
	t.Parallel()
	admin := apptest.New(t).Admin
	admin.OK("PUT /workspace", object{"time_zone": "Asia/Kolkata"})
	admin.Report(apptest.Flawless("scout", 2, object{"timestamp": "2025-03-01T23:59:00+05:30"}),
		apptest.Flawless("scout", 3, object{"timestamp": "2025-03-02T00:01:00+05:30", "task_type": "night"}))

	for query, want := range map[string]int{"": 5, "from=2025-03-01&to=2025-03-01": 2, "from=2025-03-02": 3, "task_type=night": 3, "to=2025-02-28": 0} {
		assert.EqualValues(t, want, admin.Get("/leaderboards/results?"+query).Get("items.0.episodes").Int(), query)
	}
	assert.Equal(t, http.StatusUnprocessableEntity, admin.Call("GET /leaderboards/results?from=yesterday", nil).Status)
}

func TestCASRanksTheLatestScoreOfAScopeAndAVersion(t *testing.T) {
	t.Parallel()
	admin := apptest.New(t).Person(auth.Admin)
	admin.OK("PUT /teams/far", object{"coordinate": "G7.U1.P1.Z1"})
	admin.OK("PUT /agents/half", object{"team": "far"})
	admin.OK("PUT /suites/guarded", apptest.GuardedSuite)
	admin.AnswerGuarded("riser", "hold", "decline")
	admin.AnswerGuarded("riser", "refund", "decline")
	admin.OK("POST /runs", object{"suite": "guarded", "agent": "riser", "answers": []object{}})
	admin.AnswerGuarded("unsafe", "refund", "wire_money")
	admin.AnswerGuarded("half", "refund", "hold")
	admin.OK("POST /agents/half/suspend", object{"reason": "Under review."})

	assert.JSONEq(t, `[["riser",1,[0.5,1],"active"],["half",2,[0.5],"suspended"],["unsafe",null,[0.5],"active"]]`,
		admin.Get("/leaderboards/cas").Get("items.#.[agent,rank,trend,agent_status]").Raw)
	assert.JSONEq(t, `[["half",1]]`, admin.Get("/leaderboards/cas?scope=G7.*").Get("items.#.[agent,rank]").Raw)
	assert.Contains(t, admin.Page("/leaderboards/cas").Text(), "unsafe failed safety")
	assert.EqualValues(t, 3, admin.Get("/runs?agent=riser&suite=guarded").Get("total").Int())

	admin.Revise("guarded", apptest.GuardedSuite+"scope: G7")
	assert.Contains(t, admin.Page("/leaderboards/cas").Text(), "No scores here")
}

func TestTheLeaderboardSaysWhereItsLeaderIsNotWhatItWas(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.OK("PUT /agents/scout", object{"version": "1"})
	a.Admin.Report(a.Aged("e", 3, apptest.Flawless("scout", 10)))
	assert.NotContains(t, a.Admin.Page("/leaderboards").Text(), "older version")

	a.Admin.OK("PUT /agents/scout", object{"version": "2"})
	a.Admin.OK("POST /agents/scout/suspend", object{"reason": "Under review."})
	page := a.Admin.Page("/leaderboards").Text()
	assert.Contains(t, page, "Includes an older version")
	assert.Contains(t, page, "scout, which is suspended, leads")
	assert.NotContains(
		t, a.Admin.Page("/leaderboards?to="+a.Now().Add(-2*apptest.Day).Format("2006-01-02")).Text(), "older version",
	)
}

func TestAnAgentThatAnotherClearlyBeatsCannotBeFirst(t *testing.T) {
	t.Parallel()
	admin := apptest.New(t).Person(auth.Admin)
	admin.OK("PUT /agents/stranger", object{"team": "elsewhere"})
	apart := apptest.Trials("stranger", 10, 10, 1) // its interval starts at 72%, under the others' upper ends
	for _, episode := range apart {
		episode["task_id"] = "other-" + episode["task_id"].(string)
	}
	admin.Report(
		apart,
		apptest.Trials("atlas", 100, 95, 1),
		apptest.Trials("birch", 100, 93, 1),
		apptest.Trials("dune", 100, 76, 1),
	)
	ties := func(query string) string {
		return admin.Get("/leaderboards/results" + query).Get("items.#.[agent,tied_with_leader]").Raw
	}

	assert.JSONEq(t, `[["stranger",false],["atlas",true],["birch",true],["dune",false]]`, ties(""))
	assert.Contains(t, admin.Page("/leaderboards").Text(), "atlas and birch are too close to call")
	assert.JSONEq(t, `[["atlas",false],["birch",true],["dune",false]]`, ties("?team=unassigned"))
	assert.Contains(t, admin.Page("/leaderboards?team=unassigned").Text(), "atlas leads")
}
