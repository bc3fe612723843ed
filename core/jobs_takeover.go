package core

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"tenure/store"
)

const (
	// jobSilence is how long a job waits for a server that no longer vouches for it.
	jobSilence = 2 * leaseLength
	// maxTakeovers gives up a job of one attempt that keeps killing its server.
	maxTakeovers = 2
)

// shift knows the jobs that this server is working on. River alone cannot tell a dead server's job from a slow one.
type shift struct {
	river.MiddlewareDefaults
	// stopping ends when the server begins to stop.
	stopping context.Context

	mutex sync.Mutex
	// running counts by id, since a job that was taken for lost can come back to the same server.
	running map[int64]int

	// steadySince is when the database began to answer every round. It is zero after a failure.
	steadySince time.Time
}

// Work lists a job while it runs. One that resumes from what it has saved is handed over as soon as the server stops.
func (s *shift) Work(ctx context.Context, job *rivertype.JobRow, work func(context.Context) error) error {
	s.count(job.ID, 1)
	defer s.count(job.ID, -1)
	if job.Queue != runQueue && job.Queue != importQueue {
		return work(ctx)
	}
	ctx, interrupt := context.WithCancel(ctx)
	defer interrupt()
	defer context.AfterFunc(s.stopping, interrupt)()
	if err := work(ctx); s.stopping.Err() == nil {
		return err
	}
	return nil // its lease ends, and it gets a new job
}

func (s *shift) count(id int64, change int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.running[id] += change; s.running[id] == 0 {
		delete(s.running, id)
	}
}

// round vouches for this server's jobs, and frees those that nobody has vouched for.
// After an outage of the database, it first leaves the other servers time to speak for theirs.
func (s *shift) round(ctx context.Context, db *store.DB) error {
	s.mutex.Lock()
	ids := slices.Collect(maps.Keys(s.running))
	s.mutex.Unlock()
	began := time.Now()
	err := db.Heartbeat().Write(ctx, nowhere, func(tx *store.Tx) error {
		if err := tx.VouchForJobs(ids); err != nil || s.steadySince.IsZero() || time.Since(s.steadySince) < leaseLength {
			return err
		}
		return tx.FreeSilentJobs(jobSilence, maxTakeovers)
	})
	if err != nil || time.Since(began) > leaseLength {
		s.steadySince = time.Time{}
	} else if s.steadySince.IsZero() {
		s.steadySince = time.Now()
	}
	return err
}

// requeue gives a new job to each run, task and import whose lease has ended.
func requeue(ctx context.Context, db *store.DB) error {
	return errors.Join(db.Write(ctx, nowhere, requeueAbandonedRuns), db.Write(ctx, nowhere, requeueAbandonedTasks), db.Write(ctx, nowhere, requeueAbandonedImports))
}

// watch repeats a step until ctx ends. Every server watches, since River's schedules wait for a new leader when theirs is killed.
func watch(ctx context.Context, db *store.DB, logger *slog.Logger, step func(context.Context, *store.DB) error) {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	for failing := false; ; {
		err := step(ctx, db)
		if err != nil && !failing && ctx.Err() == nil {
			logger.Warn("looking for interrupted work", "error", err)
		}
		failing = err != nil
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
