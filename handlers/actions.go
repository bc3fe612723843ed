package handlers

import (
	"encoding/json"
	"strings"

	"tenure/core/actions"
	"tenure/core/rules/fault"
	"tenure/core/rules/listing"
	"tenure/core/rules/permit"
	"tenure/core/rules/policy"
	"tenure/views/govern"
	"tenure/views/operate"
)

func (s *server) actionsPage(r *request) error {
	current, err := s.core.Policy.Current(r.ctx, r.actor)
	if err != nil {
		return err
	}
	suggestions, err := s.core.Authorization.Unnamed(r.ctx, r.actor)
	if err != nil {
		return err
	}
	tried, err := s.tryCall(r)
	return r.show(govern.Actions(current.Actions, suggestions, tried), err)
}

// tryCall tries the call that the address holds, if any. A mistake in it is shown beside the box.
func (s *server) tryCall(r *request) (govern.TriedCall, error) {
	call := actions.TrialCall{
		Action:  strings.TrimSpace(r.QueryParam("action")),
		Details: typedDetails(r.QueryParam("details")),
		Agent:   strings.TrimSpace(r.QueryParam("agent")),
		Via:     strings.TrimSpace(r.QueryParam("via")),
	}
	if call.Action == "" {
		return govern.TriedCall{}, nil
	}
	trial, err := s.core.Authorization.Try(r.ctx, r.actor, call)
	if fault.Is(err, fault.Invalid) {
		return govern.TriedCall{Problem: err}, nil
	}
	return govern.TriedCall{Trial: &trial}, err
}

// typedDetails takes what is not meant as JSON for a shell command.
func typedDetails(typed string) json.RawMessage {
	typed = strings.TrimSpace(strings.ReplaceAll(typed, "\r\n", "\n"))
	isBlock := strings.HasPrefix(typed, "{") && strings.HasSuffix(typed, "; }")
	if typed == "" || strings.HasPrefix(typed, "{") && !isBlock {
		return json.RawMessage(typed)
	}
	encoded, _ := json.Marshal(map[string]string{"command": typed}) // text always encodes
	return encoded
}

// draftActionClasses turns the classes chosen for unnamed actions into one change, and redirects to its preview.
func (s *server) draftActionClasses(r *request) error {
	suggestions, err := s.core.Authorization.Unnamed(r.ctx, r.actor)
	if err != nil {
		return err
	}
	var rules []permit.Rule
	classes := map[string]permit.Class{}
	for _, suggestion := range suggestions {
		chosen := r.FormValue(govern.SuggestionField(suggestion))
		switch {
		case chosen == "":
		case chosen == govern.ReadyMade:
			rules = append(rules, suggestion.Rules...)
		case suggestion.Command != "" || permit.IsPattern(suggestion.Action):
			rules = append(rules, suggestion.RuleFor(permit.Class(chosen)))
		default:
			classes[suggestion.Action] = permit.Class(chosen)
		}
	}

	changes := map[string]any{}
	if len(rules) > 0 {
		changes[policy.ActionRulesKey] = map[string]any{"add": rules}
	}
	if len(classes) > 0 {
		changes[policy.ActionClassesKey] = classes
	}
	if len(changes) == 0 {
		return r.refuse(fault.New(fault.Invalid, "choose a class for at least one action"), s.actionsPage)
	}
	return r.redirect(previewPath(r, changes), "")
}

func (s *server) callsPage(r *request) error {
	var filter permit.CallFilter
	var page listing.Request
	if err := r.readQuery(&filter, &page); err != nil {
		return err
	}
	agent, err := s.core.Agents.Get(r.ctx, r.actor, r.name())
	if err != nil {
		return err
	}
	calls, err := s.core.Authorization.Calls(r.ctx, r.actor, agent.Name, filter, page)
	return r.show(operate.Calls(agent, calls), err)
}

func (s *server) withdrawPermission(r *request) error {
	permission, err := s.core.Authorization.WithdrawPermission(r.ctx, r.actor, r.name(), r.id())
	message := "It has to ask again before it may " + permission.Deed() + "."
	return r.finish(err, s.permissionsPage, r.path("agents", r.name(), "permissions"), message)
}
