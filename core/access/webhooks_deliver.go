package access

import (
	"context"
	"errors"
	"net/http"
	"time"

	"tenure/core/base"

	"github.com/riverqueue/river"

	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/webhook"
	"tenure/store"
)

const deliveryLogDays = 30

var webhookQueueConfig = river.QueueConfig{MaxWorkers: base.WorkersWithTurns}

type deliveryWorker struct {
	river.WorkerDefaults[base.DeliveryJob]
	webhooks Webhooks
	turns    base.Turns
}

func (*deliveryWorker) Timeout(*river.Job[base.DeliveryJob]) time.Duration {
	return 2 * outbound.WebhookTimeout
}

// Work snoozes after a failed attempt. River's own retries are left for faults of the server, which must not use up the receiver's.
func (w *deliveryWorker) Work(ctx context.Context, job *river.Job[base.DeliveryJob]) error {
	err := w.deliver(ctx, job.Args)
	if fault.Is(err, fault.NotFound) { // the webhook or its workspace was deleted
		return nil
	}
	return err
}

func (w *deliveryWorker) deliver(ctx context.Context, job base.DeliveryJob) error {
	workspace, err := base.WorkspaceOfJob(ctx, w.webhooks.db, job.Workspace)
	if err != nil {
		return err
	}
	origin, err := base.InTransaction(ctx, w.webhooks.db.FastRead, workspace, func(tx *store.Tx) (string, error) {
		return tx.Webhooks().OriginOf(job.Delivery)
	})
	if err != nil {
		return err
	}
	endTurn, err := w.turns.Take(ctx, workspace.Slug+" "+origin) // a receiver that hangs holds up only its own deliveries
	if err != nil {
		return err
	}
	defer endTurn()
	delivery, err := w.webhooks.attempt(ctx, auth.Service(workspace, "Webhooks"), job.Delivery, false)
	if err != nil {
		return err
	}
	if delivery.Status == webhook.Pending {
		return river.JobSnooze(webhook.RetryDelays[len(delivery.Attempts)-1])
	}
	return nil
}

// attempt posts a delivery and records how that went. An attempt by hand is made even when the webhook is paused.
func (s Webhooks) attempt(ctx context.Context, actor auth.Actor, id int64, byHand bool) (delivery webhook.Delivery, err error) {
	var hook webhook.Webhook
	err = s.db.Read(ctx, actor.Workspace, func(tx *store.Tx) (err error) {
		delivery, err = tx.Webhooks().Delivery(id)
		if err != nil {
			return err
		}
		hook, err = tx.Webhooks().Get(delivery.Webhook)
		return err
	})
	if err != nil || delivery.Status == webhook.Delivered || (delivery.Status == webhook.Failed && !byHand) {
		return delivery, err
	}
	attempt := webhook.Attempt{At: s.db.Now(), Problem: "the webhook is paused"}
	if byHand || !hook.Paused {
		if attempt, err = s.post(ctx, actor.Workspace, hook, delivery); err != nil {
			return delivery, err
		}
	}
	gone := attempt.StatusCode != nil && *attempt.StatusCode == http.StatusGone
	delivery.Record(attempt, delivery.Event.Type == testEvent || gone || hook.Paused)
	return delivery, s.db.Write(ctx, actor.Workspace, func(tx *store.Tx) error {
		if err := tx.Webhooks().Record(delivery); err != nil {
			return err
		}
		if !gone {
			return nil
		}
		paused, err := tx.Webhooks().Pause(hook.ID)
		if err != nil {
			return err
		}
		if !paused {
			return nil
		}
		return base.Audit(tx, actor, "webhook.paused", "Paused the webhook "+hook.Name+", whose address answered 410 Gone")
	})
}

func (s Webhooks) post(
	ctx context.Context, workspace auth.Workspace, hook webhook.Webhook, delivery webhook.Delivery,
) (webhook.Attempt, error) {
	attempt := webhook.Attempt{At: s.db.Now()}
	body, err := delivery.Event.Body(hook.Format, s.publicURL+"/w/"+workspace.Slug)
	if err != nil {
		return attempt, err
	}
	status, err := s.outbound.Deliver(ctx, hook, delivery.MessageID, body)
	if status != 0 {
		attempt.StatusCode = &status
	}
	if failure, ok := errors.AsType[*outbound.Failure](err); ok {
		attempt.Problem = failure.Message
		err = nil
	}
	return attempt, err
}

type deliveryClearing struct{}

func (deliveryClearing) Kind() string { return "delivery_clearing" }

func (s Webhooks) clearEverywhere(ctx context.Context, _ *river.Job[deliveryClearing]) error {
	return base.EachWorkspace(ctx, s.db, "Webhooks", func(actor auth.Actor) error {
		return s.db.Write(ctx, actor.Workspace, func(tx *store.Tx) error {
			return tx.Webhooks().ForgetDeliveries(tx.Now.AddDate(0, 0, -deliveryLogDays))
		})
	})
}
