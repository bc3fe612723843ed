package store

import "tenure/core/formats/importer"

// ImportJob is a worker's turn at a confirmed upload.
type ImportJob struct {
	WorkspaceID int64
	ImportID    int64
	Choices     importer.Choices
	Worker      string
	// Stalls counts the turns since a row was last stored, with this one.
	Stalls int
}

// AddJob leaves an import to the workers.
func (s Imports) AddJob(id int64, choices importer.Choices) error {
	return s.tx.exec(`INSERT INTO import_jobs (workspace_id, import_id, choices) VALUES ($1, $2, $3)`, id, jsonb{choices})
}

// ClaimJob starts a turn. It is nil if the import has closed, or another worker holds it.
func (s Imports) ClaimJob(id int64, worker string) (*ImportJob, error) {
	return find[ImportJob](s.tx, `
		UPDATE import_jobs i SET worker = $3, stalls = stalls + 1
		WHERE workspace_id = $1 AND import_id = $2 AND NOT `+alive("i.worker")+`
		RETURNING workspace_id, import_id, choices, worker, stalls`, id, worker)
}

// IsClaimed reports whether an import is still its turn's. Under the import's lock, it stays so.
func (s Imports) IsClaimed(job ImportJob) (bool, error) {
	return value[bool](s.tx, `
		SELECT EXISTS (SELECT FROM import_jobs WHERE workspace_id = $1 AND import_id = $2 AND worker = $3)`,
		job.ImportID, job.Worker)
}

// AdvanceJob notes that a turn has stored rows. It reports false if the import is no longer this worker's.
func (s Imports) AdvanceJob(job ImportJob) (bool, error) {
	return s.tx.affectsAny(`
		UPDATE import_jobs SET stalls = 0 WHERE workspace_id = $1 AND import_id = $2 AND worker = $3`, job.ImportID, job.Worker)
}

// LockAbandoned lists, in every workspace, the confirmed uploads with neither a worker nor a queued job.
func (s Imports) LockAbandoned() ([]ImportJob, error) {
	return list[ImportJob](s.tx.unbound(), `
		SELECT workspace_id, import_id FROM import_jobs i
		WHERE NOT `+alive("i.worker")+` AND NOT `+hasJob("import", "i.import_id")+`
		ORDER BY import_id FOR NO KEY UPDATE SKIP LOCKED`)
}
