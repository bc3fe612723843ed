package retire

import (
	"fmt"
	"slices"
	"time"

	"tenure/core/base"
	"tenure/core/evidence"

	"tenure/core/rules/attribution"
	"tenure/core/rules/fault"
	"tenure/store"
)

// RejudgePipelines brings the blame for a period's pipelines, whose agents are locked, in step with the outages.
// Each keeps the policy that it was first judged under. The period includes its end.
func RejudgePipelines(tx *store.Tx, start, end time.Time, agents []int64) error {
	stale, err := tx.Pipelines().OutOfStep(start, end, agents)
	if err != nil {
		return fmt.Errorf("find the pipelines that an outage changes: %w", err)
	}
	for _, change := range stale {
		if err := rejudgePipeline(tx, change); err != nil {
			return fmt.Errorf("judge pipeline %s again: %w", change.ID, err)
		}
	}
	return nil
}

func rejudgePipeline(tx *store.Tx, change store.OutageFlips) error {
	pipeline, err := tx.Pipelines().Get(change.ID)
	if err != nil {
		return err
	}
	judgedUnder, err := tx.Policies().Version(pipeline.PolicyVersion)
	if err != nil {
		return err
	}
	before := slices.Clone(pipeline.Subtasks)
	for _, place := range change.Places {
		pipeline.Subtasks[place].InOutage = !pipeline.Subtasks[place].InOutage
	}
	if err := pipeline.Rejudge(judgedUnder.Attribution); err != nil {
		return err
	}
	if err := tx.Pipelines().SaveBlame(pipeline); err != nil {
		return err
	}
	for i, subtask := range pipeline.Subtasks {
		if subtask.Status != attribution.Succeeded || subtask.IsAtFault() == before[i].IsAtFault() {
			continue
		}
		if err := followBlame(tx, subtask); err != nil {
			return err
		}
	}
	return nil
}

// followBlame revises the episode of a subtask that succeeded, once a failure has begun or ceased to lead back to it.
// A reviewer's amendment stands.
func followBlame(tx *store.Tx, subtask attribution.JudgedSubtask) error {
	stored, err := tx.Episodes().Get(subtask.Agent, subtask.EpisodeID)
	if fault.Is(err, fault.NotFound) {
		return nil
	}
	if err != nil || stored.Amended {
		return err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return err
	}
	episode := stored
	findings := episode.TakeBackRules()
	episode.Success, episode.ErrorReason = subtask.Outcome()
	episode.ApplyFindings(findings, current.ViolationPenalties.Compliance)
	episode.FailureReason = base.Excerpt(episode.ErrorReason)
	return evidence.StoreRevision(tx, stored, episode)
}
