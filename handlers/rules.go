package handlers

import (
	"slices"
	"strings"

	"tenure/core/evidence"
	"tenure/core/rules/constitution"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
	"tenure/views/govern"
)

func (s *server) rulesPage(r *request) error {
	draft := typedRuleDraft(r)
	form, err := s.core.Rules.Form(r.ctx, r.actor, draft)
	if err != nil {
		return err
	}
	if form.Applying != nil && len(draft.Blanks) == 0 {
		r.refreshAfter(3)
	}
	return r.render(govern.Rules(form, draft, r.Request().Form["add"]))
}

func typedRuleDraft(r *request) evidence.RuleDraft {
	draft := evidence.RuleDraft{Agent: r.FormValue("agent"), Blanks: map[string]string{}, Own: typedRule(r)}
	for field := range r.Request().Form {
		if strings.Contains(field, ".") {
			draft.Blanks[field] = r.FormValue(field)
		}
	}
	return draft
}

// typedRule drops the severity of a rule that is no violation, since the form always sends one.
func typedRule(r *request) constitution.Rule {
	rule := constitution.Rule{
		Name: strings.TrimSpace(r.FormValue("name")),
		For:  strings.TrimSpace(r.FormValue("for")),
		When: strings.TrimSpace(r.FormValue("when")),
		Ask:  strings.TrimSpace(r.FormValue("ask")),
		Then: fleet.Effect(r.FormValue("then")),
	}
	if rule.Then == fleet.MarksViolation {
		rule.Severity = fleet.Severity(r.FormValue("severity"))
	}
	return rule
}

// draftRules goes on to the preview of the rules that were ticked or written.
func (s *server) draftRules(r *request) error {
	form, err := s.core.Rules.Form(r.ctx, r.actor, typedRuleDraft(r))
	if err != nil {
		return err
	}
	offers := slices.DeleteFunc(form.Offers, func(offer evidence.RuleOffer) bool {
		return !slices.Contains(r.Request().Form["add"], offer.Template.Key)
	})
	if form.Own != nil {
		offers = append(offers, *form.Own)
	}
	if len(offers) == 0 {
		return r.refuse(fault.New(fault.Invalid, "tick a rule, or write one of your own"), s.rulesPage)
	}
	changes := map[string]*constitution.Rule{}
	for _, offer := range offers {
		if offer.Problem != nil {
			return r.refuse(offer.Problem, s.rulesPage)
		}
		changes[offer.Trial.Rule.Name] = &offer.Trial.Rule
	}
	return r.redirect(rulesPreview(r, changes), "")
}

// rulesPreview is the address that previews a change of some rules by name. nil removes one.
func rulesPreview(r *request, changes map[string]*constitution.Rule) string {
	return previewPath(r, map[string]any{policy.EpisodeRulesKey: changes})
}

func (s *server) rulePage(r *request) error {
	report, err := s.core.Rules.Get(r.ctx, r.actor, r.name())
	if err != nil {
		return err
	}
	return r.render(govern.Rule(report, rulesPreview(r, map[string]*constitution.Rule{r.name(): nil})))
}

func (s *server) draftRuleChange(r *request) error {
	rule := typedRule(r)
	return r.finish(rule.Validate(), s.rulePage, rulesPreview(r, map[string]*constitution.Rule{r.name(): &rule}), "")
}
