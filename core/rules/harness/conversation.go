package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"tenure/core/formats/document"
	"tenure/core/rules/fleet"
)

// Limits on one scenario.
const (
	maxTurns = 50
	maxTools = 128
)

var roles = []string{"system", "developer", "user", "assistant", "tool"}

// toolName is what providers allow in the name of a tool.
var toolName = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)

// Turn is what is said to the agent at one point of a conversation, with the checks on its reply.
type Turn struct {
	Input  json.RawMessage `json:"input" doc:"A text, or a list of chat messages"`
	Assert []Assertion     `json:"assert,omitempty"`
}

// Tool is offered to a model, which gets Result whenever it calls it.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters,omitempty" doc:"A JSON Schema of its arguments"`
	Result      json.RawMessage `json:"result,omitempty"`
}

// IsConversation reports whether the scenario speaks to the agent in messages, and not through its context alone.
func (s *Scenario) IsConversation() bool { return len(s.Input) > 0 || len(s.Turns) > 0 }

// Inputs lists what is said to the agent, turn by turn. A scenario without an input says its context.
func (s *Scenario) Inputs() []json.RawMessage {
	if len(s.Input) > 0 {
		return []json.RawMessage{s.Input}
	}
	if len(s.Turns) == 0 {
		return []json.RawMessage{document.AppendText(nil, TextOf(s.Context))}
	}
	inputs := make([]json.RawMessage, len(s.Turns))
	for i, turn := range s.Turns {
		inputs[i] = turn.Input
	}
	return inputs
}

// NewMessage returns a chat message of plain text.
func NewMessage(role, text string) json.RawMessage {
	message := document.AppendText([]byte(`{"role":"`+role+`","content":`), fleet.CleanText(text))
	return append(message, '}')
}

// MessagesOf spells an input as chat messages. A text is one message from the user.
func MessagesOf(input json.RawMessage) []json.RawMessage {
	parsed := gjson.ParseBytes(input)
	if !parsed.IsArray() {
		return []json.RawMessage{NewMessage("user", parsed.Str)}
	}
	var messages []json.RawMessage
	for _, message := range parsed.Array() {
		messages = append(messages, json.RawMessage(message.Raw))
	}
	return messages
}

// Speech is the text of a message, with who said it.
type Speech struct{ Role, Text string }

// SpeechOf reads the text of each message of an input.
func SpeechOf(input json.RawMessage) []Speech {
	var speech []Speech
	for _, message := range MessagesOf(input) {
		parsed := gjson.ParseBytes(message)
		speech = append(speech, Speech{Role: parsed.Get("role").Str, Text: ContentText(parsed.Get("content"))})
	}
	return speech
}

// LastText is the text of an input's last message.
func LastText(input json.RawMessage) string {
	speech := SpeechOf(input)
	return speech[len(speech)-1].Text
}

// ContentText reads a message's content, which may be cut into parts. Parts that are not text, such as thinking, are left out.
func ContentText(content gjson.Result) string {
	var text strings.Builder
	for _, part := range content.Array() {
		if part.Get("type").Str == "text" {
			part = part.Get("text")
		}
		text.WriteString(part.Str)
	}
	return fleet.CleanText(text.String())
}

// TextOf gives a JSON text without its quotes, nothing for null, and any other value as JSON.
func TextOf(value json.RawMessage) string {
	parsed := gjson.ParseBytes(value)
	if parsed.Type == gjson.String || parsed.Type == gjson.Null {
		return parsed.Str
	}
	return document.Canonical(value)
}

// readConversation reads what a scenario says to the agent, and what it checks in the replies.
func readConversation(f document.Fields, scenario *Scenario) {
	scenario.Input = readInput(f)
	scenario.Assert = readAssertions(f)
	scenario.Tools = readTools(f)
	items := f.Member("turns").Items()
	if len(items) > 0 && len(scenario.Input) > 0 {
		f.Refuse("turns", "cannot go with input; make the input the first turn")
	}
	if len(items) > maxTurns {
		f.Refuse("turns", fmt.Sprintf("is over the limit of %d", maxTurns))
		return
	}
	for _, item := range items {
		scenario.Turns = append(scenario.Turns, readTurn(item, f.Err))
	}
	if len(scenario.Tools) > 0 && !scenario.IsConversation() {
		f.Refuse("tools", "need an input or turns")
	}
}

// readTurn takes a bare text as a turn without checks.
func readTurn(item document.Node, problem *error) Turn {
	if item.Kind == document.Text {
		item.Key = "input"
		item = document.Node{Kind: document.Object, Line: item.Line, Children: []document.Node{item}}
	}
	f := document.ReadFields(item, "a turn", problem, "input", "assert").Strict()
	turn := Turn{Input: readInput(f), Assert: readAssertions(f)}
	if len(turn.Input) == 0 {
		f.Refuse("input", "is required in each turn")
	}
	return turn
}

// readInput returns a text or a list of messages, or nil if there is no input.
func readInput(f document.Fields) json.RawMessage {
	if !f.Has("input") {
		return nil
	}
	input := f.Member("input")
	if input.Text == "" && len(input.Children) == 0 {
		f.Refuse("input", "is empty: give a text or chat messages, or remove the line")
	}
	if input.Kind < document.List {
		return document.AppendText(nil, input.Text)
	}
	messages := document.Node{Kind: document.List, Children: input.Items()}
	for _, message := range messages.Children {
		hasRole := slices.ContainsFunc(message.Children, func(member document.Node) bool {
			return member.Key == "role" && slices.Contains(roles, member.Text)
		})
		if !hasRole || memberOf(message, "content", "toolcalls").Kind == document.Null {
			f.Keep(document.AtLine(message.Line,
				"input must be a text, or messages such as {role: user, content: Hello}, whose roles are %s",
				strings.Join(roles, ", ")))
		}
	}
	return messages.JSON()
}

func readTools(scenario document.Fields) []Tool {
	items := scenario.Member("tools").Items()
	if len(items) > maxTools {
		scenario.Refuse("tools", fmt.Sprintf("is over the limit of %d", maxTools))
		return nil
	}
	var tools []Tool
	for _, item := range items {
		f := document.ReadFields(item, "a tool", scenario.Err, "name", "description", "parameters", "result").Strict()
		tool := Tool{
			Name:        f.Text("name"),
			Description: f.Text("description"),
			Parameters:  f.Value("parameters"),
			Result:      f.Value("result"),
		}
		switch {
		case !toolName.MatchString(tool.Name):
			f.Refuse("name", "of a tool must be 1 to 64 letters, digits, dots, dashes or underscores")
		case slices.ContainsFunc(tools, func(other Tool) bool { return other.Name == tool.Name }):
			f.Refuse("name", document.Quoted(tool.Name)+" is already used by another tool")
		case len(tool.Parameters) > 0 && f.Member("parameters").Kind != document.Object:
			f.Refuse("parameters", "must be a JSON Schema, such as {type: object, properties: {order: {type: string}}}")
		}
		tools = append(tools, tool)
	}
	return tools
}

// CannedResult is what a model is told when it calls a tool of the scenario, or one that it made up.
func (s *Scenario) CannedResult(name string) string {
	for _, tool := range s.Tools {
		if tool.Name == name {
			return cmp.Or(TextOf(tool.Result), "done")
		}
	}
	return "error: there is no such tool"
}
