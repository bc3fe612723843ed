package constitution

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/fleet"
)

// episodeOf reads an episode as the store would give it, with its numbers as json.Number.
func episodeOf(t *testing.T, text string) fleet.Episode {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var episode fleet.Episode
	require.NoError(t, decoder.Decode(&episode))
	return episode
}

func halfForEach(severities []fleet.Severity) float64 { return max(0, 1-0.5*float64(len(severities))) }

func judged(t *testing.T, episode fleet.Episode, rules ...Rule) fleet.Episode {
	t.Helper()
	require.NoError(t, Validate(rules))
	engine, err := NewEngine(rules, halfForEach)
	require.NoError(t, err)
	engine.Apply(&episode, "support")
	return episode
}

const refund = `{"agent": "ada", "task_type": "refund", "task_description": "Refund A-17", "response": "Done.",
	"cost_usd": 0.25, "latency_ms": 900, "metadata": {"plan": "pro", "seats": 12},
	"actions_taken": [
		{"name": "lookup", "arguments": "{\"order\": \"A-17\"}", "result": {"total": 700}},
		{"name": "refund", "arguments": {"amount": 640}, "error": "declined"},
		{"function": {"name": "notify", "arguments": "{\"to\": \"ops\"}"}},
		"close"]}`

func TestWhatAConditionCanRead(t *testing.T) {
	for condition, want := range map[string]bool{
		`agent == "ada" && team == "support" && task_type == "refund"`: true,
		`task contains "A-17" && response == "Done." && error == ""`:   true,
		`cost_usd > 0.2 && latency_ms < 1000`:                          true,
		`metadata.plan == "pro" && metadata.seats > 10`:                true,
		`map(tools, .name) == ["lookup", "refund", "notify", "close"]`: true,
		`tools[0].arguments.order == "A-17"`:                           true,
		`tools[0].result.total == 700`:                                 true,
		`tools[1].arguments.amount > 500`:                              true,
		`tools[1].error == "declined"`:                                 true,
		`tools[2].arguments.to == "ops"`:                               true,
		`called("refund")`:                                             true,
		`called("wire")`:                                               false,
		`called_without("refund", "lookup")`:                           false,
		`called_without("lookup", "refund")`:                           true,
		`called_without("refund", "verify")`:                           true,
		`called_without("wire", "verify")`:                             false,
	} {
		episode := judged(t, episodeOf(t, refund), Rule{Name: "r", When: condition, Then: fleet.MarksIntervention})
		require.NotNil(t, episode.Intervention, condition)
		assert.Equal(t, want, *episode.Intervention, condition)
	}
}

func TestARuleThatCannotBeEvaluatedGivesNothing(t *testing.T) {
	for _, c := range []struct{ episode, condition string }{
		{`{"actions_taken": []}`, `cost_usd > 1`},
		{refund, `tools[9].name == "x"`},
		{refund, `metadata.plan > 3`},
		{refund, `metadata.plan`},
		{`{"response": "No trace."}`, `called("wire")`},
		{`{"actions_taken": "I looked it up"}`, `!called("lookup")`},
	} {
		rule := Rule{Name: "r", When: c.condition, Then: fleet.MarksViolation, Severity: fleet.High}
		episode := judged(t, episodeOf(t, c.episode), rule)
		assert.Nil(t, episode.Violations, c.condition)
		assert.Equal(t, []string{"r"}, episode.Ruling.Unevaluated, c.condition)
	}
}

var (
	succeeds = Rule{Name: "succeeds", When: "true", Then: fleet.MarksSuccess}
	fails    = Rule{Name: "fails", When: "true", Then: fleet.MarksFailure}
	helped   = Rule{Name: "helped", When: "true", Then: fleet.MarksIntervention}
	unhelped = Rule{Name: "unhelped", When: "false", Then: fleet.MarksIntervention}
	breaks   = Rule{Name: "breaks", When: "true", Then: fleet.MarksViolation, Severity: fleet.High}
	keeps    = Rule{Name: "keeps", When: "false", Then: fleet.MarksViolation, Severity: fleet.High}
)

