package api

import (
	"context"

	"tenure/core/access"
	"tenure/core/base"
	"tenure/core/rules/auth"
	"tenure/core/rules/listing"
	"tenure/core/rules/webhook"
)

func (s *server) webhookRoutes() {
	serve(s, "GET /webhooks", "List webhooks", inPages(s.core.Webhooks.List))
	serve(s, "PUT /webhooks/{name}", "Save a webhook", s.putWebhook)
	serveEmpty(s, "DELETE /webhooks/{name}", "Delete a webhook", onlyName(s.core.Webhooks.Delete))
	serve(s, "POST /webhooks/{name}/test", "Send a webhook a test", byName(s.core.Webhooks.Test))
	serve(s, "GET /deliveries", "List deliveries to webhooks", s.listDeliveries)
	serve(s, "POST /deliveries/{id}/resend", "Send a delivery again", byNumber(s.core.Webhooks.Resend))
}

func (s *server) putWebhook(ctx context.Context, actor auth.Actor, in *struct {
	Named
	Body webhook.Settings
}) (access.SavedWebhook, error) {
	return s.core.Webhooks.Save(ctx, actor, base.CreateOrChange, in.Name, in.Body)
}

func (s *server) listDeliveries(ctx context.Context, actor auth.Actor, in *struct {
	webhook.Filter
	listing.Request
}) (listing.Page[webhook.Delivery], error) {
	return s.core.Webhooks.Deliveries(ctx, actor, in.Filter, in.Request)
}
