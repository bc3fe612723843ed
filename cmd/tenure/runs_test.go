package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/store/storetest"
)

func TestARunResumesAndMakesNoSavedCallAgain(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			const saved, total = 256, 400
			var heard sync.Map
			var calls, repeated atomic.Int64
			var restarted atomic.Bool
			agent := serveLocally(t, func(w http.ResponseWriter, r *http.Request) {
				var request struct{ Context struct{ Order string } }
				body, _ := io.ReadAll(r.Body)
				if json.Unmarshal(body, &request) != nil || r.Header.Get("Authorization") != "Bearer "+storedSecret {
					w.WriteHeader(http.StatusUnauthorized)
				} else if calls.Add(1) > saved && !restarted.Load() {
					<-r.Context().Done()
				} else if _, again := heard.LoadOrStore(request.Context.Order, true); again {
					repeated.Add(1)
				}
				fmt.Fprint(w, `{"action": "refund"}`)
			})
			address := storetest.URL(t)
			dataDir, database := t.TempDir(), []string{"DATABASE_URL=" + address}
			first := startServerIn(t, dataDir, database)
			first.api("PUT /suites/plain", plainSuite(total))
			first.pointAgentWithSecret("a", agent, storedSecret)
			first.api("POST /runs", `{"suite": "plain", "agent": "a", "record_traces": true, "parallelism": 1}`)
			stored := storetest.Open(t, address).Pool()
			await(t, "two batches are saved, and the third is in flight", func() bool {
				var batches int
				require.NoError(t, stored.QueryRow(`SELECT count(*) FROM run_batches`).Scan(&batches))
				return batches == 2 && calls.Load() == saved+1
			})
			assert.JSONEq(t, `["running", 256]`, first.api("GET /runs/1", "").Get("[status,calls_done]").Raw)

			first.end(signal)
			restarted.Store(true)
			second := startServerIn(t, dataDir, database)
			startServerIn(t, dataDir, database) // both look for the run, and only one may take it

			assert.Equal(t, 0, second.run("gate", "--run", "1", "--wait", "1m").status)
			assert.Equal(t, []int64{0, total + 1}, []int64{repeated.Load(), calls.Load()})
			assert.EqualValues(t, total, second.api("GET /runs/1/traces", "").Get("total").Int())
		})
	}
}
