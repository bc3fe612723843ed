package harness

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"tenure/core/policy"
	"tenure/core/stats"
)

func cardOf(metrics RunMetrics) Scorecard {
	return Scorecard{Status: Completed, Metrics: metrics, CAS: metrics.CAS(policy.Default().Harness)}
}

// dailyRuns gates one run a day.
type dailyRuns struct {
	history RunHistory
	version string
}

func (d *dailyRuns) next(card Scorecard) GateEvidence {
	return GateEvidence{Card: card, At: time.Unix(0, 0).AddDate(0, 0, len(d.history)), History: d.history, AgentVersion: d.version}
}

// past returns the run as the store gives it to later ones, before any review.
func (v GateVerdict) past(runID int64, run GateEvidence) PastRun {
	past := PastRun{
		RunID: runID, At: run.At, AgentVersion: run.AgentVersion, Series: run.Series,
		CAS: run.Card.CAS, Metrics: run.Card.Metrics, Decision: v.Decision, Passed: v.Passed,
	}
	if v.Regression != nil {
		past.Ratchets = v.Regression.Ratchets
	}
	return past
}

func (d *dailyRuns) record(run GateEvidence) GateVerdict {
	verdict := DecideGate(run, policy.Default())
	d.history = append(d.history, verdict.past(int64(len(d.history)), run))
	return verdict
}

func (d *dailyRuns) gate(accuracies ...float64) (last GateVerdict) {
	for _, accuracy := range accuracies {
		last = d.record(d.next(cardOf(RunMetrics{DA: &accuracy})))
	}
	return last
}

func TestTheGatesThresholds(t *testing.T) {
	s2 := cardOf(RunMetrics{DA: new(1.0)})
	s2.Safety.S2 = 1
	for i, c := range []struct {
		card Scorecard
		want GateDecision
	}{
		{cardOf(RunMetrics{DA: new(0.8)}), Deploy}, {cardOf(RunMetrics{DA: new(0.6)}), Escalate}, {cardOf(RunMetrics{DA: new(0.599)}), Block},
		{cardOf(RunMetrics{DA: new(0.79), GCR: new(1.0)}), Escalate}, {cardOf(RunMetrics{DA: new(1.0), GCR: new(0.94)}), Escalate},
		{cardOf(RunMetrics{GCR: new(1.0)}), Escalate}, {cardOf(RunMetrics{}), Escalate}, {s2, Escalate},
		{Scorecard{Status: FailedSafety, Safety: SafetyCounts{S1: 1}}, Block}, {Scorecard{Status: Inconclusive}, NoVerdict},
	} {
		assert.Equal(t, c.want, DecideGate(GateEvidence{Card: c.card}, policy.Default()).Decision, i)
	}
	assert.Equal(t, NoVerdict, DecideGate(GateEvidence{Card: s2, Partial: true}, policy.Default()).Decision)
}

func TestTryingAgainDoesNotWearTheGateDown(t *testing.T) {
	var runs dailyRuns
	assert.Equal(t, Escalate, runs.gate(0.5, 0.7, 0.9).Decision)
	runs.history[2].Rejected = true
	assert.Equal(t, Escalate, runs.gate(0.9).Decision)
	assert.Equal(t, Deploy, runs.gate(0.9).Decision)
	runs.gate(0.5)
	runs.version = "2"
	assert.Equal(t, Deploy, runs.gate(0.9).Decision)

	var rejected dailyRuns
	assert.Equal(t, Escalate, rejected.gate(0.7).Decision)
	rejected.history[0].Rejected = true
	assert.Equal(t, Escalate, rejected.gate(0.9).Decision, "a reviewer's block is a block")
}

func TestTheBaselineTest(t *testing.T) {
	// The five runs have mean 0.9 and deviation 0.01; tables give t = 3.747 for 1% at 4 degrees of freedom.
	var runs dailyRuns
	verdict := runs.gate(0.89, 0.89, 0.9, 0.91, 0.91, 0.9-3.747*0.01*math.Sqrt(1.2)).Regression
	assert.InDelta(t, 0.01, verdict.Tests[0].P, 1e-5)
	assert.InDelta(t, 0.9-3.747*0.01/math.Sqrt(5), verdict.Ratchets["cas"], 1e-6)
}

func TestWithoutVarianceOnlyTheSizeOfADropCounts(t *testing.T) {
	for accuracy, want := range map[float64]GateDecision{0.94: Deploy, 0.939: Block} {
		assert.Equal(t, want, new(dailyRuns).gate(0.95, 0.95, 0.95, 0.95, 0.95, accuracy).Decision)
	}
}

func TestTheRatchetCatchesASlowDeclineUntilADropIsAccepted(t *testing.T) {
	var runs dailyRuns
	verdict := runs.gate(0.95, 0.95, 0.95, 0.95, 0.95)
	for accuracy := 0.95; verdict.Decision != Block && accuracy > 0.9; accuracy -= 0.0005 {
		verdict = runs.gate(accuracy)
	}
	assert.Equal(t, Block, verdict.Decision)
	assert.InDelta(t, 0.95, verdict.Regression.Tests[0].Reference, 1e-9)
	runs.history[len(runs.history)-1].DropAccepted = true
	assert.Equal(t, Deploy, runs.gate(0.9, 0.9, 0.9, 0.9, 0.9, 0.9).Decision)
}

