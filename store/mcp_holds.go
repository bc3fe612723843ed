package store

import "time"

// MCPHolds reads and writes the gateway's notes of calls that a later message can refer to.
type MCPHolds struct{ tx *Tx }

// MCPHolds returns the queries on holds.
func (tx *Tx) MCPHolds() MCPHolds { return MCPHolds{tx} }

// Add stores a note under a key.
func (s MCPHolds) Add(key, note string) error {
	return s.tx.exec(`INSERT INTO mcp_holds (workspace_id, key, note, created_at) VALUES ($1, $2, $3, $4)`, key, note, s.tx.Now)
}

// Has reports whether a key has a note.
func (s MCPHolds) Has(key, note string) (bool, error) {
	return value[bool](s.tx, `
		SELECT EXISTS (SELECT FROM mcp_holds WHERE workspace_id = $1 AND key = $2 AND note = $3)`, key, note)
}

// Take removes one note of a key, or all if note is empty. It returns one of those that were added after a moment, if any was.
func (s MCPHolds) Take(key, note string, after time.Time) (string, error) {
	return value[string](s.tx, `
		WITH taken AS (DELETE FROM mcp_holds WHERE workspace_id = $1 AND key = $2 AND $3 IN ('', note) RETURNING note, created_at)
		SELECT coalesce(max(note), '') FROM taken WHERE created_at > $4`, key, note, after)
}

// Forget removes the holds from before a moment.
func (s MCPHolds) Forget(before time.Time) error {
	return s.tx.exec(`DELETE FROM mcp_holds WHERE workspace_id = $1 AND created_at < $2`, before)
}
