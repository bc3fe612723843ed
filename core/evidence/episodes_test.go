package evidence_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"tenure/handlers/apptest"
)

func reportLines(c *apptest.Client, lines ...string) apptest.Response {
	return c.Send(
		"POST", "/api/v1/episodes", strings.NewReader(strings.Join(lines, "\n")), "Content-Type", "application/x-ndjson",
	)
}

func TestAnEpisodeComesBackAsItWasSent(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	sent := `{"id":"a/b 100%","agent":"scout","agent_version":"7","model":"m","task_type":"refunds","task_id":"t1","difficulty":"hard",
		"required_skills":["vat"],"success":false,"score":0,"confidence":0.25,"human_intervention_required":true,
		"constitutional_violations":[{"type":"tone","severity":"low","description":"curt"}],"error_reason":"wrong \"sum\"\\",
		"cost_usd":0,"latency_ms":12.5,"input_tokens":3,"task_description":"経理","response":"","actions_taken":[{"tool":"search"}],
		"metadata":{"big":12345678901234567890}}`
	assert.JSONEq(t, `[1, 0, []]`, a.Admin.OK("POST /episodes", sent).Get("[accepted,duplicates,rejected]").Raw)
	assert.JSONEq(
		t,
		`[0, 1]`,
		a.Admin.OK("POST /episodes", `{"id":"a/b 100%","agent":"scout","success":true}`).Get("[accepted,duplicates]").Raw,
	)

	path := "/agents/scout/episodes/" + url.PathEscape("a/b 100%")
	stored := a.Admin.Get(path)
	for field, value := range (apptest.Response{Body: sent}).JSON().Map() {
		assert.JSONEq(t, value.Raw, stored.Get(field).Raw, field)
	}
	assert.Equal(t, "12345678901234567890", stored.Get("metadata.big").Raw)
	assert.JSONEq(
		t,
		`[null, null, "student", "person"]`,
		stored.Get("[output_tokens,constitutional_compliance_score,level_at_time,reported_by]").Raw,
	)
	assert.JSONEq(t, `["unassigned", "G1.U1.P1.Z1.A1", 1, 0, 0, 3, null]`,
		a.Admin.Get("/agents/scout").Get("[team,coordinate,episodes,successes,cost_usd,input_tokens,output_tokens]").Raw)
	assert.Contains(t, a.Admin.Page(path).Text(), "(an empty response)")
}

func TestBadRowsAreRefusedByLineAndFieldAndTheRestKept(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	bad := map[string]string{
		`{"agent":"a","score":NaN}`:      "score",
		`{"agent":"a","score":1e999}`:    "score",
		`{"agent":"a","score":Infinity}`: "score",
		`{"agent":"a","score":1.5}`:      "score",
		`{"agent":"a","score":-0.1}`:     "score",
		`{"agent":"a","confidence":1.5}`: "confidence",
		`{"agent":"a\u0000b"}`:           "agent",
		"{\"agent\":\"a\xffb\"}":         "agent",
		`{"agent":"a","sucess":true}`:    `success`,
		`{"success":true}`:               "agent",
		fmt.Sprintf(`{"agent":"a","timestamp":%q}`, time.Now().Add(70*time.Minute).Format(time.RFC3339)): "an hour",
		`{"agent":"` + strings.Repeat("n", 201) + `"}`:                                                   "200 characters",
		`{"agent":"a","metadata":` + strings.Repeat("[", 65) + strings.Repeat("]", 65) + `}`:             "64",
		`{"agent":"a","response":"` + strings.Repeat("x", 4<<20) + `"}`:                                  "4 MiB",
	}
	lines, causes := slices.Repeat(
		[]string{
			"{\"agent\":\"a\",\"score\":1e-200,\"success\":true,\"response\":\"x\\u0000\xff\",\"metadata\":{\"k\\u0000\":1,\"l\xff\":2}}",
		},
		86,
	), []string{}
	for line, cause := range bad {
		lines, causes = append(lines, line), append(causes, cause)
	}

	receipt := reportLines(a.Admin, lines...)

	require.Equal(t, 200, receipt.Status, receipt.Body)
	assert.EqualValues(t, 86, receipt.JSON().Get("accepted").Int())
	stored := a.Admin.Get("/episodes")
	assert.EqualValues(t, 86, stored.Get("total").Int())
	assert.JSONEq(
		t,
		`["x\ufffd\ufffd", {"k\ufffd": 1, "l\ufffd": 2}]`,
		a.Admin.Get("/agents/a/episodes/"+stored.Get("items.0.id").String()).Get("[response,metadata]").Raw,
	)
	require.Len(t, receipt.JSON().Get("rejected").Array(), len(causes))
	for i, rejection := range receipt.JSON().Get("rejected").Array() {
		assert.EqualValues(t, 87+i, rejection.Get("line").Int())
		assert.Contains(t, rejection.Get("message").String(), causes[i])
	}

	allBad := reportLines(a.Admin, `{"agent":"a","score":2}`)
	assert.Equal(t, 422, allBad.Status)
	assert.Equal(t, "application/problem+json", allBad.Header.Get("Content-Type"))
	assert.EqualValues(t, 1, allBad.JSON().Get("rejected.0.line").Int())
}

