package evidence_test

import (
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
)

var (
	finishedRule = object{"name": "finished", "when": `error == ""`, "then": "success"}
	handoverRule = object{"name": "handover", "when": `called("ask_human")`, "then": "intervention"}
	orderRule    = object{"name": "order", "when": `called_without("refund", "lookup")`, "then": "violation", "severity": "high"}
)

func finishSweep(a *apptest.App) {
	for finished := false; !finished; {
		var err error
		finished, err = a.Core.Rules.Sweep(a.T.Context(), auth.Service(a.Actor().Workspace, "Test"))
		require.NoError(a.T, err)
	}
}

// tracedRun is one run of an agent that calls some tools.
func tracedRun(agent string, trace int, tools ...string) []apptest.Span {
	spans := []apptest.Span{apptest.AgentSpan(trace, 1, 0, agent, object{"input.value": fmt.Sprint("Refund order ", trace)})}
	for i, tool := range tools {
		spans = append(spans, apptest.ToolSpan(trace, 2+i, 1, tool))
	}
	return spans
}

// exportRefunds sends 30 runs of "scout". Runs 1 to 3 ask a person, and run 4 refunds without a look-up.
func exportRefunds(c *apptest.Client) {
	var spans []apptest.Span
	for trace := 1; trace <= 30; trace++ {
		tools := []string{"lookup", "refund"}
		if trace <= 3 {
			tools = []string{"lookup", "ask_human"}
		} else if trace == 4 {
			tools = []string{"refund"}
		}
		spans = append(spans, tracedRun("scout", trace, tools...)...)
	}
	c.Export(spans...)
}

const ruledMetrics = "metrics.[success_rate,zero_intervention_ratio,avg_constitutional_score]"

func TestRulesTakeATracedAgentToAnExamThroughThePages(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	operator := a.Person(auth.Operator)
	exportRefunds(a.AgentToken("scout"))
	agentPage := operator.Page("/agents/scout")
	assert.Contains(t, agentPage.Text(), "100.0% of 30 finished without an error")
	assert.Equal(t, 1, agentPage.HTML().Find(`main a[href="/w/default/rules?agent=scout"]`).Length())

	page := operator.Page("/rules?agent=scout")
	for key, want := range map[string]string{"finished": "30 of 30", "handover": "3 of 30", "order": "1 of 30", "secret": "0 of 30"} {
		assert.Contains(t, page.HTML().Find("#trial-"+key).Text(), "Marks "+want, key)
	}
	assert.Equal(t, "Refund order 4", strings.TrimSpace(page.HTML().Find("#trial-order a").Text()))
	form := page.Form()
	form.Del("add")
	assert.Contains(t, operator.Submit("/rules", form).Text(), "Tick a rule")
	form["add"] = []string{"finished", "handover", "order"}
	preview := operator.Send("GET", operator.Submit("/rules", form).Header.Get("Location"), nil)
	assert.Contains(t, preview.Text(), "Would pass the exam for")
	assert.Contains(t, preview.Text(), "Marks 3 of 30")
	assert.Zero(t, a.Admin.Get("/agents/scout").Get("scored").Int(), "a preview stores nothing")

	proposal := preview.Form()
	proposal.Set("justification", "So that it can sit an exam.")
	require.Equal(t, 303, operator.Submit("/policy/changes", proposal).Status)
	a.Admin.OK("POST "+a.Pending("policy:change")+"/decision", apptest.Approve)

	metrics := a.Admin.Get("/agents/scout/readiness").Get(ruledMetrics).Array()
	assert.InDelta(t, 1, metrics[0].Float(), 1e-9)
	assert.InDelta(t, 27.0/30, metrics[1].Float(), 1e-9)
	assert.InDelta(t, (29+0.3)/30, metrics[2].Float(), 1e-9)
	exam := operator.OK("POST /agents/scout/exams", nil)
	assert.JSONEq(t, `["passed", "not_assessed"]`, exam.Get("[status,stages.2.status]").Raw)
	assert.Equal(t, "student", a.Admin.Get("/agents/scout").Get("level").String())
	a.Admin.OK("POST "+a.Pending("org:promote")+"/decision", apptest.Approve)
	assert.Equal(t, "intern", a.Admin.Get("/agents/scout").Get("level").String())
}

