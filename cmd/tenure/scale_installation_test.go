package main

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/store"
	"tenure/store/localpg"
	"tenure/store/storetest"
)

// size is that of a simulated fleet.
type size struct{ agents, episodes int }

var (
	fullSize      = size{1000, 2_000_000}
	fewerEpisodes = size{1000, 200_000}
	fewerAgents   = size{100, 200_000}
)

// installation is a real server on its private Postgres, with a fleet added to the demo so that every page has something to show.
type installation struct {
	*process
	fleet   *simulatedFleet
	db      *sql.DB
	browser *http.Client
	// kilobytes has the size of each kind of page that a crawl has found.
	kilobytes map[string]float64
}

// fleetsDir holds the filled data folders, which the benchmarks of one run share. Postgres's user cannot enter a test's own.
var fleetsDir = filepath.Join(os.TempDir(), fmt.Sprint("tenure-bench-", os.Getpid()))

// install fills a data folder through the API, which takes minutes, unless an earlier benchmark has.
// Under TENURE_BENCH_DIR it is kept for the next run too. With -short it has a tenth of the episodes.
func install(b *testing.B, of size) *installation {
	if !storetest.Durable {
		b.Fatal("set TENURE_TEST_FSYNC=1, as make bench does")
	}
	if testing.Short() {
		of.episodes /= 10
	}
	parent := cmp.Or(os.Getenv("TENURE_BENCH_DIR"), fleetsDir)
	require.NoError(b, os.MkdirAll(parent, 0o755))
	dir := filepath.Join(parent, fmt.Sprintf("%d-agents-%d-episodes", of.agents, of.episodes))
	started := time.Now().Unix()
	server := startServerIn(b, dir, nil, "--demo")
	in := signInToDemo(server, storetest.Open(b, localpg.RunningURL(dir)).Pool(), of.agents)
	if in.number(`SELECT count(*) FROM agents WHERE name LIKE 'agent-%'`) == 0 {
		in.fill(b, of)
	}
	require.GreaterOrEqual(b, in.number(`SELECT sum(episodes) FROM agents`), of.episodes, "remove the half-filled %s", dir)
	await(b, "the jobs of a start are queued", func() bool {
		return in.number(
			fmt.Sprintf(
				`SELECT count(*) FROM river_job WHERE kind = 'retention_check' AND finalized_at > to_timestamp(%d)`, started,
			),
		) > 0
	})
	in.settle()
	return in
}

// signInToDemo acts as the demo's operator, for a fleet of some agents.
func signInToDemo(server *process, db *sql.DB, agents int) *installation {
	jar, _ := cookiejar.New(nil)
	browser := &http.Client{Jar: jar, Transport: &http.Transport{MaxIdleConnsPerHost: 128}}
	in := &installation{process: server, fleet: newSimulatedFleet(agents), db: db, browser: browser}
	in.submit(in.link("operator"), nil)
	in.token = in.submit(in.url+"/w/demo/tokens", url.Values{"name": {"benchmark"}}).Find("#secret").Text()
	return in
}

func (in *installation) submit(address string, form url.Values) *goquery.Document {
	reply, err := in.browser.PostForm(address, form)
	require.NoError(in.t, err)
	defer reply.Body.Close()
	page, err := goquery.NewDocumentFromReader(reply.Body)
	require.NoError(in.t, err)
	return page
}

func (in *installation) number(query string) (number int) {
	require.NoError(in.t, in.db.QueryRow(query).Scan(&number))
	return number
}

func (in *installation) exec(statement string, args ...any) {
	_, err := in.db.Exec(statement, args...)
	require.NoError(in.t, err)
}

// request sends anything as the demo's operator, and returns the reply. Many may run at once.
func (in *installation) request(route, body string) (content []byte, mediaType string) {
	method, path, _ := strings.Cut(route, " ")
	request, _ := http.NewRequest(method, in.url+path, strings.NewReader(body))
	request.Header = http.Header{"Authorization": {"Bearer " + in.token}, "Content-Type": {"application/json"}}
	if strings.HasSuffix(body, "\n") {
		request.Header.Set("Content-Type", "application/x-ndjson")
	}
	reply, err := in.browser.Do(request)
	if !assert.NoError(in.t, err) {
		return nil, ""
	}
	defer reply.Body.Close()
	content, _ = io.ReadAll(reply.Body)
	if reply.StatusCode >= 300 {
		in.t.Errorf("%s: %s %.200s", route, reply.Status, content)
	}
	return content, reply.Header.Get("Content-Type")
}

