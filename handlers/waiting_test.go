package handlers_test

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// work runs the background jobs until the test ends or stop is called, which returns their log.
func (a *app) work() (stop func() string) {
	var log bytes.Buffer
	stopJobs, err := a.core.StartJobs(a.t.Context(), slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(a.t, err)
	stop = func() string {
		ended, end := context.WithCancel(context.Background())
		end()
		assert.NoError(a.t, stopJobs(ended))
		return log.String()
	}
	a.t.Cleanup(func() { stop() })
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

func (a *app) eventually(holds func() bool) {
	a.t.Helper()
	require.True(a.t, within(patience, holds), "it did not come about in %v", patience)
}

// until waits for a field of a reply to have a value, written as JSON.
func (c *client) until(path, field, want string) {
	c.app.t.Helper()
	var got string
	within(patience, func() bool {
		got = c.get(path).Get(field).Raw
		return got == want
	})
	require.Equal(c.app.t, want, got, path)
}

// awaitEnd reads a run, a task or any other long work until it has ended.
func (a *app) awaitEnd(path string) (record gjson.Result) {
	a.t.Helper()
	a.eventually(func() bool {
		record = a.admin.get(path)
		return record.Get("finished_at").Type != gjson.Null
	})
	return record
}

// together runs work count times at once, and returns the results.
func together[T any](count int, work func(i int) T) []T {
	results := make([]T, count)
	var group sync.WaitGroup
	for i := range count {
		group.Go(func() { results[i] = work(i) })
	}
	group.Wait()
	return results
}
