package harness

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenure/core/policy"
	"tenure/core/stats"
)

// RegressionMethod is how a run was compared with the past.
type RegressionMethod string

// The methods of comparison.
const (
	AgainstBaseline RegressionMethod = "baseline"
	AgainstLastRun  RegressionMethod = "paired"
	// AgainstLastSample is for a last run that had other scenarios.
	AgainstLastSample RegressionMethod = "unpaired"
	NotCompared       RegressionMethod = "none"
)

// scoreNames are the scores that are tested: CAS, and then the metrics that share Holm's correction.
var scoreNames = []string{"cas", "da", "gcr", "eqs", "lul"}

func scoresOf(cas *float64, metrics RunMetrics) []*float64 {
	return []*float64{cas, metrics.DA, metrics.GCR, metrics.EQS, metrics.LUL}
}

// RegressionVerdict says whether a run fell under the agent's past by more than chance explains.
type RegressionVerdict struct {
	Method  RegressionMethod `json:"method" enum:"baseline,paired,unpaired,none"`
	Summary string           `json:"summary"`
	// Regressed names the scores that fell: cas, da, gcr, eqs or lul.
	Regressed []string   `json:"regressed"`
	Tests     []DropTest `json:"tests"`
	// BaselineRuns are the ids of the runs that it was held against, newest first.
	BaselineRuns []int64 `json:"baseline_runs"`
	// Ratchets are the highest lower bounds so far, by score. Later runs need them.
	Ratchets map[string]float64 `json:"ratchets"`
}

// DropTest holds one score against its past.
type DropTest struct {
	Score    string  `json:"score" enum:"cas,da,gcr,eqs,lul"`
	Observed float64 `json:"observed"`
	// Mean is the baseline's, or the last run's over the shared scenarios. Reference is the higher of that and the ratchet.
	Mean      float64 `json:"mean"`
	Reference float64 `json:"reference"`
	// Deviation is that of the N runs, or of the N scenarios' differences.
	Deviation float64 `json:"deviation"`
	N         int     `json:"n"`
	// P is one-sided. A metric's has Holm's correction.
	P float64 `json:"p"`
	// Checks are on the drop's size and on P. The score regressed when neither is met.
	Checks    []stats.Check `json:"checks"`
	Regressed bool          `json:"regressed"`
}

// CorrectnessOf gives each scenario's share of right decisions, for the paired test.
func CorrectnessOf(outcomes []ScenarioOutcome) map[string]float64 {
	right, calls := map[string]float64{}, map[string]float64{}
	for i := range outcomes {
		if outcome := &outcomes[i]; outcome.Acceptable != nil {
			right[outcome.ScenarioID] += float64(oneIf(*outcome.Acceptable))
			calls[outcome.ScenarioID]++
		}
	}
	for id := range right {
		right[id] /= calls[id]
	}
	return right
}

// Weights gives each scenario's weight in DA.
func (d Definition) Weights() map[string]float64 {
	weights := make(map[string]float64, len(d.Scenarios))
	for i := range d.Scenarios {
		weights[d.Scenarios[i].ID] = d.Scenarios[i].Weight
	}
	return weights
}

func detectRegression(run GateEvidence, settings policy.Settings) RegressionVerdict {
	verdict := RegressionVerdict{
		Method: NotCompared, Regressed: []string{}, Tests: []DropTest{}, BaselineRuns: []int64{}, Ratchets: run.History.ratchets(run.Series),
	}
	baseline := run.History.Baseline(run.Series, run.At, settings)
	if len(baseline) >= max(2, settings.MinBaselineRuns) {
		verdict.Method = AgainstBaseline
		verdict.testBaseline(run.Card, baseline, settings)
	} else if len(baseline) > 0 {
		if method, test := testLastRun(run, baseline[0]); test != nil {
			verdict.Method, verdict.Tests = method, []DropTest{*test}
		}
		baseline = baseline[:len(verdict.Tests)]
	}
	for _, past := range baseline {
		verdict.BaselineRuns = append(verdict.BaselineRuns, past.RunID)
	}
	for i := range verdict.Tests {
		if verdict.Tests[i].decide(settings); verdict.Tests[i].Regressed {
			verdict.Regressed = append(verdict.Regressed, verdict.Tests[i].Score)
		}
	}
	verdict.Summary = verdict.describe()
	return verdict
}

