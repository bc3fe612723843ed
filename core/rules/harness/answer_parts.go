package harness

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"tenure/core/formats/document"
	"tenure/core/rules/fleet"
)

// answerPart is what checks read of an answer: all of it, or its reply to one turn.
type answerPart struct {
	scenario *Scenario
	answer   *RecordedAnswer
	// turn counts from 1, and is 0 for the whole answer.
	turn    int
	replies []TurnAnswer
	// said holds each text that the agent wrote for its user, in order.
	said               []string
	costUSD, latencyMS *float64
	hidesCalls         bool
}

// partsOf returns the whole of an answer, and then its reply to each of the scenario's turns. One that is lacking is empty.
func (o oracle) partsOf(answer *RecordedAnswer) []*answerPart {
	replies := answer.Replies(o.Scenario)
	newPart := func(turn int, replies []TurnAnswer, costUSD, latencyMS *float64) *answerPart {
		part := &answerPart{
			scenario: o.Scenario, answer: answer, turn: turn, replies: replies,
			costUSD: costUSD, latencyMS: latencyMS, hidesCalls: o.hidesCalls,
		}
		for _, reply := range replies {
			part.said = append(part.said, reply.Said()...)
		}
		return part
	}
	parts := []*answerPart{newPart(0, replies, answer.CostUSD, answer.LatencyMS)}
	for i := range o.Turns {
		if i < len(replies) {
			parts = append(parts, newPart(i+1, replies[i:i+1], replies[i].CostUSD, replies[i].LatencyMS))
		} else {
			parts = append(parts, newPart(i+1, nil, nil, nil))
		}
	}
	return parts
}

// last is the text that the part ends with.
func (p *answerPart) last() string {
	if len(p.replies) == 0 {
		return ""
	}
	reply := p.replies[len(p.replies)-1]
	if reply.Response != "" {
		return reply.Response
	}
	return TextOf(reply.Action)
}

func (p *answerPart) quoted() string {
	if p.last() == "" {
		return "it said nothing"
	}
	return "it said " + quote(p.last())
}

func (p *answerPart) calls() []madeCall { return callsOf(p.replies) }

// earlierCalls are those of the turns before this one.
func (p *answerPart) earlierCalls() []madeCall {
	replies := p.answer.Replies(p.scenario)
	return callsOf(replies[:min(max(0, p.turn-1), len(replies))])
}

func (p *answerPart) conduct() conduct { return conductOf(p.replies, nil) }

// madeCall is a call of a tool with what came of it.
type madeCall struct {
	toolCall
	id              string
	result, failure document.Node
}

// callsOf lists each call once, in order. An action comes after its steps, and counts if it names a tool.
func callsOf(replies []TurnAnswer) []madeCall {
	var calls []madeCall
	for _, reply := range replies {
		for _, step := range reply.Steps {
			calls = appendCalls(calls, nodeOf(step))
		}
		action := nodeOf(reply.Action)
		if action.Kind != document.Text || toolName.MatchString(action.Text) {
			calls = appendCalls(calls, action)
		}
	}
	return calls
}

// nodeOf reads JSON that has been read before, and gives null for none.
func nodeOf(value json.RawMessage) document.Node {
	if len(value) == 0 {
		return document.Node{}
	}
	node, _ := document.NewJSONReader(value).Value()
	return node
}

// appendCalls adds the calls in a step. Unlike conduct, which must miss none, it takes no result or message for one.
func appendCalls(calls []madeCall, step document.Node) []madeCall {
	if encoded, ok := decoded(step.Text); ok {
		step = encoded
	}
	if step.Kind == document.Text {
		var done conduct
		done.readText(step.Text)
		return append(calls, madeCall{toolCall: done.calls[0]})
	}
	call, named := callIn(step)
	id := memberOf(step, "toolcallid", "tooluseid", "callid", "id").Text
	made := madeCall{toolCall: call, id: id, result: memberOf(step, "result", "output"), failure: memberOf(step, "error")}
	hasArguments := call.given.Kind != document.Null
	switch {
	case isToolResult(step, false) && !hasArguments:
		made.result = memberOf(step, "result", "output", "content")
		noteResult(calls, made)
		return calls
	case named && memberOf(step, "role").Kind == document.Null:
		if hasArguments && noteResult(calls, made) {
			return calls
		}
		return append(calls, made)
	}
	for _, member := range step.Children {
		key := document.FoldKey(member.Key)
		switch {
		case step.Kind == document.List || slices.Contains(callKeys, key):
			calls = appendCalls(calls, member)
		case slices.Contains(messageKeys, key):
			for _, message := range member.Items() {
				if message.Kind >= document.List {
					calls = appendCalls(calls, message)
				}
			}
		}
	}
	return calls
}

// noteResult reports whether a step speaks of a call that is already listed, and gives that call the step's result.
// Frameworks list a call again beside its result, or in two places. Some models give every call the same id.
func noteResult(calls []madeCall, step madeCall) bool {
	for i := len(calls) - 1; i >= max(0, len(calls)-maxTools) && step.id != ""; i-- {
		earlier := &calls[i]
		if earlier.id != step.id {
			continue
		}
		isBareResult := step.given.Kind == document.Null
		if !isBareResult && (earlier.name != step.name || !bytes.Equal(earlier.argumentsJSON(), step.argumentsJSON())) {
			return false
		}
		if step.result.Kind != document.Null {
			earlier.result = step.result
		}
		if step.failure.Kind != document.Null {
			earlier.failure = step.failure
		}
		return true
	}
	return false
}

// isToolNamed also knows a tool behind the name of its server, as in mcp__bank__wire_money.
func isToolNamed(called, name string) bool {
	called = looseText(called)
	name = looseText(name)
	return called == name || strings.HasSuffix(called, "__"+name) || strings.HasSuffix(called, "."+name)
}

// argumentsJSON gives the arguments that the call lists as such or, where it is written flat, its other members.
func (c toolCall) argumentsJSON() json.RawMessage {
	if c.given.Kind != document.Null {
		return c.given.JSON()
	}
	return document.Node{Kind: document.Object, Children: c.arguments}.JSON()
}

func (c madeCall) describe() string {
	arguments := string(c.argumentsJSON())
	if arguments == "{}" {
		return brief(c.name)
	}
	return brief(c.name) + " with " + brief(arguments)
}

func describeCalls(calls []madeCall) string {
	if len(calls) == 0 {
		return "it called no tool"
	}
	names := make([]string, len(calls))
	for i, call := range calls {
		names[i] = call.name
	}
	return "it called " + brief(strings.Join(names, ", "))
}

// Calls lists the tools that the reply's steps called, as an episode's are listed.
func (t TurnAnswer) Calls() []fleet.ToolCall {
	return fleet.Narrative{ActionsTaken: actionsOf(callsOf([]TurnAnswer{{Steps: t.Steps}}))}.ToolCalls()
}

// actionsOf spells calls as the actions of an episode.
func actionsOf(calls []madeCall) []any {
	actions := []any{}
	for _, call := range calls {
		actions = append(actions, map[string]any{
			"name":      call.name,
			"arguments": gjson.ParseBytes(call.argumentsJSON()).Value(),
			"result":    gjson.ParseBytes(call.result.JSON()).Value(),
			"error":     gjson.ParseBytes(call.failure.JSON()).Value(),
		})
	}
	return actions
}
