// Package director holds the rules of a task that Tenure gives to an agent: what it asks for,
// whether an answer delivers that, when to try again, and how well the plan was followed.
package director

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/routing"
)

// Limits on a task.
const (
	MaxPromptLength   = 100_000
	maxTimeoutSeconds = 3600
	// keptCandidates bounds the candidates that a task keeps as the evidence of its routing.
	keptCandidates = 10
)

// Brief is what a task asks for.
type Brief struct {
	Prompt string `json:"prompt"`
	routing.Need
	Agent          string       `json:"agent,omitempty" doc:"Pins the task to this agent, whatever its skills and standing"`
	Deliverables   Deliverables `json:"deliverables,omitzero"`
	ScoreByChecks  bool         `json:"score_by_checks,omitempty" doc:"Score it by the share of its checks that pass, and wait for no person"`
	BudgetUSD      *float64     `json:"budget_usd,omitempty" doc:"No further attempt is made that would be likely to pass this. With 0, only a free agent is asked"`
	TimeoutSeconds int          `json:"timeout_seconds,omitempty" doc:"For each attempt. The policy's by default"`
}

// Checked returns the brief with its defaults, or refuses it.
func (b Brief) Checked() (Brief, error) {
	b.Prompt = strings.TrimSpace(b.Prompt)
	switch {
	case b.Prompt == "":
		return b, fault.InField("prompt", "is required")
	case utf8.RuneCountInString(b.Prompt) > MaxPromptLength:
		return b, fault.InField("prompt", "is over the limit of %d characters", MaxPromptLength)
	case b.Prompt != fleet.CleanText(b.Prompt):
		return b, fault.InField("prompt", "contains NUL or invalid UTF-8")
	case b.TimeoutSeconds < 0 || b.TimeoutSeconds > maxTimeoutSeconds:
		return b, fault.InField("timeout_seconds", "must be from 1 to %d", maxTimeoutSeconds)
	case b.ScoreByChecks && b.Deliverables.Count() == 0:
		return b, fault.InField("score_by_checks", "needs at least one deliverable to check")
	}
	need, err := b.Need.Checked()
	if err != nil {
		return b, err
	}
	b.Need = need
	return b, fault.First(
		fleet.CheckLabel("agent", b.Agent),
		fleet.CheckLabel("team", b.Team),
		fleet.CheckAmount("budget_usd", b.BudgetUSD),
		b.Deliverables.Validate(),
	)
}

// Asks is what the brief asks of routing.
func (b Brief) Asks() routing.Need {
	b.OnlyFree = b.BudgetUSD != nil && *b.BudgetUSD == 0
	return b.Need
}

// Status is where a task stands.
type Status string

// The statuses of a task. A waiting one waits for room in a budget.
// A completed one has its deliverables, and a failed one has not.
const (
	Queued    Status = "queued"
	Waiting   Status = "waiting"
	Running   Status = "running"
	Completed Status = "completed"
	Failed    Status = "failed"
	Blocked   Status = "blocked"
	Cancelled Status = "cancelled"
)

// Statuses lists every status.
var Statuses = []Status{Queued, Waiting, Running, Completed, Failed, Blocked, Cancelled}

// Group is what some tasks belong to, such as a benchmark. It is zero for a task on its own.
type Group struct {
	GroupKind string `json:"group_kind,omitempty"`
	GroupID   int64  `json:"group_id,omitempty"`
}

// TaskRouting is the choice of a task's agent, with the best of its candidates.
type TaskRouting struct {
	routing.Choice
	Considered int `json:"considered" doc:"All the candidates that there were"`
}

