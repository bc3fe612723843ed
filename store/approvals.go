package store

import (
	"github.com/lib/pq"

	"tenure/core/rules/approval"
	"tenure/core/rules/listing"
)

// Approvals reads and writes the queue of requests.
type Approvals struct{ tx *Tx }

// Approvals returns the queries on requests.
func (tx *Tx) Approvals() Approvals { return Approvals{tx} }

// In these, $2 is the time: a request expires at its moment, whether or not that has been written down yet.
// An alarm does not expire, since that would lift its agent's restriction for want of a decision.
const (
	isOverdue       = `r.status = 'pending' AND r.expires_at <= $2 AND NOT r.alarm`
	approvalStatus  = `CASE WHEN ` + isOverdue + ` THEN 'expired' ELSE r.status END`
	approvalColumns = `
		r.id, r.action_type, r.agent_id, a.name AS agent, r.subject, r.title, r.description, r.risk_level, r.policy_version,
		r.requested_by, r.requester_id, r.created_at, r.expires_at, r.decided_by, r.decided_at, r.reason, r.alarm,
		r.arguments, r.tool_call, r.used_at, ` + approvalStatus + ` AS status`
	approvalSource = `approvals r LEFT JOIN agents a ON a.id = r.agent_id WHERE r.workspace_id = $1`
	selectApproval = `SELECT ` + approvalColumns + `, r.evidence, r.reasons FROM ` + approvalSource
	stillPending   = ` AND r.status = 'pending' AND (r.expires_at > $2 OR r.alarm)`
)

// Create stores a pending request and returns its id.
func (s Approvals) Create(r approval.Approval) (int64, error) {
	return value[int64](s.tx, `
		INSERT INTO approvals (workspace_id, action_type, agent_id, subject, title, description, risk_level, evidence,
		                       policy_version, requested_by, requester_id, created_at, expires_at, status, reasons, alarm,
		                       arguments, tool_call, call_kind)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, (SELECT id FROM users WHERE id = $11), $12, $13, 'pending', $14, $15,
		        $16, $17, nullif($18, ''))
		RETURNING id`,
		r.ActionType, r.AgentID, r.Subject, r.Title, r.Description, r.RiskLevel, jsonb{r.Evidence}, r.PolicyVersion,
		r.RequestedBy, r.RequesterID, s.tx.Now, r.ExpiresAt, jsonb{r.Reasons}, r.Alarm, r.Arguments, r.ToolCall, r.CallKind)
}

// UpdateReasons stores the reasons of a locked request to demote, with all that follows from them.
func (s Approvals) UpdateReasons(r approval.Approval) error {
	return s.tx.exec(`
		UPDATE approvals SET reasons = $3, alarm = $4, title = $5, description = $6, evidence = $7, requested_by = $8,
		       requester_id = (SELECT id FROM users WHERE id = $9)
		WHERE workspace_id = $1 AND id = $2`,
		r.ID, jsonb{r.Reasons}, r.Alarm, r.Title, r.Description, jsonb{r.Evidence}, r.RequestedBy, r.RequesterID)
}

// Get returns a request with its evidence.
func (s Approvals) Get(id int64) (approval.Approval, error) {
	return get[approval.Approval](s.tx, "such request", selectApproval+` AND r.id = $3`, s.tx.Now, id)
}

// Lock is Get, and keeps anyone else from ending the request meanwhile.
func (s Approvals) Lock(id int64) (approval.Approval, error) {
	return get[approval.Approval](s.tx, "such request", selectApproval+` AND r.id = $3 FOR NO KEY UPDATE OF r`, s.tx.Now, id)
}

// LockPending locks and lists the pending requests of some kinds about some agents.
func (s Approvals) LockPending(agentIDs []int64, kinds ...approval.ActionType) ([]approval.Approval, error) {
	return list[approval.Approval](s.tx, selectApproval+stillPending+`
		AND r.agent_id = ANY($3) AND r.action_type = ANY($4) ORDER BY r.id FOR NO KEY UPDATE OF r`,
		s.tx.Now, pq.Array(agentIDs), pq.Array(kinds))
}

// LockOverdue locks and lists the requests that have expired and are still stored as pending.
func (s Approvals) LockOverdue() ([]approval.Approval, error) {
	return list[approval.Approval](s.tx, `SELECT `+approvalColumns+` FROM `+approvalSource+`
		AND `+isOverdue+` ORDER BY r.id FOR NO KEY UPDATE OF r`, s.tx.Now)
}

// End stores how a locked request ended.
func (s Approvals) End(r approval.Approval) error {
	return s.tx.exec(`
		UPDATE approvals SET status = $3, decided_by = $4, decided_at = $5, reason = $6 WHERE workspace_id = $1 AND id = $2`,
		r.ID, r.Status, r.DecidedBy, r.DecidedAt, r.Reason)
}

