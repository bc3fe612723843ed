package mcpwire_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/formats/mcpwire"
)

func callWith(params string) string {
	return `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":` + params + `}`
}

func TestACallIsFoundHoweverItIsSpelt(t *testing.T) {
	request, problem := mcpwire.ReadRequest([]byte(` {"params": {"arguments": {"text": "half \ud83d"}, "name": "p\u0061y",
		"_meta": {"progressToken": 9007199254740993, "traceparent": "00-ab", "episode_id": "e1"}, "requestState": "s"},
		"\u006dethod": "tools\/call", "id": "seven", "jsonrpc": "2.0"}`))
	require.Nil(t, problem)
	assert.Equal(t, "seven", request.ID.Raw())
	assert.Equal(t, &mcpwire.Call{
		Tool:          "pay",
		Arguments:     []byte(`{"text": "half \ud83d"}`),
		ProgressToken: []byte("9007199254740993"),
		TraceParent:   "00-ab",
		EpisodeID:     "e1",
		Continues:     true,
	}, request.Call)
	assert.Contains(t, string(mcpwire.Progress(request.Call.ProgressToken, 1, "")), `"progressToken":9007199254740993`)
}

func TestAMessageThatServersCouldReadInTwoWaysIsRefused(t *testing.T) {
	for message, code := range map[string]int64{
		`{"id":1,"method":"ping","method":"tools/call"}`:                 -32700,
		`{"id":1,"method":"ping"}` + callWith(`{"name":"pay"}`):          -32700,
		`{"id":1,"method":"tools/c` + "\xff" + `all"}`:                   -32700,
		callWith(`{"name":"pay","arguments":{"to":{"n":1,"n":500}}}`):    -32700,
		`{"id":1,"Method":"tools/call"}`:                                 -32600,
		`{"id":1,"method":["tools/call"]}`:                               -32600,
		`{"id":1,"method":"tools/call","param` + "\u017f" + `":{}}`:      -32600,
		`{"method":"tools/call","params":{"name":"pay"}}`:                -32600,
		`[{"id":1,"method":"ping"},` + callWith(`{"name":"pay"}`) + `]`:  -32600,
		`[[` + callWith(`{"name":"pay"}`) + `]]`:                         -32600,
		`{"id":1,"method":"Tools/Call"}`:                                 -32601,
		callWith(`["pay",{}]`):                                           -32602,
		callWith(`{"name":"look","NAME":"pay"}`):                         -32602,
		callWith(`{"name":7}`):                                           -32602,
		callWith(`{"name":"pay","arguments":"{\"amount\":500}"}`):        -32602,
		callWith(`{"name":"pay","arguments":{"amount":1,"Amount":500}}`): -32602,
	} {
		_, problem := mcpwire.ReadRequest([]byte(message))
		require.NotNil(t, problem, message)
		assert.Equal(t, code, problem.Code, message)
	}
}

func TestAnyOtherMessagePasses(t *testing.T) {
	for _, message := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"a/future/method","params":[1]}`,
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"what?"}}`,
		`[{"jsonrpc":"2.0","id":1,"method":"ping"},{"jsonrpc":"2.0","id":2,"result":{}}]`,
	} {
		request, problem := mcpwire.ReadRequest([]byte(message))
		assert.Nil(t, problem, message)
		assert.Nil(t, request.Call, message)
	}
}

func TestAResponseSaysHowItsCallEnded(t *testing.T) {
	for message, want := range map[string]string{
		`{"id":1,"result":{"content":[{"type":"text","text":"Paid."}]}}`:                                    "",
		`{"id":1,"result":{"isError":true,"content":[{"type":"image"},{"type":"text","text":"No card."}]}}`: "No card.",
		`{"id":1,"result":{"isError":true,"content":[]}}`:                                                   "The tool failed, and gave no reason.",
		`{"id":1,"error":{"code":-32602,"message":"` + strings.Repeat("x", 900) + `"}}`:                     strings.Repeat("x", 499) + "…",
	} {
		response, isResponse := mcpwire.ReadResponse([]byte(message))
		assert.True(t, isResponse)
		assert.Equal(t, want, response.Failure())
	}
	for _, other := range []string{`{"id":1,"method":"roots/list"}`, `Listening on stdio`, ``} {
		_, isResponse := mcpwire.ReadResponse([]byte(other))
		assert.False(t, isResponse, other)
	}
}

func TestAKeyIsMaskedBeforeAToolsErrorIsCut(t *testing.T) {
	start := strings.Repeat("x", 469) + " "
	key := "ghp_" + strings.Repeat("A1", 18) // its last 10 characters lie past the cut
	response, _ := mcpwire.ReadResponse([]byte(`{"id":1,"error":{"code":1,"message":"` + start + key + `"}}`))
	assert.Equal(t, start+"[masked key]", response.Failure())
}
