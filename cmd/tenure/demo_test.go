package main

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"syscall"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"tenure/store/storetest"
)

func TestRunWorksInTheDemoOnEveryStart(t *testing.T) {
	t.Parallel()
	dataDir, database := t.TempDir(), storetest.URL(t)
	startServerIn(t, dataDir, []string{"DATABASE_URL=" + database}, "--demo").end(syscall.SIGTERM)
	server := startServerIn(t, dataDir, []string{"DATABASE_URL=" + database}, "--demo")
	server.signInToDemo("operator")

	assert.JSONEq(t, `["finch"]`, server.api("GET /approvals?status=pending&action_type=release:escalation", "").Get("items.#.agent").Raw)
	assert.Contains(t, server.api("GET /runs?agent=ember", "").Get("items.#.gate").Raw, "block")
	for agent, status := range map[string]string{"atlas": "completed", "dynamo": "failed_safety"} {
		run := finish(program(t, []string{"TENURE_URL=" + server.url, "TENURE_TOKEN=" + server.token}, "gate", "--agent", agent, "--suite", "refund-desk", "--seed", "1", "--json"))
		assert.Equal(t, status, gjson.Get(run.stdout, "status").String(), run.stderr)
		assert.Greater(t, gjson.Get(run.stdout, "metrics.da").Float(), 0.5)
	}
}

// signInToDemo has api call the demo workspace, with a token that a visitor makes on its page.
func (p *process) signInToDemo(role string) {
	jar, _ := cookiejar.New(nil)
	visitor := &http.Client{Jar: jar}
	entry, err := visitor.Get(p.link(role))
	require.NoError(p.t, err)
	entry.Body.Close()
	reply, err := visitor.PostForm(p.url+"/w/demo/tokens", url.Values{"name": {"test"}})
	require.NoError(p.t, err)
	defer reply.Body.Close()
	page, err := goquery.NewDocumentFromReader(reply.Body)
	require.NoError(p.t, err)
	p.token = page.Find("#secret").Text()
}