func TestTheSameBatchFromTwentySendersIsStoredOnce_Race(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	accepted := apptest.Together(t, 20, func(sender int) int64 {
		batch := make([]object, 200)
		for i := range batch {
			batch[i] = object{"agent": fmt.Sprint("agent-", i%10), "id": fmt.Sprint(i), "success": true, "cost_usd": 1}
		}
		rand.New(rand.NewPCG(uint64(sender), 0)).Shuffle(len(batch), func(i, j int) { batch[i], batch[j] = batch[j], batch[i] })
		return a.Admin.OK("POST /episodes", batch).Get("accepted").Int()
	})

	assert.Equal(t, append(make([]int64, 19), 200), slices.Sorted(slices.Values(accepted)))
	assert.Equal(t, slices.Repeat([]string{"20"}, 10), apptest.Texts(a.Admin.Get("/agents").Get("items.#.cost_usd")))
}

func TestOneAgentsTokenCannotReportForAnother(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	reply := a.AgentToken("scout").Call("POST /episodes", object{"agent": "rival", "success": false})
	assert.Equal(t, 422, reply.Status)
	assert.Contains(t, reply.JSON().Get("rejected.0.message").String(), "belongs to scout")
	assert.Equal(t, 404, a.Admin.Call("GET /agents/rival", nil).Status)
}

func TestARequestThatUnpacksPastTheLimitStoresNothing(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	post := func(mebibytes int) apptest.Response {
		packed := append(
			apptest.Gzipped([]byte(`{"agent":"scout"}`)),
			bytes.Repeat(apptest.Gzipped(bytes.Repeat([]byte("\n"), 1<<20)), mebibytes)...)
		return a.Admin.Send(
			"POST",
			"/api/v1/episodes",
			bytes.NewReader(packed),
			"Content-Type",
			"application/x-ndjson",
			"Content-Encoding",
			"gzip",
		)
	}
	refused := post(64)
	assert.Equal(t, 413, refused.Status)
	assert.Contains(t, refused.Body, "64 MiB")
	assert.Equal(t, 200, post(1).Status)
	assert.EqualValues(t, 1, a.Admin.Get("/episodes").Get("total").Int())
}

func TestALockedAgentHoldsUpNoOtherSender_Race(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.Report(apptest.Flawless("held", 1), apptest.Flawless("free", 1))
	release := a.HoldAgent("held")
	held := make(chan apptest.Response)
	go func() { held <- a.Admin.Call("POST /episodes", apptest.Flawless("held", 1)) }()
	a.AwaitLockWaiter()

	apptest.Together(t, 8, func(int) gjson.Result { return a.Admin.OK("POST /episodes", apptest.Flawless("free", 1)) })
	release()

	assert.EqualValues(t, 1, (<-held).JSON().Get("accepted").Int())
	assert.JSONEq(t, `[9, 2]`, a.Admin.Get("/agents").Get("items.#.episodes").Raw)
}

func TestLateOutcome(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	own := a.AgentToken("scout")
	a.Admin.Report([]object{{"agent": "scout", "id": "by-person"}, {"agent": "rival", "id": "rivals"}})
	own.Report([]object{
		{
			"agent": "scout",
			"id":    "open",
		},
		{"agent": "scout", "id": "failed", "success": false},
		{"agent": "scout", "id": "outage", "infrastructure_error": true},
		{
			"agent":                       "scout",
			"id":                          "helped",
			"human_intervention_required": true,
		},
		{"agent": "scout", "id": "voided", "success": false},
	})
	a.Admin.OK("POST /agents/scout/episodes/voided/amendments", object{"outcome": "unscored", "reason": "A test"})
	for _, c := range []struct {
		sender  *apptest.Client
		id      string
		outcome object
		status  int
	}{
		{own, "open", object{"score": 1}, 422},
		{own, "open", object{"success": true, "score": 1.5}, 422},
		{own, "open", object{"success": true, "score": 0.5}, 200},
		{own, "open", object{"success": true, "score": 0.5}, 200},
		{own, "open", object{"success": false}, 409},
		{own, "failed", object{"success": true}, 409},
		{own, "failed", object{"success": false, "score": 1}, 409},
		{a.Admin, "failed", object{"success": true}, 409},
		{own, "outage", object{"success": true}, 409},
		{own, "voided", object{"success": true}, 409},
		{own, "helped", object{"success": true, "human_intervention_required": false}, 409},
		{own, "by-person", object{"success": true}, 403},
		{a.Admin, "by-person", object{"success": false, "error_reason": "Wrong amount"}, 200},
		{own, "unknown", object{"success": true}, 404},
	} {
		assert.Equal(
			t,
			c.status,
			c.sender.Call("POST /agents/scout/episodes/"+c.id+"/outcome", c.outcome).Status,
			"%s %v",
			c.id,
			c.outcome,
		)
	}
	assert.Equal(t, 403, own.Call("POST /agents/rival/episodes/rivals/outcome", object{"success": false}).Status)
	assert.Equal(
		t,
		`[false,"Wrong amount","Wrong amount"]`,
		a.Admin.Get("/agents/scout/episodes/by-person").Get("[success,error_reason,failure_reason]").Raw,
	)
	assert.EqualValues(t, 1, a.Admin.Get("/agents/scout").Get("successes").Int())
	assert.EqualValues(t, 2, a.Admin.Get("/episodes?outcome=failure").Get("total").Int())

	own.Export(apptest.AgentSpan(1, 1, 0, "scout"))
	own.OK("POST "+apptest.SpanEpisode("scout", 1, 1)+"/outcome", object{"success": false})
	own.Export(apptest.ModelSpan(1, 2, 1, 5, 5))
	assert.Equal(
		t,
		`[false,5]`,
		a.Admin.Get(apptest.SpanEpisode("scout", 1, 1)).Get("[success,input_tokens]").Raw,
		"a late span keeps the outcome",
	)
}
