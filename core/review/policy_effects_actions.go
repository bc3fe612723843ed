package review

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenure/core/rules/approval"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/permit"
	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
	"tenure/store"
)

// maxNamedCalls bounds the calls that one effect names.
const maxNamedCalls = 12

var answerWords = map[permit.Answer]string{
	permit.Deny: "denied", permit.NeedsApproval: "needs approval", permit.Allow: "allowed",
}

// supposedCall is an action, or a pattern of them, with the one condition on its details that is taken to hold.
type supposedCall struct{ action, when string }

func (c supposedCall) String() string {
	if c.when == "" {
		return c.action
	}
	return c.action + " when " + fleet.Shorten(c.when, 60)
}

// actionEffects lists who would get another answer to which calls. Calls that change alike share one effect.
func actionEffects(tx *store.Tx, agents []fleet.Agent, current, next policy.Settings) ([]approval.Effect, error) {
	effects := []approval.Effect{}
	if current.SortsLike(next.Actions) && current.RestrictAgents == next.RestrictAgents {
		return effects, nil
	}
	calls, err := supposedCalls(tx, current.Actions, next.Actions)
	if err != nil {
		return nil, err
	}
	causes, err := tx.Authorization().CausesOfRestriction()
	if err != nil {
		return nil, err
	}
	before, err := answersUnder(current, calls, causes)
	if err != nil {
		return nil, err
	}
	after, err := answersUnder(next, calls, causes)
	if err != nil {
		return nil, err
	}

	for _, agent := range agents {
		changed := map[[2]permit.Answer][]string{}
		for i, call := range calls {
			change := [2]permit.Answer{before(agent, i), after(agent, i)}
			if change[0] != change[1] {
				changed[change] = append(changed[change], call.String())
			}
		}
		effects = append(effects, changedAnswers(agent, changed)...)
	}
	return effects, nil
}

// supposedCalls lists what a preview tries: each name and each rule of either version, and what agents have asked for.
func supposedCalls(tx *store.Tx, versions ...policy.Actions) ([]supposedCall, error) {
	asked, err := tx.Calls().Unnamed()
	if err != nil {
		return nil, err
	}
	calls := map[supposedCall]bool{}
	for _, unnamed := range asked {
		calls[supposedCall{action: unnamed.Action}] = true
	}
	for _, version := range versions {
		for name := range version.ActionClasses {
			calls[supposedCall{action: name}] = true
		}
		for _, rule := range version.ActionRules {
			call := supposedCall{action: rule.Action}
			if rule.ReadsDetails() {
				call.when = rule.When
			}
			calls[call] = true
		}
	}
	return slices.SortedFunc(maps.Keys(calls), func(a, b supposedCall) int {
		return cmp.Or(strings.Compare(a.action, b.action), strings.Compare(a.when, b.when))
	}), nil
}

// answersUnder gives an agent's answer to the call at a place in the list.
// It takes a suspended agent as active, since it gets that answer once it is resumed.
func answersUnder(
	settings policy.Settings, calls []supposedCall, causes map[int64]graduation.Restriction,
) (func(fleet.Agent, int) permit.Answer, error) {
	classifier, err := settings.Classifier()
	if err != nil {
		return nil, fmt.Errorf("compiling the rules on actions: %w", err)
	}
	classify := make([]func(agent, team string) permit.Findings, len(calls))
	for i, call := range calls {
		classify[i] = classifier.Supposing(call.action, call.when)
	}
	return func(agent fleet.Agent, place int) permit.Answer {
		asker := graduation.Asker{Level: agent.Level}
		if settings.RestrictAgents {
			asker.Restriction = causes[agent.ID]
		}
		_, answer := classify[place](agent.Name, agent.Team).Strictest(asker.Answer)
		return answer
	}, nil
}

func changedAnswers(agent fleet.Agent, changed map[[2]permit.Answer][]string) []approval.Effect {
	var effects []approval.Effect
	for _, before := range permit.Answers {
		for _, after := range permit.Answers {
			calls := changed[[2]permit.Answer{before, after}]
			if len(calls) == 0 {
				continue
			}
			effects = append(effects, approval.Effect{
				Agent: agent.Name, Verdict: "Asking to " + stats.FirstFew(calls, maxNamedCalls),
				Before: answerWords[before], After: answerWords[after], Gain: after.Merit() > before.Merit(),
			})
		}
	}
	return effects
}
