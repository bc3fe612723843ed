package store

import (
	"fmt"
	"slices"

	"github.com/lib/pq"

	"tenure/core/rules/director"
	"tenure/core/rules/listing"
)

// Tasks reads and writes the director's tasks. A task is locked after its agent, and before its group.
type Tasks struct{ tx *Tx }

// Tasks returns the queries on tasks.
func (tx *Tx) Tasks() Tasks { return Tasks{tx} }

const (
	taskColumns          = taskColumnsButOutage + `, t.outage`
	taskColumnsButOutage = taskColumnsButCost + `, ` + taskCost + ` AS cost_usd`
	taskColumnsButCost   = `
		t.id, t.status, t.reason, t.headline, t.task_type, t.difficulty, t.group_kind, t.group_id, t.label, t.benchmark,
		t.requested_by, t.created_at, t.finished_at, t.agent_id, a.name AS agent, t.cost_tier, t.model, t.episode_id,
		t.score, t.scored_by, t.latency_ms, t.compliance`
	// taskCost is that of the task's episode, which follows a price that is set or corrected later, as budgets do.
	taskCost = `coalesce((SELECT e.cost_usd FROM episodes e WHERE e.agent_id = t.agent_id AND e.id = t.episode_id), t.cost_usd)`

	taskSource = `tasks t LEFT JOIN agents a ON a.id = t.agent_id WHERE t.workspace_id = $1`
	taskParts  = `t.request_key, t.brief, t.routing, t.attempts, coalesce(t.secret_prompt, '') AS secret_prompt`
	// selectTasks gives tasks as they are stored, to be worked on and saved again.
	selectTasks = `SELECT ` + taskColumnsButCost + `, t.cost_usd, t.outage, ` + taskParts + ` FROM ` + taskSource

	openTask = `t.status IN ('queued', 'waiting', 'running')`
	// workableTask is one that a job is to take on.
	workableTask  = `t.status IN ('queued', 'running')`
	queuedOfAgent = `t.agent_id = $2 AND t.status IN ('queued', 'waiting')`
	unscoredTask  = `t.compliance IS NOT NULL AND NOT t.outage AND t.score IS NULL`
	inGroup       = `t.group_kind = $2 AND t.group_id = $3`
	onItsOwn      = `t.group_kind = '' AND t.group_id = 0`
)

// Create stores tasks that have been routed, and fills in their ids.
func (s Tasks) Create(tasks []director.Task) error {
	type t = director.Task
	ids, err := list[int64](s.tx, `
		INSERT INTO tasks (workspace_id, created_at, finished_at, status, reason, headline, task_type, difficulty, group_kind,
		                   group_id, label, benchmark, requested_by, agent_id, cost_tier, brief, routing, secret_prompt)
		SELECT $1, $2, CASE WHEN status = 'blocked' THEN $2::timestamptz END, status, reason, headline, task_type, difficulty,
		       group_kind, group_id, label, benchmark, requested_by, agent_id, cost_tier, brief, routing, nullif(secret_prompt, '')
		FROM unnest($3::text[], $4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::bigint[],
		            $10::text[], $11::boolean[], $12::text[], $13::bigint[], $14::integer[], $15::jsonb[], $16::jsonb[], $17::text[])
		     WITH ORDINALITY AS g (status, reason, headline, task_type, difficulty, group_kind, group_id,
		                           label, benchmark, requested_by, agent_id, cost_tier, brief, routing, secret_prompt, position)
		ORDER BY position RETURNING id`, s.tx.Now,
		column(tasks, func(t *t) string { return string(t.Status) }),
		column(tasks, func(t *t) string { return t.Reason }),
		column(tasks, func(t *t) string { return t.Headline }),
		column(tasks, func(t *t) string { return t.TaskType }),
		column(tasks, func(t *t) string { return string(t.Difficulty) }),
		column(tasks, func(t *t) string { return t.GroupKind }),
		column(tasks, func(t *t) int64 { return t.GroupID }),
		column(tasks, func(t *t) string { return t.Label }),
		column(tasks, func(t *t) bool { return t.Benchmark }),
		column(tasks, func(t *t) string { return t.RequestedBy }),
		column(tasks, func(t *t) *int64 { return t.AgentID }),
		column(tasks, func(t *t) *int { return t.CostTier }),
		column(tasks, func(t *t) jsonb { return jsonb{t.Brief} }),
		column(tasks, func(t *t) jsonb { return jsonb{t.Routing} }),
		column(tasks, func(t *t) string { return t.SecretPrompt }))
	if err != nil {
		return err
	}
	slices.Sort(ids)
	for i, id := range ids {
		tasks[i].ID = id
	}
	return nil
}

