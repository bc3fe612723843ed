package otlp

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"

	"tenure/core/rules/secrets"
)

// readClaudeCode reads Claude Code's spans. Its own estimate of a call's cost is left out, so that the workspace's price holds.
func readClaudeCode(r *reading) {
	switch r.Name {
	case "claude_code.interaction":
		r.Kind = AgentSpan
		r.Task = unredacted(r.text("user_prompt"))
	case "claude_code.llm_request":
		r.readClaudeCodeCall()
	case "claude_code.tool":
		r.Kind = ToolSpan
		r.tool = cmp.Or(r.tool, r.text("tool_name"))
		r.CallID = cmp.Or(r.CallID, r.label("tool_use_id"))
		r.output = cmp.Or(r.output, r.event("tool.output").text("output", "content", "diff"))
	case "claude_code.tool.execution":
		r.Kind = NoteSpan
		if r.text("success") == "false" {
			r.Error = secrets.Clip(cmp.Or(r.text("error"), r.Error, "The tool failed"), maxToolText)
		}
	case "claude_code.tool.blocked_on_user":
		r.Kind = NoteSpan
		if r.text("decision") == "reject" {
			r.Error = "Permission was refused, so the tool did not run"
		}
	}
}

func (r *reading) readClaudeCodeCall() {
	// A call outside any interaction, such as the one that titles a session, is no run of the agent.
	if r.Parent == "" {
		r.Kind = ""
		r.Usage = Usage{}
		return
	}
	r.Kind = ModelSpan
	r.Model = cmp.Or(r.Model, r.label("model"))
	r.count(&r.Usage.Output, "output_tokens")
	r.count(&r.Usage.CacheRead, "cache_read_tokens")
	r.count(&r.Usage.CacheWrite, "cache_creation_tokens")
	if r.Usage.Input == nil { // input_tokens leaves the cached ones out
		r.count(&r.Usage.Input, "input_tokens")
		r.Usage.Input = either(r.Usage.Input, either(r.Usage.CacheRead, r.Usage.CacheWrite, plus), plus)
	}
}

func unredacted(text string) string {
	if text == "<REDACTED>" {
		return ""
	}
	return text
}

// readClaudeCodeRecord makes a note of a log record with the answer or a tool's arguments, which Claude Code's spans lack.
func readClaudeCodeRecord(record plog.LogRecord, sender string) (note Span, isNote bool) {
	if record.TraceID().IsEmpty() || record.SpanID().IsEmpty() {
		return note, false
	}
	a := attributes{record.Attributes()}
	note = Span{
		Parent: record.SpanID().String(),
		Kind:   NoteSpan,
		Sender: sender,
		Start:  uint64(record.Timestamp()),
		Bytes:  spanOverhead,
	}

	switch record.Body().Str() {
	case "claude_code.tool_result":
		note.CallID = a.label("tool_use_id")
		note.Fields = map[string]any{}
		note.set("arguments", shortJSON(a.text("tool_input")))
		isNote = note.CallID != "" && len(note.Fields) > 0
	case "claude_code.assistant_response":
		// Subagents and chores have other sources.
		source := a.text("query_source")
		note.Answer = secrets.Clip(unredacted(a.text("response")), maxMessage)
		isNote = note.Answer != "" && (source == "sdk" || strings.HasPrefix(source, "repl_main_thread"))
	}
	if !isNote {
		return Span{}, false
	}

	// A record has no id of its own. This one is the same for a repeat.
	sum := sha256.Sum256(fmt.Append(nil, note.Parent, note.Start, note.CallID, note.Answer))
	note.ID = fmt.Sprintf("log-%x", sum[:8])
	return note, true
}
