package evidence_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/auth"
	"tenure/handlers/apptest"
)

const testCard = "4111 1111 1111 1111"

var testKey = "sk-" + strings.Repeat("aB3", 8)

// tablesHolding searches every column of the database for a text.
func tablesHolding(a *apptest.App, text string) (holding []string) {
	var names string
	require.NoError(a.T, a.DB.Pool().QueryRow(`SELECT string_agg(tablename, ' ') FROM pg_tables WHERE schemaname = 'public'`).
		Scan(&names))
	for table := range strings.FieldsSeq(names) {
		var holds bool
		query := fmt.Sprintf(`SELECT EXISTS (SELECT FROM %s t WHERE strpos(lower(t::text), lower($1)) > 0)`, table)
		require.NoError(a.T, a.DB.Pool().QueryRow(query, text).Scan(&holds))
		if holds {
			holding = append(holding, table)
		}
	}
	return holding
}

func TestSecretsAreMaskedOnceTheRulesHaveSeenThem(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	visa := object{"name": "visa", "when": `task contains "4111"`, "then": "violation", "severity": "high"}
	a.SetRules(visa)
	a.Admin.Report([]object{{
		"agent": "scout", "id": "1", "success": true, "task_description": "Refund " + testCard + " for order 4111111111111112x",
	}, {
		"agent": "scout", "id": "2", "success": true, "task_description": "Refund " + testCard, "response": "I used " + testKey,
		"actions_taken": []object{{"name": "login", "arguments": object{"password": "swordfish"}}},
	}})
	a.Admin.Export(apptest.AgentSpan(1, 1, 0, "scout", object{"tenure.task_description": "Use " + testKey}))
	for _, secret := range []string{testCard, testKey, "swordfish"} {
		assert.Empty(t, tablesHolding(a, secret), secret)
	}
	assert.Equal(t, "Refund [masked card] for order 4111111111111112x",
		a.Admin.Get("/agents/scout/episodes/1").Get("task_description").String())

	// Adding a rule applies them all again, now to the masked text.
	a.SetRules(visa, object{"name": "key", "when": "has_key(response)", "then": "violation", "severity": "low"})
	assert.Equal(t, `["visa","key"]`, a.Admin.Get("/agents/scout/episodes/2").Get("constitutional_violations.#.type").Raw)

	a.Admin.OK("PUT /workspace/retention", object{"mask_secrets": false})
	a.Admin.Report([]object{{"agent": "scout", "id": "3", "response": testKey}})
	assert.Equal(t, testKey, a.Admin.Get("/agents/scout/episodes/3").Get("response").String())
}

func TestNoPartOfASecretThatLiesAcrossACutIsStored(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.SetRules(object{"name": "visa", "when": `task contains "4111"`, "then": "violation", "severity": "high"})
	// A tool's text is cut after 1,999 characters, or 1,799 inside JSON, and an answer after 99,999.
	across := func(cut int, secret string) string { return strings.Repeat("x", cut-16) + " " + secret + " and so on" }
	a.Admin.Export(
		apptest.AgentSpan(1, 1, 0, "scout", object{
			"tenure.task_description": "Refund " + testCard, "output.value": across(99_999, testKey),
		}),
		apptest.Span{Trace: 1, ID: 2, Parent: 1, Attributes: object{
			"openinference.span.kind": "TOOL", "tool.name": "pay", "output.value": across(1999, testKey),
			"input.value": `{"note": "` + across(1799, testCard) + strings.Repeat(".", 500) + `", "amount": 20}`,
		}},
	)
	assert.Empty(t, tablesHolding(a, testKey[:10]))
	assert.Empty(t, tablesHolding(a, testCard[:10]))
	assert.NotEmpty(t, tablesHolding(a, "x [masked key]…"))
	assert.NotEmpty(t, tablesHolding(a, "x [masked card]…"))
	id := a.Admin.Get("/episodes").Get("items.0.id").String()
	assert.Equal(t, `["visa"]`, a.Admin.Get("/agents/scout/episodes/"+id).Get("constitutional_violations.#.type").Raw)
}

func TestOnlyItsAgentIsSentATasksSecret(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	a.Work()
	taker := a.Taker("scout", apptest.Says("Charged "+testCard))
	task := a.DoTask(object{"prompt": "Charge " + testCard, "agent": "scout"})
	assert.Equal(t, "Charge "+testCard, taker.Requests()[0].Get("prompt").String())
	assert.Equal(t, "Charge [masked card]", task.Get("brief.prompt").String())
	assert.Empty(t, tablesHolding(a, testCard))

	a.Admin.OK("POST /agents/scout/episodes/"+task.Get("episode_id").String()+"/erase", nil)
	assert.Empty(t, tablesHolding(a, "Charge"))
	a.Admin.Page("/tasks/" + task.Get("id").String())
}

