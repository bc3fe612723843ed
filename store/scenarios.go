package store

import (
	"fmt"
	"runtime"
	"slices"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/hashicorp/golang-lru/v2/expirable"
	"golang.org/x/sync/errgroup"

	"tenure/core/rules/harness"
)

// AddScenarioSet stores a list of scenarios, which never changes, and returns its id.
func (s Suites) AddScenarioSet(scenarios []harness.Scenario) (setID int64, err error) {
	if setID, err = value[int64](s.tx, `INSERT INTO scenario_sets (workspace_id) VALUES ($1) RETURNING id`); err != nil {
		return 0, err
	}
	return setID, copyDocuments(s.tx, `scenarios (workspace_id, position, scenario, scenario_set_id, id, category)`, scenarios,
		func(scenario *harness.Scenario) []any { return []any{setID, scenario.ID, scenario.Category} })
}

// recentSets holds the sets that were just read, since a run reads its set when it is queued and again when it starts.
// It keeps few, and briefly, as one can take a hundred megabytes.
var recentSets = expirable.NewLRU[string, []harness.Scenario](2, nil, 10*time.Second)

// wholeSet lists a set's scenarios in order. The caller may change the list, but not the slices and maps inside a scenario,
// which other callers share.
func wholeSet(tx *Tx, setID int64) ([]harness.Scenario, error) {
	const query = `SELECT key FROM scenario_sets WHERE workspace_id = $1 AND id = $2`
	key, err := get[string](tx, "such set of scenarios", query, setID)
	if err != nil {
		return nil, err
	}
	scenarios, known := recentSets.Get(key)
	if !known {
		if scenarios, err = scenariosIn(tx, setID, ""); err != nil {
			return nil, err
		}
		recentSets.Add(key, scenarios)
	}
	return slices.Clone(scenarios), nil
}

// scenariosIn lists in order those of a set's scenarios that meet a condition, whose arguments follow from $3.
func scenariosIn(tx *Tx, setID int64, condition string, args ...any) ([]harness.Scenario, error) {
	return listScenarios(tx, `
		SELECT scenario::text FROM scenarios WHERE workspace_id = $1 AND scenario_set_id = $2`+condition+` ORDER BY position`,
		append([]any{setID}, args...)...)
}

// scenariosPerGoroutine spreads the decoding of a large set over the cores.
const scenariosPerGoroutine = 256

// listScenarios takes a query of scenarios as text, to read them with a faster decoder than that of jsonb columns.
func listScenarios(tx *Tx, query string, args ...any) ([]harness.Scenario, error) {
	documents, err := list[[]byte](tx, query, args...)
	if err != nil {
		return nil, err
	}
	scenarios := make([]harness.Scenario, len(documents))
	var decoding errgroup.Group
	decoding.SetLimit(runtime.GOMAXPROCS(0))
	for first := 0; first < len(documents); first += scenariosPerGoroutine {
		decoding.Go(func() error {
			for i := first; i < min(first+scenariosPerGoroutine, len(documents)); i++ {
				if err := jsonv2.Unmarshal(documents[i], &scenarios[i]); err != nil {
					return fmt.Errorf("reading a stored scenario: %w", err)
				}
			}
			return nil
		})
	}
	if err := decoding.Wait(); err != nil {
		return nil, err
	}
	return scenarios, nil
}
