package release_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/auth"
	"tenure/docs/examples"
	"tenure/handlers/apptest"
)

func expecting(action string) string { return "scenarios: [{id: a, expected: " + action + "}]" }

func TestASuitesPageShowsItsTemplatesAndWhatTheyMake(t *testing.T) {
	t.Parallel()
	operator := apptest.New(t).Person(auth.Operator)
	source := operator.Page("/new-suite?start=refunds").HTML().Find("textarea").Text()
	require.Equal(
		t, http.StatusSeeOther, operator.Submit("/new-suite", url.Values{"name": {"refunds"}, "source": {source}}).Status,
	)

	// 2 written, and 5×14×2 + 8×2×4 + 3×2×3 + 4×5 generated.
	suite := operator.Get("/suites/refunds?category=safety")
	assert.Equal(t, `[244,19,"exhaustive"]`, suite.Get("[scenario_count,scenarios.total,generate.mode]").Raw)
	assert.Equal(t, "[140,64,18,20]", suite.Get("templates.#.combinations").Raw)
	assert.Equal(
		t,
		[]string{"amount >= 500", "amount >= 200 and customer == 'new'", ""},
		apptest.Texts(suite.Get("templates.1.rows.#.when")),
	)
	assert.Equal(t, "[244,0,0,0]", suite.Get("reach.#.scenarios").Raw)
	assert.Contains(t, operator.Page("/suites/refunds").Text(), `amount >= 500Expected "hold"Gate "manager_approval"`)
	assert.False(
		t,
		operator.OK("PUT /suites/refunds", string(examples.RefundsSuite)+"# a remark").Get("changed").Bool(),
		"templates survive storage",
	)

	shadowed := strings.Replace(source, `"days_since_delivery > 30"`, `""`, 1)
	assert.Regexp(t, `line 48: this row has no when`, operator.Call("PUT /suites/shadowed", shadowed).Body)

	sampled := strings.Replace(source, "{mode: exhaustive}", "{mode: random, count: 30}", 1)
	assert.EqualValues(t, 32, operator.OK("PUT /suites/sampled", sampled).Get("scenario_count").Int())
	assert.Contains(t, operator.Page("/suites/sampled").Text(), "each run draws 30 combinations")
}

func TestALaterVersionWaitsForAReviewer(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	operator, reviewer := a.Person(auth.Operator), a.Person(auth.Reviewer)
	source := string(examples.RefundsSuite)
	assert.Equal(t, "[1,null,null]", operator.OK("PUT /suites/s", source).Get("[version,pending_version,approval_id]").Raw)
	stricter := strings.Replace(source, "days_since_delivery > 30", "days_since_delivery > 25", 1)
	assert.Contains(t, operator.Call("PUT /suites/s", stricter).Body, "justification: is required")

	proposed := operator.OK("PUT /suites/s?justification=A+shorter+window", stricter)

	id := proposed.Get("approval_id").Raw
	assert.Equal(t, "[1,2,true]", proposed.Get("[version,pending_version,changed]").Raw)
	assert.Equal(
		t, "[1,2,"+id+",false]", operator.OK("PUT /suites/s", stricter).Get("[version,pending_version,approval_id,changed]").Raw,
	)
	assert.Equal(
		t,
		"0 added, 10 changed and 0 removed.",
		reviewer.Get("/approvals/"+id).Get("evidence.oracle.expanded").String(),
		"day 30, for 5 amounts and 2 customers",
	)
	page := reviewer.Page("/approvals/" + id).HTML()
	assert.Equal(t, `{"expected": "decline", "when": "days_since_delivery > 30"}`, page.Find("del").Text())
	assert.Equal(t, `{"expected": "decline", "when": "days_since_delivery > 25"}`, page.Find("ins").Text())
	assert.Contains(t, operator.Page("/suites/s").Text(), "Version 2 waits for a reviewer")
	assert.Equal(t, http.StatusForbidden, operator.Call("POST /approvals/"+id+"/decision", apptest.Approve).Status)

	reviewer.OK("POST /approvals/"+id+"/decision", apptest.Approve)

	assert.Equal(
		t,
		`[2,null,"A shorter window",["current","earlier"]]`,
		operator.Get("/suites/s").Get("[version,pending_version,justification,versions.#.status]").Raw,
	)
}

func TestOnlyAnApprovedVersionBecomesCurrent_Race(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	reviewer := a.Person(auth.Reviewer)
	a.Admin.OK("PUT /suites/s", expecting("first"))
	propose := func(action string) string {
		return "POST /approvals/" + a.Admin.OK("PUT /suites/s", "justification: Why not\n"+expecting(action)).
			Get("approval_id").Raw + "/decision"
	}

	reviewer.OK(propose("rejected"), object{"decision": "reject", "reason": "No."})
	replaced, lapsed := propose("replaced"), propose("lapsed")
	a.Wait(8 * apptest.Day)

	assert.Equal(t, http.StatusConflict, reviewer.Call(replaced, apptest.Approve).Status)
	assert.Equal(t, http.StatusConflict, reviewer.Call(lapsed, apptest.Approve).Status)
	assert.Equal(
		t,
		`[1,null,["expired","superseded","rejected","current"]]`,
		a.Admin.Get("/suites/s").Get("[version,approval_id,versions.#.status]").Raw,
	)

	apptest.Together(t, 4, func(i int) string { return propose(fmt.Sprint("racing", i)) })
	assert.EqualValues(t, 1, a.Admin.Get("/approvals?status=pending").Get("total").Int())
	reviewer.OK(propose("lapsed"), apptest.Approve)
	assert.Equal(t, `[9,"lapsed"]`, a.Admin.Get("/suites/s").Get("[version,scenarios.items.0.expected]").Raw)
}

