package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tenure/core/rules/auth"
	"tenure/core/rules/graduation"
	"tenure/core/rules/routing"
	"tenure/core/rules/stats"
	"tenure/core/rules/weekly"
	"tenure/views/ui"
)

// reportSection is a table of the weekly report. The page and the Markdown both draw these, so they cannot disagree.
type reportSection struct {
	title, note string
	// heads are marked as for ui.Heads.
	heads []string
	rows  []reportRow
}

type reportRow struct {
	// evidence is the path, within the workspace, that the first cell links to.
	evidence []any
	query    []string
	cells    []string
}

// maxReportRows keeps a large fleet's report printable. The API has every row.
const maxReportRows = 12

func tabulate[T any](section reportSection, items []T, row func(T) ([]any, []string)) reportSection {
	if len(items) > maxReportRows {
		section.note = strings.TrimSpace(fmt.Sprintf("%s The first %d of %s.", section.note, maxReportRows, ui.Count(len(items))))
	}
	for _, item := range items[:min(len(items), maxReportRows)] {
		evidence, cells := row(item)
		section.rows = append(section.rows, reportRow{evidence: evidence, cells: cells})
	}
	return section
}

func reportTitle(report weekly.Report) string {
	return "The week of " + report.Monday().Format("2 January 2006")
}

// reportVerdict goes by the trend, which a report of any release has.
func reportVerdict(report weekly.Report) (ui.Tone, string) {
	measuresOf := func(week weekly.Totals) weekly.Measures {
		measures := weekly.Measures{Scored: week.Scored}
		if week.SuccessRate != nil {
			measures.Success = &stats.Estimate{Value: *week.SuccessRate, Interval: *week.Interval}
		}
		return measures
	}
	last := len(report.Trend) - 1
	weeks := weekly.Overview{Now: measuresOf(report.Trend[last]), Before: measuresOf(report.Trend[last-1])}
	tone, verdict := overviewVerdict(weeks, "the week before")
	if report.Overview != nil {
		verdict = strings.TrimSpace(verdict + " " + whoIsBest(report.Overview.Leaders))
	}
	return tone, verdict
}

// reportSections leaves out those that have nothing to list.
func reportSections(report weekly.Report) []reportSection {
	var sections []reportSection
	if report.Overview != nil && report.Overview.Now.Episodes > 0 {
		measures, leaders := overviewSections(*report.Overview)
		measures.title = "Against the week before"
		sections = append(sections, measures, leaders)
	}
	sections = append(sections, eventSections(report)...)
	return slices.DeleteFunc(sections, func(section reportSection) bool { return len(section.rows) == 0 })
}

func eventSections(report weekly.Report) []reportSection {
	return []reportSection{
		tabulate(reportSection{
			title: "Regressions",
			note:  "Runs that fell under their baseline, or were blocked.",
			heads: []string{"Run", "Agent", "Suite", "Verdict"},
		}, report.Regressions, func(r weekly.Regression) ([]any, []string) {
			return []any{"runs", r.RunID}, []string{fmt.Sprint("Run ", r.RunID), r.Agent, r.Suite, r.Summary}
		}),
		tabulate(reportSection{
			title: "Top movers",
			note:  "Mean quality against the week before, on the same mix of tasks.",
			heads: []string{"Agent", "#Before", "#Now", "#Change", "#Episodes", "Evidence"},
		}, report.Movers, moverRow),
		tabulate(
			reportSection{
				title: "Changes of level",
				heads: []string{"Agent", "From", "To", "By"},
			},
			report.LevelChanges,
			levelChangeRow,
		),
		tabulate(
			reportSection{
				title: "Retirements",
				heads: []string{"Agent", "Decision", "By", "Reason"},
			},
			report.Prunes,
			func(p weekly.Prune) ([]any, []string) {
				return []any{"approvals", p.ApprovalID}, []string{p.Agent, ui.Words(p.Status), p.DecidedBy, p.Reason}
			},
		),
		tabulate(reportSection{
			title: "Gates crossed",
			note: "The hardest task that a standing admits, at the week's start and end. " +
				"A standing follows its last few episodes.",
			heads: []string{"Agent", "Task type", "From", "To", "#Standing"},
		}, report.Gates, crossingRow),
		tabulate(reportSection{
			title: "Plan compliance",
			note:  "The share of the director's tasks that were routed, attempted, completed and scored.",
			heads: []string{"Agent", "#Tasks", "#Compliance"},
		}, report.Compliance, func(p weekly.PlanRecord) ([]any, []string) {
			return []any{"agents", p.Agent}, []string{p.Agent, ui.Count(p.Tasks), ui.Percent(&p.Compliance)}
		}),
		tabulate(reportSection{title: "Spend", heads: totalsHeads("Team")}, report.Teams, totalsRow),
		tabulate(
			reportSection{
				title: "Trend",
				note:  "Each week from its Monday. Benchmarks score from 0 to 100.",
				heads: totalsHeads("Week"),
			},
			report.Trend,
			totalsRow,
		),
	}
}

func moverRow(m weekly.Mover) ([]any, []string) {
	evidence := "Could be chance"
	if m.BeyondChance {
		evidence = "Beyond chance"
	}
	return []any{"agents", m.Agent}, []string{
		m.Agent,
		ui.Score(&m.Before),
		ui.Score(&m.After),
		ui.Signed(m.After-m.Before, 3),
		ui.Count(m.BeforeCount) + " and " + ui.Count(m.AfterCount),
		evidence,
	}
}

func levelChangeRow(event graduation.Event) ([]any, []string) {
	return []any{"agents", event.Agent, "timeline"}, []string{event.Agent, ui.Words(event.From), ui.Words(event.To), event.Actor}
}

func crossingRow(c weekly.Crossing) ([]any, []string) {
	return []any{"agents", c.Agent}, []string{
		c.Agent,
		c.TaskType,
		ui.Words(cmp.Or(c.From, "none")),
		ui.Words(cmp.Or(c.To, "none")),
		routing.Points(c.Before) + " to " + routing.Points(c.After),
	}
}

func totalsHeads(first string) []string {
	return []string{first, "#Episodes", "#Success", "#95% interval", "#Benchmarks", "#Cost", "#Unpriced"}
}

func totalsRow(t weekly.Totals) ([]any, []string) {
	benchmarks := "none"
	if t.BenchmarkScore != nil {
		benchmarks = routing.Points(*t.BenchmarkScore)
	}
	return nil, []string{
		t.Name,
		ui.Count(t.Episodes),
		ui.Percent(t.SuccessRate),
		ui.Range(t.Interval),
		benchmarks,
		ui.Money(t.CostUSD),
		ui.Count(t.Unpriced),
	}
}

func reportStanding(workspace auth.Workspace, report weekly.Report) string {
	made := report.MadeAt.In(workspace.Zone()).Format("2 Jan 2006, 15:04 MST")
	switch {
	case report.Filed:
		return "Filed on " + made + ", and unchanged since."
	case report.Complete:
		return "Worked out on " + made + ", from the records of that moment."
	}
	return "The week is under way. This is how it stood on " + made + "."
}