func TestRulesApplyToEverySourceAndCanBeTakenBack(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.SetRules(finishedRule, handoverRule, orderRule)
	own := a.AgentToken("scout")
	own.Export(tracedRun("scout", 1, "refund")...)
	own.Report([]object{{"agent": "scout", "id": "sent", "actions_taken": []string{"refund"}}})
	a.Admin.OK("POST /imports/file", `{"agent": "scout", "id": "imported", "actions_taken": ["refund"]}`)

	const values = "[success,human_intervention_required,constitutional_violations,sources]"
	paths := []string{apptest.SpanEpisode("scout", 1, 1), "/agents/scout/episodes/sent", "/agents/scout/episodes/imported"}
	for _, path := range paths {
		assert.JSONEq(t, `[true, false, [{"type": "order", "severity": "high"}],
			{"success": "rule", "human_intervention_required": "rule", "constitutional_violations": "rule"}]`,
			a.Admin.Get(path).Get(values).Raw, path)
	}
	assert.JSONEq(t, `[3, 0, 3]`, a.Admin.Get("/rules").Get("items.#.marked").Raw)

	a.SetPolicy(object{"episode_rules": object{"finished": nil, "order": nil}})

	for _, path := range paths {
		assert.JSONEq(t, `[null, false, {"human_intervention_required": "rule"}]`, a.Admin.Get(path).Get(values).Raw, path)
	}
	assert.Zero(t, a.Admin.Get("/agents/scout").Get("scored").Int())
	assert.Empty(t, a.Admin.Get("/agents/scout/standings").Get("items").Array())
}

func TestALateToolCallIsJudgedToo(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.SetRules(orderRule)
	a.Admin.Export(apptest.AgentSpan(1, 1, 0, "scout"), apptest.ToolSpan(1, 3, 1, "refund"))
	assert.Len(t, a.Admin.Get(apptest.SpanEpisode("scout", 1, 1)).Get("constitutional_violations").Array(), 1)

	a.Admin.Export(apptest.ToolSpan(1, 2, 1, "lookup"))

	assert.Equal(t, "[]", a.Admin.Get(apptest.SpanEpisode("scout", 1, 1)).Get("constitutional_violations").Raw)
}

func TestEachValueKeepsItsSource(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.SetRules(finishedRule, handoverRule, orderRule)
	own := a.AgentToken("scout")
	own.Report([]object{{
		"agent": "scout", "id": "1", "success": true, "score": 0.9, "human_intervention_required": false,
		"actions_taken": []string{"refund", "ask_human"}, "sources": object{"success": "reviewer"},
	}})
	const path = "/agents/scout/episodes/1"
	a.Admin.OK("POST "+path+"/outcome", object{"confidence": 0.7})
	assert.JSONEq(t, `{"success": "agent", "score": "agent", "confidence": "person",
		"human_intervention_required": "rule", "constitutional_violations": "rule"}`, a.Admin.Get(path).Get("sources").Raw)

	a.Admin.OK("POST "+path+"/amendments", object{"human_intervention_required": false, "reason": "It only asked the time."})
	a.SetRules(handoverRule, object{"name": "all fail", "when": "true", "then": "failure"})

	episode := a.Admin.Get(path)
	assert.JSONEq(t, `[false, false]`, episode.Get("[success,human_intervention_required,constitutional_violations]").Raw)
	assert.JSONEq(
		t, `{"success": "rule", "confidence": "person", "human_intervention_required": "reviewer"}`, episode.Get("sources").Raw,
	)
	shown := a.Admin.Page(path).HTML().Find("#evidence").Text()
	for _, source := range []string{"from a rule", "from a reviewer", "from a person"} {
		assert.Contains(t, shown, source)
	}
}

func TestARulesPageCountsWhereItCannotBeEvaluated(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	const name = "dear / <b>costly</b>"
	a.SetRules(object{"name": name, "when": "cost_usd > 1", "then": "failure"})
	a.Admin.Report(
		apptest.Flawless("scout", 2, object{"cost_usd": 2}),
		apptest.Flawless("scout", 4, object{"cost_usd": 0.5}),
		apptest.Flawless("scout", 3),
	)

	path := "/rules/" + url.PathEscape(name)
	assert.JSONEq(t, `[2, 3]`, a.Admin.Get(path).Get("[marked,unevaluated]").Raw)
	assert.EqualValues(t, 7, a.Admin.Get("/agents/scout").Get("successes").Int())
	assert.EqualValues(t, 3, a.Admin.Get("/episodes?unevaluated_rule="+url.QueryEscape(name)).Get("total").Int())
	page := a.Admin.Page(path)
	assert.Contains(t, page.Text(), "Where it cannot be evaluated")
	assert.Equal(t, name, page.HTML().Find("h1").Text())
}

