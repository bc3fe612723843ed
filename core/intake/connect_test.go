package intake_test

import (
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/formats/otlp"
	"tenure/handlers/apptest"
)

// verdictOn returns the text of a page that watches a connection, and whether it goes on watching.
func verdictOn(a *apptest.App, path string) (text string, refreshes bool) {
	page := a.Admin.Page(path)
	return page.Text(), page.Header.Get("Refresh") != ""
}

func TestOnlyARecentReportMakesAnAgentConnected(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	require.Equal(t, 200, a.Admin.OTLP("/api/v1/imports/file", "text/csv", []byte("agent,success\nscout,yes\n")).Status)
	text, refreshes := verdictOn(a, "/connect?agent=scout")
	assert.Contains(t, text, "Waiting for scout to report its first episode")
	assert.True(t, refreshes)

	a.Admin.OK("POST /episodes", object{"agent": "scout", "success": true})
	text, refreshes = verdictOn(a, "/connect?agent=scout")
	assert.Contains(t, text, "scout is connected")
	assert.NotContains(t, text, "Pick rules")
	assert.False(t, refreshes)

	a.Admin.Export(apptest.AgentSpan(1, 1, 0, "scout"))
	assert.Contains(t, a.Admin.Page("/connect?agent=scout").Body, `href="/w/default/rules?agent=scout">Pick rules`)
	assert.Contains(t, a.Admin.Page("/opentelemetry").Body, `href="/w/default/rules?agent=scout">Pick rules`)

	a.Wait(2 * time.Hour)
	text, refreshes = verdictOn(a, "/connect?agent=scout")
	assert.Contains(t, text, "Waiting for a new episode of scout")
	assert.True(t, refreshes)
	text, _ = verdictOn(a, "/opentelemetry")
	assert.Contains(t, text, "No span has come in the last hour")
}

func TestConnectShowsEachKindOfRefusal(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	scout := a.AgentToken("scout")
	shows := func(want string, paths ...string) {
		t.Helper()
		for _, path := range append(paths, "/connect?agent=scout") {
			text, refreshes := verdictOn(a, path)
			assert.Regexp(t, want, text, path)
			assert.True(t, refreshes, path)
		}
	}

	a.WithToken("mistyped").OTLP("/v1/traces", apptest.Protobuf, nil)
	shows("missing or unknown token was refused", "/opentelemetry")
	scout.Export(apptest.ModelSpan(1, 2, 1, 5, 5))
	shows("Spans arrive, but .* its parent span has not arrived", "/opentelemetry")

	a.Admin.Call("POST /episodes", object{"agent": "scout", "score": 7})
	shows("from the token .* was refused.*score: must be from 0 to 1")
	scout.Call("POST /episodes", object{"agent": "scout", "confidence": 7})
	shows("from scout was refused.*confidence: must be from 0 to 1")
	scout.OTLP("/v1/traces", "text/plain", nil)
	shows("from scout was refused.*Content-Type must be", "/opentelemetry")

	scout.Export(apptest.AgentSpan(2, 1, 0, "scout"))
	a.WithToken("").Call("POST /episodes", object{"agent": "scout"})
	assert.Equal(t, "[true,null]", a.Admin.Get("/agents/scout/connection").Get("[connected,refusal]").Raw,
		"a stranger alarms nobody who is connected")
	assert.Equal(t, "[true,null]", a.Admin.Get("/connection").Get("[connected,refusal]").Raw)

	scout.Export(apptest.AgentSpan(3, 1, 0, "other"))
	shows("from scout was refused.*cannot act for other", "/opentelemetry")
	a.Admin.OK("DELETE /tokens/"+a.Admin.Get("/tokens").Get(`items.#(holder=="scout").id`).Raw, nil)
	scout.OTLP("/v1/traces", apptest.Protobuf, nil)
	shows("from scout was refused.*send a valid API token", "/opentelemetry")
}

func TestARefusalStaysInItsWorkspace(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.OK("PUT /agents/scout", object{})
	other := a.NewWorkspace("other")
	other.OTLP("/v1/traces", "text/plain", nil)
	assert.Contains(t, other.Get("/connection").Get("refusal.reason").String(), "Content-Type")
	assert.Equal(t, "null", a.Admin.Get("/connection").Get("refusal").Raw)
	assert.Equal(t, "null", a.Admin.Get("/agents/scout/connection").Get("refusal").Raw)
}

