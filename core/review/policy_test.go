package review_test

import (
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/auth"
	"tenure/core/rules/policy"
	"tenure/handlers/apptest"
)

func TestAPolicyChangeShowsWhomItAffectsAndWaitsForApproval(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.WeakTeam()
	// 0.4 × 0.5 + 0.3 + 0.2 × 0.95 + 0.1 = 0.79
	a.Admin.Report(apptest.Flawless("scout", 15), apptest.Flawless("scout", 15, object{"human_intervention_required": true}))
	operator := a.Person(auth.Operator)
	proposal := object{"justification": "stricter", "changes": object{
		"intern_threshold": object{"overall": 0.8}, "prune_threshold": 0.7, "min_episodes_for_rank": 31,
	}}

	request := operator.OK("POST /policy/changes", proposal)

	effects := request.Get("evidence.policy.effects.#.[agent,verdict,before,after]").Raw
	for _, effect := range []string{
		`["scout","Eligible for","intern","no higher level"]`, `["weak","Pruning","PRUNE","MONITOR"]`, `["scout","Rank by results","1","unranked"]`,
	} {
		assert.Contains(t, effects, effect)
	}
	assert.JSONEq(t, `[1, 0.7]`, operator.Get("/policy").Get("[version,intern_threshold.overall]").Raw)
	assert.Equal(t, 409, operator.Call("POST /policy/changes", proposal).Status)

	a.Admin.OK("POST /approvals/"+request.Get("id").Raw+"/decision", apptest.Approve)
	assert.JSONEq(
		t, `[2, 0.8, 0.75]`, operator.Get("/policy").Get("[version,intern_threshold.overall,intern_threshold.compliance]").Raw,
	)
	assert.JSONEq(t, `["failed", 2]`, operator.OK("POST /agents/scout/exams", nil).Get("[status,policy_version]").Raw)
	assert.Len(t, operator.Get("/policy/versions").Get("items.0.differences").Array(), 3)
	assert.Equal(t, 422, operator.Call("POST /policy/changes", proposal).Status, "it would change nothing")
	assert.Equal(t, 422, operator.Call("POST /policy/changes", object{"preset": "classic"}).Status, "it needs a justification")
}

func TestThePolicyFormHoldsEveryValueAndAManagerCanPreview(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	manager := a.Person(auth.Manager)
	form := manager.Page("/policy").Form()
	for _, field := range policy.Default().Fields() {
		assert.True(
			t, form.Has(field.Key) || field.Group == "Actions" || field.Key == policy.EpisodeRulesKey, field.Key,
		)
	}
	preview := func() apptest.Response {
		reply := manager.Submit("/policy", form)
		require.Equal(t, 303, reply.Status, reply.Text())
		return manager.Page(strings.TrimPrefix(reply.Header.Get("Location"), "/w/default"))
	}
	assert.Contains(t, preview().Text(), "nothing would change")

	form.Set("confidence_weight", "25")
	refused := manager.Submit("/policy", form)
	assert.Contains(t, refused.Text(), "must sum to 1, not 1.05 (105%)")
	form.Set("_stamp", refused.Form().Get("_stamp")) // each showing of a page has its own
	assert.Equal(t, form, refused.Form())

	form.Set("success_rate_weight", "5")
	form.Set("assured_levels", "none")
	form.Set("change_actions", form.Get("change_actions")+"\r\nrefund\r\n\r\n")
	form.Set("read_actions", "search\nread\nsummarise\nsummarize")
	assert.Equal(
		t,
		[]string{"confidence_weight", "success_rate_weight", "assured_levels", "action_classes.list", "action_classes.refund"},
		preview().HTML().Find("main td code").Map(func(_ int, key *goquery.Selection) string { return key.Text() }),
	)
	assert.Zero(t, manager.Get("/approvals").Get("total").Int())
}

func TestTheClassicPresetPromotesWithoutAssurance(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.SetPolicy(object{"preset": "classic", "action_classes": object{"refund": "read"}})
	a.Admin.Report(apptest.Flawless("scout", 30))

	assert.Equal(t, "allow", a.Admin.Decision(object{"agent": "scout", "action": "refund"}))
	assert.True(t, a.Admin.OK("POST /agents/scout/exams", object{"target_level": "autonomous"}).Get("promoted").Bool())
}

func TestAPreviewNamesWhoWouldFallUnderItsOwnLevel(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.AgentAt("scout", "intern")
	a.Admin.Report(apptest.Flawless("scout", 24), apptest.Flawless("scout", 6, apptest.Failure))
	effects := a.Admin.OK("POST /policy/preview", object{"changes": object{"intern_threshold": object{"success": 0.81}}}).
		Get("effects.#.[agent,verdict,before,after]").Raw
	assert.JSONEq(t, `[["scout", "The thresholds of its level, intern", "met", "not met"]]`, effects)
}

// slowRule fails the episodes that it covers, of those that slowRuns reports.
func slowRule(covers string) object {
	return object{"name": "slow", "for": covers, "when": "latency_ms > 1000", "then": "failure"}
}

func slowRuns(agent string) []object { return apptest.Flawless(agent, 30, object{"latency_ms": 2000}) }

// eligibilityMoves lists the agents whom some changes would make eligible for another level.
func eligibilityMoves(a *apptest.App, changes object) string {
	return a.Admin.OK("POST /policy/preview", object{"changes": changes}).Get(`effects.#(verdict=="Eligible for")#.agent`).Raw
}

func TestAPreviewOfRulesNamesEveryAgentThatTheyReach(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.Report(slowRuns("ada"), slowRuns("bob"), slowRuns("cy"))
	a.SetRules(slowRule(`agent == "ada"`))
	for covers, want := range map[string]string{
		`agent == "bob"`: `["ada", "bob"]`,
		`latency_ms > 0`: `["bob", "cy"]`,
		``:               `["bob", "cy"]`,
	} {
		assert.JSONEq(t, want, eligibilityMoves(a, object{"episode_rules": []object{slowRule(covers)}}), covers)
	}
	longerWindow := object{"episode_rules": []object{}, "min_episodes_for_readiness": 31}
	assert.JSONEq(t, `["ada", "bob", "cy"]`, eligibilityMoves(a, longerWindow), "another setting reaches the others")
}

func TestAPreviewCountsWhatARuleFoundInPurgedTextUnderAnotherName(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.SetRules(slowRule(`agent == "ada"`))
	a.Admin.Report(a.Aged("old", 100, apptest.Flawless("ada", 30, object{"latency_ms": 2000, "response": "Done."})))
	a.Purge(object{"text_days": 30})
	a.Admin.OK("PUT /agents/ada", object{"name": "eve"})

	assert.JSONEq(t, `["eve"]`, eligibilityMoves(a, object{"episode_rules": []object{}}))
}
