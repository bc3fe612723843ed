package govern

import (
	"cmp"
	"context"
	"slices"

	"tenure/core/rules/pruning"
	"tenure/core/rules/stats"
	"tenure/views/charts"
	"tenure/views/ui"
)

// prunePlot sets what retiring each flagged agent would save against what it would do to quality.
// It is nil if neither is known for any of them.
func prunePlot(ctx context.Context, findings []pruning.Finding) *charts.Plot {
	plot := charts.Plot{
		ID: "prunes", Title: "Saving against change in quality",
		X: charts.Axis{Name: "Dollars saved a month", Dollars: true, Signed: true},
		Y: charts.Axis{Name: "Points of quality gained by handing its work on", Unit: stats.Share, Points: true},
	}
	var least, most float64
	for _, recommendation := range []pruning.Recommendation{pruning.Prune, pruning.Monitor} {
		group := charts.Group{Name: recommendationWord(recommendation), Tone: recommendationTones[recommendation], Labelled: true}
		for _, finding := range recommended(findings, recommendation) {
			saving := finding.Handover.MonthlySavingUSD
			change := finding.Handover.QualityChange
			if saving == nil || change == nil {
				continue
			}
			least = min(least, *saving)
			most = max(most, *saving)
			group.Points = append(
				group.Points,
				charts.Point{Label: finding.Agent, Href: caseOf(ctx, finding), X: *saving, Y: *change},
			)
		}
		slices.SortFunc(group.Points, func(a, b charts.Point) int { return cmp.Compare(a.X, b.X) })
		if len(group.Points) > 0 {
			plot.Groups = append(plot.Groups, group)
		}
	}
	if len(plot.Groups) == 0 {
		return nil
	}
	plot.Groups = append(plot.Groups,
		charts.Group{Name: "No change in quality", Tone: ui.Neutral, Guide: true, Points: []charts.Point{{X: least}, {X: most}}})
	return &plot
}

// caseOf leads to the request about an agent, or to its case where there is none.
func caseOf(ctx context.Context, finding pruning.Finding) string {
	if finding.ApprovalID != nil {
		return ui.Path(ctx, "approvals", *finding.ApprovalID)
	}
	return ui.Path(ctx, "agents", finding.Agent, "pruning")
}
