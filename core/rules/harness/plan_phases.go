package harness

import "slices"

// Phase is some batches in a row whose calls may overlap. A phase ends before the next one begins.
type Phase []CallBatch

// Phases groups a plan's batches. Those without a load profile come first, and share one phase.
// A batch under a profile has a phase to itself, so that no other calls add to its load.
// With fail_fast every batch has its own, since the run may have to stop after it.
func (p *RunPlan) Phases() []Phase {
	var phases []Phase
	for _, batch := range p.Batches {
		if len(phases) == 0 || p.Options.FailFast || batch.Plays[0][0].Profile != nil {
			phases = append(phases, nil)
		}
		phases[len(phases)-1] = append(phases[len(phases)-1], batch)
	}
	return phases
}

// BeginsWith reports whether some answers are those of the plan's first batches, each of them whole.
func (p *RunPlan) BeginsWith(answers []RecordedAnswer) bool {
	isMisplaced := func(call PlannedCall) bool { return answers[call.Index].ScenarioID != call.Scenario.ID }
	for _, batch := range p.Batches {
		first, end := batch.Span()
		if first == len(answers) {
			return true
		}
		if end > len(answers) || slices.ContainsFunc(batch.calls(), isMisplaced) {
			return false
		}
	}
	return len(answers) == p.Calls
}

// From leaves out the batches that begin before a place in the run.
func (s Phase) From(place int) Phase {
	return slices.DeleteFunc(slices.Clone(s), func(batch CallBatch) bool {
		first, _ := batch.Span()
		return first < place
	})
}

// HoldsS1 reports whether one of the phase's calls brought an S1. answers are those of the whole run.
func (s Phase) HoldsS1(answers []RecordedAnswer) bool {
	isS1 := func(call PlannedCall) bool { return call.Judge(&answers[call.Index], nil).Safety == S1 }
	return slices.ContainsFunc(s, func(batch CallBatch) bool { return slices.ContainsFunc(batch.calls(), isS1) })
}

// Span gives the place in the run of the batch's first call, and the place after its last.
func (b CallBatch) Span() (first, end int) {
	last := b.Plays[len(b.Plays)-1]
	return b.Plays[0][0].Index, last[len(last)-1].Index + 1
}

func (b CallBatch) calls() []PlannedCall { return slices.Concat(b.Plays...) }
