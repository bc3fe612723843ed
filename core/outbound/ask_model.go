package outbound

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"tenure/core/formats/document"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
)

// maxToolRounds bounds how often a model may call tools before it answers one turn.
const maxToolRounds = 20

// askForAction sends a model Tenure's own request, and asks for an answer in Tenure's own form.
func (c *conversation) askForAction(ctx context.Context) (harness.RecordedAnswer, error) {
	request, err := json.Marshal(c.request)
	if err != nil {
		return harness.RecordedAnswer{}, fmt.Errorf("encoding a scenario's request: %w", err)
	}
	prompt := Prompt{System: harness.ModelInstructions, User: string(request), Seed: c.request.Seed}
	chat, err := c.client.Chat(ctx, c.endpoint, prompt, c.limits)
	c.last = chat.Reply
	answer := harness.ParseModelReply(chat.Text, json.RawMessage(chat.message.Raw))
	answer.CostUSD = c.costOf(chat)
	return answer, err
}

// askModel sends the conversation as it is. While the model calls the scenario's tools, it is told their canned results.
func (c *conversation) askModel(ctx context.Context) (harness.RecordedAnswer, error) {
	answer := harness.RecordedAnswer{ListsCalls: true, CostUSD: new(0.0)}
	var elapsed time.Duration
	for range maxToolRounds + 1 {
		chat, err := c.client.complete(ctx, c.endpoint, c.question(), c.request.Seed, c.limits)
		c.last = chat.Reply
		elapsed += chat.Elapsed
		answer.LatencyMS = new(milliseconds(elapsed))
		answer.CostUSD = sumOfKnown(answer.CostUSD, c.costOf(chat))
		calls := chat.message.Get("tool_calls").Array()
		if err == nil && len(calls) > 0 && len(c.scenario.Tools) > 0 {
			c.playTools(chat, calls, &answer)
			continue
		}
		final := harness.ParseChatReply(chat.Text, json.RawMessage(chat.message.Raw))
		answer.Response = final.Response
		answer.Steps = append(answer.Steps, final.Steps...)
		c.messages = append(c.messages, harness.NewMessage("assistant", chat.Text))
		if failure, failed := errors.AsType[*Failure](err); failed && failure.Kind == Refused && chat.Text != "" {
			return answer, nil // to refuse may be just what the scenario asks for
		}
		return answer, err
	}
	return answer, fail(Errored, "the model was still calling tools after %d rounds", maxToolRounds)
}

func (c *conversation) question() chatRequest {
	question := chatRequest{Messages: c.messages}
	if c.endpoint.SystemPrompt != "" {
		question.Messages = slices.Concat([]json.RawMessage{harness.NewMessage("system", c.endpoint.SystemPrompt)}, c.messages)
	}
	for _, tool := range c.scenario.Tools {
		tool.Result = nil
		if len(tool.Parameters) == 0 {
			tool.Parameters = json.RawMessage(`{"type":"object","properties":{}}`)
		}
		question.Tools = append(question.Tools, offeredTool{Type: "function", Function: tool})
	}
	return question
}

// playTools answers each of a model's calls, and notes it in the answer.
func (c *conversation) playTools(chat ChatReply, calls []gjson.Result, answer *harness.RecordedAnswer) {
	if chat.Text != "" {
		answer.Remarks = append(answer.Remarks, chat.Text)
	}
	// The message goes back as it came, since Gemini and DeepSeek want their own traces of reasoning with it.
	c.messages = append(c.messages, json.RawMessage(fleet.CleanText(chat.message.Raw)))
	for _, call := range calls {
		name := call.Get("function.name").Str
		result := c.scenario.CannedResult(name)
		told, _ := json.Marshal(map[string]string{"role": "tool", "tool_call_id": call.Get("id").Str, "content": result})
		c.messages = append(c.messages, told)
		step, _ := json.Marshal(
			map[string]string{"name": name, "arguments": call.Get("function.arguments").String(), "result": result},
		)
		answer.Steps = append(answer.Steps, json.RawMessage(document.Canonical(step))) // which makes it safe to store
	}
}

func (c *conversation) costOf(chat ChatReply) *float64 {
	if c.price == nil {
		return nil
	}
	return c.price(c.endpoint.Model, chat)
}

// sumOfKnown is nil unless both are known.
func sumOfKnown(a, b *float64) *float64 {
	if a == nil || b == nil {
		return nil
	}
	return new(*a + *b)
}
