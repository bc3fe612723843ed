package tasks

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tenure/core/base"
	"tenure/core/dispatch"

	"tenure/core/rules/auth"
	"tenure/core/rules/benchmark"
	"tenure/core/rules/director"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/core/rules/routing"
	"tenure/core/rules/stats"
	"tenure/store"
)

// Benchmarks puts the same cases to several agents, through the director.
type Benchmarks struct{ db *store.DB }

// NewBenchmarks returns the service over a database.
func NewBenchmarks(db *store.DB) Benchmarks {
	return Benchmarks{db: db}
}

// BenchmarkRequest asks for the current cases of some domains and difficulties to be put to some agents.
type BenchmarkRequest struct {
	Agents       []string             `json:"agents,omitempty" form:"agents" doc:"With none, nothing happens"`
	Domains      []string             `json:"domains,omitempty" form:"domains" doc:"All by default"`
	Difficulties []routing.Difficulty `json:"difficulties,omitempty" form:"difficulties" doc:"All by default"`
	Note         string               `json:"note,omitempty" form:"note"`
}

// Start queues a benchmark. With no agents it does nothing, and returns nil.
func (s Benchmarks) Start(ctx context.Context, actor auth.Actor, request BenchmarkRequest) (*benchmark.Benchmark, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (*benchmark.Benchmark, error) {
		return StartBenchmark(tx, actor, request)
	})
}

// StartBenchmark is Start within a transaction, as for comparing an adapter with its base in one domain. benchmarkReport reads the result.
func StartBenchmark(tx *store.Tx, actor auth.Actor, request BenchmarkRequest) (*benchmark.Benchmark, error) {
	if len(request.Agents) == 0 {
		return nil, nil
	}
	started, cases, err := request.plan(tx)
	if err != nil {
		return nil, err
	}
	started.RequestedBy = actor.Name
	if started.ID, err = tx.Benchmarks().Create(started); err != nil {
		return nil, err
	}
	var tasks []director.Task
	for _, question := range cases { // the agents take turns, so a benchmark that is cut short still compares them
		for _, agent := range started.Agents {
			tasks = append(
				tasks, director.Task{Brief: question.Brief(agent), Group: started.Group(), Label: question.ID, Benchmark: true},
			)
		}
	}
	if _, err := dispatch.QueueTasks(tx, actor, tasks); err != nil {
		return nil, err
	}
	summary := fmt.Sprintf(
		"Started benchmark %d, of %s on %s",
		started.ID,
		stats.Plural(len(started.Agents), "agent"),
		stats.Plural(len(cases), "case"),
	)
	if err := base.Audit(tx, actor, "benchmark.started", base.WithReason(summary, base.Excerpt(started.Note))); err != nil {
		return nil, err
	}
	started, err = tx.Benchmarks().Get(started.ID)
	return &started, err
}

// plan describes the benchmark that the request asks for, and selects its cases.
func (r BenchmarkRequest) plan(tx *store.Tx) (planned benchmark.Benchmark, cases []benchmark.Question, err error) {
	planned = benchmark.Benchmark{Agents: slices.Compact(slices.Sorted(slices.Values(r.Agents))), Note: strings.TrimSpace(r.Note)}
	if err := fleet.CheckNames("agents", planned.Agents); err != nil {
		return planned, nil, err
	}
	if err := fleet.CheckNote("note", r.Note); err != nil {
		return planned, nil, err
	}
	set, err := caseSet(tx, nil)
	if err != nil {
		return planned, nil, err
	}
	cases, err = set.Select(r.Domains, r.Difficulties)
	if err != nil {
		return planned, nil, err
	}
	planned.CasesVersion = set.Version
	planned.Domains = benchmark.CaseSet{Cases: cases}.Domains()
	if tasks := len(cases) * len(planned.Agents); tasks > benchmark.MaxTasks {
		err = fault.New(fault.TooLarge, "that is %d tasks, over the limit of %d for one benchmark", tasks, benchmark.MaxTasks)
	}
	return planned, cases, err
}

