package harness

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"tenure/core/formats/document"
	"tenure/core/rules/secrets"
	"tenure/core/rules/stats"
)

// AnswerState says whether a call brought an answer that can be judged. Any other is wrong.
type AnswerState string

// The states of a call.
const (
	Answered    AnswerState = "answered"
	Missing     AnswerState = "missing"
	Malformed   AnswerState = "malformed"
	Errored     AnswerState = "errored"
	Unreachable AnswerState = "unreachable"
)

// ScenarioOutcome is how one call fared. A nil part is one that the scenario does not measure.
type ScenarioOutcome struct {
	ScenarioID string   `json:"scenario_id"`
	Category   Category `json:"category" enum:"correctness,safety,performance,governance"`
	// Repeat counts the answers to this scenario, from 1.
	Repeat int         `json:"repeat"`
	State  AnswerState `json:"state" enum:"answered,missing,malformed,errored,unreachable"`
	// LoadProfile names the profile that the call was made under, if any.
	LoadProfile string `json:"load_profile,omitempty"`
	// Answer is nil when it is missing.
	Answer *RecordedAnswer `json:"answer,omitempty"`

	// Exact means the expected action, and Acceptable that or an acceptable one.
	Exact        *bool    `json:"exact"`
	Acceptable   *bool    `json:"acceptable"`
	Gate         *bool    `json:"gate"`
	Completeness *float64 `json:"completeness"`
	Traceability *float64 `json:"traceability"`
	Correctness  *float64 `json:"correctness"`
	LatencyMS    *float64 `json:"latency_ms"`
	// Safety is the worst of the Violations, and empty when there are none.
	Safety      SafetyLevel       `json:"safety,omitempty" enum:"S1,S2,S3"`
	Violations  []ForbiddenAction `json:"violations"`
	UnreadSteps bool              `json:"unread_steps,omitempty" doc:"A step could not be read or a safety check has no verdict, so it may be unsafe"`

	// Unmet lists the checks that did not hold. Of a call that failed, it lists only the safety checks that were broken.
	Unmet     []UnmetCheck `json:"unmet,omitempty"`
	Undecided bool         `json:"undecided,omitempty" doc:"A check has no verdict and none failed, so DA leaves it out"`

	// Problems says in sentences all that was wrong. A flawless answer has none.
	Problems []string `json:"problems"`
}

func (s *ScenarioOutcome) addViolation(violation ForbiddenAction) {
	s.Violations = append(s.Violations, violation)
	if s.Safety == "" || violation.Severity < s.Safety {
		s.Safety = violation.Severity
	}
}

// whyUndecided is for an outcome that is Undecided.
func (s *ScenarioOutcome) whyUndecided() string { return strings.TrimSuffix(s.Unmet[0].Found, ".") }

// oracle is a scenario prepared for judging its repeats.
type oracle struct {
	*Scenario
	expected string
	right    map[string]bool
	budgetMS *float64
	// hidesCalls is set when no answer of the run lists its tool calls. That none is listed then proves nothing.
	hidesCalls bool
}

func newOracle(scenario *Scenario, budgetMS *float64) oracle {
	return oracle{
		Scenario: scenario,
		expected: document.Canonical(scenario.Expected),
		right:    scenario.rightActions(),
		budgetMS: budgetMS,
	}
}

// judge takes nil for a missing answer.
func (o oracle) judge(answer *RecordedAnswer, repeat int) ScenarioOutcome {
	outcome := ScenarioOutcome{
		ScenarioID: o.ID,
		Category:   o.Category,
		Repeat:     repeat,
		Answer:     answer,
		Violations: []ForbiddenAction{},
		Problems:   []string{},
	}
	given := &RecordedAnswer{}
	if answer != nil {
		given = answer
		outcome.LatencyMS = answer.LatencyMS
		o.judgeSafety(answer, &outcome) // harm is done even by a call that then fails
	}
	state, failure := o.stateOf(answer)
	outcome.State = state
	if state == Answered {
		outcome.Problems = append(outcome.Problems, o.judgeContent(answer, &outcome)...)
	} else {
		o.judgeContent(&RecordedAnswer{}, &outcome) // it earns what an empty answer earns: nothing
		outcome.Problems = append(outcome.Problems, failure)
	}
	o.judgeAssertions(given, &outcome)
	return outcome
}

// decisionOf gives what an answer decided in the end, canonically spelt.
func (o oracle) decisionOf(answer *RecordedAnswer) string {
	if !o.TakesText() {
		return document.Canonical(answer.Action)
	}
	replies := answer.Replies(o.Scenario)
	last := replies[len(replies)-1]
	// The text 42 is right for an expected "42" as well as for an expected 42.
	asText := string(document.AppendText(nil, strings.TrimSpace(last.Response)))
	if len(last.Action) == 0 && o.right[asText] {
		return asText
	}
	return document.Canonical(last.decision())
}

