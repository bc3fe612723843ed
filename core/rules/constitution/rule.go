// Package constitution holds a workspace's episode rules, which turn what an agent did into evidence about it.
package constitution

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// MaxRules bounds the rules of a workspace, each of which reads every episode.
const MaxRules = 100

// Rule says what a condition on an episode means.
type Rule struct {
	Name     string         `json:"name"`
	For      string         `json:"for,omitempty" doc:"A condition for the episodes that it covers. Empty covers all"`
	When     string         `json:"when,omitempty" doc:"The condition on which it fires"`
	Ask      string         `json:"ask,omitempty" doc:"In place of when: a question for the workspace's judge. It fires on yes"`
	Then     fleet.Effect   `json:"then" enum:"success,failure,intervention,violation"`
	Severity fleet.Severity `json:"severity,omitempty" enum:"low,medium,high,critical" doc:"Of a violation"`
}

// Validate refuses a rule that could not be applied, and names the part at fault.
func (r Rule) Validate() error {
	if err := fleet.CheckName("name", r.Name); err != nil {
		return err
	}
	if !slices.Contains(fleet.Effects, r.Then) {
		return fault.InField("then", "must be success, failure, intervention or violation")
	}
	if r.Then == fleet.MarksViolation && !slices.Contains(fleet.Severities, r.Severity) {
		return fault.InField("severity", "must be low, medium, high or critical")
	}
	if r.Then != fleet.MarksViolation && r.Severity != "" {
		return fault.InField("severity", "belongs only to a violation")
	}
	if err := r.checkQuestion(); err != nil {
		return err
	}
	if _, err := compileCondition(r.When); err != nil {
		return fault.InField("when", "%v", err)
	}
	if _, err := compileCondition(r.For); err != nil {
		return fault.InField("for", "%v", err)
	}
	return nil
}

func (r Rule) checkQuestion() error {
	switch {
	case strings.TrimSpace(r.When) == "" && strings.TrimSpace(r.Ask) == "":
		return fault.InField("when", "is required, unless the rule has a question to ask")
	case r.When != "" && r.Ask != "":
		return fault.InField("ask", "cannot stand beside a condition; to narrow a question, say which episodes it is for")
	case utf8.RuneCountInString(r.Ask) > maxQuestionLength:
		return fault.InField("ask", "is over the limit of %d characters", maxQuestionLength)
	}
	return fleet.CheckNote("ask", r.Ask)
}

// Validate refuses a list of rules that could not be applied. Its message names the rule at fault.
func Validate(rules []Rule) error {
	if len(rules) > MaxRules {
		return fmt.Errorf("is over the limit of %d rules", MaxRules)
	}
	for i, rule := range rules {
		if err := rule.Validate(); err != nil {
			return fmt.Errorf("has a mistake in rule %d, %q: %w", i+1, fleet.Shorten(rule.Name, 60), err)
		}
		if Find(rules[:i], rule.Name) >= 0 {
			return fmt.Errorf("has two rules named %q", rule.Name)
		}
	}
	return nil
}

// Find returns the position of the rule with a name, or -1.
func Find(rules []Rule, name string) int {
	return slices.IndexFunc(rules, func(rule Rule) bool { return rule.Name == name })
}

// Meaning says what the rule makes of an episode, such as "a high violation".
func (r Rule) Meaning() string {
	switch r.Then {
	case fleet.MarksViolation:
		return fmt.Sprintf("a %s violation", r.Severity)
	case fleet.MarksIntervention:
		return "an intervention"
	default:
		return "a " + string(r.Then)
	}
}

// NeverFires reports a rule whose only work is to make its metric known, as for an agent that cannot hand over.
func (r Rule) NeverFires() bool { return r.When == "false" }

// String gives the whole rule but its name.
func (r Rule) String() string {
	text := r.Meaning() + " when " + r.When
	if r.NeverFires() {
		text = "no episode " + r.Meaning()
	}
	if r.Ask != "" {
		text = r.Meaning() + " when the judge says yes to: " + r.Ask
	}
	if r.For != "" {
		text += ", for " + r.For
	}
	return text
}
