package benchmark

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"time"

	"tenure/core/rules/director"
	"tenure/core/rules/routing"
	"tenure/core/rules/stats"
)

// GroupKind is the kind of group that a benchmark's tasks belong to.
const GroupKind = "benchmark"

// Benchmark is one run of some cases against some agents.
type Benchmark struct {
	ID           int64           `json:"id"`
	Status       director.Status `json:"status" enum:"running,completed,cancelled"`
	CasesVersion int             `json:"cases_version"`
	Agents       []string        `json:"agents" doc:"As they were named when it started"`
	Domains      []string        `json:"domains"`
	Note         string          `json:"note"`
	RequestedBy  string          `json:"requested_by"`
	CreatedAt    time.Time       `json:"created_at"`
	FinishedAt   *time.Time      `json:"finished_at"`
	Tasks        int             `json:"tasks"`
	Done         int             `json:"done" doc:"Tasks that have a result"`
}

// Group is that of its tasks.
func (b Benchmark) Group() director.Group { return director.Group{GroupKind: GroupKind, GroupID: b.ID} }

// CaseResult is how one agent did on one case. It is also a row of the export.
type CaseResult struct {
	Agent      string             `json:"agent"`
	Model      string             `json:"model" doc:"The agent's name where it names no model"`
	Case       string             `json:"case"`
	Domain     string             `json:"domain"`
	Difficulty routing.Difficulty `json:"difficulty"`
	Status     director.Status    `json:"status"`
	Score      *float64           `json:"score" doc:"0 to 100. Null where the agent has not been asked"`
	LatencyS   *float64           `json:"latency_s"`
	CostTier   int                `json:"cost_tier"`
	CostUSD    *float64           `json:"cost_usd"`
	Trajectory *string            `json:"trajectory_ref" doc:"The path of its episode in the API"`
	Error      *string            `json:"error"`
	Outage     bool               `json:"infrastructure_error"`
	Task       int64              `json:"task"`
}

// Results describes a benchmark's tasks, each of which is pinned to its agent. An agent that could not be reached gets 0.
func Results(tasks []director.Task) []CaseResult {
	results := make([]CaseResult, len(tasks))
	for i, task := range tasks {
		result := CaseResult{
			Agent:      *task.Agent,
			Model:      cmp.Or(task.Model, *task.Agent),
			Case:       task.Label,
			Domain:     task.TaskType,
			Difficulty: task.Difficulty,
			Status:     task.Status,
			Score:      task.Score,
			CostTier:   *task.CostTier,
			CostUSD:    task.CostUSD,
			Outage:     task.Outage,
			Task:       task.ID,
		}
		if task.Outage {
			result.Score = new(0.0)
		}
		if task.LatencyMS != nil {
			result.LatencyS = new(*task.LatencyMS / 1000)
		}
		if task.EpisodeID != nil {
			result.Trajectory = new("/api/v1/agents/" + url.PathEscape(*task.Agent) + "/episodes/" + *task.EpisodeID)
		}
		answered := task.Compliance != nil && task.Compliance.Attempted
		if !answered && task.Status != director.Queued && task.Status != director.Running {
			result.Error = &task.Reason
		}
		results[i] = result
	}
	return results
}

// ResultFilter narrows a benchmark's results. Empty fields match everything.
type ResultFilter struct {
	Agent      string             `query:"agent"`
	Domain     string             `query:"domain"`
	Difficulty routing.Difficulty `query:"difficulty"`
}

// Keep returns the results that match, the lowest score first and those without one last.
func (f ResultFilter) Keep(results []CaseResult) []CaseResult {
	kept := slices.DeleteFunc(slices.Clone(results), func(r CaseResult) bool {
		return cmp.Or(f.Agent, r.Agent) != r.Agent || cmp.Or(f.Domain, r.Domain) != r.Domain ||
			cmp.Or(f.Difficulty, r.Difficulty) != r.Difficulty
	})
	last := new(101.0)
	slices.SortStableFunc(kept, func(a, b CaseResult) int { return cmp.Compare(*cmp.Or(a.Score, last), *cmp.Or(b.Score, last)) })
	return kept
}

// MatrixCell is one agent on the cases of one domain and difficulty.
type MatrixCell struct {
	Agent       string             `json:"agent"`
	Domain      string             `json:"domain"`
	Difficulty  routing.Difficulty `json:"difficulty"`
	Cases       int                `json:"cases"`
	Done        int                `json:"done" doc:"Those that have a score"`
	Unreachable int                `json:"unreachable"`
	Score       *float64           `json:"score" doc:"The mean over those that are done"`
}

// Matrix sums results up by agent, domain and difficulty, in the order that those first appear.
func Matrix(results []CaseResult) []MatrixCell {
	cells := []MatrixCell{}
	cellOf := func(r CaseResult) ResultFilter { return ResultFilter{r.Agent, r.Domain, r.Difficulty} }
	for _, group := range groupBy(results, cellOf) {
		cell := MatrixCell{Agent: group[0].Agent, Domain: group[0].Domain, Difficulty: group[0].Difficulty, Cases: len(group)}
		sum := 0.0
		for _, result := range group {
			if result.Score != nil {
				cell.Done++
				sum += *result.Score
			}
			if result.Outage {
				cell.Unreachable++
			}
		}
		cell.Score = stats.Ratio(sum, cell.Done)
		cells = append(cells, cell)
	}
	return cells
}

// groupBy keeps the order in which the keys first appear.
func groupBy[K comparable](results []CaseResult, keyOf func(CaseResult) K) (groups [][]CaseResult) {
	places := map[K]int{}
	for _, result := range results {
		place, known := places[keyOf(result)]
		if !known {
			place = len(groups)
			places[keyOf(result)] = len(groups)
			groups = append(groups, nil)
		}
		groups[place] = append(groups[place], result)
	}
	return groups
}

// JSONLines writes results as the export has them, one on a line.
func JSONLines(results []CaseResult) ([]byte, error) {
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	for _, result := range results {
		if err := encoder.Encode(result); err != nil {
			return nil, err
		}
	}
	return lines.Bytes(), nil
}
