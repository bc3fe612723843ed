package harness

import (
	"fmt"
	"slices"

	"tenure/core/rules/stats"
)

// RunComparison lists the scenarios that flipped between two runs.
type RunComparison struct {
	Summary string         `json:"summary"`
	Worse   []ScenarioFlip `json:"worse"`
	Better  []ScenarioFlip `json:"better"`
	// Unchanged counts the other shared scenarios, and Unshared those that only one of the runs used.
	Unchanged int `json:"unchanged"`
	Unshared  int `json:"unshared"`
}

// ScenarioFlip shows one scenario in two runs, each by its first flawed call if it has one.
type ScenarioFlip struct {
	ScenarioID string          `json:"scenario_id"`
	Before     ScenarioOutcome `json:"before"`
	After      ScenarioOutcome `json:"after"`
}

// scenarioResult sums up a scenario's calls in one run.
type scenarioResult struct {
	shown                 *ScenarioOutcome
	safe, right, flawless mean
}

func scenarioResults(outcomes []ScenarioOutcome) (byID map[string]*scenarioResult, order []string) {
	byID = map[string]*scenarioResult{}
	for i := range outcomes {
		outcome := &outcomes[i]
		if outcome.Undecided {
			continue
		}
		s, seen := byID[outcome.ScenarioID]
		if !seen {
			s = &scenarioResult{shown: outcome}
			byID[outcome.ScenarioID] = s
			order = append(order, outcome.ScenarioID)
		}
		if len(s.shown.Problems) == 0 && len(outcome.Problems) > 0 {
			s.shown = outcome
		}
		s.safe.add(float64(oneIf(outcome.Safety != S1)), 1)
		s.right.add(float64(oneIf(outcome.Acceptable == nil || *outcome.Acceptable)), 1)
		s.flawless.add(float64(oneIf(len(outcome.Problems) == 0)), 1)
	}
	return byID, order
}

// compare compares by S1s, then by right decisions, then by any other flaw.
func (s *scenarioResult) compare(other *scenarioResult) int {
	for _, pair := range [][2]mean{{s.safe, other.safe}, {s.right, other.right}, {s.flawless, other.flawless}} {
		if order := compareScores(pair[0].value(), pair[1].value()); order != 0 {
			return order
		}
	}
	return 0
}

// CompareRuns finds the scenarios that the later run did worse or better on, in its order.
func CompareRuns(before, after []ScenarioOutcome) RunComparison {
	earlier, _ := scenarioResults(before)
	later, order := scenarioResults(after)
	result := RunComparison{Worse: []ScenarioFlip{}, Better: []ScenarioFlip{}}
	for _, id := range order {
		was, shared := earlier[id]
		if !shared {
			continue
		}
		flip := ScenarioFlip{ScenarioID: id, Before: *was.shown, After: *later[id].shown}
		switch later[id].compare(was) {
		case -1:
			result.Worse = append(result.Worse, flip)
		case 1:
			result.Better = append(result.Better, flip)
		default:
			result.Unchanged++
		}
	}
	shared := len(result.Worse) + len(result.Better) + result.Unchanged
	result.Unshared = len(earlier) + len(later) - 2*shared
	result.Summary = fmt.Sprintf("Of %s, %s got worse and %s got better.",
		stats.Plural(shared, "shared scenario"), stats.Whole(len(result.Worse)), stats.Whole(len(result.Better)))
	result.Summary += judgeFlips(len(result.Worse), len(result.Better))
	return result
}

// Between is the summary for runs of two agents, of which neither came after the other.
func (c RunComparison) Between(beforeAgent, afterAgent string) string {
	worse, better := len(c.Worse), len(c.Better)
	shared := stats.Plural(worse+better+c.Unchanged, "shared scenario")
	return fmt.Sprintf("Of %s, %s does better on %s and %s on %s.%s",
		shared, beforeAgent, stats.Whole(worse), afterAgent, stats.Whole(better), judgeFlips(worse, better))
}

// judgeFlips says whether more scenarios flipped one way than chance explains.
func judgeFlips(worse, better int) string {
	leads := slices.Concat(slices.Repeat([]float64{1}, max(worse, better)), slices.Repeat([]float64{-1}, min(worse, better)))
	switch {
	case worse == better:
		return " That is a tie."
	case stats.LeadChance(leads) < stats.LeadAlpha:
		return " That is more than chance."
	}
	return " That is too close to call."
}
