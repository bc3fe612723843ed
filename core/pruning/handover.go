package pruning

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"tenure/core/stats"
)

const daysInMonth = 30

// Handover is what would become of an agent's work if it were retired.
type Handover struct {
	Transfers []Transfer `json:"transfers"`
	// Uncovered counts the tasks that no teammate could take.
	Uncovered int `json:"uncovered"`
	// MonthlySavingUSD is negative when the teammates cost more. It and QualityChange,
	// the change in the mean quality of this work, are nil unless known for every task.
	MonthlySavingUSD *float64 `json:"monthly_saving_usd"`
	QualityChange    *float64 `json:"quality_change"`
	Summary          string   `json:"summary"`
}

// Transfer moves some tasks of one type to a teammate.
type Transfer struct {
	TaskType string `json:"task_type"`
	Tasks    int    `json:"tasks"`
	// To is nil when no teammate could take them.
	To *string `json:"to"`
	// Before and After are the agent's and the teammate's results on this task type.
	Before WorkFigures `json:"before"`
	After  WorkFigures `json:"after"`
}

// rankPerformers ranks by the lower bound of quality, so that one lucky task does not win the work.
func rankPerformers(members []*member) map[string][]*member {
	performers := map[string][]*member{}
	for _, m := range members {
		for taskType := range m.byType {
			performers[taskType] = append(performers[taskType], m)
		}
	}
	for taskType, ranked := range performers {
		assured := func(m *member) float64 {
			quality := m.byType[taskType].quality
			return stats.Wilson(quality.Sum/float64(max(1, quality.N)), float64(quality.N)).Low
		}
		slices.SortStableFunc(ranked, func(a, b *member) int { return cmp.Compare(assured(b), assured(a)) })
	}
	return performers
}

// taker picks the best teammate that has done this type of work and could take it, else the closest in skills, else nil.
func (s *scan) taker(m *member, work Work, closest match) *member {
	key := keyOf(append([]string{work.TaskType, string(work.Difficulty)}, work.RequiredSkills...))
	best, known := s.takers[key]
	if !known {
		for _, performer := range s.performers[work.TaskType] {
			if len(best) < 2 && s.canTake(performer, work) { // the best may be the one that leaves
				best = append(best, performer)
			}
		}
		s.takers[key] = best
	}
	if taker := otherThan(m, best); taker != nil {
		return taker
	}
	if stats.AtLeast(closest.similarity, s.RedundancyThreshold) && s.canTake(closest.teammate, work) {
		return closest.teammate
	}
	return nil
}

func (s *scan) transfers(m *member, closest match) []Transfer {
	byKey := map[string]Transfer{}
	for _, work := range m.work {
		transfer := Transfer{TaskType: work.TaskType, Before: s.figures(m.byType[work.TaskType])}
		key := work.TaskType
		if taker := s.taker(m, work, closest); taker != nil {
			transfer.To, transfer.After = new(taker.Name), s.figures(taker.byType[work.TaskType])
			key = keyOf([]string{key, taker.Name})
		}
		transfer.Tasks = byKey[key].Tasks + work.Tasks
		byKey[key] = transfer
	}
	transfers := []Transfer{}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		transfers = append(transfers, byKey[key])
	}
	return transfers
}

func (s *scan) handover(m *member, closest match) Handover {
	handover, tasks := Handover{Transfers: s.transfers(m, closest)}, m.workTasks()
	if tasks == 0 {
		handover.Summary = "It has no recent tasks to hand over."
		return handover
	}
	for _, transfer := range handover.Transfers {
		if transfer.To == nil {
			handover.Uncovered += transfer.Tasks
		}
	}
	if change := totalChange(handover.Transfers, func(f WorkFigures) *float64 { return f.MeanCostUSD }); change != nil {
		days := min(s.PruningWindowDays, s.daysKnown(m)+1)
		handover.MonthlySavingUSD = new((0 - *change) * daysInMonth / float64(days))
	}
	if change := totalChange(handover.Transfers, func(f WorkFigures) *float64 { return f.Quality }); change != nil {
		handover.QualityChange = stats.Ratio(*change, tasks)
	}
	handover.Summary = handover.describe(tasks)
	return handover
}

// totalChange sums a figure's change over all the tasks, and is nil when it is unknown for any.
func totalChange(transfers []Transfer, figure func(WorkFigures) *float64) *float64 {
	total := 0.0
	for _, transfer := range transfers {
		before, after := figure(transfer.Before), figure(transfer.After)
		if before == nil || after == nil {
			return nil
		}
		total += float64(transfer.Tasks) * (*after - *before)
	}
	return &total
}

func (h Handover) describe(tasks int) string {
	if h.Uncovered > 0 {
		return fmt.Sprintf("No teammate is known to be able to take %s of its %s.", stats.Whole(h.Uncovered), stats.Plural(tasks, "task"))
	}
	quality := "The change in quality is unknown."
	if h.QualityChange != nil {
		quality = "The quality of this work would change by " + stats.Signed(*h.QualityChange, 3) + "."
	}
	return "Teammates could take its " + stats.Plural(tasks, "task") + ". " + describeSaving(h.MonthlySavingUSD) + " " + quality
}

func describeSaving(monthlyUSD *float64) string {
	switch {
	case monthlyUSD == nil:
		return "The saving is unknown, since costs are missing."
	case math.Abs(*monthlyUSD) < 0.01:
		return "That would change the cost by less than a cent a month."
	case *monthlyUSD < 0:
		return "That would cost about " + stats.Dollars(-*monthlyUSD) + " more a month."
	}
	return "That would save about " + stats.Dollars(*monthlyUSD) + " a month."
}
