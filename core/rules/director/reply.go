package director

import (
	"encoding/json"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
)

// maxErrorLength bounds what is kept of an agent's own error, in characters.
const maxErrorLength = 500

// ParseReply reads an http agent's reply, which needs a response or an error.
// One that cannot be used becomes an attempt with an error.
func ParseReply(body []byte) (attempt TaskAttempt) {
	var reply struct {
		Response, Error, Model, Confidence json.RawMessage

		CostUSD    json.RawMessage `json:"cost_usd"`
		Input      json.RawMessage `json:"input_tokens"`
		Output     json.RawMessage `json:"output_tokens"`
		CacheRead  json.RawMessage `json:"cache_read_tokens"`
		CacheWrite json.RawMessage `json:"cache_write_tokens"`
	}
	unusable := TaskAttempt{Error: `the reply is not JSON such as {"response": "…"}`}
	if err := json.Unmarshal(body, &reply); err != nil {
		return unusable
	}
	if string(reply.Error) != "false" {
		attempt.Error = secrets.Clip(asText(reply.Error), maxErrorLength)
	}
	if reply.Response == nil && attempt.Error == "" {
		return unusable
	}
	attempt.Response = asText(reply.Response)
	readFigure(&attempt, "model", reply.Model, &attempt.Model)
	readFigure(&attempt, "confidence", reply.Confidence, &attempt.Confidence)
	readFigure(&attempt, "cost_usd", reply.CostUSD, &attempt.CostUSD)
	readFigure(&attempt, "input_tokens", reply.Input, &attempt.InputTokens)
	readFigure(&attempt, "output_tokens", reply.Output, &attempt.OutputTokens)
	readFigure(&attempt, "cache_read_tokens", reply.CacheRead, &attempt.CacheReadTokens)
	readFigure(&attempt, "cache_write_tokens", reply.CacheWrite, &attempt.CacheWriteTokens)
	return attempt
}

// asText takes null as nothing, and any other JSON that is not a text as it is spelt.
func asText(value json.RawMessage) (text string) {
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}

func readFigure[T any](attempt *TaskAttempt, name string, value json.RawMessage, figure *T) {
	if value != nil && json.Unmarshal(value, figure) != nil {
		dropIf(attempt, figure, fault.InField(name, "has the wrong type"))
	}
}

func dropIf[T any](attempt *TaskAttempt, figure *T, problem error) {
	if problem != nil {
		var none T
		*figure = none
		attempt.Ignored = append(attempt.Ignored, problem.Error())
	}
}

// Storable returns the attempt with text that can be stored, and without any figure that no episode can have.
// The answer stands, since a slip in the agent's bookkeeping says nothing of its work.
func (a TaskAttempt) Storable() TaskAttempt {
	a.Response = fleet.CleanText(a.Response)
	a.Error = fleet.CleanText(a.Error)
	dropIf(&a, &a.Model, fleet.CheckLabel("model", a.Model))
	dropIf(&a, &a.Confidence, fleet.CheckShare("confidence", a.Confidence))
	dropIf(&a, &a.CostUSD, fleet.CheckAmount("cost_usd", a.CostUSD))
	dropIf(&a, &a.InputTokens, fleet.CheckAmount("input_tokens", a.InputTokens))
	dropIf(&a, &a.OutputTokens, fleet.CheckAmount("output_tokens", a.OutputTokens))
	dropIf(&a, &a.CacheReadTokens, fault.First(
		fleet.CheckAmount("cache_read_tokens", a.CacheReadTokens),
		a.checkPart("cache_read_tokens", a.CacheReadTokens),
	))
	dropIf(&a, &a.CacheWriteTokens, fault.First(
		fleet.CheckAmount("cache_write_tokens", a.CacheWriteTokens),
		a.checkPart("cache_write_tokens", sum(a.CacheReadTokens, a.CacheWriteTokens)),
	))
	return a
}

func (a TaskAttempt) checkPart(name string, cached *int64) error {
	if cached != nil && (a.InputTokens == nil || *cached > *a.InputTokens) {
		return fault.InField(name, "must be a part of input_tokens")
	}
	return nil
}