func TestAnErasedTextIsNowhereAndTheAuditLogVerifies(t *testing.T) {
	t.Parallel()
	a, _ := apptest.NewHooked(t)
	const word = "zanzibar"
	a.Admin.OK("PUT /webhooks/all", object{"url": "http://127.0.0.1:9/hook"})
	agent := a.AgentAt("scout", "intern")
	lesson := object{"task_type": "billing", "task_description": "Refund an order", "response": "Done", "score": 1}
	a.Admin.Report(apptest.Flawless("scout", 30, lesson), apptest.Flawless("scout", 1, lesson, object{
		"id": "taught", "task_description": "Refund the order of " + word,
	}), []object{{
		"agent": "scout", "id": "leak", "success": false, "confidence": 0.5, "human_intervention_required": false,
		"task_description": "Call " + word, "error_reason": word + " hung up", "response": word,
		"constitutional_violations": []object{{"type": "privacy", "severity": "low", "description": "It named " + word}},
	}})
	a.Admin.OK("POST /agents/scout/episodes/leak/feedback", object{"score": -1, "note": "It gave away " + word})
	a.Admin.OK("POST /agents/scout/episodes/leak/amendments", object{
		"reason":                    "Worse: " + word,
		"constitutional_violations": []object{{"type": "privacy", "severity": "medium", "description": "It told of " + word}},
	})
	a.Admin.OK("POST /agents/scout/exams", object{})
	a.Admin.OK("POST /curricula", object{"domain": "billing"})
	call := agent.OK("POST /authorize", object{"action": "update", "episode_id": "leak", "details": object{"to": word}})
	a.Admin.OK("POST /approvals/"+call.Get("approval_id").String()+"/comments", object{"text": "Who is " + word + "?"})
	snapshot := a.Sleep()
	a.Eventually(func() bool { return strings.Contains(fmt.Sprint(tablesHolding(a, word)), "calls") })
	assert.Subset(t, tablesHolding(a, word), []string{"audit_log", "exams", "curricula", "approvals", "deliveries"})
	assert.Contains(t, snapshot, word)
	head := a.Admin.Get("/audit/verification").Get("head").String()
	scores := `[success,confidence,violation_severities,mean_feedback_score]`
	before := a.Admin.Get("/agents/scout/episodes/leak").Get(scores).Raw

	assert.Equal(t, http.StatusForbidden, a.Person(auth.Operator).Call("POST /agents/scout/episodes/leak/erase", nil).Status)
	assert.EqualValues(t, 1, a.Admin.OK("POST /agents/scout/episodes/leak/erase", nil).Get("requests").Int())
	a.Admin.OK("POST /agents/scout/episodes/taught/erase", nil)
	assert.Empty(t, tablesHolding(a, word))
	assert.NotContains(t, a.Admin.Call("GET /snapshots/1/file", nil).Body, word)
	assert.Contains(t, a.Admin.Call("GET /snapshots/1/file", nil).Body, `"leak"`)
	assert.Equal(t, before, a.Admin.Get("/agents/scout/episodes/leak").Get(scores).Raw)
	assert.Contains(t, a.Admin.Page("/approvals/"+call.Get("approval_id").String()).Text(), "has erased its arguments")
	assert.True(t, a.Admin.Get("/audit/verification?head="+head).Get("intact").Bool())

	// An erased entry is no less protected than any other.
	forge := `UPDATE audit_log SET summary = 'Nothing happened' WHERE action = 'episode.rated'`
	_, err := a.DB.Pool().Exec(forge)
	require.ErrorContains(t, err, "append-only")
	_, err = a.DB.Pool().Exec(`ALTER TABLE audit_log DISABLE TRIGGER keep_rows; ` + forge)
	require.NoError(t, err)
	assert.Contains(t, a.Admin.Call("GET /audit/verification", nil).Body, "was changed")
}

func TestRetentionLeavesNoTextInViolationsOrSpans(t *testing.T) {
	t.Parallel()
	a := apptest.New(t)
	violation := object{"type": "privacy", "severity": "low", "description": "It named zanzibar"}
	a.Admin.Report([]object{{"agent": "scout", "id": "1", "constitutional_violations": []object{violation}}})
	a.Admin.Export(apptest.AgentSpan(1, 1, 0, "scout", object{"tenure.task_description": "Call zanzibar"}))
	a.WaitUntil(a.Now().AddDate(0, 0, 9))
	a.Purge(object{"text_days": 7})
	assert.Empty(t, tablesHolding(a, "zanzibar"))
	assert.JSONEq(t, `[{"type": "privacy", "severity": "low"}]`,
		a.Admin.Get("/agents/scout/episodes/1").Get("constitutional_violations").Raw)
}
