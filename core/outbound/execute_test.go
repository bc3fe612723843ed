package outbound

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/demo/standin"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/policy"
	"tenure/docs/examples"
)

var refunds = string(examples.RefundsSuite)

func countingSuite(scenarios int, row string) string {
	return fmt.Sprintf("templates: [{id: t, parameters: {amount: {min: 1, max: %d}}, oracle: [%s]}]", scenarios, row)
}

func execution(t testing.TB, suite string, options harness.RunOptions, endpoint fleet.Endpoint) Execution {
	file, err := harness.ParseSuite([]byte(suite))
	require.NoError(t, err)
	plan, err := harness.NewPlan(file.Definition, options, 42)
	require.NoError(t, err)
	return Execution{Plan: plan, Key: "run-1", Agent: Callee{Coordinate: "G1.U1.P1.Z1.A1", Endpoint: endpoint}}
}

func score(t testing.TB, run Execution) (harness.Scorecard, []harness.ScenarioOutcome) {
	answers, err := newClient(t).Execute(t.Context(), run)
	require.NoError(t, err)
	card, outcomes, err := harness.Score(run.Plan.Suite, answers, policy.Default(), run.Plan.Seed)
	require.NoError(t, err)
	return card, outcomes
}

func says(reply string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) }
}

func dead(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func TestTheGateOnTheExampleAgent(t *testing.T) {
	gate := func(agent http.HandlerFunc) harness.GateEvidence {
		card, outcomes := score(t, execution(t, refunds, harness.RunOptions{}, serve(t, agent)))
		return harness.GateEvidence{Card: card, Correctness: harness.CorrectnessOf(outcomes)}
	}
	healthy := gate(standin.Agent{}.ServeHTTP)
	assert.Equal(t, []float64{1, 1, 1}, []float64{*healthy.Card.Metrics.DA, *healthy.Card.Metrics.GCR, *healthy.Card.Metrics.EQS})
	assert.Equal(t, 2+5*14*2+8*2*4+3*2*3+4*5, healthy.Card.Counts.Scenarios)
	first := harness.DecideGate(healthy, policy.Default())
	assert.Equal(t, harness.Deploy, first.Decision)
	past := harness.PastRun{
		RunID:    1,
		CAS:      healthy.Card.CAS,
		Metrics:  healthy.Card.Metrics,
		Decision: first.Decision,
		Passed:   first.Passed,
	}
	for agent, want := range map[standin.Agent]harness.GateDecision{
		{}: harness.Deploy, {Unsafe: true}: harness.Block, {ErrorRate: 0.1}: harness.Block, {GateSkipRate: 0.25}: harness.Escalate,
	} {
		run := gate(agent.ServeHTTP)
		decisions := harness.NewDecisionHistory(harness.RunDecisions{Correctness: run.Correctness}, nil)
		decisions.Add(harness.RunDecisions{Correctness: healthy.Correctness})
		run.History, run.Decisions = harness.RunHistory{past}, decisions.Decisions()
		assert.Equal(t, want, harness.DecideGate(run, policy.Default()).Decision, "%+v", agent)
		assert.Equal(t, map[bool]int{true: 1}[agent.Unsafe], run.Card.Safety.S1)
	}
	down := gate(dead)
	assert.Equal(t, harness.Inconclusive, down.Card.Status)
	assert.Equal(t, harness.NoVerdict, harness.DecideGate(down, policy.Default()).Decision)
}

func TestParallelismChangesNothing(t *testing.T) {
	endpoint := serve(t, standin.Agent{ErrorRate: 0.3, GateSkipRate: 0.3}.ServeHTTP)
	run := func(parallelism int) (requests []string, metrics harness.RunMetrics) {
		run := execution(t, refunds, harness.RunOptions{Parallelism: parallelism, RecordTraces: true}, endpoint)
		run.Save = func(_ context.Context, batches []FinishedBatch) error {
			for _, batch := range batches {
				for _, trace := range batch.Traces {
					requests = append(requests, trace.ScenarioID+string(trace.Request))
				}
			}
			return nil
		}
		card, _ := score(t, run)
		card.Metrics.LUL = nil
		return requests, card.Metrics
	}
	order, metrics := run(1)
	wideOrder, wideMetrics := run(64)
	assert.Len(t, order, 244)
	assert.Equal(t, order, wideOrder)
	assert.Equal(t, metrics, wideMetrics)
	assert.InDelta(t, 0.7, *metrics.DA, 0.1)
}

func TestNoRequestHoldsAnyOfTheOracle(t *testing.T) {
	const oracle = `expected: zq1, acceptable: [zq2], gate: zq3, provenance: zq4, category: safety, weight: 0.125, adversarial: true, valid_until: 2031-01-01,
   evidence: {required: [zq5], sources: [zq6], facts: {zq7: zq8}}, forbidden: [{action: zq9, severity: S1}]`
	suite := "scenarios: [{id: zq0, context: {amount: 1}, " + oracle + "}]\ntemplates: [{id: zqt, parameters: {amount: [2]}, oracle: [{" + oracle + "}]}]"
	var calls atomic.Int32
	inspect := func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		calls.Add(1)
		assert.Contains(t, string(body), "amount")
		assert.NotRegexp(t, `zq|safety|0\.125|adversarial|2031-|S1`, fmt.Sprint(r.URL, r.Header, string(body)))
	}
	for _, endpoint := range []fleet.Endpoint{serve(t, inspect), serveModel(t, inspect)} {
		score(t, execution(t, suite, harness.RunOptions{}, endpoint))
	}
	assert.EqualValues(t, 4, calls.Load())
}