// Task is a brief on its way through the director. Lists leave out its brief, routing and attempts.
type Task struct {
	ID         int64              `json:"id"`
	Status     Status             `json:"status" enum:"queued,waiting,running,completed,failed,blocked,cancelled"`
	Reason     string             `json:"reason" doc:"Why it stands as it does"`
	Headline   string             `json:"headline" doc:"The start of the prompt"`
	TaskType   string             `json:"task_type"`
	Difficulty routing.Difficulty `json:"difficulty"`
	Group
	// Label names the task within its group, and becomes its episode's task_id.
	Label string `json:"label,omitempty"`
	// Benchmark makes it a test: the agent is not told its checks, has one attempt, and only its standing moves.
	Benchmark   bool       `json:"benchmark"`
	RequestedBy string     `json:"requested_by"`
	CreatedAt   time.Time  `json:"created_at"`
	FinishedAt  *time.Time `json:"finished_at"`

	AgentID    *int64          `json:"-"`
	Agent      *string         `json:"agent"`
	CostTier   *int            `json:"cost_tier"`
	Model      string          `json:"model"`
	EpisodeID  *string         `json:"episode_id"`
	Outage     bool            `json:"infrastructure_error" doc:"The agent could not be reached"`
	Score      *float64        `json:"score" doc:"0 to 100"`
	ScoredBy   string          `json:"scored_by"`
	CostUSD    *float64        `json:"cost_usd"`
	LatencyMS  *float64        `json:"latency_ms"`
	Compliance *PlanCompliance `json:"compliance,omitempty" doc:"Left out where it does not apply, as for a blocked task"`

	RequestKey string `json:"-"`
	// SecretPrompt is the prompt as it was typed, where the brief has it masked. It is empty once the task has ended.
	SecretPrompt string        `json:"-"`
	Brief        Brief         `json:"brief,omitzero"`
	Routing      TaskRouting   `json:"routing,omitzero"`
	Attempts     []TaskAttempt `json:"attempts,omitempty"`
}

// IsOpen reports whether the director still has work to do on the task.
func (t Task) IsOpen() bool { return t.Status == Queued || t.Status == Waiting || t.Status == Running }

// AwaitsScore reports whether the task has an answer that nobody has scored.
func (t Task) AwaitsScore() bool { return t.Compliance != nil && !t.Outage && t.Score == nil }

// Assign gives the task to the agent that routing chose, or else blocks it or has it wait.
// A pinned task keeps its agent even then.
func (t *Task) Assign(choice routing.Choice, now time.Time) {
	t.Routing = TaskRouting{Choice: choice, Considered: len(choice.Candidates)}
	t.Routing.Candidates = nearest(choice.Candidates, t.Brief.RequiredSkills)
	if t.Benchmark {
		t.Routing.MaxReplans = 0 // to say what was missing would give the answer away
	}
	t.Status = Queued
	t.Reason = choice.Reason
	t.FinishedAt = nil
	switch {
	case choice.Waits:
		t.Status = Waiting
	case choice.Agent == nil:
		t.Status = Blocked
		t.FinishedAt = &now
	}
	switch pinned := t.Brief.Agent != ""; {
	case choice.Agent != nil || (pinned && len(choice.Candidates) > 0):
		first := choice.Candidates[0]
		t.Agent = &first.Agent
		t.AgentID = &first.AgentID
		t.CostTier = &first.CostTier
	case !pinned:
		t.Agent = nil
		t.AgentID = nil
		t.CostTier = nil
	}
}

// nearest keeps the best candidates. Those with the skills come first, since they show why a task is blocked.
func nearest(candidates []routing.Candidate, skills []string) []routing.Candidate {
	var able, others []routing.Candidate
	for _, candidate := range candidates {
		lacks := func(skill string) bool { return !slices.Contains(candidate.Skills, skill) }
		if candidate.Qualified || !slices.ContainsFunc(skills, lacks) {
			able = append(able, candidate)
		} else {
			others = append(others, candidate)
		}
	}
	ordered := append([]routing.Candidate{}, able...) // never nil, so that it is stored as a list
	ordered = append(ordered, others...)
	return ordered[:min(len(ordered), keptCandidates)]
}

// Pinned is the agent that the task is pinned to, by the name that it has now. It is empty for a task that is routed.
func (t Task) Pinned() string {
	if t.Brief.Agent != "" && t.Agent != nil {
		return *t.Agent
	}
	return t.Brief.Agent
}

// Filter narrows the list of tasks, which leaves out those of benchmarks.
type Filter struct {
	Agent    string `query:"agent"`
	TaskType string `query:"task_type"`
	Status   Status `query:"status" enum:"queued,waiting,running,completed,failed,blocked,cancelled,unscored" doc:"unscored: answered, and waiting for a score"`
}

// Unscored is the status that a Filter has for the tasks that await a score.
const Unscored Status = "unscored"

// Validate refuses a filter that could match nothing.
func (f Filter) Validate() error {
	if f.Status != "" && f.Status != Unscored && !slices.Contains(Statuses, f.Status) {
		return fault.InField("status", "must be queued, waiting, running, completed, failed, blocked, cancelled or unscored")
	}
	return nil
}
