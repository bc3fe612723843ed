package store

import (
	"tenure/core/rules/listing"
	"tenure/core/rules/permit"
)

// Calls keeps what agents have asked to do.
type Calls struct{ tx *Tx }

// Calls returns the queries on calls.
func (tx *Tx) Calls() Calls { return Calls{tx} }

// Add stores calls, no two of which have the same id. One that is stored already takes the later answer.
func (s Calls) Add(calls []permit.Call) error {
	type c = permit.Call
	return s.tx.exec(`
		INSERT INTO calls AS c (workspace_id, agent_id, call_id, at, action, via, arguments, episode_id, trace_id, class,
		                        decision, reason, approval_id, permission_id)
		SELECT $1, given.* FROM unnest(
			$2::bigint[], $3::text[], $4::timestamptz[], $5::text[], $6::text[], $7::text[], $8::text[], $9::text[],
			$10::text[], $11::text[], $12::text[], $13::bigint[], $14::bigint[]) AS given (agent_id)
		WHERE (SELECT true FROM agents a WHERE a.id = given.agent_id) -- it may have been removed since
		ON CONFLICT (agent_id, call_id) DO UPDATE
			SET at = excluded.at, class = excluded.class, decision = excluded.decision, reason = excluded.reason
			WHERE excluded.at >= c.at AND c.decision <> 'allow'`,
		column(calls, func(c *c) int64 { return c.AgentID }),
		column(calls, func(c *c) string { return c.CallID }),
		column(calls, func(c *c) string { return timestampText(c.At) }),
		column(calls, func(c *c) string { return c.Action }),
		column(calls, func(c *c) string { return c.Via }),
		column(calls, func(c *c) string { return c.Arguments }),
		column(calls, func(c *c) string { return c.EpisodeID }),
		column(calls, func(c *c) string { return c.TraceID }),
		column(calls, func(c *c) string { return string(c.Class) }),
		column(calls, func(c *c) string { return string(c.Decision) }),
		column(calls, func(c *c) string { return c.Reason }),
		column(calls, func(c *c) *int64 { return c.ApprovalID }),
		column(calls, func(c *c) *int64 { return c.PermissionID }))
}

// SetError gives an allowed call its error. It is NotFound for any other.
func (s Calls) SetError(agent, callID, message string) error {
	return s.tx.change("allowed call with this call_id", `
		UPDATE calls c SET error = $4 FROM agents a
		WHERE a.workspace_id = $1 AND a.name = $2 AND c.agent_id = a.id AND c.call_id = $3 AND c.decision = 'allow'`,
		agent, callID, message)
}

// List returns a page of an agent's calls, newest first.
func (s Calls) List(agentID int64, filter permit.CallFilter, page listing.Request) (listing.Page[permit.Call], error) {
	var where conditions
	where.and(`?::timestamptz IS NOT NULL`, s.tx.Now) // binds $2, for the status of a request
	where.and(`c.agent_id = ?`, agentID)
	where.andIf(filter.Action != "", `c.action = ?`, filter.Action)
	where.andIf(filter.Outcome == "error", `c.error <> ''`)
	where.andIf(filter.Outcome != "" && filter.Outcome != "error", `c.decision = ?`, filter.Outcome)
	const columns = `c.id, c.call_id, c.at, c.action, c.via, c.arguments, c.episode_id, c.trace_id, c.class, c.decision,
		c.reason, c.error, c.approval_id, c.permission_id,
		(SELECT ` + approvalStatus + ` FROM approvals r WHERE r.id = c.approval_id) AS request_status`
	idOf := func(call permit.Call) int64 { return call.ID }
	return newestFirst(s.tx, page, idOf, "c.id", columns, `calls c WHERE c.workspace_id = $1`+where.sql, where.args...)
}

// Trim removes all but each agent's newest calls, and all but the unnamed actions that were last asked for.
func (s Calls) Trim(keep int) error {
	return s.tx.exec(`
		WITH forgotten AS (
			DELETE FROM unnamed_actions WHERE workspace_id = $1 AND last_at < (
				SELECT last_at FROM unnamed_actions WHERE workspace_id = $1 ORDER BY last_at DESC OFFSET $2 LIMIT 1))
		DELETE FROM calls c USING agents a, LATERAL (
			SELECT id FROM calls WHERE agent_id = a.id ORDER BY id DESC OFFSET $2 LIMIT 1) newest_to_go
		WHERE a.workspace_id = $1 AND c.agent_id = a.id AND c.id <= newest_to_go.id`, keep)
}

// CountUnnamed adds to the counts of unnamed actions, no two of which are the same.
func (s Calls) CountUnnamed(unnamed []permit.Unnamed) error {
	return s.tx.exec(`
		INSERT INTO unnamed_actions AS u (workspace_id, action, command, via, annotations, count, last_at)
		SELECT $1, action, coalesce(command, ''), via, annotations, count, last_at FROM jsonb_to_recordset($2)
			AS given (action text, command text, via text, annotations jsonb, count bigint, last_at timestamptz)
		ORDER BY 2, 3
		ON CONFLICT (workspace_id, action, command) DO UPDATE SET via = excluded.via, annotations = excluded.annotations,
			count = u.count + excluded.count,
			last_at = CASE WHEN excluded.count = 0 AND u.count > 0 THEN u.last_at ELSE greatest(u.last_at, excluded.last_at) END`, jsonb{unnamed})
}

// Unnamed lists what has been asked for while the policy did not name it, most asked for first, and then the
// other tools of MCP servers.
func (s Calls) Unnamed() ([]permit.Unnamed, error) {
	return list[permit.Unnamed](s.tx, `
		SELECT * FROM (
			SELECT DISTINCT ON (action, command) * FROM (
				SELECT action, command, via, annotations, count, last_at FROM unnamed_actions WHERE workspace_id = $1
				UNION ALL
				SELECT tool.key, '', name, tool.value, 0, created_at FROM mcp_servers, jsonb_each(tools) tool
				WHERE workspace_id = $1) known
			ORDER BY action, command, count DESC, via) once
		ORDER BY count DESC, action, command`)
}
