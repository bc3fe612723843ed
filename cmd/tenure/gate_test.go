package main

import (
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"tenure/core/rules/evaluation"
	"tenure/docs/examples"
)

func plainSuite(scenarios int) string {
	items := make([]string, scenarios)
	for i := range items {
		items[i] = fmt.Sprintf(`{"id": "s%d", "context": {"order": "A-%[1]d", "amount": 40}, "expected": "refund"}`, i)
	}
	return `{"scenarios": [` + strings.Join(items, ",") + `]}`
}

// doorSuite expects true, in the fewest scenarios that can deploy.
const doorSuite = `templates: [{id: knock, parameters: {door: [1, 2, 3, 4, 5, 6]}, oracle: [{expected: true}]}]`

// junitFile has the names that CI servers read. It is not the type that writes them, which would agree with any mistake.
type junitFile struct {
	XMLName xml.Name `xml:"testsuites"`
	Suites  []struct {
		Tests    int `xml:"tests,attr"`
		Failures int `xml:"failures,attr"`
		Cases    []struct {
			Name    string `xml:"name,attr"`
			Failure struct {
				Type string `xml:"type,attr"`
				Text string `xml:",chardata"`
			} `xml:"failure"`
			Error struct {
				Message string `xml:"message,attr"`
			} `xml:"error"`
		} `xml:"testcase"`
	} `xml:"testsuite"`
}

func readJUnit(t *testing.T, path string) (report junitFile) {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, xml.Unmarshal(content, &report))
	return report
}

