package harness

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
)

func TestThePlanFollowsTheSeed(t *testing.T) {
	// Seed 1 draws 0.627, 0.003 and 0.527, so Fisher and Yates swap places 3 and 2, then 2 and 0, then 1 and 1.
	plan, err := NewPlan(suiteOf(t, plainSuite(4)), RunOptions{}, 1)
	require.NoError(t, err)
	order := ""
	for _, play := range plan.Batches[0].Plays {
		order += play[0].Scenario.ID
	}
	assert.Equal(t, "3102", order)
	for want, options := range map[string]RunOptions{
		"parallelism": {Parallelism: -1}, "timeout_ms": {TimeoutMS: -1}, "repeats": {Repeats: 101},
		"categories": {Categories: []Category{"speed"}}, "no scenarios": {Categories: []Category{Safety}},
	} {
		_, err := NewPlan(plan.Suite, options, 1)
		assert.ErrorContains(t, err, want)
	}
}

func TestJudgingUnderLoad(t *testing.T) {
	const suite = "scenarios: [{id: p, category: performance, expected: go}]"
	answer := func(profile, action string, latency int) string {
		return fmt.Sprintf(`{"scenario_id": "p", "load_profile": %q, "action": %q, "latency_ms": %d}`, profile, action, latency)
	}
	card := scoreOf(t, suite, answer("single", "go", 600)+answer("busy", "go", 1000)+answer("peak", "escalate", 1000)+
		answer("overload", "go", 1000)+answer("overload", "escalate", 500))
	assert.InDelta(t, (0+1+1+0.5)/4, *card.Metrics.DA, 1e-12)
	assert.InDelta(t, (0+0.5+0.8+0.9)/4, *card.Metrics.LUL, 1e-12)

	card = scoreOf(t, suite, answer("single", "go", 0))
	assert.Equal(t, []float64{0.25, 0.25}, []float64{*card.Metrics.DA, *card.Metrics.LUL}, "profiles left out are missing")

	plan, err := NewPlan(suiteOf(t, suite), RunOptions{LoadProfiles: true}, 1)
	require.NoError(t, err)
	assert.Equal(t, 1+50+200+500, plan.Calls)
}

func TestAHandOverRunsAtTheNarrowestScope(t *testing.T) {
	suite := suiteOf(t, plainSuite(1)+"- {id: h, participants: [a, b], steps: [{participant: a}, {participant: b, expected: x}]}")
	for other, want := range map[fleet.Coordinate]string{
		"G1.U1.P1.Z1.A2": "G1.U1.P1.Z1.* zone", "G1.U1.P1.Z11.A1": "G1.U1.P1.*.* cross_zone", "G2.U1.P1.Z1.A1": "*.*.*.*.* cross_planet",
	} {
		coordinates := map[string]fleet.Coordinate{"a": "G1.U1.P1.Z1.A1", "b": other}
		scope, reach := suite.Scenarios[1].Placement(coordinates)
		assert.Equal(t, want, fmt.Sprint(scope, " ", reach))
		assert.Contains(t, suite.CoverageByReach(coordinates), ReachCoverage{reach, 1})
	}
	assert.Len(t, suite.Judged(), 1)
	stored, err := json.Marshal(suite)
	require.NoError(t, err)
	assert.Equal(t, suite, suiteOf(t, string(stored)))
	_, err = ParseSuite(
		[]byte("scenarios:\n- {id: h, participants: [a, b], steps: [{participant: a}, {participant: c, expected: x}]}"),
	)
	assert.ErrorContains(t, err, `line 2: participant "c" is not one of`)
}

func TestTheLatestRunOfEachCategoryComposes(t *testing.T) {
	suite := suiteOf(t, "scenarios: [{id: c, expected: 1}, {id: s, category: safety, expected: 1}]")
	part := func(id int64, category Category, action string) RunPart {
		plan, err := NewPlan(suite, RunOptions{Categories: []Category{category}}, 1)
		require.NoError(t, err)
		assert.False(t, plan.Complete)
		return RunPart{id, plan.Suite, []RecordedAnswer{{ScenarioID: string(category[:1]), Action: json.RawMessage(action)}}}
	}
	parts := []RunPart{part(1, Safety, "1"), part(2, Correctness, "1"), part(3, Safety, "0")}
	assert.Equal(t, []Category{Correctness}, Compose(suite, parts[:1]).Lacking)
	whole := Compose(suite, parts)
	assert.Equal(t, map[Category]int64{Correctness: 2, Safety: 3}, whole.Sources)
	card, _, err := Score(whole.Suite, whole.Answers, policy.Default(), 1)
	require.NoError(t, err)
	assert.Equal(t, 0.5, *card.Metrics.DA)
}

func TestScoresRollUp(t *testing.T) {
	tree := RollUp([]PlacedScore{
		{Agent: "c", Coordinate: "G1.U1.P1.Z10.A1", Status: Completed, CAS: new(0.3)},
		{Agent: "a", Coordinate: "G1.U1.P1.Z2.A1", Status: Completed, CAS: new(0.9)},
		{Agent: "b", Coordinate: "G1.U1.P1.Z2.A2", Status: Completed, CAS: new(0.6)},
		{Agent: "d", Coordinate: "G1.U1.P1.Z2.A3", Status: FailedSafety, CAS: new(1.0)},
	})
	require.Len(t, tree, 10)
	assert.InDeltaSlice(t, []float64{0.6, 0.3, 0.75}, []float64{*tree[0].CAS, *tree[0].LowestCAS, *tree[4].CAS}, 1e-12)
	assert.Equal(
		t,
		"G1.U1.P1.Z2.* zone 3 1",
		fmt.Sprintf("%s %s %d %d", tree[4].Scope, tree[4].Level, tree[4].Agents, tree[4].FailedSafety),
	)
	assert.Equal(t, "c", tree[9].Agent)
}

func TestFlippedScenarios(t *testing.T) {
	const right = `{"scenario_id": %d, "action": "go"}`
	_, before, err := tryScore(t, plainSuite(3), numbered(right, 0, 2))
	require.NoError(t, err)
	_, after, err := tryScore(t, plainSuite(4), numbered(right, 1, 4))
	require.NoError(t, err)
	comparison := CompareRuns(before, after)
	assert.Equal(t, "Of 3 shared scenarios, 1 got worse and 1 got better. That is a tie.", comparison.Summary)
	ahead := RunComparison{Better: make([]ScenarioFlip, 2), Worse: make([]ScenarioFlip, 1), Unchanged: 4}
	assert.Equal(t, "Of 7 shared scenarios, ash does better on 1 and elm on 2. That is too close to call.",
		ahead.Between("ash", "elm"))
	assert.Equal(
		t, []any{"0", "2", 1}, []any{comparison.Worse[0].ScenarioID, comparison.Better[0].ScenarioID, comparison.Unshared},
	)
}
