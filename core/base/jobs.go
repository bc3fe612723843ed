package base

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"tenure/store"
)

const (
	// sweepTimeout bounds one pass over every workspace.
	sweepTimeout = 15 * time.Minute
	// cancelTimeout is how long cancelled jobs get to record that.
	cancelTimeout = 10 * time.Second
)

// Jobs gathers the background work of all areas, and runs it on River.
type Jobs struct {
	Logger  *slog.Logger
	Workers *river.Workers
	Queues  map[string]Queue

	schedules []*river.PeriodicJob
}

// Queue says how the jobs of one of River's queues are run.
type Queue struct {
	Config river.QueueConfig
	// Unrepeatable says that no other worker takes its work over, so that goes on however long the database is away.
	Unrepeatable bool
	// Resumes says that its work goes on from what it has saved, so a server that stops need not wait for it.
	Resumes bool
	// Requeue gives a new job to unfinished work that has none. It may be nil.
	Requeue func(*store.Tx) error
}

// NewJobs returns a registry that has only River's default queue.
func NewJobs(logger *slog.Logger) *Jobs {
	queues := map[string]Queue{river.QueueDefault: {Config: river.QueueConfig{MaxWorkers: 4}}}
	return &Jobs{Logger: logger, Workers: river.NewWorkers(), Queues: queues}
}

// UnfinishedJobStates are the states in which a job keeps another of its kind from being queued.
var UnfinishedJobStates = []rivertype.JobState{
	rivertype.JobStateAvailable, rivertype.JobStatePending, rivertype.JobStateRunning, rivertype.JobStateScheduled,
}

// Every runs a job without arguments at start and then once in each period, unless its last run is still going.
func Every[Args river.JobArgs](jobs *Jobs, period time.Duration, work func(context.Context, *river.Job[Args]) error) {
	river.AddWorker(jobs.Workers, river.WorkFunc(work))
	next := func() (river.JobArgs, *river.InsertOpts) {
		var args Args
		return args, &river.InsertOpts{MaxAttempts: 1, UniqueOpts: river.UniqueOpts{ByState: UnfinishedJobStates}}
	}
	schedule := river.NewPeriodicJob(river.PeriodicInterval(period), next, &river.PeriodicJobOpts{RunOnStart: true})
	jobs.schedules = append(jobs.schedules, schedule)
}

// Start runs the jobs until stop is called. stop lets the running ones finish until its context ends, and then cancels them.
func (j *Jobs) Start(ctx context.Context, db *store.DB) (stop func(context.Context) error, err error) {
	ctx = context.WithoutCancel(ctx)
	working, beginStopping := context.WithCancel(ctx)
	client, err := river.NewClient(db.JobDriver(), j.config(working, db))
	if err != nil {
		beginStopping()
		return nil, fmt.Errorf("setting up background jobs: %w", err)
	}
	if err := client.Start(ctx); err != nil {
		beginStopping()
		return nil, fmt.Errorf("starting background jobs: %w", err)
	}

	var watcher sync.WaitGroup
	watcher.Go(func() { j.takeOver(working, db) })
	return func(patience context.Context) error {
		defer watcher.Wait()
		beginStopping()
		if patience.Err() == nil && client.Stop(patience) == nil {
			return nil
		}
		last, cancel := context.WithTimeout(ctx, cancelTimeout)
		defer cancel()
		return client.StopAndCancel(last)
	}, nil
}

// config is for a server that begins to stop when working ends.
func (j *Jobs) config(working context.Context, db *store.DB) *river.Config {
	queues := map[string]river.QueueConfig{}
	for name, queue := range j.Queues {
		queues[name] = queue.Config
	}
	return &river.Config{
		Logger:               j.Logger,
		Middleware:           []rivertype.Middleware{&leasing{db: db, queues: j.Queues}, j.handOver(working)},
		Workers:              j.Workers,
		Queues:               queues,
		JobTimeout:           sweepTimeout,
		RescueStuckJobsAfter: sweepTimeout + time.Minute,
		PeriodicJobs:         j.schedules,
	}
}
