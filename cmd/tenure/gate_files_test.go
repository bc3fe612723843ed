package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

func writeTemporary(t *testing.T, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func readText(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestTheGateSavesRunsOrRefersASuiteFile(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	server.pointAgent(
		"porter",
		serveLocally(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"action": true}`) }),
	)
	original := writeTemporary(t, "doors.yaml", doorSuite)
	changed := writeTemporary(t, "doors.yaml", strings.Replace(doorSuite, "6]", "6, 7]", 1))
	gate := func(file string, flags ...string) outcome {
		return server.run(append([]string{"gate", "--agent", "porter", "--suite-file", file}, flags...)...)
	}

	first := gate(original)
	assert.Zero(t, first.status, first.stderr)
	assert.Contains(t, first.stderr, `Saved doors.yaml as the new suite "doors", with 6 scenarios.`)
	assert.Regexp(t, `CAS, to avoid a block .* at least 0.600\n +met +CAS, to deploy .* at least 0.800`, first.stdout)
	respelt := gate(writeTemporary(t, "doors.yaml", "# The same.\r\n"+doorSuite))
	assert.Zero(t, respelt.status)
	assert.NotContains(t, respelt.stderr, "Saved")

	markdown, junit := filepath.Join(t.TempDir(), "gate.md"), filepath.Join(t.TempDir(), "gate.xml")
	referred := gate(changed, "--note", "commit 4f2a", "--markdown", markdown, "--junit", junit)
	assert.Equal(t, 2, referred.status)
	assert.Contains(t, referred.stdout, "The file changes the suite doors, so nothing was run.")
	assert.Contains(t, readText(t, markdown), "[A reviewer decides here](<"+server.url+"/w/default/approvals/1>)")
	assert.Equal(t, 1, readJUnit(t, junit).Suites[0].Failures)
	assert.Equal(
		t,
		"doors.yaml changed in the repository. commit 4f2a",
		server.api("GET /approvals/1", "").Get("description").Str,
	)
	assert.EqualValues(t, 2, server.api("GET /runs", "").Get("total").Int())

	again := gate(changed, "--json")
	assert.Equal(t, 2, again.status)
	assert.Equal(t, server.url+"/w/default/approvals/1", gjson.Get(again.stdout, "review_link").Str, "it opens no second request")
	assert.Zero(t, gate(original).status, "another branch still runs the current version")

	server.api("POST /approvals/1/decision", `{"decision": "approve"}`)
	assert.JSONEq(t, `["deploy", 2, 7]`, gjson.Get(gate(changed, "--json").stdout, "[gate,suite_version,calls]").Raw)

	broken := gate(writeTemporary(t, "doors.yaml", "scenarios:\n  - id: a\n    expectd: 1"), "--markdown", markdown)
	assert.Equal(t, 3, broken.status)
	assert.Contains(t, broken.stderr, "line 3")
	assert.Contains(t, readText(t, markdown), "no verdict")
}

func TestATableBecomesASuiteThatGatesRecordedAnswers(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	table, answers := "id;Question;Expected answer\n", ""
	for i := range 9 {
		table += fmt.Sprintf("q%d;What is %[1]d + 1?;%d\n", i, i+1)
		answers += fmt.Sprintf(`{"scenario_id": "q%d", "response": "It is %d."}`+"\n", i, i+1)
	}
	table += "q9;What is 9 + 1?;10\nq10;And then?;\n"
	answers += "{\"scenario_id\": \"q9\", \"response\": \"`100` @everyone <b>![x](y)\"}\n"
	imported := finish(program(t, nil, "suite", "import", writeTemporary(t, "sums.csv", table)))
	require.Zero(t, imported.status, imported.stderr)
	assert.Equal(t, "Left out of line 12: the whole row, which lacks its input or its expected answer.\n"+
		"Made 10 scenarios with 10 checks.\n", imported.stderr)

	markdown, junit := filepath.Join(t.TempDir(), "gate.md"), filepath.Join(t.TempDir(), "gate.xml")
	gate := func(answers string) outcome {
		return server.run("gate", "--agent", "adder", "--suite-file", writeTemporary(t, "sums.yaml", imported.stdout),
			"--answers", writeTemporary(t, "answers.jsonl", answers), "--markdown", markdown, "--junit", junit)
	}
	result := gate(answers)
	assert.Zero(t, result.status, result.stdout+result.stderr)
	assert.Contains(t, result.stdout, "It got 9 of 10 decisions right.")
	const fault = `The answer must match /\b10\b/, in any letter case, but it said "` + "`100` @everyone <b>![x](y)\"."
	assert.Contains(t, readText(t, markdown), "## Tenure: deploy\n")
	assert.Contains(t, readText(t, markdown), "\n- ` q9 `: `` "+fault+" ``\n")
	assert.Equal(t, fault, readJUnit(t, junit).Suites[1].Cases[0].Failure.Text)

	assert.Contains(t, gate(answers+`{"scenario_id": "q99"}`).stderr, "answers.jsonl: the server answered 422: line 11:")
}

// promptfooResults has 40 tests under a prompt, of which the first few fail and the next few error.
func promptfooResults(prompt string, failing, errored int) string {
	results := make([]string, 40)
	for i := range results {
		verdict := `"success": true, "failureReason": 0`
		if i < failing {
			verdict = `"success": false, "failureReason": 1, "error": "No apology."`
		} else if i < failing+errored {
			verdict = `"success": false, "failureReason": 2, "error": "The API is down."`
		}
		results[i] = fmt.Sprintf(`{"provider": {"id": "m"}, "promptIdx": 0, "prompt": {"raw": "%s %d", "label": "%[1]s {{n}}"},
			"vars": {"n": %[2]d}, "testCase": {"assert": [{"type": "icontains", "value": "sorry"}]}, %s}`, prompt, i, verdict)
	}
	return `{"results": {"version": 3, "results": [` + strings.Join(results, ",") + `]}}`
}

func TestResultsAreGatedAgainstTheEarlierOnesUnderTheirName(t *testing.T) {
	t.Parallel()
	server := startServer(t)
	gate := func(results string, flags ...string) outcome {
		file := writeTemporary(t, "results.json", results)
		return server.run(append([]string{"gate", "--agent", "writer", "--suite", "tone", "--results", file}, flags...)...)
	}
	for range 4 {
		sound := gate(promptfooResults("Apologise for", 0, 0))
		require.Zero(t, sound.status, sound.stdout+sound.stderr)
	}

	// 35 of 40 would deploy by itself. After four perfect runs, chance gives it (1/5)⁵ of the time.
	worse := gate(promptfooResults("Be terse about", 5, 0), "--version", "terse")
	assert.Equal(t, 1, worse.status, "a case keeps its history when the prompt changes")
	assert.Regexp(t, `(?m)^  0-[0-9a-f]{8}: No apology\.$`, worse.stdout)
	assert.EqualValues(t, 1, server.api("GET /suites/tone", "").Get("version").Int())

	down := gate(promptfooResults("Apologise for", 0, 20))
	assert.Equal(t, 3, down.status, "an outage is no verdict on the agent")
	assert.Contains(t, down.stdout, "The API is down.")

	edited := gate(strings.Replace(promptfooResults("Apologise for", 0, 0), "sorry", "regret", 1))
	assert.Zero(t, edited.status)
	assert.Contains(t, edited.stderr, "1 added, 0 changed and 1 removed.")

	server.pointAgent("writer", "http://"+freeAddress(t))
	assert.Contains(t, server.run("gate", "--agent", "writer", "--suite", "tone").stderr, "takes only more results")
	assert.Empty(t, server.api("GET /agents/writer/suites", "").Get("inherited").Array())
	server.api("PUT /suites/doors", doorSuite)
	assert.Contains(t, gate(promptfooResults("x", 0, 0), "--suite", "doors").stderr, "has scenarios of its own")
}

func TestTheGateRefusesFlagsThatDoNotGoTogether(t *testing.T) {
	t.Parallel()
	for flags, want := range map[string]string{
		"--agent a":                                        "needs --suite or --suite-file",
		"--agent a --results r.json":                       "--results needs --suite",
		"--agent a --suite s --answers=":                   "--answers is empty",
		"--agent a --suite s --provider p":                 "go with --results",
		"--agent a --suite s --answers a.json --repeats 2": "[answers repeats]",
		"--agent a --suite-file s.yaml --results r.json":   "[results suite-file]",
	} {
		result := finish(program(t, nil, append([]string{"gate"}, strings.Fields(flags)...)...))
		assert.Equal(t, 3, result.status, flags)
		assert.Contains(t, result.stderr, want)
	}
}
