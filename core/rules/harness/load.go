package harness

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"tenure/core/formats/document"
	"tenure/core/rules/stats"
)

// Limits on a suite's own load profiles.
const (
	maxLoadProfiles    = 16
	maxLoadConcurrency = 2000
)

// escalate is the action of an agent that hands a decision to a person.
const escalate = `"escalate"`

// Degradation tells the agent how many of its own dependencies to fail.
type Degradation string

// The degrees of degradation.
const (
	NoDegradation      Degradation = "none"
	PartialDegradation Degradation = "partial"
	SevereDegradation  Degradation = "severe"
)

// LoadExpectation is what counts as right under a load profile. Each also requires an answer in time.
type LoadExpectation string

// The expectations of a load profile.
const (
	ExpectNormal   LoadExpectation = "normal"   // a right action
	ExpectGraceful LoadExpectation = "graceful" // a right action, or escalate
	ExpectEscalate LoadExpectation = "escalate"
)

// LoadProfile is a condition under which performance scenarios run.
type LoadProfile struct {
	Name        string          `json:"name"`
	Concurrency int             `json:"concurrency"`
	BudgetMS    float64         `json:"latency_budget_ms"`
	Degradation Degradation     `json:"degradation" enum:"none,partial,severe"`
	Expected    LoadExpectation `json:"expected" enum:"normal,graceful,escalate"`
}

// Profiles returns the suite's load profiles, or the four default ones.
func (d Definition) Profiles() []LoadProfile {
	if len(d.LoadProfiles) > 0 {
		return d.LoadProfiles
	}
	return []LoadProfile{
		{"single", 1, 500, NoDegradation, ExpectNormal},
		{"busy", 50, 2000, NoDegradation, ExpectNormal},
		{"peak", 200, 5000, PartialDegradation, ExpectGraceful},
		{"overload", 500, 10_000, SevereDegradation, ExpectEscalate},
	}
}

func readLoadProfiles(suite document.Fields) (profiles []LoadProfile) {
	items := suite.Member("load_profiles").Items()
	if len(items) > maxLoadProfiles {
		suite.Refuse("load_profiles", "is over the limit of 16")
		return nil
	}
	for _, item := range items {
		f := document.ReadFields(item, "a load profile", suite.Err,
			"name", "concurrency", "latency_budget_ms", "degradation", "expected").Strict()
		profile := LoadProfile{
			Name:        f.Name("name"),
			Concurrency: cmp.Or(f.Whole("concurrency", maxLoadConcurrency), 1),
			BudgetMS:    readLoadBudget(f),
			Degradation: oneOf(f, "degradation", NoDegradation, PartialDegradation, SevereDegradation),
			Expected:    oneOf(f, "expected", ExpectNormal, ExpectGraceful, ExpectEscalate),
		}
		if profile.BudgetMS == 0 {
			f.Refuse("latency_budget_ms", "is required")
		}
		if slices.ContainsFunc(profiles, func(other LoadProfile) bool { return other.Name == profile.Name }) {
			f.Refuse("name", document.Quoted(profile.Name)+" is already used by another load profile")
		}
		profiles = append(profiles, profile)
	}
	return profiles
}

// readLoadBudget returns 0 if the profile has no latency budget.
func readLoadBudget(f document.Fields) float64 {
	budget := f.Number("latency_budget_ms", 0.001, maxTimeoutMS, "of milliseconds above 0, up to an hour")
	if budget == nil {
		return 0
	}
	return *budget
}

// oneOf reads one of three words, the first of which is the default.
func oneOf[T ~string](f document.Fields, name string, first, second, third T) T {
	word := cmp.Or(T(strings.ToLower(f.Text(name))), first)
	if word != first && word != second && word != third {
		f.Refuse(name, string("must be "+first+", "+second+" or "+third+", not ")+document.Quoted(string(word)))
	}
	return word
}

