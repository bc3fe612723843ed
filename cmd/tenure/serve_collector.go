package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	collectorCheckEvery = 50 * time.Millisecond
	// busyBytesPerCheck is what a server allocates between two checks at a few hundred requests a second.
	busyBytesPerCheck = 512 << 10
	// calmAfter outlasts the pauses of a busy server, as when it waits for Postgres.
	calmAfter = time.Second
	// busyHeapBytes is how large the heap of a busy server may grow before it is collected.
	busyHeapBytes  = 112 << 20
	usualGCPercent = 100
)

// spaceCollections makes garbage collections rare while the server is busy, until ctx ends. GOGC turns it off.
// With its small heap, a busy server would collect several times a second, and that would set its slowest answers.
// A higher GOGC would cost the same memory at rest too, and multiply a large heap.
func spaceCollections(ctx context.Context) {
	if os.Getenv("GOGC") != "" {
		return
	}
	defer debug.SetGCPercent(usualGCPercent)
	ticker := time.NewTicker(collectorCheckEvery)
	defer ticker.Stop()
	samples := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"}}
	metrics.Read(samples)
	pace := heapPace{allocated: samples[0].Value.Uint64()}
	current := usualGCPercent
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			metrics.Read(samples)
			percent := pace.gcPercent(now, samples[0].Value.Uint64(), samples[1].Value.Uint64())
			if percent != current { // setting it stops the world
				debug.SetGCPercent(percent)
				current = percent
			}
		}
	}
}

// heapPace follows how fast the server allocates.
type heapPace struct {
	allocated uint64
	lastBusy  time.Time
}

// gcPercent takes the bytes that were ever allocated, and those that the last collection left.
func (p *heapPace) gcPercent(now time.Time, allocated, live uint64) int {
	if allocated-p.allocated >= busyBytesPerCheck {
		p.lastBusy = now
	}
	p.allocated = allocated
	if now.Sub(p.lastBusy) > calmAfter || live == 0 {
		return usualGCPercent
	}
	return max(usualGCPercent, int(100*busyHeapBytes/live)-100)
}
