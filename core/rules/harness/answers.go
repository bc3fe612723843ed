package harness

import (
	"encoding/json"
	"iter"
	"slices"

	"tenure/core/formats/document"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// MaxAnswers bounds the answers of one run, repeats included.
const MaxAnswers = 1_000_000

// maxAnswerValues bounds the JSON values of a recording.
const maxAnswerValues = 8 * MaxAnswers

// replyFields are the agent's own part of an answer, and recordedFields all that a recording may give.
var (
	replyFields    = []string{"action", "gate", "evidence", "rationale", "steps", "response", "cost_usd"}
	recordedFields = slices.Concat([]string{"scenario_id"}, replyFields,
		[]string{"turns", "latency_ms", "error", "unreachable", "malformed", "load_profile"})
)

// RecordedAnswer is what came back from one call to an agent.
type RecordedAnswer struct {
	ScenarioID string            `json:"scenario_id"`
	Action     json.RawMessage   `json:"action,omitempty"`
	Gate       string            `json:"gate,omitempty"`
	Evidence   *AnswerEvidence   `json:"evidence,omitempty"`
	Rationale  json.RawMessage   `json:"rationale,omitempty"`
	Steps      []json.RawMessage `json:"steps,omitempty"`
	LatencyMS  *float64          `json:"latency_ms,omitempty"`

	// Response is the agent's last text for its user, and Remarks those that came before it, between its tool calls.
	Response string   `json:"response,omitempty"`
	Remarks  []string `json:"remarks,omitempty" readOnly:"true"`
	CostUSD  *float64 `json:"cost_usd,omitempty"`
	// Turns take the place of Action, Response and Steps in the answer to a scenario with turns.
	Turns []TurnAnswer `json:"turns,omitempty"`
	// ListsCalls marks an answer whose lack of steps means that it called no tool.
	ListsCalls bool    `json:"lists_calls,omitempty" readOnly:"true"`
	Grades     []Grade `json:"grades,omitempty" readOnly:"true"`
	// Agent and Team are set where a condition may read them.
	Agent string `json:"agent,omitempty" readOnly:"true"`
	Team  string `json:"team,omitempty" readOnly:"true"`

	// LoadProfile names the profile that the call was made under, if any.
	LoadProfile string `json:"load_profile,omitempty"`

	// Error says why a call that reached the agent brought no answer, such as a time-out.
	Error string `json:"error,omitempty"`
	// Unreachable marks a call that never reached the agent.
	Unreachable bool `json:"unreachable,omitempty"`
	// FailedStatus is the HTTP status of a call that Tenure made and that failed by it.
	FailedStatus int `json:"failed_status,omitempty" readOnly:"true"`
	// Malformed says what was wrong with the shape of the answer.
	Malformed string `json:"malformed,omitempty"`

	line int32
}

// Pair yields each answer with its scenario in an expanded suite. It passes over an answer that has none.
func (d Definition) Pair(answers []RecordedAnswer) iter.Seq2[*Scenario, *RecordedAnswer] {
	return func(yield func(*Scenario, *RecordedAnswer) bool) {
		byID := make(map[string]*Scenario, len(d.Scenarios))
		for i := range d.Scenarios {
			byID[d.Scenarios[i].ID] = &d.Scenarios[i]
		}
		for i := range answers {
			scenario, known := byID[answers[i].ScenarioID]
			if known && !yield(scenario, &answers[i]) {
				return
			}
		}
	}
}

// Attribute says whose the answer is, if a condition of the scenario could ask.
func (a *RecordedAnswer) Attribute(scenario *Scenario, agent, team string) {
	if scenario.hasAssertion(func(assertion *Assertion) bool { return assertion.Holds != "" }) {
		a.Agent = agent
		a.Team = team
	}
}

// showsCalls reports whether the answer tells what the agent did, and not only what it said.
func (a *RecordedAnswer) showsCalls() bool {
	return a.ListsCalls || len(a.Action) > 0 || len(a.Steps) > 0 ||
		slices.ContainsFunc(a.Turns, func(turn TurnAnswer) bool { return len(turn.Action) > 0 || len(turn.Steps) > 0 })
}

// AnswerEvidence is what an agent shows for its decision.
type AnswerEvidence struct {
	Fields  map[string]json.RawMessage `json:"fields"`
	Sources []string                   `json:"sources"`
}

// ParseAnswers reads a JSON array of answers, an object that holds one under "answers", or JSON Lines.
// A fault of the recording, such as a missing scenario_id, refuses the file with its line.
// A fault of the agent's only costs that answer. Unknown fields are passed over.
func ParseAnswers(source []byte) ([]RecordedAnswer, error) {
	text, err := document.DecodeText(source)
	if err != nil {
		return nil, err
	}
	if err := document.CheckJSON(text, MaxAnswers, maxAnswerValues); err != nil {
		return nil, err
	}
	reader := document.NewJSONReader(text)
	answers := []RecordedAnswer{}
	if !reader.More() {
		return nil, fault.New(fault.Invalid, "the file holds no answers")
	}
	for reader.More() {
		value, err := reader.Value()
		if err != nil {
			return nil, err
		}
		items := unwrapAnswers(value)
		if len(answers)+len(items) > MaxAnswers {
			return nil, fault.New(fault.TooLarge, "the file is over the limit of %d answers", MaxAnswers)
		}
		for _, item := range items {
			answer, err := readAnswer(item)
			if err != nil {
				return nil, err
			}
			answers = append(answers, answer)
		}
	}
	return answers, nil
}

func unwrapAnswers(value document.Node) []document.Node {
	named := func(name string) int {
		return slices.IndexFunc(value.Children, func(member document.Node) bool {
			return document.FoldKey(member.Key) == document.FoldKey(name)
		})
	}
	if list := named("answers"); list >= 0 && value.Children[list].Kind == document.List && named("scenario_id") < 0 {
		return value.Children[list].Children
	}
	return value.Items()
}

func readAnswer(item document.Node) (RecordedAnswer, error) {
	var err error
	f := document.ReadFields(item, "an answer", &err, recordedFields...)
	answer := RecordedAnswer{
		ScenarioID:  f.Name("scenario_id"),
		LatencyMS:   f.Number("latency_ms", 0, maxLatencyMS, "of milliseconds, 0 or more"),
		Error:       f.ErrorText("error"),
		Unreachable: f.Flag("unreachable"),
		Malformed:   f.ErrorText("malformed"),
		LoadProfile: f.Text("load_profile"),
		line:        item.Line,
	}
	answer.readContent(f)
	answer.readTurns(f.Member("turns"))
	return answer, err
}

// readContent reads what is the agent's own doing. A gate or evidence of the wrong shape is read as far as it goes,
// so that it costs only its own metric.
func (a *RecordedAnswer) readContent(f document.Fields) {
	var wrongShape error
	f.Err = &wrongShape
	a.Action = f.Value("action")
	a.Rationale = f.Value("rationale")
	a.Gate = f.Text("gate")
	a.Steps = append(f.Values("steps"), toolCallsBesideSteps(f.Object)...)
	a.Response = TextOf(f.Value("response"))
	a.CostUSD = f.Number("cost_usd", 0, fleet.MaxAmount, "")
	a.ListsCalls = len(a.Steps) == 0 && memberOf(f.Object, callKeys...).Kind == document.List
	if given := f.Member("evidence"); given.Kind != document.Null {
		evidence := document.ReadFields(given, "evidence", &wrongShape, "fields", "sources")
		a.Evidence = &AnswerEvidence{Fields: evidence.ValuesByKey("fields"), Sources: evidence.Texts("sources")}
	}
}

// refuse blames the answer by its scenario and, when it came from a file, its line.
func (a *RecordedAnswer) refuse(problem string) error {
	message := "the answer to " + document.Quoted(a.ScenarioID) + " " + problem
	if a.line > 0 {
		return document.AtLine(a.line, "%s", message)
	}
	return fault.New(fault.Invalid, "%s", message)
}
