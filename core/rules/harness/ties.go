package harness

import (
	"slices"

	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
)

// maxChallengers bounds the agents that every other is compared with, so that the work grows only as the board does.
const maxChallengers = 5

// markResultTies marks the ranked agents that could be first: none of the best few is clearly better. The leader alone
// would not do, since one that did other tasks tells nothing of agents that did the same.
func markResultTies(ranked []ResultsRow, byAgent map[string][]*TaskTally, settings policy.Harness) {
	for i := 1; i < len(ranked); i++ {
		ranked[i].TiedWithLeader = true
	}
	for i, challenger := range ranked[:min(len(ranked), maxChallengers)] {
		if !slices.ContainsFunc(ranked[i+1:], func(row ResultsRow) bool { return row.TiedWithLeader }) {
			return
		}
		// Those above it are compared too, so that every challenger is corrected for as many pairs.
		tied := tiesWith(challenger, slices.Concat(ranked[:i], ranked[i+1:]), byAgent, settings)
		for j := i + 1; j < len(ranked); j++ {
			if !tied[j-1] && *ranked[j].Rank > *challenger.Rank {
				ranked[j].TiedWithLeader = false
			}
		}
	}
}

// tiesWith says of each of the others whether it is too close to call beside an agent that leads it.
func tiesWith(leader ResultsRow, others []ResultsRow, byAgent map[string][]*TaskTally, settings policy.Harness) []bool {
	leaderRates := map[taskKey]float64{}
	for _, tally := range byAgent[leader.Agent] {
		if tally.TaskID != "" {
			leaderRates[taskKey{tally.TaskType, tally.TaskID}] = tally.successRate()
		}
	}
	rivals := make([]stats.Rival, len(others))
	for i, row := range others {
		var leads []float64
		for _, tally := range byAgent[row.Agent] {
			if rate, shared := leaderRates[taskKey{tally.TaskType, tally.TaskID}]; shared {
				leads = append(leads, rate-tally.successRate())
			}
		}
		rivals[i].Interval = row.rankedInterval()
		byChecks := leader.ByChecks || row.ByChecks // the outcome of each task is then only a claim
		if settings.TieMethod == policy.PairedTies && !byChecks && stats.MostlyShared(len(leads), leader.Tasks, row.Tasks) {
			rivals[i].Leads = leads
		}
	}
	leaderOutcomes := outcomesByKind(byAgent[leader.Agent])
	tied := stats.TooCloseToCall(leader.rankedInterval(), rivals)
	for i, row := range others {
		if !tied[i] && rivals[i].Leads == nil && !leader.ByChecks && !row.ByChecks &&
			(leader.IsEvenedOut() || row.IsEvenedOut()) {
			tied[i] = !leadsOnSharedKinds(leaderOutcomes, outcomesByKind(byAgent[row.Agent]))
		}
	}
	return tied
}

func (t *TaskTally) successRate() float64 { return float64(t.Successes) / float64(t.Trials) }

// WeighedOutcome is how a call fared, with the weight of its scenario.
type WeighedOutcome struct {
	ScenarioOutcome
	Weight float64
}

// MarkCASTies marks the ranked rows that are too close to the leader to call. It reads the outcomes behind the score of
// each run that met the leader's scenarios, one run at a time. Of the suite it needs only the latency budgets.
func MarkCASTies(
	rows []CASRow, suite Definition, settings policy.Harness, outcomesOf func(runID int64) ([]WeighedOutcome, error),
) error {
	if len(rows) < 2 || rows[1].Rank == nil {
		return nil
	}
	leader := rows[0]
	var leaderScores scenarioScores
	if settings.TieMethod == policy.PairedTies {
		outcomes, err := outcomesOf(leader.RunID)
		if err != nil {
			return err
		}
		leaderScores = scoreScenarios(outcomes, suite, settings)
	}
	var rivals []stats.Rival
	for _, row := range rows[1:] {
		if row.Rank == nil {
			break
		}
		rival := stats.Rival{Interval: row.Interval}
		if settings.TieMethod == policy.PairedTies && !row.DifferentTasks {
			outcomes, err := outcomesOf(row.RunID)
			if err != nil {
				return err
			}
			rival.Leads = leaderScores.leadsOver(scoreScenarios(outcomes, suite, settings), settings)
		}
		rivals = append(rivals, rival)
	}
	for i, tied := range stats.TooCloseToCall(leader.Interval, rivals) {
		rows[i+1].TiedWithLeader = tied || *rows[i+1].Rank == 1
	}
	return nil
}

// metricMeans accumulate DA, GCR, EQS and LUL, in that order. A percentile cannot be split among scenarios, so LUL is a
// mean over calls here.
type metricMeans [4]mean

// scenarioScores hold each scenario's part in the metrics, by its id.
type scenarioScores map[string]metricMeans

func scoreScenarios(outcomes []WeighedOutcome, suite Definition, settings policy.Harness) scenarioScores {
	budgets := map[string]*float64{"": suite.LatencyBudgetMS}
	for _, profile := range suite.Profiles() {
		budgets[profile.Name] = &profile.BudgetMS
	}
	calls := map[string]float64{}
	for i := range outcomes {
		calls[outcomes[i].ScenarioID]++
	}
	scores := scenarioScores{}
	for i := range outcomes {
		outcome := &outcomes[i]
		share := 1 / calls[outcome.ScenarioID]
		parts := scores[outcome.ScenarioID]
		if outcome.Acceptable != nil {
			parts[0].add(float64(oneIf(*outcome.Acceptable)), share*outcome.Weight)
		}
		if outcome.Gate != nil {
			parts[1].add(float64(oneIf(*outcome.Gate)), share)
		}
		if quality := outcome.evidenceQuality(settings); quality != nil {
			parts[2].add(*quality, share)
		}
		if budget := budgets[outcome.LoadProfile]; budget != nil {
			parts[3].add(1-min(1, *latencyOf(&outcome.ScenarioOutcome, budget) / *budget), share)
		}
		scores[outcome.ScenarioID] = parts
	}
	return scores
}

// leadsOver splits the gap in CAS between two runs among their scenarios. CAS is a geometric mean, so a metric counts by
// its weight over its level. That level is the two runs' together, and so favours neither.
func (s scenarioScores) leadsOver(other scenarioScores, settings policy.Harness) []float64 {
	var both metricMeans
	for id, parts := range s {
		for metric := range parts {
			both[metric].join(parts[metric], 1)
			both[metric].join(other[id][metric], 1)
		}
	}
	weights := [4]float64{settings.DAWeight, settings.GCRWeight, settings.EQSWeight, settings.LULWeight}
	leads := make([]float64, 0, len(s))
	for id, parts := range s {
		lead := 0.0
		for metric := range parts {
			if both[metric].sum > 0 {
				lead += weights[metric] * (parts[metric].sum - other[id][metric].sum) / both[metric].sum
			}
		}
		leads = append(leads, lead)
	}
	return leads
}
