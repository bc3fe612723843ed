package store

import (
	"cmp"
	"time"

	"github.com/lib/pq"

	"tenure/core/budget"
	"tenure/core/fleet"
	"tenure/core/pruning"
	"tenure/core/routing"
)

// Pruning reads what a scan needs and keeps what it found.
type Pruning struct{ tx *Tx }

// Pruning returns the queries on pruning.
func (tx *Tx) Pruning() Pruning { return Pruning{tx} }

// Evidence reads a team's record from the daily summaries.
func (s Pruning) Evidence(team fleet.Team, windowDays int) (evidence pruning.TeamEvidence, err error) {
	evidence = pruning.TeamEvidence{Team: team, LastDecisionAt: team.PruningDecidedAt}
	if evidence.Agents, err = s.tx.Agents().InTeam(team.ID); err != nil {
		return evidence, err
	}
	ids := fleet.AgentIDs(evidence.Agents)
	if evidence.Standings, err = s.tx.Standings().OfWork(ids); err != nil {
		return evidence, err
	}
	if evidence.Suspected, err = s.tx.Outages().Suspected(); err != nil {
		return evidence, err
	}
	running, err := s.tx.Tasks().Running()
	if err != nil {
		return evidence, err
	}
	for i, agent := range evidence.Agents {
		evidence.Agents[i].ActiveTasks += running[agent.ID]
	}
	err = s.addDays(&evidence, ids, windowDays)
	return evidence, err
}

// addDays reads the team's days once, which is most of a scan's time, and sums them two ways. A row with a date is
// an agent's day, split by task type within the window. One without is a kind of its work, over all time.
func (s Pruning) addDays(evidence *pruning.TeamEvidence, agentIDs []int64, windowDays int) error {
	daysBack := func(days int) string { return dateText(pruning.FirstDay(days, s.tx.Now, s.tx.Workspace.Zone())) }
	rows, err := list[struct {
		fleet.Day
		On             *time.Time
		Difficulty     routing.Difficulty
		RequiredSkills []string
		TasksEver      int
		MonthUSD       *float64
	}](s.tx, `
		WITH days AS MATERIALIZED (
			SELECT agent_id, date, task_type, difficulty, required_skills, tasks, graded, passed, quality_sum, quality_squares,
			       tasks_priced, tasks_cost_usd, priced, cost_usd FROM work_days WHERE workspace_id = $1 AND agent_id = ANY($2))
		SELECT agent_id, date AS on, CASE WHEN date >= $4 THEN task_type ELSE '' END AS task_type, '' AS difficulty, NULL AS required_skills,
		       sum(tasks) AS tasks, sum(graded) AS graded, sum(passed) AS passed, sum(quality_sum) AS quality_sum, sum(quality_squares) AS quality_squares,
		       sum(tasks_priced) AS priced, sum(tasks_cost_usd) AS cost_usd, 0 AS tasks_ever, NULL AS month_usd
		FROM days WHERE date >= $3 GROUP BY 1, 2, 3
		UNION ALL
		SELECT agent_id, NULL, task_type, difficulty, required_skills, coalesce(sum(tasks) FILTER (WHERE date >= $4), 0), 0, 0, 0, 0, 0, 0,
		       sum(tasks), sum(cost_usd) FILTER (WHERE priced > 0 AND date >= $5)
		FROM days GROUP BY 1, 3, 4, 5
		ORDER BY 2, 1, 3, 4, 5`,
		pq.Array(agentIDs), daysBack(pruning.HistoryDays), daysBack(windowDays), dateText(budget.MonthOf(s.tx.Today())))
	for _, row := range rows {
		switch {
		case row.On != nil:
			row.Date = row.On.UTC()
			evidence.Days = append(evidence.Days, row.Day)
		case row.Tasks > 0:
			evidence.Work = append(evidence.Work, pruning.Work{
				AgentID: row.AgentID, TaskType: row.TaskType, Difficulty: row.Difficulty, RequiredSkills: row.RequiredSkills, Tasks: row.Tasks,
			})
		case row.TasksEver > 0:
			evidence.RequiredSkills = append(evidence.RequiredSkills, row.RequiredSkills...)
		}
		if row.MonthUSD != nil {
			evidence.MonthSpendUSD = new(*cmp.Or(evidence.MonthSpendUSD, new(0.0)) + *row.MonthUSD)
		}
	}
	return err
}

// Save replaces what the last scan found for these agents.
func (s Pruning) Save(assessments []pruning.Assessment, policyVersion int) error {
	return s.tx.exec(`
		INSERT INTO pruning_assessments (workspace_id, agent_id, scanned_at, policy_version, assessment)
		SELECT $1, agent_id, $4, $5, assessment FROM unnest($2::bigint[], $3::jsonb[]) AS found (agent_id, assessment)
		ON CONFLICT (agent_id) DO UPDATE
		SET scanned_at = excluded.scanned_at, policy_version = excluded.policy_version, assessment = excluded.assessment`,
		column(assessments, func(a *pruning.Assessment) int64 { return a.AgentID }),
		column(assessments, func(a *pruning.Assessment) jsonb { return jsonb{a} }), s.tx.Now, policyVersion)
}

// Advice lists the recommendation for each agent that is still active, in one team or, if that is empty, in all.
// Those not retained come first, and then they go by team and falling score.
func (s Pruning) Advice(team string) ([]pruning.Advice, error) {
	return list[pruning.Advice](s.tx, `
		SELECT p.agent_id, p.recommendation FROM pruning_assessments p JOIN agents a ON a.id = p.agent_id JOIN teams t ON t.id = a.team_id
		WHERE p.workspace_id = $1 AND a.status = 'active' AND $2 IN ('', t.name) ORDER BY p.recommendation = $3, t.name, p.score DESC, a.name`, team, pruning.Retain)
}

// Findings gives what the last scan found behind each piece of advice. The daily series is left out; an agent's own page has it.
func (s Pruning) Findings(advice []pruning.Advice) ([]pruning.Finding, error) {
	return list[pruning.Finding](s.tx, `
		SELECT p.assessment || jsonb_build_object('agent', a.name, 'team', t.name, 'daily', '[]'::jsonb) AS assessment,
		       p.scanned_at, p.policy_version, r.id AS approval_id,
		       CASE WHEN r.id IS NULL AND p.recommendation = $4 THEN (
		           SELECT min(r.id) FROM approvals r JOIN agents mate ON mate.id = r.agent_id
		           WHERE r.workspace_id = $1 AND mate.team_id = a.team_id AND r.action_type = 'org:prune'`+stillPending+`) END AS waits_for
		FROM pruning_assessments p JOIN agents a ON a.id = p.agent_id JOIN teams t ON t.id = a.team_id
		LEFT JOIN approvals r ON r.agent_id = a.id AND r.action_type = 'org:prune'`+stillPending+`
		WHERE p.workspace_id = $1 AND p.agent_id = ANY($3) ORDER BY array_position($3, p.agent_id)`,
		s.tx.Now, column(advice, func(a *pruning.Advice) int64 { return a.AgentID }), pruning.Prune)
}

// Forget drops what the last scan found for an agent, once that no longer describes it.
func (s Pruning) Forget(agentID int64) error {
	return s.tx.exec(`DELETE FROM pruning_assessments WHERE workspace_id = $1 AND agent_id = $2`, agentID)
}
