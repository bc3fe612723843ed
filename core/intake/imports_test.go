package intake_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/xuri/excelize/v2"

	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
)

const foreignTable = "llm,correct,confidence,note\nscout,yes,0.9,a\nscout,no,1.5,b\na/b,yes,0.7,c\nscout,no,0.2,d\n"

func storedChunks(a *apptest.App) (count int) {
	require.NoError(a.T, a.DB.Pool().QueryRow("SELECT count(*) FROM import_chunks").Scan(&count))
	return count
}

func TestAnUploadIsPreviewedMatchedAndStored(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	operator := a.Person(auth.Operator)
	path := operator.Stage(foreignTable)
	first := operator.Page(path + "/preview")
	assert.Contains(t, first.Text(), "names no agent: type one name")
	assert.Zero(t, first.HTML().Find("#confirm").Length())
	assert.Contains(t, operator.Page(path+"/preview?map.agent=llm&set.score=7").Text(), "Score must be from 0 to 1")

	matched := operator.Page(path + "/preview?map.agent=llm&map.success=correct")
	for _, text := range []string{"3 episodes of 2 agents can be stored, and 1 row would be refused", "says whether a person had to step in", "passed over: note"} {
		assert.Contains(t, matched.Text(), text)
	}
	assert.NotContains(t, matched.Text(), "set it to")
	assert.Equal(t, 1, matched.HTML().Find(`main a[href="/w/default/rules"]`).Length())
	settled := operator.Page(path + "/preview?map.agent=llm&map.success=correct&set.human_intervention_required=false")
	assert.NotContains(t, settled.Text(), "says whether a person had to step in")
	assert.Equal(t, "scoutYes0.9No", settled.HTML().Find("#sample tbody tr").First().Text())
	assert.Zero(t, a.Admin.Get("/episodes").Get("total").Int())

	require.Equal(t, http.StatusSeeOther, operator.Submit(path+"/confirm", settled.Form()).Status)
	result := operator.Page(path)
	assert.Contains(t, result.Text(), "Imported 3 episodes, and refused 1 row.")
	assert.Equal(
		t, "3confidence: must be from 0 to 1, not 1.5", result.HTML().Find(`[aria-label="Refused rows"] tbody tr`).Text(),
	)
	assert.Equal(t, 1, result.HTML().Find(`a[href="/w/default/agents/a%2Fb"]`).Length())
	assert.Equal(t, `[false,false,false]`, a.Admin.Get("/episodes").Get("items.#.human_intervention_required").Raw)
	assert.Equal(
		t, `["constant","constant","constant"]`, a.Admin.Get("/episodes").Get("items.#.sources.human_intervention_required").Raw,
	)
	assert.Zero(t, storedChunks(a))

	again := operator.ImportThroughPages(foreignTable, "map.agent=llm&map.success=correct")
	assert.Equal(t, `[0,3]`, a.Admin.Get(again).Get("[accepted,duplicates]").Raw)
}

func TestOnlyThePreviewedChoicesAreStored(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	operator := a.Person(auth.Operator)
	path := operator.Stage(foreignTable)
	form := operator.Page(path + "/preview?map.agent=llm").Form()
	form.Set("set.agent", "other")

	refused := operator.Submit(path+"/confirm", form)
	assert.Equal(t, http.StatusConflict, refused.Status)
	assert.Contains(t, refused.HTML().Find("#sample").Text(), "other")
	assert.Zero(t, a.Admin.Get("/episodes").Get("total").Int())

	operator.Submit(path+"/confirm", refused.Form())
	assert.Equal(t, `["other"]`, a.Admin.Get("/agents").Get("items.#.name").Raw)
}

func TestConfirmingAtOnceStoresALargeFileOnce_Race(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	operator := a.Person(auth.Operator)
	path := operator.Stage("agent,success,note\n" + strings.Repeat("scout,true,"+strings.Repeat("x", 1000)+"\n", 2500))
	assert.Greater(t, storedChunks(a), 2)
	form := operator.Page(path + "/preview").Form()

	for _, reply := range apptest.Together(t, 4, func(int) apptest.Response { return operator.Submit(path+"/confirm", form) }) {
		assert.Equal(t, "/w/default"+path, reply.Header.Get("Location"), reply.Text())
	}
	assert.Equal(t, "/w/default"+path, operator.Submit(path+"/confirm", form).Header.Get("Location"))
	a.Work()
	assert.Equal(t, `[2500,0]`, a.AwaitEnd(path).Get("[accepted,duplicates]").Raw)
	assert.Equal(t, `["import.finished","import.started"]`, a.Admin.Get("/audit?area=import").Get("items.#.action").Raw)
}

