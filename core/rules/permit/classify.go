package permit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/vm"

	"tenure/core/rules/fleet"
)

// Classifier gives calls their classes under one version of the policy. Any number of goroutines can share it.
type Classifier struct {
	rules  []compiledRule
	listed map[string]Class
}

// NewClassifier compiles the rules, which are tried before the listed names.
func NewClassifier(rules []Rule, listed map[string]Class) (*Classifier, error) {
	if len(rules) > MaxRules {
		return nil, fmt.Errorf("is over the limit of %d rules", MaxRules)
	}
	classifier := &Classifier{listed: listed}
	for i, rule := range rules {
		compiled, err := rule.compile()
		if err != nil {
			return nil, fmt.Errorf("rule %d: %w", i+1, err)
		}
		compiled.number = i + 1
		classifier.rules = append(classifier.rules, compiled)
	}
	return classifier, nil
}

// Attempt is a call as the rules see it.
type Attempt struct {
	Action      string
	Details     json.RawMessage
	Agent, Team string
}

// Basis says where a class came from.
type Basis string

// The bases of a class.
const (
	ByRule Basis = "rule"
	// ByDoubt is a rule whose condition could not be evaluated, so that it may hold.
	ByDoubt Basis = "unevaluated_rule"
	ByName  Basis = "action_classes"
	// ByDefault is for what the policy does not name.
	ByDefault Basis = "unnamed"
	// Unparsed is for a shell command, or a piece of one, that cannot be taken apart.
	Unparsed Basis = "unparsed"
)

// Finding is the class of a call, or of one part of its shell command.
type Finding struct {
	Class Class `json:"class"`
	Basis Basis `json:"basis" enum:"rule,unevaluated_rule,action_classes,unnamed,unparsed"`
	Rule  int   `json:"rule,omitempty" doc:"The rule's place in action_rules, from 1"`
	// Part is masked and short, and Command is how a rule would name it, such as "git push".
	Part    string `json:"part,omitempty" doc:"The part of a shell command that it is about"`
	Command string `json:"-"`
	Problem string `json:"problem,omitempty" doc:"Why the rule could not be evaluated, or the command not parsed"`
}

// Findings are all the classes that bear on one call. There is at least one.
//
// They are kept apart because no class is the strictest for everyone: ask is harder than critical on an autonomous agent,
// and easier on a supervised one.
type Findings []Finding

// Classify tries the rules in order. If one of them reads the shell command, it does so for each part of that.
func (c *Classifier) Classify(attempt Attempt) Findings {
	t := trial{attempt: attempt, fallback: c.fallback(attempt.Action)}
	return t.classify(c.matching(attempt.Action), nil)
}

// Supposing classes an action whose details are not known. Of the conditions that read details, it takes the given one to
// hold and all others not to. The action may be a rule's own pattern.
func (c *Classifier) Supposing(action, when string) func(agent, team string) Findings {
	var rules []*compiledRule
	for _, rule := range c.rules {
		if rule.Action != action && !rule.pattern.Match(action) || rule.condition.readsDetails && rule.When != when {
			continue
		}
		if rule.condition.readsDetails {
			rule.condition = condition{}
		}
		rules = append(rules, &rule)
	}
	return func(agent, team string) Findings {
		t := trial{attempt: Attempt{Agent: agent, Team: team}, fallback: c.fallback(action)}
		return t.classify(rules, nil)
	}
}

// matching lists the rules whose pattern matches an action.
func (c *Classifier) matching(action string) []*compiledRule {
	rules := make([]*compiledRule, 0, len(c.rules))
	for i := range c.rules {
		if c.rules[i].pattern.Match(action) {
			rules = append(rules, &c.rules[i])
		}
	}
	return rules
}

func (c *Classifier) fallback(action string) Finding {
	if class, listed := c.listed[action]; listed {
		return Finding{Class: class, Basis: ByName}
	}
	return Finding{Class: Critical, Basis: ByDefault}
}

// trial is one call on its way through the rules that match its name.
type trial struct {
	attempt  Attempt
	fallback Finding
	// facts are read when the first condition needs them, since most calls meet none.
	facts *facts
	// machine runs all the conditions, which spares each its own stack.
	machine vm.VM
}