func (in *installation) report(lines string) {
	reply, _ := in.request("POST /api/v1/episodes", lines)
	assert.Contains(in.t, string(reply), fmt.Sprintf(`"accepted":%d,`, strings.Count(lines, "\n")))
}

// fill reports 90 days in their order, so that the agents' episodes lie mixed on disk as real ones do.
func (in *installation) fill(b *testing.B, of size) {
	for agent := range of.agents {
		team := agent / teamSize
		if agent%teamSize == 0 {
			in.api(
				fmt.Sprint("PUT /teams/team-", team),
				`{"monthly_budget_usd": 1000000, "daily_budget_usd": 100000, "task_budget_usd": 1}`,
			)
		}
		in.api(
			"PUT /agents/"+agentName(agent),
			fmt.Sprintf(`{"team": "team-%d", "cost_tier": %d, "skills": ["domain-%d", "domain-%d", "domain-%d"]}`,
				team, agent%4, team%12, (team+1)%12, (team+2)%12),
		)
	}
	in.api("POST /prices", fmt.Sprintf(`{"model": %q, "input_usd_per_million": 10, "output_usd_per_million": 30}`, unpricedModel))
	const days, batchSize = 90, 4000
	start, began := time.Now().AddDate(0, 0, -days), time.Now()
	in.exec(`UPDATE agents SET created_at = $1 WHERE name LIKE 'agent-%'`, start)
	in.exec(`UPDATE agents SET level = 'supervised', level_changed_at = $1 WHERE name = $2`, start, agentName(busyAgent))

	// The busy agent and the rest have a sender each, since batches that share no agent are stored at once.
	var sending sync.WaitGroup
	for made := 0; made < of.episodes; {
		var busy, others []fleet.Report
		for range batchSize {
			made++
			agent := in.fleet.anyAgent()
			report := in.fleet.episode(agent, start.Add(days*24*time.Hour/time.Duration(of.episodes)*time.Duration(made)))
			if agent == busyAgent {
				busy = append(busy, report)
			} else {
				others = append(others, report)
			}
		}
		bodies := []string{jsonLines(busy), jsonLines(others)}
		sending.Wait()
		for _, body := range bodies {
			sending.Go(func() { in.report(body) })
		}
	}
	sending.Wait()
	reported := time.Since(began)
	in.indexForRecall()
	b.Logf("reported %d episodes in %.0f s, and had them indexed after %.0f s",
		of.episodes, reported.Seconds(), time.Since(began).Seconds())
	in.settle()
	in.exec(`VACUUM ANALYZE`) // as autovacuum would have over 90 days
	in.api("POST /pruning/scan", "")
}

// indexForRecall works through the queue beside the server's job, which uses one core.
func (in *installation) indexForRecall() {
	db := storetest.Open(in.t, localpg.RunningURL(in.dataDir))
	workspace := auth.Workspace{ID: int64(in.number(`SELECT id FROM workspaces WHERE simulated`))}
	ctx, cancel := context.WithTimeout(in.t.Context(), time.Hour)
	defer cancel()
	for step := (store.Indexing{Taken: 1}); step.Taken > 0; {
		require.NoError(in.t, db.AsyncCommit().Write(ctx, workspace, func(tx *store.Tx) (err error) {
			step, err = tx.Recall().IndexQueued(5000)
			return err
		}))
	}
}

// settle waits for the background work that earlier episodes have left.
func (in *installation) settle() {
	const lastArrival = `(SELECT received_at FROM episodes ORDER BY seq DESC LIMIT 1)`
	// The job would otherwise leave an outdated report until it is 35 seconds old.
	in.exec(`UPDATE overviews SET made_at = made_at - interval '1 minute' WHERE made_at <= ` + lastArrival)
	for in.number(`
		SELECT (SELECT count(*) FROM (SELECT FROM recall_queue LIMIT 1) waiting)
		     + (SELECT count(*) FROM river_job WHERE state IN ('available', 'running'))
		     + (SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'autovacuum worker')
		     + (SELECT (count(*) = 0 AND (SELECT sum(episodes) > 100000 FROM agents))::integer FROM overviews
		        WHERE name = 'results' AND made_at > `+lastArrival+`)`) > 0 {
		time.Sleep(time.Second)
	}
}

func (in *installation) stop() { in.end(syscall.SIGTERM) }
