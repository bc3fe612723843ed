package main

import (
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	busyRequestsPerSecond = 100
	// busyGarbageBytes may gather between a busy server's collections.
	busyGarbageBytes = 96 << 20
	usualGCPercent   = 100
)

// spacingCollections makes garbage collections rare while next is busy, unless GOGC is set.
// With its small heap, the server would collect twice a second at 1,000 requests a second, and delay 3% of them.
// A higher GOGC would cost that memory at rest too, and multiply a large heap.
func spacingCollections(next http.Handler) http.Handler {
	if os.Getenv("GOGC") != "" {
		return next
	}
	load := &traffic{since: time.Now()}
	afterEachCollection(func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(load.gcPercent(time.Now(), live[0].Value.Uint64()))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		load.requests.Add(1)
		next.ServeHTTP(w, r)
	})
}

// traffic counts the requests since a moment.
type traffic struct {
	requests atomic.Int64
	since    time.Time
	busy     bool
}

// gcPercent judges the rate over a second or more, since an import's collections can be milliseconds apart.
func (t *traffic) gcPercent(now time.Time, liveBytes uint64) int {
	if seconds := now.Sub(t.since).Seconds(); seconds >= 1 {
		t.busy, t.since = float64(t.requests.Swap(0)) >= busyRequestsPerSecond*seconds, now
	}
	if !t.busy {
		return usualGCPercent
	}
	return max(usualGCPercent, int(100*busyGarbageBytes/liveBytes))
}

func afterEachCollection(do func()) {
	runtime.AddCleanup(new(*int), func(do func()) {
		do()
		afterEachCollection(do)
	}, do)
}
