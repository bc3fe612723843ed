package tasks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"tenure/core/base"
	"tenure/core/dispatch"
	"tenure/core/evidence"

	"github.com/riverqueue/river"

	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/budget"
	"tenure/core/rules/director"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/store"
)

var (
	taskQueueConfig = river.QueueConfig{
		MaxWorkers:        base.WorkersWithTurns,
		FetchPollInterval: 200 * time.Millisecond,
		FetchCooldown:     20 * time.Millisecond,
	}
	groupQueueConfig = river.QueueConfig{
		MaxWorkers:        4,
		FetchPollInterval: 200 * time.Millisecond,
		FetchCooldown:     20 * time.Millisecond,
	}
)

// errReserved takes a claim back, until the calls under way have shown what they cost.
var errReserved = errors.New("calls under way may use up what is left of a cap")

func requeueAbandonedTasks(tx *store.Tx) error {
	abandoned, err := tx.Tasks().LockAbandoned()
	if err != nil {
		return err
	}
	jobs := make([]river.InsertManyParams, len(abandoned))
	for i, task := range abandoned {
		jobs[i] = dispatch.NewTaskJob(task.WorkspaceID, task.ID, task.Grouped)
	}
	return tx.EnqueueAll(jobs)
}

type taskWorker struct {
	river.WorkerDefaults[dispatch.TaskJob]
	db       *store.DB
	outbound *outbound.Client
	logger   *slog.Logger
	turns    base.Turns
}

func (*taskWorker) Timeout(*river.Job[dispatch.TaskJob]) time.Duration {
	return dispatch.TaskJobTimeout
}

func (w *taskWorker) Work(ctx context.Context, job *river.Job[dispatch.TaskJob]) error {
	workspace, err := base.WorkspaceOfJob(ctx, w.db, job.Args.Workspace)
	if fault.Is(err, fault.NotFound) { // it was deleted, with its tasks
		return nil
	}
	if err != nil {
		return err
	}
	endTurn, err := w.turns.Take(ctx, job.Queue+" "+workspace.Slug)
	if err != nil {
		return err
	}
	defer endTurn()
	worker := attempter{db: w.db, outbound: w.outbound, workspace: workspace, taskID: job.Args.Task, name: base.WorkerName(ctx)}
	err = worker.run(ctx)
	if fault.Is(err, fault.NotFound) || errors.Is(err, base.ErrLeaseLost) { // it was deleted or cancelled
		return nil
	}
	if errors.Is(err, errReserved) {
		return river.JobSnooze(time.Second)
	}
	if err != nil && ctx.Err() == nil {
		w.logger.Warn("a task was interrupted", "task", job.Args.Task, "error", err)
	}
	return err
}

// attempter is one worker's attempt at a task. After an error its lease lapses, and another worker makes the same call.
type attempter struct {
	db        *store.DB
	outbound  *outbound.Client
	workspace auth.Workspace
	taskID    int64
	name      string
}

// call is a task that a worker holds, with where to send it.
type call struct {
	task     director.Task
	endpoint fleet.Endpoint
}

func (a attempter) run(ctx context.Context) error {
	claimed, err := base.InTransaction(ctx, a.db.Write, a.workspace, a.claim)
	if err != nil || claimed == nil {
		return err
	}
	held, stopChecking := base.WhileClaimed(ctx, a.db, a.workspace, a.checkClaim)
	attempt, err := a.outbound.Perform(held, claimed.endpoint, claimed.task.Request())
	attempt = attempt.Against(claimed.task.Brief.Deliverables)
	lost := stopChecking()
	lasting := context.WithoutCancel(ctx) // an answer that has come is kept, even while the server stops
	switch {
	case err != nil && errors.Is(lost, base.ErrLeaseLost):
		return lost
	case err != nil && ctx.Err() != nil:
		return a.db.Write(lasting, a.workspace, func(tx *store.Tx) error { return tx.Tasks().Release(a.taskID, a.name) })
	case err != nil:
		return err
	}
	settling, cancel := context.WithTimeout(lasting, base.BulkTimeout) // it may wait for a change that locks the whole fleet
	defer cancel()
	if err := a.db.Write(settling, a.workspace, func(tx *store.Tx) error { return a.settle(tx, attempt) }); err != nil {
		return err
	}
	evidence.TryLearnLengths(lasting, a.db, a.workspace, []string{claimed.task.TaskType})
	return nil
}

