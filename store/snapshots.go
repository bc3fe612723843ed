package store

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"time"

	"tenure/core/formats/snapshot"
	"tenure/core/rules/fault"
)

// keptSnapshots is how many of a workspace's snapshots keep their file.
const keptSnapshots = 5

// Snapshots keeps a workspace's snapshots, and whether it is asleep.
type Snapshots struct{ tx *Tx }

// Snapshots returns the queries on snapshots.
func (tx *Tx) Snapshots() Snapshots { return Snapshots{tx} }

// FallAsleep marks the workspace as asleep, and reports whether it was awake.
func (s Snapshots) FallAsleep() (bool, error) {
	return s.tx.affectsAny(`UPDATE workspaces SET asleep_since = $2 WHERE id = $1 AND asleep_since IS NULL`, s.tx.Now)
}

// WakeUp marks the workspace as awake, and reports whether it was asleep.
func (s Snapshots) WakeUp() (bool, error) {
	return s.tx.affectsAny(`
		UPDATE workspaces SET asleep_since = NULL, woke_at = $2 WHERE id = $1 AND asleep_since IS NOT NULL`, s.tx.Now)
}

// LastWoke is when the workspace last woke or, if it never has, when it got its first policy.
func (s Snapshots) LastWoke() (time.Time, error) {
	return value[time.Time](s.tx, `
		SELECT coalesce(woke_at, (SELECT min(created_at) FROM policies WHERE workspace_id = $1)) FROM workspaces WHERE id = $1`)
}

// Add stores a snapshot with its file, drops the files of old ones, and returns its id.
func (s Snapshots) Add(taken snapshot.Snapshot, file []byte) (int64, error) {
	packed, err := pack(file)
	if err != nil {
		return 0, err
	}
	return value[int64](s.tx, `
		WITH dropped AS (
			UPDATE snapshots SET file = NULL WHERE id IN (
				SELECT id FROM snapshots WHERE workspace_id = $1 AND file IS NOT NULL ORDER BY id DESC OFFSET $7))
		INSERT INTO snapshots (workspace_id, taken_by, checksum, bytes, summary, file) VALUES ($1, $2, $3, $4, $5, $6)
		RETURNING id`,
		taken.TakenBy, taken.Checksum, taken.Bytes, jsonb{taken.Summary}, packed, keptSnapshots-1)
}

func pack(file []byte) ([]byte, error) {
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := packer.Write(file); err != nil {
		return nil, err
	}
	err := packer.Close()
	return packed.Bytes(), err
}

// ReplaceFile gives a snapshot another file. A row without one keeps the old checksum, so that a copy is still known.
func (s Snapshots) ReplaceFile(id int64, checksum string, file []byte) error {
	packed, err := pack(file)
	if err != nil {
		return err
	}
	return s.tx.exec(`
		WITH remembered AS (
			INSERT INTO snapshots (workspace_id, taken_by, checksum, bytes, summary)
			SELECT workspace_id, taken_by, checksum, bytes, summary FROM snapshots WHERE workspace_id = $1 AND id = $2)
		UPDATE snapshots SET checksum = $3, bytes = $4, file = $5 WHERE workspace_id = $1 AND id = $2`,
		id, checksum, len(file), packed)
}

// Kept lists the snapshots that have their file, newest first.
func (s Snapshots) Kept() ([]snapshot.Snapshot, error) {
	return list[snapshot.Snapshot](s.tx, `
		SELECT id, taken_by, checksum, bytes, summary FROM snapshots WHERE workspace_id = $1 AND file IS NOT NULL
		ORDER BY id DESC`)
}

// File returns a snapshot's file. One that is damaged is an Invalid fault.
func (s Snapshots) File(id int64) (file []byte, err error) {
	packed, err := get[[]byte](s.tx, fmt.Sprintf("snapshot %d", id), `
		SELECT file FROM snapshots WHERE workspace_id = $1 AND id = $2 AND file IS NOT NULL`, id)
	if err != nil {
		return nil, err
	}
	corrupt := fault.New(fault.Invalid, "the stored snapshot is cut off or corrupt")
	unpacker, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, corrupt
	}
	file, err = io.ReadAll(unpacker)
	if err != nil {
		return nil, corrupt
	}
	return file, nil
}

// IsOwn reports whether this workspace took the snapshot that has the checksum.
func (s Snapshots) IsOwn(checksum string) (bool, error) {
	return value[bool](s.tx, `SELECT EXISTS (SELECT FROM snapshots WHERE workspace_id = $1 AND checksum = $2)`, checksum)
}

// UndoneImports lists the ids of the imports that have been undone.
func (s Snapshots) UndoneImports() ([]int64, error) {
	return list[int64](s.tx, `SELECT id FROM imports WHERE workspace_id = $1 AND status = 'undone'`)
}
