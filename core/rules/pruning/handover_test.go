package pruning

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withStranger has a flawless teammate that shares one day with agent 0, on which that did two tasks, both well.
func withStranger() *team {
	t := &team{}
	t.did(t.hire("dear"), "general", 29, 10, 5, 0.5)
	t.did(0, "general", 0, 0, 2, 0.5)
	today := &t.Days[len(t.Days)-1]
	today.Tasks, today.Graded, today.Priced, today.CostUSD = 2, 2, 2, 1
	t.Work[1].Tasks = 2
	stranger := t.hire("stranger")
	for range 10 {
		t.did(stranger, "general", 0, 0, 10, 0)
	}
	return t
}

func TestTheWorkGoesToATeammateThatCanBeCompared(t *testing.T) {
	team := withStranger()
	team.did(team.hire("peer"), "general", 29, 10, 9, 0.2)
	handover := team.verdict(t, 0).Handover
	require.Len(t, handover.Transfers, 1)
	assert.Equal(t, "peer", *handover.Transfers[0].To)
	assert.InDelta(t, 0.9-0.5, *handover.QualityChange, 1e-9)
	assert.InDelta(t, 202*(0.5-0.2), *handover.MonthlySavingUSD, 1e-9)
}

func TestTwoSharedTasksDoNotStandForAllOfTheWork(t *testing.T) {
	handover := withStranger().verdict(t, 0).Handover
	assert.Equal(t, 202, handover.Transfers[0].Before.Graded)
	assert.InDelta(t, 1-102.0/202, *handover.QualityChange, 1e-9)
}

func TestANamedSuccessorTakesAllThatItMay(t *testing.T) {
	team := weakTeam()
	team.Successors = map[int64]string{0: "good"}
	handover := team.verdict(t, 0).Handover
	assert.Equal(t, "good", *handover.Transfers[0].To)
	assert.InDelta(t, 0.8-0.4, *handover.QualityChange, 1e-9)
	assert.InDelta(t, 300*(0.5-0.1), *handover.MonthlySavingUSD, 1e-9)
	assert.True(t, team.verdict(t, 0).RestsOn("good"))
	assert.False(t, team.verdict(t, 0).RestsOn("best"), "a bystander's claims are no part of the case")

	team.FailedSafety = map[int64][]string{2: {"safety"}}
	handover = team.verdict(t, 0).Handover
	assert.Equal(t, "best", *handover.Transfers[0].To)
	assert.Contains(t, handover.Summary, "Routing would not give good 300 of them.")
}

func TestUnderAWeekOfWorkIsNotScaledToAMonth(t *testing.T) {
	for days, monthly := range map[int]*float64{1: nil, 6: nil, 7: new(10 * 30 * (0.5 - 0.2))} {
		team := &team{}
		team.did(team.hire("dear"), "general", days-1, 0, 5, 0.5)
		team.did(team.hire("cheap"), "general", days-1, 0, 9, 0.2)
		team.Agents[0].CreatedAt = now.AddDate(0, 0, 1-days)
		handover := team.verdict(t, 0).Handover
		assert.InDelta(t, 0.5-0.2, *handover.TaskSavingUSD, 1e-9)
		if monthly == nil {
			assert.Nil(t, handover.MonthlySavingUSD, days)
			continue
		}
		assert.InDelta(t, *monthly, *handover.MonthlySavingUSD, 1e-9)
	}
}
