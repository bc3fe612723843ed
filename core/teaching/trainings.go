package teaching

import (
	"context"
	"fmt"
	"sync"
	"time"

	"tenure/core/base"

	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/listing"
	"tenure/core/rules/stats"
	"tenure/core/rules/training"
	"tenure/store"
)

// Trainer makes adapters.
type Trainer interface {
	// Check returns a fault that says what to install, if a training could not start.
	Check(context.Context) error
	// Train returns the folder of the adapter.
	Train(context.Context, training.Job) (string, error)
}

// Trainings makes LoRA adapters from a domain's good work, and takes them as far as adoption.
type Trainings struct {
	db       *store.DB
	outbound *outbound.Client
	trainer  Trainer
	checked  *trainerCheck
}

// trainerCheck is the last answer of a trainer's Check.
type trainerCheck struct {
	sync.Mutex
	at  time.Time
	err error
}

// NewTrainings returns the service over a database.
func NewTrainings(db *store.DB, client *outbound.Client, trainer Trainer) Trainings {
	return Trainings{db: db, outbound: client, trainer: trainer, checked: &trainerCheck{}}
}

// Ready returns a Conflict fault that says what to install, if this server cannot train.
// Finding out starts Python, so an answer stands for a minute.
func (s Trainings) Ready(ctx context.Context, actor auth.Actor) error {
	if err := actor.Require(auth.Operate); err != nil {
		return err
	}
	s.checked.Lock()
	defer s.checked.Unlock()
	if time.Since(s.checked.at) > time.Minute {
		s.checked.err = s.trainer.Check(context.WithoutCancel(ctx)) // a visitor who leaves must not spoil it for the next
		s.checked.at = time.Now()
	}
	return s.checked.err
}

// Start queues a training. With too few episodes, it is stored as skipped.
func (s Trainings) Start(ctx context.Context, actor auth.Actor, given training.TrainingRequest) (training.Training, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	unready := s.Ready(ctx, actor) // it starts a process, so it stays out of the transaction
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (t training.Training, err error) {
		if t, err = planTraining(tx, actor, given); err != nil {
			return t, err
		}
		summary := fmt.Sprintf("Asked for an adapter for %s on %s", t.Domain, t.BaseModel)
		if t.Status == training.Queued && unready != nil {
			return t, unready
		}
		t.ID, err = tx.Trainings().Create(t)
		if err != nil {
			return t, err
		}
		if t.Status == training.Queued {
			if err := tx.Enqueue(trainingJob{Workspace: tx.Workspace.ID, Training: t.ID}, nil); err != nil {
				return t, err
			}
		}
		return auditTraining(tx, actor, t, "training."+string(t.Status), base.WithReason(summary, t.Reason))
	})
}

func planTraining(tx *store.Tx, actor auth.Actor, given training.TrainingRequest) (t training.Training, err error) {
	t = training.Training{Status: training.Queued, RequestedBy: actor.Name}
	if t.TrainingRequest, err = given.Checked(); err != nil {
		return t, err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return t, err
	}
	seqs, err := tx.Lessons(t.Domain, current.Settings).PairSeqs()
	if err != nil {
		return t, err
	}
	t.Pairs = len(seqs)
	if t.Pairs < current.TrainingPairs {
		t.Status = training.Skipped
		t.FinishedAt = &tx.Now
		t.Reason = fmt.Sprintf("training takes %s with a prompt, a response and a task score of %g or more, and %s has %d",
			stats.Plural(current.TrainingPairs, "episode"), current.LessonScore, t.Domain, t.Pairs)
	}
	if err := tx.Teams().LockOrgChart(); err != nil {
		return t, err
	}
	open, err := tx.Trainings().OpenIn(t.Domain)
	if err != nil {
		return t, err
	}
	if open != nil {
		err = fault.New(fault.Conflict, "training %d, for the same task type, has not ended yet", *open)
	}
	return t, err
}

// auditTraining appends an entry about a training, and returns the training as it is stored.
func auditTraining(tx *store.Tx, actor auth.Actor, t training.Training, action, summary string) (training.Training, error) {
	if err := tx.Audit().Append(actor, auth.AuditEntry{Action: action, Summary: summary, AgentID: t.AgentID}); err != nil {
		return t, err
	}
	return tx.Trainings().Get(t.ID)
}

// Cancel ends a training. Its process is killed within about a second.
func (s Trainings) Cancel(ctx context.Context, actor auth.Actor, id int64) (training.Training, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (training.Training, error) {
		t, err := tx.Trainings().Get(id)
		if err != nil {
			return t, err
		}
		ended, err := tx.Trainings().End(id, training.Cancelled, actor.Name+" cancelled it", "")
		if err != nil {
			return t, err
		}
		if !ended {
			return t, fault.New(fault.Conflict, "training %d has already ended", id)
		}
		return auditTraining(tx, actor, t, "training.cancelled", fmt.Sprintf("Cancelled training %d, for %s", id, t.Domain))
	})
}

// List returns a page of trainings without their output, newest first.
func (s Trainings) List(ctx context.Context, actor auth.Actor, page listing.Request) (listing.Page[training.Training], error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (listing.Page[training.Training], error) {
		return tx.Trainings().List(page)
	})
}
