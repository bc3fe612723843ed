//go:build browser

package main

import (
	"bytes"
	"database/sql"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core"
	"tenure/handlers"
	"tenure/store/storetest"
)

const inWorkspace = "/w/:workspace"

// typed is what the crawl types into an empty field: by the end of its form's route and its name, or else by its name.
var typed = map[string]string{
	"reason": "A reason.", "text": "A comment.", "justification": "A justification.", "prompt": "Add two and two.",
	"name": "twice", "slug": "twice", "email": "twice@example.com", "description": "It broke.", "task_type": "refunds",
	"model": "mid-cloud", "input_usd_per_million": "1", "output_usd_per_million": "2", "score": "50",
	"current_password": adminPassword, "password": adminPassword,

	"/swap-model version":             "twice",
	"/new-agent name":                 "newcomer",
	"/new-outage from":                time.Now().UTC().Add(-time.Hour).Format("2006-01-02T15:04"),
	"/budgets/agent agent":            "finch",
	"/connect agent":                  "finch",
	"/evaluation-mappings evaluation": "twice",
	"/evaluation-mappings labels":     "pass",
	"/new-suite source":               "scenarios: [{id: a, input: Hello, assert: [{contains: Hi}]}]",
	"/new-pipeline pipelines":         `{"id": "twice", "subtasks": [{"id": "a", "agent": "finch", "status": "failed"}]}`,
	"/imports file":                   "agent,success\nfinch,true\n",
}

// sentLast are the routes that would spoil the others' forms, in their order.
var sentLast = []string{
	"/agents/:name/episodes/:id/erase", "/approvals/:id/erase",
	"/agents/:name/suspend", "/account/password", "/sleep", "/wake", "/people/:id/remove", "/settings/delete-demo",
}

// alsoRead are pages whose forms the first page of their route lacks.
var alsoRead = []string{
	"/curricula/1", "/agents/comet/permissions", "/agents/yarrow", "/agents/atlas/permissions", "/suites/refund-desk/edit",
	"/people/3/remove", "/enrolment?agent=atlas&suite=refund-policy",
}

// unsent are the routes whose forms the crawl cannot get accepted, for want of a state or a file that the demo has not.
var unsent = []string{
	"/score-answers", "/new-curriculum", "/wake/file", "/imports/:id/cancel", "/tasks/:id/score", "/policy/changes",
	"/trainings", "/trainings/:id/cancel", "/trainings/:id/agent", "/trainings/:id/benchmark", "/trainings/:id/adopt",
	"/trainings/:id/withdraw", "/deliveries/:id/resend", "/teams/:name/retire", "/agents/:name/episodes/:id/scenario",
}

// button is one way to send a form.
type button struct {
	*goquery.Selection
	action *url.URL
	route  string
}

// formSender sends each form to one server, and then again to another.
type formSender struct {
	t       *testing.T
	admin   *walker
	db      *sql.DB
	servers []*process
	// waiting holds the buttons that have been seen for each route, and accepted the routes that have acted.
	waiting  map[string][]button
	accepted map[string]bool
	refusals map[string]string
}

