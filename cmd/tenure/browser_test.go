//go:build browser

package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The parts share one demo, which is slow to make. Each also runs alone.
func TestBrowserInTheDemo(t *testing.T) {
	server := startServer(t, "--demo")
	enrolAdmin(t, server)
	t.Run("crawl", func(t *testing.T) { crawl(t, server) })
	t.Run("roles", func(t *testing.T) { doEachRolesJob(t, server) })
	t.Run("school", func(t *testing.T) { workTheSchool(t, server) })
	t.Run("release", func(t *testing.T) { findWhatBlockedARelease(t, server) })
	t.Run("manager", func(t *testing.T) { compareAndReport(t, server) })
	t.Run("race", func(t *testing.T) { loseARaceAndExportARecord(t, server) })
	t.Run(
		"checks",
		func(t *testing.T) { checkByKeyboard(t, server) },
	) // before the next part decides the request that they are for
	t.Run("keyboard", func(t *testing.T) { reviewByKeyboard(t, server) })
	t.Run("suites", func(t *testing.T) { writeASuite(t, server) })
	t.Run("graph", func(t *testing.T) { drawLongNames(t, server) })
}

// drawLongNames uses characters that are twice as wide as most.
func drawLongNames(t *testing.T, server *process) {
	operator := newBrowser(t, server.link("operator"))
	operator.open(server.url + "/w/demo/new-pipeline")
	operator.choose(
		"pipelines",
		fmt.Sprintf(
			`{"id": "wide", "subtasks": [{"id": %q, "agent": %q, "status": "failed"}]}`,
			strings.Repeat("資料", 15),
			strings.Repeat("W", 30),
		),
	)
	operator.press("Store the pipelines")
	operator.open(server.url + "/w/demo/pipelines/wide")
	assert.Equal(
		t,
		[]bool{true, true},
		evaluate[[]bool](operator, `[...document.querySelectorAll(".graph p")].slice(0, 2).map(line =>
		getComputedStyle(line).overflowX === "hidden" && line.getBoundingClientRect().right < document.querySelector(".graph rect").getBoundingClientRect().right)`),
	)
}

func doEachRolesJob(t *testing.T, server *process) {
	t.Run("an operator uploads a file and promotes an agent", func(t *testing.T) {
		const name = "</script><img src=x onerror=alert(1)>__f__x__f__"
		file := filepath.Join(t.TempDir(), "results.csv")
		table := []byte("llm,task,correct,confidence,human_intervention_required,constitutional_compliance_score\n")
		for i := range 40 {
			table = fmt.Appendf(table, "%s,%d,%t,0.9,false,1\n", name, i, i%10 != 0)
		}
		require.NoError(t, os.WriteFile(file, table, 0o600))

		operator := newBrowser(t, server.link("operator"))
		operator.press("Connect")
		operator.press("Imports")
		require.NoError(t, chromedp.Do(operator.ctx, chromedp.SetUploadFiles(field("file"), []string{file})))
		operator.press("Upload and preview")
		operator.choose("map.agent", "llm")
		operator.choose("map.success", "correct")
		operator.press("Update the preview")
		operator.press("Import the episodes")
		operator.sees("Imported 40 episodes.")

		operator.press(name)
		operator.sees("Ready: it would pass the exam for supervised", "97.0%") // 0.4 + 0.3 + 0.2 × 0.9 + 0.1 × 0.9
		operator.chartsAreDrawn()
		operator.press("Sit the exam")
		operator.sees("Passed, and promoted from student to supervised.")
		operator.chartsAreDrawn()
		operator.press(name)
		operator.press("Timeline")
		operator.chartsAreDrawn()
		operator.press("All events")
		operator.sees("Promoted from student to supervised")
		operator.open(server.url + "/w/demo/agents/" + url.PathEscape(name) + "/pruning")
		operator.chartsAreDrawn() // with the name as a series
	})

	t.Run("a reviewer approves one prune and rejects another", func(t *testing.T) {
		reviewer := newBrowser(t, server.link("reviewer"))
		reviewer.press("Retire ember")
		reviewer.sees("Safety constraints", "Who would take the work")
		reviewer.chartsAreDrawn()
		reviewer.press("Approve and retire")
		reviewer.sees("Approved by Demo reviewer")
		reviewer.press("See the agent now")
		reviewer.sees("Retired on")

		reviewer.press("Approvals")
		reviewer.press("Retire raven")
		reviewer.fill("reason", "A new model is on its way.")
		reviewer.press("Reject")
		reviewer.sees("Rejected by Demo reviewer", "A new model is on its way.")
		reviewer.press("See the agent now")
		assert.NotContains(t, reviewer.text(), "Retired on")

		reviewer.press("Approvals")
		reviewer.press("Approved")
		reviewer.press("Retire ember")
		reviewer.press("Restore the agent")
		reviewer.sees("The agent is restored")
	})

	t.Run("a manager reads both leaderboards and can change nothing", func(t *testing.T) {
		manager := newBrowser(t, server.link("manager"))
		manager.press("Leaderboards")
		manager.sees("atlas")
		manager.chartsAreDrawn()
		manager.open(server.url + "/w/demo/leaderboards/cas")
		manager.sees("beacon", "dynamo")
		for _, path := range []string{"", "/agents", "/agents/beacon", "/agents/lantern", "/agents/ember", "/pruning", "/approvals/1", "/imports", "/suites", "/runs/1", "/teams"} {
			manager.open(server.url + "/w/demo" + path)
			assert.Zero(t, evaluate[int](manager, `document.querySelectorAll("main form[method=post]").length`), path)
		}
	})
}

