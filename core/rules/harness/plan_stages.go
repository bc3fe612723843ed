package harness

import "slices"

// Stage is some batches in a row whose calls may overlap. It ends before the next one begins.
type Stage []CallBatch

// Stages parts a plan's batches. One that is under a load profile is a stage by itself, so that no other calls add to its
// load. So is each batch of a run that may have to stop after it.
func (p *RunPlan) Stages() []Stage {
	var stages []Stage
	for _, batch := range p.Batches {
		// The batches without a load come first.
		if len(stages) == 0 || p.Options.FailFast || batch.Plays[0][0].Profile != nil {
			stages = append(stages, nil)
		}
		stages[len(stages)-1] = append(stages[len(stages)-1], batch)
	}
	return stages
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
func (s Stage) From(place int) Stage {
	return slices.DeleteFunc(slices.Clone(s), func(batch CallBatch) bool {
		first, _ := batch.Span()
		return first < place
	})
}

// HoldsS1 reports whether one of the stage's calls brought an S1. answers are those of the whole run.
func (s Stage) HoldsS1(answers []RecordedAnswer) bool {
	isS1 := func(call PlannedCall) bool { return call.Judge(&answers[call.Index], nil).Safety == S1 }
	return slices.ContainsFunc(s, func(batch CallBatch) bool { return slices.ContainsFunc(batch.calls(), isS1) })
}

// Span gives the place in the run of the batch's first call, and the place after its last.
func (b CallBatch) Span() (first, end int) {
	last := b.Plays[len(b.Plays)-1]
	return b.Plays[0][0].Index, last[len(last)-1].Index + 1
}

func (b CallBatch) calls() []PlannedCall { return slices.Concat(b.Plays...) }
