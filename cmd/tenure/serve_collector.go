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
	var served atomic.Int64
	afterEachCollection(func(sinceLast time.Duration) {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(gcPercent(float64(served.Swap(0))/sinceLast.Seconds(), live[0].Value.Uint64()))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		served.Add(1)
		next.ServeHTTP(w, r)
	})
}

func gcPercent(requestsPerSecond float64, liveBytes uint64) int {
	if requestsPerSecond < busyRequestsPerSecond {
		return usualGCPercent
	}
	return max(usualGCPercent, int(100*busyGarbageBytes/liveBytes))
}

func afterEachCollection(do func(sinceLast time.Duration)) {
	runtime.AddCleanup(new(*int), func(last time.Time) {
		do(time.Since(last))
		afterEachCollection(do)
	}, time.Now())
}
