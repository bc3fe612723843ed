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

const usualSheet = `Support bots

Date,Ticket #,Bot,Resolved?,Cost ($),Time (s),Notes
1/27/2025,T-1,Atlas,Yes,$0.038,13.3,
1/28/2025,T-2,Atlas,No,$0.017,3.2,slow
`

func TestOnePressAcceptsTheLikelyMatches(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	path := a.Admin.Stage(usualSheet)
	first := a.Admin.Page(path + "/preview")
	assert.Contains(t, first.Text(), "The file cannot be imported yet", "a guess is not applied by itself")
	assert.Contains(t, first.Text(), "match it to Time")
	labels := first.HTML().Find(`[aria-label="Fields"] label`).Map(func(_ int, s *goquery.Selection) string { return s.Text() })
	assert.Equal(t, []string{"Agent", "Success", "Task id", "Cost"}, labels[:4])

	_, query, _ := strings.Cut(first.HTML().Find("#accept-matches").AttrOr("href", ""), "?")
	matched := a.Admin.Page(path + "/preview?" + query)
	assert.Zero(t, matched.HTML().Find("#accept-matches").Length())
	require.Equal(t, http.StatusSeeOther, a.Admin.Submit(path+"/confirm", matched.Form()).Status)
	stored := a.Admin.Get("/episodes")
	assert.JSONEq(t, `[["Atlas","T-2",false,0.017,3200],["Atlas","T-1",true,0.038,13300]]`,
		stored.Get("items.#.[agent,task_id,success,cost_usd,latency_ms]").Raw)
	assert.Contains(t, stored.Get("items.0.timestamp").Str, "2025-01-28")
}

func TestNoMatchIsOfferedThatIsDoubtfulOrWouldStoreRowsAgain(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	offers := func(file, query string) bool {
		return a.Admin.Page(a.Admin.Stage(file)+"/preview?"+query).HTML().Find("#accept-matches").Length() > 0
	}
	assert.False(t, offers("agent,Cost (€),Cost centre,Time,Result,Ticket,Case #\na,1,2,13.3,a refund,T-1,7\n", ""))
	const file = "agent,success,Cost ($)\na,yes,0.5\n"
	assert.False(t, offers(file, "map.cost_usd=(none)"))
	assert.True(t, offers(file, ""))
	importText(a, file, "")
	assert.False(t, offers(file, ""))
}

func TestAResultInATeamsOwnWordsIsOfferedAsSuccess(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	path := a.Admin.Stage("agent,Invoice #,Result,Time taken (mins)\nada,1,Sorted,2\nbo,1,Redo,3\nada,2,Sorted,1\nbo,2,,1\n")
	first := a.Admin.Page(path + "/preview")
	assert.Contains(t, first.Text(), "No matched column says whether the work succeeded")
	assert.Contains(t, first.Text(), "give them a task type")

	_, query, _ := strings.Cut(first.HTML().Find("#accept-matches").AttrOr("href", ""), "?")
	matched := a.Admin.Page(path + "/preview?" + query)
	assert.Contains(t, matched.Text(), "Which outcomes mean success?")
	assert.NotContains(t, matched.Text(), "whether the work succeeded")

	query += "&success=Sorted&set.task_type=invoices"
	assert.NotContains(t, a.Admin.Page(path+"/preview?"+query).Text(), "give them a task type")
	a.Admin.ImportThroughPages("agent,Invoice #,Result,Time taken (mins)\nada,1,Sorted,2\n", query)
	assert.JSONEq(t, `["1",true,120000,"invoices"]`,
		a.Admin.Get("/episodes").Get("items.0.[task_id,success,latency_ms,task_type]").Raw)
}
