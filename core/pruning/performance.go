package pruning

import (
	"fmt"
	"slices"

	"tenure/core/stats"
)

// performanceTests share the policy's significance equally.
const performanceTests = 3

// QualityTrend is the course of an agent's daily mean quality over a period that ends today.
type QualityTrend struct {
	Days       int      `json:"days"`
	ScoredDays int      `json:"scored_days"`
	Graded     int      `json:"scored"`
	Quality    *float64 `json:"quality"`
	// Slope is the Theil–Sen change a day, and Chance the Mann–Kendall p-value of a fall. Both are nil with too few days.
	Slope     *float64 `json:"slope"`
	Chance    *float64 `json:"chance"`
	Direction string   `json:"direction" enum:"declining,steady,improving,unknown"`
}

func (s *scan) trends(m *member) []QualityTrend {
	return []QualityTrend{s.trend(m, 7), s.trend(m, 30), s.trend(m, HistoryDays)}
}

func (s *scan) trend(m *member, days int) QualityTrend {
	var dates, means []float64
	for daysAgo, daily := range slices.Backward(m.daily[:days]) {
		if mean := daily.Mean(); mean != nil {
			dates, means = append(dates, -float64(daysAgo)), append(means, *mean)
		}
	}
	period := m.between(0, days)
	trend := QualityTrend{Days: days, ScoredDays: len(means), Graded: period.N, Quality: period.Mean(), Direction: "unknown"}
	if len(means) < max(2, s.MinTrendDays) {
		return trend
	}
	trend.Slope, trend.Chance, trend.Direction = stats.TheilSen(dates, means), new(stats.MannKendallFalling(means)), "steady"
	slices.Reverse(means) // a rise is a fall read backwards
	switch {
	case stats.Under(*trend.Slope, s.QualityDeclineThreshold) && s.notLuck(*trend.Chance).Met:
		trend.Direction = "declining"
	case stats.Over(*trend.Slope, -s.QualityDeclineThreshold) && s.notLuck(stats.MannKendallFalling(means)).Met:
		trend.Direction = "improving"
	}
	return trend
}

func (s *scan) performance(m *member) Signal {
	signal := newSignal(Performance, s.PerformanceWeight, s.decline(m), s.collapse(m), s.lag(m))
	if signal.State == NotFired {
		signal.Summary = "The tests that could be made found no drop in quality that is both large and beyond luck."
	}
	return signal
}

func (s *scan) notLuck(chance float64) stats.Check {
	return stats.NewCheck("Chance of this by luck", &chance, stats.IsAtMost, s.PerformanceSignificance/performanceTests, stats.Chance)
}

func (s *scan) decline(m *member) SignalTest {
	trend := s.trend(m, s.PruningWindowDays)
	if trend.Slope == nil {
		return untested("decline", fmt.Sprintf("It needs scored tasks on %d of the last %d days, and has them on %d.",
			s.MinTrendDays, trend.Days, trend.ScoredDays))
	}
	slope := stats.NewCheck("Change in quality", trend.Slope, stats.IsUnder, s.QualityDeclineThreshold, stats.PerDay)
	return tested("decline",
		fmt.Sprintf("Its quality changed by %s, over %d days with scored tasks.", slope.ObservedText(), trend.ScoredDays),
		slope, s.notLuck(*trend.Chance))
}

func (s *scan) collapse(m *member) SignalTest {
	recent, before := stats.Plural(s.CollapseDays, "day"), s.PruningWindowDays-s.CollapseDays
	fall := stats.WelchBelow(stats.Stratum{Own: m.between(0, s.CollapseDays), Other: m.between(s.CollapseDays, s.PruningWindowDays)})
	if fall == nil {
		return untested("collapse", fmt.Sprintf("It needs 2 scored tasks in the last %s, and 2 in the %d before.", recent, before))
	}
	return tested("collapse",
		fmt.Sprintf("Its quality was %.3f over %s tasks in the last %s, and %.3f over %s in the %d before.",
			fall.Own, stats.Whole(fall.OwnN), recent, fall.Other, stats.Whole(fall.OtherN), before),
		s.gap("Fall in quality", fall), s.notLuck(fall.P))
}

func (s *scan) lag(m *member) SignalTest {
	var strata []stats.Stratum
	for _, taskType := range m.taskTypes() {
		own := m.byType[taskType].quality
		strata = append(strata, stats.Stratum{Own: own, Other: s.team.byType[taskType].quality.Minus(own)})
	}
	lag := stats.WelchBelow(strata...)
	if lag == nil {
		return untested("lag", "It and its teammates each need 2 scored tasks of the same types.")
	}
	return tested("lag",
		fmt.Sprintf("Its quality was %.3f over %s tasks; on the same mix of task types its teammates' was %.3f over %s.",
			lag.Own, stats.Whole(lag.OwnN), lag.Other, stats.Whole(lag.OtherN)),
		s.gap("Gap to its teammates", lag), s.notLuck(lag.P))
}

func (s *scan) gap(name string, shortfall *stats.Shortfall) stats.Check {
	return stats.NewCheck(name, new(shortfall.Other-shortfall.Own), stats.IsAtLeast, s.QualityGap, stats.Score)
}
