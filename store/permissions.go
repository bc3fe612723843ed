package store

import (
	"github.com/lib/pq"

	"tenure/core/rules/permit"
)

// Permissions keeps what agents have earned the right to do without asking.
type Permissions struct{ tx *Tx }

// Permissions returns the queries on earned permissions.
func (tx *Tx) Permissions() Permissions { return Permissions{tx} }

const permissionColumns = `id, agent_id, action, via, class, limits, approval_id, granted_by, granted_at, uses, ended_at, end_reason`

// Add stores a permission.
func (s Permissions) Add(p permit.Permission) error {
	return s.tx.exec(`
		INSERT INTO earned_permissions (workspace_id, agent_id, action, via, class, limits, approval_id, granted_by, granted_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		p.AgentID, p.Action, p.Via, p.Class, jsonb{p.Limits}, p.ApprovalID, p.GrantedBy, s.tx.Now)
}

// Holding lists an agent's permissions of one kind that have not ended.
func (s Permissions) Holding(agentID int64, kind permit.Kind) ([]permit.Permission, error) {
	return list[permit.Permission](s.tx, `
		SELECT `+permissionColumns+` FROM earned_permissions
		WHERE workspace_id = $1 AND agent_id = $2 AND action = $3 AND via = $4 AND class = $5 AND ended_at IS NULL ORDER BY id`,
		agentID, kind.Action, kind.Via, kind.Class)
}

// Of lists an agent's permissions, newest first: all that hold, and then the last few that have ended.
func (s Permissions) Of(agentID int64) ([]permit.Permission, error) {
	const ofAgent = `SELECT ` + permissionColumns + ` FROM earned_permissions WHERE workspace_id = $1 AND agent_id = $2`
	return list[permit.Permission](s.tx, `
		SELECT * FROM (`+ofAgent+` AND ended_at IS NULL UNION ALL (`+ofAgent+` AND ended_at IS NOT NULL ORDER BY id DESC LIMIT 10)) p
		ORDER BY ended_at IS NOT NULL, id DESC`, agentID)
}

// Get returns one of an agent's permissions.
func (s Permissions) Get(agentID, id int64) (permit.Permission, error) {
	return get[permit.Permission](s.tx, "such permission", `
		SELECT `+permissionColumns+` FROM earned_permissions WHERE workspace_id = $1 AND agent_id = $2 AND id = $3`, agentID, id)
}

// End ends a permission that holds. The caller holds its agent's lock.
func (s Permissions) End(id int64, reason string) error {
	return s.tx.exec(`UPDATE earned_permissions SET ended_at = $3, end_reason = $4 WHERE workspace_id = $1 AND id = $2`,
		id, s.tx.Now, reason)
}

// StartAfresh keeps the decisions made so far from counting towards any permission of an agent. It locks the agent.
func (s Permissions) StartAfresh(agentID int64) error {
	return s.tx.exec(`UPDATE agents SET earning_since = $3 WHERE workspace_id = $1 AND id = $2`, agentID, s.tx.Now)
}

// CountUses adds a use for each time that an id is listed.
func (s Permissions) CountUses(ids []int64) error {
	return s.tx.exec(`
		UPDATE earned_permissions p SET uses = uses + used.count
		FROM (SELECT id, count(*) FROM unnest($2::bigint[]) AS id GROUP BY id) used WHERE p.workspace_id = $1 AND p.id = used.id`,
		pq.Array(ids))
}

// earning matches the decided requests r of the agent $2 that count towards a permission of the kind $3. Those from before
// a permission of that kind was granted, refused or withdrawn do not: they have had their say.
const earning = `
	r.workspace_id = $1 AND r.agent_id = $2 AND r.call_kind = $3 AND r.status IN ('approved', 'rejected')
	AND r.decided_at > (
		SELECT greatest('-infinity', max(asked.decided_at), max(p.ended_at), (SELECT earning_since FROM agents WHERE id = $2))
		FROM approvals asked LEFT JOIN earned_permissions p ON p.agent_id = $2 AND p.approval_id = asked.id
		WHERE asked.agent_id = $2 AND asked.action_type = 'agent:permission' AND asked.subject = $3
		  AND asked.status IN ('approved', 'rejected'))`

// Decisions counts what reviewers have decided.
type Decisions struct{ Approved, Rejected int }

// CountDecisions counts the decisions that bear on a permission of one kind.
func (s Permissions) CountDecisions(agentID int64, kind permit.Kind) (Decisions, error) {
	return value[Decisions](s.tx, `
		SELECT count(*) FILTER (WHERE status = 'approved') AS approved, count(*) FILTER (WHERE status = 'rejected') AS rejected
		FROM approvals r WHERE `+earning, agentID, kind.Key())
}

// Decided lists the newest of those decisions.
func (s Permissions) Decided(agentID int64, kind permit.Kind, limit int) ([]permit.Decided, error) {
	return list[permit.Decided](s.tx, `
		SELECT id AS approval_id, status = 'approved' AS approved, decided_by AS by, decided_at AS at, arguments,
		       CASE WHEN NOT evidence->'action' ?| ARRAY['masked', 'erased', 'whole_bytes']
		             AND octet_length(evidence->'action'->>'details') <= $5 IS NOT FALSE
		            THEN evidence->'action'->'details' END AS details
		FROM (SELECT * FROM approvals r WHERE `+earning+` ORDER BY r.decided_at DESC LIMIT $4) newest ORDER BY decided_at DESC`,
		agentID, kind.Key(), limit, permit.MaxLimitedBytes)
}
