package store

import (
	"time"

	"github.com/lib/pq"

	"tenure/core/rules/fleet"
	"tenure/core/rules/pruning"
	"tenure/core/rules/webhook"
)

// Retirements keeps what approved prunes did, and reads what came of them.
type Retirements struct{ tx *Tx }

// Retirements returns the queries on retirements.
func (tx *Tx) Retirements() Retirements { return Retirements{tx} }

// Belongings counts what offboarding an agent would have to see to now.
func (s Retirements) Belongings(agentID int64) (pruning.Belongings, error) {
	return value[pruning.Belongings](s.tx, `
		SELECT a.episodes, (SELECT jsonb_agg(t.id) FROM tasks t WHERE t.workspace_id = $1 AND `+queuedOfAgent+`) AS queued_tasks,
		       (SELECT count(*) FROM episodes e JOIN episode_narratives n USING (seq)
		           WHERE e.agent_id = $2 AND NOT e.benchmark AND n.narrative ? 'learnings') AS learnings,
		       (SELECT count(*) FROM tokens WHERE workspace_id = $1 AND agent_id = $2 AND revoked_at IS NULL) AS tokens,
		       (SELECT count(*) FROM webhooks WHERE workspace_id = $1 AND topics ? $3 AND NOT paused) AS webhooks
		FROM agents a WHERE a.workspace_id = $1 AND a.id = $2`, agentID, webhook.Statuses)
}

// Record notes that a locked agent is being retired, with its belongings as they are before that.
func (s Retirements) Record(approvalID int64, agent fleet.Agent) error {
	belongings, err := s.Belongings(agent.ID)
	if err != nil {
		return err
	}
	return s.tx.exec(`
		INSERT INTO retirements (workspace_id, approval_id, agent_id, team_id, retired_at, belongings, suspension)
		VALUES ($1, $2, $3, $4, $5, $6, CASE WHEN $7 THEN $8 END)`,
		approvalID, agent.ID, agent.TeamID, s.tx.Now, jsonb{belongings}, agent.Status == fleet.Suspended, agent.StatusReason)
}

// Restored is what a retirement had interrupted.
type Restored struct {
	// Suspension is the reason of the agent's suspension, or nil if it was active.
	Suspension *string
}

// Restore ends a locked agent's retirement. It returns nil for an agent that a snapshot brought in retired.
func (s Retirements) Restore(agentID int64) (*Restored, error) {
	return find[Restored](s.tx, `
		UPDATE retirements SET restored_at = $3 WHERE workspace_id = $1 AND agent_id = $2 AND restored_at IS NULL
		RETURNING suspension`, agentID, s.tx.Now)
}

// Since lists the retirements from a moment on, newest first.
func (s Retirements) Since(moment time.Time) ([]pruning.Retirement, error) {
	return list[pruning.Retirement](s.tx, `
		SELECT x.approval_id, x.agent_id, a.name AS agent, x.team_id, t.name AS team, r.decided_by, x.retired_at, x.restored_at,
		       x.belongings, r.evidence #> '{prune,assessment,handover,monthly_saving_usd}' AS expected_usd
		FROM retirements x JOIN agents a ON a.id = x.agent_id JOIN teams t ON t.id = x.team_id
		JOIN approvals r ON r.id = x.approval_id
		WHERE x.workspace_id = $1 AND x.retired_at >= $2 ORDER BY x.retired_at DESC, x.approval_id DESC`, moment)
}

// Progress reads what has become of a retirement's tasks and of its notice.
func (s Retirements) Progress(r pruning.Retirement) (pruning.Progress, error) {
	return value[pruning.Progress](s.tx, `
		SELECT (SELECT count(*) FROM tasks WHERE workspace_id = $1 AND id = ANY($2) AND status = 'blocked') AS blocked,
		       count(*) FILTER (WHERE status = 'delivered') AS delivered, count(*) FILTER (WHERE status = 'pending') AS sending,
		       count(*) FILTER (WHERE status = 'failed') AS undelivered
		FROM deliveries WHERE workspace_id = $1 AND created_at = $3 AND event->>'type' = 'agent.retired'
			AND (event #>> '{data,approval_id}')::bigint = $4`,
		pq.Array(r.Belongings.QueuedTasks), r.RetiredAt, r.ApprovalID)
}

// TeamDays sums by day, from a date on, the work of a retired agent and of today's members of the team that it left.
// Outages count for nothing, and nor does what is left of a purged day.
func (s Retirements) TeamDays(r pruning.Retirement, from time.Time) ([]pruning.TeamWork, error) {
	return list[pruning.TeamWork](s.tx, `
		SELECT date, sum(tasks) AS episodes, sum(graded) AS graded, sum(passed) AS passed, sum(tasks_priced) AS priced,
		       sum(tasks_cost_usd) AS cost_usd
		FROM work_days WHERE agent_id IN (SELECT id FROM agents WHERE workspace_id = $1 AND (team_id = $2 OR id = $3))
		  AND date >= greatest($4, (SELECT complete_from FROM retention WHERE workspace_id = $1))
		GROUP BY date ORDER BY date`, r.TeamID, r.AgentID, dateText(from))
}

// TeamMonths sums the days from a date on by month and by the agent's team of today, the newest month first.
func (s Retirements) TeamMonths(from time.Time) ([]pruning.TeamMonth, error) {
	total := func(column string) string {
		return `coalesce(sum(d.` + column + `)` + ofWork + `, 0) AS ` + column + `, `
	}
	return list[pruning.TeamMonth](s.tx, `
		SELECT t.name AS team, to_char(d.date, 'YYYY-MM') AS month,
		       `+total("episodes")+total("graded")+total("passed")+total("priced")+total("cost_usd")+`
		       sum(d.cost_usd) FILTER (WHERE d.priced > 0) AS spend_usd
		FROM agent_days d JOIN agents a ON a.id = d.agent_id JOIN teams t ON t.id = a.team_id
		WHERE d.workspace_id = $1 AND d.date >= $2 GROUP BY 1, 2 ORDER BY 2 DESC, 1`, dateText(from))
}
