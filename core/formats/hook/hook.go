// Package hook reads the event that a coding agent sends before it uses a tool, and writes the answer that blocks it.
package hook

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"tenure/core/rules/fault"
)

// The names of the event.
const (
	preToolUse = "PreToolUse" // in Claude Code and Codex
	beforeTool = "BeforeTool" // in Gemini CLI
)

// maxFolderLength keeps Via within the length of a name.
const maxFolderLength = 160

// Event is a use of a tool that is about to happen.
type Event struct {
	Name   string          `json:"hook_event_name"`
	Tool   string          `json:"tool_name"`
	Input  json.RawMessage `json:"tool_input"`
	Folder string          `json:"cwd"`
	// TurnID is sent by Codex alone.
	TurnID string `json:"turn_id"`
}

// Read refuses any other event, since its answer would not be understood.
func Read(input []byte) (Event, error) {
	var event Event
	if err := json.Unmarshal(input, &event); err != nil {
		return event, fault.New(fault.Invalid, "standard input does not hold a hook's event in JSON: %v", err)
	}
	switch {
	case event.Name != preToolUse && event.Name != beforeTool:
		const otherEvent = "tenure hook is for the events %s and %s, not %.60q"
		return event, fault.New(fault.Invalid, otherEvent, preToolUse, beforeTool, event.Name)
	case event.Tool == "" || event.Input == nil:
		return event, fault.New(fault.Invalid, "the event lacks tool_name or tool_input")
	}
	return event, nil
}

// Sender is the program that sent the event.
func (e Event) Sender() Program {
	switch {
	case e.Name == beforeTool:
		return GeminiCLI
	case e.TurnID != "":
		return Codex
	}
	return ClaudeCode
}

// Via tells a reviewer where the tool would run. The same command in another folder is another call.
func (e Event) Via() string {
	folder := []rune(strings.Map(printable, e.Folder))
	if len(folder) == 0 {
		return e.Sender().ID
	}
	if excess := len(folder) - maxFolderLength; excess > 0 { // its end says the most
		folder = append([]rune{'…'}, folder[excess:]...)
	}
	return strings.TrimSpace(e.Sender().ID + " in " + string(folder))
}

func printable(character rune) rune {
	if character == unicode.ReplacementChar || unicode.IsControl(character) {
		return '?'
	}
	return character
}

// Denial is the answer that blocks the tool, and gives the model the reason.
// There is no answer that allows it: "allow" would skip the program's own permission checks, and silence leaves them be.
func (e Event) Denial(reason string) []byte {
	text, _ := json.Marshal(reason) // a string always encodes
	if e.Name == beforeTool {
		return fmt.Appendf(nil, `{"decision":"deny","reason":%s}`, text)
	}
	const layout = `{"hookSpecificOutput":{"hookEventName":%q,"permissionDecision":"deny","permissionDecisionReason":%s}}`
	return fmt.Appendf(nil, layout, e.Name, text)
}
