package evidence_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"tenure/core"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/policy"
	"tenure/handlers/apptest"
	"tenure/store"
	"tenure/store/storetest"
)

// churn does to a fleet's episodes whatever can happen to them. Its workspace counts as large.
type churn struct {
	*apptest.App
	random  *rand.Rand
	service auth.Actor
	// plain reads the same workspace through a server that keeps no cached reports.
	plain *apptest.Client
	sent  []object
	// undoable holds the routes that undo an import or withdraw an outage.
	undoable    []string
	ruleChanges int
}

func newChurn(t *testing.T, seed uint64) *churn {
	c := &churn{App: apptest.NewOn(t, storetest.New(t), core.Options{LargeWorkspace: 10}), random: rand.New(rand.NewPCG(seed, 9))}
	c.Admin.OK("PUT /workspace", object{"time_zone": "Asia/Kolkata"})
	c.service, c.plain = auth.Service(c.Actor().Workspace, "Test"), c.SecondServer().WithToken(apptest.AdminToken)
	return c
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// episodes are new ones, of now or up to 150 days late, with some repeats among them.
func (c *churn) episodes(count int) (batch []object) {
	for r := c.random; len(batch) < count; {
		if len(c.sent) > 0 && r.IntN(5) == 0 {
			batch = append(batch, oneOf(r, c.sent...))
			continue
		}
		episode := object{
			"id":                          fmt.Sprint("e", len(c.sent)),
			"agent":                       oneOf(r, "ada", "ada", "bo", "cy"),
			"task_type":                   oneOf(r, "code", "prose"),
			"task_id":                     fmt.Sprint(r.IntN(9)),
			"timestamp":                   c.Now().Add(-oneOf(r, 0, time.Duration(r.IntN(150*24))*time.Hour)),
			"model":                       oneOf(r, "m", "n"),
			"difficulty":                  oneOf(r, "easy", "hard"),
			"success":                     oneOf[any](r, true, true, true, false, nil, nil),
			"infrastructure_error":        r.IntN(12) == 0,
			"confidence":                  0.9,
			"human_intervention_required": r.IntN(9) == 0,
			"cost_usd":                    oneOf[any](r, nil, 0.25, 2),
			"input_tokens":                oneOf[any](r, nil, 70),
			"response":                    oneOf(r, "Done.", "Done, after a second look."),
		}
		if r.IntN(6) == 0 {
			episode["success"] = false
			episode["ended_in_error"] = true
		}
		c.sent, batch = append(c.sent, episode), append(batch, episode)
	}
	return batch
}

func (c *churn) sendTogether() {
	batches := [][]object{c.episodes(1), c.episodes(1), c.episodes(4), c.episodes(25)}
	apptest.Together(c.T, 2*len(batches), func(i int) gjson.Result { return c.Admin.OK("POST /episodes", batches[i/2]) })
}

func (c *churn) importFile() {
	path := "POST /imports/" + c.Admin.OK("POST /imports", object{"file_name": "old.jsonl"}).Get("id").Raw
	c.Admin.OK(path+"/episodes", c.episodes(15))
	c.Admin.OK(path+"/finish", nil)
	c.undoable = append(c.undoable, path+"/undo")
}

func (c *churn) review() {
	episode := oneOf(c.random, c.Admin.Get("/episodes?limit=40").Get("items").Array()...)
	path := fmt.Sprintf("POST /agents/%s/episodes/%s", episode.Get("agent"), episode.Get("id"))
	if episode.Get("success").Bool() && c.random.IntN(2) == 0 {
		c.Admin.OK(path+"/amendments", object{"outcome": "failure", "reason": "It was wrong."})
	} else {
		c.Admin.OK(path+"/feedback", object{"score": oneOf(c.random, -1, 0.5)})
	}
}

// scoreLate may be refused, where a reviewer has amended the episode.
func (c *churn) scoreLate() {
	for _, episode := range c.Admin.Get("/episodes?outcome=unscored&limit=4").Get("items").Array() {
		route := fmt.Sprintf("POST /agents/%s/episodes/%s/outcome", episode.Get("agent"), episode.Get("id"))
		assert.Contains(c.T, []int{200, 409}, c.Admin.Call(route, object{"success": c.random.IntN(4) > 0, "score": 0.5}).Status)
	}
}

func (c *churn) changeRules() {
	c.ruleChanges++
	c.SetRules(
		object{
			"name": fmt.Sprint("rule ", c.ruleChanges),
			"when": `response contains "second"`,
			"then": oneOf(c.random, "failure", "success"),
		},
		object{
			"name": "dear",
			"for":  `task_type == "code"`,
			"when": "cost_usd > 1",
			"then": oneOf(c.random, "failure", "intervention"),
		},
	)
	finishSweep(c.App)
}

// checkSetAside compares what the store has kept up, change by change, with one pass over all of an agent's episodes.
// An undo or a purge takes neighbours away and leaves the rest as they were, so it holds only until one of those.
func (c *churn) checkSetAside(after string) {
	require.NoError(c.T, c.DB.Read(c.T.Context(), c.service.Workspace, func(tx *store.Tx) error {
		agents, err := tx.Agents().All()
		require.NoError(c.T, err)
		for _, agent := range agents {
			kept, err := tx.Episodes().Recent(agent.ID, 10_000)
			require.NoError(c.T, err)
			fresh := slices.Clone(kept)
			fleet.SetAsideAmong(fresh)
			for i := range kept {
				assert.Equal(c.T, fresh[i].SetAside, kept[i].SetAside, "%s after %s", kept[i].ID, after)
			}
		}
		return nil
	}))
}

func (c *churn) outage() {
	from := time.Duration(1+c.random.IntN(30)) * apptest.Day
	c.undoable = append(
		c.undoable,
		"POST "+c.MarkOutage(from, oneOf(c.random, object{"model": "m"}, object{"to": c.Now().Add(-from / 2)}))+"/withdraw",
	)
}

func (c *churn) undo() {
	if len(c.undoable) > 0 {
		c.Admin.OK(c.undoable[0], nil)
		c.undoable = c.undoable[1:]
	}
}

func (c *churn) purge() {
	c.Admin.OK("PUT /workspace/retention", object{"episode_days": 90})
	require.NoError(c.T, c.Core.Retention.Purge(c.T.Context(), c.service))
}

// rows gives a query's result as JSON, in a fixed order.
func (c *churn) rows(query string) (result string) {
	require.NoError(
		c.T, c.DB.Pool().QueryRow(`SELECT coalesce(json_agg(r ORDER BY r::text), '[]') FROM (`+query+`) r`).Scan(&result),
	)
	return result
}

func (c *churn) checkSums(after string) {
	const episodes = `(
		SELECT agent_id, task_type, counted_at, success, cost_usd, input_tokens, (counted_at AT TIME ZONE 'Asia/Kolkata')::date AS date, excused,
		       success IS NOT NULL AND NOT excused AND NOT set_aside AS scored,
		       greatest(0, least(1, coalesce(score, success::integer) + 0.2 * coalesce(rating, 0))) AS quality
		FROM episodes e, LATERAL (SELECT infrastructure_error OR in_outage AS excused) x) e`
	assert.Equal(
		c.T,
		c.rows(
			`SELECT agent_id, date, task_type, count(*) n, sum((NOT excused)::integer) tasks, sum(scored::integer) graded, sum((scored AND success)::integer) passed,
			round(sum(scored::integer * quality)::numeric, 6) quality, count(cost_usd) priced, coalesce(sum(cost_usd), 0) usd FROM `+episodes+` GROUP BY 1, 2, 3`,
		),
		c.rows(`SELECT agent_id, date, task_type, sum(episodes) n, sum(tasks) tasks, sum(graded) graded, sum(passed) passed,
			round(sum(quality_sum)::numeric, 6) quality, sum(priced) priced, sum(cost_usd) usd FROM agent_days GROUP BY 1, 2, 3`),
		"days after "+after,
	)
	assert.Equal(
		c.T,
		c.rows(
			`SELECT agent_id, count(*) n, sum(scored::integer) scored, sum((scored AND success)::integer) successes, sum(cost_usd) usd, sum(input_tokens) tokens,
			min(counted_at) first_at, max(counted_at) last_at, coalesce(sum(cost_usd) FILTER (WHERE date = summed_on), 0) day_usd,
			coalesce(sum(cost_usd) FILTER (WHERE to_char(date, 'YYMM') = to_char(summed_on, 'YYMM')), 0) month_usd
			FROM `+episodes+` JOIN (SELECT id AS agent_id, summed_on FROM agents) a USING (agent_id) GROUP BY 1`,
		),
		c.rows(
			`SELECT id agent_id, episodes n, scored, successes, cost_usd usd, input_tokens tokens, first_episode_at first_at, last_episode_at last_at,
			coalesce(day_usd, 0) day_usd, coalesce(month_usd, 0) month_usd FROM agents WHERE episodes > 0`,
		),
		"totals after "+after,
	)
}

// checkStandings compares each kept standing with the end of its history, which is read from the episodes.
func (c *churn) checkStandings(after string) {
	pairs := gjson.Parse(c.rows(`
		SELECT a.name, task_type, s.standing, s.episodes FROM standings s FULL JOIN (SELECT DISTINCT agent_id, task_type FROM episodes WHERE usable) e USING (agent_id, task_type)
		JOIN agents a ON a.id = agent_id`))
	for _, kept := range pairs.Array() {
		history := c.Admin.Get(fmt.Sprintf("/agents/%s/standings/%s", kept.Get("name"), kept.Get("task_type"))).Get("items")
		assert.Equal(c.T, history.Get("#").Int(), kept.Get("episodes").Int(), "%s after %s", kept, after)
		assert.InDelta(
			c.T, history.Get("@reverse.0.standing").Float(), kept.Get("standing").Float(), 1e-9, "%s after %s", kept, after,
		)
	}
}

func (c *churn) wealth() (all []graduation.Wealth) {
	require.NoError(c.T, c.DB.Read(c.T.Context(), c.service.Workspace, func(tx *store.Tx) error {
		agents, err := tx.Agents().All()
		for _, agent := range agents {
			sums, err := tx.Assurance().Sums(agent.ID, fleet.Autonomous, policy.Default())
			require.NoError(c.T, err)
			all = append(all, sums.Wealth)
		}
		return err
	}))
	return all
}

// checkAssurance weighs each record with its kept sums, and then with those hidden.
func (c *churn) checkAssurance(after string) {
	setBases := func(to string) {
		_, err := c.DB.Pool().Exec(`UPDATE assurance_sums SET basis = ` + to)
		require.NoError(c.T, err)
	}
	kept := c.wealth()
	setBases(`'!' || basis`)
	defer setBases(`substr(basis, 2)`)
	for i, fresh := range c.wealth() {
		assert.Equal(c.T, fresh.Episodes, kept[i].Episodes, "the record after "+after)
		for figure := range fresh.Logs {
			assert.InDeltaSlice(c.T, fresh.Logs[figure][:], kept[i].Logs[figure][:], 1e-9, "the record after "+after)
		}
	}
}

var cachedPaths = []string{
	"/leaderboards/results",
	"/leaderboards/results?task_type=code",
	"/readiness",
	"/budgets",
	"/pruning/savings",
}

func (c *churn) checkCachedReports(after string) {
	c.Wait(5*time.Minute + time.Second)
	for _, path := range cachedPaths {
		assert.Equal(c.T, c.plain.Get(path).Raw, c.Admin.Get(path).Raw, "%s after %s", path, after)
	}
}

func TestEverySummaryEqualsAFreshComputation_Race(t *testing.T) {
	t.Parallel()
	for seed := range uint64(2) {
		c := newChurn(t, seed)
		c.SetPolicy(object{"standing_episodes": 10}) // so that standings drop episodes, and a purge may take them
		c.Wait(-30 * apptest.Day)                    // no episode may be stamped in the real future
		steps := []struct {
			name string
			do   func()
		}{
			{
				"ingest",
				c.sendTogether,
			},
			{"ingest", c.sendTogether},
			{"an import", c.importFile},
			{"a review", c.review},
			{"an outage", c.outage},
			{"an undo", c.undo},
			{"a purge", c.purge},
			{"some days", func() { c.Wait(9 * apptest.Day) }},
			{"late outcomes", c.scoreLate},
			{"a change of rules", c.changeRules},
		}
		c.sendTogether()
		for round := range 3 {
			for _, i := range c.random.Perm(len(steps)) {
				require.NoError(t, c.Core.CachedReports.Renew(t.Context(), c.service))
				steps[i].do()
				for _, check := range []func(string){c.checkSums, c.checkStandings, c.checkAssurance, c.checkCachedReports} {
					check(fmt.Sprintf("%s, in round %d of seed %d", steps[i].name, round, seed))
				}
				require.False(t, t.Failed())
			}
		}
		assert.NotEqual(t, "[]", c.rows(`SELECT id FROM purged_episodes`))
		assert.JSONEq(
			t, `[{"count": 3}]`, c.rows(`SELECT count(*) FROM assurance_sums`), "sums were kept, so the check compared two ways",
		)
	}
}

func TestWhichFailuresAreSetAsideEqualsAFreshComputation_Race(t *testing.T) {
	t.Parallel()
	c := newChurn(t, 5)
	c.Wait(-30 * apptest.Day)
	for range 4 {
		c.Admin.OK("POST /episodes", c.episodes(150)) // so that a kind has more clean runs than one failure has neighbours
	}
	steps := []func(){c.sendTogether, c.importFile, c.review, c.outage, c.scoreLate, c.changeRules}
	for turn := range 18 {
		steps[turn%len(steps)]()
		c.checkSetAside(fmt.Sprint("turn ", turn))
		c.checkSums(fmt.Sprint("turn ", turn))
		require.False(t, t.Failed())
	}
	assert.JSONEq(
		t,
		`[{"set_aside": false}, {"set_aside": true}]`,
		c.rows(`SELECT DISTINCT set_aside FROM episodes WHERE draw IS NOT NULL`),
	)
}

func TestALargeWorkspacesCachedReportsShowTheirAgeAndNoVerdictReadsThem(t *testing.T) {
	t.Parallel()
	c := newChurn(t, 0)
	c.Admin.Report(apptest.Flawless("ada", 30))
	require.NoError(t, c.Core.CachedReports.Renew(t.Context(), c.service))
	board := func() gjson.Result { return c.Admin.Get("/leaderboards/results") }
	assert.JSONEq(t, `[1, null]`, board().Get("[items.0.success_rate,as_of]").Raw)

	c.Admin.Report(apptest.Flawless("ada", 30, apptest.Failure))

	assert.EqualValues(t, 1, board().Get("items.0.success_rate").Float())
	assert.WithinDuration(t, c.Now(), board().Get("as_of").Time(), time.Minute)
	assert.Contains(t, c.Admin.Page("/leaderboards").Text(), "can be a few minutes old")
	assert.JSONEq(
		t,
		`[0, false]`,
		c.Admin.Get("/readiness").Get("items.0.readiness.[metrics.success_rate,can_graduate]").Raw,
		"the rows of a page are current",
	)
	assert.Empty(t, c.Admin.Get("/inbox").Get("ready").Array())
	assert.Equal(t, "failed", c.Admin.OK("POST /agents/ada/exams", nil).Get("status").String())

	c.Wait(4 * time.Minute)
	assert.EqualValues(t, 1, board().Get("items.0.success_rate").Float(), "a job that is late makes no reader wait")
	c.Wait(time.Minute)
	assert.JSONEq(t, `[0.5, null]`, board().Get("[items.0.success_rate,as_of]").Raw)
	c.Admin.OK("PUT /agents/ada", object{"name": "eve"})
	assert.Equal(t, "eve", board().Get("items.0.agent").String(), "no cached report outlives a name")
}

func TestTheJobKeepsUpSixAskedReportsBesideTheUsualOnes(t *testing.T) {
	t.Parallel()
	c := newChurn(t, 0)
	c.Admin.Report(apptest.Flawless("ada", 30))
	var boards []string
	for day := range 6 {
		boards = append(boards, fmt.Sprint("/leaderboards/results?from=2020-01-0", day+1))
	}
	boards = append(boards, "/leaderboards/results")
	for _, board := range boards {
		c.Admin.Get(board)
	}

	c.Admin.Report(apptest.Flawless("ada", 30, apptest.Failure))
	c.Wait(time.Minute)
	require.NoError(t, c.Core.CachedReports.Renew(t.Context(), c.service))

	for _, board := range boards {
		assert.JSONEq(t, `[0.5, null]`, c.Admin.Get(board).Get("[items.0.success_rate,as_of]").Raw, board)
	}
}

func TestTheFirstEpisodeAfterAQuietTimeMakesNoReaderWait(t *testing.T) {
	t.Parallel()
	c := newChurn(t, 0)
	c.Admin.Report(apptest.Flawless("ada", 30))
	require.NoError(t, c.Core.CachedReports.Renew(t.Context(), c.service))
	c.Wait(10 * time.Minute)
	require.NoError(t, c.Core.CachedReports.Renew(t.Context(), c.service))

	c.Admin.Report(apptest.Flawless("ada", 30, apptest.Failure))

	board := c.Admin.Get("/leaderboards/results")
	assert.EqualValues(t, 1, board.Get("items.0.success_rate").Float(), "it is the kept answer")
	assert.WithinDuration(t, c.Now(), board.Get("as_of").Time(), time.Minute)
}