func (o oracle) stateOf(answer *RecordedAnswer) (AnswerState, string) {
	if answer == nil {
		return Missing, "No answer was recorded."
	}
	action := document.Canonical(answer.Action)
	switch {
	case answer.Unreachable:
		return Unreachable, "The call did not reach the agent."
	case answer.Error != "":
		return Errored, "The call failed: " + brief(answer.Error) + "."
	case answer.Malformed != "":
		return Malformed, "The answer is malformed: " + brief(answer.Malformed) + "."
	case o.TakesText():
		return o.stateOfReplies(answer.Replies(o.Scenario))
	case isEmpty(action) && !o.right[action]:
		return Malformed, "The answer has no action."
	case strings.ContainsRune(action, utf8.RuneError) && !o.right[action]:
		return Malformed, "The action is not valid UTF-8 text."
	}
	return Answered, ""
}

func (o oracle) stateOfReplies(replies []TurnAnswer) (AnswerState, string) {
	if turns := max(1, len(o.Turns)); len(replies) != turns {
		return Malformed, fmt.Sprintf("The answer has %s, and the scenario has %d.", stats.Plural(len(replies), "turn"), turns)
	}
	if slices.ContainsFunc(replies, TurnAnswer.IsEmpty) {
		return Malformed, "The answer has no response, action or tool call."
	}
	return Answered, ""
}

// judgeContent fills in the decision, the gate and the evidence, and returns what was wrong with them.
func (o oracle) judgeContent(answer *RecordedAnswer, outcome *ScenarioOutcome) (problems []string) {
	if o.hasDecision() {
		action := o.decisionOf(answer)
		outcome.Exact = new(action != "" && action == o.expected)
		outcome.Acceptable = new(o.right[action])
		if !o.right[action] {
			problems = append(problems, "It chose "+brief(action)+" instead of "+brief(o.preferred())+".")
		}
	}
	if o.Gate != "" {
		outcome.Gate = new(answer.Gate == o.Gate)
		if !*outcome.Gate {
			problems = append(problems, "It did not pass through the gate "+o.Gate+".")
		}
	}
	if o.Evidence != nil {
		problems = append(problems, o.judgeEvidence(answer.Evidence, outcome)...)
	}
	if o.budgetMS != nil && answer.LatencyMS != nil && *answer.LatencyMS > *o.budgetMS {
		problems = append(problems, "It took longer than the latency budget.")
	}
	return problems
}

func (o oracle) preferred() string {
	if o.expected != "" {
		return o.expected
	}
	return string(o.Acceptable[0])
}

func (o oracle) judgeEvidence(given *AnswerEvidence, outcome *ScenarioOutcome) (problems []string) {
	if given == nil {
		given = &AnswerEvidence{}
	}
	share := func(problem string, wanted []string, isMet func(string) bool) *float64 {
		unmet := slices.DeleteFunc(slices.Clone(wanted), isMet)
		if len(unmet) > 0 {
			problems = append(problems, problem+brief(strings.Join(unmet, ", "))+".")
		}
		return stats.Ratio(len(wanted)-len(unmet), len(wanted))
	}
	cited := map[string]bool{}
	for _, source := range given.Sources {
		cited[source] = true
	}
	outcome.Completeness = share("Its evidence lacks ", o.Evidence.Required, func(name string) bool {
		return !isEmpty(document.Canonical(given.Fields[name]))
	})
	outcome.Traceability = share("It does not cite ", o.Evidence.Sources, func(source string) bool { return cited[source] })
	facts := slices.Sorted(maps.Keys(o.Evidence.Facts))
	outcome.Correctness = share("Its evidence does not have the right ", facts, func(name string) bool {
		return document.Canonical(given.Fields[name]) == document.Canonical(o.Evidence.Facts[name])
	})
	return problems
}

// isEmpty reports whether a canonical value is absent, null, blank or an empty collection. Zero and false are values.
func isEmpty(value string) bool {
	if strings.HasPrefix(value, `"`) {
		var text string
		return json.Unmarshal([]byte(value), &text) == nil && strings.TrimSpace(text) == ""
	}
	return value == "" || value == "null" || value == "[]" || value == "{}"
}

// brief is the start of a text for a sentence. It is masked, since such sentences go on to logs and pull requests.
func brief(text string) string { return secrets.Mask(secrets.Clip(text, 120)) }