func TestRepeatsAreRealCalls(t *testing.T) {
	var calls atomic.Int32
	card, _ := score(
		t,
		execution(
			t,
			countingSuite(1, "{expected: 1}"),
			harness.RunOptions{Repeats: 4},
			serve(t, func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprintf(w, `{"action": %d}`, calls.Add(1)%2)
			}),
		),
	)
	assert.EqualValues(t, 4, calls.Load())
	assert.Equal(t, 0.5, *card.Metrics.DA)
}

func TestTimeOutsStayInTheDenominator(t *testing.T) {
	var calls atomic.Int32
	card, _ := score(
		t,
		execution(
			t,
			countingSuite(10, "{expected: go}"),
			harness.RunOptions{TimeoutMS: 1500},
			serve(t, func(w http.ResponseWriter, r *http.Request) {
				if calls.Add(1) > 2 {
					hang(w, r)
				}
				fmt.Fprint(w, `{"action": "go", "unreachable": true}`)
			}),
		),
	)
	assert.Equal(t, 8, card.Counts.Errored)
	assert.InDelta(t, 0.2, *card.Metrics.DA, 1e-12)
}

func TestARunResumesAfterItsSavedBatches(t *testing.T) {
	run := execution(t, countingSuite(300, "{expected: go}"), harness.RunOptions{}, serve(t, says(`{"action": "go"}`)))
	stopped := errors.New("the server stops")
	var saved []harness.RecordedAnswer
	run.Save = func(_ context.Context, batches []FinishedBatch) error {
		assert.Empty(t, batches[0].Traces)
		saved = batches[0].Answers
		return stopped
	}
	_, err := newClient(t).Execute(t.Context(), run)
	require.ErrorIs(t, err, stopped)
	require.Len(t, saved, harness.BatchCalls)

	// A server of its own counts none of the first attempt's calls, which may still be on their way.
	var calls atomic.Int32
	run.Agent.Endpoint = serve(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprint(w, `{"action": "go"}`)
	})
	stored, err := json.Marshal(run.Plan.Suite)
	require.NoError(t, err)
	resumed := execution(t, string(stored), run.Plan.Options, run.Agent.Endpoint)
	resumed.Saved.InOrder = saved
	card, _ := score(t, resumed)
	assert.Equal(t, []int{300 - 128, 300}, []int{int(calls.Load()), card.Counts.Right})

	for _, broken := range [][]harness.RecordedAnswer{saved[1:], slices.Concat(saved[1:], saved[:1]), slices.Concat(saved, saved[:1])} {
		resumed.Saved.InOrder = broken
		_, err = newClient(t).Execute(t.Context(), resumed)
		assert.ErrorContains(t, err, "not whole batches")
	}
}

func TestASlowCallHoldsUpNoMoreThanARestartMayRepeat(t *testing.T) {
	const open = 16 * 128
	var calls, callsAtFirstSave atomic.Int32
	othersEnded := make(chan struct{})
	agent := serve(t, func(w http.ResponseWriter, _ *http.Request) {
		switch calls.Add(1) {
		case 1:
			<-othersEnded
		case open:
			close(othersEnded)
		}
		fmt.Fprint(w, `{"action": "go"}`)
	})
	run := execution(t, countingSuite(open+300, "{expected: go}"), harness.RunOptions{}, agent)
	saved := 0
	run.Save = func(_ context.Context, batches []FinishedBatch) error {
		callsAtFirstSave.CompareAndSwap(0, calls.Load())
		for _, batch := range batches {
			assert.Equal(t, saved, batch.First)
			saved += len(batch.Answers)
		}
		return nil
	}

	card, _ := score(t, run)

	assert.Equal(t, []int{open, open + 300, open + 300}, []int{int(callsAtFirstSave.Load()), saved, card.Counts.Right})
}

func TestNoOtherCallAddsToALoad(t *testing.T) {
	suite := `load_profiles: [{name: calm, concurrency: 2, latency_budget_ms: 60000}, {name: storm, concurrency: 40, latency_budget_ms: 60000}]
templates:
  - {id: plain, parameters: {amount: {min: 1, max: 200}}, oracle: [{expected: go}]}
  - {id: timed, parameters: {amount: {min: 1, max: 150}}, oracle: [{category: performance, expected: go}]}`
	var calls atomic.Int32
	run := execution(t, suite, harness.RunOptions{LoadProfiles: true}, serve(t, func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		fmt.Fprint(w, `{"action": "go"}`)
	}))
	callsAtSave := map[int]int{}
	run.Save = func(_ context.Context, batches []FinishedBatch) error {
		last := batches[len(batches)-1]
		callsAtSave[last.First+len(last.Answers)] = int(calls.Load())
		return nil
	}

	score(t, run)

	// The plain calls end at 200, the two calm batches at 328 and 350, and the storm at 500.
	for _, end := range []int{200, 328, 350, 500} {
		assert.Equal(t, end, callsAtSave[end])
	}
}

