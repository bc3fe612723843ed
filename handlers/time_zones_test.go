package handlers_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func TestDaysFollowTheWorkspacesZone(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	for _, at := range []string{
		"2026-03-07T23:59:00+05:30", "2026-03-08T00:01:00+05:30",
		"2026-03-08T00:00:00-05:00", "2026-03-08T23:59:59.9999999-04:00", "2026-03-09T00:00:00-04:00", // New York's 23-hour day
	} {
		a.admin.report(flawless("scout", 1, object{"timestamp": at}))
	}
	for zone, want := range map[string][]int{"Asia/Kolkata": {1, 2, 2}, "America/New_York": {2, 2, 1}, "UTC": {2, 1, 2}} {
		a.admin.ok("PUT /workspace", object{"time_zone": zone})
		for i, count := range want {
			day := a.admin.get(fmt.Sprintf("/episodes?from=2026-03-%02d&to=2026-03-%02[1]d", 7+i))
			assert.EqualValues(t, count, day.Get("total").Int(), "%s: the summary of day %d", zone, 7+i)
			assert.Len(t, day.Get("items").Array(), count, "%s: the episodes of day %d", zone, 7+i)
		}
	}
	assert.Equal(t, 422, a.admin.call("PUT /workspace", object{"time_zone": "CET"}).status)
}

func TestTableChartAndCSVAgreeOnEachDay(t *testing.T) {
	t.Parallel()
	a := newApp(t)
	a.admin.ok("PUT /workspace", object{"time_zone": "Asia/Kolkata"})
	year, month, day := a.now().Date()
	midnight := time.Date(year, month, day-3, 0, 0, 0, 0, time.FixedZone("Kolkata", 5*3600+1800))
	before, after := midnight.Add(-time.Minute), midnight.Add(time.Minute)
	a.admin.report(flawless("scout", 2, object{"timestamp": before, "cost_usd": 1}), flawless("scout", 3, object{"timestamp": after, "cost_usd": 1}))

	page := a.admin.page("/budgets").html()
	chart := gjson.Parse(page.Find("#daily-spend").Text())
	for at, dollars := range map[time.Time]int{before: 2, after: 3} {
		place := slices.Index(texts(chart.Get("xAxis.0.data")), at.Format("2 Jan"))
		assert.EqualValues(t, dollars, chart.Get(fmt.Sprintf("series.0.data.%d.value", place)).Float())
		assert.Equal(t, fmt.Sprintf("%s$%d.00", at.Format("2 Jan"), dollars), page.Find(`[aria-label="Spend on each day"] tbody tr`).Eq(place).Text())
		assert.Len(t, csvRows(t, a.admin.page(fmt.Sprintf("/exports/episodes?from=%s&to=%[1]s", at.Format(time.DateOnly)))), dollars)
	}
	both := fmt.Sprintf("/episodes?from=%s&to=%s", before.Format(time.DateOnly), after.Format(time.DateOnly))
	assert.EqualValues(t, 5, a.admin.get(both).Get("total").Int())
}
