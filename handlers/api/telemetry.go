package api

import (
	"context"

	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
)

func (s *server) telemetryRoutes() {
	serve(s, "POST /agents/{name}/episodes/{id}/outcome", "Give an episode an outcome, or other values that it lacks",
		func(ctx context.Context, actor auth.Actor, in *episodeChange[fleet.LateOutcome]) (fleet.Judgement, error) {
			return s.core.Episodes.AttachOutcome(ctx, actor, in.Name, in.ID, in.Body)
		})
	serve(s, "GET /connection", "Get the latest OpenTelemetry traces", withoutInput(s.core.Connections.OTLP))
	serve(s, "GET /agents/{name}/connection", "Get whether an agent's episodes arrive", byName(s.core.Connections.Agent))
	serve(s, "GET /unmatched-spans", "List unmatched spans", byPage(s.core.Telemetry.Unmatched))
	serve(s, "GET /agent-spans", "List the spans that are treated as agents", byPage(s.core.Telemetry.AgentSpans))
	serve(s, "POST /agent-spans", "Treat a span as an agent", withBody(s.core.Telemetry.SetAgentSpan))
	serveEmpty(s, "DELETE /agent-spans/{id}", "Stop treating a span as an agent", onlyNumber(s.core.Telemetry.RemoveAgentSpan))
	serve(s, "GET /evaluation-mappings", "List mappings of evaluation results", byPage(s.core.Telemetry.Mappings))
	serve(s, "POST /evaluation-mappings", "Add or replace a mapping of evaluation results", withBody(s.core.Telemetry.SetMapping))
	serveEmpty(s, "DELETE /evaluation-mappings/{id}", "Remove a mapping of evaluation results",
		onlyNumber(s.core.Telemetry.RemoveMapping))
}
