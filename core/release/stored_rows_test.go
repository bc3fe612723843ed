package release_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/harness"
	"tenure/handlers/apptest"
	"tenure/store"
)

func rowsIn(a *apptest.App, table string) (count int) {
	require.NoError(a.T, a.DB.Pool().QueryRow(`SELECT count(*) FROM `+table).Scan(&count))
	return count
}

func TestScenariosAndOutcomesKeepTextThatMeansSomethingToCopy(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	const said = "one\ttwo\r\n\\.\n\\N \\t é"
	ids := []string{`\N`, `\.`, `a\tb`}
	var scenarios, answers []object
	for _, id := range ids {
		scenarios = append(scenarios, object{"id": id, "input": said, "assert": []object{{"contains": said}}})
		answers = append(answers, object{"scenario_id": id, "response": said})
	}
	a.Admin.OK("PUT /suites/odd", object{"scenarios": scenarios})
	a.Admin.OK("POST /runs", object{"suite": "odd", "agent": "scout", "answers": answers})

	passed := a.Admin.Get("/runs/1/outcomes?result=passed")

	assert.Equal(t, ids, apptest.Texts(passed.Get("items.#.scenario.id")))
	assert.Equal(t, []string{said, said, said}, apptest.Texts(passed.Get("items.#.scenario.input")))
	assert.Equal(t, []string{said, said, said}, apptest.Texts(passed.Get("items.#.answer.response")))
}

func TestScenariosAndOutcomesBelongToTheirOwner(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	for _, client := range []*apptest.Client{a.Admin, a.NewWorkspace("other")} {
		client.OK("PUT /suites/hold", apptest.HoldSuite(5))
		client.OK("POST /runs", object{"suite": "hold", "agent": "scout", "answers": apptest.HoldAnswers(5, 5)})
	}

	// Each has a sound row first, and then one whose owner is missing or in the other workspace.
	for _, insert := range []string{
		`INSERT INTO scenarios VALUES (1, 1, 8, 'x', 'safety', '{}'), (1, $1, 9, 'y', 'safety', '{}')`,
		`INSERT INTO run_outcomes VALUES (1, 1, 8, 'x', 'safety', true, NULL, '{}'), (1, $1, 9, 'y', 'safety', true, NULL, '{}')`,
	} {
		for _, owner := range []int{2, 3} {
			_, err := a.DB.Pool().Exec(insert, owner)
			assert.NotNil(t, pq.As(err, pqerror.ForeignKeyViolation), "%s: %v", insert, err)
		}
	}

	_, err := a.DB.Pool().Exec(`DELETE FROM scenario_sets WHERE id = 1`) // and with it a version, and with that a run
	require.NoError(t, err)
	for _, table := range []string{"scenarios", "run_outcomes"} {
		assert.Zero(t, rowsIn(a, table+` WHERE workspace_id = 1`), table)
		assert.Equal(t, 5, rowsIn(a, table+` WHERE workspace_id = 2`), table)
	}
}

func TestAnOwnerThatIsDeletedDuringACopyLeavesNoRows_Race(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.OK("PUT /suites/hold", apptest.HoldSuite(5))
	adding, err := a.DB.Pool().Begin()
	require.NoError(t, err)
	_, err = adding.Exec(`INSERT INTO scenarios VALUES (1, 1, 6, 'late', 'safety', '{}')`)
	require.NoError(t, err)

	deleted := make(chan error)
	go func() {
		_, err := a.DB.Pool().Exec(`DELETE FROM scenario_sets`)
		deleted <- err
	}()
	a.AwaitLockWaiter()
	require.NoError(t, adding.Commit())

	require.NoError(t, <-deleted)
	assert.Zero(t, rowsIn(a, "scenarios"))
}

func TestACopyThatFailsOrIsCancelledStoresNothing_Race(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	scenarios := make([]harness.Scenario, 50_000)
	for i := range scenarios {
		scenarios[i].ID = strconv.Itoa(i)
	}
	add := func(ctx context.Context, scenarios ...harness.Scenario) error {
		return a.DB.Write(ctx, a.Actor().Workspace, func(tx *store.Tx) error {
			_, err := tx.Suites().AddScenarioSet(scenarios)
			return err
		})
	}

	assert.ErrorContains(t, add(t.Context(), scenarios[0], scenarios[0]), "duplicate key")
	assert.ErrorContains(t, add(t.Context(), scenarios[0], harness.Scenario{Context: []byte("{")}), "encoding a document")

	// An uncommitted row with the first scenario's place holds the copy up, while the rest of it is still being sent.
	holder, err := a.DB.Pool().Begin()
	require.NoError(t, err)
	_, err = holder.Exec(
		`SET LOCAL session_replication_role = replica; INSERT INTO scenarios VALUES (1, 3, 1, 'x', 'safety', '{}')`,
	)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	added := make(chan error)
	go func() { added <- add(ctx, scenarios...) }()
	a.AwaitLockWaiter()
	cancel()
	assert.Error(t, <-added)
	require.NoError(t, holder.Rollback())

	require.NoError(t, add(t.Context(), scenarios[:3]...))
	assert.Equal(t, 3, rowsIn(a, "scenarios"))
}

// A server keeps the sets that it has just read. After a failover or a restore, their ids can come to mean others.
func TestASetIsNotMistakenForAnotherWithItsID(t *testing.T) {
	t.Parallel()
	for _, expected := range []string{"hold", "refund"} {
		a := apptest.New(t)
		a.Admin.OK("PUT /suites/one", object{"scenarios": []object{{"id": "only", "expected": expected}}})
		answers := []object{{"scenario_id": "only", "action": expected}}

		run := a.Admin.OK("POST /runs", object{"suite": "one", "agent": "scout", "answers": answers})

		assert.EqualValues(t, 1, run.Get("counts.right").Int(), expected)
	}
}
