package roster

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"tenure/core/base"

	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/store"
)

// SaveEndpoints changes those of a locked agent's endpoints that are not nil. One with an empty address is removed.
func SaveEndpoints(
	tx *store.Tx, client *outbound.Client, actor auth.Actor, agent *fleet.Agent, endpoint, evaluationEndpoint *fleet.Endpoint,
) error {
	save := func(name string, stored **fleet.Endpoint, given *fleet.Endpoint) error {
		if given == nil {
			return nil
		}
		fresh, err := SealEndpoint(client, *stored, *given)
		if err != nil || reflect.DeepEqual(fresh, *stored) {
			return err
		}
		verb := "Set"
		*stored = fresh
		if fresh == nil {
			verb = "Removed"
		}
		if err := tx.Agents().UpdateEndpoints(*agent); err != nil {
			return err
		}
		return tx.Audit().Append(actor, auth.AuditEntry{
			Action:  "agent.endpoint_changed",
			AgentID: &agent.ID,
			Summary: fmt.Sprintf("%s the %s of %s", verb, name, agent.Name),
			Details: fresh,
		})
	}
	served := ServedAs(*agent)
	if err := save("endpoint", &agent.Endpoint, endpoint); err != nil {
		return err
	}
	if !ServedAs(*agent).AnswersLike(served) {
		if err := withdrawChanged(tx, actor, *agent); err != nil {
			return err
		}
	}
	return save("evaluation endpoint", &agent.EvaluationEndpoint, evaluationEndpoint)
}

// SealEndpoint returns an endpoint as it is stored, or nil for one that is being removed. One without a kind changes only the parts that it gives.
func SealEndpoint(client *outbound.Client, stored *fleet.Endpoint, given fleet.Endpoint) (*fleet.Endpoint, error) {
	given.URL = strings.TrimSpace(given.URL)
	given.Model = strings.TrimSpace(given.Model)
	given.SystemPrompt = strings.TrimSpace(strings.ReplaceAll(given.SystemPrompt, "\r\n", "\n")) // as a browser sends it
	given.ResponsePath = strings.TrimSpace(given.ResponsePath)
	given.ToolCallsPath = strings.TrimSpace(given.ToolCallsPath)
	if given.URL == "" && given.Model == "" && given.Secret == "" {
		return nil, nil
	}
	if given.Kind == "" && stored != nil {
		given = completed(given, *stored)
	}
	given.Kind = cmp.Or(given.Kind, fleet.HTTPEndpoint)
	sealed, err := client.Reseal(stored, given)
	return &sealed, err
}

// completed takes from the stored endpoint each part that the given one leaves out, but for its address and its secret.
func completed(given, stored fleet.Endpoint) fleet.Endpoint {
	given.Kind = stored.Kind
	given.Model = cmp.Or(given.Model, stored.Model)
	given.SystemPrompt = cmp.Or(given.SystemPrompt, stored.SystemPrompt)
	given.MaxConcurrency = cmp.Or(given.MaxConcurrency, stored.MaxConcurrency)
	given.ResponsePath = cmp.Or(given.ResponsePath, stored.ResponsePath)
	given.ToolCallsPath = cmp.Or(given.ToolCallsPath, stored.ToolCallsPath)
	if given.Headers == nil {
		given.Headers = stored.Headers
	}
	if given.RequestTemplate == nil {
		given.RequestTemplate = stored.RequestTemplate
	}
	return given
}

// ServedAs is the part of an agent's endpoint that decides its answers. Its server may move.
func ServedAs(agent fleet.Agent) fleet.Endpoint {
	if agent.Endpoint == nil {
		return fleet.Endpoint{}
	}
	return fleet.Endpoint{Model: agent.Endpoint.Model, SystemPrompt: agent.Endpoint.SystemPrompt}
}

// withdrawChanged ends the preference for an agent that no longer serves what its reviewer adopted.
func withdrawChanged(tx *store.Tx, actor auth.Actor, agent fleet.Agent) error {
	domains, err := tx.Trainings().WithdrawAgent(agent.ID)
	if err != nil || len(domains) == 0 {
		return err
	}
	summary := fmt.Sprintf("%s is no longer preferred for %s, since its model or system prompt changed", agent.Name, domains[0])
	return base.AuditAgent(tx, actor, agent, "training.withdrawn", summary)
}