// List returns a page of requests without their evidence, newest first.
func (s Approvals) List(filter approval.Filter, page listing.Request) (listing.Page[approval.Approval], error) {
	start, end, err := filter.Bounds(s.tx.Workspace.Zone())
	if err != nil {
		return listing.Page[approval.Approval]{}, err
	}
	var where conditions
	where.and(`?::timestamptz IS NOT NULL`, s.tx.Now) // binds $2 for the count, which has no status column
	where.andIf(filter.Status != "", approvalStatus+` = ?`, filter.Status)
	where.andIf(filter.ActionType != "", `r.action_type = ?`, filter.ActionType)
	where.andIf(filter.Agent != "", `a.name = ?`, filter.Agent)
	where.andIf(start != nil, `coalesce(r.decided_at, r.created_at) >= ?`, start)
	where.andIf(end != nil, `coalesce(r.decided_at, r.created_at) < ?`, end)
	if err := where.search(filter.Search, "request", "r.id", "r.title", "r.arguments", "a.name"); err != nil {
		return listing.Page[approval.Approval]{}, err
	}
	if filter.MostUrgentFirst {
		return s.byUrgency(where, page)
	}
	idOf := func(r approval.Approval) int64 { return r.ID }
	return newestFirst(s.tx, page, idOf, "r.id", approvalColumns, approvalSource+where.sql, where.args...)
}

// urgency is the order in which to take requests: tool calls, whose callers are held up, then the riskiest, then alarms,
// then the soonest to expire.
const urgency = ` ORDER BY r.tool_call DESC, array_position(ARRAY['high', 'medium', 'low'], r.risk_level),
	r.alarm DESC, r.expires_at, r.id`

func (s Approvals) byUrgency(where conditions, page listing.Request) (listing.Page[approval.Approval], error) {
	total, err := value[int](s.tx, `SELECT count(*) FROM `+approvalSource+where.sql, where.args...)
	if err != nil {
		return listing.Page[approval.Approval]{}, err
	}
	query := `SELECT ` + approvalColumns + ` FROM ` + approvalSource + where.sql + urgency
	return byOffset[approval.Approval](s.tx, page, total, query, where.args...)
}

// Waiting lists the most urgent pending requests.
func (s Approvals) Waiting(limit int) ([]approval.Approval, error) {
	return list[approval.Approval](s.tx, `SELECT `+approvalColumns+` FROM `+approvalSource+stillPending+urgency+` LIMIT $3`,
		s.tx.Now, limit)
}

// CountPending is the number of requests that wait for a decision.
func (s Approvals) CountPending() (int, error) {
	return value[int](s.tx, `SELECT count(*) FROM approvals r WHERE r.workspace_id = $1`+stillPending, s.tx.Now)
}

// AddComment stores a remark on a request.
func (s Approvals) AddComment(id int64, comment approval.Comment) error {
	return s.tx.exec(`INSERT INTO approval_comments (workspace_id, approval_id, author, text, at) VALUES ($1, $2, $3, $4, $5)`,
		id, comment.Author, comment.Text, comment.At)
}

// Comments lists the remarks on a request, oldest first.
func (s Approvals) Comments(id int64) ([]approval.Comment, error) {
	return list[approval.Comment](s.tx, `
		SELECT author, text, at FROM approval_comments WHERE workspace_id = $1 AND approval_id = $2 ORDER BY id`, id)
}

// AgentsWithPending lists the ids of the agents that a request of some kind is waiting on.
func (s Approvals) AgentsWithPending(kinds ...approval.ActionType) ([]int64, error) {
	return list[int64](s.tx, `
		SELECT r.agent_id FROM approvals r WHERE r.workspace_id = $1`+stillPending+` AND r.action_type = ANY($3)`,
		s.tx.Now, pq.Array(kinds))
}

// Latest returns the newest request of a kind about an agent and a subject, or nil. agentID is nil for one about no agent.
func (s Approvals) Latest(kind approval.ActionType, agentID *int64, subject string) (*approval.Approval, error) {
	about := ` AND r.agent_id = $5`
	if agentID == nil {
		about = ` AND r.agent_id IS NULL AND $5::bigint IS NULL`
	}
	return find[approval.Approval](
		s.tx,
		selectApproval+` AND r.action_type = $3 AND r.subject = $4`+about+` ORDER BY r.id DESC LIMIT 1`,
		s.tx.Now,
		kind,
		subject,
		agentID,
	)
}

// CountPendingOf is the number of pending requests of a kind about an agent.
func (s Approvals) CountPendingOf(kind approval.ActionType, agentID int64) (int, error) {
	return value[int](s.tx, `
		SELECT count(*) FROM approvals r WHERE r.workspace_id = $1`+stillPending+` AND r.action_type = $3 AND r.agent_id = $4`,
		s.tx.Now, kind, agentID)
}