func TestBrowserAnAgentEarnsALevelAndLosesIt(t *testing.T) {
	server := startServer(t)
	admin := firstAdmin(t, server)

	admin.press("Agents")
	admin.press("New agent")
	admin.fill("name", "mailer")
	admin.press("Register the agent")
	admin.press("Settings")
	admin.press("Issue a token")
	admin.fill("name", "in production")
	admin.press("Issue the token")
	mailer := *server
	mailer.token = evaluate[string](admin, `document.getElementById("secret").textContent`)
	ask := func(id string) string {
		return mailer.api("POST /authorize", `{"action": "send", "request_id": "`+id+`", "details": {"to": "A-17"}}`).
			Get("decision").String()
	}
	report := func(count int, success bool) {
		episode := fmt.Sprintf(
			`{"agent": "mailer", "success": %t, "confidence": 0.9, "human_intervention_required": false, "constitutional_violations": []}`,
			success,
		)
		server.api("POST /episodes", "["+strings.Join(slices.Repeat([]string{episode}, count), ",")+"]")
	}

	require.Equal(t, "deny", ask("first"))
	report(30, true)
	admin.press("Inbox")
	admin.press("mailer")
	admin.sees("needs the level supervised; the agent's level is student")
	admin.press("Supervised")
	admin.press("Sit the exam for supervised")
	admin.sees("promoted from student to supervised", "change actions need approval")

	require.Equal(t, "needs_approval", ask("second"))
	admin.press("Inbox")
	admin.press("Let mailer send")
	admin.sees("A-17")
	admin.press("Approve the action")
	require.Equal(t, "allow", ask("second"))

	report(10, false)
	admin.press("Inbox")
	admin.sees("Failed probation as supervised")
	admin.press("Open the request")
	admin.press("Approve and demote")
	require.Equal(t, "deny", ask("third"))

	admin.open(server.url + "/w/default/audit?agent=mailer")
	story := evaluate[[]string](
		admin, `[...document.querySelectorAll("main td > code")].map(action => action.textContent).reverse()`,
	)
	assert.Equal(t, []string{
		"agent.created", "token.issued", "action.denied", "exam.passed", "agent.promoted", "request.opened", "request.approved",
		"request.opened", "probation.failed", "request.approved", "agent.demoted", "action.denied",
	}, story)
}
