package store

import (
	"github.com/lib/pq"

	"tenure/core/fleet"
	"tenure/core/graduation"
	"tenure/core/policy"
)

// Assurance weighs agents' whole records, and keeps the sums of long ones so that only their newer episodes are read.
type Assurance struct{ tx *Tx }

// Assurance returns the queries on assurance.
func (tx *Tx) Assurance() Assurance { return Assurance{tx} }

// RecordSums cover an agent's episodes since its last change of level or version, up to the one that arrived last.
// An agent's episodes arrive under its lock, so none with a lower seq can still appear.
type RecordSums struct {
	AgentID int64
	Level   fleet.Level
	Wealth  graduation.Wealth
	// Basis is all that the sums rest on besides the arrival of episodes.
	Basis      string
	ThroughSeq int64
	Episodes   int
}

const (
	recordStart = `greatest(a.evidence_since, a.level_changed_at, a.woken_at)`
	recordBasis = `concat_ws(' ', (SELECT max(version) FROM policies WHERE workspace_id = $1), a.rewrites, ` + recordStart + `)`
)

// Sums weighs an agent's record for a level. The caller holds the agent's lock or reads one snapshot, and passes the policy in force.
// Whatever the agent itself left without a usable outcome could hide a failure, so it counts as one.
func (s Assurance) Sums(agentID int64, level fleet.Level, settings policy.Settings) (RecordSums, error) {
	found, err := value[struct {
		RecordSums
		KeptThrough int64
	}](s.tx, `
		SELECT a.id AS agent_id, $3 AS level, k.wealth, `+recordBasis+` AS basis, a.last_seq AS through_seq, a.episodes, coalesce(k.through_seq, 0) AS kept_through
		FROM agents a LEFT JOIN assurance_sums k ON k.agent_id = a.id AND k.level = $3 AND k.basis = `+recordBasis+`
		WHERE a.workspace_id = $1 AND a.id = $2`, agentID, level)
	if err != nil || found.KeptThrough == found.ThroughSeq {
		return found.RecordSums, err
	}
	var newer conditions
	newer.bind(agentID)
	newer.and(after(`(SELECT ` + recordStart + ` FROM agents a WHERE a.id = $2)`))
	newer.andIf(found.KeptThrough > 0, `e.seq > ? AND e.seq <= ?`, found.KeptThrough, found.ThroughSeq)
	record, err := list[graduation.Tally](s.tx, tally(`episodes e WHERE `+ofAgent+newer.sql+counted(hidesOutcome), hidesOutcome), newer.args...)
	if err == nil && found.KeptThrough == 0 { // a purge is a rewrite, so kept sums already hold what it left
		var purged []graduation.Tally
		purged, err = s.tx.Retention().record(agentID)
		record = append(record, purged...)
	}
	found.Wealth = found.Wealth.Plus(record, level, settings)
	return found.RecordSums, err
}

// Behind lists the active agents under a level that have at least so many episodes beyond their kept sums for it.
func (s Assurance) Behind(level fleet.Level, episodes int) ([]int64, error) {
	return list[int64](s.tx, `
		SELECT a.id FROM agents a LEFT JOIN assurance_sums k ON k.agent_id = a.id AND k.level = $2 AND k.basis = `+recordBasis+`
		WHERE a.workspace_id = $1 AND a.status = 'active' AND a.level = ANY($3) AND a.episodes - coalesce(k.episodes, 0) >= $4 ORDER BY a.id`,
		level, pq.Array(fleet.Levels[:level.Rank()]), episodes)
}

// Keep stores sums. It needs no lock: sums whose basis has passed are never used.
func (s Assurance) Keep(sums RecordSums) error {
	return s.tx.exec(`
		INSERT INTO assurance_sums (workspace_id, agent_id, level, basis, through_seq, episodes, wealth)
		SELECT $1, id, $3, $4, $5, $6, $7 FROM agents WHERE id = $2
		ON CONFLICT (agent_id, level) DO UPDATE SET basis = $4, through_seq = $5, episodes = $6, wealth = $7`,
		sums.AgentID, sums.Level, sums.Basis, sums.ThroughSeq, sums.Episodes, jsonb{sums.Wealth})
}
