package pruning

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
)

func TestAWeakRedundantAgentIsProposedWithItsCase(t *testing.T) {
	all := weakTeam().assess()
	weak := all[0]
	assert.Equal(
		t,
		[]Recommendation{Prune, Retain, Retain},
		[]Recommendation{weak.Recommendation, all[1].Recommendation, all[2].Recommendation},
	)
	assert.InDelta(t, 0.65, weak.Score, 1e-9)
	assert.Equal(t, "Retire weak (lower quality than its teammates and redundant skills)", weak.Title())
	assert.Len(t, weak.Constraints, 5)
	assert.Equal(t, "best", *weak.Handover.Transfers[0].To)
	assert.InDelta(t, 300*(0.5-0.2), *weak.Handover.MonthlySavingUSD, 1e-9)
	assert.InDelta(t, 0.5, *weak.Handover.QualityChange, 1e-9)
	assert.InDelta(t, 0.85, *weak.TaskTypes[0].Teammates.Quality, 1e-9)
	assert.InDelta(t, 0.15, *weak.TaskTypes[0].Teammates.MeanCostUSD, 1e-9)
	assert.Equal(t, DailyQuality{Date: "2026-06-01", Graded: 10, Quality: new(0.4), Teammates: new(0.85)}, weak.Daily[0])
	assert.NoError(t, Recheck(&weak, FromScan))
}

func TestASignalWithoutWeightIsNoCause(t *testing.T) {
	settings := policy.Default()
	settings.PerformanceWeight = 0.65
	settings.RedundancyWeight = 0
	weak := Assess(weakTeam().TeamEvidence, settings, now, time.UTC)[0]
	assert.Equal(t, "Retire weak (lower quality than its teammates)", weak.Title())
}

func TestUnknownCostIsNoSaving(t *testing.T) {
	team := weakTeam()
	team.did(1, "report", 5, 0, 9, 0, "sql")
	handover := team.verdict(t, 0).Handover
	assert.Nil(t, handover.MonthlySavingUSD)
	assert.InDelta(t, 0.5, *handover.QualityChange, 1e-9)
}

func TestWhatHoldsAProposalBack(t *testing.T) {
	for reason, test := range map[string]struct {
		change      func(*team)
		want        Recommendation
		bindsPerson bool
	}{
		"left with 1 active agent":  {func(t *team) { t.Agents[2].Status = fleet.Suspended }, Monitor, true},
		"It has 2 active tasks":     {func(t *team) { t.Agents[0].ActiveTasks = 2 }, Monitor, true},
		"can come on 1 Jul 2026":    {func(t *team) { t.LastDecisionAt = new(now.AddDate(0, 0, -6)) }, Monitor, true},
		"exempt through 2 Jul 2026": {func(t *team) { t.Agents[0].ExemptUntil = new(now.AddDate(0, 0, 2)) }, Monitor, false},
		"first seen under 14 days": {func(t *team) {
			t.Agents[0].FirstEpisodeAt = new(now.Add(-14*day + time.Second))
		}, Retain, false},
		"junior goes first": {func(t *team) {
			t.Agents[0].Seniority = 2
			t.did(t.hire("junior", "sql"), "report", 29, 0, 4, 0)
		}, Monitor, false},
		"worse goes first": {func(t *team) {
			t.did(t.hire("worse", "sql"), "report", 29, 0, 2, 0)
			t.did(1, "report", 29, 0, 10, 0)
		}, Monitor, false},
		"last in its team with rare": {holdRareSkill, Monitor, true},
	} {
		t.Run(reason, func(t *testing.T) {
			team := weakTeam()
			test.change(team)
			weak := team.verdict(t, 0)
			assert.Equal(t, test.want, weak.Recommendation)
			assert.Contains(t, weak.Reason, reason)
			assert.True(t, fault.Is(Recheck(weak, FromScan), fault.Conflict))
			assert.Equal(t, test.bindsPerson, Recheck(weak, FromPerson) != nil)
		})
	}
}

func holdRareSkill(t *team) {
	t.Agents[0].Skills, t.Agents[1].Skills = []string{"sql", "a", "b", "c", "rare"}, []string{"sql", "a", "b", "c"}
	t.did(0, "report", 0, 0, 4, 0, "rare")
}

