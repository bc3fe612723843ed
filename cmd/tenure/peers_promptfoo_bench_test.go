//go:build peers

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"tenure/core/formats/document"
)

var quietPromptfoo = []string{
	"PROMPTFOO_DISABLE_TELEMETRY=1",
	"PROMPTFOO_DISABLE_UPDATE=1",
	"PROMPTFOO_DISABLE_SHARING=1",
	"PROMPTFOO_DISABLE_DEBUG_LOG=1",
}

// BenchmarkBesidePromptfoo has tenure gate and then promptfoo eval put the same tests, of three checks each, to one model that
// answers at once. Both read a file of JSON and store every answer, and each is timed from the start of its command to its exit.
// Tenure's peak memory is its server's, without Postgres; promptfoo's holds its SQLite.
func BenchmarkBesidePromptfoo(b *testing.B) {
	scenarios := sized(runScenarios)
	for b.Loop() {
		var calls atomic.Int64
		model := serveLocally(b, func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			body, _ := io.ReadAll(r.Body)
			answer := gjson.GetBytes(body, "messages.0.content").Str + ": done, and it arrives in 3 days."
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"choices": [{"message": {"role": "assistant", "content": %q}, "finish_reason": "stop"}]}`, answer)
		})
		home := b.TempDir()
		one, all := writeRefundTests(b, home, model, 1), writeRefundTests(b, home, model, scenarios)

		asYAML := []byte(finish(program(b, nil, "suite", "import", all)).stdout)
		suite, err := document.Read(asYAML)
		require.NoError(b, err)
		ours, ourPeak := gateNewFile(b, model, "refunds.json", suite.JSON(), scenarios)
		oursFromYAML, _ := gateNewFile(b, model, "refunds.yaml", asYAML, scenarios)
		require.EqualValues(b, 2*scenarios, calls.Load())

		evaluateWithPromptfoo(b, home, one) // which migrates its database
		overhead, _ := evaluateWithPromptfoo(b, home, one)
		calls.Store(0)
		theirs, theirPeak := evaluateWithPromptfoo(b, home, all)
		require.EqualValues(b, scenarios, calls.Load())
		promptfoo(b, home, "export", "eval", "latest", "--output", "stored.json")
		stored, err := os.ReadFile(filepath.Join(home, "stored.json"))
		require.NoError(b, err)
		passes := gjson.GetBytes(stored, `results.results.#(gradingResult.pass==true)#.id`).Array()
		require.Equal(b, scenarios, len(passes), "the passes that promptfoo stored")

		b.ReportMetric(ours, "tenure-s")
		b.ReportMetric(oursFromYAML, "tenure-from-yaml-s")
		b.ReportMetric(theirs, "promptfoo-s")
		b.ReportMetric(overhead, "promptfoo-one-scenario-s")
		b.ReportMetric(theirs/ours, "times-faster")
		b.ReportMetric(ourPeak, "tenure-peak-MB")
		b.ReportMetric(theirPeak, "promptfoo-peak-MB")
		b.ReportMetric(ourPeak/theirPeak, "memory-ratio")
	}
}

// gateNewFile has a new server gate a model on a suite's file, all of whose scenarios it must get right.
func gateNewFile(b *testing.B, model, name string, suite []byte, scenarios int) (seconds, peakMB float64) {
	path := filepath.Join(b.TempDir(), name)
	require.NoError(b, os.WriteFile(path, suite, 0o600))
	server := startServer(b)
	defer server.end(syscall.SIGTERM)
	server.api("PUT /agents/instant", fmt.Sprintf(`{"evaluation_endpoint": {"kind": "chat", "url": %q, "model": "m"}}`, model))

	start := time.Now()
	gated := server.run(
		"gate",
		"--agent",
		"instant",
		"--suite-file",
		path,
		"--parallelism",
		strconv.Itoa(runParallelism),
		"--json",
	)
	seconds = time.Since(start).Seconds()

	require.Zero(b, gated.status, gated.stderr)
	require.EqualValues(b, scenarios, gjson.Get(gated.stdout, "counts.right").Int())
	peakMB, known := procMB(server.command.Process.Pid, "status", "VmHWM")
	require.True(b, known)
	return seconds, peakMB
}

// writeRefundTests writes a configuration of promptfoo's, and returns its path.
func writeRefundTests(b *testing.B, home, model string, count int) string {
	type object = map[string]any
	tests := make([]object, count)
	for i := range tests {
		order := fmt.Sprint("A-", i)
		tests[i] = object{"vars": object{"order": order}, "assert": []object{
			{"type": "contains", "value": order},
			{"type": "not-icontains", "value": "sorry"},
			{"type": "regex", "value": `in \d+ days`},
		}}
	}
	configuration, err := json.Marshal(object{
		"prompts":   []string{"Refund the order {{order}}"},
		"providers": []object{{"id": "openai:chat:m", "config": object{"apiBaseUrl": model, "apiKey": "none"}}},
		"tests":     tests,
	})
	require.NoError(b, err)
	path := filepath.Join(home, fmt.Sprintf("tests-%d.json", count))
	require.NoError(b, os.WriteFile(path, configuration, 0o600))
	return path
}

func evaluateWithPromptfoo(b *testing.B, home, configuration string) (seconds, peakMB float64) {
	start := time.Now()
	ended := promptfoo(b, home, "eval", "--config", configuration,
		"--max-concurrency", strconv.Itoa(runParallelism), "--no-cache", "--no-table", "--no-progress-bar")
	return time.Since(start).Seconds(), float64(ended.SysUsage().(*syscall.Rusage).Maxrss) * 1024 / 1e6
}

func promptfoo(b *testing.B, home string, args ...string) *os.ProcessState {
	command := peer(b, "PROMPTFOO", home, quietPromptfoo, args...)
	result := finish(command)
	require.Zero(b, result.status, result.stdout+result.stderr)
	return command.ProcessState
}
