package evidence_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"tenure/handlers/apptest"
)

// For a million tokens in and out, gpt-4o lists at $2.50 and $10, and gpt-4o-mini at $0.15 and $0.60.

func asked(model string) object { return object{"gen_ai.request.model": model} }

func newestEpisode(a *apptest.App) gjson.Result { return a.Admin.Get("/episodes").Get("items.0") }

func assertCost(a *apptest.App, want float64, listPrice bool) {
	a.T.Helper()
	episode := newestEpisode(a)
	assert.InDelta(a.T, want, episode.Get("cost_usd").Float(), 1e-12)
	assert.Equal(a.T, listPrice, episode.Get("list_price").Bool())
	assert.InDelta(a.T, want, a.Admin.Get("/agents/"+episode.Get("agent").String()).Get("cost_usd").Float(), 1e-12)
}

func TestANewWorkspacePaysListPricesUntilItSetsItsOwn(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.Report([]object{{"agent": "scout", "id": "1", "model": "gpt-4o", "input_tokens": 1e6, "output_tokens": 1e5}})
	assertCost(a, 3.5, true)
	assert.Contains(t, a.Admin.Page("/agents/scout/episodes/1").Text(), "$3.50 (list price)")
	assert.Contains(t, a.Admin.Page("/agents/scout").Text(), "uses list prices")
	assert.Contains(t, a.Admin.Page("/budgets").Text(), "uses list prices")
	assert.Contains(t, a.Admin.Page("/prices").Text(), "List prices in use")
	assert.JSONEq(t, `["gpt-4o", 1, 2.5]`, a.Admin.Get("/prices").Get("listed.0.[model,episodes,input_usd_per_million]").Raw)

	own := a.Price("gpt-4o", 2.5, 10).Get("id").Raw
	assertCost(a, 3.5, false)
	a.Price("gpt-4o", 0, 0)
	assertCost(a, 0, false)
	assert.False(t, a.Admin.Get("/budgets").Get("list_prices").Bool())
	a.Admin.OK("DELETE /prices/"+own, nil)
	assertCost(a, 3.5, true)
}

func TestEachModelCallIsPricedByItself(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.Export(apptest.AgentSpan(1, 1, 0, "scout"), apptest.ModelSpan(1, 2, 1, 1000, 100, asked("gpt-4o")))
	assertCost(a, 0.0035, true)
	a.Admin.Export(apptest.ModelSpan(1, 3, 1, 2000, 1000, asked("gpt-4o-mini")))
	assertCost(a, 0.0035+0.0009, true)
	a.Admin.Export(apptest.ModelSpan(1, 4, 1, 10, 10, asked("gpt-4o"), object{"gen_ai.usage.cost": 1}))
	assertCost(a, 1.0044, true)

	a.Admin.Export(apptest.ModelSpan(1, 5, 1, 1000, 0, asked("ours")))
	assert.JSONEq(t, `[null, false]`, newestEpisode(a).Get("[cost_usd,list_price]").Raw, "a part is not the whole")
	assert.JSONEq(t, `["ours"]`, a.Admin.Get("/prices").Get("unpriced.#.model").Raw)
	a.Price("ours", 20, 0)
	assertCost(a, 1.0244, true)
	a.Price("gpt-4o", 1, 1)
	assertCost(a, 1.02+0.0011+0.0009, true)
}

func TestAnAliasAndItsSnapshotShareAPrice(t *testing.T) {
	t.Parallel()
	for _, priced := range []string{"m-large", "m-large-2026-05-01"} {
		a := apptest.New(t)
		a.Price(priced, 3, 15)
		a.Admin.Export(apptest.AgentSpan(1, 1, 0, "scout"), apptest.ModelSpan(1, 2, 1, 1000, 100, asked("m-large")),
			apptest.ModelSpan(1, 3, 1, 1000, 100, asked("m-large"), object{"gen_ai.response.model": "m-large-2026-05-01"}))
		assertCost(a, 0.009, false)
	}
}

// In October 2025, claude-sonnet-4-5 listed at $3 for a million tokens in, and at $6 in a call of over 200,000.
func TestOnlyASingleLongCallPaysTheLongRate(t *testing.T) {
	t.Parallel()
	const model = "claude-sonnet-4-5"
	call := func(tokens int) object { return object{"model": model, "input_tokens": tokens, "output_tokens": 0} }
	a := apptest.New(t)
	for id, c := range map[string]struct {
		calls []object
		want  float64
	}{
		"total":    {nil, 0.9},
		"short":    {[]object{call(150_000), call(150_000)}, 0.9},
		"one-long": {[]object{call(250_000), call(50_000)}, 1.65},
		"not-all":  {[]object{call(250_000)}, 0.9},
		"negative": {[]object{call(350_000), call(-50_000)}, 0.9},
	} {
		a.Admin.Report([]object{apptest.Merged(call(300_000), object{
			"agent": "scout", "id": id, "timestamp": "2025-10-01T12:00:00Z", "model_calls": c.calls,
		})})
		assert.InDelta(t, c.want, a.Admin.Get("/agents/scout/episodes/"+id).Get("cost_usd").Float(), 1e-12, id)
	}
	refused := a.Admin.Call("POST /episodes", object{"agent": "scout", "model_calls": []object{{"tokens": 1}}})
	assert.Contains(t, refused.JSON().Get("rejected.0.message").String(), "must be a list of calls")
}

