package release

import (
	"context"
	"errors"
	"fmt"

	"tenure/core/base"
	"tenure/core/roster"

	"github.com/riverqueue/river"

	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/store"
)

// triggerService is who asks for a run that no one person caused.
const triggerService = "Trigger service"

func (s Enrolments) workTrigger(ctx context.Context, job *river.Job[roster.TriggerJob]) error {
	workspace, err := base.WorkspaceOfJob(ctx, s.db, job.Args.Workspace)
	if fault.Is(err, fault.NotFound) { // the demo has been deleted
		return nil
	}
	if err != nil {
		return err
	}
	actor := auth.Service(workspace, job.Args.RequestedBy)
	actor.UserID = job.Args.RequesterID // so that they cannot also decide the run's escalation
	finish := func(tx *store.Tx, _ evaluation.Enrolment) (bool, error) { return tx.FinishJob(job.ID) }
	return s.fireAlone(ctx, actor, job.Args.Enrolment, job.Args.Trigger, job.Args.Note, finish)
}

type scheduleCheck struct{}

func (scheduleCheck) Kind() string { return "schedule_check" }

func (s Enrolments) runDueEverywhere(ctx context.Context, _ *river.Job[scheduleCheck]) error {
	return base.EachAwakeWorkspace(ctx, s.db, triggerService, func(actor auth.Actor) error { return s.RunDue(ctx, actor) })
}

// RunDue starts one run for each enrolment whose schedule has come round, however often it has and however many servers ask.
func (s Enrolments) RunDue(ctx context.Context, actor auth.Actor) error {
	enrolments, err := s.List(ctx, actor, evaluation.EnrolmentFilter{})
	for _, enrolment := range enrolments {
		if enrolment.IsDue(s.db.Now()) {
			note := "On the schedule " + string(enrolment.Schedule)
			err = errors.Join(err, s.fireAlone(ctx, actor, enrolment.ID, evaluation.OnSchedule, note, isDue))
		}
	}
	return err
}

// stillOwed says, under an enrolment's lock, that no server has fired a trigger yet.
type stillOwed func(*store.Tx, evaluation.Enrolment) (bool, error)

func isDue(tx *store.Tx, enrolment evaluation.Enrolment) (bool, error) {
	return enrolment.IsDue(tx.Now), nil
}

// fireAlone fires a trigger in a transaction of its own, unless the enrolment is gone or another server was first.
func (s Enrolments) fireAlone(
	ctx context.Context, actor auth.Actor, id int64, trigger evaluation.Trigger, note string, owed stillOwed,
) error {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Do(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) error {
		enrolment, err := tx.Enrolments().Lock(id)
		if err != nil || enrolment == nil {
			return err
		}
		first, err := owed(tx, *enrolment)
		if err != nil {
			return err
		}
		if !first {
			return nil
		}
		_, err = fire(tx, actor, *enrolment, trigger, note)
		return err
	})
}

// fire queues an enrolment's run. A run that cannot start is a result, kept with the enrolment and in the audit log.
func fire(
	tx *store.Tx, actor auth.Actor, enrolment evaluation.Enrolment, trigger evaluation.Trigger, note string,
) (firing evaluation.Firing, err error) {
	order := runOrder{Trigger: trigger, Note: note}
	if order.Suite, err = tx.Suites().Get(enrolment.Suite, 0); err != nil {
		return firing, err
	}
	if order.Agent, err = tx.Agents().Get(enrolment.Agent); err != nil {
		return firing, err
	}
	firing = evaluation.Firing{Suite: enrolment.Suite, Trigger: trigger, At: tx.Now}
	firing.Problem, err = obstacleTo(tx, enrolment, order)
	if err != nil {
		return firing, err
	}
	if firing.Problem == "" {
		firing.RunID, firing.Problem, err = tryRun(tx, actor, order)
		if err != nil {
			return firing, err
		}
	}

	// A schedule that keeps meeting one obstacle says so in the audit log only once.
	last := enrolment.LastTrigger
	repeated := trigger == evaluation.OnSchedule && last != nil && last.Trigger == trigger && last.Problem == firing.Problem
	if firing.Problem != "" && !repeated {
		summary := fmt.Sprintf("The %s trigger started no run of the suite %s: %s", trigger, enrolment.Suite, firing.Problem)
		if err := base.AuditAgent(tx, actor, order.Agent, "run.skipped", summary); err != nil {
			return firing, err
		}
	}
	return firing, tx.Enrolments().Record(enrolment.ID, firing)
}

// obstacleTo also keeps a schedule that is quicker than its runs from piling them up.
func obstacleTo(tx *store.Tx, enrolment evaluation.Enrolment, order runOrder) (string, error) {
	if problem := whyUncallable(order.Agent); problem != "" || order.Trigger != evaluation.OnSchedule {
		return problem, nil
	}
	running, err := tx.Enrolments().IsRunning(enrolment.ID)
	if err != nil {
		return "", err
	}
	if !running {
		return "", nil
	}
	return "the last scheduled run has not finished", nil
}

// whyUncallable is empty for an agent that a run can call.
func whyUncallable(agent fleet.Agent) string {
	switch {
	case agent.Status == fleet.Retired:
		return agent.Name + " is retired"
	case agent.EvaluationEndpoint == nil:
		return agent.Name + " has no evaluation endpoint"
	}
	return ""
}

// tryRun queues a run, or says why it was refused.
func tryRun(tx *store.Tx, actor auth.Actor, order runOrder) (id *int64, problem string, err error) {
	run, err := queueRun(tx, actor, order)
	if fault.Is(err, fault.Invalid) || fault.Is(err, fault.Conflict) || fault.Is(err, fault.TooLarge) {
		return nil, err.Error(), nil
	}
	return &run.ID, "", err
}
