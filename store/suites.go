package store

import (
	"cmp"
	"fmt"

	"tenure/core/rules/evaluation"
	"tenure/core/rules/harness"
)

// Suites reads and writes suites, their versions and their scenarios.
type Suites struct{ tx *Tx }

// Suites returns the queries on suites.
func (tx *Tx) Suites() Suites { return Suites{tx} }

const (
	// In this, $2 is the time, as in the queries on requests.
	selectSuites = `
		SELECT s.id, s.name, to_jsonb(s.former_names) AS former_names, s.archived_at, s.from_results,
		       s.current_version, v.version, v.settings->>'scope' AS scope,
		       v.settings->'latency_budget_ms' AS latency_budget_ms,
		       v.scenario_set_id, v.scenario_count, v.created_by, v.created_at, u.run_count, u.last_run_at,
		       v.approval_id AS request_id, coalesce(r.description, '') AS justification, p.version AS pending_version,
		       p.approval_id,
		       CASE WHEN v.version = s.current_version THEN 'current' WHEN r.id IS NULL OR r.status = 'approved' THEN 'earlier'
		            ELSE ` + approvalStatus + ` END AS status
		FROM suites s JOIN suite_versions v ON v.workspace_id = s.workspace_id AND v.suite_id = s.id
		LEFT JOIN approvals r ON r.id = v.approval_id
		LEFT JOIN LATERAL (SELECT n.version, n.approval_id FROM suite_versions n JOIN approvals r ON r.id = n.approval_id
		                   WHERE n.workspace_id = $1 AND n.suite_id = s.id AND n.version > s.current_version` + stillPending + `
		                   ORDER BY n.version DESC LIMIT 1) p ON true,
		LATERAL (SELECT count(*) AS run_count, max(created_at) AS last_run_at FROM runs
			WHERE suite_id = s.id AND suite_version = v.version) u
		WHERE s.workspace_id = $1`
	fromSuiteVersion = ` FROM suite_versions WHERE workspace_id = $1 AND suite_id = $2 AND version = $3`
)

// namesSuite follows a name, and tests whether the suite s has or had it.
const namesSuite = `= ANY(s.former_names || s.name)`

// All lists the current version of each suite that is not archived, by name.
func (s Suites) All() ([]evaluation.Suite, error) { return s.List(false) }

// List lists the current version of each suite that is archived, or of each that is not, by name.
func (s Suites) List(archived bool) ([]evaluation.Suite, error) {
	return list[evaluation.Suite](s.tx, selectSuites+`
		AND v.version = s.current_version AND (s.archived_at IS NOT NULL) = $3 ORDER BY s.name`, s.tx.Now, archived)
}

// Names lists the names of the suites that are not archived.
func (s Suites) Names() ([]string, error) {
	return list[string](s.tx, `SELECT name FROM suites WHERE workspace_id = $1 AND archived_at IS NULL ORDER BY name`)
}

// RunnableNames is Names without the suites of results.
func (s Suites) RunnableNames() ([]string, error) {
	return list[string](s.tx, `
		SELECT name FROM suites WHERE workspace_id = $1 AND archived_at IS NULL AND NOT from_results ORDER BY name`)
}

// Resolve returns the name of the suite that has or had a name. It is empty if there is none.
func (s Suites) Resolve(name string) (string, error) {
	return value[string](s.tx, `SELECT coalesce(max(name), '') FROM suites s WHERE workspace_id = $1 AND $2 `+namesSuite, name)
}

// Rename gives a suite a name that no other has or had.
func (s Suites) Rename(id int64, name string) error {
	return s.tx.exec(`
		UPDATE suites SET name = $3, former_names = array_remove(former_names || name, $3) WHERE workspace_id = $1 AND id = $2`,
		id, name)
}

// SetArchived takes a suite out of use, or back into it.
func (s Suites) SetArchived(id int64, archived bool) error {
	return s.tx.exec(`UPDATE suites SET archived_at = CASE WHEN $3 THEN $4::timestamptz END WHERE workspace_id = $1 AND id = $2`,
		id, archived, s.tx.Now)
}