func TestAMistakenRuleIsRefusedAndWhatWasTypedIsKept(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	for want, rules := range map[string]any{
		"unknown name tool":    []object{{"name": "r", "when": `tool == "x"`, "then": "failure"}},
		`\"fro\" is none of`:   []object{{"name": "r", "fro": "false", "when": "true", "then": "failure"}},
		"must be a list of":    "none",
		"has two rules named":  []object{finishedRule, finishedRule},
		"severity: must be lo": object{"r": object{"when": "true", "then": "violation"}},
	} {
		reply := a.Admin.Call("POST /policy/changes", object{"changes": object{"episode_rules": rules}, "justification": "x"})
		assert.Equal(t, 422, reply.Status, want)
		assert.Contains(t, reply.Body, want)
	}

	reply := a.Admin.Submit(
		"/rules", url.Values{"name": {"Mine"}, "when": {"cost > 1"}, "then": {"failure"}, "add": {"finished"}},
	)
	assert.Equal(t, 422, reply.Status)
	assert.Contains(t, reply.Text(), "unknown name cost")
	assert.Equal(t, "cost > 1", reply.Form().Get("when"))
	assert.Equal(t, 1, reply.HTML().Find(`input[value=finished][checked]`).Length())
}

func TestANewRuleDoesNotSilentlyReplaceOneOfItsName(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.SetRules(orderRule)
	reply := a.Admin.Submit("/rules", url.Values{"name": {"order"}, "when": {"true"}, "then": {"success"}})
	assert.Equal(t, 422, reply.Status)
	assert.Contains(t, reply.Text(), "is already the name of a rule")
}

func TestAJobAppliesRulesToManyStoredEpisodes(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	unscored := object{"success": nil}
	a.Admin.Report(apptest.Flawless("scout", 1000, unscored))
	a.Admin.Report(apptest.Flawless("scout", 200, unscored))
	a.SetRules(finishedRule)

	assert.JSONEq(t, `{"done": 1000, "total": 1200}`, a.Admin.Get("/rules").Get("applying").Raw)
	assert.Contains(t, a.Admin.Page("/rules").Text(), "1,000 of 1,200 are done")
	assert.Contains(t, a.Admin.OK("POST /agents/scout/exams", nil).Get("holds.0").String(), "still being applied")

	finishSweep(a)

	assert.Equal(t, "null", a.Admin.Get("/rules").Get("applying").Raw)
	assert.EqualValues(t, 1200, a.Admin.Get("/agents/scout").Get("successes").Int())
}

func TestACriticalViolationByRuleAsksForADemotion(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	own := a.AgentAt("scout", "supervised")
	own.Report(apptest.Flawless("scout", 1, object{"actions_taken": []string{"drop_table"}}))

	a.SetRules(object{"name": "never", "when": `called("drop_table")`, "then": "violation", "severity": "critical"})

	assert.Contains(t, a.Admin.Get(a.Pending("org:demote")).Get("description").String(), "critical")
}

func TestAWokenEpisodeFollowsTheRulesOfItsNewWorkspace(t *testing.T) {
	t.Parallel()
	old, a := apptest.New(t), apptest.New(t)
	old.SetRules(handoverRule, orderRule)
	old.Admin.Report(apptest.Flawless("scout", 1, object{"id": "1", "actions_taken": []string{"refund", "ask_human"}}))
	a.SetRules(handoverRule)

	a.Admin.OK("POST /wake/file", old.Sleep())

	values := a.Admin.Get("/agents/scout/episodes/1").
		Get("[human_intervention_required,constitutional_compliance_score,rules.fired.#.name]")
	assert.JSONEq(t, `[true, 1, ["handover"]]`, values.Raw)
}

func TestADomainLearnsItsLengthFromSuccessesByRule(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.SetRules(finishedRule)
	a.Admin.Report(apptest.Flawless("scout", 30, object{"success": nil, "response": "Twelve chars"}))
	assert.EqualValues(t, 12, a.Admin.Get("/standings").Get("domains.0.efc_length").Int())
}

func TestARulesPreviewPromisesNoPromotion(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	exportRefunds(a.AgentToken("scout"))
	form := a.Admin.Page("/rules?agent=scout").Form()
	form["add"] = []string{"finished", "alone", "order"}

	preview := a.Admin.Send("GET", a.Admin.Submit("/rules", form).Header.Get("Location"), nil)

	exam := preview.HTML().Find(`[aria-label="Effects"] tr:contains("Would pass the exam for")`)
	assert.Contains(t, exam.Text(), "A reviewer would have to decide.")
	assert.Contains(t, preview.Text(), "Gives no episode an intervention")
	assert.NotContains(t, preview.Text(), "when false")
}
