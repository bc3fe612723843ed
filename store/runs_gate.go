package store

import (
	"tenure/core/evaluation"
	"tenure/core/harness"
)

// History lists an agent's gated runs of a suite, in the order in which they were gated.
func (s Runs) History(agentID, suiteID int64) (harness.RunHistory, error) {
	return list[harness.PastRun](s.tx, `
		SELECT id AS run_id, finished_at AS at, agent_version, series, card->'cas' AS cas, card->'metrics' AS metrics,
		       jsonb_path_query_array(card, '$.sources.*') AS sources,
		       verdict->>'decision' AS decision, verdict->'passed' AS passed, verdict->'regression'->'ratchets' AS ratchets,
		       verdict->>'decision' = 'escalate' AND gate = 'block' AS rejected, accepted_drop IS NOT NULL AS drop_accepted
		FROM runs, coalesce(composed, scorecard) card
		WHERE workspace_id = $1 AND agent_id = $2 AND suite_id = $3 AND gate IS NOT NULL ORDER BY finished_at, id`, agentID, suiteID)
}

// Correctness returns a gated run's share of right decisions, by scenario.
func (s Runs) Correctness(id int64) (map[string]float64, error) {
	return value[map[string]float64](s.tx, `SELECT correctness FROM runs WHERE workspace_id = $1 AND id = $2`, id)
}

// SetVerdict stores what the gate said of a run, with what later runs need of its evidence.
func (s Runs) SetVerdict(id int64, verdict harness.GateVerdict, evidence harness.GateEvidence, approvalID *int64) error {
	return s.tx.exec(`
		UPDATE runs SET verdict = $3, gate = nullif($4, ''), series = $5, correctness = $6, approval_id = $7 WHERE workspace_id = $1 AND id = $2`,
		id, jsonb{verdict}, verdict.Decision, evidence.Series, jsonb{evidence.Correctness}, approvalID)
}

// SetGate stores a reviewer's decision on the runs that a request is about.
func (s Runs) SetGate(approvalID int64, gate harness.GateDecision) error {
	return s.tx.change("such run", `UPDATE runs SET gate = $3 WHERE workspace_id = $1 AND approval_id = $2`, approvalID, gate)
}

// AcceptDrop marks the run with which the baseline starts anew.
func (s Runs) AcceptDrop(id int64, drop evaluation.AcceptedDrop) error {
	return s.tx.exec(`UPDATE runs SET accepted_drop = $3 WHERE workspace_id = $1 AND id = $2`, id, jsonb{drop})
}

// Parts lists the latest conclusive run of each category, for a run's versions of agent and suite, oldest first.
func (s Runs) Parts(run evaluation.Run) ([]evaluation.Run, error) {
	return list[evaluation.Run](s.tx, `SELECT `+runColumns+` FROM `+runSource+` AND r.id IN (
			SELECT DISTINCT ON (part->>'category') id FROM runs, jsonb_array_elements(scorecard->'categories') part
			WHERE agent_id = $2 AND agent_version = $3 AND suite_id = $4 AND suite_version = $5
			  AND status IN ('completed', 'failed_safety') AND participants IS NULL
			ORDER BY part->>'category', finished_at DESC, id DESC)
		ORDER BY r.finished_at, r.id`, run.AgentID, run.AgentVersion, run.SuiteID, run.SuiteVersion)
}

// Trend lists the last gated runs of a run's series, up to that run, oldest first.
func (s Runs) Trend(id int64, limit int) ([]evaluation.TrendPoint, error) {
	return list[evaluation.TrendPoint](s.tx, `
		SELECT * FROM (
			SELECT r.id AS run_id, r.finished_at AS at, coalesce(r.composed, r.scorecard)->'cas' AS cas, r.gate,
			       jsonb_path_query_first(r.verdict, '$.regression.tests[*] ? (@.score == "cas").reference') AS baseline
			FROM runs last JOIN runs r USING (agent_id, suite_id, series)
			WHERE last.workspace_id = $1 AND last.id = $2 AND last.gate IS NOT NULL AND r.gate IS NOT NULL
			  AND (r.complete OR r.composed IS NOT NULL) AND (r.finished_at, r.id) <= (last.finished_at, last.id)
			ORDER BY r.finished_at DESC, r.id DESC LIMIT $3) points
		ORDER BY at, run_id`, id, limit)
}

// LatestGated lists an agent's latest gated run of each suite, newest first.
func (s Runs) LatestGated(agentID int64) ([]evaluation.Run, error) {
	return list[evaluation.Run](s.tx, `SELECT `+runColumns+` FROM `+runSource+` AND r.id IN (
			SELECT DISTINCT ON (suite_id) id FROM runs WHERE agent_id = $2 AND gate IS NOT NULL ORDER BY suite_id, finished_at DESC, id DESC)
		ORDER BY r.finished_at DESC, r.id DESC`, agentID)
}
