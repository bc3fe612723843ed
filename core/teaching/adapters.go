package teaching

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"tenure/core/base"
	"tenure/core/roster"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/training"
	"tenure/store"
)

// selfHosted is the cost tier of a model on one's own server.
const selfHosted = 2

// AdapterRegistration makes an agent of an adapter that an OpenAI-compatible server has loaded.
type AdapterRegistration struct {
	URL          string       `json:"url" form:"url" doc:"The server's base address"`
	Model        string       `json:"model,omitempty" form:"model" doc:"The adapter's name there; that of the serving steps by default"`
	Secret       fleet.Secret `json:"secret,omitempty" form:"secret" writeOnly:"true"`
	SystemPrompt string       `json:"system_prompt,omitempty" form:"system_prompt"`
	Name         string       `json:"name,omitempty" form:"name" doc:"The new agent's; the model's by default"`
	BaseAgent    string       `json:"base_agent,omitempty" form:"base_agent" doc:"The agent that serves the base model, whose team, role and skills the adapter takes. By default NAME-base is registered, at the same address"`
	CostTier     *int         `json:"cost_tier,omitempty" form:"cost_tier" doc:"2 by default"`
}

// Register makes a new agent of a completed training's adapter, and names the base that it will be compared with.
func (s Trainings) Register(
	ctx context.Context, actor auth.Actor, id int64, given AdapterRegistration,
) (training.Training, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (t training.Training, err error) {
		if err := tx.Teams().LockOrgChart(); err != nil {
			return t, err
		}
		switch t, err = tx.Trainings().Get(id); {
		case err != nil:
			return t, err
		case t.Status != training.Completed:
			return t, fault.New(fault.Conflict, "training %d has made no adapter", id)
		case t.Agent != nil:
			return t, fault.New(fault.Conflict, "this adapter is already registered as %s", *t.Agent)
		}
		adapter, baseAgent, err := s.registerPair(tx, actor, t, given)
		if err != nil {
			return t, err
		}
		t.AgentID = &adapter.ID
		t.BaseAgentID = &baseAgent.ID
		if err := tx.Trainings().SaveAdapter(t); err != nil {
			return t, err
		}
		summary := fmt.Sprintf("Registered the adapter of training %d as %s, with %s as its base",
			id, adapter.Name, baseAgent.Name)
		return auditTraining(tx, actor, t, "training.registered", summary)
	})
}

func (s Trainings) registerPair(
	tx *store.Tx, actor auth.Actor, t training.Training, given AdapterRegistration,
) (adapter, baseAgent fleet.Agent, err error) {
	model := cmp.Or(strings.TrimSpace(given.Model), t.ModelName())
	name := cmp.Or(strings.TrimSpace(given.Name), model)
	tier := cmp.Or(given.CostTier, new(selfHosted))
	register := func(name, model string, patch roster.AgentPatch) (fleet.Agent, error) {
		if err := fleet.CheckName("name", name); err != nil {
			return fleet.Agent{}, err
		}
		found, err := tx.Agents().Find(name)
		if err != nil {
			return fleet.Agent{}, err
		}
		if found != nil {
			return fleet.Agent{}, base.CreateOnly.Check("agent", name, true)
		}
		agent, err := roster.RegisterAgent(tx, actor, name, patch)
		if err != nil {
			return fleet.Agent{}, err
		}
		endpoint := fleet.Endpoint{
			Kind:         fleet.OpenAIEndpoint,
			URL:          given.URL,
			Model:        model,
			Secret:       given.Secret,
			SystemPrompt: given.SystemPrompt,
		}
		err = roster.SaveEndpoints(tx, s.outbound, actor, &agent, &endpoint, nil)
		return agent, err
	}
	if err := fleet.CheckLabel("base_agent", given.BaseAgent); err != nil {
		return adapter, baseAgent, err
	}
	if given.BaseAgent == "" {
		baseAgent, err = register(name+"-base", t.BaseModel, roster.AgentPatch{CostTier: tier})
	} else {
		baseAgent, err = tx.Agents().Get(given.BaseAgent)
	}
	if err != nil {
		return adapter, baseAgent, err
	}
	if baseAgent.Endpoint == nil {
		return adapter, baseAgent, fault.InField("base_agent", "needs an endpoint for tasks, to be benchmarked")
	}
	if model == t.BaseModel || model == baseAgent.Endpoint.Model {
		return adapter, baseAgent, fault.InField(
			"model", "must be the adapter's own name; under its base's, the server would leave its weights out",
		)
	}
	adapter, err = register(
		name, model, roster.AgentPatch{CostTier: tier, Team: &baseAgent.Team, Role: &baseAgent.Role, Skills: baseAgent.Skills},
	)
	return adapter, baseAgent, err
}