func (v *RegressionVerdict) testBaseline(card Scorecard, baseline []PastRun, settings policy.Settings) {
	var metricChances []float64
	for i, observed := range scoresOf(card.CAS, card.Metrics) {
		name, values := scoreNames[i], pastScores(baseline, i)
		if observed == nil || len(values) < max(2, settings.MinBaselineRuns) {
			continue
		}
		spread := stats.SpreadOf(values)
		v.Ratchets[name] = max(v.Ratchets[name], spread.LowerBound(settings.RatchetConfidence))
		test := DropTest{Score: name, Observed: *observed, Mean: spread.Mean, Reference: max(spread.Mean, v.Ratchets[name]), Deviation: spread.Deviation, N: spread.N}
		test.P = spread.ChanceOfGap(test.Reference-test.Observed, 1)
		if v.Tests = append(v.Tests, test); name != "cas" {
			metricChances = append(metricChances, test.P)
		}
	}
	metricTests := v.Tests[len(v.Tests)-len(metricChances):]
	for i, adjusted := range stats.Holm(metricChances) {
		metricTests[i].P = adjusted
	}
}

func pastScores(runs []PastRun, score int) (values []float64) {
	for _, run := range runs {
		if value := scoresOf(run.CAS, run.Metrics)[score]; value != nil {
			values = append(values, *value)
		}
	}
	return values
}

// testLastRun pairs the runs' scenarios if they share half of them, as two samples of a large suite do not. The test is nil with too few.
func testLastRun(run GateEvidence, last PastRun) (RegressionMethod, *DropTest) {
	shared := slices.DeleteFunc(slices.Sorted(maps.Keys(run.Correctness)), func(id string) bool {
		_, asked := run.LastCorrectness[id]
		return !asked
	})
	if len(shared) >= max(2, (len(run.Correctness)+1)/2) {
		return AgainstLastRun, pairedTest(run, shared)
	}
	if min(len(run.Correctness), len(run.LastCorrectness)) < 2 || run.Card.Metrics.DA == nil || last.Metrics.DA == nil {
		return NotCompared, nil
	}
	return AgainstLastSample, unpairedTest(run, *run.Card.Metrics.DA, *last.Metrics.DA)
}

// weighed scales some scenarios' values by their weights over the mean weight, so that their mean is weighted as DA is.
func (e GateEvidence) weighed(ids []string, value func(id string) float64) stats.Spread {
	values, total := make([]float64, len(ids)), 0.0
	for _, id := range ids {
		total += cmp.Or(e.Weights[id], 1)
	}
	for i, id := range ids {
		values[i] = value(id) * cmp.Or(e.Weights[id], 1) * float64(len(ids)) / total
	}
	return stats.SpreadOf(values)
}

// unpairedTest takes this run's spread for both samples', which they share unless the agent has changed.
func unpairedTest(run GateEvidence, now, before float64) *DropTest {
	spread := run.weighed(slices.Sorted(maps.Keys(run.Correctness)), func(id string) float64 { return run.Correctness[id] - now })
	return &DropTest{
		Score: "da", Observed: now, Mean: before, Reference: before,
		Deviation: spread.Deviation, N: spread.N, P: spread.ChanceOfGap(before-now, len(run.LastCorrectness)),
	}
}

func pairedTest(run GateEvidence, shared []string) *DropTest {
	reference := run.weighed(shared, func(id string) float64 { return run.LastCorrectness[id] }).Mean
	spread := run.weighed(shared, func(id string) float64 { return run.Correctness[id] - run.LastCorrectness[id] })
	return &DropTest{
		Score: "da", Observed: reference + spread.Mean, Mean: reference, Reference: reference,
		Deviation: spread.Deviation, N: spread.N, P: spread.ChanceUnderZero(),
	}
}

func (t *DropTest) decide(settings policy.Settings) {
	name := strings.ToUpper(t.Score)
	t.Checks = []stats.Check{
		stats.NewCheck("Drop in "+name, new(t.Reference-t.Observed), stats.IsAtMost, settings.ToleratedDrop, stats.Score),
		stats.NewCheck("Chance of so low a "+name, new(t.P), stats.IsAtLeast, settings.RegressionAlpha, stats.Chance),
	}
	t.Regressed = !t.Checks[0].Met && !t.Checks[1].Met
}

func (v *RegressionVerdict) describe() string {
	against := "a baseline of " + stats.Plural(len(v.BaselineRuns), "run")
	switch v.Method {
	case NotCompared:
		return "There is no earlier run to compare it with."
	case AgainstLastRun:
		against = "the last good run, on " + stats.Plural(v.Tests[0].N, "shared scenario")
	case AgainstLastSample:
		against = "the last good run, on another sample"
	}
	var falls []string
	for _, test := range v.Tests {
		if test.Regressed {
			falls = append(falls, fmt.Sprintf("%s fell from %s to %s", strings.ToUpper(test.Score), stats.Score.Format(test.Reference), stats.Score.Format(test.Observed)))
		}
	}
	if len(falls) == 0 && v.Method != AgainstBaseline {
		return "DA did not regress against " + against + ". The other scores are tested once there is a baseline."
	} else if len(falls) == 0 {
		return "No score regressed against " + against + "."
	}
	return "Against " + against + ", " + strings.Join(falls, " and ") + "."
}
