package constitution

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/expr-lang/expr/vm"

	"tenure/core/rules/fleet"
)

// Engine applies rules to episodes. It is for one goroutine at a time.
type Engine struct {
	rules        []compiledRule
	complianceOf func([]fleet.Severity) float64
	machine      vm.VM
}

type compiledRule struct {
	Rule
	covers, fires condition
	question      string
	// digest changes with its conditions.
	digest string
}

// NewEngine compiles valid rules. complianceOf is what violations leave of a compliance of 1, and only Apply needs it.
func NewEngine(rules []Rule, complianceOf func([]fleet.Severity) float64) (*Engine, error) {
	engine := &Engine{complianceOf: complianceOf}
	for _, rule := range rules {
		covers, err := compileCondition(rule.For)
		if err != nil {
			return nil, fmt.Errorf("compiling the rule %q: %w", rule.Name, err)
		}
		fires, err := compileCondition(rule.When)
		if err != nil {
			return nil, fmt.Errorf("compiling the rule %q: %w", rule.Name, err)
		}
		compiled := compiledRule{Rule: rule, covers: covers, fires: fires, question: rule.Question()}
		compiled.digest = fmt.Sprintf("%08x", crc32.ChecksumIEEE(fmt.Appendf(nil, "%q %q", rule.For, rule.When)))
		engine.rules = append(engine.rules, compiled)
	}
	return engine, nil
}

// Apply gives an episode what the rules find, in place of whatever rules gave it before.
// An answer to a benchmark is scored by its checks alone.
func (e *Engine) Apply(episode *fleet.Episode, team string) {
	earlier := episode.TakeBackRules()
	if len(e.rules) == 0 || episode.Benchmark {
		episode.ApplyFindings(fleet.Findings{}, e.complianceOf) // its calls still count
		return
	}
	if episode.TextPurged {
		episode.ApplyFindings(e.stillInForce(earlier), e.complianceOf)
		return
	}
	f := factsOf(episode, team)
	episode.ApplyFindings(e.withQuestions(e.find(f), episode, f, earlier.Answers), e.complianceOf)
}

// ReadsCost reports whether a change of an episode's cost could change what the rules find.
func (e *Engine) ReadsCost() bool {
	return slices.ContainsFunc(e.rules, func(rule compiledRule) bool { return rule.covers.readsCost || rule.fires.readsCost })
}

// MayCover reports false if the agent's name and team alone show that no rule is for any of its episodes.
func (e *Engine) MayCover(agent, team string) bool {
	return slices.ContainsFunc(e.rules, func(rule compiledRule) bool {
		if rule.covers.readsEpisode {
			return true
		}
		covered, err := rule.covers.holds(&e.machine, &facts{Agent: agent, Team: team})
		return covered || err != nil
	})
}

// ReplaceText changes an episode's text, as masking does, and notes each rule that would then find something else.
// Such a rule keeps its finding whenever it is applied again.
func (e *Engine) ReplaceText(episode *fleet.Episode, team string, change func(fleet.Narrative) fleet.Narrative) {
	earlier := episode.TakeBackRules()
	whole := factsOf(episode, team)
	episode.Narrative = change(episode.Narrative)
	changed := factsOf(episode, team)
	kept := map[string]bool{}
	maps.Copy(kept, episode.BeforeMasking)
	for _, rule := range e.rules {
		if rule.Ask != "" {
			continue
		}
		_, before, err := e.evaluate(rule, whole)
		if err != nil {
			continue
		}
		if _, after, err := e.evaluate(rule, changed); err != nil || after != before {
			kept[rule.digest] = before
		}
	}
	episode.BeforeMasking = kept
	episode.ApplyFindings(earlier, e.complianceOf)
}

// withQuestions adds to what the conditions found the judge's answers, and the questions that wait for one.
func (e *Engine) withQuestions(
	conditions fleet.Findings, episode *fleet.Episode, f *facts, answers []fleet.JudgeAnswer,
) fleet.Findings {
	findings := conditions
	for _, rule := range e.rules {
		if rule.Ask == "" {
			continue
		}
		covered, err := rule.covers.holds(&e.machine, f)
		if err != nil {
			findings.Unevaluated = append(findings.Unevaluated, rule.Name)
			continue
		}
		if !covered || rule.addAnswer(&findings, answers) {
			continue
		}
		waits, err := rule.waits(episode, f, conditions)
		if err != nil {
			findings.Unevaluated = append(findings.Unevaluated, rule.Name)
		} else if waits {
			findings.Waiting = append(findings.Waiting, rule.Name)
		}
	}
	return findings
}

// find evaluates the rules that have a condition.
func (e *Engine) find(f *facts) fleet.Findings {
	var findings fleet.Findings
	for _, rule := range e.rules {
		if rule.Ask != "" {
			continue
		}
		covered, fired, err := e.evaluate(rule, f)
		if err != nil {
			findings.Unevaluated = append(findings.Unevaluated, rule.Name)
			continue
		}
		if fired {
			findings.Fired = append(findings.Fired, fleet.FiredRule{Name: rule.Name, Then: rule.Then, Severity: rule.Severity})
		}
		looksForTrouble := rule.Then == fleet.MarksIntervention || rule.Then == fleet.MarksViolation
		if covered && looksForTrouble && f.hasTrace && !slices.Contains(findings.Checked, rule.Then) {
			findings.Checked = append(findings.Checked, rule.Then)
		}
	}
	return findings
}

func (e *Engine) evaluate(rule compiledRule, f *facts) (covered, fired bool, err error) {
	if fired, kept := f.beforeMasking[rule.digest]; kept {
		return true, fired, nil
	}
	covered, err = rule.covers.holds(&e.machine, f)
	if err != nil || !covered {
		return false, false, err
	}
	fired, err = rule.fires.holds(&e.machine, f)
	return true, fired, err
}

// stillInForce is for an episode whose text is gone, so that no rule can read it again.
// It keeps what was found by the rules that remain under their names.
func (e *Engine) stillInForce(earlier fleet.Findings) fleet.Findings {
	var kept fleet.Findings
	for _, rule := range e.rules {
		if rule.Ask != "" {
			rule.addAnswer(&kept, earlier.Answers)
			continue
		}
		isThisRule := func(fired fleet.FiredRule) bool { return fired.Name == rule.Name && fired.Then == rule.Then }
		if slices.ContainsFunc(earlier.Fired, isThisRule) {
			kept.Fired = append(kept.Fired, fleet.FiredRule{Name: rule.Name, Then: rule.Then, Severity: rule.Severity})
		}
		if slices.Contains(earlier.Checked, rule.Then) && !slices.Contains(kept.Checked, rule.Then) {
			kept.Checked = append(kept.Checked, rule.Then)
		}
	}
	return kept
}