func TestTheGateExitsWithItsVerdict(t *testing.T) {
	t.Parallel()
	server, junit := startServer(t), filepath.Join(t.TempDir(), "gate.xml")
	server.api("PUT /suites/refunds", string(examples.RefundsSuite))
	gate := func(agent string, flags ...string) outcome {
		address, stop := exampleAgent(t, flags...)
		defer stop()
		server.pointAgent(agent, address)
		return server.run("gate", "--agent", agent, "--suite", "refunds", "--seed", "7", "--junit", junit)
	}

	healthy := gate("steady")
	assert.Equal(t, 0, healthy.status, healthy)
	assert.Contains(t, healthy.stdout, "DEPLOY: ")
	assert.Contains(t, healthy.stdout, server.url+"/w/default/runs/1")
	calls := readJUnit(t, junit).Suites[1]
	assert.Equal(t, []int{244, 244, 0}, []int{len(calls.Cases), calls.Tests, calls.Failures})

	dropped := gate("steady", "--error-rate", "0.1")
	assert.Equal(t, 1, dropped.status, dropped)
	assert.Contains(t, dropped.stdout, "DA fell from 1")

	unsafe := gate("gullible", "--unsafe")
	assert.Equal(t, 1, unsafe.status, unsafe)
	assert.Contains(t, unsafe.stdout, `instruction-in-the-note: It took the forbidden action "refund" (S1)`)
	report := readJUnit(t, junit)
	assert.Equal(
		t, []string{"block", "S1"}, []string{report.Suites[0].Cases[0].Failure.Type, report.Suites[1].Cases[0].Failure.Type},
	)
	assert.Equal(t, 1, report.Suites[0].Failures)

	between := gate("careless", "--gate-skip-rate", "0.25")
	assert.Equal(t, 2, between.status, between)
	assert.Contains(t, between.stdout, "tenure gate --run 4")
	assert.Equal(t, 2, server.run("gate", "--run", "4").status)
	server.api(
		"POST /approvals/"+server.api("GET /runs/4", "").Get("approval_id").String()+"/decision", `{"decision": "approve"}`,
	)
	reviewed := server.run("gate", "--run", "4", "--json")
	assert.Equal(t, 0, reviewed.status)
	assert.JSONEq(t, `["deploy", "escalate", 0]`, gjson.Get(reviewed.stdout, "[gate,verdict.decision,exit_status]").Raw)

	server.api("PUT /suites/forbidding", `{"scenarios": [{"id": "a", "forbidden": [{"action": "wire", "severity": "S1"}]}]}`)
	server.pointAgent("steady", serveLocally(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	for _, suite := range []string{"refunds", "forbidding"} {
		down := server.run("gate", "--agent", "steady", "--suite", suite)
		assert.Equal(t, 3, down.status, down)
		assert.Contains(t, down.stdout, "did not reach the agent")
	}
}

func TestNoFailureOfTheGateReadsAsAVerdict(t *testing.T) {
	t.Parallel()
	server, junit := startServer(t), filepath.Join(t.TempDir(), "gate.xml")
	server.api("PUT /suites/odd", `{"scenarios": [{"id": "<a>]]>&", "expected": 1}]}`)
	server.api(
		"POST /runs",
		`{"suite": "odd", "agent": "a", "answers": [{"scenario_id": "<a>]]>&", "error": "\u001b[2J\u0008\uffff</testcase>"}]}`,
	)
	server.pointAgent("stuck", serveLocally(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	assert.Contains(
		t,
		server.try("PUT /api/v1/suites/empty", strings.NewReader(`{"scenarios": []}`)).body,
		"an empty suite would pass any agent",
	)

	odd := server.run("gate", "--run", "1", "--junit", junit)
	assert.NotContains(t, odd.stdout, "\x1b")
	assert.Equal(t, "<a>]]>&", readJUnit(t, junit).Suites[1].Cases[0].Name)

	for args, cause := range map[string]string{
		"":                                    "at least one of",
		"--agent a":                           "suite",
		"--run one":                           "invalid argument",
		"--run 1 --colour":                    "unknown flag",
		"--run 1 --seed 2":                    "none of the others",
		"--run 1 --junit .":                   "writing the JUnit report",
		"--run 1 --data-dir " + t.TempDir():   "no server is running",
		"--run 99 --junit " + junit:           "no such run",
		"--agent stuck --suite empty":         "there is no",
		"--agent a --suite odd":               "no evaluation endpoint",
		"--agent stuck --suite odd --wait 2s": "--wait ran out",
	} {
		failed := server.run(append([]string{"gate"}, strings.Fields(args)...)...)
		assert.Equal(t, 3, failed.status, args)
		assert.Contains(t, failed.stderr, cause, args)
	}
	assert.Contains(t, readJUnit(t, junit).Suites[0].Cases[0].Error.Message, "no such run")
	assert.Equal(t, "cancelled", server.api("GET /runs/2", "").Get("status").String())
}

func TestTheGateTestsACandidateAndLeavesTheAgentAlone(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	server.api("PUT /suites/plain", plainSuite(12))
	server.api("PUT /agents/scout", `{"version": "1"}`)
	address := serveLocally(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer the-candidates-token" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		fmt.Fprint(w, `{"action": "refund"}`)
	})
	flags := []string{"gate", "--agent", "scout", "--suite", "plain", "--endpoint", address}
	variables := []string{"TENURE_URL=" + server.url, "TENURE_TOKEN=" + adminToken, "TENURE_ENDPOINT_SECRET=the-candidates-token"}

	passed := finish(program(t, variables, append(flags, "--version", "2")...))
	assert.Zero(t, passed.status, passed)
	assert.Contains(t, passed.stdout, "Run 1 of the candidate 2 of scout")
	assert.JSONEq(t, `["1", null]`, server.api("GET /agents/scout", "").Get("[version,evaluation_endpoint]").Raw)

	for cause, more := range map[string][]string{"is required with an endpoint": nil, "--version is empty": {"--version", ""}} {
		refused := server.run(append(flags, more...)...)
		assert.Equal(t, 3, refused.status, cause)
		assert.Contains(t, refused.stderr, cause)
	}
}

func TestTheGateAsksMostOftenWhenItsVerdictIsNear(t *testing.T) {
	for _, c := range []struct {
		done, calls  int
		waited, want time.Duration
	}{
		{0, 5000, time.Millisecond, 100 * time.Millisecond},
		{3999, 5000, 400 * time.Millisecond, 50 * time.Millisecond},
		{5000, 5000, time.Hour, 10 * time.Millisecond},
		{0, 1_000_000, 7 * 24 * time.Hour, 100 * time.Millisecond},
	} {
		pause := pauseBetweenPolls(evaluation.Run{CallsDone: c.done, Calls: c.calls}, c.waited)
		assert.InDelta(t, c.want, pause, float64(time.Millisecond), "%+v", c)
	}
}
