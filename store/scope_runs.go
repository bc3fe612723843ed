package store

import (
	"tenure/core/rules/evaluation"
	"tenure/core/rules/listing"
)

// ScopeRuns reads and writes the groups of runs that scopes make.
type ScopeRuns struct{ tx *Tx }

// ScopeRuns returns the queries on runs of scopes.
func (tx *Tx) ScopeRuns() ScopeRuns { return ScopeRuns{tx} }

const (
	scopeRunColumns = `
		g.id, g.scope, g.suite, g.inherit, g.seed, g.requested_by, g.created_at, (
			SELECT count(*) FROM runs WHERE scope_run_id = g.id) AS runs,
		(SELECT count(*) FROM runs WHERE scope_run_id = g.id AND status NOT IN ('queued', 'running')) AS finished,
		(SELECT count(*) FROM runs WHERE scope_run_id = g.id AND gate = 'block') AS blocked`
	scopeRunSource = `scope_runs g WHERE g.workspace_id = $1`
)

// Create stores a group that has no members yet, and returns its id.
func (s ScopeRuns) Create(group evaluation.ScopeRun) (int64, error) {
	return value[int64](s.tx, `
		INSERT INTO scope_runs (workspace_id, scope, suite, inherit, seed, requested_by, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7) RETURNING id`,
		group.Scope, group.Suite, group.Inherit, group.Seed, group.RequestedBy, s.tx.Now)
}

// SetMembers stores what a group set out to run.
func (s ScopeRuns) SetMembers(id int64, members []evaluation.ScopeMember) error {
	return s.tx.exec(`UPDATE scope_runs SET members = $3 WHERE workspace_id = $1 AND id = $2`, id, jsonb{members})
}

// Get returns a group with its members.
func (s ScopeRuns) Get(id int64) (evaluation.ScopeRun, error) {
	return get[evaluation.ScopeRun](s.tx, "such run of a scope", `
		SELECT `+scopeRunColumns+`, g.members FROM `+scopeRunSource+` AND g.id = $2`, id)
}

// List returns a page of groups without their members, newest first.
func (s ScopeRuns) List(page listing.Request) (listing.Page[evaluation.ScopeRun], error) {
	idOf := func(group evaluation.ScopeRun) int64 { return group.ID }
	return newestFirst(s.tx, page, idOf, "g.id", scopeRunColumns, scopeRunSource)
}
