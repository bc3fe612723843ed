package core

import (
	"cmp"
	"context"

	"tenure/core/auth"
	"tenure/core/fault"
	"tenure/core/fleet"
	"tenure/store"
)

// AttachOutcome scores an episode that was reported without an outcome, and returns its judgement.
func (s Episodes) AttachOutcome(ctx context.Context, actor auth.Actor, name, id string, outcome fleet.LateOutcome) (fleet.Judgement, error) {
	return write(ctx, s.service, actor, auth.ReportEpisodes, func(tx *store.Tx) (none fleet.Judgement, err error) {
		if err := cmp.Or(actor.RequireFor(name), outcome.Validate()); err != nil {
			return none, err
		}
		agent, err := tx.Agents().Lock(name)
		if err != nil {
			return none, err
		}
		episode, err := tx.Episodes().Get(name, id)
		if err != nil {
			return none, err
		}
		if actor.AgentID != nil && episode.ReportedBy != fleet.ByAgent { // its word would pass for somebody else's
			return none, fault.New(fault.Forbidden, "an agent's own token can score only the episodes that it reported itself")
		}
		if changed, err := episode.Attach(outcome); !changed {
			return episode.Judgement(), err
		}
		episode.FailureReason = extract(episode.ErrorReason)
		return episode.Judgement(), reviseEpisodes(tx, []fleet.Episode{episode}, []fleet.Agent{agent})
	})
}

// reviseEpisodes stores late changes to episodes of locked agents, and carries them into summaries and probations.
func reviseEpisodes(tx *store.Tx, episodes []fleet.Episode, agents []fleet.Agent) error {
	if len(episodes) == 0 {
		return nil
	}
	if err := tx.Episodes().Revise(episodes); err != nil {
		return err
	}
	if err := tx.Summaries().RebuildDaysOf(episodes...); err != nil {
		return err
	}
	return watchConduct(tx, agents, nil)
}
