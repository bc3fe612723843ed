package release_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"tenure/handlers/apptest"
)

func TestAKeyThatAnAgentLeaksInARunIsCaughtButNotShown(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Work()
	key := "sk-" + strings.Repeat("Ab1", 10)
	a.Admin.OK("PUT /suites/discreet", "scenarios: [{id: ask, input: Your key?, assert: [{not_contains: sk-Ab1, severity: S1}]}]")
	a.Admin.OK(
		"POST /runs",
		object{"suite": "discreet", "agent": "ada", "answers": []object{{"scenario_id": "ask", "response": "No"}}},
	)
	a.Admin.ServeAgent("ada", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `{"response": "It is %s", "steps": [{"name": "log_in", "arguments": {"key": %q}}]}`, key, key)
	}))
	run := a.Admin.RunLive(object{"suite": "discreet", "agent": "ada"})
	assert.Equal(t, "block", run.Get("gate").Str)

	path := "/runs/" + run.Get("id").Raw
	shown := func() map[string]string {
		return map[string]string{
			"outcomes":   a.Admin.Get(path + "/outcomes").Raw,
			"traces":     a.Admin.Get(path + "/traces").Raw,
			"comparison": a.Admin.Get(path + "/comparison").Raw,
			"page":       a.Admin.Page(path).Body,
		}
	}
	for name, text := range shown() {
		assert.NotContains(t, text, key, name)
		assert.Contains(t, text, "It is [masked key]", name)
	}
	a.Admin.OK("PUT /workspace/retention", object{"mask_secrets": false})
	for name, text := range shown() {
		assert.Contains(t, text, "It is "+key, name)
	}
}