// TestBrowserCrawlSendsEveryFormTwice finds the forms of a demo of its own, and those that sending them leads to.
// Its two servers run no jobs, so that any change to the database is a form's.
func TestBrowserCrawlSendsEveryFormTwice(t *testing.T) {
	database := storetest.URL(t)
	demo := startServerIn(t, t.TempDir(), []string{"DATABASE_URL=" + database}, "--demo", "--only", "web")
	enrolAdmin(t, demo)
	demo.end(syscall.SIGTERM) // its simulated agents would go on asking
	router := handlers.New(core.New(nil, core.Options{}), handlers.Settings{})
	s := formSender{
		t: t, admin: newWalker("admin", router), db: storetest.Open(t, database).Pool(),
		waiting: map[string][]button{}, accepted: map[string]bool{}, refusals: map[string]string{},
	}
	// Whether a scan of the demo suspects an outage depends on the hour at which it was filled.
	_, err := s.db.Exec(`
		INSERT INTO outage_suggestions (workspace_id, model, first_day, agent_ids, suspicion)
		SELECT id, 'twice', '2026-01-01', '{}', '{"model": "twice", "from": "2026-01-01T00:00:00Z"}' FROM workspaces`)
	require.NoError(t, err)
	for range 2 {
		s.servers = append(s.servers, startServerIn(t, demo.dataDir, []string{"DATABASE_URL=" + database}, "--only", "web"))
	}
	signInAsAdmin(t, s.admin, s.servers[0])
	start, err := url.Parse(s.servers[0].url + "/w/demo")
	require.NoError(t, err)
	s.admin.walk(start)
	for _, path := range alsoRead {
		page, err := url.Parse(start.String() + path)
		require.NoError(t, err)
		s.admin.follow(link{start, page})
	}
	typed["url"] = serveLocally(t, func(http.ResponseWriter, *http.Request) {})
	began := time.Now()
	for _, page := range s.admin.pages {
		s.collect(page.address, page.Document)
	}

	const dismiss = "/outage-suggestions/:id/dismiss" // first, since any scan would drop the suggestion
	require.NotEmpty(t, s.waiting[dismiss])
	s.sendTwice(s.waiting[dismiss][0])
	for len(s.waiting) > 0 {
		route := slices.MinFunc(slices.Sorted(maps.Keys(s.waiting)), func(a, b string) int {
			return slices.Index(sentLast, a) - slices.Index(sentLast, b)
		})
		buttons := s.waiting[route]
		delete(s.waiting, route)
		for _, b := range buttons[:min(len(buttons), 8)] {
			if !s.accepted[route] {
				s.sendTwice(b)
			}
		}
	}
	for _, route := range router.Routes() {
		path, inside := strings.CutPrefix(route.Path, inWorkspace)
		if inside && route.Method == http.MethodPost && !slices.Contains(unsent, path) {
			const advice = "no form for %s was accepted: add to typed, alsoRead or unsent. %s"
			assert.True(t, s.accepted[path], advice, path, s.refusals[path])
		}
	}
	t.Logf("%d forms acted once, in %.0f s", len(s.accepted), time.Since(began).Seconds())
}

func (s *formSender) collect(address *url.URL, page *goquery.Document) {
	for _, element := range page.Find(`main form[method=post] button:not([type=button], [formmethod=get])`).EachIter() {
		form := element.Closest("form")
		action, err := address.Parse(element.AttrOr("formaction", form.AttrOr("action", "")))
		require.NoError(s.t, err)
		assert.Equal(s.t, "_stamp", form.Find("[name]").AttrOr("name", ""), "the first field of the form for %s", action)
		c := s.admin.router.NewContext(nil, nil)
		s.admin.router.Router().Find(http.MethodPost, action.EscapedPath(), c)
		route := strings.TrimPrefix(c.Path(), inWorkspace)
		if _, refused := s.refusals[route+" "+action.Path]; !s.accepted[route] && !refused {
			s.waiting[route] = append(s.waiting[route], button{element, action, route})
		}
	}
}

// sendTwice checks that a second sending gets the first one's reply, and changes no row.
func (s *formSender) sendTwice(b button) {
	status, location, body := s.send(b, s.servers[0])
	page, err := goquery.NewDocumentFromReader(strings.NewReader(body))
	require.NoError(s.t, err)
	if status >= http.StatusBadRequest {
		assert.Less(s.t, status, http.StatusInternalServerError, b.route)
		s.refusals[b.route] = page.Find("[role=alert]").Text()
		s.refusals[b.route+" "+b.action.Path] = ""
		return
	}
	once := s.rows()
	statusAgain, locationAgain, bodyAgain := s.send(b, s.servers[1])
	assert.Equal(s.t, once, s.rows(), "the rows after sending %s again", b.route)
	assert.Equal(s.t, []any{status, location, true}, []any{statusAgain, locationAgain, body == bodyAgain}, b.route)

	if yes := page.Find("button[name=confirmed][value=yes]"); yes.Length() > 0 {
		s.sendTwice(button{yes, b.action, b.route})
		return
	}
	s.accepted[b.route] = true
	if location != "" {
		page = s.admin.open(s.t, s.servers[0].url+location)
	}
	s.collect(b.action, page)
}

