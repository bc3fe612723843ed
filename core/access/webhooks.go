package access

import (
	"context"
	"fmt"
	"strings"

	"tenure/core/base"

	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/listing"
	"tenure/core/rules/webhook"
	"tenure/store"
)

// maxWebhooks bounds the deliveries that one event adds to its transaction.
const maxWebhooks = 50

// testEvent is the one event that no job tries again.
const testEvent = "webhook.test"

// Webhooks tells other systems what happens in a workspace.
type Webhooks struct {
	db        *store.DB
	outbound  *outbound.Client
	publicURL string
}

// NewWebhooks returns the service over a database.
func NewWebhooks(db *store.DB, client *outbound.Client, publicURL string) Webhooks {
	return Webhooks{db: db, outbound: client, publicURL: publicURL}
}

// SavedWebhook is a webhook as saving it returns it.
type SavedWebhook struct {
	webhook.Webhook
	Secret string `json:"secret,omitempty" doc:"The signing key. It is shown once: when the webhook is new, or moves to another host"`
}

// Save creates a webhook, or changes the settings given.
func (s Webhooks) Save(
	ctx context.Context, actor auth.Actor, intent base.Intent, name string, settings webhook.Settings,
) (SavedWebhook, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (saved SavedWebhook, err error) {
		if err := holdIssuer(tx, actor); err != nil {
			return saved, err
		}
		if saved.Webhook, err = claimWebhook(tx, intent, name); err != nil {
			return saved, err
		}
		if err := saved.Apply(settings); err != nil {
			return saved, err
		}
		if address := strings.TrimSpace(settings.URL); address != "" || saved.ID == 0 {
			if saved.Secret, err = s.outbound.SealWebhook(&saved.Webhook, address); err != nil {
				return saved, err
			}
			saved.IssuerID = actor.UserID
		}
		if err := tx.Webhooks().Save(saved.Webhook); err != nil {
			return saved, err
		}
		if saved.Webhook, err = tx.Webhooks().Get(name); err != nil {
			return saved, err
		}
		summary := fmt.Sprintf("Saved the webhook %s, at %s", name, saved.Origin)
		return saved, tx.Audit().Append(actor, auth.AuditEntry{Action: "webhook.saved", Summary: summary, Details: saved.Webhook})
	})
}

// claimWebhook returns the webhook of a name, or a new one without an id.
func claimWebhook(tx *store.Tx, intent base.Intent, name string) (webhook.Webhook, error) {
	if err := tx.Teams().LockOrgChart(); err != nil {
		return webhook.Webhook{}, err
	}
	hook, err := tx.Webhooks().Get(name)
	if err == nil && intent == base.CreateOnly {
		return hook, fault.InField("name", "is taken by another webhook")
	}
	if !fault.Is(err, fault.NotFound) || intent == base.ChangeOnly {
		return hook, err
	}
	all, err := tx.Webhooks().All()
	if err != nil {
		return hook, err
	}
	if len(all) >= maxWebhooks {
		return hook, fault.New(fault.TooLarge, "the workspace is at its limit of %d webhooks", maxWebhooks)
	}
	return webhook.Webhook{Name: name, CreatedAt: tx.Now}, nil
}

// Delete removes a webhook with its log.
func (s Webhooks) Delete(ctx context.Context, actor auth.Actor, name string) error {
	return base.Do(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) error {
		if err := tx.Webhooks().Delete(name); err != nil {
			return err
		}
		return base.Audit(tx, actor, "webhook.deleted", "Deleted the webhook "+name)
	})
}

// List returns every webhook.
func (s Webhooks) List(ctx context.Context, actor auth.Actor) ([]webhook.Webhook, error) {
	return base.ReadIf(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) ([]webhook.Webhook, error) {
		return tx.Webhooks().All()
	})
}

// Deliveries returns a page of the log.
func (s Webhooks) Deliveries(
	ctx context.Context, actor auth.Actor, filter webhook.Filter, page listing.Request,
) (listing.Page[webhook.Delivery], error) {
	return base.ReadIf(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (listing.Page[webhook.Delivery], error) {
		return tx.Webhooks().Deliveries(filter, page)
	})
}

// CountMessages counts the deliveries that Delete would take along.
func (s Webhooks) CountMessages(ctx context.Context, actor auth.Actor, name string) (int, error) {
	return base.ReadIf(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (int, error) {
		return tx.Webhooks().CountMessages(name)
	})
}

// Test sends a test message now, once, even to a paused webhook. One that fails is a result.
func (s Webhooks) Test(ctx context.Context, actor auth.Actor, name string) (webhook.Delivery, error) {
	delivery, err := base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (webhook.Delivery, error) {
		entry := auth.AuditEntry{Action: testEvent, Summary: "This is a test from Tenure."}
		return tx.Webhooks().Address(name, base.NewEvent(tx, actor, entry, webhook.EventData{URL: "/webhooks"}))
	})
	if err != nil {
		return delivery, err
	}
	return s.attempt(context.WithoutCancel(ctx), actor, delivery.ID, true)
}

// Resend tries a delivery now, once more, under the same message id.
func (s Webhooks) Resend(ctx context.Context, actor auth.Actor, id int64) (webhook.Delivery, error) {
	if err := actor.Require(auth.Operate); err != nil {
		return webhook.Delivery{}, err
	}
	return s.attempt(context.WithoutCancel(ctx), actor, id, true)
}
