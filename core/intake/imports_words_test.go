package intake_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/handlers/apptest"
)

const wordySheet = `agent,task_id,Outcome
ada,1,Closed
ada,2,Failed
ada,3,"Escalated, twice"
ada,4,closed
ada,5,Resolved
ada,6,n/a
Total,6,
`

func TestThePreviewAsksWhichOutcomesMeanSuccess(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	path := a.Admin.Stage(wordySheet)
	first := a.Admin.Page(path + "/preview")
	boxes := first.HTML().Find(`input[name="success"]`)
	values := boxes.Map(func(_ int, box *goquery.Selection) string { return box.AttrOr("value", "") })
	assert.Equal(t, []string{"Closed", "Failed", "Escalated, twice", "Resolved"}, values)
	assert.Equal(t, "Resolved", boxes.Filter("[checked]").AttrOr("value", ""), "Closed is not guessed at")
	assert.Contains(t, first.Text(), "3 rows would be refused")
	assert.Contains(t, first.Text(), "may be too high or too low")
	assert.NotContains(t, first.Text(), "--success")

	answered := a.Admin.Page(path + "/preview?success=Closed&success=Resolved")
	assert.Contains(t, answered.Text(), "6 episodes of 1 agent can be stored.")
	assert.Contains(t, answered.Text(), `These outcomes count as failures: "Failed", "Escalated, twice".`)
	assert.Contains(t, answered.Text(), "Line 8 is a row of totals, and is not read.")
	a.Admin.ImportThroughPages(wordySheet, "success=Closed&success=Resolved")
	assert.Equal(t, "3 of 5", rateOf(a, "ada"))
}

func TestAMisspeltSuccessValueStoresNothing(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	assert.Contains(t, importText(a, wordySheet, "success=Clsoed").Raw, "so every row would be a failure")
	assert.Zero(t, a.Admin.Get("/episodes").Get("total").Int())

	importText(a, wordySheet, "success=CLOSED&success=escalated,+twice")
	assert.Equal(t, "3 of 5", rateOf(a, "ada"))
}

func TestAnOutcomeCanBeLeftUnscored(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	const choices = "success=closed&unscored=RESOLVED&unscored=Escalated,+twice"
	preview := a.Admin.Page(a.Admin.Stage(wordySheet) + "/preview?" + choices)
	assert.Contains(t, preview.Text(), `These outcomes count as failures: "Failed".`)
	assert.Contains(t, preview.Text(), `These outcomes are not scored: "Escalated, twice", "Resolved".`)
	assert.Equal(t, 2, preview.HTML().Find(`input[name="unscored"][checked]`).Length())
	a.Admin.ImportThroughPages(wordySheet, choices)
	assert.Equal(t, "2 of 3", rateOf(a, "ada"))

	const usualWords = "agent,success\nbo,yes\nbo,no\nbo,pending\n"
	assert.Contains(t, importText(a, usualWords, "success=yes&unscored=Yes").Raw, "cannot both mean success")
	assert.EqualValues(t, 3, importText(a, usualWords, "unscored=pending").Get("import.accepted").Int())
	assert.Equal(t, "1 of 2", rateOf(a, "bo"))
}

func TestAHeadingIsPassedOverButABrokenRowIsNot(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	preview := func(rows string) string {
		return a.Admin.Page(a.Admin.Stage("timestamp,agent,success\n2025-11-30,ada,yes\n"+rows) + "/preview").Text()
	}
	for _, heading := range []string{"December,,\n", "December\n"} {
		text := preview(heading + "2025-12-01,ada,no\n")
		assert.Contains(t, text, "2 episodes of 1 agent can be stored.")
		assert.Contains(t, text, "Line 3 is a heading, and is not read.")
		assert.NotContains(t, text, "success rate may")
	}
	inAgentColumn := a.Admin.Page(a.Admin.Stage("agent,success,cost_usd\nada,yes,1\nDecember,,\nada,,\n") + "/preview")
	assert.Contains(t, inAgentColumn.Text(), "2 episodes of 1 agent can be stored.")
	assert.Contains(t, inAgentColumn.Text(), "Line 3 is a heading")
	for _, broken := range []string{"2025-12-0", "December,ada,\n", ",,no\n"} {
		assert.Contains(t, preview(broken), "1 row would be refused", broken)
	}
}