// rows has a line for each table, which any insert, update or delete changes.
func (s *formSender) rows() (state string) {
	const writeQuery = `
		SELECT string_agg(format('SELECT concat_ws('' '', %L, count(*), sum(xmin::text::bigint)) FROM %I', tablename, tablename),
			' UNION ALL ') FROM pg_tables WHERE schemaname = current_schema()`
	var query string
	require.NoError(s.t, s.db.QueryRow(writeQuery).Scan(&query))
	require.NoError(
		s.t,
		s.db.QueryRow(`SELECT string_agg(line, E'\n' ORDER BY line) FROM (`+query+`) tables (line)`).Scan(&state),
	)
	return state
}

// send presses a button as a browser without scripts would, and follows no redirect.
func (s *formSender) send(b button, server *process) (status int, location, body string) {
	var content bytes.Buffer
	contentType := "application/x-www-form-urlencoded"
	if b.Closest("form").Is("[enctype]") {
		parts := multipart.NewWriter(&content)
		for name, value := range b.fields {
			create := parts.CreateFormField
			if name == "file" {
				create = func(name string) (io.Writer, error) { return parts.CreateFormFile(name, "twice.csv") }
			}
			part, err := create(name)
			require.NoError(s.t, err)
			fmt.Fprint(part, value)
		}
		require.NoError(s.t, parts.Close())
		contentType = parts.FormDataContentType()
	} else {
		values := url.Values{}
		for name, value := range b.fields {
			values.Add(name, value)
		}
		content.WriteString(values.Encode())
	}
	client := *s.admin.client
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	reply, err := client.Post(
		server.url+b.action.RequestURI(),
		contentType,
		&content,
	) //nolint:noctx // the server ends with the test
	require.NoError(s.t, err)
	defer reply.Body.Close()
	read, err := io.ReadAll(reply.Body)
	require.NoError(s.t, err)
	return reply.StatusCode, reply.Header.Get("Location"), string(read)
}

// fields yields what the button's form sends, with its empty fields filled in and the first box of each list ticked.
func (b button) fields(yield func(name, value string) bool) {
	form := b.Closest("form")
	for _, field := range form.Find("input[name], select[name], textarea[name]").AddSelection(b.Filter("[name]")).EachIter() {
		name, value := field.AttrOr("name", ""), field.AttrOr("value", field.Text())
		if field.Is("select") {
			value = field.Find("[selected]").AttrOr("value", field.Find("option").AttrOr("value", ""))
		}
		if value == "" && field.Is("select[required], select[name=violations]") {
			value = field.Find("option").Last().AttrOr("value", "")
		}
		namesakes := form.Find(fmt.Sprintf("[name=%q]", name))
		firstOfList := namesakes.Length() > 1 && namesakes.First().IsSelection(field) && !namesakes.Is("[checked]")
		if field.Is("[type=checkbox], [type=radio]") && !field.Is("[checked], [required]") && !firstOfList {
			continue
		}
		if value == "" && !field.Is("[type=hidden], select") {
			value = typedInto(b.route, name)
		}
		if (name != "file" || value != "") && !yield(name, value) {
			return
		}
	}
}

func typedInto(route, name string) string {
	for key, value := range typed {
		if strings.Contains(key, " ") && strings.HasSuffix(route+" "+name, key) {
			return value
		}
	}
	return typed[name]
}
