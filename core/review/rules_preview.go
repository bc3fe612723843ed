package review

import (
	"slices"

	"tenure/core/rules/approval"
	"tenure/core/rules/constitution"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/policy"
	"tenure/store"
)

// previewWindows is how many windows' worth of each agent's newest episodes a change of rules is tried on.
// That fills a window where only a fifth of the runs are scored.
const previewWindows = 6

// previewRules judges each agent's newest episodes in memory under both settings. It returns the verdicts that would
// change, and a trial of each rule that is new or changed.
func previewRules(
	tx *store.Tx, agents []fleet.Agent, current, next policy.Settings,
) ([]approval.Effect, []constitution.Trial, error) {
	agents, err := reachedAgents(tx, agents, current, next)
	if err != nil {
		return nil, nil, err
	}
	trier, err := constitution.NewEngine(rulesNotIn(next.EpisodeRules, current.EpisodeRules), nil)
	if err != nil {
		return nil, nil, err
	}
	failedSuites, err := tx.Runs().FailedSafety(fleet.AgentIDs(agents))
	if err != nil {
		return nil, nil, err
	}
	trials := trier.NewTrials()
	effects := []approval.Effect{}
	for _, agent := range agents {
		episodes, err := tx.Episodes().Recent(agent.ID, previewWindows*max(current.WidestWindow(), next.WidestWindow()))
		if err != nil {
			return nil, nil, err
		}
		for i := range episodes {
			trier.Try(trials, &episodes[i], agent.Team)
		}
		versions, err := tx.Agents().Versions(agent.ID)
		if err != nil {
			return nil, nil, err
		}
		before, err := marksByRules(agent, versions.Lineage(), episodes, failedSuites[agent.ID], current)
		if err != nil {
			return nil, nil, err
		}
		after, err := marksByRules(agent, versions.Lineage(), episodes, failedSuites[agent.ID], next)
		if err != nil {
			return nil, nil, err
		}
		effects = append(effects, compareMarks(before, after)...)
	}
	return effects, trials, nil
}

func rulesNotIn(rules, others []constitution.Rule) []constitution.Rule {
	return slices.DeleteFunc(slices.Clone(rules), func(rule constitution.Rule) bool { return slices.Contains(others, rule) })
}

// reachedAgents leaves out the agents whose verdicts cannot move, because only rules for other agents change.
// A finding that was kept may be from when its agent had another name or team, so such an agent stays.
func reachedAgents(tx *store.Tx, agents []fleet.Agent, current, next policy.Settings) ([]fleet.Agent, error) {
	rest := next
	rest.EpisodeRules = current.EpisodeRules
	if len(current.Differences(rest)) > 0 {
		return agents, nil
	}
	added := rulesNotIn(next.EpisodeRules, current.EpisodeRules)
	removed := rulesNotIn(current.EpisodeRules, next.EpisodeRules)
	differing, err := constitution.NewEngine(slices.Concat(added, removed), nil)
	if err != nil {
		return nil, err
	}
	keeping, err := tx.Episodes().KeepingFindings()
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(agents), func(agent fleet.Agent) bool {
		return !differing.MayCover(agent.Name, agent.Team) && !slices.Contains(keeping, agent.ID)
	}), nil
}

// marksByRules gives an agent's verdicts as they would be once some settings' rules had been applied to its episodes, newest first.
func marksByRules(
	agent fleet.Agent, lineage fleet.Lineage, stored []fleet.Episode, failedSuites []string, settings policy.Settings,
) ([]mark, error) {
	engine, err := settings.RuleEngine()
	if err != nil {
		return nil, err
	}
	episodes := slices.Clone(stored)
	draws := agent.Draws
	for i := range episodes {
		episode := &episodes[i]
		engine.Apply(episode, agent.Team)
		if !episode.FailedAutomatically() {
			episode.Draw = nil
		} else if episode.Draw == nil {
			draws++
			episode.Draw = new(fleet.NthDraw(draws))
		}
	}
	fleet.SetAsideAmong(episodes)

	evidence := graduation.Gather(agent, lineage, episodes, settings.MinEpisodesForReadiness)
	examEvidence := graduation.Gather(agent, lineage, episodes, settings.MinEpisodesForExam)
	examEvidence.FailedSuites = failedSuites
	return readinessMarks(agent, graduation.Conclude(agent, evidence, examEvidence, settings), settings), nil
}