func TestOTLPWarnsOfABodyWithNothingToRead(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	const jsonType = "application/json"
	for _, blank := range []string{`{}`, `{"resourceSpans": []}`, `{"resourceSpans": [{"scopeSpans": [{"spans": null}]}]}`} {
		assert.JSONEq(t, `{}`, a.Admin.OTLP("/v1/traces", jsonType, []byte(blank)).Body)
	}
	assert.JSONEq(t, `{}`, a.Admin.OTLP("/v1/metrics", jsonType, []byte(`{"resourceMetrics": [{"schemaUrl": "x"}]}`)).Body)
	line := []byte(`{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"body": {"stringValue": "started"}}]}]}]}`)
	assert.Contains(t, a.Admin.Exported(a.Admin.OTLP("/v1/logs", jsonType, line)), "no log record that Tenure reads")
	assert.Empty(t, unmatchedReasons(a.Admin), "ordinary logs are no mistake")

	for _, body := range []string{string(line), `{"agent": "scout", "success": true}`, `{"data": [{"traceID": "abc"}]}`} {
		partial := a.Admin.OTLP("/v1/traces", jsonType, []byte(body)).JSON().Get("partialSuccess")
		assert.Equal(t, "0", partial.Get("rejectedSpans").String())
		assert.Contains(t, partial.Get("errorMessage").String(), "nothing was stored")
	}
	assert.Contains(t, a.Admin.OTLP("/v1/traces", apptest.Protobuf, wrapped([]byte("x"), 7)).Body, "nothing was stored")
	assert.Contains(t, strings.Join(unmatchedReasons(a.Admin), ""), "has no spans")
	assert.Contains(t, a.Admin.Page("/opentelemetry").Text(), "has no spans")

	notGRPC := a.Admin.OTLP("/opentelemetry.proto.collector.trace.v1.TraceService/Export", jsonType, []byte(`{}`))
	assert.Equal(t, 415, notGRPC.Status)
}

func TestConnectGivesEachFrameworksLines(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	for _, setup := range otlp.Setups {
		page := a.Admin.Page("/opentelemetry?framework=" + setup.ID).HTML()
		assert.Equal(t, setup.Install, page.Find("#install").Text())
		assert.Equal(t, setup.Code, page.Find("#code").Text())
		assert.Contains(t, page.Find("#variables").Text(), strings.Join(setup.Env, "\nexport "))
	}

	const name = `o'brien "$(echo x)"`
	page := a.Admin.Submit("/connect", url.Values{"name": {name}, "framework": {"vercel-ai-6"}}).HTML()
	assert.Contains(t, page.Find("#code").Text(), `functionId: "o'brien \"$(echo x)\""`)
	script := page.Find("#variables").Text() + "\nprintenv OTEL_SERVICE_NAME OTEL_EXPORTER_OTLP_HEADERS"
	output, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
	require.NoError(t, err)
	service, token, _ := strings.Cut(strings.TrimSpace(string(output)), "\nAuthorization=Bearer%20")
	assert.Equal(t, name, service)
	a.WithToken(token).Export(apptest.AgentSpan(1, 1, 0, name))
	assert.True(t, a.Admin.Get("/agents/"+url.PathEscape(name)+"/connection").Get("connected").Bool())
}

func TestASnapshotsEpisodesMakeNoAgentConnected(t *testing.T) {
	t.Parallel()
	old, fresh := apptest.New(t), apptest.New(t)
	old.AgentToken("scout").OK("POST /episodes", object{"agent": "scout", "success": true})
	fresh.Wait(2 * time.Hour)
	fresh.Admin.OK("POST /wake/file", old.Sleep())
	assert.Equal(t, "[false,1]", fresh.Admin.Get("/agents/scout/connection").Get("[connected,episodes.#]").Raw)
}

func TestConnectGivesOwnCodeTheManualsSpans(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../../docs/connect.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(manual), "## Your own spans")
	spans := strings.TrimPrefix(strings.Split(section, "```")[1], "python\n")
	a := apptest.New(t)

	page := a.Admin.Submit("/connect", url.Values{"name": {"helpdesk"}}).HTML()

	assert.Contains(t, page.Find("#code").Text(), strings.TrimSpace(spans))
	assert.Contains(t, a.Admin.Page("/opentelemetry").HTML().Find("#code").Text(), "invoke_agent")
}
