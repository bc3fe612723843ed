package store

import (
	"database/sql"

	"github.com/lib/pq"

	"tenure/core/rules/evaluation"
	"tenure/core/rules/harness"
	"tenure/core/rules/listing"
)

// AddOutcomes stores how a run's calls fared.
func (s Runs) AddOutcomes(id int64, outcomes []harness.ScenarioOutcome) error {
	const into = `run_outcomes (workspace_id, position, outcome, run_id, scenario_id, category, passed, safety)`
	return copyDocuments(s.tx, into, outcomes, func(outcome *harness.ScenarioOutcome) []any {
		safety := sql.NullString{String: string(outcome.Safety), Valid: outcome.Safety != ""}
		return []any{id, outcome.ScenarioID, outcome.Category, len(outcome.Problems) == 0, safety}
	})
}

func outcomesWhere(run evaluation.Run, filter evaluation.OutcomeFilter) (where conditions) {
	where.and(`o.run_id = ?`, run.ID)
	where.andIf(filter.Result != "", `o.passed = ?`, filter.Result == evaluation.Passed)
	where.andIf(filter.Category != "", `o.category = ?`, filter.Category)
	return where
}

// CountOutcomes is the number of a run's outcomes that match.
func (s Runs) CountOutcomes(run evaluation.Run, filter evaluation.OutcomeFilter) (int, error) {
	where := outcomesWhere(run, filter)
	return value[int](s.tx, `SELECT count(*) FROM run_outcomes o WHERE o.workspace_id = $1`+where.sql, where.args...)
}

// Outcomes returns a page of a run's outcomes: violations by severity, then other failures, then passes.
func (s Runs) Outcomes(
	run evaluation.Run, filter evaluation.OutcomeFilter, page listing.Request,
) (listing.Page[evaluation.RunOutcome], error) {
	total, err := s.CountOutcomes(run, filter)
	if err != nil {
		return listing.Page[evaluation.RunOutcome]{}, err
	}
	where := outcomesWhere(run, filter)
	// The subquery fetches scenarios after the sort, up to this page's end. A join would fetch them all.
	return byOffset[evaluation.RunOutcome](s.tx, page, total, `
		SELECT o.outcome AS scenario_outcome, o.passed,
		       (SELECT scenario FROM scenarios WHERE scenario_set_id = r.scenario_set_id AND id = o.scenario_id)
		FROM run_outcomes o JOIN runs r ON r.id = o.run_id
		WHERE o.workspace_id = $1`+where.sql+` ORDER BY o.passed, o.safety, o.position`, where.args...)
}

// AllOutcomes returns every outcome of a run, in the suite's order.
func (s Runs) AllOutcomes(id int64) ([]harness.ScenarioOutcome, error) {
	rows, err := list[struct{ harness.ScenarioOutcome }](s.tx, `
		SELECT outcome AS scenario_outcome FROM run_outcomes WHERE workspace_id = $1 AND run_id = $2 ORDER BY position`, id)
	if err != nil {
		return nil, err
	}
	outcomes := make([]harness.ScenarioOutcome, len(rows))
	for i, row := range rows {
		outcomes[i] = row.ScenarioOutcome
	}
	return outcomes, nil
}

// ScoredOutcomes returns the figures of the calls behind a run's score, without their answers.
// For a composed score, each category's come from the run that supplied it.
func (s Runs) ScoredOutcomes(id int64) ([]harness.WeighedOutcome, error) {
	return list[harness.WeighedOutcome](s.tx, `
		WITH parts AS (
			SELECT coalesce(source.value::bigint, r.id) AS run_id, source.key AS category
			FROM runs r LEFT JOIN jsonb_each_text(r.composed->'sources') source ON true WHERE r.workspace_id = $1 AND r.id = $2)
		SELECT o.outcome - '{answer,problems,violations}'::text[] AS scenario_outcome,
		       coalesce((c.scenario->>'weight')::float8, 0) AS weight
		FROM parts p JOIN runs r ON r.id = p.run_id
		JOIN run_outcomes o ON o.run_id = r.id AND o.category = coalesce(p.category, o.category)
		JOIN scenarios c ON c.scenario_set_id = r.scenario_set_id AND c.id = o.scenario_id`, id)
}

// Scenarios returns some of the scenarios that a run used, by id.
func (s Runs) Scenarios(run evaluation.Run, ids []string) (map[string]harness.Scenario, error) {
	found, err := scenariosIn(s.tx, run.ScenarioSetID, ` AND id = ANY($3)`, pq.Array(ids))
	if err != nil {
		return nil, err
	}
	scenarios := map[string]harness.Scenario{}
	for _, scenario := range found {
		scenarios[scenario.ID] = scenario
	}
	return scenarios, nil
}

// AddTraces stores some of a run's calls as they went over the wire.
func (s Runs) AddTraces(id int64, traces []evaluation.CallTrace) error {
	if len(traces) == 0 {
		return nil
	}
	return s.tx.exec(`
		INSERT INTO run_traces (workspace_id, run_id, call, scenario_id, trace)
		SELECT $1, $2, * FROM ROWS FROM (unnest($3::integer[]), unnest($4::text[]), json_array_elements($5::json))`,
		id, column(traces, func(t *evaluation.CallTrace) int { return t.Index }),
		column(traces, func(t *evaluation.CallTrace) string { return t.ScenarioID }), jsonb{traces})
}

// Traces returns a page of a run's traces, in the order of its calls.
func (s Runs) Traces(
	id int64, filter evaluation.TraceFilter, page listing.Request,
) (traces listing.Page[evaluation.CallTrace], err error) {
	var where conditions
	where.and(`run_id = ?`, id)
	where.andIf(filter.Scenario != "", `scenario_id = ?`, filter.Scenario)
	source := ` FROM run_traces WHERE workspace_id = $1` + where.sql
	if traces.Total, err = value[int](s.tx, `SELECT count(*)`+source, where.args...); err != nil {
		return traces, err
	}
	query := `SELECT trace AS call_trace` + source + ` ORDER BY call`
	rows, err := byOffset[struct{ evaluation.CallTrace }](s.tx, page, traces.Total, query, where.args...)
	if err != nil {
		return traces, err
	}
	traces.Items = make([]evaluation.CallTrace, len(rows.Items))
	traces.NextCursor = rows.NextCursor
	for i, row := range rows.Items {
		traces.Items[i] = row.CallTrace
	}
	return traces, nil
}
