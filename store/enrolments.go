package store

import "tenure/core/rules/evaluation"

// Enrolments reads and writes which agents are enrolled in which suites.
type Enrolments struct{ tx *Tx }

// Enrolments returns the queries on enrolments.
func (tx *Tx) Enrolments() Enrolments { return Enrolments{tx} }

// The enrolments of an archived suite rest, unseen, until it is back in use.
const selectEnrolments = `
	SELECT e.id, s.name AS suite, a.name AS agent, e.schedule, e.scheduled_from, e.created_by, e.created_at, e.last_trigger,
	       a.status <> 'retired' AND a.evaluation_endpoint IS NOT NULL AS callable
	FROM enrolments e JOIN suites s ON s.id = e.suite_id JOIN agents a ON a.id = e.agent_id
	WHERE e.workspace_id = $1 AND s.archived_at IS NULL`

// List returns the enrolments that match, by suite and agent.
func (s Enrolments) List(filter evaluation.EnrolmentFilter) ([]evaluation.Enrolment, error) {
	var where conditions
	where.andIf(filter.Agent != "", `a.name = ?`, filter.Agent)
	where.andIf(filter.Suite != "", `? `+namesSuite, filter.Suite)
	return s.query(where.sql+` ORDER BY s.name, a.name`, where.args...)
}

// Lock locks an enrolment and returns it, or nil if it has been withdrawn.
func (s Enrolments) Lock(id int64) (*evaluation.Enrolment, error) {
	found, err := s.query(` AND e.id = $2 FOR NO KEY UPDATE OF e`, id)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// query works out each next run afresh, so that it follows a change of the workspace's zone.
func (s Enrolments) query(rest string, args ...any) ([]evaluation.Enrolment, error) {
	enrolments, err := list[evaluation.Enrolment](s.tx, selectEnrolments+rest, args...)
	if err != nil {
		return nil, err
	}
	for i, enrolment := range enrolments {
		enrolments[i].NextRunAt = enrolment.Schedule.Next(enrolment.ScheduledFrom, s.tx.Workspace.Zone())
	}
	return enrolments, nil
}

// Save enrols an agent or changes its schedule, and reports whether that changed anything.
func (s Enrolments) Save(suiteID, agentID int64, schedule evaluation.Schedule, createdBy string) (bool, error) {
	return s.tx.affectsAny(`
		INSERT INTO enrolments AS e (workspace_id, suite_id, agent_id, schedule, created_by, scheduled_from, created_at)
		VALUES ($1, $2, $3, $4, $5, $6, $6)
		ON CONFLICT (suite_id, agent_id) DO UPDATE SET schedule = $4, scheduled_from = $6 WHERE e.schedule <> $4`,
		suiteID, agentID, schedule, createdBy, s.tx.Now)
}

// Delete withdraws an agent from a suite.
func (s Enrolments) Delete(suiteID, agentID int64) error {
	return s.tx.change("such enrolment", `
		DELETE FROM enrolments WHERE workspace_id = $1 AND suite_id = $2 AND agent_id = $3`, suiteID, agentID)
}

// Record keeps what came of a trigger. A schedule then counts from now, which passes over any moments that it missed.
func (s Enrolments) Record(id int64, firing evaluation.Firing) error {
	return s.tx.exec(`
		UPDATE enrolments SET last_trigger = $3, scheduled_from = CASE WHEN $4 THEN $5 ELSE scheduled_from END
		WHERE workspace_id = $1 AND id = $2`,
		id, jsonb{firing}, firing.Trigger == evaluation.OnSchedule, s.tx.Now)
}

// IsRunning reports whether a run that the enrolment's schedule started is unfinished.
func (s Enrolments) IsRunning(id int64) (bool, error) {
	return value[bool](s.tx, `
		SELECT EXISTS (SELECT FROM enrolments e JOIN runs r USING (suite_id, agent_id)
		               WHERE e.workspace_id = $1 AND e.id = $2 AND r.trigger = $3 AND r.status IN ('queued', 'running'))`,
		id, evaluation.OnSchedule)
}