func (a attempter) checkClaim(tx *store.Tx) error {
	return base.StillHeld(tx.Tasks().IsClaimedBy(a.taskID, a.name))
}

// claim takes the task, and returns nil if there is no call to make. Its agent is weighed again before each
// attempt, since it may have been suspended or run out of budget meanwhile.
func (a attempter) claim(tx *store.Tx) (*call, error) {
	task, err := tx.Tasks().Lock(a.taskID)
	if err != nil || !task.IsOpen() {
		return nil, err
	}
	claims, err := tx.Tasks().Claim(task.ID, a.name)
	if err != nil || claims == nil {
		return nil, err
	}
	resumed := task.Status == director.Running
	task.Status = director.Running
	if *claims > dispatch.MaxTaskClaims {
		const interrupted = "It was interrupted %d times at the same attempt; the server's log says why."
		task.Stop(director.Failed, fmt.Sprintf(interrupted, dispatch.MaxTaskClaims), tx.Now)
		return nil, endTasks(tx, []director.Task{task})
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return nil, err
	}
	need := task.Brief.Asks()
	need.TaskCostUSD += *cmp.Or(task.CostUSD, new(0.0))
	choice, err := dispatch.RouteTask(tx, need, *task.Agent, current.Settings)
	switch {
	case err != nil:
		return nil, err
	case choice.Agent != nil:
		return startCall(tx, task)
	case len(task.Attempts) == 0 && resumed:
		const mayHaveActed = "It was interrupted, and %s may have acted on it, so it goes to no other agent by itself. %s"
		task.Stop(director.Blocked, fmt.Sprintf(mayHaveActed, *task.Agent, choice.Reason), tx.Now)
		return nil, endTasks(tx, []director.Task{task})
	case len(task.Attempts) == 0:
		return nil, dispatch.Reroute(tx, []director.Task{task})
	}
	handedOn, err := fallBack(tx, task, need, choice, current.Settings)
	if err != nil {
		return nil, err
	}
	task.Conclude("It was not asked again. "+choice.Reason+handedOn, tx.Now)
	return nil, endTasks(tx, []director.Task{task})
}

// startCall returns the call of a task whose agent has room in its budgets, even beside the calls that are under way.
func startCall(tx *store.Tx, task director.Task) (*call, error) {
	agent, err := tx.Agents().Lock(*task.Agent)
	if err != nil {
		return nil, err
	}
	if agent.Endpoint == nil {
		return nil, base.ErrLeaseLost
	}
	position, err := tx.Budgets().Reserve(agent.ID, task.ID)
	if err != nil {
		return nil, err
	}
	if position.Hold().Reason != "" {
		return nil, errReserved
	}
	return &call{task: task, endpoint: *agent.Endpoint}, nil
}

// settle stores the attempt that the task has just had, and ends it or asks for another.
func (a attempter) settle(tx *store.Tx, attempt director.TaskAttempt) error {
	task, err := tx.Tasks().Lock(a.taskID)
	if err != nil {
		return err
	}
	if err := a.checkClaim(tx); err != nil {
		return err
	}
	if err := record(tx, &task, attempt); err != nil {
		return err
	}
	if !task.IsOpen() {
		return endTasks(tx, []director.Task{task})
	}
	return dispatch.SaveAndQueue(tx, []director.Task{task})
}

// record adds a checked attempt to a task. It prices one that reports no cost, so that budgets can stop the next.
func record(tx *store.Tx, task *director.Task, attempt director.TaskAttempt) error {
	priced := []fleet.Episode{{CountedAt: tx.Now, Report: fleet.Report{Model: attempt.Model, CostUSD: attempt.CostUSD}}}
	attempt.AddTokensTo(&priced[0].Report)
	budget.Itemize(priced)
	err := evidence.ComputeCosts(tx, priced)
	if err != nil {
		return err
	}
	attempt.ListPrice = priced[0].ListPrice
	attempt.CostUSD = priced[0].CostUSD
	attempt.CostComputed = priced[0].CostComputed
	for _, text := range []*string{&attempt.Response, &attempt.Error} { // its checks have read them whole
		*text, err = base.Masked(tx, *text)
		if err != nil {
			return err
		}
	}
	task.Record(attempt, tx.Now)
	return nil
}
