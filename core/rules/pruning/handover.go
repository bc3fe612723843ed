package pruning

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"tenure/core/rules/stats"
)

const (
	daysInMonth = 30
	// minDaysForMonthly is the least work that is scaled to a month. A file without dates puts all of its rows on one day.
	minDaysForMonthly = 7
	// maxTakers bounds the teammates that are weighed for one part of the work, so that a scan grows with the team's size.
	maxTakers = 10
)

// Handover is what would become of an agent's work if it were retired.
type Handover struct {
	Transfers []Transfer `json:"transfers"`
	Successor string     `json:"successor,omitempty" doc:"The teammate that the request names to take the work"`
	// Uncovered counts the tasks that no teammate could take.
	Uncovered int `json:"uncovered"`
	// The savings are negative when the teammates cost more. They and QualityChange,
	// the change in the mean quality of this work, are nil unless known for every task.
	TaskSavingUSD    *float64 `json:"task_saving_usd" doc:"For one task"`
	MonthlySavingUSD *float64 `json:"monthly_saving_usd" doc:"Null for an agent known for under 7 days"`
	QualityChange    *float64 `json:"quality_change"`
	// LowersQuality holds a proposal back. It rests on the tasks for which the change is known.
	LowersQuality bool   `json:"lowers_quality"`
	Summary       string `json:"summary"`
}

// Transfer moves some tasks of one type and difficulty to a teammate.
type Transfer struct {
	TaskType   string `json:"task_type"`
	Difficulty string `json:"difficulty,omitempty"`
	Tasks      int    `json:"tasks"`
	// To is nil when no teammate could take them.
	To *string `json:"to"`
	// Before and After are the agent's and the teammate's results on this work.
	// Their quality is that of the days that they share or, where those hold too little, of the whole window.
	Before WorkFigures `json:"before"`
	After  WorkFigures `json:"after"`
}

// qualityLowerBound is the lower bound of quality, so that one lucky task does not win the work.
func (t tally) qualityLowerBound() float64 {
	return stats.RateInterval(t.quality.Sum/float64(max(1, t.quality.N)), float64(t.quality.N)).Low
}

// rankPerformers lists who did each part of the work, the best first.
func rankPerformers[K comparable, T interface{ qualityLowerBound() float64 }](
	members []*member, parts func(*member) map[K]T,
) map[K][]*member {
	performers := map[K][]*member{}
	assured := map[*member]float64{}
	for _, m := range members {
		for part := range parts(m) {
			performers[part] = append(performers[part], m)
		}
	}
	for part, ranked := range performers {
		for _, m := range ranked {
			assured[m] = parts(m)[part].qualityLowerBound()
		}
		slices.SortStableFunc(ranked, func(a, b *member) int { return cmp.Compare(assured[b], assured[a]) })
	}
	return performers
}

// ableTakers lists the best members that could take some work: those that have done its kind, then its task type.
func (s *scan) ableTakers(work Work) []*member {
	key := keyOf(append([]string{work.TaskType, string(work.Difficulty)}, work.RequiredSkills...))
	best, known := s.takers[key]
	if known {
		return best
	}
	ofKind := s.performers[s.kindOf(work.TaskType, string(work.Difficulty))]
	for _, performer := range slices.Concat(ofKind, s.typePerformers[work.TaskType]) {
		if len(best) < maxTakers && !slices.Contains(best, performer) && s.canTake(performer, work) {
			best = append(best, performer)
		}
	}
	s.takers[key] = best
	return best
}

// workedBeside reports whether half of an agent's scored tasks of a kind fall in periods that it shares with a teammate.
func (s *scan) workedBeside(own, teammate kindRecord) bool {
	shared := 0
	for _, period := range s.sharedPeriods(own.daily, teammate.daily) {
		shared += period.Own.N
	}
	return 2*shared >= own.quality.N
}

// taker picks who would take some work. That is the member's successor, if one is named and could. Otherwise it is the best
// teammate that worked beside it, else the best that has done such work, else the closest in skills, or nil.
func (s *scan) taker(m *member, work Work, closest match) *member {
	if m.successor != nil && s.canTake(m.successor, work) {
		return m.successor
	}
	able := s.ableTakers(work)
	k := s.kindOf(work.TaskType, string(work.Difficulty))
	for _, teammate := range able {
		if s.likeForLike() && teammate != m && s.workedBeside(m.byKind[k], teammate.byKind[k]) {
			return teammate
		}
	}
	if taker := otherThan(m, able); taker != nil {
		return taker
	}
	if stats.AtLeast(closest.similarity, s.RedundancyThreshold) && s.canTake(closest.teammate, work) {
		return closest.teammate
	}
	return nil
}

// transfers gives each part of the member's work to a teammate, and sums the tasks by task type, difficulty and
// teammate.
func (s *scan) transfers(m *member, closest match, fallen bool) []Transfer {
	byKey := map[[3]string]Transfer{}
	for _, work := range m.work {
		k := s.kindOf(work.TaskType, string(work.Difficulty))
		transfer := Transfer{TaskType: k.taskType, Difficulty: k.difficulty, Before: s.figures(m.byKind[k].tally)}
		key := [3]string{k.taskType, k.difficulty}
		if taker := s.taker(m, work, closest); taker != nil {
			key[2] = taker.Name
			transfer.To = new(taker.Name)
			transfer.After = s.figures(taker.byKind[k].tally)
			if both := s.sideBySide(m.byKind[k], taker.byKind[k], fallen); both != nil {
				transfer.Before.Quality = &both.Own
				transfer.Before.Graded = both.OwnN
				transfer.After.Quality = &both.Other
				transfer.After.Graded = both.OtherN
			}
		}
		transfer.Tasks = byKey[key].Tasks + work.Tasks
		byKey[key] = transfer
	}
	transfers := []Transfer{}
	for _, key := range slices.SortedFunc(maps.Keys(byKey), func(a, b [3]string) int { return slices.Compare(a[:], b[:]) }) {
		transfers = append(transfers, byKey[key])
	}
	return transfers
}