// Get returns a version of a suite, which it also knows by a former name. Version 0 stands for the current one.
func (s Suites) Get(name string, version int) (evaluation.Suite, error) {
	what := fmt.Sprintf("suite named %q", name)
	if version != 0 {
		what = fmt.Sprintf("version %d of a %s", version, what)
	}
	return get[evaluation.Suite](
		s.tx,
		what,
		selectSuites+` AND $3 `+namesSuite+` AND v.version = coalesce(nullif($4::bigint, 0), s.current_version)`,
		s.tx.Now,
		name,
		version,
	)
}

// Versions lists a suite's versions, newest first.
func (s Suites) Versions(id int64) ([]evaluation.Suite, error) {
	return list[evaluation.Suite](s.tx, selectSuites+` AND s.id = $3 ORDER BY v.version DESC`, s.tx.Now, id)
}

// Claim locks the suite with the name, first making it if it is new. It fills in only ID, Name and Version, which is then 0.
func (s Suites) Claim(name string) (evaluation.Suite, error) {
	present, err := s.Resolve(name)
	if err != nil {
		return evaluation.Suite{}, err
	}
	return value[evaluation.Suite](s.tx, `
		INSERT INTO suites AS s (workspace_id, name, current_version) VALUES ($1, $2, 0)
		ON CONFLICT (workspace_id, name) DO UPDATE SET current_version = s.current_version
		RETURNING id, name, current_version AS version`, cmp.Or(present, name))
}

// AddVersion stores the next version of a claimed suite and returns its number. scenarioCount includes what its templates make.
func (s Suites) AddVersion(
	id int64, definition harness.Definition, scenarioCount int, source []byte, createdBy string,
) (int, error) {
	setID, err := s.AddScenarioSet(definition.Scenarios)
	if err != nil {
		return 0, err
	}
	definition.Scenarios = nil
	return value[int](s.tx, `
		INSERT INTO suite_versions (workspace_id, suite_id, version, scenario_set_id, scenario_count, created_by, created_at,
			settings, source)
		SELECT $1, $2, coalesce(max(version), 0) + 1, $3, $4, $5, $6, $7, $8 FROM suite_versions
		WHERE workspace_id = $1 AND suite_id = $2
		RETURNING version`, id, setID, scenarioCount, createdBy, s.tx.Now, jsonb{definition}, source)
}

// AwaitApproval ties a version to the request that proposes it.
func (s Suites) AwaitApproval(id int64, version int, approvalID int64) error {
	return s.tx.exec(`
		UPDATE suite_versions SET approval_id = $4 WHERE workspace_id = $1 AND suite_id = $2 AND version = $3`,
		id, version, approvalID)
}

// MakeCurrent puts a version in use.
func (s Suites) MakeCurrent(id int64, version int) error {
	return s.tx.exec(`UPDATE suites SET current_version = $3 WHERE workspace_id = $1 AND id = $2`, id, version)
}

// MakeCurrentFromResults is MakeCurrent for a suite that keeps the results of another tool, and marks it as one.
func (s Suites) MakeCurrentFromResults(id int64, version int) error {
	return s.tx.exec(
		`UPDATE suites SET current_version = $3, from_results = true WHERE workspace_id = $1 AND id = $2`,
		id,
		version,
	)
}

// Source returns a version's file.
func (s Suites) Source(suite evaluation.Suite) ([]byte, error) {
	return value[[]byte](s.tx, `SELECT source`+fromSuiteVersion, suite.ID, suite.Version)
}

// Definition returns the whole of a version, as it was written: its templates are not expanded.
func (s Suites) Definition(suite evaluation.Suite) (harness.Definition, error) {
	row, err := value[struct{ harness.Definition }](s.tx, `
		SELECT settings AS definition`+fromSuiteVersion, suite.ID, suite.Version)
	if err != nil {
		return row.Definition, err
	}
	row.Scenarios, err = wholeSet(s.tx, suite.ScenarioSetID)
	return row.Definition, err
}

// HandOvers returns the scenarios of a version that several agents answer in turn.
func (s Suites) HandOvers(suite evaluation.Suite) ([]harness.Scenario, error) {
	return scenariosIn(s.tx, suite.ScenarioSetID, ` AND scenario ? 'steps'`)
}
