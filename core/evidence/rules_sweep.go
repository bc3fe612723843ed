package evidence

import (
	"context"
	"fmt"
	"time"

	"tenure/core/base"
	"tenure/core/levels"

	"github.com/riverqueue/river"

	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/store"
)

const (
	// sweepBatch bounds the episodes of one transaction, and so how long their agents stay locked.
	sweepBatch = 500
	// sweepTurn is how long the job works on one workspace before it goes to the next.
	sweepTurn = 5 * time.Second
)

// ruleSweep is the job that applies changed rules to stored episodes.
type ruleSweep struct{}

func (ruleSweep) Kind() string { return "rule_sweep" }

// StartRuleSweep has the rules that this transaction puts in force applied to every stored episode.
// It does the first batch itself, which in a small workspace is all of them.
func StartRuleSweep(tx *store.Tx) error {
	if err := tx.RuleSweeps().Start(); err != nil {
		return err
	}
	// Ingest reads the policy under its agents' locks. So once these are held, every episode is either
	// stored already, where the sweep finds it, or will be judged by the new rules as it arrives.
	if _, err := tx.Agents().LockAll(); err != nil {
		return err
	}
	for range 2 { // the second finds that a small workspace is done
		finished, err := sweepNextBatch(tx)
		if err != nil || finished {
			return err
		}
	}
	return tx.Enqueue(ruleSweep{}, nil)
}

func (s Rules) sweepEverywhere(ctx context.Context, _ *river.Job[ruleSweep]) error {
	unfinished := false
	err := base.EachWorkspace(ctx, s.db, "Rules", func(actor auth.Actor) error {
		finished, err := s.Sweep(ctx, actor)
		unfinished = unfinished || !finished
		return err
	})
	if err != nil {
		return err
	}
	if unfinished {
		return river.JobSnooze(0)
	}
	return nil
}

// Sweep applies the rules in force to stored episodes for some seconds, and reports whether all have had them.
// Each batch commits with the progress, so it can break off anywhere.
func (s Rules) Sweep(ctx context.Context, actor auth.Actor) (finished bool, err error) {
	deadline := time.Now().Add(sweepTurn)
	for !finished && time.Now().Before(deadline) {
		finished, err = s.sweepOnce(ctx, actor)
		if err != nil {
			return false, fmt.Errorf("applying the rules to stored episodes: %w", err)
		}
	}
	return finished, nil
}

func (s Rules) sweepOnce(ctx context.Context, actor auth.Actor) (finished bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Write(ctx, s.db, actor, auth.Operate, sweepNextBatch)
}

func sweepNextBatch(tx *store.Tx) (finished bool, err error) {
	sweep, err := tx.RuleSweeps().Lock()
	if err != nil || sweep == nil {
		return true, err
	}
	batch, err := tx.RuleSweeps().Next(*sweep, sweepBatch)
	if err != nil {
		return false, err
	}
	if len(batch) == 0 {
		if err := tx.RuleSweeps().Finish(); err != nil {
			return false, err
		}
		return true, levels.ReviewAlarmed(tx) // an alarm may have rested on a rule that is gone
	}
	if err := judgeStored(tx, batch); err != nil {
		return false, err
	}
	return false, tx.RuleSweeps().Advance(batch)
}

// judgeStored applies the rules again to some episodes, of which it needs only the agent and the seq.
func judgeStored(tx *store.Tx, batch []fleet.Episode) error {
	agentIDs := make([]int64, len(batch))
	seqs := make([]int64, len(batch))
	for i, episode := range batch {
		agentIDs[i] = episode.AgentID
		seqs[i] = episode.Seq
	}
	return lockAndRevise(tx, agentIDs, seqs, func(*fleet.Episode) {})
}
