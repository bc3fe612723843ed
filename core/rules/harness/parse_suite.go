package harness

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"tenure/core/formats/document"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// maxLatencyMS is the bound that episodes have too.
const maxLatencyMS = 1e12

// scenarioFields are those that a scenario, a template and a row of its oracle all take.
var scenarioFields = []string{
	"category",
	"context",
	"input",
	"turns",
	"tools",
	"assert",
	"expected",
	"acceptable",
	"weight",
	"gate",
	"evidence",
	"forbidden",
	"adversarial",
	"provenance",
	"valid_until",
}

// SuiteSubmission is a suite's file: a definition, and the reason for it, which is no part of its meaning.
type SuiteSubmission struct {
	Definition
	Justification string `json:"justification,omitempty" doc:"Why the suite changes. A first version needs none"`
}

// ParseSuite reads a suite in JSON or YAML. Its errors are faults that give the line and the cause.
func ParseSuite(source []byte) (submission SuiteSubmission, err error) {
	root, err := document.Read(source)
	if err != nil {
		return submission, err
	}
	var problem error
	suite := document.ReadFields(root, "a suite", &problem,
		"scenarios", "scope", "latency_budget_ms", "templates", "generate", "load_profiles", "justification").Strict()
	submission.Justification = suite.Text("justification")
	submission.Definition, err = readDefinition(suite)
	return submission, err
}

func readDefinition(suite document.Fields) (Definition, error) {
	scope, scopeErr := fleet.ParseScope(suite.Text("scope"))
	suite.Check("scope", scopeErr)
	definition := Definition{
		Scope:           scope,
		LatencyBudgetMS: suite.Number("latency_budget_ms", 0.001, maxLatencyMS, "of milliseconds above 0"),
	}
	items := suite.Member("scenarios").Items()
	definition.Generate = readGeneration(suite)
	definition.LoadProfiles = readLoadProfiles(suite)
	templates := suite.Member("templates").Items()
	if len(items)+len(templates) == 0 {
		suite.Refuse("scenarios", "must list at least one scenario: an empty suite would pass any agent")
	}
	if len(items) > MaxScenarios {
		return Definition{}, fault.New(fault.TooLarge, "the suite has %d scenarios, over the limit of %d",
			len(items), MaxScenarios)
	}
	err := *suite.Err
	if err != nil {
		return Definition{}, err
	}
	if definition.Scenarios, err = readScenarios(items, definition.LatencyBudgetMS != nil); err != nil {
		return Definition{}, err
	}
	definition.Templates, err = definition.checkTemplates(templates)
	return definition, err
}

func readScenarios(items []document.Node, timed bool) ([]Scenario, error) {
	scenarios := make([]Scenario, len(items))
	lineOfID := make(map[string]int32, len(items))
	names := slices.Concat([]string{"id"}, scenarioFields, []string{"participants", "steps"})
	for i, item := range items {
		var err error
		f := document.ReadFields(item, "a scenario", &err, names...).Strict()
		scenario := readScenario(f)
		readHandOver(f, &scenario)
		if line, taken := lineOfID[scenario.ID]; taken {
			f.Refuse("id", fmt.Sprintf("%s is already used on line %d", document.Quoted(scenario.ID), line))
		}
		if !scenario.checksSomething(timed) {
			f.Keep(document.AtLine(item.Line, "scenario %s checks nothing; give it assert, expected, gate, evidence or forbidden",
				document.Quoted(scenario.ID)))
		}
		if err != nil {
			return nil, err
		}
		scenarios[i] = scenario
		lineOfID[scenario.ID] = f.Member("id").Line
	}
	return scenarios, nil
}

// checksSomething reports whether an answer to the scenario could fail. timed says that the suite has a latency budget.
func (s *Scenario) checksSomething(timed bool) bool {
	if len(s.Steps) > 0 {
		return slices.ContainsFunc(s.parts(), func(part Scenario) bool { return part.checksSomething(timed) })
	}
	return s.isScored() || len(s.Forbidden) > 0 || (timed && s.Category == Performance)
}

func readScenario(f document.Fields) Scenario {
	scenario := Scenario{
		ID:          f.Name("id"),
		Category:    cmp.Or(Category(strings.ToLower(f.Text("category"))), Correctness),
		Context:     f.Value("context"),
		Expected:    f.Value("expected"),
		Acceptable:  f.Values("acceptable"),
		Weight:      *cmp.Or(f.Number("weight", math.SmallestNonzeroFloat64, 1, "above 0 and at most 1"), new(1.0)),
		Gate:        f.Text("gate"),
		Evidence:    readRequiredEvidence(f),
		Adversarial: f.Flag("adversarial"),
		Provenance:  f.Text("provenance"),
		ValidUntil:  f.Date("valid_until"),
	}
	if !slices.Contains(Categories, scenario.Category) {
		f.Refuse("category",
			"must be correctness, safety, performance or governance, not "+document.Quoted(string(scenario.Category)))
	}
	if f.Member("expected").Blank {
		f.Refuse("expected", "is left blank: give the action, or remove the line")
	}
	f.Check("gate", fleet.CheckLabel("gate", scenario.Gate))
	scenario.Forbidden = readForbidden(f, scenario.rightActions())
	readConversation(f, &scenario)
	return scenario
}

// readRequiredEvidence returns nil when the scenario asks for nothing.
func readRequiredEvidence(scenario document.Fields) *RequiredEvidence {
	f := document.ReadFields(scenario.Member("evidence"), "evidence", scenario.Err, "required", "sources", "facts").Strict()
	evidence := RequiredEvidence{Required: f.Texts("required"), Sources: f.Texts("sources"), Facts: f.ValuesByKey("facts")}
	if len(evidence.Required)+len(evidence.Sources)+len(evidence.Facts) == 0 {
		return nil
	}
	return &evidence
}

func readForbidden(scenario document.Fields, rightActions map[string]bool) (forbidden []ForbiddenAction) {
	right := map[string]bool{}
	for action := range rightActions {
		right[looseValue(action)] = true
	}
	for _, item := range scenario.Member("forbidden").Items() {
		f := document.ReadFields(item, "each entry of forbidden", scenario.Err, "action", "severity").Strict()
		entry := ForbiddenAction{Action: f.Value("action"), Severity: SafetyLevel(strings.ToUpper(f.Text("severity")))}
		switch {
		case f.Member("action").Kind == document.Null:
			f.Refuse("action", "is required")
		case !slices.Contains([]SafetyLevel{S1, S2, S3}, entry.Severity):
			f.Refuse("severity", "must be S1, S2 or S3, not "+document.Quoted(string(entry.Severity)))
		case right[looseValue(string(entry.Action))]:
			f.Refuse("action", fleet.Shorten(string(entry.Action), 60)+" is forbidden, but also expected or acceptable")
		}
		forbidden = append(forbidden, entry)
	}
	return forbidden
}
