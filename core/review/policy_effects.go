package review

import (
	"fmt"
	"math"
	"slices"

	"tenure/core/base"
	"tenure/core/levels"
	"tenure/core/release"

	"tenure/core/rules/approval"
	"tenure/core/rules/constitution"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/harness"
	"tenure/core/rules/policy"
	"tenure/core/rules/pruning"
	"tenure/store"
)

// mark is one verdict on one agent. Of two marks of the same verdict, the higher merit is the better for the agent.
type mark struct {
	agent, verdict, text string
	merit                int
	// caveat qualifies the text. A change of it alone is no effect.
	caveat string
}

// marker gives some verdicts as they are under the settings.
type marker func(*store.Tx, policy.Settings) ([]mark, error)

// policyEffects lists the verdicts that would come out otherwise under the next settings, from today's evidence.
// It also tries the episode rules that they add or change.
func policyEffects(tx *store.Tx, current, next policy.Settings) ([]approval.Effect, []constitution.Trial, error) {
	agents, err := base.WorkingAgents(tx, fleet.AgentFilter{})
	if err != nil {
		return nil, nil, err
	}
	markers, err := fleetMarkers(tx, current, next)
	if err != nil {
		return nil, nil, err
	}
	effects, err := actionEffects(tx, agents, current, next)
	if err != nil {
		return nil, nil, err
	}
	stored := storedEvidence{levels.NewAssessor(agents)}
	if current.AutoExam || next.AutoExam {
		markers = slices.Insert(markers, 0, stored.promotionMarks)
	}
	var trials []constitution.Trial
	if next.JudgesLike(current) {
		markers = slices.Insert(markers, 0, stored.marks)
	} else {
		var byRules []approval.Effect
		byRules, trials, err = previewRules(tx, agents, current, next)
		if err != nil {
			return nil, nil, err
		}
		effects = append(effects, byRules...)
	}
	others, err := markerEffects(tx, markers, current, next)
	if err != nil {
		return nil, nil, err
	}
	return append(effects, others...), trials, nil
}

// fleetMarkers give pruning's recommendations and the ranks, where a change could move them.
func fleetMarkers(tx *store.Tx, current, next policy.Settings) ([]marker, error) {
	var markers []marker
	if !onlyGraduationDiffers(current, next) { // these take seconds in a large fleet
		teams, err := tx.Teams().All()
		if err != nil {
			return nil, err
		}
		for _, team := range teams {
			markers = append(markers, pruningMarker(team))
		}
		totals, err := tx.Leaderboards().Totals()
		if err != nil {
			return nil, err
		}
		markers = append(markers, resultsMarker(totals), casMarks)
	}
	return markers, nil
}

func markerEffects(tx *store.Tx, markers []marker, current, next policy.Settings) ([]approval.Effect, error) {
	effects := []approval.Effect{}
	for i, marksUnder := range markers {
		markers[i] = nil // so that a team's evidence is held no longer than it is needed
		before, err := marksUnder(tx, current)
		if err != nil {
			return nil, err
		}
		after, err := marksUnder(tx, next)
		if err != nil {
			return nil, err
		}
		effects = append(effects, compareMarks(before, after)...)
	}
	return effects, nil
}

func onlyGraduationDiffers(current, next policy.Settings) bool {
	next.Readiness = current.Readiness
	next.Exams = current.Exams
	next.Probation = current.Probation
	next.Rules = current.Rules
	next.Actions = current.Actions
	return len(current.Differences(next)) == 0
}

func compareMarks(before, after []mark) (effects []approval.Effect) {
	earlier := map[[2]string]mark{}
	for _, m := range before {
		earlier[[2]string{m.agent, m.verdict}] = m
	}
	for _, m := range after {
		if was, known := earlier[[2]string{m.agent, m.verdict}]; known && was.text != m.text {
			effects = append(effects, approval.Effect{
				Agent: m.agent, Verdict: m.verdict, Before: was.text, After: m.text, Gain: m.merit > was.merit, Caveat: m.caveat,
			})
		}
	}
	return effects
}

// storedEvidence gives the verdicts that rest on the agents' windows, which it reads once for both settings.
type storedEvidence struct{ levels.Assessor }

func (a storedEvidence) marks(tx *store.Tx, settings policy.Settings) (marks []mark, err error) {
	assessed, err := a.Conclude(tx, settings)
	if err != nil {
		return nil, err
	}
	for _, entry := range assessed {
		marks = append(marks, readinessMarks(entry.Agent, entry.Readiness, settings)...)
	}
	return marks, nil
}

