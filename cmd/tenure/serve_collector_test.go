package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyABusyServerWithASmallHeapCollectsLessOften(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	start := time.Now()
	var pace heapPace
	for _, step := range []struct {
		name            string
		ms              int
		allocated, live uint64
		want            int
	}{
		{"at rest", 50, mib / 8, 16 * mib, 100},
		{"busy: 16 MiB may grow to 112", 100, 2 * mib, 16 * mib, 600},
		{"in a pause", 600, 2 * mib, 16 * mib, 600},
		{"at rest again", 1200, 2 * mib, 16 * mib, 100},
		{"busy with a large heap", 1250, 9 * mib, 80 * mib, 100},
		{"busy before any collection", 1300, 12 * mib, 0, 100},
	} {
		now := start.Add(time.Duration(step.ms) * time.Millisecond)
		assert.Equal(t, step.want, pace.gcPercent(now, step.allocated, step.live), step.name)
	}
}
