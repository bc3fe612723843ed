package harness

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
)

// maxRivals bounds the cheaper teammates, the most successful first, that one agent is compared with.
const maxRivals = 10

// Substitution says that an agent is no better than a cheaper teammate, on the tasks that both did.
type Substitution struct {
	Agent   string `json:"agent"`
	Cheaper string `json:"cheaper"`
	Tasks   int    `json:"tasks" doc:"That both did"`
	// These are means over those tasks, in which each counts once.
	SuccessRate        float64 `json:"success_rate"`
	CheaperSuccessRate float64 `json:"cheaper_success_rate"`
	MeanCostUSD        float64 `json:"mean_cost_usd"`
	CheaperMeanCostUSD float64 `json:"cheaper_mean_cost_usd"`

	GreatestLead float64       `json:"greatest_lead" doc:"The upper confidence bound on how much more often the agent succeeds"`
	Checks       []stats.Check `json:"checks"`
}

// Summary gives the evidence in two sentences.
func (s Substitution) Summary() string {
	lead := fmt.Sprintf("%s is at best %.1f points better", s.Agent, 100*s.GreatestLead)
	if s.GreatestLead < 0 {
		lead = fmt.Sprintf("%s trails by at least %.1f points", s.Agent, -100*s.GreatestLead)
	}
	return fmt.Sprintf("On the same %s tasks %s had %s success, and %s had %s at %.0f%% less cost. By a paired test, %s.",
		stats.Whole(s.Tasks), s.Agent, stats.Share.Format(s.SuccessRate), s.Cheaper, stats.Share.Format(s.CheaperSuccessRate),
		math.Floor(100*(1-s.CheaperMeanCostUSD/s.MeanCostUSD)+stats.Tolerance), lead)
}

// contender is a ranked agent of known cost, with its tallies of named tasks.
type contender struct {
	*ResultsRow
	tasks []numberedTally
}

type numberedTally struct {
	number int
	*TaskTally
}

// FindSubstitutes returns, in the order of the ranking, the agents that are no better than a cheaper teammate.
// teams gives the team of each agent that may be compared.
func FindSubstitutes(ranking []ResultsRow, tallies []TaskTally, teams map[string]int64, settings policy.Settings) []Substitution {
	byName := map[string]*contender{}
	byTeam := map[int64][]*contender{}
	for i, row := range ranking {
		if row.Checked != nil && row.Checked.RefutesClaims() { // its outcomes on single tasks cannot be believed
			continue
		}
		if team, compared := teams[row.Agent]; compared && row.Rank != nil && row.MeanCostUSD != nil {
			byName[row.Agent] = &contender{ResultsRow: &ranking[i]}
			byTeam[team] = append(byTeam[team], byName[row.Agent])
		}
	}

	// Number the tasks, so that pairing two agents' results is a look-up in a slice.
	numbers := map[taskKey]int{}
	for i := range tallies {
		tally := &tallies[i]
		agent := byName[tally.Agent]
		if agent == nil || tally.TaskID == "" || tally.Trials <= 0 {
			continue
		}
		key := taskKey{tally.TaskType, tally.TaskID}
		number, seen := numbers[key]
		if !seen {
			number = len(numbers)
			numbers[key] = number
		}
		agent.tasks = append(agent.tasks, numberedTally{number, tally})

	}
	found := []Substitution{}
	own := make([]*TaskTally, len(numbers))
	for _, row := range ranking {
		if agent := byName[row.Agent]; agent != nil {
			if substitution := agent.substitute(byTeam[teams[row.Agent]], own, settings); substitution != nil {
				found = append(found, *substitution)
			}
		}
	}
	return found
}

// substitute tries the cheaper teammates, which come best first and share the significance (Bonferroni).
// own is scratch space with a place for each task. It is all nil before and after.
func (c *contender) substitute(team []*contender, own []*TaskTally, settings policy.Settings) *Substitution {
	rivals := slices.DeleteFunc(slices.Clone(team), func(rival *contender) bool {
		return stats.AtLeast(*rival.MeanCostUSD, *c.MeanCostUSD)
	})
	for _, task := range c.tasks {
		own[task.number] = task.TaskTally
	}
	defer func() {
		for _, task := range c.tasks {
			own[task.number] = nil
		}
	}()
	for _, rival := range rivals[:min(len(rivals), maxRivals)] {
		if found := c.compare(rival, own, settings.NoBetterSignificance/float64(len(rivals)), settings); found != nil {
			return found
		}
	}
	return nil
}

// compare tests the rival for non-inferiority: it has to show that the agent's lead is under the margin.
func (c *contender) compare(rival *contender, own []*TaskTally, significance float64, settings policy.Settings) *Substitution {
	var success, rivalSuccess, cost, rivalCost mean
	// One made-up task won by each side (Bonett and Price, 2012) keeps a few equal results from looking certain.
	leads := stats.Sample{N: 2, Squares: 2}
	episodes := 0
	for _, theirs := range rival.tasks {
		ours := own[theirs.number]
		if ours == nil {
			continue
		}
		rate := float64(ours.Successes) / float64(ours.Trials)
		rivalRate := float64(theirs.Successes) / float64(theirs.Trials)
		lead := rate - rivalRate
		leads = leads.Plus(stats.Sample{N: 1, Sum: lead, Squares: lead * lead})
		episodes += ours.Trials
		success.add(rate, 1)
		rivalSuccess.add(rivalRate, 1)
		if ours.Priced > 0 && theirs.Priced > 0 {
			cost.add(ours.CostUSD/float64(ours.Priced), 1)
			rivalCost.add(theirs.CostUSD/float64(theirs.Priced), 1)
		}
	}
	tasks := leads.N - 2
	if tasks < settings.NoBetterMinTasks || *cmp.Or(cost.value(), new(0.0)) == 0 {
		return nil
	}
	found := Substitution{
		Agent:              c.Agent,
		Cheaper:            rival.Agent,
		Tasks:              tasks,
		GreatestLead:       leads.Spread().UpperBound(1 - significance),
		SuccessRate:        *success.value(),
		CheaperSuccessRate: *rivalSuccess.value(),
		MeanCostUSD:        *cost.value(),
		CheaperMeanCostUSD: *rivalCost.value(),
	}
	found.Checks = []stats.Check{
		stats.NewCheck("Its greatest likely lead in success",
			&found.GreatestLead, stats.IsUnder, settings.NoBetterMargin, stats.Share),
		stats.NewCheck("Saving on those tasks",
			new(1-found.CheaperMeanCostUSD/found.MeanCostUSD), stats.IsAtLeast, settings.NoBetterMinSaving, stats.Share),
		stats.NewCheck("Tasks that both did",
			new(float64(tasks)), stats.IsAtLeast, float64(settings.NoBetterMinTasks), stats.Count),
		stats.NewCheck("Share of its episodes on those tasks",
			stats.Ratio(episodes, c.Episodes), stats.IsAtLeast, settings.RedundancyCoverage, stats.Share),
	}
	if !stats.AllMet(found.Checks) {
		return nil
	}
	return &found
}
