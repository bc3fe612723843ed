package teaching

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"tenure/core/base"

	"github.com/riverqueue/river"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/stats"
	"tenure/core/rules/training"
	"tenure/store"
)

const (
	trainingQueue   = "training"
	trainingTimeout = 7 * 24 * time.Hour
	// progressEvery is how often a trainer's output is stored, and so how soon a cancel is noticed.
	progressEvery = 500 * time.Millisecond
)

// trainingQueueConfig runs one training at a time, since one takes a server's whole GPU.
var trainingQueueConfig = river.QueueConfig{MaxWorkers: 1, FetchPollInterval: 250 * time.Millisecond}

type trainingJob struct {
	Workspace int64 `json:"workspace"`
	Training  int64 `json:"training"`
}

func (trainingJob) Kind() string { return "training" }

// InsertOpts allows further attempts, which do nothing unless the training is still queued.
func (trainingJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{Queue: trainingQueue, MaxAttempts: 5}
}

type trainingWorker struct {
	river.WorkerDefaults[trainingJob]
	trainings Trainings
}

func (*trainingWorker) Timeout(*river.Job[trainingJob]) time.Duration { return trainingTimeout }

func (w *trainingWorker) Work(ctx context.Context, job *river.Job[trainingJob]) error {
	workspace, err := base.WorkspaceOfJob(ctx, w.trainings.db, job.Args.Workspace)
	if fault.Is(err, fault.NotFound) { // it was deleted, with its trainings
		return nil
	}
	if err != nil {
		return err
	}
	return w.trainings.run(ctx, auth.Service(workspace, "Trainer"), job.Args.Training)
}

// trainingRun is a training that this server has claimed.
type trainingRun struct {
	Trainings
	actor auth.Actor
	id    int64
	log   training.Log
	pairs atomic.Int64
	// stored is the log as the database has it.
	stored string
}

// Run takes a queued training to its end at once, outside the job queue.
func (s Trainings) Run(ctx context.Context, actor auth.Actor, id int64) error {
	return base.WithLastingLease(ctx, s.db, nil, func(ctx context.Context) error { return s.run(ctx, actor, id) })
}

// run takes a queued training to its end, and does nothing with any other. A trainer's failure is the training's result, and no error.
func (s Trainings) run(ctx context.Context, actor auth.Actor, id int64) error {
	claimed, err := base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (t training.Training, err error) {
		taken, err := tx.Trainings().Claim(id, base.WorkerName(ctx))
		if err != nil || !taken {
			return t, err
		}
		return tx.Trainings().Get(id)
	})
	if err != nil || claimed.Status != training.Running {
		return err
	}
	run := &trainingRun{Trainings: s, actor: actor, id: id}
	run.pairs.Store(int64(claimed.Pairs))
	folder, failure := run.train(ctx, claimed)
	status, reason := trainingOutcome(ctx, failure)
	end := func(tx *store.Tx) error {
		if _, err := tx.Trainings().Progress(id, int(run.pairs.Load()), new(run.log.Output())); err != nil {
			return err
		}
		ended, err := tx.Trainings().End(id, status, reason, folder)
		if err != nil || !ended {
			return err
		}
		summary := fmt.Sprintf("Training %d, for %s, %s", id, claimed.Domain, status)
		return base.Audit(tx, actor, "training."+string(status), base.WithReason(summary, reason))
	}

	// Hours of work hang on this write, so it waits for a database that is away, until the server stops.
	for {
		err := base.Do(context.WithoutCancel(ctx), s.db, actor, auth.Operate, end)
		if !fault.Is(err, fault.Unavailable) || ctx.Err() != nil {
			return err
		}
		time.Sleep(progressEvery)
	}
}

func (r *trainingRun) train(ctx context.Context, t training.Training) (folder string, err error) {
	ctx, stop := context.WithCancel(ctx)
	var reporting sync.WaitGroup
	defer reporting.Wait()
	defer stop()
	reporting.Go(func() {
		r.reportUntilEnded(ctx)
		stop()
	})
	export, err := r.Export(ctx, r.actor, t.Domain)
	if err != nil {
		return "", err
	}
	r.pairs.Store(int64(export.Count)) // episodes may have come or gone while it was queued
	if export.Count < export.Required {
		return "", fault.New(
			fault.Conflict, "by the time it began, %s had only %s to train on", t.Domain, stats.Plural(export.Count, "episode"),
		)
	}
	return r.trainer.Train(ctx, training.Job{ID: t.ID, BaseModel: t.BaseModel, Log: &r.log, WritePairs: export.Write})
}

// reportUntilEnded stores the output as it comes. It outlasts a database that is away, as hours of work hang on it.
func (r *trainingRun) reportUntilEnded(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(progressEvery):
		}
		output := r.log.Output()
		open, err := base.InTransaction(ctx, r.db.Write, r.actor.Workspace, func(tx *store.Tx) (bool, error) {
			if output.Log == r.stored {
				return tx.Trainings().Progress(r.id, int(r.pairs.Load()), nil)
			}
			return tx.Trainings().Progress(r.id, int(r.pairs.Load()), &output)
		})
		if err != nil {
			continue // the next report carries the same progress
		}
		r.stored = output.Log
		if !open {
			return
		}
	}
}

func trainingOutcome(ctx context.Context, failure error) (status training.Status, reason string) {
	switch {
	case failure == nil:
		return training.Completed, ""
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return training.Failed, "it ran for a week without ending"
	case ctx.Err() != nil:
		return training.Failed, "the server was stopped while it ran"
	case fault.Is(failure, fault.Internal):
		slog.Error("running the trainer", "error", failure)
		return training.Failed, "the server could not run the trainer; its log has the details"
	}
	return training.Failed, failure.Error()
}