// sideBySide compares two agents' quality over the periods that they share, and is nil if those hold too little.
// The earlier days of an agent that has fallen no longer say what it would do, so its last ones are used where they can be.
func (s *scan) sideBySide(own, taker kindRecord, fallen bool) *stats.Shortfall {
	if !s.likeForLike() {
		return nil
	}
	periods := s.sharedPeriods(own.daily, taker.daily)
	if fallen {
		recent := slices.DeleteFunc(slices.Clone(periods), func(p stats.Period) bool { return p.X >= float64(s.CollapseDays) })
		if both := compareEnough(recent, sumOfDays(own.daily[:min(len(own.daily), s.CollapseDays)]).N); both != nil {
			return both
		}
	}
	return compareEnough(periods, own.quality.N)
}

// compareEnough is nil where the periods hold a sliver of the agent's scored tasks: under minTeammateTasks, and under half.
func compareEnough(periods []stats.Period, scored int) *stats.Shortfall {
	both := stats.WelchBelow(strataOf(periods)...)
	if both == nil || both.OwnN < minTeammateTasks && 2*both.OwnN < scored {
		return nil
	}
	return both
}

func (s *scan) handover(m *member, closest match, fallen bool) Handover {
	handover := Handover{Transfers: s.transfers(m, closest, fallen)}
	if m.successor != nil {
		handover.Successor = m.successor.Name
	}
	tasks := m.workTasks()
	if tasks == 0 {
		handover.Summary = "It has no recent tasks to hand over."
		return handover
	}
	for _, transfer := range handover.Transfers {
		if transfer.To == nil {
			handover.Uncovered += transfer.Tasks
		}
	}
	if change, whole := totalChange(handover.Transfers, func(f WorkFigures) *float64 { return f.MeanCostUSD }); whole {
		saving := 0 - change // unlike -change, this is never negative zero
		handover.TaskSavingUSD = stats.Ratio(saving, tasks)
		if days := s.daysKnown(m) + 1; days >= minDaysForMonthly {
			handover.MonthlySavingUSD = new(saving * daysInMonth / float64(min(days, s.PruningWindowDays)))
		}
	}
	change, whole := totalChange(handover.Transfers, func(f WorkFigures) *float64 { return f.Quality })
	if whole {
		handover.QualityChange = stats.Ratio(change, tasks)
	}
	handover.LowersQuality = s.likeForLike() && stats.Under(change, 0)
	handover.Summary = handover.describe(tasks) + handover.describeRest()
	return handover
}

// describeRest says why some tasks do not go to the successor, and is empty if all do or none is named.
func (h Handover) describeRest() string {
	rest := 0
	for _, transfer := range h.Transfers {
		if transfer.To == nil || *transfer.To != h.Successor {
			rest += transfer.Tasks
		}
	}
	if h.Successor == "" || rest == 0 {
		return ""
	}
	return " Routing would not give " + h.Successor + " " + stats.Whole(rest) + " of them."
}

// totalChange sums a figure's change over the tasks for which it is known, and reports whether those are all.
func totalChange(transfers []Transfer, figure func(WorkFigures) *float64) (total float64, whole bool) {
	whole = true
	for _, transfer := range transfers {
		before := figure(transfer.Before)
		after := figure(transfer.After)
		if before == nil || after == nil {
			whole = false
			continue
		}
		total += float64(transfer.Tasks) * (*after - *before)
	}
	return total, whole
}

func (h Handover) describe(tasks int) string {
	if h.Uncovered > 0 {
		return fmt.Sprintf("No teammate is known to be able to take %s of its %s.",
			stats.Whole(h.Uncovered), stats.Plural(tasks, "task"))
	}
	quality := "The change in quality is unknown."
	if h.QualityChange != nil {
		quality = "The quality of this work would change by " + stats.Signed(100**h.QualityChange, 1) + " points."
	}
	return "Teammates could take its " + stats.Plural(tasks, "task") + ". " + h.describeSaving() + " " + quality
}

// Saving is that of a month where that is known, and else that of a task. per is "a month" or "a task".
func (h Handover) Saving() (usd *float64, per string) {
	if h.MonthlySavingUSD == nil && h.TaskSavingUSD != nil {
		return h.TaskSavingUSD, "a task"
	}
	return h.MonthlySavingUSD, "a month"
}

func (h Handover) describeSaving() string {
	usd, per := h.Saving()
	switch {
	case usd == nil:
		return "The saving is unknown, since costs are missing."
	case math.Abs(*usd) < 0.01:
		return "That would change the cost by less than a cent " + per + "."
	case *usd < 0:
		return "That would cost about " + stats.Dollars(-*usd) + " more " + per + "."
	}
	return "That would save about " + stats.Dollars(*usd) + " " + per + "."
}
