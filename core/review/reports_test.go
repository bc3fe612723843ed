package review_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
)

func TestAWeekRunsFromMondayInTheWorkspacesZone(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.OK("PUT /workspace", object{"time_zone": "Asia/Kolkata"})
	const name = "a|b <i>"
	a.Admin.OK("PUT /agents/"+url.PathEscape(name), object{"team": "crew"})
	sunday, monday := object{
		"timestamp": "2025-03-09T23:59:00+05:30",
		"cost_usd":  0.5,
	}, object{
		"timestamp": "2025-03-10T00:01:00+05:30",
	}
	a.Admin.Report(
		apptest.Flawless(name, 20, sunday),
		apptest.Flawless(name, 5, monday, object{"cost_usd": 2}),
		apptest.Flawless(name, 15, monday, object{"success": false}),
	)
	a.Admin.Report(
		apptest.Flawless("steady", 1, sunday, object{"success": false}),
		apptest.Flawless("steady", 19, sunday),
		apptest.Flawless("steady", 20, monday),
	)

	report := a.Admin.Get("/reports/weekly?week=2025-03-12")
	assert.JSONEq(
		t,
		`[["2025-03-03", 40, 0.975, 20], ["2025-03-10", 40, 0.625, 10]]`,
		report.Get("[trend.6,trend.7].#.[name,episodes,success_rate,cost_usd]").Raw,
	)
	assert.JSONEq(t, `[["crew", 10, 15], ["unassigned", null, 20]]`, report.Get("spend.#.[name,cost_usd,unpriced]").Raw)
	assert.JSONEq(
		t,
		`[["a|b <i>", 1, 0.25, true], ["steady", 0.95, 1, false]]`,
		report.Get("top_movers.#.[agent,before,after,beyond_chance]").Raw,
	)
	assert.JSONEq(
		t, `[["a|b <i>", "blocker", "hard"]]`, report.Get("gates_crossed.#.[agent,from,to]").Raw, "from 2,040 / 22 to 2,540 / 42",
	)

	const verdict = "The fleet succeeded in 62.5% of 40 scored episodes, down from 97.5% in the week before. steady is best"
	assert.Contains(t, a.Person(auth.Manager).Page("/report?week=2025-03-16").Text(), verdict)
	markdown := a.Admin.Page("/report.md?week=2025-03-10").Body
	assert.Contains(t, markdown, verdict)
	assert.Contains(t, markdown, `| a\|b \<i\> | 1.000 | 0.250 | −0.750 | 20 and 20 | Beyond chance |`)
	assert.Contains(t, a.Admin.Call("GET /reports/weekly.md?week=2025-03-10", nil).Body, verdict)
	for _, week := range []string{"soon", "9999-01-01"} {
		assert.Equal(t, http.StatusUnprocessableEntity, a.Admin.Call("GET /reports/weekly?week="+week, nil).Status)
	}
}

func TestTheOverviewCallsNoAgentBestWhileOthersTieWithIt(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	for _, name := range []string{"ash", "birch", "cedar"} {
		a.Admin.Report(apptest.Flawless(name, 30))
	}

	page := a.Person(auth.Manager).Page("/overview").Text()
	assert.Contains(t, page, "ash is tied for first, with 100.0% success.")
	assert.NotContains(t, page, "is best")
}

func TestTheScheduleFilesAWeeksDecisionsOnce(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	for _, name := range []string{"scout", "spare", "other"} {
		a.Admin.Report(apptest.Flawless(name, 30))
	}
	a.Admin.OK("POST /agents/scout/exams", nil)
	a.Admin.OK("PUT /suites/guarded", apptest.GuardedSuite)
	a.Admin.AnswerGuarded("other", "refund", "wire_money")
	request := a.Admin.OK("POST /agents/spare/prune", object{"reason": "Idle."}).Get("id").String()
	a.Person(auth.Reviewer).OK("POST /approvals/"+request+"/decision", apptest.Approve)
	assert.JSONEq(t, `[false, []]`, a.Admin.Get("/reports/weekly").Get("[filed,prunes]").Raw, "this week is not over")

	a.Wait(7 * apptest.Day)
	a.Work()
	a.Admin.Until("/reports/weekly", "filed", "true")
	filed := a.Admin.Get("/reports/weekly")
	assert.JSONEq(
		t,
		`[["intern"], ["other"], [["spare", "approved"]]]`,
		filed.Get("[level_changes.#.to,regressions.#.agent,prunes.#.[agent,status]]").Raw,
	)

	a.Admin.Report(apptest.Flawless("scout", 1, object{"timestamp": a.Now().AddDate(0, 0, -7)}))
	require.NoError(t, a.Core.Reports.File(t.Context(), a.Prepared.Admin))
	assert.Equal(t, filed.Raw, a.Admin.Get("/reports/weekly").Raw)
}

func TestAWeeksReportGivesPlanCompliance(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Work()
	a.Taker("mute", apptest.Says(""))
	ended := a.DoTask().Get("finished_at").Time()

	report := a.Admin.Get("/reports/weekly?week=" + ended.UTC().Format(time.DateOnly))

	assert.JSONEq(t, `[["mute", 0.5, 1]]`, report.Get("compliance.#.[agent,compliance,tasks]").Raw)
}