func TestABrokenFileKeepsItsGoodRowsAndSaysSo(t *testing.T) {
	t.Parallel()
	operator := apptest.New(t).Person(auth.Operator)
	text := operator.Page(operator.ImportThroughPages("[{\"agent\":\"a\"},\n{\"agent\":\"b\"},\n{\"ag", "")).Text()
	assert.Contains(t, text, "The file broke off. Kept 2 episodes")
	assert.Contains(t, text, "Line 3")
	assert.Contains(t, operator.Page("/imports").Text(), "Broke off")
}

func TestUndoLeavesTheFleetAsItWas(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	operator := a.Person(auth.Operator)
	a.Admin.Report(apptest.Flawless("old", 2, object{"cost_usd": 1}))
	before := a.Admin.Get("/agents/old").Raw
	const file = "agent,success,cost_usd\nold,no,5\nnew,yes,1\nedited,yes,1\n"
	path := operator.ImportThroughPages(file, "")
	a.Admin.OK("PUT /agents/edited", object{"role": "kept"})

	require.Equal(t, http.StatusSeeOther, operator.Confirm(path+"/undo", nil).Status)
	assert.Contains(t, operator.Page(path).Text(), "Removed 3 episodes and 1 agent.")
	assert.Equal(t, before, a.Admin.Get("/agents/old").Raw)
	assert.ElementsMatch(t, []string{"edited", "old"}, apptest.Texts(a.Admin.Get("/agents").Get("items.#.name")))
	assert.Equal(t, "import.undone", a.Admin.Get("/audit").Get("items.0.action").String())
	assert.Equal(t, http.StatusConflict, a.Admin.Call("POST "+path+"/undo", nil).Status)
	assert.EqualValues(t, 3, a.Admin.Get(operator.ImportThroughPages(file, "")).Get("accepted").Int())
}

func TestUndoingImportsInAnyOrderRemovesTheirAgents(t *testing.T) {
	t.Parallel()
	admin := apptest.New(t).Admin
	for _, path := range []string{admin.ImportThroughPages("agent,id\nnew,1\n", ""), admin.ImportThroughPages("agent,id\nnew,2\n", "")} {
		assert.EqualValues(t, 1, admin.Get("/agents").Get("total").Int())
		admin.OK("POST "+path+"/undo", nil)
	}
	assert.Zero(t, admin.Get("/agents").Get("total").Int())
}

func TestUndoSupersedesTheRequestsThatRestedOnTheImport(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.WeakTeam()
	path := a.Admin.ImportThroughPages("agent,success\none,no\n", "")
	unrelated := a.Proposal()
	request := "/approvals/" + a.Admin.OK("POST /agents/one/prune", object{"reason": "It failed."}).Get("id").Raw

	a.Admin.OK("POST "+path+"/undo", nil)
	assert.Equal(t, "superseded", a.Admin.Get(request).Get("status").String())
	assert.Equal(t, unrelated, a.Pending("org:prune"))
}

func TestUploadsThatLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	operator := a.Person(auth.Operator)
	assert.Contains(
		t, operator.Upload("/imports", "book.xlsx", "PK\x03\x04"+strings.Repeat("x", 2<<20)).Text(), "cut off or damaged",
	)
	assert.Contains(t, operator.Upload("/imports", "", "").Text(), "File is required")
	operator.Submit(operator.Stage(foreignTable)+"/discard", nil)

	request := httptest.NewRequest(http.MethodPost, a.URL+"/w/default/imports", nil)
	request.Header.Set("Content-Type", "multipart/form-data; boundary=x")
	request.ContentLength = 2 << 30
	for _, cookie := range operator.HTTP.Jar.Cookies(request.URL) {
		request.AddCookie(cookie)
	}
	huge := httptest.NewRecorder()
	a.Router.ServeHTTP(huge, request)
	assert.Equal(t, http.StatusRequestEntityTooLarge, huge.Code)
	assert.Contains(t, huge.Body.String(), "over the limit of 1 GiB")
	assert.Zero(t, storedChunks(a))

	stale := operator.Stage(foreignTable)
	a.Wait(23 * time.Hour)
	recent := operator.Stage(foreignTable)
	a.Wait(2 * time.Hour)
	operator.Stage(foreignTable)
	assert.Equal(t, http.StatusNotFound, a.Admin.Call("GET "+stale, nil).Status)
	assert.Equal(t, "staged", a.Admin.Get(recent).Get("status").String())
}

