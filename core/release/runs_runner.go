package release

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"tenure/core/base"
	"tenure/core/roster"

	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/budget"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/policy"
	"tenure/store"
)

// maxRunAttempts ends a run that keeps failing at the same place.
const maxRunAttempts = 5

// runner is one worker's attempt at a run. Each of its writes first proves that the run is still its own.
type runner struct {
	db       *store.DB
	outbound *outbound.Client
	actor    auth.Actor
	runID    int64
	name     string
}

func newRunner(s Runs, workspace auth.Workspace, runID int64, name string) runner {
	return runner{db: s.db, outbound: s.outbound, actor: auth.Service(workspace, "Runner"), runID: runID, name: name}
}

// run takes the run to its end. After an error the lease lapses, and another attempt follows.
func (r runner) run(ctx context.Context) error {
	claim, err := base.InTransaction(ctx, r.db.Write, r.actor.Workspace, func(tx *store.Tx) (*store.RunClaim, error) {
		return tx.Runs().Claim(r.runID, r.name)
	})
	if err != nil || claim == nil {
		return err
	}
	if claim.Attempts > maxRunAttempts {
		return r.giveUp(
			ctx, fmt.Sprintf("it was interrupted %d times at the same place; the server's log says why", maxRunAttempts),
		)
	}
	err = r.carryOut(ctx, claim.RequestKey)
	switch {
	case err == nil || errors.Is(err, base.ErrLeaseLost):
		return nil
	case ctx.Err() != nil: // the server is stopping
		return r.db.Write(context.WithoutCancel(ctx), r.actor.Workspace, func(tx *store.Tx) error {
			return tx.Runs().Release(r.runID, r.name)
		})
	case fault.Is(err, fault.Internal) || fault.Is(err, fault.Unavailable):
		return err
	}
	return r.giveUp(ctx, err.Error())
}

func (r runner) carryOut(ctx context.Context, key string) error {
	claimed, stopChecking := base.WhileClaimed(ctx, r.db, r.actor.Workspace, func(tx *store.Tx) error {
		return base.StillHeld(tx.Runs().IsClaimedBy(r.runID, r.name))
	})
	score, err := r.answerAndScore(claimed, key)
	lost := stopChecking()
	if err != nil {
		return errors.Join(err, lost)
	}
	return r.bulk(ctx, r.db.Write, func(tx *store.Tx) error {
		run, err := lockRun(tx, r.runID)
		if err != nil {
			return err
		}
		if err := r.lockClaimed(tx); err != nil {
			return err
		}
		if err := checkUnchanged(tx, run); err != nil {
			return err
		}
		return concludeRun(tx, r.actor, run, score)
	})
}

func (r runner) answerAndScore(ctx context.Context, key string) (score runScore, err error) {
	execution := outbound.Execution{Key: key, Save: r.save, SaveS1: r.firstS1Saver()}
	if err := r.bulk(ctx, r.db.Read, func(tx *store.Tx) error { return r.load(tx, &execution) }); err != nil {
		return score, err
	}
	if execution.Plan.Suite.HasRubrics() {
		grader, err := openGrader(ctx, r.db, r.outbound, r.actor.Workspace)
		if err != nil {
			return score, err
		}
		execution.Grade = grader.grade
	}
	callEnded, stopReporting := r.reportProgress(ctx, len(execution.Saved.InOrder))
	execution.Progress = callEnded
	answers, err := r.outbound.Execute(ctx, execution)
	stopReporting()
	if err != nil {
		return score, err
	}
	current, err := base.Read(ctx, r.db, r.actor, func(tx *store.Tx) (policy.Policy, error) { return tx.Policies().Current() })
	if err != nil {
		return score, err
	}
	return scoreAnswers(execution.Plan.Suite, answers, current, execution.Plan.Seed)
}

// load plans the run again, and finds what it has saved and whom it calls.
func (r runner) load(tx *store.Tx, execution *outbound.Execution) error {
	run, err := tx.Runs().Get(r.runID)
	if err != nil {
		return err
	}
	if run.IsHandOver() {
		execution.Participants, err = participantsOf(tx, run)
	} else {
		execution.Agent, err = calleeOf(tx, run)
	}
	if err != nil {
		return err
	}
	definition, err := tx.Runs().Definition(run)
	if err != nil {
		return err
	}
	if execution.Plan, err = harness.NewPlan(definition, *run.Options, uint32(run.Seed)); err != nil {
		return err
	}
	if execution.Price, err = pricerOf(tx, execution.Agent.Endpoint.Model); err != nil {
		return err
	}
	execution.Saved, err = tx.Runs().Saved(run.ID)
	return err
}

