package handlers

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"tenure/core/review"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/permit"
	"tenure/core/rules/policy"
	"tenure/views/govern"
	"tenure/views/ui"
)

// readProposal reads a proposal from the address. It travels there so that a preview can be sent to a colleague,
// and so that what is then proposed is exactly what was previewed.
func readProposal(r *request) (policy.Proposal, error) {
	proposal := policy.Proposal{Preset: r.FormValue("preset"), Justification: r.FormValue("justification")}
	changes := r.FormValue("changes")
	if changes == "" {
		return proposal, nil
	}
	if err := json.Unmarshal([]byte(changes), &proposal.Changes); err != nil {
		return policy.Proposal{}, fault.New(fault.Invalid, "the changes in this address are cut off or damaged")
	}
	return proposal, nil
}

// previewPath is the address that readProposal reads some changes from.
func previewPath(r *request, changes map[string]any) string {
	encoded, _ := json.Marshal(changes) // they hold only text and finite numbers
	return ui.Query(r.path("policy", "preview"), "changes", string(encoded))
}

func (s *server) policyPage(r *request) error {
	current, err := s.core.Policy.Current(r.ctx, r.actor)
	if err != nil {
		return err
	}
	proposal, err := readProposal(r)
	if err != nil {
		return err
	}
	waiting, err := s.core.Policy.Waiting(r.ctx, r.actor)
	if err != nil {
		return err
	}
	draft, err := current.Apply(proposal)
	return r.show(govern.Policy(current, draft, waiting), err)
}

// draftPolicy works out what the form changes, and redirects to a preview of that. The form is compared with the
// version that it showed, so that it does not undo a change that was approved in the meantime.
func (s *server) draftPolicy(r *request) error {
	versions, err := s.core.Policy.History(r.ctx, r.actor)
	if err != nil {
		return err
	}
	shown := slices.IndexFunc(versions, func(version review.Revision) bool {
		return strconv.Itoa(version.Version) == r.FormValue("shown_version")
	})
	shown = max(shown, 0) // a form that names no known version is compared with the current one, which comes first
	changes, err := typedChanges(r, versions[shown].Settings)
	if err != nil {
		return r.refuse(err, s.policyPage)
	}
	_, editsRules := changes[policy.ActionRulesKey]
	if editsRules && !slices.Equal(versions[shown].ActionRules, versions[0].ActionRules) {
		const stale = "have changed since you opened this page; open it again, and make your change there"
		return r.refuse(fault.InField(policy.ActionRulesKey, stale), s.policyPage)
	}
	if _, err := versions[0].Apply(policy.Proposal{Changes: changes}); err != nil {
		return r.refuse(err, s.policyPage)
	}
	return r.redirect(previewPath(r, changes), "")
}

func typedChanges(r *request, current policy.Settings) (map[string]any, error) {
	changes := map[string]any{}
	for _, field := range current.Fields() {
		typed := strings.TrimSpace(r.FormValue(field.Key))
		if !r.Request().Form.Has(field.Key) || field.Key == policy.ActionRulesKey || typed == field.Typed() {
			continue
		}
		value, err := typedValue(field, typed)
		if err != nil {
			return nil, err
		}
		key, part, isPart := strings.Cut(field.Key, ".")
		if !isPart {
			changes[key] = value
			continue
		}
		// A field named "key.part" is one entry of the object under "key".
		parts, started := changes[key].(map[string]any)
		if !started {
			parts = map[string]any{}
			changes[key] = parts
		}
		parts[part] = value
	}
	rules, err := permit.ParseRules(r.FormValue(policy.ActionRulesKey))
	if err != nil {
		return nil, fault.InField(policy.ActionRulesKey, "have a mistake on %v", err)
	}
	if r.Request().Form.Has(policy.ActionRulesKey) && !slices.Equal(rules, current.ActionRules) {
		changes[policy.ActionRulesKey] = changedRules(current.ActionRules, rules)
	}
	classes, err := typedClasses(r, current)
	if err != nil {
		return nil, err
	}
	if len(classes) > 0 {
		changes[policy.ActionClassesKey] = classes
	}
	return changes, nil
}

// changedRules gives just the new rules where they all go last, which keeps the preview's address short.
func changedRules(before, after []permit.Rule) any {
	if len(after) > len(before) && slices.Equal(before, after[:len(before)]) {
		return map[string]any{"add": after[len(before):]}
	}
	return after
}

// typedValue is the reverse of policy.Field.Typed.
func typedValue(field policy.Field, typed string) (any, error) {
	switch field.Value.(type) {
	case bool:
		return typed == "on", nil
	case string:
		return typed, nil
	case []fleet.Level:
		return strings.Fields(strings.NewReplacer(",", " ", "none", "").Replace(typed)), nil
	}
	number, err := strconv.ParseFloat(typed, 64)
	if err != nil {
		return nil, fault.InField(field.Key, "must be a number")
	}
	if !field.IsShare {
		return number, nil
	}
	share := math.Round(number*1e10) / 1e12
	if share < field.Min || share > field.Max {
		least := policy.InPercent(field.Min)
		most := policy.InPercent(field.Max)
		return nil, fault.InField(field.Key, "must be from %s%% to %s%%", least, most)
	}
	return share, nil
}

// typedClasses gives the actions whose class the form changes, with nil for one that is no longer listed.
func typedClasses(r *request, current policy.Settings) (map[string]any, error) {
	changes := map[string]any{}
	listed := map[string]permit.Class{}
	for _, class := range permit.Classes {
		field := string(class) + "_actions"
		if !r.Request().Form.Has(field) {
			return nil, nil
		}
		for line := range strings.Lines(r.FormValue(field)) {
			name := strings.TrimSpace(line)
			if other, twice := listed[name]; twice && other != class && name != "" {
				return nil, fault.InField(field, "lists %s, which is %s too", name, other.Noun())
			}
			if permit.IsPattern(name) && current.ActionClasses[name] != class {
				return nil, fault.InField(field, "takes exact names; write “%s: %s” among the rules above", class, name)
			}
			listed[name] = class
			if name != "" && current.ActionClasses[name] != class {
				changes[name] = class
			}
		}
	}
	for name := range current.ActionClasses {
		if _, kept := listed[name]; !kept {
			changes[name] = nil
		}
	}
	return changes, nil
}

func (s *server) policyPreviewPage(r *request) error {
	proposal, err := readProposal(r)
	if err != nil {
		return err
	}
	change, err := s.core.Policy.Preview(r.ctx, r.actor, proposal)
	return r.show(govern.PolicyPreview(change, proposal.Preset, r.FormValue("changes")), err)
}

func (s *server) proposePolicy(r *request) error {
	proposal, err := readProposal(r)
	if err != nil {
		return err
	}
	request, err := s.core.Policy.Propose(r.ctx, r.actor, proposal)
	return r.finish(err, s.policyPreviewPage, r.path("approvals", request.ID), "The change is waiting for a reviewer.")
}

func (s *server) policyHistoryPage(r *request) error {
	revisions, err := s.core.Policy.History(r.ctx, r.actor)
	return r.show(govern.PolicyHistory(revisions), err)
}
