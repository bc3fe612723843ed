package compare

import (
	"fmt"
	"math"
	"strconv"

	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/stats"
	"tenure/core/rules/weekly"
	"tenure/views/ui"
)

// measure is one line of an overview. The page, the weekly report and its Markdown all draw these.
type measure struct {
	label, now, before string
	// change is in words, and empty where one side is unknown.
	change string
	// path and query lead to its detail, within the workspace.
	path  []any
	query []string
}

// measuresOf lists the four headline measures first.
func measuresOf(overview weekly.Overview) []measure {
	now := overview.Now
	before := overview.Before
	days := []string{"from", now.From, "to", now.To}
	reviews := func(m weekly.Measures) *float64 { return new(float64(m.Requests + m.SpotChecks)) }
	whole := func(count *float64) string { return ui.Count(int(*count)) }

	measures := []measure{
		shareMeasure("Work at supervised or above", now.Trusted(), before.Trusted()).leadsTo([]any{"agents"}),
		rateMeasure("Success", now.Success, before.Success).leadsTo([]any{"leaderboards"}, days...),
		amountMeasure("Cost per success", now.CostPerSuccessUSD, before.CostPerSuccessUSD, ui.Money).leadsTo([]any{"budgets"}),
		amountMeasure("Reviews asked of people", reviews(now), reviews(before), whole).
			leadsTo([]any{"approvals"}, append(days, "status", "all")...),
	}
	if now.ClaimedShare > 0 || before.ClaimedShare > 0 || now.CheckedSuccess != nil {
		checked := shareMeasure("Success, with claims as checked", now.CheckedSuccess, before.CheckedSuccess)
		claimed := shareMeasure("Outcomes that are only claimed", &now.ClaimedShare, &before.ClaimedShare)
		measures = append(measures, checked.leadsTo([]any{"spot-checks"}), claimed.leadsTo([]any{"spot-checks"}))
	}
	measures = append(measures,
		rateMeasure("Episodes that needed a person", now.Interventions, before.Interventions).
			leadsTo([]any{"episodes"}, append(days, "with", fleet.WithIntervention)...),
		amountMeasure("Saved by pruning", now.SavedUSD, before.SavedUSD, savedText).leadsTo([]any{"pruning", "savings"}),
	)
	for _, level := range fleet.Levels {
		share := func(m weekly.Measures) *float64 { return stats.Ratio(m.ByLevel[level], m.Episodes) }
		line := shareMeasure("Work done as "+string(level), share(now), share(before))
		measures = append(measures, line.leadsTo([]any{"agents"}, "level", string(level)))
	}
	return measures
}

func savedText(usd *float64) string {
	if usd == nil {
		return "none measured"
	}
	return ui.Money(usd)
}

func (m measure) leadsTo(path []any, query ...string) measure {
	m.path = path
	m.query = query
	return m
}

func shareMeasure(label string, now, before *float64) measure {
	line := measure{label: label, now: ui.Percent(now), before: ui.Percent(before)}
	if now != nil && before != nil {
		line.change = changeText(100*(*now-*before), 1, " points")
	}
	return line
}

// rateMeasure says so where a change could be chance.
func rateMeasure(label string, now, before *stats.Estimate) measure {
	valueOf := func(rate *stats.Estimate) *float64 {
		if rate == nil {
			return nil
		}
		return &rate.Value
	}
	line := shareMeasure(label, valueOf(now), valueOf(before))
	if line.change != "" && line.change != noChange && now.Interval.Overlaps(before.Interval) {
		line.change += ", which could be chance"
	}
	return line
}

func amountMeasure(label string, now, before *float64, format func(*float64) string) measure {
	line := measure{label: label, now: format(now), before: format(before)}
	if now != nil && before != nil && *before > 0 {
		line.change = changeText(100*(*now / *before - 1), 0, "%")
	}
	return line
}

const noChange = "no change"

func changeText(change float64, decimals int, unit string) string {
	size := strconv.FormatFloat(math.Abs(change), 'f', decimals, 64)
	switch {
	case math.Abs(change) < 0.5*math.Pow10(-decimals):
		return noChange
	case change > 0:
		return "up " + size + unit
	}
	return "down " + size + unit
}

// overviewVerdict answers whether the fleet is getting better, by its success.
func overviewVerdict(overview weekly.Overview, earlier string) (ui.Tone, string) {
	now := overview.Now.Success
	before := overview.Before.Success
	if now == nil {
		return ui.Neutral, "No episode was scored in this period."
	}
	verdict := fmt.Sprintf(
		"The fleet succeeded in %s of %s",
		ui.Percent(&now.Value),
		ui.Plural(overview.Now.Scored, "scored episode"),
	)
	switch {
	case before == nil:
		return ui.Neutral, verdict + "."
	case now.Interval.Overlaps(before.Interval):
		return ui.Neutral, verdict + ", much as the " + ui.Percent(&before.Value) + " of " + earlier + "."
	case now.Value > before.Value:
		return ui.Good, verdict + ", up from " + ui.Percent(&before.Value) + " in " + earlier + "."
	}
	return ui.Warn, verdict + ", down from " + ui.Percent(&before.Value) + " in " + earlier + "."
}

// whoIsBest is empty where no agent is ranked.
func whoIsBest(leaders []harness.ResultsRow) string {
	if len(leaders) == 0 {
		return ""
	}
	success := rankedSuccess(leaders[0])
	if leaders[0].IsOnlyClaimed() {
		success += " that is only claimed"
	}
	// The leaders are only the board's first few, so they cannot say how many tie.
	if len(leaders) > 1 && *leaders[1].Rank == 1 {
		return leaders[0].Agent + " is tied for first, with " + success + "."
	}
	best := leaders[0].Agent + " is best, with " + success
	if len(leaders) > 1 && leaders[1].TiedWithLeader {
		best += ", though " + leaders[1].Agent + " is too close to call"
	}
	return best + "."
}

// overviewSections are the overview's tables, as the weekly report has them.
func overviewSections(overview weekly.Overview) (measures, leaders reportSection) {
	measures = reportSection{title: "Against the period before", heads: []string{"Measure", "#Now", "#Before", "Change"}}
	for _, line := range measuresOf(overview) {
		cells := []string{line.label, line.now, line.before, line.change}
		measures.rows = append(measures.rows, reportRow{evidence: line.path, query: line.query, cells: cells})
	}
	leaders = reportSection{title: "The best agents", heads: []string{"Agent", "#Success", "#95% interval", "#Per success"}}
	leaders = tabulate(leaders, overview.Leaders, leaderRow)
	if anyEvenedOut(overview.Leaders) {
		leaders.note = "Ranked like for like, which allows for an easier or harder mix of work."
	}
	return measures, leaders
}

func leaderRow(row harness.ResultsRow) ([]any, []string) {
	success := ui.Percent(&row.SuccessRate)
	if row.IsOnlyClaimed() {
		success += " claimed"
	}
	return []any{"agents", row.Agent}, []string{row.Agent, success, ui.Range(&row.Interval), ui.Money(row.CostPerSuccessUSD)}
}
