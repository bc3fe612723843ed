package store

import "time"

// Leases says which workers are alive. Leases are timed by the database, so that servers' clocks need not agree.
type Leases struct{ tx *Tx }

// Leases returns the queries on leases, which belong to no workspace.
func (tx *Tx) Leases() Leases { return Leases{tx.unbound()} }

// alive is the condition that the worker in a column still holds its lease. It is false for NULL.
func alive(workerColumn string) string {
	return `EXISTS (SELECT FROM leases l WHERE l.worker = ` + workerColumn + ` AND l.expires_at > now())`
}

// hasJob is the condition that an unfinished job is about the id in a column.
// The kind of such a job, such as "run", is also the name of the argument that holds the id.
func hasJob(kind, idColumn string) string {
	return idColumn + ` IN (
		SELECT (j.args->>'` + kind + `')::bigint FROM river_job j
		WHERE j.kind = '` + kind + `' AND j.state IN ('available', 'scheduled', 'running'))`
}

// Take gives a worker a lease, in place of any that it had. jobID is nil for work outside a job.
func (s Leases) Take(worker string, jobID *int64, length time.Duration) error {
	return s.tx.exec(`
		INSERT INTO leases (worker, job_id, expires_at) VALUES ($1, $2, clock_timestamp() + make_interval(secs => $3))
		ON CONFLICT (worker) DO UPDATE SET expires_at = excluded.expires_at`,
		worker, jobID, length.Seconds())
}

// Renew extends a lease. It reports false if that has lapsed, which is final.
func (s Leases) Renew(worker string, length time.Duration) (bool, error) {
	return s.tx.affectsAny(`
		UPDATE leases SET expires_at = clock_timestamp() + make_interval(secs => $2)
		WHERE worker = $1 AND expires_at > clock_timestamp()`, worker, length.Seconds())
}

// DeleteLapsed removes the leases that have lapsed.
func (s Leases) DeleteLapsed() error {
	return s.tx.exec(`
		DELETE FROM leases WHERE worker IN (SELECT worker FROM leases WHERE expires_at <= now() FOR UPDATE SKIP LOCKED)`)
}

// RequeueStaleJobs offers again the running jobs that have no lease. A job that has just started has grace to take one.
// A job with no attempt left gets up to extra more, and is then given up.
func (s Leases) RequeueStaleJobs(grace time.Duration, extra int) error {
	return s.tx.exec(`
		WITH stale AS (
			SELECT id, attempt < greatest(max_attempts, 1 + $2::integer) AS again FROM river_job
			WHERE state = 'running' AND attempted_at < now() - make_interval(secs => $1)
			  AND NOT EXISTS (SELECT FROM leases l WHERE l.job_id = river_job.id AND l.expires_at > now())
			FOR UPDATE SKIP LOCKED)
		UPDATE river_job j SET state = CASE WHEN again THEN 'available' ELSE 'discarded' END::river_job_state,
			max_attempts = greatest(max_attempts, attempt + again::integer), finalized_at = CASE WHEN NOT again THEN now() END
		FROM stale WHERE j.id = stale.id`, grace.Seconds(), extra)
}
