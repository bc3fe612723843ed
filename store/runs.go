package store

import (
	"tenure/core/rules/evaluation"
	"tenure/core/rules/harness"
	"tenure/core/rules/listing"
)

// Runs reads and writes runs of suites.
type Runs struct{ tx *Tx }

// Runs returns the queries on runs.
func (tx *Tx) Runs() Runs { return Runs{tx} }

const (
	runColumns = `
		r.id, r.suite_id, s.name AS suite, r.suite_version, r.scenario_set_id, r.agent_id, a.name AS agent, r.agent_version,
		r.policy_version, r.seed, r.options, r.complete, r.participants, r.trigger, r.note, r.scope_run_id, r.requested_by,
		r.requester_id, r.created_at, r.started_at, r.finished_at, r.calls, r.calls_done, r.status, r.scorecard, r.composed,
		r.gate, r.verdict, r.verdict->'regression' AS regression, r.approval_id, r.accepted_drop,
		r.agent_model, r.candidate, r.endpoint`
	runSource = `runs r JOIN suites s ON s.id = r.suite_id JOIN agents a ON a.id = r.agent_id WHERE r.workspace_id = $1`
)

// Create stores a queued run of an expanded suite, and returns its id.
func (s Runs) Create(run evaluation.Run, expanded harness.Definition) (int64, error) {
	if !run.IsHandOver() { // its set holds them
		expanded.Scenarios = nil
	}
	return value[int64](
		s.tx,
		`
		INSERT INTO runs (workspace_id, suite_id, suite_version, scenario_set_id, definition, agent_id, agent_version,
		                  policy_version, seed, options, complete, participants, trigger, note, scope_run_id, requested_by,
		                  requester_id, created_at, calls, status, agent_model, candidate, endpoint)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, 'queued', $20, $21, $22)
		RETURNING id`,
		run.SuiteID,
		run.SuiteVersion,
		run.ScenarioSetID,
		jsonb{expanded},
		run.AgentID,
		run.AgentVersion,
		run.PolicyVersion,
		run.Seed,
		jsonb{run.Options},
		run.Complete,
		jsonb{run.Participants},
		run.Trigger,
		run.Note,
		run.ScopeRunID,
		run.RequestedBy,
		run.RequesterID,
		s.tx.Now,
		run.Calls,
		run.AgentModel,
		run.Candidate,
		withSecret(run.Endpoint),
	)
}

// Definition returns the expanded suite that a run uses.
func (s Runs) Definition(run evaluation.Run) (harness.Definition, error) {
	row, err := value[struct{ harness.Definition }](s.tx, `
		SELECT definition FROM runs WHERE workspace_id = $1 AND id = $2`, run.ID)
	if err != nil || run.IsHandOver() {
		return row.Definition, err
	}
	row.Scenarios, err = wholeSet(s.tx, run.ScenarioSetID)
	return row.Definition, err
}

// Finish stores how a run ended, and drops what it had saved on the way.
func (s Runs) Finish(run evaluation.Run) error {
	return s.tx.exec(`
		WITH dropped AS (DELETE FROM run_batches WHERE workspace_id = $1 AND run_id = $2)
		UPDATE runs SET finished_at = $3, status = $4, scorecard = $5, composed = $6, policy_version = $7, calls_done = $8,
		       worker = NULL, first_s1 = NULL, endpoint = endpoint - 'secret'
		WHERE workspace_id = $1 AND id = $2`,
		run.ID, s.tx.Now, run.Scorecard.Status, jsonb{run.Scorecard}, jsonb{run.Composed}, run.PolicyVersion, run.CallsDone)
}

// LastFailures returns the scenarios that an agent failed in its latest scored run of a suite.
// One that never reached it says nothing of them.
func (s Runs) LastFailures(agentID, suiteID int64) ([]harness.Scenario, error) {
	return listScenarios(s.tx, `
		SELECT c.scenario::text FROM (
			SELECT id, scenario_set_id FROM runs WHERE workspace_id = $1 AND agent_id = $2 AND suite_id = $3
			  AND status IN ('completed', 'failed_safety') AND participants IS NULL AND NOT candidate ORDER BY id DESC LIMIT 1) r
		JOIN scenarios c USING (scenario_set_id)
		WHERE c.id IN (SELECT scenario_id FROM run_outcomes
			WHERE run_id = r.id AND NOT passed AND outcome->>'state' NOT IN ('unreachable', 'missing'))
		ORDER BY c.position`, agentID, suiteID)
}

// Get returns a run with the weights that it was scored by.
func (s Runs) Get(id int64) (evaluation.Run, error) {
	return get[evaluation.Run](s.tx, "such run", `
		SELECT `+runColumns+`, (SELECT settings FROM policies WHERE workspace_id = $1 AND version = r.policy_version) AS weights
		FROM `+runSource+` AND r.id = $2`, id)
}

// List returns a page of runs, newest first.
func (s Runs) List(filter evaluation.RunFilter, page listing.Request) (listing.Page[evaluation.Run], error) {
	var where conditions
	where.andIf(filter.Agent != "", `a.name = ?`, filter.Agent)
	where.andIf(filter.Suite != "", `? `+namesSuite, filter.Suite)
	where.andIf(filter.Status != "", `r.status = ?`, filter.Status)
	where.andIf(filter.ScopeRunID != 0, `r.scope_run_id = ?`, filter.ScopeRunID)
	where.andIf(filter.Gate != "", `r.gate = ?`, filter.Gate)
	if err := where.search(filter.Search, "run", "r.id", "a.name", "r.agent_version", "s.name", "r.note"); err != nil {
		return listing.Page[evaluation.Run]{}, err
	}
	idOf := func(run evaluation.Run) int64 { return run.ID }
	return newestFirst(s.tx, page, idOf, "r.id", runColumns, runSource+where.sql, where.args...)
}

// Lock is Get, and keeps anyone else from changing the run meanwhile.
func (s Runs) Lock(id int64) (evaluation.Run, error) {
	if err := s.tx.exec(`SELECT FROM runs WHERE workspace_id = $1 AND id = $2 FOR NO KEY UPDATE`, id); err != nil {
		return evaluation.Run{}, err
	}
	return s.Get(id)
}

// Peers lists the latest scored runs that a run can be compared with. First comes its agent's last earlier run that deployed,
// but not that of another candidate; then the agent's other earlier runs, and then the rest of its suite's.
func (s Runs) Peers(run evaluation.Run, limit int) ([]evaluation.Run, error) {
	return list[evaluation.Run](s.tx, `SELECT `+runColumns+` FROM `+runSource+`
		AND r.suite_id = $2 AND r.id <> $3 AND r.status IN ('completed', 'failed_safety') AND (r.participants IS NOT NULL) = $5
		ORDER BY r.id IN (SELECT max(id) FROM runs WHERE agent_id = $4 AND suite_id = $2 AND id < $3 AND gate = 'deploy'
		                  AND (NOT candidate OR agent_version = $7)) IS TRUE DESC,
		         r.agent_id = $4 AND r.id < $3 DESC, r.id DESC LIMIT $6`,
		run.SuiteID, run.ID, run.AgentID, run.IsHandOver(), limit, run.AgentVersion)
}
