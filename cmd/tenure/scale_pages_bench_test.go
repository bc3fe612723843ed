package main

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"gonum.org/v1/gonum/floats"

	"tenure/core"
	"tenure/core/rules/stats"
	"tenure/handlers"
)

// How often each route is timed.
const (
	roundsForMedian = 5
	roundsForP95    = 20
)

// BenchmarkScalePages times every page that a link leads to, and the API's verdicts: at rest, during ingest, and at a tenth of the episodes.
func BenchmarkScalePages(b *testing.B) {
	small := install(b, fewerEpisodes)
	tenth := small.timeRoutes(small.crawl(), roundsForMedian)
	small.stop()
	in := install(b, fullSize)
	routes := in.crawl()
	resting := in.timeRoutes(routes, roundsForP95)
	stop := in.ingestSteadily(b, 2000)
	busy := in.timeRoutes(routes, roundsForP95)
	stop()

	p := func(times []float64, share float64) float64 { return *cmp.Or(stats.Percentile(times, share), new(0.0)) }
	var worst, worstBusy, growth, sum, tenthSum float64
	kinds := slices.SortedFunc(maps.Keys(routes), func(x, y string) int {
		return cmp.Compare(p(resting[y], 0.95), p(resting[x], 0.95))
	})
	for _, kind := range kinds {
		median, tenthMedian := p(resting[kind], 0.5), cmp.Or(p(tenth[kind], 0.5), p(resting[kind], 0.5))
		worst, worstBusy, growth = max(worst, p(resting[kind], 0.95)), max(
			worstBusy, p(busy[kind], 0.95),
		), max(growth, median/tenthMedian)
		sum, tenthSum = sum+median, tenthSum+tenthMedian
		fmt.Printf(
			"p95 %6.1f ms, %6.1f during ingest; median %5.2f of a tenth's  %s\n",
			p(resting[kind], 0.95),
			p(busy[kind], 0.95),
			median/tenthMedian,
			kind,
		)
	}
	b.ReportMetric(worst, "worst-p95-ms")
	b.ReportMetric(worstBusy, "worst-p95-ms-during-ingest")
	b.ReportMetric(growth, "worst/tenth")
	b.ReportMetric(sum/tenthSum, "all/tenth")
	in.reportMemory(b, "VmHWM", "peak")
}

// crawl finds an address for each route and set of parameters. An agent's pages are there for the busy agent and for a usual one.
func (in *installation) crawl() map[string]string {
	router, found := handlers.New(core.New(nil, core.Options{}), handlers.Settings{}), map[string]string{}
	in.kilobytes = map[string]float64{}
	busy, usual := agentName(busyAgent), agentName(73)
	queue := []string{
		"/w/demo/agents/" + busy,
		"/w/demo/agents/" + usual,
		"/w/demo/recall?q=refund",
		"/w/demo/routing?task_type=domain-1",
		"/w/demo",
	}
	for ; len(queue) > 0; queue = queue[1:] {
		address, _ := url.Parse(queue[0])
		match := router.NewContext(nil, nil)
		router.Router().Find("GET", address.EscapedPath(), match)
		kind := strings.TrimPrefix(match.Path(), "/w/:workspace") + "?" + strings.Join(
			slices.Sorted(maps.Keys(address.Query())), "&",
		)
		if strings.Contains(queue[0], busy) {
			kind += " (busy)"
		}
		if _, seen := found[kind]; seen || strings.HasPrefix(kind, "/exports/") {
			continue
		}
		content, mediaType := in.request("GET "+address.RequestURI(), "")
		if found[kind] = ""; strings.HasPrefix(mediaType, "text/html") {
			found[kind] = "GET " + address.RequestURI()
			in.kilobytes[kind] = float64(len(content)) / 1000
			page, _ := goquery.NewDocumentFromReader(bytes.NewReader(content))
			for _, link := range page.Find(`a[href^="/w/demo/"]`).EachIter() {
				queue = append(queue, link.AttrOr("href", ""))
			}
		}
	}
	for _, route := range []string{
		"GET /api/v1/agents/" + busy + "/readiness", "POST /api/v1/agents/" + busy + "/exams", "GET /api/v1/agents/" + usual + "/readiness",
		"POST /api/v1/agents/" + usual + "/exams", "GET /api/v1/leaderboards/results", "GET /api/v1/leaderboards/cas",
	} {
		found[route] = route
	}
	maps.DeleteFunc(found, func(_, route string) bool { return route == "" })
	return found
}

// timeRoutes goes round the routes, and returns the sorted milliseconds of each. One that has taken 2 s in all drops out.
func (in *installation) timeRoutes(routes map[string]string, rounds int) map[string][]float64 {
	times := map[string][]float64{}
	for range rounds {
		for kind, route := range routes {
			if floats.Sum(times[kind]) < 2000 {
				times[kind] = append(times[kind], 1000*seconds(func() { in.request(route, "") }))
				slices.Sort(times[kind])
			}
		}
	}
	return times
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

// ingestSteadily reports a batch from across the fleet twice a second, and in the end the rate that it kept up.
func (in *installation) ingestSteadily(b *testing.B, perSecond int) (stop func()) {
	ticker, done, start, sent := time.NewTicker(time.Second/2), make(chan struct{}), time.Now(), 0
	var sending sync.WaitGroup
	sending.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-ticker.C:
				in.report(jsonLines(in.fleet.batch(perSecond/2, in.fleet.anyAgent)))
				sent += perSecond / 2
			}
		}
	})
	return func() {
		close(done)
		sending.Wait()
		b.ReportMetric(float64(sent)/time.Since(start).Seconds(), "episodes/s-meanwhile")
	}
}
