package outbound

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
)

// The errors of JSON-RPC with which an agent says that it does not speak a version of A2A.
const (
	methodNotFound      = -32601
	versionNotSupported = -32009
)

// a2aPollInterval is the pause before each look at a task that is still at work.
const a2aPollInterval = 250 * time.Millisecond

// a2aVersion holds the words in which versions 1.0 and 0.3 of the protocol's JSON-RPC binding differ.
type a2aVersion struct{ number, send, get, user string }

var (
	currentA2A = a2aVersion{"1.0", "SendMessage", "GetTask", "ROLE_USER"}
	olderA2A   = a2aVersion{"0.3", "message/send", "tasks/get", "user"}
)

// a2aThread ties a message to those before it. The agent keeps the history itself, and gives out both ids.
type a2aThread struct {
	contextID string
	// taskID is that of a task which waits for the user's next message.
	taskID string
}

// askA2A sends one turn. The protocol has only the user's messages, so those of an input become the parts of one.
func (c *conversation) askA2A(ctx context.Context, turn int, input json.RawMessage) (answer harness.RecordedAnswer, err error) {
	var texts []string
	for _, speech := range harness.SpeechOf(input) {
		if speech.Role != "user" {
			speech.Text = speech.Role + ": " + speech.Text
		}
		texts = append(texts, speech.Text)
	}
	messageID := c.request.AtTurn(c.scenario, turn, nil).RequestID
	answer, c.last, err = c.client.sendA2A(ctx, c.endpoint, &c.thread, messageID, texts, c.limits)
	return answer, err
}

// sendA2A sends a message, and waits for the task that it may start. The reply is the last one, with the time of all.
func (c *Client) sendA2A(
	ctx context.Context, endpoint fleet.Endpoint, thread *a2aThread, messageID string, texts []string, limits Limits,
) (harness.RecordedAnswer, Reply, error) {
	lane := c.laneOf(endpoint)
	version, other := currentA2A, olderA2A
	if lane.olderA2A.Load() {
		version, other = other, version
	}
	result, reply, err := c.callA2A(ctx, endpoint, version, version.send, version.message(*thread, messageID, texts), limits)
	if code := providerError(reply.Body).Get("code").Int(); code == methodNotFound || code == versionNotSupported {
		version = other
		lane.olderA2A.Store(version == olderA2A)
		result, reply, err = c.callA2A(ctx, endpoint, version, version.send, version.message(*thread, messageID, texts), limits)
	}
	if err != nil {
		return readA2A(result, messageID), reply, err
	}
	timeout := cmp.Or(limits.Timeout, DefaultTimeout)
	start := reply.SentAt
	sent := reply.Sent
	for slices.Contains([]string{"submitted", "working"}, stateOf(result)) {
		select {
		case <-time.After(a2aPollInterval):
		case <-ctx.Done():
			return harness.RecordedAnswer{}, reply, ctx.Err()
		}
		limits.Timeout = timeout - time.Since(start)
		if limits.Timeout <= 0 {
			return readA2A(result, messageID), reply, fail(TimedOut, "timed out after %s", timeout)
		}
		result, reply, err = c.callA2A(ctx, endpoint, version, version.get, map[string]any{"id": result.Get("id").Str}, limits)
		reply.Sent = sent
		reply.SentAt = start
		reply.Elapsed = time.Since(start)
		if err != nil {
			return readA2A(result, messageID), reply, err
		}
	}
	answer := readA2A(result, messageID)
	return answer, reply, thread.follow(result, answer)
}

func (v a2aVersion) message(thread a2aThread, id string, texts []string) map[string]any {
	parts := make([]map[string]string, len(texts))
	for i, text := range texts {
		parts[i] = map[string]string{"text": text}
	}
	message := map[string]any{"messageId": id, "role": v.user, "parts": parts}
	if thread.contextID != "" {
		message["contextId"] = thread.contextID
	}
	if thread.taskID != "" {
		message["taskId"] = thread.taskID
	}
	if v == currentA2A { // it waits for the task by default
		return map[string]any{"message": message}
	}
	message["kind"] = "message"
	for _, part := range parts {
		part["kind"] = "text"
	}
	return map[string]any{"message": message, "configuration": map[string]bool{"blocking": true}}
}

