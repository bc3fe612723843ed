package tasks

import (
	"context"
	"fmt"
	"slices"

	"tenure/core/base"
	"tenure/core/dispatch"

	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/director"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/core/rules/policy"
	"tenure/core/rules/routing"
	"tenure/store"
)

// Director gives tasks to agents, checks their answers, and stores the episodes.
type Director struct {
	db       *store.DB
	outbound *outbound.Client
}

// NewDirector returns the service over a database.
func NewDirector(db *store.DB, client *outbound.Client) Director {
	return Director{db: db, outbound: client}
}

// Submit routes a task and queues it. One that no agent can take is stored as blocked.
func (s Director) Submit(ctx context.Context, actor auth.Actor, brief director.Brief) (director.Task, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (director.Task, error) {
		return submit(tx, actor, brief)
	})
}

func submit(tx *store.Tx, actor auth.Actor, brief director.Brief) (director.Task, error) {
	if brief.Team != "" && fleet.CheckLabel("team", brief.Team) == nil {
		if _, err := tx.Teams().Get(brief.Team); err != nil {
			return director.Task{}, err
		}
	}
	tasks, err := dispatch.QueueTasks(tx, actor, []director.Task{{Brief: brief}})
	if err != nil {
		return director.Task{}, err
	}
	return auditTask(
		tx, actor, tasks[0], "task.submitted", base.WithReason(fmt.Sprintf("Submitted task %d", tasks[0].ID), tasks[0].Reason),
	)
}

// auditTask appends an entry about a task's agent, and returns the task as it is stored.
func auditTask(tx *store.Tx, actor auth.Actor, task director.Task, action, summary string) (director.Task, error) {
	if err := tx.Audit().Append(actor, auth.AuditEntry{Action: action, Summary: summary, AgentID: task.AgentID}); err != nil {
		return task, err
	}
	return tx.Tasks().Get(task.ID)
}

// Retry routes a blocked task again, or submits the brief of a failed or cancelled one as a new task.
// It goes to the named agent, or without a name to whichever routing chooses.
func (s Director) Retry(ctx context.Context, actor auth.Actor, id int64, agent string) (director.Task, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (director.Task, error) {
		task, err := lockLoneTask(tx, id)
		if err != nil {
			return task, err
		}
		if task.IsOpen() || task.Status == director.Completed {
			return task, fault.New(fault.Conflict, "task %d is %s, so it cannot be sent again", id, task.Status)
		}
		task.Brief.Agent = agent
		task.Agent = nil
		if task.Status != director.Blocked {
			return submit(tx, actor, task.Brief)
		}
		if err := dispatch.CheckPinned(tx, agent); err != nil {
			return task, err
		}
		tasks := []director.Task{task}
		if err := dispatch.Reroute(tx, tasks); err != nil {
			return task, err
		}
		return auditTask(
			tx, actor, tasks[0], "task.routed", base.WithReason(fmt.Sprintf("Routed task %d again", id), tasks[0].Reason),
		)
	})
}

// Cancel ends a task that is open or blocked. A call in progress is cut off within a second.
func (s Director) Cancel(ctx context.Context, actor auth.Actor, id int64) (director.Task, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (director.Task, error) {
		task, err := lockLoneTask(tx, id)
		if err != nil {
			return task, err
		}
		if !task.IsOpen() && task.Status != director.Blocked {
			return task, fault.New(fault.Conflict, "task %d has already ended", id)
		}
		if err := cancelTasks(tx, actor, []director.Task{task}); err != nil {
			return task, err
		}
		return auditTask(tx, actor, task, "task.cancelled", fmt.Sprintf("Cancelled task %d", id))
	})
}

// lockLoneTask refuses a task of a group, which is started and cancelled as a whole.
func lockLoneTask(tx *store.Tx, id int64) (director.Task, error) {
	task, err := tx.Tasks().Lock(id)
	if err != nil {
		return task, err
	}
	if task.GroupKind != "" {
		return task, fault.New(fault.Conflict, "task %d is part of %s %d, and goes with it", id, task.GroupKind, task.GroupID)
	}
	return task, nil
}

// TaskChoices are what a task can name.
type TaskChoices struct {
	Domains []routing.Domain
	Teams   []fleet.Team
	// Callable are the active agents that have an endpoint for tasks.
	Callable []fleet.Agent
	Policy   policy.Settings
}

// Choices returns what a task can name.
func (s Director) Choices(ctx context.Context, actor auth.Actor) (TaskChoices, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (choices TaskChoices, err error) {
		current, err := tx.Policies().Current()
		if err != nil {
			return choices, err
		}
		choices.Policy = current.Settings
		if choices.Domains, err = tx.Domains().All(current.UnlearntLength()); err != nil {
			return choices, err
		}
		if choices.Teams, err = tx.Teams().All(); err != nil {
			return choices, err
		}
		agents, err := tx.Agents().WithEndpoints()
		if err != nil {
			return choices, err
		}
		choices.Callable = slices.DeleteFunc(agents, func(a fleet.Agent) bool {
			return a.Status != fleet.Active || a.Endpoint == nil
		})
		return choices, nil
	})
}

// Get returns a task, whole.
func (s Director) Get(ctx context.Context, actor auth.Actor, id int64) (director.Task, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (director.Task, error) { return tx.Tasks().Get(id) })
}

// List returns a page of the tasks that match, newest first.
func (s Director) List(
	ctx context.Context, actor auth.Actor, filter director.Filter, page listing.Request,
) (listing.Page[director.Task], error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (listing.Page[director.Task], error) {
		if err := filter.Validate(); err != nil {
			return listing.Page[director.Task]{}, err
		}
		return tx.Tasks().List(filter, page)
	})
}
