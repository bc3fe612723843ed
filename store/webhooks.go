package store

import (
	"fmt"
	"time"

	"tenure/core/rules/listing"
	"tenure/core/rules/webhook"
)

// Webhooks reads and writes webhooks, their deliveries, and the conditions that have been announced.
type Webhooks struct{ tx *Tx }

// Webhooks returns the queries on webhooks.
func (tx *Tx) Webhooks() Webhooks { return Webhooks{tx} }

const (
	selectWebhooks = `SELECT id, name, origin, address, key, format, topics, paused, created_at, ` + issuerColumns + `
		FROM webhooks t WHERE workspace_id = $1`
	deliveryColumns = `d.id, w.name AS webhook, d.message_id, d.event, d.status, d.attempts`
	deliverySource  = `deliveries d JOIN webhooks w ON w.id = d.webhook_id WHERE d.workspace_id = $1`
)

// All lists the webhooks by name.
func (s Webhooks) All() ([]webhook.Webhook, error) {
	return list[webhook.Webhook](s.tx, selectWebhooks+` ORDER BY name`)
}

// IssuedBy lists the webhooks whose address a person chose.
func (s Webhooks) IssuedBy(userID int64) ([]webhook.Webhook, error) {
	return list[webhook.Webhook](s.tx, selectWebhooks+` AND issuer_id = $2 ORDER BY name`, userID)
}

// Get returns the webhook with the name.
func (s Webhooks) Get(name string) (webhook.Webhook, error) {
	return get[webhook.Webhook](s.tx, fmt.Sprintf("webhook %q", name), selectWebhooks+` AND name = $2`, name)
}

// Save creates or replaces the webhook of that name.
func (s Webhooks) Save(hook webhook.Webhook) error {
	return s.tx.exec(`
		INSERT INTO webhooks (workspace_id, name, origin, address, key, format, topics, paused, created_at, issuer_id)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
		ON CONFLICT (workspace_id, name) DO UPDATE
		SET origin = $3, address = $4, key = $5, format = $6, topics = $7, paused = $8, issuer_id = $10`,
		hook.Name, hook.Origin, string(hook.Address), string(hook.Key), hook.Format, jsonb{hook.Topics}, hook.Paused, s.tx.Now,
		hook.IssuerID)
}

// Pause stops a webhook, and reports whether it was going.
func (s Webhooks) Pause(id int64) (bool, error) {
	return s.tx.affectsAny(`UPDATE webhooks SET paused = true WHERE workspace_id = $1 AND id = $2 AND NOT paused`, id)
}

// Delete removes a webhook with its deliveries.
func (s Webhooks) Delete(name string) error {
	return s.tx.change(fmt.Sprintf("webhook %q", name), `DELETE FROM webhooks WHERE workspace_id = $1 AND name = $2`, name)
}

// Publish adds a delivery for each webhook that asks for the topic, and returns their ids.
func (s Webhooks) Publish(topic webhook.Topic, event webhook.Event) ([]int64, error) {
	return s.add(event, `topics ? $4 AND NOT paused`, topic)
}

// Address adds a delivery for one webhook.
func (s Webhooks) Address(name string, event webhook.Event) (webhook.Delivery, error) {
	ids, err := s.add(event, `name = $4`, name)
	if err != nil {
		return webhook.Delivery{}, err
	}
	if len(ids) == 0 {
		return webhook.Delivery{}, notFound(fmt.Sprintf("webhook %q", name))
	}
	return s.Delivery(ids[0])
}

// add locks the webhooks, so that deleting one meanwhile cannot fail the action that is being announced.
func (s Webhooks) add(event webhook.Event, which string, arg any) ([]int64, error) {
	return list[int64](s.tx, `
		INSERT INTO deliveries (workspace_id, webhook_id, event, created_at)
		SELECT $1, id, $2, $3 FROM webhooks WHERE workspace_id = $1 AND `+which+` FOR KEY SHARE RETURNING id`,
		jsonb{event}, s.tx.Now, arg)
}

// Delivery returns one delivery.
func (s Webhooks) Delivery(id int64) (webhook.Delivery, error) {
	return get[webhook.Delivery](s.tx, "such delivery", `SELECT `+deliveryColumns+` FROM `+deliverySource+` AND d.id = $2`, id)
}

// OriginOf returns the scheme and host that a delivery goes to.
func (s Webhooks) OriginOf(deliveryID int64) (string, error) {
	return get[string](s.tx, "such delivery", `SELECT w.origin FROM `+deliverySource+` AND d.id = $2`, deliveryID)
}

// Record stores a delivery's status and attempts. One that has arrived stays so.
func (s Webhooks) Record(delivery webhook.Delivery) error {
	return s.tx.exec(`
		UPDATE deliveries SET status = $3, attempts = $4 WHERE workspace_id = $1 AND id = $2 AND status <> 'delivered'`,
		delivery.ID, delivery.Status, jsonb{delivery.Attempts})
}

// Deliveries returns a page of the log, newest first.
func (s Webhooks) Deliveries(filter webhook.Filter, page listing.Request) (listing.Page[webhook.Delivery], error) {
	var where conditions
	where.andIf(filter.Webhook != "", `w.name = ?`, filter.Webhook)
	where.andIf(filter.Status != "", `d.status = ?`, filter.Status)
	idOf := func(d webhook.Delivery) int64 { return d.ID }
	return newestFirst(s.tx, page, idOf, "d.id", deliveryColumns, deliverySource+where.sql, where.args...)
}

// ForgetDeliveries removes the deliveries from before a moment.
func (s Webhooks) ForgetDeliveries(before time.Time) error {
	return s.tx.exec(`DELETE FROM deliveries WHERE workspace_id = $1 AND created_at < $2`, before)
}

// SetAlert stores whether a condition holds, and reports whether that is news.
func (s Webhooks) SetAlert(condition string, holds bool) (bool, error) {
	query := `DELETE FROM alerts WHERE workspace_id = $1 AND condition = $2`
	if holds {
		query = `INSERT INTO alerts (workspace_id, condition) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	}
	return s.tx.affectsAny(query, condition)
}