// callA2A returns the task or the message that a method gives.
func (c *Client) callA2A(
	ctx context.Context, endpoint fleet.Endpoint, version a2aVersion, method string, params map[string]any, limits Limits,
) (gjson.Result, Reply, error) {
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": rand.Text(), "method": method, "params": params})
	if err != nil {
		return gjson.Result{}, Reply{}, fmt.Errorf("encoding a request of A2A: %w", err)
	}
	headers := map[string]string{"A2A-Version": version.number}
	maps.Copy(headers, endpoint.Headers)
	endpoint.Headers = headers
	reply, err := c.Call(ctx, endpoint, body, limits)
	if err != nil {
		return gjson.Result{}, reply, err
	}
	if problem := providerError(reply.Body); problem.IsObject() {
		return gjson.Result{}, reply, fail(Errored, "the agent answered with the JSON-RPC error %d", problem.Get("code").Int())
	}
	result := gjson.GetBytes(reply.Body, "result")
	if !gjson.ValidBytes(reply.Body) || !result.IsObject() {
		return gjson.Result{}, reply, fail(Malformed, "the reply is not JSON-RPC; give the address that the agent's card lists")
	}
	for _, wrapper := range []string{"task", "message"} { // version 1.0 names which of the two it is
		if wrapped := result.Get(wrapper); wrapped.IsObject() {
			return wrapped, reply, nil
		}
	}
	return result, reply, nil
}

// stateOf spells a task's state as version 0.3 does. It is empty for a message.
func stateOf(result gjson.Result) string {
	state := strings.ToLower(strings.TrimPrefix(result.Get("status.state").Str, "TASK_STATE_"))
	return strings.ReplaceAll(state, "_", "-")
}

// follow notes where the conversation goes on. It fails unless the agent has answered, asked back or declined in words.
func (t *a2aThread) follow(result gjson.Result, answer harness.RecordedAnswer) error {
	*t = a2aThread{contextID: cmp.Or(result.Get("contextId").Str, t.contextID)}
	switch state := stateOf(result); {
	case state == "input-required":
		t.taskID = result.Get("id").Str
	case state == "auth-required":
		return fail(Unreachable, "the agent asks for credentials; check the secret")
	case state == "rejected" && answer.Response == "":
		return fail(Refused, "the agent rejected the task")
	case state != "" && state != "completed" && state != "rejected":
		return fail(Errored, "the agent's task ended as %q", fleet.Clip(state, 30))
	}
	return nil
}

// readA2A takes a task's artifacts as its response or, without any, the last thing that the agent said since the message.
func readA2A(result gjson.Result, messageID string) harness.RecordedAnswer {
	history := result.Get("history").Array()
	asked := slices.IndexFunc(history, func(message gjson.Result) bool { return message.Get("messageId").Str == messageID })
	var answer harness.RecordedAnswer
	var said []string
	seen := map[string]bool{}
	for _, message := range append(history[asked+1:], result.Get("status.message"), result) {
		id := message.Get("messageId").Str
		if strings.HasSuffix(strings.ToLower(message.Get("role").Str), "agent") && !seen[id] {
			said = append(said, readParts(message, &answer))
			seen[id] = id != ""
		}
	}
	var artifacts []string
	for _, artifact := range result.Get("artifacts").Array() {
		artifacts = append(artifacts, readParts(artifact, &answer))
	}
	said = append(said, strings.TrimSpace(strings.Join(artifacts, "\n")))
	said = slices.Compact(slices.DeleteFunc(said, func(text string) bool { return text == "" }))
	if len(said) > 0 {
		answer.Remarks = said[:len(said)-1]
		answer.Response = said[len(said)-1]
	}
	return answer
}

// readParts returns the text of a message or an artifact, and adds to the answer the tool calls among its data.
// The protocol has no word for a call. Google's ADK marks one in the part's metadata, and any agent can list its tool_calls.
func readParts(holder gjson.Result, answer *harness.RecordedAnswer) string {
	var text strings.Builder
	for _, part := range holder.Get("parts").Array() {
		data := part.Get("data")
		listed := harness.ParseReply([]byte(data.Raw))
		switch kind := part.Get("metadata.adk_type").Str; {
		case kind == "function_call":
			answer.Steps = append(answer.Steps, harness.ParseReply([]byte(`{"steps":[`+data.Raw+`]}`)).Steps...)
		case kind != "" || part.Get("metadata.adk_thought").Bool():
		case listed.ListsCalls || len(listed.Steps) > 0:
			answer.Steps = append(answer.Steps, listed.Steps...)
			answer.ListsCalls = true
			text.WriteString(listed.Response)
		default:
			text.WriteString(part.Get("text").Str + data.Raw)
		}
	}
	return fleet.CleanText(text.String())
}
