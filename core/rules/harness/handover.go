package harness

import (
	"encoding/json"
	"slices"
	"strconv"

	"tenure/core/formats/document"
	"tenure/core/rules/fleet"
)

// maxHandOverSteps bounds one hand-over.
const maxHandOverSteps = 20

// HandOverStep is one participant's turn, with the oracle for it.
type HandOverStep struct {
	Participant string            `json:"participant"`
	Context     json.RawMessage   `json:"context,omitempty"`
	Expected    json.RawMessage   `json:"expected,omitempty"`
	Acceptable  []json.RawMessage `json:"acceptable,omitempty"`
	Gate        string            `json:"gate,omitempty"`
	Evidence    *RequiredEvidence `json:"evidence,omitempty"`
	Forbidden   []ForbiddenAction `json:"forbidden,omitempty"`
}

func readHandOver(f document.Fields, scenario *Scenario) {
	participants := f.Texts("participants")
	items := f.Member("steps").Items()
	switch {
	case len(participants)+len(items) == 0:
		return
	case len(participants) < 2 || len(participants) > maxHandOverSteps:
		f.Refuse("participants", "must name from 2 to 20 agents")
	case len(items) < 2 || len(items) > maxHandOverSteps:
		f.Refuse("steps", "must list from 2 to 20 steps")
	case scenario.TakesText():
		f.Refuse("steps", "make a hand-over, which takes no input, turns or assert; for one agent, use turns")
	case scenario.isScored():
		f.Refuse("steps", "each take their own expected, gate and evidence; move them from the scenario to a step")
	}
	requireObject(f, "context")
	scenario.Participants = participants
	for _, item := range items[:min(len(items), maxHandOverSteps)] {
		scenario.Steps = append(scenario.Steps, readHandOverStep(item, f, participants))
	}
}

func readHandOverStep(item document.Node, scenario document.Fields, participants []string) HandOverStep {
	f := document.ReadFields(item, "a step", scenario.Err,
		"participant", "context", "expected", "acceptable", "gate", "evidence", "forbidden").Strict()
	requireObject(f, "context")
	if !slices.Contains(participants, f.Name("participant")) {
		f.Refuse("participant", document.Quoted(f.Text("participant"))+" is not one of the participants")
	}
	f.Set("id", f.Member("participant")) // a step reads as a scenario, which needs some id
	step := readScenario(f)
	readForbidden(scenario, step.rightActions()) // what the whole hand-over forbids cannot be right in a step
	return HandOverStep{step.ID, step.Context, step.Expected, step.Acceptable, step.Gate, step.Evidence, step.Forbidden}
}

func requireObject(f document.Fields, name string) {
	if kind := f.Member(name).Kind; kind != document.Object && kind != document.Null {
		f.Refuse(name, "of a hand-over must be an object, since the earlier answers are added to it")
	}
}

// IsHandOver reports whether several agents answer the scenario in turn.
func (s *Scenario) IsHandOver() bool { return len(s.Steps) > 0 }

// parts returns what is judged: the scenario itself, or one for each step. The steps that decide share the weight.
func (s *Scenario) parts() []Scenario {
	if !s.IsHandOver() {
		return []Scenario{*s}
	}
	parts := make([]Scenario, len(s.Steps))
	deciding := 0
	for i, step := range s.Steps {
		part := *s
		part.ID = fleet.Shorten(s.ID, fleet.MaxNameLength-10) + "/step-" + strconv.Itoa(i+1)
		part.Participants = []string{step.Participant}
		part.Steps = nil
		part.Context = joinObjects(s.Context, step.Context)
		part.Forbidden = slices.Concat(s.Forbidden, step.Forbidden)
		part.Expected = step.Expected
		part.Acceptable = step.Acceptable
		part.Gate = step.Gate
		part.Evidence = step.Evidence
		parts[i] = part
		deciding += oneIf(part.hasDecision())
	}
	for i := range parts {
		parts[i].Weight /= float64(max(1, deciding))
	}
	return parts
}

// joinObjects lets the later object's members win.
func joinObjects(objects ...json.RawMessage) json.RawMessage {
	joined := document.Node{Kind: document.Object}
	for _, object := range objects {
		parsed, _ := document.NewJSONReader(object).Value() // an absent object has no members
		joined.Children = append(joined.Children, parsed.Children...)
	}
	return joined.JSON()
}

// Judged returns the scenarios of an expanded suite that outcomes name. An agent's score leaves hand-overs out,
// since others' faults would count against it. A suite of hand-overs alone gives a scenario for each step.
func (d Definition) Judged() []Scenario {
	if !slices.ContainsFunc(d.Scenarios, func(s Scenario) bool { return s.IsHandOver() }) {
		return d.Scenarios
	}
	var own, steps []Scenario
	for i := range d.Scenarios {
		if scenario := &d.Scenarios[i]; scenario.IsHandOver() {
			steps = append(steps, scenario.parts()...)
		} else {
			own = append(own, *scenario)
		}
	}
	if len(own) > 0 {
		return own
	}
	return steps
}