func TestImportingInBatches(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	path := fmt.Sprint("/imports/", a.Admin.OK("POST /imports", object{"file_name": "log.jsonl"}).Get("id"))
	add := func(c *apptest.Client, lines string) apptest.Response {
		return c.Send("POST", "/api/v1"+path+"/episodes", strings.NewReader(lines), "Content-Type", "application/x-ndjson")
	}
	assert.Equal(t, `[1,1]`, add(a.Admin, "{\"agent\":\"a\",\"id\":\"1\"}\n{}").JSON().Get("[accepted,rejected_count]").Raw)
	add(a.Admin, "{\"agent\":\"a\",\"id\":\"1\"}\n{\"agent\":\"a\",\"id\":\"2\"}")
	assert.Equal(t, http.StatusForbidden, add(a.AgentToken("a"), `{"agent":"a"}`).Status)
	assert.Equal(t, `[2,1,1,null]`, a.Admin.Get(path).Get("[accepted,duplicates,rejected_count,finished_at]").Raw)

	a.Admin.OK("POST "+path+"/finish", object{"rejected": []object{{"line": 40, "message": "bad\x00"}}})
	assert.EqualValues(t, 40, a.Admin.OK("POST "+path+"/finish", nil).Get("rejected.0.line").Int())
	assert.Equal(t, http.StatusConflict, add(a.Admin, `{"agent":"a"}`).Status)
	assert.Equal(t, `[{"name":"a","episodes":2,"scored":0,"successes":0}]`, a.Admin.Get(path).Get("agents").Raw)
	assert.EqualValues(t, 2, a.Admin.OK("POST "+path+"/undo", nil).Get("removed_episodes").Int())
}

func TestPostingAWholeFile(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	const route = "POST /imports/file?file_name=r.csv&map=agent%3Dllm&map=success%3Dcorrect&set=required_skills%3Dsql,go"
	dry := a.Admin.OK(route+"&dry_run=true", foreignTable)
	assert.Equal(
		t,
		`[null,4,1,["note"],["sql","go"]]`,
		dry.Get("[import,file.rows,file.refused,file.passed_over,file.sample.0.required_skills]").Raw,
	)
	assert.Zero(t, a.Admin.Get("/imports").Get("total").Int())

	assert.Equal(t, `[3,3]`, a.Admin.OK(route, foreignTable).Get("[import.accepted,import.rejected.0.line]").Raw)
	assert.Contains(t, a.Admin.Call("POST /imports/file", foreignTable).Body, "names no agent")
	broken := a.Admin.Call("POST /imports/file", `[{"agent":"a"},{"ag`)
	assert.Equal(t, http.StatusUnprocessableEntity, broken.Status)
	assert.EqualValues(t, 1, broken.JSON().Get("import.accepted").Int())
}

func TestChoosingAWorkbooksSheet(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	book := excelize.NewFile()
	for _, sheet := range []string{"March", "April"} {
		_, _ = book.NewSheet(sheet)
		require.NoError(t, book.SetSheetRow(sheet, "A1", &[]any{"Agent", "Success", "Timestamp"}))
		require.NoError(t, book.SetSheetRow(sheet, "A2", &[]any{sheet, true, time.Date(2025, 3, 4, 12, 30, 15, 0, time.UTC)}))
	}
	content, err := book.WriteToBuffer()
	require.NoError(t, err)

	operator := a.Person(auth.Operator)
	path := operator.Stage(content.String())
	preview := operator.Page(path + "/preview")
	assert.Contains(t, preview.Text(), `The sheets "March", "April" could each hold the episodes: choose one.`)
	assert.Equal(t, 1, preview.HTML().Find(`select[name=sheet] option[value=April]`).Length())
	assert.Contains(t, a.Admin.Get(path+"/preview").Get("file.problem").String(), "--sheet NAME")
	assert.Equal(t, http.StatusUnprocessableEntity, a.Admin.Call("POST "+path+"/confirm", nil).Status)

	operator.ImportThroughPages(content.String(), "sheet=April")
	assert.Equal(t, `[["April"],["2025-03-04T12:30:15Z"]]`, a.Admin.Get("/episodes").Get("[items.#.agent,items.#.timestamp]").Raw)
	assert.Equal(
		t, `["Excel",1]`, a.Admin.OK("POST /imports/file?sheet=April", content.String()).Get("import.[format,duplicates]").Raw,
	)
}

func TestAnErroredSampleIsAVisibleFailure(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	operator := a.Person(auth.Operator)
	operator.ImportThroughPages(`{"version":2,"status":"error","eval":{"task":"sums","model":"one"},"samples":[
		{"id":1,"epoch":1,"scores":{"match":{"value":"C"}}},{"id":2,"epoch":1,"error":{"message":"timed out"}}]}`, "")
	assert.Equal(t, `[2,0.5]`, a.Admin.Get("/leaderboards/results").Get("items.0.[episodes,success_rate]").Raw)
	assert.Contains(t, operator.Page("/episodes").Text(), "timed out")
}
