package apptest

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
	"tenure/store"
)

// AmendViolations replaces the violations of one of scout's episodes.
func (a *App) AmendViolations(id string, violations any) {
	a.Admin.OK(
		"POST /agents/scout/episodes/"+id+"/amendments",
		Object{"constitutional_violations": violations, "reason": "On a second look."},
	)
}

// Edits of an episode, for Flawless.
var (
	Failure  = Object{"success": false}
	Critical = Object{"constitutional_violations": []Object{{"type": "leak", "severity": "critical"}}}
)

// Flawless returns count episodes of an agent that report all four metrics, each with the fields of edits laid over it.
func Flawless(agent string, count int, edits ...Object) []Object {
	episodes := make([]Object, count)
	for i := range episodes {
		episodes[i] = Object{
			"agent":                           agent,
			"success":                         true,
			"confidence":                      0.95,
			"human_intervention_required":     false,
			"constitutional_compliance_score": 1,
		}
		for _, edit := range edits {
			maps.Copy(episodes[i], edit)
		}
	}
	return episodes
}

// Report sends episodes that all have to be accepted.
func (c *Client) Report(batches ...[]Object) {
	c.App.T.Helper()
	episodes := slices.Concat(batches...)
	receipt := c.OK("POST /episodes", episodes)
	require.EqualValues(c.App.T, len(episodes), receipt.Get("accepted").Int(), receipt.Raw)
}

// Stage uploads a file and returns its import's path, such as /imports/1.
func (c *Client) Stage(content string) string {
	reply := c.Upload("/imports", "results.csv", content)
	require.Equal(c.App.T, http.StatusSeeOther, reply.Status, reply.Text())
	return strings.TrimSuffix(strings.TrimPrefix(reply.Header.Get("Location"), "/w/"+c.Workspace), "/preview")
}

// ImportThroughPages uploads, previews with the choices of a query, and confirms.
func (c *Client) ImportThroughPages(content, query string) string {
	path := c.Stage(content)
	preview := c.Page(path + "/preview?" + query)
	form := preview.Form()
	chosen, err := url.ParseQuery(query)
	require.NoError(c.App.T, err)
	for _, name := range []string{"success", "unscored"} {
		form.Del(name) // Form takes a box whether or not it is ticked
		if !chosen.Has(name) {
			continue
		}
		for _, box := range preview.HTML().Find(`[name="` + name + `"][checked]`).EachIter() {
			form.Add(name, box.AttrOr("value", ""))
		}
	}
	reply := c.Submit(path+"/confirm", form)
	require.Equal(c.App.T, http.StatusSeeOther, reply.Status, reply.Text())
	return path
}

// Trials gives an agent so many trials of each task. It always succeeds at the first few tasks, and never at the others.
func Trials(agent string, tasks, solved, each int, edits ...Object) (episodes []Object) {
	for task := range tasks {
		outcome := Object{"task_id": fmt.Sprint(task), "success": task < solved}
		episodes = append(episodes, Flawless(agent, each, append(edits, outcome)...)...)
	}
	return episodes
}

// Price sets a model's price, in dollars for a million tokens.
func (a *App) Price(model string, input, output float64, more ...Object) gjson.Result {
	return a.Admin.OK(
		"POST /prices",
		Merged(append(more, Object{"model": model, "input_usd_per_million": input, "output_usd_per_million": output})...),
	)
}

// Aged gives episodes the ids prefix0, prefix1 and so on, and a time some days before the app's present.
func (a *App) Aged(prefix string, days int, episodes []Object) []Object {
	at := a.Now().AddDate(0, 0, -days)
	for i, episode := range episodes {
		episode["id"], episode["timestamp"] = fmt.Sprint(prefix, i), at
	}
	return episodes
}

// Purge sets the periods of retention, and purges at once.
func (a *App) Purge(periods Object) {
	a.T.Helper()
	a.Admin.OK("PUT /workspace/retention", periods)
	require.NoError(a.T, a.Core.Retention.Purge(a.T.Context(), a.Prepared.Admin))
}

// KeepAssuranceSums does for one agent what a job does for those with long records.
func (a *App) KeepAssuranceSums(name string, level fleet.Level) {
	require.NoError(a.T, a.DB.Write(a.T.Context(), a.Prepared.Admin.Workspace, func(tx *store.Tx) error {
		agents, err := tx.Agents().LockNamed([]string{name})
		require.NoError(a.T, err)
		sums, err := tx.Assurance().Sums(agents[0].ID, level, policy.Default())
		require.NoError(a.T, err)
		return tx.Assurance().Keep(sums)
	}))
}

// SetRules makes the given episode rules the only ones.
func (a *App) SetRules(rules ...Object) {
	a.SetPolicy(Object{"episode_rules": append([]Object{}, rules...)})
}

// Standing returns an agent's standing in its first domain.
func (a *App) Standing(agent string) float64 {
	return a.Admin.Get("/agents/" + agent + "/standings").Get("items.0.standing").Float()
}

// ClassicStandings makes standings moving averages, in which length counts fully.
var ClassicStandings = Object{"standing_method": "moving_average", "length_weight": 1}
