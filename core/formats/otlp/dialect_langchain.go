package otlp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
)

var (
	// langChainStep matches the classes of a chain's inner steps.
	langChainStep = regexp.MustCompile(`^Runnable[A-Z]|OutputParser$`)
	// langChainDefault matches what LangChain calls a run that was given no name.
	langChainDefault = regexp.MustCompile(`^(LangGraph|AgentExecutor|Runnable[A-Z].*)$`)
	// graphInterrupt matches the exception with which LangGraph stops for a person: its type, or a line of its message.
	graphInterrupt = regexp.MustCompile(`(?m)^([\w.]+\.)?(Graph|Node)Interrupt\b`)
)

// readLangChain reads LangChain and LangGraph, as OpenInference describes them. In Python, that calls every span an agent
// whose name holds "agent": a graph's node, an output parser, even a tool.
func readLangChain(r *reading) {
	if graphInterrupt.MatchString(r.event("exception").text("exception.type")) || graphInterrupt.MatchString(r.Error) {
		r.Paused = true
	}
	if !r.fromOpenInference("langchain") {
		// A file or a collector may have lost the scope.
		if r.openInferenceKind() == "AGENT" && r.Parent != "" && langChainStep.MatchString(r.Name) {
			r.Kind = ""
		}
		return
	}

	kind := r.openInferenceKind()
	switch {
	case kind == "TOOL" || r.tool != "":
		r.readLangChainTool()
	case kind == "LLM" || kind == "AGENT" && r.Model != "":
		r.Kind = ModelSpan
		r.Agent = ""
		r.readOpenInferenceCall()
		r.keepSoleArguments()
	case kind != "CHAIN" && kind != "AGENT":
	case gjson.Get(r.text("metadata"), "langgraph_node").Exists():
		// A node's input and output are the graph's whole state.
		r.Kind = ""
		r.input, r.output = "", ""
	default:
		r.readLangChainRun()
	}
}

func (r *reading) readLangChainRun() {
	r.Kind = RunSpan
	r.Agent = r.text("gen_ai.agent.name", "agent.name")
	if !langChainDefault.MatchString(r.Name) {
		r.Agent = cmp.Or(r.Agent, r.source.Name())
	}

	input := parseJSON(r.input)
	output := parseJSON(r.output)
	messages := messagesIn(output)
	if len(messagesIn(input)) == 0 {
		r.Task = firstOf(input, "input", "question", "query", "task").Str
	}
	if len(messages) == 0 {
		r.Answer = firstOf(output, "output", "answer", "response", "result").Str
	}
	// A run that goes on after a pause is given only the person's reply. Its model calls still have the task.
	if input.Get("resume").Exists() && input.Get("goto").Exists() || strings.HasPrefix(r.input, "Command(") {
		r.input = ""
	}
	// A graph that is set to stop before its tools raises nothing: it ends on a call that has no result.
	if len(messages) > 1 && messages[len(messages)-1].callsTools {
		r.Paused = true
	}
}

func (r *reading) readLangChainTool() {
	r.Kind = ToolSpan
	output := parseJSON(r.output)
	if key, inner := soleMember(output); key == "output" {
		output = inner
	}
	message := readMessage(output)
	if message.speaker != fromTool {
		return
	}
	r.output = message.text
	if firstOf(output, "data.status", "kwargs.status", "status").Str == "error" {
		r.Error = cmp.Or(r.Error, secrets.Clip(message.text, maxToolText))
	}
}

// keepSoleArguments keeps the calls with one argument that a model asks for, since the tool's span will have just the value.
func (r *reading) keepSoleArguments() {
	names := map[string]string{}
	for key, value := range r.All() {
		if call, found := strings.CutSuffix(key, ".function.name"); found && strings.HasPrefix(key, "llm.output_messages.") {
			names[call] = fleet.Clip(value.AsString(), fleet.MaxNameLength)
		}
	}
	for key, value := range r.All() {
		name := names[strings.TrimSuffix(key, ".function.arguments")]
		if name == "" {
			continue
		}
		_, sole := soleMember(parseJSON(value.AsString()))
		if !sole.Exists() {
			continue
		}
		if r.Arguments == nil {
			r.Arguments = map[string]string{}
		}
		call := soleArgumentKey(name, shortJSON(sole.String()))
		arguments := shortJSON(value.AsString())
		r.Arguments[call] = arguments
		r.Bytes += len(call) + len(arguments)
	}
}

// soleArgumentKey is equal for a tool's name and a value, however the value's JSON is spaced.
func soleArgumentKey(tool, value any) string {
	text := fmt.Sprint(value)
	var compact bytes.Buffer
	if json.Compact(&compact, []byte(text)) == nil {
		text = compact.String()
	}
	return fmt.Sprint(tool, " ", text)
}
