package store

import (
	"github.com/jmoiron/sqlx"
	"github.com/riverqueue/river"
)

// Enqueue adds a job that starts only if this transaction commits.
func (tx *Tx) Enqueue(job river.JobArgs, options *river.InsertOpts) error {
	return tx.EnqueueAll([]river.InsertManyParams{{Args: job, InsertOpts: options}})
}

// EnqueueAll is Enqueue for many jobs, in one statement.
func (tx *Tx) EnqueueAll(jobs []river.InsertManyParams) error {
	if len(jobs) == 0 {
		return nil
	}
	results, err := tx.jobs.InsertManyTx(tx.ctx, tx.sql.(*sqlx.Tx).Tx, jobs)
	if err != nil {
		return err
	}
	for _, result := range results {
		tx.enqueued[result.Job.Queue] = true
	}
	return nil
}

// FinishJob completes a running job with the work of this transaction. It reports false if an earlier attempt has done so.
func (tx *Tx) FinishJob(id int64) (bool, error) {
	return tx.unbound().affectsAny(`
		UPDATE river_job SET state = 'completed', finalized_at = now() WHERE id = $1 AND finalized_at IS NULL`, id)
}

// JobCount is the number of a queue's jobs in one state.
type JobCount struct {
	Queue, State string
	Count        int
}

// CountJobs counts the jobs that are unfinished or were given up.
func (tx *Tx) CountJobs() ([]JobCount, error) {
	return list[JobCount](tx.unbound(), `
		SELECT queue, state::text, count(*) FROM river_job
		WHERE state IN ('available', 'scheduled', 'running', 'retryable', 'discarded') GROUP BY 1, 2`)
}