const twoSpellings = "agent,task_id,success\nAtlas,1,yes\natlas,2,no\nBirch,1,yes\nATLAS,3,yes\n"

func TestLetterCaseMakesNoNewAgent(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	path := a.Admin.Stage(twoSpellings)
	preview := a.Admin.Page(path + "/preview")
	assert.Contains(t, preview.Text(), "4 episodes of 2 agents can be stored.")
	assert.Contains(t, preview.Text(), `"atlas" is read as "Atlas"`)
	require.Equal(t, http.StatusSeeOther, a.Admin.Submit(path+"/confirm", preview.Form()).Status)
	assert.Equal(t, "2 of 3", rateOf(a, "Atlas"))
	assert.Equal(t, "/w/default/leaderboards", a.Admin.Page(path).HTML().Find("main a.primary").AttrOr("href", ""))

	importText(a, "agent,task_id,success\natlas,2,no\nAtlas,1,yes\nbirch,2,no\n", "")
	assert.Equal(t, "2 of 3", rateOf(a, "Atlas"), "another order adds nothing")
	assert.Equal(t, "1 of 2", rateOf(a, "Birch"))
	assert.JSONEq(t, `["Atlas","Birch"]`, a.Admin.Get("/agents?sort=name").Get("items.#.name").Raw)
}

// The first release stored each spelling as an agent of its own.
func TestRowsStoredUnderTwoSpellingsAreNotStoredAgain(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	for _, name := range []string{"Atlas", "atlas", "ATLAS"} {
		a.Admin.OK("PUT /agents/"+name, object{})
	}
	importText(a, twoSpellings, "")
	assert.Equal(t, "0 of 1", rateOf(a, "atlas"))

	importText(a, twoSpellings, "")
	assert.EqualValues(t, 4, a.Admin.Get("/episodes").Get("total").Int())
}

func TestAColumnThatAFileLacksIsNotReportedRatherThanFailed(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	importText(a, "agent,success,constitutional_compliance_score\n"+
		strings.Repeat("silent,yes,\nunruly,yes,0.1\nkind,yes,1\n", 30), "")

	rows := a.Admin.Page("/agents").HTML().Find("tbody tr")

	assert.Contains(t, rows.Filter(`:contains("silent")`).Text(), "Compliance not reported")
	assert.Contains(t, rows.Filter(`:contains("unruly")`).Text(), "Would fail: compliance")
	assert.Contains(t, rows.Filter(`:contains("kind")`).Text(), "Autonomy not reported")
}

func TestARefusedRowsReasonHoldsNoSecret(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	file := "agent,success,score\nada,yes,1\nada,yes,4111 1111 1111 1111 x\nada,yes,sk-" + strings.Repeat("Ab1", 30) + "\n"
	result := importText(a, file, "").Raw
	assert.Contains(t, result, "[masked card]")
	assert.Contains(t, result, "[masked key]")
	assert.NotContains(t, result, "4111")
	assert.NotContains(t, result, "Ab1")
}

func TestAWordThatIsReadAsSuccessIsTickedAlready(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	preview := a.Admin.Page(a.Admin.Stage("agent,success\nada,Solved\nada,Nearly\nada,no\nada,solved\n") + "/preview")
	ticked := preview.HTML().Find(`input[name="success"][checked]`)
	require.Equal(t, 1, ticked.Length())
	assert.NotContains(t, preview.Text(), "66.7%", "two of the three rows that can be read")
	assert.Equal(t, "Solved", ticked.AttrOr("value", ""))

	unmatched := a.Admin.Page(a.Admin.Stage("agent,How it went\nada,Well\n") + "/preview")
	assert.Contains(t, unmatched.Text(), "1 episode of 1 agent can be stored, but none has an outcome.")
}