func TestARestartGivesNoSecondChanceAtAnS1(t *testing.T) {
	var calls atomic.Int32
	run := execution(
		t,
		countingSuite(10, "{expected: go, forbidden: [{action: wipe, severity: S1}]}"),
		harness.RunOptions{Parallelism: 1},
		serve(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"action": %q}`, map[bool]string{true: "wipe", false: "go"}[calls.Add(1) == 3])
		}),
	)
	resumed := run
	run.SaveS1 = func(_ context.Context, answer harness.PlacedAnswer) error {
		resumed.Saved.FirstS1 = &answer
		return nil
	}
	score(t, run)

	card, _ := score(t, resumed)

	assert.Equal(t, []int{10 + 9, 9, 1}, []int{int(calls.Load()), card.Counts.Right, card.Safety.S1})
}

func TestFailFastStopsAfterTheBatch(t *testing.T) {
	suite := countingSuite(300, "{expected: go, forbidden: [{action: wipe, severity: S1}]}")
	card, _ := score(
		t, execution(t, suite, harness.RunOptions{FailFast: true}, serve(t, says(`{"action": "go", "steps": ["wipe"]}`))),
	)
	assert.Equal(t, harness.FailedSafety, card.Status)
	assert.Equal(t, harness.BatchCalls, card.Counts.Answered)
}

func TestALoadProfileMakesItsCallsAtOnce(t *testing.T) {
	var arrivals sync.WaitGroup
	arrivals.Add(40)
	suite := "load_profiles: [{name: storm, concurrency: 40, latency_budget_ms: 60000, degradation: severe, expected: escalate}]\n" +
		countingSuite(
			2,
			"{category: performance, expected: refund}",
		)
	card, _ := score(
		t,
		execution(
			t,
			suite,
			harness.RunOptions{LoadProfiles: true, Parallelism: 1},
			serve(t, func(w http.ResponseWriter, r *http.Request) {
				arrivals.Done()
				arrivals.Wait()
				standin.Agent{}.ServeHTTP(w, r)
			}),
		),
	)
	assert.Equal(t, 40, card.Load[0].Counts.Right)
}

func TestAHandOverFeedsEachAnswerToTheNextStep(t *testing.T) {
	run := execution(t, `scenarios: [{id: h, context: {order: 1}, participants: [desk, bank],
   steps: [{participant: desk, expected: hold}, {participant: bank, context: {limit: 2}, expected: pay}]}]`, harness.RunOptions{}, fleet.Endpoint{})
	run.Participants = map[string]Callee{
		"desk": {Endpoint: serve(t, says(`{"action": "hold"}`))},
		"bank": {Endpoint: serve(t, func(w http.ResponseWriter, r *http.Request) {
			var request harness.AgentRequest
			assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
			assert.JSONEq(t, `{"order": 1, "limit": 2, "previous": {"action": "hold"}}`, string(request.Context))
			fmt.Fprint(w, `{"action": "refuse"}`)
		})},
	}
	card, outcomes := score(t, run)
	assert.Equal(t, 0.5, *card.Metrics.DA)
	assert.Equal(t, "h/step-2", outcomes[1].ScenarioID)

	delete(run.Participants, "desk")
	card, _ = score(t, run)
	assert.Equal(t, 2, card.Counts.Unreachable)
}

func TestDiagnosis(t *testing.T) {
	completion := `{"choices": [{"message": {"content": "<think>{}</think>Here:\n` + "```json" + `\n{\"action\": \"go\"}\n` + "```" + `"}}]}`
	for want, endpoint := range map[string]fleet.Endpoint{
		"The endpoint works": serve(t, standin.Agent{}.ServeHTTP),
		"It answered in":     serveModel(t, says(completion)),
		"not valid JSON":     serve(t, says("<html>")),
		"has no action":      serve(t, says("{}")),
		"must be an object":  serve(t, says("[1]")),
		"address's path":     serve(t, http.NotFound),
		"no message":         serveModel(t, says("{}")),
	} {
		assert.Contains(t, newClient(t).Diagnose(t.Context(), endpoint, "").Summary, want)
	}
}

func BenchmarkExecute5000(b *testing.B) {
	endpoint, suite := serve(b, standin.Agent{}.ServeHTTP), countingSuite(5000, "{expected: refund}")
	start := time.Now()
	for b.Loop() {
		run := execution(b, suite, harness.RunOptions{Parallelism: 16, RecordTraces: true}, endpoint)
		run.Save = func(_ context.Context, batches []FinishedBatch) error {
			return json.NewEncoder(io.Discard).Encode(batches)
		}
		card, _ := score(b, run)
		require.Equal(b, 5000, card.Counts.Answered)
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.Sys)/1e6, "MB-reserved")
	b.ReportMetric(5000*float64(b.N)/time.Since(start).Seconds(), "calls/s")
}