func TestAnImportedTraceIsPricedByCallAndASnapshotKeepsThat(t *testing.T) {
	t.Parallel()
	a, fresh := apptest.New(t), apptest.New(t)
	file := apptest.AsJSON(apptest.TracesOf("shop", apptest.AgentSpan(1, 1, 0, "scout", object{"tenure.success": true}),
		apptest.ModelSpan(1, 2, 1, 1000, 100, asked("gpt-4o")), apptest.ModelSpan(1, 3, 1, 2000, 1000, asked("gpt-4o-mini"))))
	require.Equal(t, 200, a.Admin.OTLP("/api/v1/imports/file", "application/json", file).Status)
	assertCost(a, 0.0044, true)

	fresh.Admin.OK("POST /wake/file", a.Sleep())
	assertCost(fresh, 0.0044, true)
}

func TestANewPriceHasTheRulesLookAgain(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.SetPolicy(object{"episode_rules": []object{{"name": "dear", "when": "cost_usd > 5", "then": "failure"}}})
	a.Admin.Report([]object{{"agent": "scout", "success": true, "model": "gpt-4o", "input_tokens": 1e6, "output_tokens": 0}})
	assert.Equal(t, "true", newestEpisode(a).Get("success").Raw)
	own := a.Price("gpt-4o", 6, 0).Get("id").Raw
	assert.Equal(t, "false", newestEpisode(a).Get("success").Raw)
	a.Admin.OK("DELETE /prices/"+own, nil)
	assert.Equal(t, "true", newestEpisode(a).Get("success").Raw)
}

func TestANewPriceStartsNoSweepUnlessARuleReadsCosts(t *testing.T) {
	t.Parallel()
	for condition, sweeps := range map[string]bool{`error != ""`: false, `cost_usd > 5`: true} {
		a := apptest.New(t)
		a.SetRules(object{"name": "rule", "when": condition, "then": "failure"})
		// More than the first batch of a sweep, which would otherwise end at once.
		a.Admin.Report(apptest.Flawless("scout", 1001, object{"model": "ours", "input_tokens": 1, "output_tokens": 0}))
		a.Price("ours", 6, 0)
		var sweeping bool
		require.NoError(t, a.DB.Pool().QueryRow(`SELECT EXISTS (SELECT FROM rule_sweeps)`).Scan(&sweeping))
		assert.Equal(t, sweeps, sweeping, condition)
	}
}

func TestIngestAndRepricingAgreeOnCalls(t *testing.T) {
	t.Parallel()
	a, random := apptest.New(t), rand.New(rand.NewPCG(3, 4))
	models := []string{"gpt-4o", "gpt-4o-mini", "ours", "alias-0501", "unknown", ""}
	var episodes []object
	for range 200 {
		var calls []object
		var input, output, cached int
		for range 1 + random.IntN(4) {
			in, out, read := 1000+random.IntN(1000), random.IntN(1000), random.IntN(1000)
			call := object{
				"model": models[random.IntN(6)], "requested_model": []string{"alias", "ours"}[random.IntN(2)],
				"input_tokens": in, "output_tokens": out, "cache_read_tokens": read,
			}
			if random.IntN(5) == 0 {
				call["cost_usd"] = random.Float64()
			}
			calls = append(calls, call)
			input, output, cached = input+in, output+out, cached+read
		}
		episodes = append(episodes, object{
			"agent": "scout", "model": "several", "model_calls": calls,
			"input_tokens": input, "output_tokens": output, "cache_read_tokens": cached,
		})
	}
	setPrices := func() int64 {
		return a.Price("ours", 0.3, 0.7, cacheRates).Get("repriced").Int() + a.Price("alias", 1.1, 2.3).Get("repriced").Int()
	}
	setPrices()
	a.Admin.Report(episodes)
	assert.Greater(t, a.Admin.Get("/agents/scout").Get("priced").Int(), int64(50))
	assert.Zero(t, setPrices())
}

func TestATasksAttemptsPayListPrices(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Work()
	model := a.Taker("llm", func(gjson.Result) object {
		usage := object{"prompt_tokens": 1000, "completion_tokens": 100}
		return object{"choices": []object{{"message": object{"content": "Perhaps."}}}, "usage": usage}
	})
	a.Admin.OK("PUT /agents/llm", object{"endpoint": object{"kind": "openai", "url": model.URL + "/v1", "model": "gpt-4o"}})
	task := a.DoTask(apptest.Wants("yes"), object{"verifier_confidence": 1, "budget_usd": 5})
	require.JSONEq(t, `[true, true, true, true]`, task.Get("attempts.#.list_price").Raw)
	assert.Contains(t, a.Admin.Page("/tasks/"+task.Get("id").Raw).Text(), "uses list prices")
	assertCost(a, 4*0.0035, true)
}

func TestALateResultGivesAnOlderEpisodeNoListPrice(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.Export(apptest.AgentSpan(1, 1, 0, "scout"), apptest.ModelSpan(1, 2, 1, 1000, 100, asked("gpt-4o")))
	_, err := a.DB.Pool().Exec(`UPDATE episodes SET by_model = NULL, cost_usd = NULL, cost_computed = false, list_price = false`)
	require.NoError(t, err)
	a.Admin.Evaluate(apptest.VerdictOn(1, 1, "correctness", "pass"))
	a.Admin.OK("PUT /workspace", object{"time_zone": "Asia/Kolkata"})
	assert.Equal(t, "null", newestEpisode(a).Get("cost_usd").Raw)
}