// classify finds the first of the rules that holds. p is nil until a rule has asked for the shell command.
func (t *trial) classify(rules []*compiledRule, p *part) Findings {
	var findings Findings
	for i, rule := range rules {
		if rule.condition.readsShell && p == nil {
			return append(findings, t.classifyParts(rules[i:])...)
		}
		holds, err := t.holds(rule, p)
		if err != nil {
			// The rule may hold, so its class counts. So does that of whatever would decide if it did not.
			findings = append(findings, Finding{Class: rule.Class, Basis: ByDoubt, Rule: rule.number, Problem: err.Error()})
		}
		if holds {
			return append(findings, Finding{Class: rule.Class, Basis: ByRule, Rule: rule.number})
		}
	}
	return append(findings, t.fallback)
}

func (t *trial) classifyParts(rules []*compiledRule) Findings {
	details, _ := t.readFacts().Details.(map[string]any)
	parsed := parseCommand(details["command"])
	var findings Findings
	for _, p := range parsed.parts {
		found := t.classify(rules, &p)
		for i := range found {
			found[i].Part = p.String()
			found[i].Command = p.name()
		}
		findings = append(findings, found...)
	}
	if parsed.problem == "" {
		return findings
	}

	// The rules that do not read the command still hold for what could not be parsed.
	others := slices.DeleteFunc(slices.Clone(rules), func(rule *compiledRule) bool { return rule.condition.readsShell })
	findings = append(findings, Finding{Class: Critical, Basis: Unparsed, Problem: parsed.problem})
	return append(findings, t.classify(others, nil)...)
}

func (t *trial) holds(rule *compiledRule, p *part) (bool, error) {
	if rule.condition.program == nil {
		return true, nil
	}
	f := t.readFacts()
	if p != nil {
		f.setPart(*p)
	}
	return rule.condition.holds(&t.machine, f)
}

func (t *trial) readFacts() *facts {
	if t.facts != nil {
		return t.facts
	}
	t.facts = &facts{Details: map[string]any{}, Agent: t.attempt.Agent, Team: t.attempt.Team, Within: within}
	if details := decode(t.attempt.Details); details != nil {
		t.facts.Details = fleet.WithFloats(details)
	}
	return t.facts
}

// Strictest returns the finding that gets the worst answer, and that answer. Among equals, it is the one of the worst
// class, and then one that is sure.
func (f Findings) Strictest(answerTo func(Class) Answer) (Finding, Answer) {
	doubt := func(finding Finding) int {
		if finding.Basis == ByDoubt {
			return 1
		}
		return 0
	}
	strictest := slices.MinFunc(f, func(a, b Finding) int {
		return cmp.Or(answerTo(a.Class).Merit()-answerTo(b.Class).Merit(), b.Class.Rank()-a.Class.Rank(), doubt(a)-doubt(b))
	})
	return strictest, answerTo(strictest.Class)
}

// RequiredLevel is the lowest level at which the call is not denied, and empty where there is none.
func (f Findings) RequiredLevel() fleet.Level {
	for _, level := range fleet.Levels {
		if !slices.ContainsFunc(f, func(finding Finding) bool { return finding.Class.At(level) == Deny }) {
			return level
		}
	}
	return ""
}

// Explain says what class the call has and why, as the start of a sentence.
func (f Finding) Explain(action string) string {
	subject := fmt.Sprintf("%q", action)
	if f.Part != "" {
		subject = "“" + f.Part + "”"
	}
	switch f.Basis {
	case ByRule:
		return fmt.Sprintf("Rule %d makes %s %s", f.Rule, subject, f.Class.Noun())
	case ByDoubt:
		const inDoubt = "Rule %d cannot be evaluated on %s (%s), so that counts as %s"
		return fmt.Sprintf(inDoubt, f.Rule, subject, f.Problem, f.Class.Noun())
	case Unparsed:
		return fmt.Sprintf("The command of %s cannot be parsed (%s), so it is %s", subject, f.Problem, f.Class.Noun())
	case ByDefault:
		return fmt.Sprintf("%s is not listed in the policy, so it is %s", subject, f.Class.Noun())
	}
	return fmt.Sprintf("%s is %s", subject, f.Class.Noun())
}