func TestHoldsThatHaveRunOutOrDoNotApply(t *testing.T) {
	team := weakTeam()
	team.LastDecisionAt, team.Agents[0].ExemptUntil, team.Agents[0].FirstEpisodeAt = new(now.Add(-7*day)), &now, new(
		now.Add(-14*day),
	)
	team.Agents[0].Seniority = 5
	busy := team.hire("busy junior", "sql")
	team.did(busy, "report", 29, 0, 4, 0)
	team.Agents[busy].ActiveTasks = 1
	assert.Equal(t, Prune, team.verdict(t, 0).Recommendation)
}

func TestOfTheLastTwoHoldersOfASkillOneIsRetired(t *testing.T) {
	team := weakTeam()
	team.Agents[2].Skills = []string{"prose"}
	team.hire("spare", "prose")
	require.NoError(t, Recheck(team.verdict(t, 0), FromPerson))
	require.NoError(t, Recheck(team.verdict(t, 1), FromPerson))
	team.Agents[0].Status = fleet.Retired
	assert.ErrorContains(t, Recheck(team.verdict(t, 1), FromPerson), "last in its team with sql")
	assert.Error(t, Recheck(Find(team.assess(), team.Agents[0]), FromPerson))
}

func TestAnAgentWithoutEpisodesIsKept(t *testing.T) {
	team := weakTeam()
	idle := team.verdict(t, team.hire("idle"))
	assert.Equal(t, Retain, idle.Recommendation)
	for i, want := range []SignalState{NotAssessed, Fired, NotAssessed, NotAssessed} {
		assert.Equal(t, want, idle.Signals[i].State)
	}
	assert.Nil(t, idle.Daily[0].Quality)
	encoded, err := json.Marshal(idle)
	require.NoError(t, err)
	assert.NotRegexp(t, `"(checks|tests|transfers|task_types)":null`, string(encoded))
}

func TestASavingIsWordedByItsSignAndSize(t *testing.T) {
	for saving, words := range map[float64]string{
		1200:     "That would save about $1,200.00 a month.",
		-3.5:     "That would cost about $3.50 more a month.",
		0:        "That would change the cost by less than a cent a month.",
		-0.00001: "That would change the cost by less than a cent a month.",
	} {
		assert.Contains(t, Handover{MonthlySavingUSD: &saving}.describe(10), words)
	}
}

func TestAnOutageMakesNoAgentIdle(t *testing.T) {
	for excused, want := range map[int]SignalState{0: Fired, 5: Fired, 240: NotAssessed} {
		team := &team{}
		victim := team.hire("victim")
		team.did(victim, "report", 1, 0, 9, 0)
		team.did(team.hire("one"), "report", 25, 0, 9, 0)
		team.did(team.hire("two"), "report", 25, 0, 9, 0)
		team.Days = append(
			team.Days, fleet.Day{AgentID: victim, Date: FirstDay(10, now, time.UTC), TaskType: "report", Excused: excused},
		)
		assert.Equal(t, want, team.verdict(t, victim).Signals[1].State, excused)
	}
}

func TestOnlyATeammateThatRoutingWouldUseStandsIn(t *testing.T) {
	unsafe, undeclared := weakTeam(), &team{}
	unsafe.FailedSafety = map[int64][]string{1: {"guarded"}, 2: {"guarded"}}
	undeclared.did(undeclared.hire("weak", "sql"), "sql", 29, 0, 4, 0.5, "sql")
	undeclared.did(undeclared.hire("best"), "sql", 29, 0, 9, 0.2)
	undeclared.did(undeclared.hire("good"), "sql", 29, 0, 8, 0.1)

	assert.Equal(t, Prune, weakTeam().verdict(t, 0).Recommendation)
	for _, team := range []*team{unsafe, undeclared} {
		assert.True(t, team.verdict(t, 0).Constraints[1].Blocks)
		assert.Equal(t, Monitor, team.verdict(t, 0).Recommendation)
	}
	assert.Equal(t, 300, unsafe.verdict(t, 0).Handover.Uncovered)
}
