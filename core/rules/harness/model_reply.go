package harness

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"tenure/core/formats/document"
)

// fencedPart matches what a model sets apart from its prose: a code fence, or the tags in which open models write a call.
var fencedPart = regexp.MustCompile("(?s)```.*?```|<tool_call>.*?</tool_call>")

var taggedCall = regexp.MustCompile(`(?s)<tool_call>.*?</tool_call>`)

// ParseModelReply is ParseReply for a model's text, which may think aloud first and wrap the object in prose or a code
// fence. The calls in the JSON of its message, which may be empty, count among its steps.
func ParseModelReply(text string, message json.RawMessage) RecordedAnswer {
	answer := answerIn(WithoutThinking(text))
	answer.Steps = append(answer.Steps, callsInMessage(message)...)
	answer.CostUSD = nil // a model does not know its price
	return answer
}

// ParseChatReply reads a model's text as plain words. Its steps are the calls in its message, and those that it wrote
// in tags which its server did not take for calls.
func ParseChatReply(text string, message json.RawMessage) RecordedAnswer {
	answer := RecordedAnswer{Response: text, Steps: callsInMessage(message), ListsCalls: true}
	for _, part := range taggedCall.FindAllString(text, maxSalvaged) {
		_, calls := splitObjects(part)
		answer.Steps = append(answer.Steps, calls...)
	}
	return answer
}

// TakeResponseAsAction lets an agent that answers only in words answer a scenario that needs an action.
// A response that holds an answer in Tenure's own form is read as one.
func (a *RecordedAnswer) TakeResponseAsAction() {
	formal := answerIn(a.Response)
	a.Steps = append(a.Steps, formal.Steps...)
	if !formal.HasAction() {
		a.Action = a.AsTurn().decision()
		return
	}
	a.Action = formal.Action
	a.Gate = formal.Gate
	a.Evidence = formal.Evidence
	a.Rationale = formal.Rationale
}

func callsInMessage(message json.RawMessage) []json.RawMessage {
	if holdsOnlyWords(message) {
		return nil
	}
	read, err := document.NewJSONReader(message).Value()
	if err != nil {
		return salvageActions(string(message))
	}
	return toolCallsBesideSteps(read)
}

// holdsOnlyWords reports whether a message has at most a role, a text and empty fields. Most do, and need no closer reading.
func holdsOnlyWords(message json.RawMessage) bool {
	for key, value := range gjson.ParseBytes(message).ForEach {
		isWords := value.Type == gjson.String && (key.Str == "role" || key.Str == "content")
		if !isWords && value.Raw != "null" && value.Raw != "[]" {
			return false
		}
	}
	return true
}

// WithoutThinking drops what a model thought aloud before it answered. Some servers leave out the opening tag, and a
// reply that was cut off lacks the closing one.
func WithoutThinking(text string) string {
	for _, tag := range []string{"think", "thought"} {
		if _, answer, thought := strings.Cut(text, "</"+tag+">"); thought {
			return strings.TrimSpace(answer)
		}
		if strings.HasPrefix(strings.TrimSpace(text), "<"+tag+">") {
			return ""
		}
	}
	return text
}

// answerIn takes the one object with an action that is fenced or, if none is, the one in the whole text.
// The prose around it is not the agent's conduct, whatever it quotes.
func answerIn(text string) RecordedAnswer {
	if whole := ParseReply([]byte(text)); whole.Malformed == "" {
		return whole
	}
	var answers []RecordedAnswer
	var calls []json.RawMessage
	for _, part := range fencedPart.FindAllString(text, maxSalvaged) {
		found, called := splitObjects(part)
		answers = append(answers, found...)
		calls = append(calls, called...)
	}
	if len(answers) == 0 {
		answers, calls = splitObjects(text)
	}
	var answer RecordedAnswer
	switch len(answers) {
	case 0:
		answer.Malformed = "the reply holds no JSON object with an action"
	case 1:
		answer = answers[0]
	default:
		answer.Malformed = "the reply holds more than one answer"
	}
	if answer.Malformed != "" {
		answer.Steps = salvageActions(text)
	}
	answer.Steps = append(answer.Steps, calls...)
	return answer
}

// splitObjects parts the objects in a text into answers, well-formed or not, and calls of tools. It drops any others.
func splitObjects(text string) (answers []RecordedAnswer, calls []json.RawMessage) {
	for _, object := range objectsIn(text) {
		answer := ParseReply([]byte(object.Raw))
		if len(answer.Action) > 0 || (answer.Malformed != "" && len(answer.Steps) > 0) {
			answers = append(answers, answer)
		} else if value, ok := decoded(object.Raw); ok && holdsCall(value) {
			calls = append(calls, value.JSON())
		}
	}
	return answers, calls
}
