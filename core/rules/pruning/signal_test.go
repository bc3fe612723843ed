package pruning

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLagComparesWithinTaskTypes(t *testing.T) {
	team := &team{}
	hard, easy := team.hire("hard"), team.hire("easy")
	team.did(hard, "proof", 29, 0, 3, 0)
	team.did(hard, "lookup", 15, 15, 9, 0)
	team.did(easy, "proof", 15, 15, 3, 0)
	team.did(easy, "lookup", 29, 0, 9, 0)
	lag := team.verdict(t, hard).Signals[0].Tests[2]
	assert.Equal(t, NotFired, lag.State)
	assert.InDelta(t, 0, *lag.Checks[0].Observed, 1e-9)
}

func TestCollapseReadsOnlyTheWindow(t *testing.T) {
	team := &team{}
	id := team.hire("solo")
	team.did(id, "report", 120, 30, 0, 0)
	team.did(id, "report", 29, 7, 10, 0)
	team.did(id, "report", 6, 0, 5, 0)
	verdict := team.verdict(t, id)
	assert.Equal(t, "a collapse in quality", verdict.Signals[0].Cause)
	assert.InDelta(t, 0.5, *verdict.Signals[0].Tests[1].Checks[0].Observed, 1e-9)
	assert.Equal(t, Monitor, verdict.Recommendation)
	assert.Equal(t, []int{70, 300, 900}, []int{verdict.Trends[0].Graded, verdict.Trends[1].Graded, verdict.Trends[2].Graded})
}

func TestDeclineIsPerCalendarDay(t *testing.T) {
	team := &team{}
	id := team.hire("solo")
	for step := range 10 {
		team.did(id, "report", 27-3*step, 27-3*step, 10-step, 0)
	}
	verdict := team.verdict(t, id)
	assert.InDelta(t, -0.1/3, *verdict.Trends[1].Slope, 1e-9)
	assert.Equal(t, "declining quality", verdict.Signals[0].Cause)
	assert.Equal(t, "unknown", verdict.Trends[0].Direction)
}

func TestUtilizationFiresUnderItsThresholdOnly(t *testing.T) {
	for days, want := range map[int]SignalState{2: Fired, 3: NotFired} { // of 20 days' work, 3 are 0.30 of half
		team := &team{}
		team.did(team.hire("idle"), "a", days-1, 0, 9, 0)
		team.did(team.hire("busy"), "b", 19-days, 0, 9, 0)
		assert.Equal(t, want, team.verdict(t, 0).Signals[1].State)
	}
}

func TestRedundancyNeedsOverlapAndCoverage(t *testing.T) {
	for rareDays, want := range map[int]SignalState{2: Fired, 3: NotFired} {
		team := &team{}
		id := team.hire("own", "a", "b", "c", "d", "rare")
		team.hire("mate", "a", "b", "c", "d")
		team.did(id, "x", 9, rareDays, 9, 0, "a")
		team.did(id, "x", rareDays-1, 0, 9, 0, "rare")
		verdict := team.verdict(t, id)
		assert.Equal(t, want, verdict.Signals[2].State)
		assert.Equal(t, 10*rareDays, verdict.Handover.Uncovered)
	}
}

func TestTaskTypesStandInForSkills(t *testing.T) {
	team := &team{}
	for _, taskType := range []string{"x", "x", "y"} {
		team.did(team.hire(taskType+string(rune('0'+len(team.Agents)))), taskType, 9, 0, 9, 0)
	}
	assert.Equal(t, Fired, team.verdict(t, 0).Signals[2].State)
	assert.Equal(t, NotFired, team.verdict(t, 2).Signals[2].State)
	assert.Contains(t, team.verdict(t, 0).Signals[2].Summary, "Its task types overlap 100.0% with those of x1")
	assert.Contains(t, team.verdict(t, 2).Signals[2].Summary, "No teammate shares a task type")
}

func TestBudgetFiresForTheWeakestUnderPressure(t *testing.T) {
	team := weakTeam()
	team.Team.MonthlyBudgetUSD = new(100.0)
	assert.Equal(t, NotAssessed, team.verdict(t, 0).Signals[3].State)
	team.MonthSpendUSD = new(89.99)
	assert.Equal(t, NotFired, team.verdict(t, 0).Signals[3].State)
	team.MonthSpendUSD = new(90.0)
	assert.Equal(t, Fired, team.verdict(t, 0).Signals[3].State)
	assert.Equal(t, NotFired, team.verdict(t, 2).Signals[3].State)
}