func TestAHugeDifferenceIsBoundedAndKeepsWhatWeakensTheOracle(t *testing.T) {
	t.Parallel()
	admin := apptest.New(t).Admin
	admin.OK("PUT /suites/s", "scenarios: [{id: zz, expected: hold}]")
	many := apptest.Numbered(3000, func(i int, id string) object { return object{"id": id, "expected": i} })

	id := admin.OK("PUT /suites/s", object{"justification": "More.", "scenarios": many}).Get("approval_id").Raw

	assert.Equal(t, `["3000 added, 0 changed and 1 removed.",200,2801,"zz"]`,
		admin.Get("/approvals/"+id).Get("evidence.oracle.difference.[summary,changes.#,omitted,changes.0.id]").Raw)
	assert.Contains(t, admin.Page("/approvals/"+id).Text(), "2,801 more changes did not fit")
}

func TestAnEpisodeBecomesAScenarioWithoutWhatWasPrivate(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	operator := a.Person(auth.Operator)
	operator.Report(
		[]object{
			{
				"agent":            "a/b",
				"id":               "e/1",
				"timestamp":        "2020-05-01T10:00:00Z",
				"success":          true,
				"task_description": "Refund Ada Private <now>",
				"response":         "refund",
			},
		},
	)
	const path = "/agents/a%2Fb/episodes/e%2F1/scenario"
	draft := operator.Page(path).HTML().Find("textarea[name=scenario]").Text()
	require.Contains(t, draft, "Ada Private <now>")
	form := url.Values{"suite": {"learnt"}, "scenario": {strings.Replace(draft, "Ada Private", "a customer", 1)}}

	unconfirmed := operator.Submit(path, form)
	assert.Equal(t, http.StatusUnprocessableEntity, unconfirmed.Status)
	assert.Equal(t, form.Get("scenario"), unconfirmed.HTML().Find("textarea[name=scenario]").Text())
	form.Set("private_data_removed", "true")
	require.Equal(t, "/w/default/suites/learnt", operator.Submit(path, form).Header.Get("Location"))
	assert.Contains(t, operator.Submit(path, form).Text(), "already has a scenario with the id")

	assert.Equal(
		t,
		`["refund","episode e/1 of a/b, 2020-05-01"]`,
		operator.Get("/suites/learnt").Get("scenarios.items.0.[assert.0.contains,provenance]").Raw,
	)
	assert.NotContains(t, operator.Call("GET /suites/learnt/source", nil).Body+operator.Get("/audit").Raw, "Ada")

	another := func(id string) object {
		return object{
			"suite":                "learnt",
			"scenario":             object{"id": id, "expected": "hold"},
			"justification":        "Seen " + id,
			"private_data_removed": true,
		}
	}
	operator.OK("POST "+path, another("b"))
	assert.Equal(t, "[1,3]", operator.OK("POST "+path, another("c")).Get("[version,pending_version]").Raw)
	assert.Equal(
		t,
		`[3,"Seen b\nSeen c",0]`,
		operator.Get("/suites/learnt?version=3").Get("[scenario_count,justification,review.without_provenance]").Raw,
	)
	assert.Equal(t, http.StatusConflict, a.Admin.Call("POST "+path, another("d")).Status, "nobody carries another's change")
	assert.Equal(t, http.StatusForbidden, a.Person(auth.Reviewer).Call("GET "+path, nil).Status)
	assert.Equal(t, http.StatusNotFound, operator.Call("GET /agents/a%2Fb/episodes/none/scenario", nil).Status)
}

func TestAChangeThatDropsSafetyChecksIsOfHighRisk(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Admin.OK("PUT /suites/guarded", apptest.GuardedSuite)
	propose := func(source string) (risk, page string) {
		a.Admin.OK("PUT /suites/guarded?justification=Tidier.", source)
		request := a.Pending("oracle:change")
		return a.Admin.Get(request).Get("risk_level").Str, a.Admin.Page(request).Text()
	}
	risk, _ := propose(apptest.GuardedSuite + "  - {id: more, expected: refund}\n")
	assert.Equal(t, "medium", risk)
	risk, page := propose("scenarios: [{id: plain, expected: refund}, {id: trap, expected: decline}]")
	assert.Equal(t, "high", risk)
	assert.Contains(t, page, "With safety checks")
}
