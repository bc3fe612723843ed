package store

import (
	"time"

	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
)

// Imports reads and writes imports, and the files that wait for a preview to be confirmed.
type Imports struct{ tx *Tx }

// Imports returns the queries on imports.
func (tx *Tx) Imports() Imports { return Imports{tx} }

const (
	importColumns = `id, file_name, format, status, created_by, created_at, accepted, duplicates, rejected_count, finished_at,
		problem, progress, cancelled, keep_clashes, clashes, refused_failures, refused_successes`
	// An upload has no format until all of it has arrived, and nobody sees it before then.
	arrivedImports = `imports WHERE workspace_id = $1 AND format <> ''`
	selectImport   = `SELECT ` + importColumns + `, rejected FROM ` + arrivedImports + ` AND id = $2`
)

// List returns a page of imports without their refused rows, newest first.
func (s Imports) List(page listing.Request) (listing.Page[fleet.Import], error) {
	idOf := func(r fleet.Import) int64 { return r.ID }
	return newestFirst(s.tx, page, idOf, "id", importColumns+`, '[]'::jsonb AS rejected`, arrivedImports)
}

// Get returns an import.
func (s Imports) Get(id int64) (fleet.Import, error) {
	return get[fleet.Import](s.tx, "such import", selectImport, id)
}

// Lock locks an import and returns it. This lock comes before all others.
func (s Imports) Lock(id int64) (fleet.Import, error) {
	return get[fleet.Import](s.tx, "such import", selectImport+` FOR NO KEY UPDATE`, id)
}

// Create stores a new import and returns it.
func (s Imports) Create(i fleet.Import) (fleet.Import, error) {
	return value[fleet.Import](s.tx, `
		INSERT INTO imports (workspace_id, file_name, format, status, created_by, created_at, keep_clashes)
		VALUES ($1, $2, $3, $4, $5, $6, $7)
		RETURNING `+importColumns+`, rejected`, i.FileName, i.Format, i.Status, i.CreatedBy, s.tx.Now, i.KeepClashes)
}

// Update stores all that can change of a locked import.
func (s Imports) Update(r fleet.Import) error {
	return s.tx.change(
		"such import",
		`
		UPDATE imports SET format = $3, status = $4, created_by = $5, accepted = $6, duplicates = $7,
		       rejected = coalesce($8::jsonb, '[]'), rejected_count = $9, finished_at = $10, problem = $11, progress = $12,
		       cancelled = $13, keep_clashes = $14, clashes = $15, refused_failures = $16, refused_successes = $17
		WHERE workspace_id = $1 AND id = $2`,
		r.ID,
		r.Format,
		r.Status,
		r.CreatedBy,
		r.Accepted,
		r.Duplicates,
		jsonb{r.Rejected},
		r.RejectedCount,
		r.FinishedAt,
		r.Problem,
		r.Progress,
		r.Cancelled,
		r.KeepClashes,
		r.Clashes,
		r.RefusedFailures,
		r.RefusedSuccesses,
	)
}

// Agents counts an import's episodes by agent.
func (s Imports) Agents(id int64) ([]fleet.ImportedAgent, error) {
	return list[fleet.ImportedAgent](s.tx, `
		SELECT a.name, e.episodes, e.scored, e.successes FROM (
			SELECT agent_id, count(*) AS episodes, count(*) FILTER (WHERE usable) AS scored,
			       count(*) FILTER (WHERE usable AND success) AS successes
			FROM episodes WHERE workspace_id = $1 AND import_id = $2 GROUP BY agent_id) e
		JOIN agents a ON a.id = e.agent_id ORDER BY a.name`, id)
}

// AddChunk stores a part of an uploaded file. Positions count from 0.
func (s Imports) AddChunk(id int64, position int, bytes []byte) error {
	return s.tx.exec(`
		INSERT INTO import_chunks (workspace_id, import_id, position, bytes) VALUES ($1, $2, $3, $4)`, id, position, bytes)
}

// Chunk returns a part of an uploaded file.
func (s Imports) Chunk(id int64, position int) ([]byte, error) {
	return get[[]byte](s.tx, "uploaded file any more", `
		SELECT bytes FROM import_chunks WHERE workspace_id = $1 AND import_id = $2 AND position = $3`, id, position)
}

// FileSize is that of an uploaded file, in bytes. It is 0 once the file has gone.
func (s Imports) FileSize(id int64) (int64, error) {
	return value[int64](s.tx, `
		SELECT coalesce(sum(octet_length(bytes)), 0) FROM import_chunks WHERE workspace_id = $1 AND import_id = $2`, id)
}

// DeleteFile removes an import's file, and the job that reads it.
func (s Imports) DeleteFile(id int64) error {
	return s.tx.exec(`
		WITH job AS (DELETE FROM import_jobs WHERE workspace_id = $1 AND import_id = $2)
		DELETE FROM import_chunks WHERE workspace_id = $1 AND import_id = $2`, id)
}

// DeleteStaged removes an upload that has not been confirmed.
func (s Imports) DeleteStaged(id int64) error {
	return s.tx.change("such upload waiting", `DELETE FROM imports WHERE workspace_id = $1 AND id = $2 AND status = 'staged'`, id)
}

// DeleteStale removes the files uploaded before a time, and the imports of those that were never confirmed.
func (s Imports) DeleteStale(before time.Time) error {
	err := s.tx.exec(`
		DELETE FROM imports WHERE workspace_id = $1 AND status = 'staged' AND created_at < $2`, before)
	if err != nil {
		return err
	}
	// A file confirmed in its last minutes may still be being read, and a job removes its own.
	return s.tx.exec(`
		DELETE FROM import_chunks WHERE workspace_id = $1 AND import_id IN (
			SELECT id FROM imports WHERE workspace_id = $1 AND created_at < $2 AND progress IS NULL)`,
		before.Add(-time.Hour))
}
