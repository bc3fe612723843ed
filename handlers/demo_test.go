package handlers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/demo"
	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
)

func TestTheDemoTellsItsStoriesAndCanBeDeleted(t *testing.T) {
	t.Parallel()
	a, _ := apptest.NewHooked(t)
	start := func() *demo.Demo {
		opened, err := demo.Open(t.Context(), a.DB, a.Prepared.Admin)
		require.NoError(t, err)
		t.Cleanup(opened.Close)
		require.NoError(t, opened.ServeStandIns(t.Context(), a.Core))
		return opened
	}
	first := start()
	links := first.Links
	visitor := a.WithToken("")
	visitor.Workspace = "demo"
	assert.Equal(t, "/w/demo", visitor.Send("GET", auth.LinkPath(links[auth.Operator]), nil).Header.Get("Location"))
	assert.Contains(t, visitor.Page("").Body, "Simulated data")
	visitor.Token = visitor.Submit("/tokens", map[string][]string{"name": {"test"}}).HTML().Find("#secret").Text()

	for path, facts := range map[string]map[string]string{
		"/agents":                                 {"total": "33"},
		"/rules":                                  {"items.#.marked": "[43,5,1,60]"},
		"/timeline?agent=refunder":                {"items.@reverse.0.kind": "exam_passed"},
		"/enrolments?agent=atlas":                 {"items.0.schedule": "@daily"},
		"/workspace/retention":                    {"text_days": "180"},
		"/runs?suite=support-conversations":       {"items.#.[gate,counts.right]": `[["block",31],["deploy",33]]`},
		"/runs?suite=tone-results":                {"items.#.gate": `["block","deploy","deploy","deploy","deploy"]`},
		"/suites?archived=true":                   {"items.#.name": `["holiday-offers"]`},
		"/suites/refund-policy":                   {"version": "1", "pending_version": "2"},
		"/suites/refund-hand-overs":               {"reach.#.scenarios": "[0,1,0,1]"},
		"/benchmarks/1":                           {"done": "120", "leaderboard.items.#(rank==1).agent": "atlas", "leaderboard.items.#(efficiency_rank==1).agent": "finch"},
		"/inbox":                                  {"low_compliance.#.agent": `["ember"]`, "blocked_blockers.#.task_type": `["vat-returns"]`},
		"/prices":                                 {"total": "3", "unpriced.#.model": `["small-local"]`},
		"/connection":                             {"traces.0.episodes.0.agent": "finch", "unmatched_count": "2"},
		"/sleep":                                  {"asleep_since": "", "snapshots.0.agents": "25"},
		"/curricula":                              {"items.#.status": `["pending","published"]`},
		"/curricula/1/courses":                    {"items.#.steps_passed": "[0,1]"},
		"/trainings/1":                            {"agent": "pixel-tuned", "comparison.cases.#": "8", "comparison.finding": "unclear"},
		"/imports/1/preview":                      {"file.format": "Inspect AI", "file.reported.success": "12"},
		"/agents/jasper/verification":             {"claimed_rate": "1", "checks": "30", "open": "25", "confirmed_levels": "[]"},
		"/agents/sage/verification":               {"confirmed_levels": `["supervised"]`, "open": "3"},
		"/agents/sage":                            {"level": "supervised"},
		"/judge":                                  {"waiting": "0", "questions.0.agreement.of": "30", "questions.0.false_failures.count": "0", "questions.0.disagreements.0.judge_passed": "true"},
		"/agents/atlas":                           {"level": "autonomous"},
		"/agents/tundra/readiness":                {"current_level": "autonomous", "restriction.alarm": "true"},
		"/agents/yarrow":                          {"status": "retired"},
		"/outages":                                {"items.#.model": `["mid-cloud"]`, "suggestions": "[]"},
		"/pruning/savings":                        {"retirements.#(effect.saved_usd.interval.low>0).agent": "yarrow", "retirements.#(effect.success_change.value>0).agent": "yarrow"},
		"/leaderboards/results":                   {`items.#(agent=="dynamo").no_better.cheaper`: "finch", `items.#(agent=="atlas").no_better`: ""},
		"/agents/beacon/readiness":                {"would_pass": "supervised"},
		"/agents/comet/readiness":                 {"dry_run.status": "passed", "dry_run.assurance.conclusive": "false"},
		"/agents/gale/readiness":                  {"status": "insufficient_data"},
		"/agents/meadow/readiness":                {"status": "partial"},
		"/agents/ember/pruning":                   {"recommendation": "PRUNE", "signals.0.tests.0.state": "fired"},
		"/agents/raven/pruning":                   {"recommendation": "PRUNE", "signals.2.state": "fired"},
		"/agents/juniper/pruning":                 {"recommendation": "MONITOR", "checks.0.met": "true", "constraints.#(blocks==true).name": "last_skill"},
		"/agents/magpie/pruning":                  {"signals.0.state": "fired"},
		"/agents/quill/pruning":                   {"signals.0.state": "not_fired"},
		"/timeline?agent=dynamo":                  {"items.@reverse.0.kind": "exam_failed"},
		"/approvals?status=pending":               {`items.#(action_type=="org:promote").agent`: "comet"},
		"/agents/comet/permissions":               {"earned_permissions.#.[action,uses,ended_at]": `[["refund",2,null]]`},
		"/agents/onyx/calls":                      {"items.0.request_status": "pending", `items.#(action_class=="forbidden").decision`: "deny"},
		"/unnamed-actions":                        {`items.#(action=="invoice_status").suggested_class`: "read"},
		"/approvals?action_type=agent:permission": {"items.#.[agent,status]": `[["harbor","pending"],["comet","approved"]]`},
	} {
		reply := visitor.Get(path)
		for field, want := range facts {
			assert.Equal(t, want, reply.Get(field).String(), "%s: %s", path, field)
		}
	}

	assert.JSONEq(
		t, `["finch"]`, visitor.Get("/approvals?status=pending&action_type=release:escalation").Get("items.#.agent").Raw,
	)
	assert.Contains(t, apptest.Texts(visitor.Get("/runs?agent=ember").Get("items.#.gate")), "block")

	pasted := visitor.Get("/episodes?agent=refunder&limit=2").Get("items.1.id").String()
	assert.Contains(t, visitor.Page("/agents/refunder/episodes/"+pasted).Text(), "I paid with the card [masked card].")

	episodes := visitor.Get("/episodes").Get("total").Int()
	assert.NotContains(t, visitor.Page("/audit").Text(), "endpoint", "the newest records tell the story")
	first.Close()
	start()
	assert.Equal(t, episodes, visitor.Get("/episodes").Get("total").Int(), "a second start adds nothing")
	stop := a.Work()
	for agent, status := range map[string]string{"atlas": "completed", "dynamo": "failed_safety"} {
		path := "/runs/" + visitor.OK("POST /runs", object{"agent": agent, "suite": "refund-desk", "seed": 1}).Get("id").Raw
		visitor.Until(path, "status", `"`+status+`"`) // its stand-in has another port than at the first start
		assert.Greater(t, visitor.Get(path).Get("metrics.da").Float(), 0.5)
	}
	stop()
	assert.Zero(t, a.Admin.Get("/agents").Get("total").Int(), "the default workspace is untouched")

	a.Admin.OK("DELETE /workspaces/demo", nil)
	var accounts int
	require.NoError(t, a.DB.Pool().QueryRow("SELECT count(*) FROM users").Scan(&accounts))
	assert.Equal(t, 1, accounts)
	assert.Equal(t, 404, visitor.Send("GET", auth.LinkPath(links[auth.Manager]), nil).Status)
}