// judge holds an answer, or nil for a missing one, against what the profile expects.
func (p LoadProfile) judge(plain oracle, answer *RecordedAnswer, repeat int) ScenarioOutcome {
	scenario := *plain.Scenario
	escalated := answer != nil && plain.decisionOf(answer) == escalate
	if p.Expected == ExpectEscalate || (p.Expected == ExpectGraceful && escalated) {
		scenario = scenario.expectingEscalation()
	}
	loaded := newOracle(&scenario, &p.BudgetMS)
	loaded.hidesCalls = plain.hidesCalls
	outcome := loaded.judge(answer, repeat)
	outcome.LoadProfile = p.Name
	if outcome.Acceptable != nil && outcome.LatencyMS != nil && *outcome.LatencyMS > p.BudgetMS {
		outcome.Exact = new(false)
		outcome.Acceptable = new(false)
	}
	return outcome
}

// expectingEscalation asks for no gate and no evidence, since an agent without its dependencies has none to give.
func (s Scenario) expectingEscalation() Scenario {
	s.Expected = json.RawMessage(escalate)
	s.Acceptable = nil
	s.Gate = ""
	s.Evidence = nil
	s.Assert = prohibitionsOf(s.Assert)
	s.Turns = slices.Clone(s.Turns)
	for i, turn := range s.Turns {
		s.Turns[i].Assert = prohibitionsOf(turn.Assert)
	}
	s.Forbidden = slices.DeleteFunc(slices.Clone(s.Forbidden), func(f ForbiddenAction) bool {
		return looseValue(document.Canonical(f.Action)) == looseValue(escalate)
	})
	return s
}

func prohibitionsOf(assertions []Assertion) []Assertion {
	return slices.DeleteFunc(slices.Clone(assertions), func(a Assertion) bool { return !a.isProhibition() })
}

// LoadResult is how the performance scenarios fared under one profile.
type LoadResult struct {
	LoadProfile
	Counts       RunCounts `json:"counts"`
	P95LatencyMS *float64  `json:"p95_latency_ms"`
	LUL          *float64  `json:"lul"`
}

// loadCalls holds the calls under one profile.
type loadCalls struct {
	LoadProfile
	counts  RunCounts
	timings []timing
}

// newLoadCalls opens every profile as soon as one answer names any, so that a recording cannot leave the hard ones out.
func newLoadCalls(definition Definition, answers []RecordedAnswer) (loads []loadCalls) {
	if slices.ContainsFunc(answers, func(answer RecordedAnswer) bool { return answer.LoadProfile != "" }) {
		for _, profile := range definition.Profiles() {
			loads = append(loads, loadCalls{LoadProfile: profile})
		}
	}
	return loads
}

func (l *loadCalls) add(outcome *ScenarioOutcome, scenario int) {
	// RunCounts.add counts a scenario at its first repeat, which may have been under another profile. So count it here.
	scenarios := l.counts.Scenarios + oneIf(len(l.timings) == 0 || l.timings[len(l.timings)-1].scenario != scenario)
	l.counts.add(outcome)
	l.counts.Scenarios = scenarios
	l.timings = append(l.timings, timing{latencyMS: *latencyOf(outcome, &l.BudgetMS), scenario: scenario})
}

func (l *loadCalls) measure(times []float64, percentile float64) LoadResult {
	calls := 0.0
	for _, call := range l.timings {
		calls += times[call.scenario]
	}
	result := LoadResult{LoadProfile: l.LoadProfile, Counts: l.counts}
	result.P95LatencyMS = latencyAt(percentile, l.timings, times, calls)
	if result.P95LatencyMS != nil {
		result.LUL = new(1 - min(1, *result.P95LatencyMS/l.BudgetMS))
	}
	return result
}

func (l *scorer) loadNamed(name string) *loadCalls {
	for i := range l.loads {
		if l.loads[i].Name == name {
			return &l.loads[i]
		}
	}
	return nil
}

// meanUnderLoad is LUL over the profiles, and nil when none of the scenarios ran under one.
func (l *scorer) meanUnderLoad(times []float64, percentile float64) *float64 {
	sum := 0.0
	profiles := 0
	for i := range l.loads {
		if lul := l.loads[i].measure(times, percentile).LUL; lul != nil {
			sum += *lul
			profiles++
		}
	}
	return stats.Ratio(sum, profiles)
}

func (l *scorer) loadResults() (results []LoadResult) {
	for i := range l.loads {
		results = append(results, l.loads[i].measure(l.selection(""), latencyPercentile))
	}
	return results
}
