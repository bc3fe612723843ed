package attribution

import (
	"slices"

	"tenure/core/rules/stats"
)

// PipelineFigures are a pipeline's counts, cost and coordination. A nil figure rests on something that was not reported.
type PipelineFigures struct {
	Size    int `json:"subtask_count"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`

	EstimatedCostUSD *float64 `json:"estimated_cost_usd"`
	CostUSD          *float64 `json:"cost_usd" doc:"The sum over the subtasks that report one"`
	Unpriced         int      `json:"unpriced" doc:"Subtasks that ran and report no cost"`
	Quality          *float64 `json:"quality" doc:"The mean over the subtasks that ran. A failure that reports none counts as 0"`

	CriticalPathMS *float64 `json:"critical_path_ms"`
	AmdahlCeiling  *float64 `json:"amdahl_ceiling" doc:"Total work over the critical path"`
	StragglerGapMS *float64 `json:"straggler_gap_ms" doc:"Slowest minus mean, in the wave where that is largest"`

	Amplification float64 `json:"error_amplification"`
	// AmplificationBasis says where that came from. It is 1 where it is unknown.
	AmplificationBasis string   `json:"amplification_basis" enum:"sent,measured,unknown"`
	SoloErrorRate      *float64 `json:"solo_error_rate"`
	SoloEpisodes       int      `json:"solo_episodes"`
}

// Where a pipeline's amplification came from.
const (
	Sent     = "sent"
	Measured = "measured"
	Unknown  = "unknown"
)

// Solo is an agent's recent record outside any pipeline.
type Solo struct {
	Agent              string
	Episodes, Failures int
}

// Ran counts the subtasks that were not skipped.
func (f PipelineFigures) Ran() int { return f.Size - f.Skipped }

// series adds up the values that were reported.
type series struct {
	sum, highest float64
	count        int
}

func (s *series) add(value *float64) {
	if value != nil {
		s.sum += *value
		s.highest = max(s.highest, *value)
		s.count++
	}
}

func (s *series) mean() *float64 { return stats.Ratio(s.sum, s.count) }

func measure(steps []*step) (figures PipelineFigures) {
	var cost, quality series
	for _, step := range steps {
		cost.add(step.CostUSD)
		switch {
		case step.Status == Skipped:
			figures.Skipped++
			continue
		case step.Status == Failed && step.Quality == nil:
			quality.add(new(0.0))
		default:
			quality.add(step.Quality)
		}
		if step.Status == Failed {
			figures.Failed++
		}
		if step.CostUSD == nil {
			figures.Unpriced++
		}
	}
	figures.Size = len(steps)

	// If no subtask reports a quality, the mean would be of the failures' zeros alone. That is right only if all failed.
	reported := slices.ContainsFunc(steps, func(s *step) bool { return s.Status != Skipped && s.Quality != nil })
	if reported || figures.Failed == figures.Ran() {
		figures.Quality = quality.mean()
	}
	if cost.count > 0 {
		figures.CostUSD = &cost.sum
	}
	figures.measureTime(steps)
	return figures
}

// measureTime works out the critical path and the straggler gap. It leaves them nil unless every subtask that ran has a
// latency. A skipped one takes no time.
func (f *PipelineFigures) measureTime(steps []*step) {
	var work series
	var path, gap float64
	waves := make([]series, steps[len(steps)-1].Wave+1)
	ends := make(map[*step]float64, len(steps))
	for _, step := range steps {
		for _, earlier := range step.before {
			ends[step] = max(ends[step], ends[earlier])
		}
		if step.Status != Skipped && step.LatencyMS != nil {
			work.add(step.LatencyMS)
			waves[step.Wave].add(step.LatencyMS)
			ends[step] += *step.LatencyMS
		}
		path = max(path, ends[step])
	}
	if work.count == 0 || work.count < f.Ran() {
		return
	}
	for _, wave := range waves {
		if mean := wave.mean(); mean != nil {
			gap = max(gap, wave.highest-*mean)
		}
	}
	f.CriticalPathMS = &path
	f.StragglerGapMS = &gap
	if path > 0 {
		f.AmdahlCeiling = new(work.sum / path)
	}
}

// measureAmplification holds the pipeline's error rate against its agents' own, each weighted by the subtasks that it ran here.
func (f *PipelineFigures) measureAmplification(steps []*step, sent *float64, records []Solo) {
	solo := make(map[string]Solo, len(records))
	for _, record := range records {
		solo[record.Agent] = record
	}
	var expected series
	counted := map[string]bool{}
	for _, step := range steps {
		if record := solo[step.Agent]; step.Status != Skipped && record.Episodes > 0 {
			expected.add(new(float64(record.Failures) / float64(record.Episodes)))
			if !counted[step.Agent] {
				counted[step.Agent] = true
				f.SoloEpisodes += record.Episodes
			}
		}
	}
	if expected.count < f.Ran() { // one agent's rate says nothing of another's
		expected = series{}
		f.SoloEpisodes = 0
	}
	f.SoloErrorRate = expected.mean()
	switch {
	case sent != nil:
		f.Amplification = *sent
		f.AmplificationBasis = Sent
	case expected.sum > 0:
		f.Amplification = float64(f.Failed) / float64(f.Ran()) / *f.SoloErrorRate
		f.AmplificationBasis = Measured
	default:
		f.Amplification = 1
		f.AmplificationBasis = Unknown
	}
}
