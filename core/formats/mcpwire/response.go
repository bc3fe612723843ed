package mcpwire

import (
	"cmp"
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"tenure/core/rules/fleet"
	"tenure/core/rules/permit"
)

// maxErrorLength is how much of a tool's error is kept, in characters.
const maxErrorLength = 500

// Response is a server's answer to a request.
type Response struct {
	ID      jsonrpc.ID
	message gjson.Result
}

// ReadResponse reports false for any other message, and for text that is no message.
func ReadResponse(message []byte) (Response, bool) {
	parsed := gjson.ParseBytes(message)
	response := Response{ID: idOf(parsed.Get("id")), message: parsed}
	return response, response.ID.IsValid() && !parsed.Get("method").Exists()
}

// Failure is the start of the error that a call ended in, masked, and is empty after a success.
func (r Response) Failure() string {
	text := r.message.Get("error.message")
	if !text.Exists() {
		if !r.message.Get("result.isError").Bool() {
			return ""
		}
		text = r.message.Get(`result.content.#(type=="text").text`)
	}
	return cmp.Or(permit.Excerpt(text.String(), maxErrorLength), "The tool failed, and gave no reason.")
}

// NeedsInput says that the call has not ended: the client is to repeat it with more input.
func (r Response) NeedsInput() bool {
	return r.message.Get("result.resultType").Str == "input_required"
}

// ServerName is what the server calls itself, or is empty.
func (r Response) ServerName() string {
	result := r.message.Get("result")
	return cmp.Or(result.Get("serverInfo.name").Str, result.Get(`_meta.io\.modelcontextprotocol/serverInfo.name`).Str)
}

// Tools returns the annotations of each tool in an answer to ListTools.
func (r Response) Tools() map[string]permit.Annotations {
	tools := map[string]permit.Annotations{}
	for _, tool := range r.message.Get("result.tools").Array() {
		name := tool.Get("name").Str
		if fleet.CheckName("name", name) != nil {
			continue // it can never be authorized
		}
		var annotations permit.Annotations
		_ = json.Unmarshal([]byte(tool.Get("annotations").Raw), &annotations) // they are only hints, and may be missing
		annotations.Title = fleet.Clip(annotations.Title, fleet.MaxNameLength)
		tools[name] = annotations
	}
	return tools
}

// ToolError answers a call with an error that the model reads.
func ToolError(id jsonrpc.ID, text string) []byte {
	// Versions from 2026-07-28 on require resultType, and earlier ones ignore it.
	result := struct {
		Content    []mcp.Content `json:"content"`
		IsError    bool          `json:"isError"`
		ResultType string        `json:"resultType"`
	}{[]mcp.Content{&mcp.TextContent{Text: text}}, true, "complete"}
	return encode(&jsonrpc.Response{ID: id, Result: marshal(result)})
}

// ProtocolError answers a request with an error that the client handles. The id may be invalid.
func ProtocolError(id jsonrpc.ID, problem *jsonrpc.Error) []byte {
	return encode(&jsonrpc.Response{ID: id, Error: problem})
}

// Progress tells a client for the nth time that its call is waiting.
func Progress(token json.RawMessage, n int, text string) []byte {
	// Progress has to rise, and the server's own will follow, so these steps are tiny.
	params := mcp.ProgressNotificationParams{ProgressToken: token, Progress: float64(n) / 1e6, Message: text}
	return encode(&jsonrpc.Request{Method: "notifications/progress", Params: marshal(params)})
}

func marshal(value any) json.RawMessage {
	encoded, _ := json.Marshal(value) // it holds only text, numbers and JSON that has been checked
	return encoded
}

func encode(message jsonrpc.Message) []byte {
	encoded, _ := jsonrpc.EncodeMessage(message) // as in marshal
	return encoded
}
