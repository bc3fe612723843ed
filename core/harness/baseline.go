package harness

import (
	"fmt"
	"iter"
	"slices"
	"time"

	"tenure/core/policy"
)

// PastRun is what later runs need of a run that got a gate's decision.
type PastRun struct {
	RunID        int64
	At           time.Time
	AgentVersion string
	// Series is as SeriesOf gives it.
	Series  string
	CAS     *float64
	Metrics RunMetrics
	// Sources are the runs that a composed score is made of.
	Sources []int64
	// Decision, Passed and Ratchets are as in its GateVerdict.
	Decision GateDecision
	Passed   bool
	Ratchets map[string]float64
	// Rejected marks an escalation that a reviewer rejected.
	Rejected bool
	// DropAccepted marks a run whose drop a reviewer accepted. The baseline starts anew with it.
	DropAccepted bool
}

// blocked reports whether the gate or a reviewer kept the release back.
func (r PastRun) blocked() bool { return r.Decision == Block || r.Rejected }

// SeriesOf names the runs that compare: those of one suite version and set of weights, with or without load profiles.
func SeriesOf(suiteVersion int, settings policy.Settings, underLoad bool) string {
	return fmt.Sprintf("v%d cas=%g,%g,%g,%g eqs=%g,%g,%g load=%t", suiteVersion,
		settings.DAWeight, settings.GCRWeight, settings.EQSWeight, settings.LULWeight,
		settings.CompletenessWeight, settings.TraceabilityWeight, settings.CorrectnessWeight, underLoad)
}

// RunHistory is an agent's earlier gated runs of one suite, of any version, oldest first.
type RunHistory []PastRun

// sinceReset yields the runs of a series from its last accepted drop on, newest first.
func (h RunHistory) sinceReset(series string) iter.Seq[PastRun] {
	return func(yield func(PastRun) bool) {
		for _, run := range slices.Backward(h) {
			if run.Series == series && (!yield(run) || run.DropAccepted) {
				return
			}
		}
	}
}

// Baseline returns the runs that a new one of the series is held against, newest first.
// No two share answers, since scores that do would understate the spread.
func (h RunHistory) Baseline(series string, now time.Time, settings policy.Settings) (baseline []PastRun) {
	start, used := now.Add(-time.Duration(settings.BaselineDays)*24*time.Hour), map[int64]bool{}
	for run := range h.sinceReset(series) {
		if run.At.Before(start) && len(baseline) >= settings.BaselineRuns {
			break
		}
		shared := used[run.RunID] || slices.ContainsFunc(run.Sources, func(id int64) bool { return used[id] })
		if run.CAS != nil && !shared && (run.DropAccepted || !run.blocked()) {
			baseline = append(baseline, run)
			for _, id := range run.Sources {
				used[id] = true
			}
		}
	}
	return baseline
}

// ratchets returns the highest bound that each score has had. An accepted drop's own belong to the baseline before it.
func (h RunHistory) ratchets(series string) map[string]float64 {
	highest := map[string]float64{}
	for run := range h.sinceReset(series) {
		for name, bound := range run.Ratchets {
			if !run.DropAccepted {
				highest[name] = max(highest[name], bound)
			}
		}
	}
	return highest
}

// blockedSincePass reports whether this version of the agent was blocked and has not passed since.
func (h RunHistory) blockedSincePass(agentVersion string) bool {
	for _, run := range slices.Backward(h) {
		switch {
		case run.AgentVersion != agentVersion:
		case run.DropAccepted || (run.Passed && !run.Rejected):
			return false
		case run.blocked():
			return true
		}
	}
	return false
}
