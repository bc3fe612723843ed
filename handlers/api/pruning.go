package api

import (
	"context"

	"tenure/core/retire"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
)

func (s *server) pruningRoutes() {
	serve(s, "POST /pruning/scan", "Scan for agents to retire", s.scan)
	serve(s, "GET /pruning/recommendations", "List what the last scan found", s.recommendations)
	serve(s, "GET /pruning/savings", "Add up what pruning has saved", withoutInput(s.core.Pruning.Savings))
	serve(s, "GET /agents/{name}/offboarding", "Get the steps and the effect of an agent's retirement",
		byName(s.core.Pruning.Offboarding))
	serve(s, "GET /agents/{name}/pruning", "Assess an agent for pruning", byName(s.core.Pruning.Assess))
	serve(s, "POST /agents/{name}/prune", "Ask to retire an agent", reasoned(s.core.Pruning.Request))
	serve(s, "PUT /agents/{name}/exemption", "Exempt an agent from pruning", s.exempt)
}

func (s *server) scan(ctx context.Context, actor auth.Actor, in *struct {
	Limit int `query:"limit" minimum:"1" maximum:"1000" default:"1000" doc:"The findings in the reply; its next_cursor is for /pruning/recommendations"`
}) (retire.Recommendations, error) {
	if err := s.core.Pruning.Scan(ctx, actor); err != nil {
		return retire.Recommendations{}, err
	}
	return s.core.Pruning.Findings(ctx, actor, "", listing.Request{Limit: in.Limit})
}

func (s *server) recommendations(ctx context.Context, actor auth.Actor, in *struct {
	Team string `query:"team"`
	listing.Request
}) (retire.Recommendations, error) {
	return s.core.Pruning.Findings(ctx, actor, in.Team, in.Request)
}

func (s *server) exempt(ctx context.Context, actor auth.Actor, in *struct {
	Named
	Body struct {
		Until string `json:"until" doc:"The last exempt day, as 2026-03-31; empty ends the exemption"`
	}
}) (fleet.Agent, error) {
	return s.core.Pruning.Exempt(ctx, actor, in.Name, in.Body.Until)
}
