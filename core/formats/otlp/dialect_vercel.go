package otlp

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"tenure/core/rules/fleet"
)

// readVercel reads the Vercel AI SDK. Version 7 follows OpenTelemetry's conventions, and earlier ones have their own.
func readVercel(r *reading) {
	if r.Kind == AgentSpan && strings.Contains(r.output, "tool_approval_request") {
		r.awaitCalls(parseJSON(r.output).Get(`#.parts|@flatten|#(type=="tool_approval_request")#.tool_call_id`))
	}
	r.count(&r.Usage.CacheRead, "ai.usage.inputTokenDetails.cacheReadTokens", "ai.usage.cachedInputTokens")
	r.count(&r.Usage.CacheWrite, "ai.usage.inputTokenDetails.cacheWriteTokens")

	switch operation := r.text("ai.operationId"); {
	case operation == "ai.toolCall":
		r.Kind = ToolSpan
		r.tool = r.text("ai.toolCall.name")
		r.CallID = r.label("ai.toolCall.id")
		r.input = r.text("ai.toolCall.args")
		r.output = r.text("ai.toolCall.result")
	case strings.HasPrefix(operation, "ai.generate") || strings.HasPrefix(operation, "ai.stream"):
		r.readVercelGeneration(strings.Contains(operation, ".do"))
	}
}

// readVercelGeneration reads a call such as generateText, or one of the model calls that it makes.
func (r *reading) readVercelGeneration(isModelCall bool) {
	r.Agent = cmp.Or(r.Agent, r.text("ai.telemetry.functionId"))
	r.Model = cmp.Or(r.Model, r.label("ai.response.model", "ai.model.id"))
	r.Answer = r.text("ai.response.text", "ai.response.object")
	r.count(&r.Usage.Input, "ai.usage.inputTokens", "ai.usage.promptTokens")
	r.count(&r.Usage.Output, "ai.usage.outputTokens", "ai.usage.completionTokens")
	r.hint(&r.total, "ai.usage.totalTokens")
	r.hint(&r.reasoning, "ai.usage.reasoningTokens")
	if isModelCall {
		r.Kind = ModelSpan
		r.input = r.text("ai.prompt.messages")
		return
	}

	r.Kind = cmp.Or(r.Kind, RunSpan)
	prompt := firstOf(parseJSON(r.text("ai.prompt")), "prompt", "messages")
	r.Task = cmp.Or(prompt.Str, lastTask(messagesIn(prompt)))
	// Nothing marks a call that needs approval, but that the last step asked for it and it has no span.
	r.awaitCalls(parseJSON(r.text("ai.response.toolCalls")).Get("#.toolCallId"))
}

func (r *reading) awaitCalls(ids gjson.Result) {
	ids.ForEach(func(_, id gjson.Result) bool {
		r.Awaits = append(r.Awaits, fleet.Clip(id.Str, fleet.MaxNameLength))
		r.Bytes += len(id.Raw)
		return true
	})
}