// Save stores what has become of locked tasks, and ends any worker's hold on them.
func (s Tasks) Save(tasks ...director.Task) error {
	type t = director.Task
	return s.tx.exec(`
		UPDATE tasks t SET status = g.status, reason = g.reason, agent_id = g.agent_id, cost_tier = g.cost_tier, model = g.model,
		       episode_id = g.episode_id, outage = g.outage, score = g.score, scored_by = g.scored_by, cost_usd = g.cost_usd,
		       latency_ms = g.latency_ms, compliance = g.compliance, brief = g.brief, routing = g.routing, attempts = g.attempts,
		       finished_at = CASE WHEN g.status NOT IN ('queued', 'waiting', 'running') THEN coalesce(t.finished_at, $2) END,
		       secret_prompt = CASE WHEN g.status IN ('queued', 'waiting', 'running', 'blocked') THEN t.secret_prompt END,
		       worker = NULL, claims = 0
		FROM unnest($3::bigint[], $4::text[], $5::text[], $6::bigint[], $7::integer[], $8::text[], $9::text[], $10::boolean[],
		            $11::float8[], $12::text[], $13::float8[], $14::float8[], $15::jsonb[], $16::jsonb[], $17::jsonb[],
		            $18::jsonb[])
		     AS g (id, status, reason, agent_id, cost_tier, model, episode_id, outage,
		           score, scored_by, cost_usd, latency_ms, compliance, brief, routing, attempts)
		WHERE t.workspace_id = $1 AND t.id = g.id`, s.tx.Now,
		column(tasks, func(t *t) int64 { return t.ID }),
		column(tasks, func(t *t) string { return string(t.Status) }),
		column(tasks, func(t *t) string { return t.Reason }),
		column(tasks, func(t *t) *int64 { return t.AgentID }),
		column(tasks, func(t *t) *int { return t.CostTier }),
		column(tasks, func(t *t) string { return t.Model }),
		column(tasks, func(t *t) *string { return t.EpisodeID }),
		column(tasks, func(t *t) bool { return t.Outage }),
		column(tasks, func(t *t) *float64 { return t.Score }),
		column(tasks, func(t *t) string { return t.ScoredBy }),
		column(tasks, func(t *t) *float64 { return t.CostUSD }),
		column(tasks, func(t *t) *float64 { return t.LatencyMS }),
		column(tasks, func(t *t) jsonb { return jsonb{t.Compliance} }),
		column(tasks, func(t *t) jsonb { return jsonb{t.Brief} }),
		column(tasks, func(t *t) jsonb { return jsonb{t.Routing} }),
		column(tasks, func(t *t) jsonb { return jsonb{t.Attempts} }))
}

// Get returns a task, whole.
func (s Tasks) Get(id int64) (director.Task, error) {
	return get[director.Task](s.tx, fmt.Sprintf("task %d", id), `
		SELECT `+taskColumns+`, `+taskParts+` FROM `+taskSource+` AND t.id = $2`, id)
}

// Lock locks a task's agent and then the task, and returns it.
func (s Tasks) Lock(id int64) (director.Task, error) {
	tasks, err := s.lock(`t.id = $2`, id)
	if err != nil {
		return director.Task{}, err
	}
	if len(tasks) == 0 {
		return director.Task{}, notFound(fmt.Sprintf("task %d", id))
	}
	return tasks[0], nil
}

// LockQueuedOf is Lock for the tasks that wait for an agent.
func (s Tasks) LockQueuedOf(agentID int64) ([]director.Task, error) {
	return s.lock(queuedOfAgent, agentID)
}

// LockAll is Lock for all the tasks with a status.
func (s Tasks) LockAll(status director.Status) ([]director.Task, error) {
	return s.lock(`t.status = $2`, status)
}

// LockOpenIn is Lock for the tasks of a group that have not ended.
func (s Tasks) LockOpenIn(group director.Group) ([]director.Task, error) {
	return s.lock(inGroup+` AND `+openTask, group.GroupKind, group.GroupID)
}

