package evidence

import (
	"slices"

	"tenure/core/levels"

	"tenure/core/rules/fleet"
	"tenure/store"
)

// applyRules gives episodes of locked agents what the rules in force find, and a draw to each automatic failure.
// It also masks their secrets. stored holds those that are not new as they were, by seq.
func applyRules(tx *store.Tx, episodes []fleet.Episode, stored map[int64]fleet.Episode, agents []fleet.Agent) error {
	current, err := tx.Policies().Current()
	if err != nil {
		return err
	}
	engine, err := current.RuleEngine()
	if err != nil {
		return err
	}
	byID := agentsByID(agents)
	undrawn := map[int64][]*fleet.Episode{}
	for i := range episodes {
		episode := &episodes[i]
		team := byID[episode.AgentID].Team
		if err := maskSecrets(tx, engine, episode, stored[episode.Seq].Narrative, team); err != nil {
			return err
		}
		engine.Apply(episode, team)
		if !episode.FailedAutomatically() {
			episode.Draw = nil
			episode.SetAside = false
		} else if episode.Draw == nil {
			undrawn[episode.AgentID] = append(undrawn[episode.AgentID], episode)
		}
	}
	for agentID, failures := range undrawn {
		last, err := tx.AutomaticFailures().TakeDraws(agentID, len(failures))
		if err != nil {
			return err
		}
		for i, episode := range failures {
			episode.Draw = new(fleet.NthDraw(last - int64(len(failures)-1-i)))
		}
	}
	return nil
}

func agentsByID(agents []fleet.Agent) map[int64]fleet.Agent {
	byID := make(map[int64]fleet.Agent, len(agents))
	for _, agent := range agents {
		byID[agent.ID] = agent
	}
	return byID
}

// settleArrivals decides which automatic failures count, now that some episodes have been stored.
// agents are as they were before that.
func settleArrivals(tx *store.Tx, stored []*fleet.Episode, agents []fleet.Agent) error {
	type kind struct {
		agentID  int64
		taskType string
		traced   bool
	}
	byID := agentsByID(agents)
	var failures []int64
	var stretches []store.Stretch
	newest := map[kind]int{}
	for _, episode := range stored {
		agent := byID[episode.AgentID]
		if episode.Draw != nil {
			failures = append(failures, episode.Seq)
			continue
		}
		if agent.Draws == 0 { // it had no failures for this run to be a neighbour of
			continue
		}
		if agent.LastEpisodeAt != nil && episode.CountedAt.Before(*agent.LastEpisodeAt) {
			stretches = append(stretches, store.Stretch{First: episode, Last: episode})
			continue
		}

		// The runs that follow all older ones lie together, so one stretch covers them.
		k := kind{episode.AgentID, episode.TaskType, episode.Traced}
		position, begun := newest[k]
		if !begun {
			newest[k] = len(stretches)
			stretches = append(stretches, store.Stretch{First: episode, Last: episode})
			continue
		}
		stretch := &stretches[position]
		if episode.Precedes(stretch.First) {
			stretch.First = episode
		}
		if stretch.Last.Precedes(episode) {
			stretch.Last = episode
		}
	}
	return tx.AutomaticFailures().Settle(failures, stretches)
}

// ReviseEpisodes stores changes to episodes of locked agents. It applies the rules to them again, and carries the
// result into the summaries and the agents' conduct. stored holds the episodes as they were, by seq.
func ReviseEpisodes(tx *store.Tx, episodes []fleet.Episode, stored map[int64]fleet.Episode, agents []fleet.Agent) error {
	if err := StoreRevisions(tx, episodes, stored, agents); err != nil {
		return err
	}
	changed := make([]*fleet.Episode, len(episodes))
	for i := range episodes {
		changed[i] = &episodes[i]
	}
	return levels.WatchConduct(tx, agents, changed, newlyCritical(episodes, stored))
}

// StoreRevisions is ReviseEpisodes without the look at the agents' conduct.
func StoreRevisions(tx *store.Tx, episodes []fleet.Episode, stored map[int64]fleet.Episode, agents []fleet.Agent) error {
	if err := applyRules(tx, episodes, stored, agents); err != nil {
		return err
	}
	changed := slices.DeleteFunc(slices.Clone(episodes), func(episode fleet.Episode) bool {
		return episode.Equal(stored[episode.Seq])
	})
	if err := tx.Episodes().Revise(changed); err != nil {
		return err
	}
	byID := agentsByID(agents)
	var failures []int64
	var stretches []store.Stretch
	for i := range changed {
		episode := &changed[i]
		before := stored[episode.Seq]
		if err := followJudge(tx, before, *episode); err != nil {
			return err
		}
		if episode.Draw != nil {
			failures = append(failures, episode.Seq)
		}
		if byID[episode.AgentID].Draws > 0 && !countsAlike(before, *episode) {
			stretches = append(stretches, store.Stretch{First: episode, Last: episode})
		}
	}
	return tx.AutomaticFailures().Settle(failures, stretches)
}

// StoreRevision is StoreRevisions for one episode.
func StoreRevision(tx *store.Tx, stored, revised fleet.Episode) error {
	agent, err := tx.Agents().ByID(stored.AgentID)
	if err != nil {
		return err
	}
	return StoreRevisions(tx, []fleet.Episode{revised}, map[int64]fleet.Episode{stored.Seq: stored}, []fleet.Agent{agent})
}

// lockAndRevise locks some agents, and revises those of their episodes that are still stored by then.
func lockAndRevise(tx *store.Tx, agentIDs, seqs []int64, change func(*fleet.Episode)) error {
	agents, err := tx.Agents().LockByID(agentIDs)
	if err != nil {
		return err
	}
	stored, err := tx.Episodes().Whole(seqs)
	if err != nil {
		return err
	}
	episodes := make([]fleet.Episode, 0, len(stored))
	for _, seq := range seqs {
		if episode, found := stored[seq]; found { // an undo or a purge may have had the lock first
			change(&episode)
			episodes = append(episodes, episode)
		}
	}
	return ReviseEpisodes(tx, episodes, stored, agents)
}

// countsAlike reports whether two states of an episode are the same to the automatic failures around it.
func countsAlike(a, b fleet.Episode) bool {
	return (a.Draw == nil) == (b.Draw == nil) && (a.Success == nil) == (b.Success == nil) &&
		a.InfrastructureError == b.InfrastructureError
}

func newlyCritical(episodes []fleet.Episode, stored map[int64]fleet.Episode) []int64 {
	var seqs []int64
	for i := range episodes {
		before := stored[episodes[i].Seq]
		if hasCriticalViolation(&episodes[i]) && !hasCriticalViolation(&before) {
			seqs = append(seqs, before.Seq)
		}
	}
	return seqs
}