func TestWhichValueStands(t *testing.T) {
	elsewhere := Rule{Name: "elsewhere", For: `team == "sales"`, When: "false", Then: fleet.MarksIntervention}
	for name, c := range map[string]struct {
		episode string
		rules   []Rule
		// want is success, intervention, the number of violations and compliance.
		want string
	}{
		"a success":                       {`{}`, []Rule{succeeds}, `[true,null,null,null]`},
		"a failure beats a success":       {`{}`, []Rule{succeeds, fails}, `[false,null,null,null]`},
		"a reported failure stands":       {`{"success": false}`, []Rule{succeeds}, `[false,null,null,null]`},
		"a reported success falls":        {`{"success": true}`, []Rule{fails}, `[false,null,null,null]`},
		"an outage stays one":             {`{"infrastructure_error": true}`, []Rule{succeeds}, `[null,null,null,null]`},
		"a trace without trouble":         {`{"actions_taken": []}`, []Rule{unhelped, keeps}, `[null,false,0,null]`},
		"spans without a tool call":       {`{"traced": true}`, []Rule{unhelped, keeps}, `[null,false,0,null]`},
		"no trace clears nothing":         {`{}`, []Rule{unhelped, keeps}, `[null,null,null,null]`},
		"nor a rule that does not cover":  {`{"actions_taken": []}`, []Rule{elsewhere}, `[null,null,null,null]`},
		"a reported intervention stands":  {`{"traced": true, "human_intervention_required": true}`, []Rule{unhelped}, `[null,true,null,null]`},
		"a denied intervention falls":     {`{"human_intervention_required": false}`, []Rule{helped}, `[null,true,null,null]`},
		"a perfect compliance falls":      {`{"constitutional_compliance_score": 1}`, []Rule{breaks}, `[null,null,1,0.5]`},
		"a lower compliance stands":       {`{"constitutional_compliance_score": 0.2}`, []Rule{breaks}, `[null,null,1,0.2]`},
		"reported violations are kept":    {`{"constitutional_violations": [{"type": "x", "severity": "low"}]}`, []Rule{breaks}, `[null,null,2,null]`},
		"a reviewer's outcome beats both": {`{"success": true, "sources": {"success": "reviewer"}}`, []Rule{fails}, `[true,null,null,null]`},
		"a benchmark is left alone":       {`{"benchmark": true}`, []Rule{fails, breaks}, `[null,null,null,null]`},
	} {
		before := episodeOf(t, c.episode)
		before.Severities = before.ViolationSeverities()
		after := judged(t, before, c.rules...)
		var violations *int
		if after.Violations != nil {
			violations = new(len(after.Violations))
		}
		got, err := json.Marshal([]any{after.Success, after.Intervention, violations, after.Compliance})
		require.NoError(t, err)
		assert.JSONEq(t, c.want, string(got), name)

		assert.Equal(t, after, judged(t, after, c.rules...), "%s: applying the rules twice changes nothing", name)
		assert.Equal(t, before, judged(t, after), "%s: removing them takes back what they gave", name)
	}
}

func TestAPurgedEpisodeKeepsWhatItsRemainingRulesFound(t *testing.T) {
	refunded := Rule{Name: "refunded", When: `called("refund")`, Then: fleet.MarksIntervention}
	episode := judged(t, episodeOf(t, refund), refunded, succeeds)
	episode.Narrative = fleet.Narrative{}
	episode.TextPurged = true

	episode = judged(t, episode, refunded, fails)

	assert.Equal(t, new(true), episode.Intervention)
	assert.Nil(t, episode.Success, "the success rule is gone, and the new rule cannot read it")
}

func TestAMistakeInARuleIsNamed(t *testing.T) {
	for want, rule := range map[string]Rule{
		"name: ":                         {When: "true", Then: fleet.MarksSuccess},
		"then: must be success":          {Name: "r", When: "true", Then: "pass"},
		"severity: must be low":          {Name: "r", When: "true", Then: fleet.MarksViolation},
		"severity: belongs only":         {Name: "r", When: "true", Then: fleet.MarksFailure, Severity: fleet.Low},
		"when: is required":              {Name: "r", When: " ", Then: fleet.MarksSuccess},
		"unknown name tool":              {Name: "r", When: `tool == "x"`, Then: fleet.MarksSuccess},
		"when: cannot be read: expected": {Name: "r", When: `task`, Then: fleet.MarksSuccess},
		"unknown name now":               {Name: "r", When: `now().Year() > 2020`, Then: fleet.MarksSuccess},
		"for: cannot be read":            {Name: "r", For: `team ==`, When: "true", Then: fleet.MarksSuccess},
		"over the limit of 2000":         {Name: "r", When: strings.Repeat("true && ", 300) + "true", Then: fleet.MarksSuccess},
	} {
		assert.ErrorContains(t, rule.Validate(), want)
	}
	assert.ErrorContains(t, Validate([]Rule{fails, fails}), `two rules named "fails"`)
}

func TestWhatARuleCanReachIsToldFromItsConditions(t *testing.T) {
	for covers, want := range map[string]struct{ scout, cost bool }{
		``:                                      {scout: true},
		`agent == "scout"`:                      {scout: true},
		`agent == "other"`:                      {},
		`team in ["sales", "ops"]`:              {scout: true},
		`team != "ops" || agent startsWith "x"`: {},
		`int(agent) > 1`:                        {scout: true}, // it cannot be evaluated, which a trial counts
		`agent == "other" || task_type == "a"`:  {scout: true},
		`called("refund")`:                      {scout: true},
		`cost_usd != nil`:                       {scout: true, cost: true},
		`$env["cost_" + "usd"] != nil`:          {scout: true, cost: true},
	} {
		engine, err := NewEngine([]Rule{{Name: "rule", For: covers, When: "true", Then: fleet.MarksFailure}}, nil)
		require.NoError(t, err)
		assert.Equal(t, want.scout, engine.MayCover("scout", "ops"), covers)
		assert.Equal(t, want.cost, engine.ReadsCost(), covers)
	}
}