// pricerOf prices a model's replies as an episode's would be today: by the workspace's own price, or else the list's.
func pricerOf(tx *store.Tx, model string) (outbound.Pricer, error) {
	prices, err := tx.Prices().Of([]string{model})
	if err != nil {
		return nil, err
	}
	now := tx.Now
	today := tx.Today()
	return func(model string, reply outbound.ChatReply) *float64 {
		priced := []fleet.Episode{{CountedAt: now, Report: fleet.Report{
			Model:           model,
			InputTokens:     reply.InputTokens,
			OutputTokens:    reply.OutputTokens,
			CacheReadTokens: reply.CacheReadTokens,
		}}}
		budget.Itemize(priced)
		prices.Apply(&priced[0], today)
		return priced[0].CostUSD
	}, nil
}

func calleeOf(tx *store.Tx, run evaluation.Run) (outbound.Callee, error) {
	agent, err := tx.Agents().ByID(run.AgentID)
	if err != nil {
		return outbound.Callee{}, err
	}
	agent = calledAt(agent, run.Endpoint)
	if err := checkCallable(agent); err != nil {
		return outbound.Callee{}, err
	}
	return outbound.CalleeOf(agent), checkUnchanged(tx, run)
}

// checkUnchanged refuses to go on with a run whose answers may come from two versions or models. What becomes of the
// agent is nothing to a run with an endpoint of its own, and the agent's version is nothing to a candidate.
func checkUnchanged(tx *store.Tx, run evaluation.Run) error {
	if run.IsHandOver() || run.Endpoint != nil {
		return nil
	}
	agent, err := tx.Agents().ByID(run.AgentID)
	if err != nil {
		return err
	}
	if !run.Candidate && agent.Version != run.AgentVersion {
		return fault.New(fault.Conflict, "the version of %s changed after the run was asked for", agent.Name)
	}
	if run.AgentModel != nil && roster.TestedModel(agent) != *run.AgentModel {
		return fault.New(fault.Conflict, "the model of %s changed after the run was asked for", agent.Name)
	}
	return nil
}

// participantsOf finds a hand-over's agents by name or else by coordinate. The steps of one that it lacks count as unreachable.
func participantsOf(tx *store.Tx, run evaluation.Run) (map[string]outbound.Callee, error) {
	agents, err := tx.Agents().All()
	if err != nil {
		return nil, err
	}
	known := byParticipant(agents)
	callees := map[string]outbound.Callee{}
	for _, participant := range run.Participants {
		if agent, found := known[participant]; found && checkCallable(agent) == nil {
			callees[participant] = outbound.CalleeOf(agent)
		}
	}
	return callees, nil
}

func (r runner) save(ctx context.Context, batches []outbound.FinishedBatch) error {
	return r.bulk(ctx, r.db.Write, func(tx *store.Tx) error {
		run, err := tx.Runs().LockClaimed(r.runID, r.name)
		if err := base.StillHeld(run != nil, err); err != nil {
			return err
		}
		if err := checkUnchanged(tx, *run); err != nil {
			return err
		}
		for _, batch := range batches {
			if err := tx.Runs().AddTraces(r.runID, batch.Traces); err != nil {
				return err
			}
			if err := tx.Runs().AddBatch(r.runID, batch.First, batch.Answers); err != nil {
				return err
			}
		}
		last := batches[len(batches)-1]
		return tx.Runs().SetSaved(r.runID, last.First+len(last.Answers))
	})
}

// firstS1Saver writes only once, since one S1 decides the run.
func (r runner) firstS1Saver() func(context.Context, harness.PlacedAnswer) error {
	var seen atomic.Bool
	return func(ctx context.Context, answer harness.PlacedAnswer) error {
		if seen.Swap(true) {
			return nil
		}
		return r.bulk(context.WithoutCancel(ctx), r.db.Write, func(tx *store.Tx) error {
			if err := r.lockClaimed(tx); err != nil {
				return err
			}
			return tx.Runs().SetFirstS1(r.runID, answer)
		})
	}
}

// giveUp ends a run that cannot go on.
func (r runner) giveUp(ctx context.Context, cause string) error {
	return r.bulk(ctx, r.db.Write, func(tx *store.Tx) error {
		run, err := lockRun(tx, r.runID)
		if err != nil {
			return err
		}
		if err := r.lockClaimed(tx); err != nil {
			return err
		}
		return endEarly(tx, r.actor, run, harness.Inconclusive, "There is no score, as the run could not go on: "+cause+".")
	})
}

func (r runner) bulk(ctx context.Context, transact base.Transactor, work func(*store.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return transact(ctx, r.actor.Workspace, work)
}

func (r runner) lockClaimed(tx *store.Tx) error {
	run, err := tx.Runs().LockClaimed(r.runID, r.name)
	return base.StillHeld(run != nil, err)
}
