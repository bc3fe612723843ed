package otlp

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"tenure/core/rules/fleet"
)

var openInferenceKinds = map[string]Kind{"AGENT": AgentSpan, "TOOL": ToolSpan, "LLM": ModelSpan}

func (r *reading) openInferenceKind() string {
	return strings.ToUpper(r.text("openinference.span.kind"))
}

// fromOpenInference reports whether OpenInference's instrumentation of a framework, in any language, made the span.
func (r *reading) fromOpenInference(framework string) bool {
	return strings.Contains(r.scope, "openinference") && strings.HasSuffix(strings.ReplaceAll(r.scope, "_", "-"), framework)
}

// readOpenInference reads the conventions that the instrumentations of several frameworks share.
func readOpenInference(r *reading) {
	kind := openInferenceKinds[r.openInferenceKind()]
	r.Kind = cmp.Or(r.Kind, kind)
	if kind == AgentSpan {
		r.Kind = AgentSpan
		r.Agent = cmp.Or(r.Agent, r.source.Name())
	}
	r.tool = cmp.Or(r.tool, r.text("tool.name"))
	r.Model = cmp.Or(r.Model, r.label("llm.model_name"))

	r.count(&r.Usage.Input, "llm.token_count.prompt")
	r.count(&r.Usage.Output, "llm.token_count.completion")
	r.count(&r.Usage.CacheRead, "llm.token_count.prompt_details.cache_read")
	r.count(&r.Usage.CacheWrite, "llm.token_count.prompt_details.cache_write")
	r.hint(&r.total, "llm.token_count.total")
	r.hint(&r.reasoning, "llm.token_count.completion_details.reasoning")

	if kind == ModelSpan {
		r.readOpenInferenceCall()
	}
}

func (r *reading) readOpenInferenceCall() {
	requested := gjson.Get(r.text("llm.invocation_parameters"), "model").Str
	r.RequestedModel = cmp.Or(r.RequestedModel, fleet.Clip(requested, fleet.MaxNameLength))
	r.Task = lastTask(r.flatMessages("llm.input_messages."))
	r.Answer = lastAnswer(r.flatMessages("llm.output_messages."))

	// In JSON, these values are the provider's whole request and reply.
	if looksLikeJSON(r.input) {
		r.input = r.text("gen_ai.input.messages")
	}
	if looksLikeJSON(r.output) {
		r.output = r.text("gen_ai.output.messages")
	}
}

// flatMessages gathers the messages that are spread over attributes such as llm.input_messages.0.message.role.
func (r *reading) flatMessages(prefix string) []chatMessage {
	roles := map[int]string{}
	texts := map[int][]string{}
	thoughts := map[string]bool{} // a part's type comes before its text
	for key, value := range r.All() {
		rest, found := strings.CutPrefix(key, prefix)
		if !found {
			continue
		}
		position, field, _ := strings.Cut(rest, ".message.")
		index, err := strconv.Atoi(position)
		switch {
		case err != nil:
		case field == "role":
			roles[index] = speakers[value.AsString()]
		case field == "content":
			texts[index] = append(texts[index], value.AsString())
		case strings.HasSuffix(field, ".message_content.type"):
			thoughts[strings.TrimSuffix(key, "type")] = value.AsString() == "reasoning"
		case strings.HasSuffix(field, ".message_content.text") && !thoughts[strings.TrimSuffix(key, "text")]:
			texts[index] = append(texts[index], value.AsString())
		}
	}

	var messages []chatMessage
	for _, index := range slices.Sorted(maps.Keys(roles)) {
		messages = append(messages, chatMessage{speaker: roles[index], text: strings.Join(texts[index], "\n")})
	}
	return messages
}
