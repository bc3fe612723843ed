package store

import (
	"slices"

	"tenure/core/rules/evaluation"
	"tenure/core/rules/harness"
)

// RunClaim is a worker's hold on a run.
type RunClaim struct {
	RequestKey string
	// Attempts counts the workers that took the run since it last made progress, this one too.
	Attempts int
}

// Claim gives an unfinished run to a worker. It returns nil if the run has ended, or another worker holds it.
func (s Runs) Claim(id int64, worker string) (*RunClaim, error) {
	return find[RunClaim](s.tx, `
		UPDATE runs r SET status = 'running', started_at = coalesce(started_at, $4), attempts = attempts + 1, worker = $3
		WHERE workspace_id = $1 AND id = $2 AND status IN ('queued', 'running') AND NOT `+alive("r.worker")+`
		RETURNING request_key, attempts`, id, worker, s.tx.Now)
}

// IsClaimedBy reports whether a run is still a worker's.
func (s Runs) IsClaimedBy(id int64, worker string) (bool, error) {
	return value[bool](s.tx, `SELECT EXISTS (SELECT FROM runs WHERE workspace_id = $1 AND id = $2 AND worker = $3)`, id, worker)
}

// LockClaimed locks a run, and fills in only what says whom it tests. It returns nil if the run is no longer this worker's.
func (s Runs) LockClaimed(id int64, worker string) (*evaluation.Run, error) {
	return find[evaluation.Run](s.tx, `
		SELECT agent_id, agent_version, agent_model, candidate, endpoint, participants FROM runs
		WHERE workspace_id = $1 AND id = $2 AND worker = $3 FOR NO KEY UPDATE`, id, worker)
}

// Release lets the next worker take a run at once, and does not count this one's attempt.
func (s Runs) Release(id int64, worker string) error {
	return s.tx.exec(`
		UPDATE runs SET worker = NULL, attempts = greatest(0, attempts - 1)
		WHERE workspace_id = $1 AND id = $2 AND worker = $3`, id, worker)
}

// AbandonedRun is an unfinished run with neither a worker nor a job.
type AbandonedRun struct{ WorkspaceID, ID int64 }

// LockAbandoned lists the abandoned runs of every workspace.
func (s Runs) LockAbandoned() ([]AbandonedRun, error) {
	return list[AbandonedRun](s.tx.unbound(), `
		SELECT workspace_id, id FROM runs r
		WHERE status IN ('queued', 'running') AND NOT `+alive("r.worker")+` AND NOT `+hasJob("run", "r.id")+`
		ORDER BY id FOR NO KEY UPDATE SKIP LOCKED`)
}

// AddBatch saves the answers that a run got from its call number first on.
func (s Runs) AddBatch(id int64, first int, answers []harness.RecordedAnswer) error {
	return s.tx.exec(`INSERT INTO run_batches (workspace_id, run_id, first_call, answers) VALUES ($1, $2, $3, $4)`,
		id, first, jsonb{answers})
}

// SetSaved stores how many of a run's calls are saved. That is progress, so its earlier attempts no longer count.
func (s Runs) SetSaved(id int64, calls int) error {
	return s.tx.exec(`UPDATE runs SET calls_done = greatest(calls_done, $3), attempts = 1 WHERE workspace_id = $1 AND id = $2`,
		id, calls)
}

// SetProgress stores how many of a run's calls have ended, if the run is still a worker's.
func (s Runs) SetProgress(id int64, worker string, calls int) error {
	return s.tx.exec(`
		UPDATE runs SET calls_done = greatest(calls_done, $4) WHERE workspace_id = $1 AND id = $2 AND worker = $3`,
		id, worker, calls)
}

// SetFirstS1 saves an answer ahead of its batch, unless the run has one.
func (s Runs) SetFirstS1(id int64, answer harness.PlacedAnswer) error {
	return s.tx.exec(`UPDATE runs SET first_s1 = $3 WHERE workspace_id = $1 AND id = $2 AND first_s1 IS NULL`, id, jsonb{answer})
}

// Saved returns what an unfinished run has saved.
func (s Runs) Saved(id int64) (saved harness.SavedAnswers, err error) {
	saved.FirstS1, err = find[harness.PlacedAnswer](s.tx, `
		SELECT (first_s1->>'call')::integer AS call, first_s1->'answer' AS answer FROM runs
		WHERE workspace_id = $1 AND id = $2 AND first_s1 IS NOT NULL`, id)
	if err != nil {
		return saved, err
	}
	batches, err := list[[]harness.RecordedAnswer](s.tx, `
		SELECT answers FROM run_batches WHERE workspace_id = $1 AND run_id = $2 ORDER BY first_call`, id)
	if err != nil {
		return saved, err
	}
	saved.InOrder = slices.Concat(batches...)
	return saved, nil
}
