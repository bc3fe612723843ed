package main

import (
	"fmt"
	"io"
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/store/storetest"
)

func TestATaskOutlivesAKilledServer(t *testing.T) {
	t.Parallel()
	heard := make(chan string, 10)
	agent := serveLocally(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if heard <- string(body); len(heard) == 1 {
			<-r.Context().Done()
		}
		fmt.Fprint(w, `{"response": "done"}`)
	})
	dataDir, database := t.TempDir(), []string{"DATABASE_URL=" + storetest.URL(t)}
	first := startServerIn(t, dataDir, database)
	first.api("PUT /agents/a", fmt.Sprintf(`{"endpoint": {"url": %q}}`, agent))
	first.api("POST /tasks", `{"prompt": "Do it.", "difficulty": "easy"}`)
	await(t, "the agent is called", func() bool { return len(heard) == 1 })

	first.end(syscall.SIGKILL)
	second := startServerIn(t, dataDir, database)
	await(t, "the task is completed", func() bool { return second.api("GET /tasks/1", "").Get("status").String() == "completed" })
	require.Len(t, heard, 2)
	assert.Equal(t, <-heard, <-heard, "the same call is made again")
	assert.EqualValues(t, 1, second.api("GET /agents/a", "").Get("episodes").Int())
}
