package main

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lib/pq"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/fleet"
)

// BenchmarkFill fills the fleets that the others share. That needs no quiet machine, so it can be done beforehand.
func BenchmarkFill(b *testing.B) {
	for _, of := range []size{fewerAgents, fewerEpisodes, fullSize} {
		install(b, of).stop()
	}
}

// BenchmarkScaleIngest reports episodes to the full fleet. Each floor is a bare INSERT of like rows on one connection.
func BenchmarkScaleIngest(b *testing.B) {
	in, team := install(b, fullSize), 0
	ofOneTeam := func() []fleet.Report {
		team++
		return in.fleet.batch(1000, func() int {
			return team%(fullSize.agents/teamSize)*teamSize + in.fleet.random.IntN(teamSize)
		})
	}
	for _, load := range []struct {
		name             string
		senders, batches int
		batch            func() []fleet.Report
	}{
		{"batches of a team from 1 sender", 1, 40, ofOneTeam},
		{"batches of a team from 4 senders", 4, 40, ofOneTeam},
		{"batches across the fleet from 4 senders", 4, 40, func() []fleet.Report {
			return in.fleet.batch(1000, in.fleet.anyAgent)
		}},
		{"single episodes from 64 senders", 64, 20_000, func() []fleet.Report { return in.fleet.batch(1, in.fleet.anyAgent) }},
	} {
		b.Run(load.name, func(b *testing.B) {
			batches, bodies := make([][]fleet.Report, load.batches), make([]string, load.batches)
			for i := range batches {
				batches[i] = load.batch()
				bodies[i] = jsonLines(batches[i])
			}
			in.settle()
			floor := in.insertBare(batches[:min(len(batches), 5000)])
			rate := float64(len(batches)*len(batches[0])) / seconds(func() {
				shareOut(load.senders, len(bodies), func(i int) { in.report(bodies[i]) })
			})
			b.ReportMetric(rate, "episodes/s")
			b.ReportMetric(rate/floor, "rate/floor")
		})
	}
	in.reportMemory(b, "VmHWM", "peak")
}

// shareOut has some workers do count pieces of work between them.
func shareOut(workers, count int, work func(i int)) {
	var taken atomic.Int64
	var working sync.WaitGroup
	for range workers {
		working.Go(func() {
			for i := int(taken.Add(1)); i <= count; i = int(taken.Add(1)) {
				work(i - 1)
			}
		})
	}
	working.Wait()
}

// insertBare commits each batch to the episode table alone, takes the rows out again, and returns the rows a second.
func (in *installation) insertBare(batches [][]fleet.Report) float64 {
	insert, err := in.db.Prepare(`
		INSERT INTO episodes (workspace_id, agent_id, id, model, task_type, task_id, difficulty, headline, required_skills, success, intervention, confidence, cost_usd, latency_ms,
		                      input_tokens, output_tokens, compliance, trajectory_length, timestamp, received_at, counted_at, cost_computed, infrastructure_error,
		                      agent_version, canvas_id, role, level, reported_by, failure_reason)
		SELECT $1, *, 1, 500, now(), now(), now(), false, false, '', '', '', 'student', 'person', ''
		FROM unnest($2::bigint[], $3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::jsonb[], $10::boolean[], $11::boolean[],
		            $12::float8[], $13::float8[], $14::float8[], $15::bigint[], $16::bigint[])
		ON CONFLICT (agent_id, id) DO NOTHING`)
	require.NoError(in.t, err)
	defer insert.Close()
	firstAgent, before := in.number(`SELECT id FROM agents WHERE name = '`+agentName(0)+`'`), in.number(
		`SELECT max(seq) FROM episodes`,
	)
	workspace, arguments := in.number(`SELECT id FROM workspaces WHERE simulated`), make([][]any, len(batches))
	for i, batch := range batches {
		columns := make([]pq.StringArray, 15)
		for _, r := range batch {
			agent, _ := strconv.Atoi(r.Agent[len("agent-"):])
			for c, value := range []any{
				firstAgent + agent, "floor-" + r.ID, r.Model, r.TaskType, r.TaskID, r.Difficulty, fleet.Shorten(r.TaskDescription, 120), `["` + r.TaskType + `"]`,
				*r.Success, *r.Intervention, *r.Confidence, *cmp.Or(r.CostUSD, new(0.01)), *r.LatencyMS, *r.InputTokens, *r.OutputTokens,
			} {
				columns[c] = append(columns[c], fmt.Sprint(value))
			}
		}
		arguments[i] = []any{workspace}
		for _, column := range columns {
			arguments[i] = append(arguments[i], column)
		}
	}
	defer in.exec(`DELETE FROM episodes WHERE seq > $1`, before)
	return float64(len(batches)*len(batches[0])) / seconds(func() {
		for _, batch := range arguments {
			_, err := insert.Exec(batch...)
			require.NoError(in.t, err)
		}
	})
}

// BenchmarkScaleSweeps times the work that covers the whole fleet, beside the same for a tenth of the agents.
func BenchmarkScaleSweeps(b *testing.B) {
	const ruleForAll = `{"episode_rules": {"Slow": {"name": "Slow", "when": "latency_ms > 8000", "then": "failure"}}}`
	routes := map[string]string{
		"scan":         "POST /api/v1/pruning/scan?limit=50",
		"refresh":      "POST /api/v1/readiness/refresh",
		"rule-preview": "GET /w/demo/policy/preview?changes=" + url.QueryEscape(ruleForAll),
	}
	timeAll := func(of size) map[string]float64 {
		in, medians := install(b, of), map[string]float64{}
		defer in.stop()
		for name, route := range routes {
			times := make([]float64, 3)
			for i := range times {
				times[i] = seconds(func() { in.request(route, "") })
			}
			slices.Sort(times)
			medians[name] = times[1]
		}
		return medians
	}
	tenth := timeAll(fewerAgents)
	for name, taken := range timeAll(fullSize) {
		b.ReportMetric(taken, name+"-s")
		b.ReportMetric(taken/tenth[name], name+"/tenth")
	}
}

// BenchmarkScaleStart starts the full fleet's server with its private Postgres, and then leaves it alone for a minute.
func BenchmarkScaleStart(b *testing.B) {
	in := install(b, fullSize)
	in.stop()
	b.ReportMetric(seconds(func() {
		in.process = startServerIn(b, in.dataDir, nil)
		in.request("GET /readyz", "")
	}), "ready-s")
	time.Sleep(time.Minute)
	in.reportMemory(b, "VmRSS", "idle")
}

// reportMemory reports a line of the server's status, and what Postgres's processes hold between them. It reads Linux's /proc.
func (in *installation) reportMemory(b *testing.B, line, name string) {
	megabytes := func(path, line string) float64 {
		content, _ := os.ReadFile(path) // a process may have ended
		kibibytes := 0.0
		for _, match := range regexp.MustCompile(`(?m)^`+line+`:\s*(\d+)`).FindAllSubmatch(content, 1) {
			kibibytes, _ = strconv.ParseFloat(string(match[1]), 64)
		}
		return kibibytes * 1024 / 1e6
	}
	var processes pq.Int64Array
	require.NoError(b, in.db.QueryRow(`SELECT array_agg(pid) FROM pg_stat_activity`).Scan(&processes))
	postgres := 0.0
	for _, id := range processes {
		postgres += megabytes(fmt.Sprintf("/proc/%d/smaps_rollup", id), "Pss")
	}
	server := megabytes(fmt.Sprintf("/proc/%d/status", in.command.Process.Pid), line)
	fmt.Printf("server's %s memory %.0f MB, Postgres's now %.0f MB\n", name, server, postgres)
}