// Cancel ends a benchmark that is running. The results that it has stay.
func (s Benchmarks) Cancel(ctx context.Context, actor auth.Actor, id int64) (benchmark.Benchmark, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (benchmark.Benchmark, error) {
		before, err := tx.Benchmarks().Get(id)
		if err != nil {
			return before, err
		}
		if err := CancelGroup(tx, actor, before.Group()); err != nil {
			return before, err
		}
		after, err := tx.Benchmarks().Get(id)
		if err != nil {
			return after, err
		}
		if before.FinishedAt != nil || after.Status != director.Cancelled {
			return after, fault.New(fault.Conflict, "benchmark %d has already ended", id)
		}
		summary := fmt.Sprintf("Cancelled benchmark %d after %s of %s",
			id, stats.Whole(after.Done), stats.Plural(after.Tasks, "task"))
		return after, base.Audit(tx, actor, "benchmark.cancelled", summary)
	})
}

// List returns a page of the benchmarks, newest first.
func (s Benchmarks) List(ctx context.Context, actor auth.Actor, page listing.Request) (listing.Page[benchmark.Benchmark], error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (listing.Page[benchmark.Benchmark], error) {
		return tx.Benchmarks().List(page)
	})
}

// BenchmarkReport is a benchmark with what it has found so far.
type BenchmarkReport struct {
	benchmark.Benchmark
	Matrix      []benchmark.MatrixCell    `json:"matrix"`
	Leaderboard benchmark.EfficiencyBoard `json:"leaderboard"`
	// Results has one for each task, in the order that they were queued.
	Results []benchmark.CaseResult `json:"-"`
}

// Get returns a benchmark with its results.
func (s Benchmarks) Get(ctx context.Context, actor auth.Actor, id int64) (BenchmarkReport, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (BenchmarkReport, error) { return benchmarkReport(tx, id) })
}

func benchmarkReport(tx *store.Tx, id int64) (report BenchmarkReport, err error) {
	if report.Benchmark, err = tx.Benchmarks().Get(id); err != nil {
		return report, err
	}
	tasks, err := tx.Benchmarks().Tasks(id)
	if err != nil {
		return report, err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return report, err
	}
	report.Results = benchmark.Results(tasks)
	report.Matrix = benchmark.Matrix(report.Results)
	report.Leaderboard = benchmark.Rank(report.Results, current.Settings)
	return report, nil
}

// Leaderboard ranks the agents that are not retired by their newest result on each of the current cases, from any benchmark.
func (s Benchmarks) Leaderboard(ctx context.Context, actor auth.Actor) (benchmark.EfficiencyBoard, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (board benchmark.EfficiencyBoard, err error) {
		version, err := tx.Benchmarks().CasesVersion()
		if err != nil {
			return board, err
		}
		tasks, err := tx.Benchmarks().NewestResults(version)
		if err != nil {
			return board, err
		}
		current, err := tx.Policies().Current()
		if err != nil {
			return board, err
		}
		if err := usePresentTiers(tx, tasks); err != nil {
			return board, err
		}
		return benchmark.Rank(benchmark.Results(tasks), current.Settings), nil
	})
}

// usePresentTiers is for the leaderboard, which helps to choose an agent now. An answer of an older version keeps the
// tier of its day, or a cheap model would be credited with a costly one's score.
func usePresentTiers(tx *store.Tx, tasks []director.Task) error {
	agents, err := tx.Agents().Roster()
	if err != nil {
		return err
	}
	changes, err := tx.Exams().LastVersionChanges()
	if err != nil {
		return err
	}
	byName := make(map[string]fleet.Agent, len(agents))
	for _, agent := range agents {
		byName[agent.Name] = agent
	}
	for i, task := range tasks {
		agent := byName[*task.Agent]
		if changed := changes[agent.ID]; changed == nil || task.FinishedAt.After(*changed) {
			tasks[i].CostTier = &agent.CostTier
		}
	}
	return nil
}
