package base

import (
	"context"
	"errors"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"tenure/store"
)

// maxTakeovers gives up a job of one attempt that keeps killing its server.
const maxTakeovers = 2

// handOver is the middleware that interrupts the jobs of a queue that Resumes as soon as stopping ends.
// They resume from what they have saved, so a server need not wait for them.
func (j *Jobs) handOver(stopping context.Context) river.WorkerMiddlewareFunc {
	return func(ctx context.Context, job *rivertype.JobRow, work func(context.Context) error) error {
		if !j.Queues[job.Queue].Resumes {
			return work(ctx)
		}
		ctx, interrupt := context.WithCancel(ctx)
		defer interrupt()
		forget := context.AfterFunc(stopping, interrupt)
		defer forget()
		err := work(ctx)
		if stopping.Err() != nil {
			return nil // another server finds it abandoned, and gives it a new job
		}
		return err
	}
}

// takeOver looks for interrupted work each second, until ctx ends.
// Every server looks, since River's schedules wait for a new leader when theirs is killed.
func (j *Jobs) takeOver(ctx context.Context, db *store.DB) {
	ticker := time.NewTicker(renewEvery)
	defer ticker.Stop()
	failing := false
	for {
		err := db.Write(ctx, NoWorkspace, requeueStaleJobs)
		// Unfinished work has no job after an error, a hand-over or its workspace's sleep.
		for _, queue := range j.Queues {
			if queue.Requeue != nil {
				err = errors.Join(err, db.Write(ctx, NoWorkspace, queue.Requeue))
			}
		}
		if err != nil && !failing && ctx.Err() == nil {
			j.Logger.Warn("looking for interrupted work", "error", err)
		}
		failing = err != nil
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

// requeueStaleJobs offers again the jobs of the workers that have died.
func requeueStaleJobs(tx *store.Tx) error {
	if err := tx.Leases().DeleteLapsed(); err != nil {
		return err
	}
	return tx.Leases().RequeueStaleJobs(leaseLength, maxTakeovers)
}