// LockOfEpisode is Lock for the task that an episode came from, if there is one.
func (s Tasks) LockOfEpisode(agentID int64, domain, episodeID string) ([]director.Task, error) {
	return s.lock(`t.agent_id = $2 AND t.task_type = $3 AND t.episode_id = $4`, agentID, domain, episodeID)
}

func (s Tasks) lock(which string, args ...any) ([]director.Task, error) {
	matching := ` FROM tasks t WHERE t.workspace_id = $1 AND ` + which
	if _, err := s.tx.Agents().lock(`id IN (SELECT t.agent_id`+matching+`)`, args...); err != nil {
		return nil, err
	}
	ids, err := list[int64](s.tx, `SELECT t.id`+matching+` ORDER BY t.id FOR NO KEY UPDATE`, args...)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	return list[director.Task](s.tx, selectTasks+` AND t.id = ANY($2) ORDER BY t.id`, pq.Array(ids))
}

// List returns a page of the tasks that are not a benchmark's, newest first.
func (s Tasks) List(filter director.Filter, page listing.Request) (listing.Page[director.Task], error) {
	var where conditions
	where.andIf(filter.Agent != "", `a.name = ?`, filter.Agent)
	where.andIf(filter.TaskType != "", `t.task_type = ?`, filter.TaskType)
	where.andIf(filter.Status == director.Unscored, unscoredTask)
	where.andIf(filter.Status != director.Unscored && filter.Status != "", `t.status = ?`, filter.Status)
	idOf := func(t director.Task) int64 { return t.ID }
	return newestFirst(s.tx, page, idOf, "t.id", taskColumns, taskSource+` AND NOT t.benchmark`+where.sql, where.args...)
}

// In lists a group's tasks in the order that they were queued, without their long parts.
func (s Tasks) In(group director.Group) ([]director.Task, error) {
	return list[director.Task](s.tx, `
		SELECT `+taskColumns+` FROM `+taskSource+` AND `+inGroup+` ORDER BY t.id`, group.GroupKind, group.GroupID)
}

// FollowTeam gives a team's new name to the tasks that may yet be routed within it.
func (s Tasks) FollowTeam(from, to string) error {
	return s.tx.exec(`
		UPDATE tasks SET brief = jsonb_set(brief, '{team}', to_jsonb($3::text))
		WHERE workspace_id = $1 AND $2 <> $3 AND status <> 'completed' AND brief->>'team' = $2`, from, to)
}

// GroupIsOver reports whether all of a group's tasks have ended. It takes the group's lock first,
// so of two transactions that end its last two tasks, exactly one hears yes.
func (s Tasks) GroupIsOver(group director.Group) (bool, error) {
	err := s.tx.exec(`
		SELECT pg_advisory_xact_lock(hashtextextended($1::bigint || ' tasks ' || $2 || ' ' || $3::bigint, 0))`,
		group.GroupKind, group.GroupID)
	if err != nil {
		return false, err
	}
	return value[bool](s.tx, `
		SELECT NOT EXISTS (SELECT FROM tasks t WHERE t.workspace_id = $1 AND `+inGroup+` AND `+openTask+`)`,
		group.GroupKind, group.GroupID)
}

// Blockers lists the oldest blockers that no agent could take, and that belong to no group.
func (s Tasks) Blockers(limit int) ([]director.Task, error) {
	return list[director.Task](s.tx, `SELECT `+taskColumns+` FROM `+taskSource+` AND `+onItsOwn+`
		AND t.status = 'blocked' AND t.difficulty = 'blocker' ORDER BY t.id LIMIT $2`, limit)
}

// CountUnscored is the number of answers that wait for a person's score.
func (s Tasks) CountUnscored() (int, error) {
	return value[int](s.tx, `SELECT count(*) FROM tasks t WHERE t.workspace_id = $1 AND NOT t.benchmark AND `+unscoredTask)
}

// Running counts, by agent, the tasks of real work that are running.
func (s Tasks) Running() (map[int64]int, error) {
	ids, err := list[int64](s.tx, `SELECT agent_id FROM tasks WHERE workspace_id = $1 AND status = 'running' AND NOT benchmark`)
	if err != nil {
		return nil, err
	}
	counts := map[int64]int{}
	for _, id := range ids {
		counts[id]++
	}
	return counts, nil
}

// LastID is the id of the newest task of any workspace, or 0.
func (s Tasks) LastID() (int64, error) {
	return value[int64](s.tx.unbound(), `SELECT coalesce(max(id), 0) FROM tasks`)
}
