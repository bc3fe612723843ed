package apptest

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// Work runs the background jobs until the test ends or stop is called, which returns their log.
func (a *App) Work() (stop func() string) {
	var log bytes.Buffer
	stopJobs, err := a.Core.StartJobs(a.T.Context(), slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(a.T, err)
	stop = func() string {
		ended, end := context.WithCancel(context.Background())
		end()
		assert.NoError(a.T, stopJobs(ended))
		return log.String()
	}
	a.T.Cleanup(func() { stop() })
	return stop
}

// patience bounds a wait for what takes a moment on an idle machine.
const patience = time.Minute

// within polls on the test's own goroutine, so that a request that fails inside holds ends the test at once.
func within(limit time.Duration, holds func() bool) bool {
	for deadline := time.Now().Add(limit); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Eventually fails the test unless holds becomes true within Patience.
func (a *App) Eventually(holds func() bool) {
	a.T.Helper()
	require.True(a.T, within(patience, holds), "it did not come about in %v", patience)
}

// AwaitLockWaiter waits until a statement is held up by a lock.
func (a *App) AwaitLockWaiter() {
	a.T.Helper()
	const query = `SELECT count(*) > 0 FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'`
	a.Eventually(func() (waiting bool) {
		require.NoError(a.T, a.DB.Pool().QueryRow(query).Scan(&waiting))
		return waiting
	})
}

// Until waits for a field of a reply to have a value, written as JSON.
func (c *Client) Until(path, field, want string) {
	c.App.T.Helper()
	var got string
	within(patience, func() bool {
		got = c.Get(path).Get(field).Raw
		return got == want
	})
	require.Equal(c.App.T, want, got, path)
}

// AwaitEnd reads a run, a task or any other long work until it has ended.
func (a *App) AwaitEnd(path string) (record gjson.Result) {
	a.T.Helper()
	a.Eventually(func() bool {
		record = a.Admin.Get(path)
		return record.Get("finished_at").Type != gjson.Null
	})
	return record
}

// raceSuffix ends the names of the tests that make test-race runs.
const raceSuffix = "_Race"

// Together runs work count times at once, and returns the results.
// It fails a test whose name would keep it from running under the race detector.
func Together[T any](t testing.TB, count int, work func(i int) T) []T {
	t.Helper()
	name, _, _ := strings.Cut(t.Name(), "/")
	if strings.HasPrefix(name, "Test") && !strings.HasSuffix(name, raceSuffix) {
		t.Fatalf("rename this test %s%s, so that make test-race runs it", name, raceSuffix)
	}
	results := make([]T, count)
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { results[i] = work(i) })
	}
	group.Wait()
	return results
}
