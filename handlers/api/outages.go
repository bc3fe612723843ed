package api

import (
	"context"

	"tenure/core/retire"
	"tenure/core/rules/auth"
)

func (s *server) outageRoutes() {
	serve(s, "GET /outages", "List outages", byPage(s.core.Outages.List))
	serve(s, "POST /outages", "Mark an outage", withBody(s.core.Outages.Mark))
	serve(s, "POST /outages/{id}/end", "End an outage", s.endOutage)
	serve(s, "POST /outages/{id}/withdraw", "Withdraw an outage", byNumber(s.core.Outages.Withdraw))
	serveEmpty(s, "POST /outage-suggestions/{id}/dismiss", "Dismiss a suggested outage", onlyNumber(s.core.Outages.Dismiss))
}

func (s *server) endOutage(ctx context.Context, actor auth.Actor, in *struct {
	Numbered
	Body *struct {
		To string `json:"to,omitempty" doc:"Now by default"`
	}
}) (retire.OutageChange, error) {
	return s.core.Outages.End(ctx, actor, in.ID, orZero(in.Body).To)
}