func readinessMarks(agent fleet.Agent, readiness graduation.Readiness, settings policy.Settings) []mark {
	return []mark{
		levelMark(agent, "Eligible for", highestEligible(readiness)),
		examMark(agent, readiness, settings),
		ownLevelMark(agent, readiness, settings),
	}
}

func examMark(agent fleet.Agent, readiness graduation.Readiness, settings policy.Settings) mark {
	passed := levelMark(agent, "Would pass the exam for", readiness.WouldPass)
	if readiness.NeedsReview {
		passed.caveat = "A reviewer would have to decide."
	} else if readiness.WouldPass != nil && slices.Contains(settings.AssuredLevels, *readiness.WouldPass) {
		passed.caveat = "A reviewer would have to decide, unless its whole record rules out luck."
	}
	return passed
}

func highestEligible(readiness graduation.Readiness) *fleet.Level {
	if count := len(readiness.EligibleLevels); count > 0 {
		return &readiness.EligibleLevels[count-1].Level
	}
	return nil
}

func levelMark(agent fleet.Agent, verdict string, level *fleet.Level) mark {
	if level == nil {
		return mark{agent: agent.Name, verdict: verdict, text: "no higher level", merit: -1}
	}
	return mark{agent: agent.Name, verdict: verdict, text: string(*level), merit: level.Rank()}
}

// ownLevelMark ranks a figure that is missing no higher than one that falls short, so that losing it is no gain.
func ownLevelMark(agent fleet.Agent, readiness graduation.Readiness, settings policy.Settings) mark {
	verdict := "The thresholds of its level, " + string(agent.Level)
	metrics := readiness.Metrics
	switch {
	case agent.Level == fleet.Student:
		return mark{agent: agent.Name, verdict: verdict, text: "met", merit: 1}
	case readiness.Score == nil:
		return mark{agent: agent.Name, verdict: verdict, text: "no score", merit: 0}
	case !readiness.MeetsOwnLevel(settings):
		return mark{agent: agent.Name, verdict: verdict, text: "not met", merit: 0}
	case metrics.Autonomy == nil || metrics.Compliance == nil:
		return mark{agent: agent.Name, verdict: verdict, text: "not all reported", merit: 0}
	}
	return mark{agent: agent.Name, verdict: verdict, text: "met", merit: 1}
}

// pruningMarker judges one team, and reads its evidence again only for another window.
func pruningMarker(team fleet.Team) marker {
	merits := map[pruning.Recommendation]int{pruning.Prune: 0, pruning.Monitor: 1, pruning.Retain: 2}
	var evidence pruning.TeamEvidence
	var windowDays int
	return func(tx *store.Tx, settings policy.Settings) (marks []mark, err error) {
		if windowDays != settings.PruningWindowDays {
			windowDays = settings.PruningWindowDays
			if evidence, err = tx.Pruning().Evidence(team, windowDays); err != nil {
				return nil, err
			}
		}
		for _, found := range pruning.Assess(evidence, settings, tx.Now, tx.Workspace.Zone()) {
			advice := found.Recommendation
			marks = append(marks, mark{agent: found.Agent, verdict: "Pruning", text: string(advice), merit: merits[advice]})
		}
		return marks, nil
	}
}

// resultsMarker needs only each agent's totals, since a rank follows from its success rate and its number of episodes.
func resultsMarker(totals []harness.TaskTally) marker {
	return func(_ *store.Tx, settings policy.Settings) (marks []mark, err error) {
		for _, row := range harness.RankResults(totals, settings).Items {
			marks = append(marks, rankMark(row.Agent, "Rank by results", row.Rank))
		}
		return marks, nil
	}
}

func casMarks(tx *store.Tx, settings policy.Settings) (marks []mark, err error) {
	agents, err := tx.Agents().All()
	if err != nil {
		return nil, err
	}
	suites, err := tx.Suites().All()
	if err != nil {
		return marks, err
	}
	for i := range suites {
		var ranking []harness.CASRow
		ranking, err = release.RankByCAS(tx, suites[i], agents, settings.Harness)
		if err != nil {
			return nil, err
		}
		for _, row := range ranking {
			marks = append(marks, rankMark(row.Agent, "Rank by CAS on "+suites[i].Name, row.Rank))
		}
	}
	return marks, nil
}

func rankMark(agent, verdict string, rank *int) mark {
	if rank == nil {
		return mark{agent: agent, verdict: verdict, text: "unranked", merit: math.MinInt}
	}
	return mark{agent: agent, verdict: verdict, text: fmt.Sprint(*rank), merit: -*rank}
}
