package main

import (
	"fmt"
	"io"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/store/storetest"
)

// BenchmarkAuthorize sends 1,000 requests a second to a real server, whether or not the earlier ones have
// been answered. Its floor is a route that makes one indexed query, for the token. Every team has every cap.
func BenchmarkAuthorize(b *testing.B) {
	const agents, teams, perSecond, seconds = 1000, 20, 1000, 10
	database := storetest.URL(b)
	server := startServerIn(b, b.TempDir(), []string{"DATABASE_URL=" + database})
	var episodes []string
	for i := range agents {
		episodes = append(episodes, fmt.Sprintf(`{"agent": "agent-%d", "cost_usd": 0.01}`, i))
	}
	server.api("POST /episodes", "["+strings.Join(episodes, ",")+"]")
	for i := range agents {
		server.api(fmt.Sprintf("PUT /agents/agent-%d", i), fmt.Sprintf(`{"team": "team-%d"}`, i%teams))
	}
	for i := range teams {
		server.api(fmt.Sprintf("PUT /teams/team-%d", i), `{"monthly_budget_usd": 1000, "daily_budget_usd": 1, "task_budget_usd": 1}`)
	}
	for _, statement := range []string{"VACUUM ANALYZE", "CHECKPOINT"} { // or they would follow the set-up while requests are timed
		_, err := storetest.Open(b, database).Pool().Exec(statement)
		require.NoError(b, err)
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	call := func(method, path, body string) {
		request, _ := http.NewRequest(method, server.url+"/api/v1"+path, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+adminToken)
		if reply, err := client.Do(request); assert.NoError(b, err) {
			_, _ = io.Copy(io.Discard, reply.Body)
			reply.Body.Close()
			assert.Equal(b, http.StatusOK, reply.StatusCode)
		}
	}
	floor := func(int) { call("GET", "/workspace", "") }
	authorize := func(i int) {
		call("POST", "/authorize", fmt.Sprintf(`{"agent": "agent-%d", "action": "search", "request_id": "r%d"}`, i%agents, i))
	}
	paced(perSecond, perSecond, authorize) // opens the connections

	for b.Loop() {
		base, measured := paced(perSecond*seconds, perSecond, floor), paced(perSecond*seconds, perSecond, authorize)
		p99 := func(sorted []float64) float64 { return sorted[len(sorted)*99/100] }
		b.ReportMetric(measured[len(measured)/2], "p50-ms")
		b.ReportMetric(p99(measured), "p99-ms")
		b.ReportMetric(p99(base), "floor-p99-ms")
		b.ReportMetric(p99(measured)/p99(base), "p99/floor")
	}
}

// paced starts count calls at a steady rate, and returns their sorted times in milliseconds.
func paced(count, perSecond int, call func(i int)) []float64 {
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // the client's own pauses are not the server's
	times, start := make([]float64, count), time.Now()
	var calls sync.WaitGroup
	for i := range count {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / time.Duration(perSecond))))
		sent := time.Now()
		calls.Go(func() {
			call(i)
			times[i] = float64(time.Since(sent)) / float64(time.Millisecond)
		})
	}
	calls.Wait()
	slices.Sort(times)
	return times
}
