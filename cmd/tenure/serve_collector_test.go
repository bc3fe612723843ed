package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyABusyServerWithASmallHeapCollectsLessOften(t *testing.T) {
	t.Parallel()
	var load traffic
	var now time.Time
	after := func(wait time.Duration, requests int64, liveMiB uint64) int {
		now = now.Add(wait)
		load.requests.Add(requests)
		return load.gcPercent(now, liveMiB<<20)
	}
	assert.Equal(t, 100, after(time.Millisecond, 1, 12), "one request between two quick collections is no rate")
	assert.Equal(t, 800, after(time.Second, 1000, 12), "96 MiB is 8 times the heap")
	assert.Equal(t, 100, after(time.Millisecond, 1, 200))
	assert.Equal(t, 100, after(2*time.Second, 150, 12))
}