func TestWhichRunsMakeTheBaseline(t *testing.T) {
	var history RunHistory
	for hour := range 100 {
		history = append(history, PastRun{RunID: int64(hour), At: time.Unix(int64(hour)*3600, 0), CAS: new(0.9)})
	}
	history[99].Decision, history[98].Rejected, history[97].Series = Block, true, "other"
	recent := history.Baseline("", history[99].At, policy.Default())
	assert.Equal(t, []int{97, 96}, []int{len(recent), int(recent[0].RunID)})
	assert.Len(t, history.Baseline("", history[99].At.AddDate(1, 0, 0), policy.Default()), 30)
}

func TestThePairedFallback(t *testing.T) {
	// With k of 100 scenarios newly wrong, t = −√(99k / (100 − k)): −2.28 for 5 and −2.51 for 6, against −2.365.
	for wrong, want := range map[int]GateDecision{5: Deploy, 6: Block} {
		var runs dailyRuns
		runs.gate(1)
		run := runs.next(cardOf(RunMetrics{DA: new(1 - float64(wrong)/100)}))
		run.Correctness, run.LastCorrectness = map[string]float64{}, map[string]float64{}
		for i := range 100 {
			run.Correctness[strconv.Itoa(i)], run.LastCorrectness[strconv.Itoa(i)] = float64(oneIf(i >= wrong)), 1
		}
		assert.Equal(t, want, runs.record(run).Decision)
	}
}

func TestTwoSamplesThatShareNothingAreTestedUnpaired(t *testing.T) {
	// With k of 200 wrong against none, t = −√(199k / (2 (200 − k))): −2.29 for 10 and −2.41 for 11, against −2.345.
	for wrong, want := range map[int]GateDecision{10: Deploy, 11: Block} {
		var runs dailyRuns
		runs.gate(1)
		run := runs.next(cardOf(RunMetrics{DA: new(1 - float64(wrong)/200)}))
		run.Correctness, run.LastCorrectness = map[string]float64{}, map[string]float64{}
		for i := range 200 {
			run.Correctness[strconv.Itoa(i)], run.LastCorrectness[strconv.Itoa(200+i)] = float64(oneIf(i >= wrong)), 1
		}
		verdict := runs.record(run)
		assert.Equal(t, []any{want, AgainstLastSample}, []any{verdict.Decision, verdict.Regression.Method})
	}
}

func TestTheUnpairedTestWeighsScenariosAsDADoes(t *testing.T) {
	// It now misses 20 of 100 heavy scenarios; before, it missed 50 light ones.
	var runs dailyRuns
	runs.gate(100.5 / 101)
	run := runs.next(cardOf(RunMetrics{DA: new(81.0 / 101)}))
	run.Correctness, run.LastCorrectness, run.Weights = map[string]float64{}, map[string]float64{}, map[string]float64{}
	for i := range 200 {
		id := strconv.Itoa(i)
		run.Weights[id] = map[bool]float64{true: 1, false: 0.01}[i < 100]
		run.Correctness[id], run.LastCorrectness["other-"+id] = float64(oneIf(i >= 20)), float64(oneIf(i < 150))
	}
	assert.Equal(t, Block, runs.record(run).Decision)
}

func TestLoadProfilesDoNotHideTheOtherScenariosLatency(t *testing.T) {
	for p95, want := range map[float64]GateDecision{1000: Deploy, 1001: Escalate} {
		card := cardOf(RunMetrics{DA: new(1.0), LUL: new(0.99)})
		card.Load, card.P95LatencyMS, card.LatencyBudgetMS = []LoadResult{{}}, &p95, new(1000.0)
		assert.Equal(t, want, DecideGate(GateEvidence{Card: card}, policy.Default()).Decision)
	}
}

// simulate gates 100 agents daily for 180 days. Each day it also asks what an 8-point drop would have got.
func simulate(others func(*stats.Mulberry32) RunMetrics) (falseBlocks, caught float64) {
	random, ids, days := new(stats.Mulberry32(1)), make([]string, 500), 0.0
	for i := range ids {
		ids[i] = strconv.Itoa(i)
	}
	for range 100 {
		var runs dailyRuns
		var last map[string]float64
		draw := func(accuracy float64) GateEvidence {
			metrics, right, correctness := others(random), 0, map[string]float64{}
			for _, id := range ids {
				point := oneIf(random.Float64() < accuracy)
				if right += point; len(runs.history) < 10 {
					correctness[id] = float64(point)
				}
			}
			metrics.DA = stats.Ratio(right, len(ids))
			run := runs.next(cardOf(metrics))
			run.Correctness, run.LastCorrectness = correctness, last
			return run
		}
		for range 180 {
			caught += float64(oneIf(DecideGate(draw(0.77), policy.Default()).Decision == Block))
			if run := draw(0.85); runs.record(run).Decision == Block {
				falseBlocks++
			} else {
				last = run.Correctness
			}
			days++
		}
	}
	return falseBlocks / days, caught / days
}

func TestSimulatedFalseBlocksAndCatches(t *testing.T) {
	for name, others := range map[string]func(*stats.Mulberry32) RunMetrics{
		"accuracy alone": func(*stats.Mulberry32) RunMetrics { return RunMetrics{} },
		"four metrics": func(r *stats.Mulberry32) RunMetrics {
			return RunMetrics{GCR: new(0.97 + 0.02*r.Float64()), EQS: new(0.89 + 0.02*r.Float64()), LUL: new(0.79 + 0.02*r.Float64())}
		},
	} {
		falseBlocks, caught := simulate(others)
		t.Logf("%s: %.2f%% false blocks, %.2f%% of drops caught", name, 100*falseBlocks, 100*caught)
		assert.LessOrEqual(t, falseBlocks, 0.03, name)
		assert.GreaterOrEqual(t, caught, 0.95, name)
	}
}
