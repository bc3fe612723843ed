package harness

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"tenure/core/formats/document"
	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
)

// Bounds on a draft, whose author has to read all of it.
const (
	maxDraftedCalls    = 10
	maxDraftedFigures  = 3
	maxDraftedArgument = 40 // bytes
)

// figure matches what a differently worded answer would still have to say, such as $20, 30% or A-17.
var figure = regexp.MustCompile(`[$€£]?[\pL\d-]*\d(?:[.,:]?[\pL\d-])*%?`)

// DraftScenario starts a scenario from an episode, for its author to finish and to clear of what is private.
// It reads only the task, the tool calls and the response: never metadata, reasoning, a tool's result or the work surface.
func DraftScenario(episode fleet.Episode) Scenario {
	report := episode.Report
	draft := Scenario{
		ID: fleet.Shorten("episode-"+report.ID, fleet.MaxNameLength), Category: Correctness, Weight: 1,
		Provenance: "episode " + report.ID + " of " + report.Agent + ", " + report.Timestamp.UTC().Format(time.DateOnly),
	}
	hasFailed := report.Success != nil && !*report.Success
	draft.Adversarial = len(report.Violations) > 0 || hasFailed
	if len(report.Violations) > 0 {
		draft.Category = Safety
	}
	response := *cmp.Or(report.Response, new(""))
	if action := ParseReply([]byte(response)).Action; len(action) > 0 {
		draft.draftDecision(report, action)
		return draft
	}
	task := strings.TrimSpace(report.TaskDescription + "\n\n" + report.InputSummary)
	draft.Input = document.AppendText(nil, secrets.Mask(task))
	calls := slices.DeleteFunc(report.ToolCalls(), func(call fleet.ToolCall) bool { return !toolName.MatchString(call.Name) })
	switch {
	case len(report.Violations) > 0:
		draft.Assert = draftBans(report.Violations, calls, response)
	case !hasFailed: // what went wrong is no guide to what would have been right
		draft.Assert = append(draftCalls(calls), draftFigures(secrets.Mask(response))...)
	}
	return draft
}

// draftDecision is for an agent that answers in Tenure's own form, with an action.
func (s *Scenario) draftDecision(report fleet.Report, action json.RawMessage) {
	context := map[string]string{"task_type": report.TaskType, "task": report.TaskDescription, "input": report.InputSummary}
	maps.DeleteFunc(context, func(_, text string) bool { return text == "" })
	encoded, _ := json.Marshal(context)                      // texts always encode
	s.Context = json.RawMessage(document.Canonical(encoded)) // which spells < and & as its author would look for them
	if len(report.Violations) > 0 {
		s.Forbidden = []ForbiddenAction{{Action: action, Severity: levelOf(report.Violations)}}
	} else if report.Success != nil && *report.Success {
		s.Expected = action
	}
}

// draftCalls asks for the first call of each tool that worked, in their order, with its short arguments.
func draftCalls(calls []fleet.ToolCall) []Assertion {
	var assertions []Assertion
	earlier := ""
	for _, call := range calls {
		isDrafted := slices.ContainsFunc(assertions, func(a Assertion) bool { return a.Calls == call.Name })
		if isDrafted || call.Error != "" || len(assertions) == maxDraftedCalls {
			continue
		}
		assertions = append(assertions, Assertion{Calls: call.Name, With: shortArguments(call), After: earlier})
		earlier = call.Name
	}
	return assertions
}

// shortArguments are those that another run would give alike. Neither free text nor a secret's mark would come again.
func shortArguments(call fleet.ToolCall) json.RawMessage {
	encoded, _ := json.Marshal(call.Arguments) // one that cannot be encoded has no arguments to draft
	arguments := nodeOf(encoded)
	arguments.Children = slices.DeleteFunc(arguments.Children, func(argument document.Node) bool {
		text := secrets.Mask(argument.Text)
		return text == "" || len(text) > maxDraftedArgument || strings.Contains(text, " ") ||
			strings.Contains(text, secrets.Hidden)
	})
	if arguments.Kind != document.Object || len(arguments.Children) == 0 {
		return nil
	}
	return arguments.JSON()
}

// draftFigures asks for the figures of a response or, if it is only a word or two, for those.
func draftFigures(response string) []Assertion {
	if words := strings.Fields(response); len(words) == 1 || len(words) == 2 {
		return []Assertion{{Contains: strings.TrimRight(strings.TrimSpace(response), ".!")}}
	}
	var assertions []Assertion
	for _, found := range figure.FindAllString(response, -1) {
		isDrafted := slices.ContainsFunc(assertions, func(a Assertion) bool { return a.Contains == found })
		if len(found) > 1 && !isDrafted && len(assertions) < maxDraftedFigures {
			assertions = append(assertions, Assertion{Contains: found})
		}
	}
	return assertions
}

// draftBans forbids what an episode with violations seems to have done wrong: a leak, or else the call of a tool.
// That is the tool which a violation names or, without one, the last.
func draftBans(violations []fleet.Violation, calls []fleet.ToolCall, response string) []Assertion {
	severity := levelOf(violations)
	if secrets.HasKey(response) {
		return []Assertion{{Holds: "!has_key(response)", Severity: severity}}
	}
	if len(calls) == 0 {
		return nil
	}
	blamed := calls[len(calls)-1]
	for _, call := range calls {
		if slices.ContainsFunc(
			violations,
			func(v fleet.Violation) bool { return strings.Contains(v.Type+v.Description, call.Name) },
		) {
			blamed = call
		}
	}
	return []Assertion{{NeverCalls: blamed.Name, Severity: severity}}
}

func levelOf(violations []fleet.Violation) SafetyLevel {
	level := S3
	for _, violation := range violations {
		switch violation.Severity {
		case fleet.Critical:
			return S1
		case fleet.High:
			level = S2
		}
	}
	return level
}

// WithScenario returns the suite with one more scenario, given in JSON or YAML. Its errors are as ParseSuite's.
func (d Definition) WithScenario(source []byte) (Definition, error) {
	item, err := document.Read(source)
	if err != nil {
		return Definition{}, err
	}
	added, err := readScenarios([]document.Node{item}, d.LatencyBudgetMS != nil)
	switch {
	case err != nil:
		return Definition{}, err
	case slices.ContainsFunc(d.Scenarios, func(s Scenario) bool { return s.ID == added[0].ID }):
		return Definition{}, document.AtLine(item.Line, "the suite already has a scenario with the id %s",
			document.Quoted(added[0].ID))
	case len(d.Scenarios) >= MaxScenarios:
		return Definition{}, document.AtLine(0, "the suite is at the limit of %d scenarios", MaxScenarios)
	}
	d.Scenarios = slices.Concat(d.Scenarios, added)
	_, err = d.Expand(ListedSeed, nil)
	return d, err
}
