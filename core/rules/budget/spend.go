package budget

import (
	"time"

	"tenure/core/rules/stats"
)

// Spend adds up the cost of some episodes.
type Spend struct {
	CostUSD  *float64 `json:"cost_usd" doc:"Null when there are episodes and none has a known cost"`
	Episodes int      `json:"episodes"`
	Unpriced int      `json:"unpriced" doc:"Episodes whose cost is unknown"`
}

// NoSpend is the spend of no episodes, which is known to be nothing.
func NoSpend() Spend { return Spend{CostUSD: new(0.0)} }

// Plus is the sum of two spends.
func (s Spend) Plus(other Spend) Spend {
	sum := Spend{Episodes: s.Episodes + other.Episodes, Unpriced: s.Unpriced + other.Unpriced}
	if sum.Episodes == 0 || sum.Unpriced < sum.Episodes {
		sum.CostUSD = new(s.Known() + other.Known())
	}
	return sum
}

// Known is the part of the cost that counts toward a cap.
func (s Spend) Known() float64 {
	if s.CostUSD == nil {
		return 0
	}
	return *s.CostUSD
}

// UnpricedShare is the share of the episodes that have no price, and nil if there are none.
func (s Spend) UnpricedShare() *float64 { return stats.Ratio(s.Unpriced, s.Episodes) }

// DaySpend is the spend of one calendar day in the workspace's zone.
type DaySpend struct {
	Date string `json:"date"`
	Spend
}

// EveryDay lists the days from first to last, with no spend on those that are not among the given ones.
func EveryDay(days []DaySpend, first, last time.Time) (all []DaySpend) {
	byDate := map[string]Spend{}
	for _, day := range days {
		byDate[day.Date] = day.Spend
	}
	for day := first; !day.After(last); day = day.AddDate(0, 0, 1) {
		date := day.Format(time.DateOnly)
		all = append(all, DaySpend{date, NoSpend().Plus(byDate[date])})
	}
	return all
}

// MonthOf returns the first day of a calendar day's month.
func MonthOf(date time.Time) time.Time { return date.AddDate(0, 0, 1-date.Day()) }
