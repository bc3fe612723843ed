package store

import (
	"cmp"
	"maps"
	"slices"

	"github.com/lib/pq"

	"tenure/core/rules/budget"
	"tenure/core/rules/fleet"
	"tenure/core/rules/pruning"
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
	if evidence.FailedSafety, err = s.tx.Runs().FailedSafety(ids); err != nil {
		return evidence, err
	}
	running, err := s.tx.Tasks().Running()
	if err != nil {
		return evidence, err
	}
	for i, agent := range evidence.Agents {
		evidence.Agents[i].ActiveTasks += running[agent.ID]
	}
	window := dateText(pruning.FirstDay(windowDays, s.tx.Now, s.tx.Workspace.Zone()))
	if err := s.addWindow(&evidence, ids, window); err != nil {
		return evidence, err
	}
	err = s.addHistory(&evidence, ids, window)
	return evidence, err
}

// teamDays are the days of the agents $2.
const teamDays = `work_days WHERE workspace_id = $1 AND agent_id = ANY($2)`

// addWindow reads the days from the window's first on, the kinds of work in them, and the month's spend.
func (s Pruning) addWindow(evidence *pruning.TeamEvidence, agentIDs []int64, first string) (err error) {
	evidence.Days, err = list[fleet.Day](s.tx, `
		SELECT agent_id, date, task_type, difficulty, sum(tasks) AS tasks, sum(episodes - tasks) AS excused,
		       sum(graded) AS graded, sum(passed) AS passed,
		       sum(quality_sum) AS quality_sum, sum(quality_squares) AS quality_squares, sum(tasks_priced) AS priced,
		       sum(tasks_cost_usd) AS cost_usd
		FROM `+teamDays+` AND date >= $3 GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`, pq.Array(agentIDs), first)
	if err != nil {
		return err
	}
	kinds, err := list[struct {
		pruning.Work
		MonthUSD *float64
	}](s.tx, `
		SELECT agent_id, task_type, difficulty, required_skills, coalesce(sum(tasks) FILTER (WHERE date >= $3), 0) AS tasks,
		       sum(cost_usd) FILTER (WHERE priced > 0 AND date >= $4) AS month_usd
		FROM `+teamDays+` AND date >= least($3::date, $4::date) GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4`,
		pq.Array(agentIDs), first, dateText(budget.MonthOf(s.tx.Today())))
	if err != nil {
		return err
	}
	for _, kind := range kinds {
		if kind.Tasks > 0 {
			evidence.Work = append(evidence.Work, kind.Work)
		}
		if kind.MonthUSD != nil {
			evidence.MonthSpendUSD = new(*cmp.Or(evidence.MonthSpendUSD, new(0.0)) + *kind.MonthUSD)
		}
	}
	return nil
}

// addHistory reads what counts from before the window: each day's quality, for trends, and any further skill that a
// task required. The days that are too old for a trend come as one.
func (s Pruning) addHistory(evidence *pruning.TeamEvidence, agentIDs []int64, window string) error {
	known := map[string]bool{}
	for _, work := range evidence.Work {
		for _, skill := range work.RequiredSkills {
			known[skill] = true
		}
	}
	type dayWithSkills struct {
		fleet.Day
		Skills [][]string
	}
	oldest := dateText(pruning.FirstDay(pruning.HistoryDays, s.tx.Now, s.tx.Workspace.Zone()))
	return each(s.tx, func(row dayWithSkills) {
		evidence.Days = append(evidence.Days, row.Day)
		evidence.RequiredSkills = append(evidence.RequiredSkills, slices.Concat(row.Skills...)...)
	}, `
		SELECT agent_id, greatest(date, $4::date - 1) AS date, sum(graded) AS graded, sum(quality_sum) AS quality_sum,
		       sum(quality_squares) AS quality_squares, jsonb_agg(required_skills) FILTER (WHERE tasks > 0
		           AND NOT required_skills <@ coalesce($5::jsonb, '[]')) AS skills
		FROM `+teamDays+` AND date < $3 GROUP BY agent_id, greatest(date, $4::date - 1) ORDER BY 1, 2`,
		pq.Array(agentIDs), window, oldest, jsonb{slices.Collect(maps.Keys(known))})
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
		SELECT p.agent_id, p.recommendation FROM pruning_assessments p JOIN agents a ON a.id = p.agent_id
		JOIN teams t ON t.id = a.team_id
		WHERE p.workspace_id = $1 AND a.status = 'active' AND $2 IN ('', t.name)
		ORDER BY p.recommendation = $3, p.recommendation <> $4, t.name, p.score DESC, a.name`, team, pruning.Retain, pruning.Prune)
}

// Findings gives what the last scan found behind each piece of advice. The daily series is left out; an agent's own page has it.
func (s Pruning) Findings(advice []pruning.Advice) ([]pruning.Finding, error) {
	return list[pruning.Finding](s.tx, `
		SELECT p.assessment || jsonb_build_object('agent', a.name, 'team', t.name, 'daily', '[]'::jsonb) AS assessment,
		       p.scanned_at, p.policy_version, r.id AS approval_id,
		       CASE WHEN r.id IS NULL AND p.recommendation = $4 THEN (
		           SELECT min(r.id) FROM approvals r JOIN agents mate ON mate.id = r.agent_id
		           WHERE r.workspace_id = $1 AND mate.team_id = a.team_id
		             AND r.action_type = 'org:prune'`+stillPending+`) END AS waits_for
		FROM pruning_assessments p JOIN agents a ON a.id = p.agent_id JOIN teams t ON t.id = a.team_id
		LEFT JOIN approvals r ON r.agent_id = a.id AND r.action_type = 'org:prune'`+stillPending+`
		WHERE p.workspace_id = $1 AND p.agent_id = ANY($3) ORDER BY array_position($3, p.agent_id)`,
		s.tx.Now, column(advice, func(a *pruning.Advice) int64 { return a.AgentID }), pruning.Prune)
}

// Forget drops what the last scan found for an agent, once that no longer describes it.
func (s Pruning) Forget(agentID int64) error {
	return s.tx.exec(`DELETE FROM pruning_assessments WHERE workspace_id = $1 AND agent_id = $2`, agentID)
}
