package teaching

import (
	"context"
	"fmt"
	"slices"

	"tenure/core/base"
	"tenure/core/roster"
	"tenure/core/tasks"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/director"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/training"
	"tenure/store"
)

// TrainingReport is a training with all that is known of its adapter.
type TrainingReport struct {
	training.Training
	Serving      *training.ServingSteps      `json:"serving,omitempty" doc:"For a completed training"`
	Benchmarking bool                        `json:"benchmarking"`
	Comparison   *training.AdapterComparison `json:"comparison,omitempty" doc:"Once a benchmark against the base has ended"`
}

// Get returns a training with its output and its comparison.
func (s Trainings) Get(ctx context.Context, actor auth.Actor, id int64) (TrainingReport, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (TrainingReport, error) { return reportTraining(tx, id) })
}

func reportTraining(tx *store.Tx, id int64) (report TrainingReport, err error) {
	report.Training, err = tx.Trainings().Get(id)
	if err != nil {
		return report, err
	}
	if report.Status != training.Completed {
		return report, nil
	}
	report.Serving = new(report.Training.Serving())
	if report.BenchmarkID == nil {
		return report, nil
	}
	tasks, err := tx.Benchmarks().Tasks(*report.BenchmarkID)
	if err != nil {
		return report, err
	}
	report.Benchmarking = slices.ContainsFunc(tasks, director.Task.IsOpen)
	if !report.Benchmarking {
		report.Comparison = new(report.Compare(tasks))
	}
	return report, nil
}

// lockAdapter locks the agent that a training's adapter is registered as.
func lockAdapter(tx *store.Tx, id int64) (report TrainingReport, agent fleet.Agent, err error) {
	t, err := tx.Trainings().Get(id)
	if err != nil {
		return report, agent, err
	}
	if t.Agent == nil {
		return report, agent, fault.New(fault.Conflict, "training %d has no registered adapter", id)
	}
	agent, err = tx.Agents().Lock(*t.Agent)
	if err != nil {
		return report, agent, err
	}
	report, err = reportTraining(tx, id)
	return report, agent, err
}

// Benchmark puts the domain's benchmark cases to an adapter and to its base. It supersedes a request that rests on an earlier one.
func (s Trainings) Benchmark(ctx context.Context, actor auth.Actor, id int64) (TrainingReport, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (TrainingReport, error) {
		report, agent, err := lockAdapter(tx, id)
		if err != nil {
			return report, err
		}
		if report.Benchmarking {
			return report, fault.New(fault.Conflict, "its last benchmark has not ended yet")
		}
		if err := base.SupersedeFor(tx, actor, agent, "the adapter is being benchmarked again", approval.Adoption); err != nil {
			return report, err
		}
		started, err := tasks.StartBenchmark(tx, actor, tasks.BenchmarkRequest{
			Agents: []string{
				agent.Name,
				*report.BaseAgent,
			},
			Domains: []string{report.Domain},
			Note:    fmt.Sprintf("The adapter of training %d against its base.", id),
		})
		if err != nil {
			return report, err
		}
		report.BenchmarkID = &started.ID
		report.Compared = new(roster.ServedAs(agent))
		if err := tx.Trainings().SaveAdapter(report.Training); err != nil {
			return report, err
		}
		return reportTraining(tx, id)
	})
}

// checkAdoptable refuses an adapter that the latest comparison says nothing about.
func (r TrainingReport) checkAdoptable(agent fleet.Agent) error {
	switch {
	case r.AdoptedAt != nil:
		return fault.New(fault.Conflict, "%s is already adopted", agent.Name)
	case agent.Status != fleet.Active:
		return fault.New(fault.Conflict, "%s is %s", agent.Name, agent.Status)
	case r.Comparison == nil || len(r.Comparison.Cases) == 0:
		return fault.New(fault.Conflict, "%s first needs a benchmark that both it and its base have answered", agent.Name)
	case !r.Compared.AnswersLike(roster.ServedAs(agent)):
		return fault.New(
			fault.Conflict, "the model or system prompt of %s has changed since its benchmark, so it needs another", agent.Name,
		)
	}
	return nil
}

var adoptionRisks = map[training.Finding]approval.Risk{
	training.Better:  approval.LowRisk,
	training.Unclear: approval.MediumRisk,
	training.Worse:   approval.HighRisk,
}

// RequestAdoption asks a reviewer to have routing prefer an adapter in its domain.
func (s Trainings) RequestAdoption(ctx context.Context, actor auth.Actor, id int64) (approval.Approval, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (request approval.Approval, err error) {
		report, agent, err := lockAdapter(tx, id)
		if err != nil {
			return request, err
		}
		if err := report.checkAdoptable(agent); err != nil {
			return request, err
		}
		if report.ApprovalID != nil {
			return request, fault.New(fault.Conflict, "a request to adopt %s is already waiting", agent.Name)
		}
		current, err := tx.Policies().Current()
		if err != nil {
			return request, err
		}
		if request, err = adoptionRequest(tx, report); err != nil {
			return request, err
		}
		if request, err = base.OpenRequest(tx, actor, current, request); err != nil {
			return request, err
		}
		report.ApprovalID = &request.ID
		return request, tx.Trainings().SaveAdapter(report.Training)
	})
}

func adoptionRequest(tx *store.Tx, r TrainingReport) (approval.Approval, error) {
	evidence := approval.AdapterCase{
		TrainingID:      r.ID,
		TrainingRequest: r.TrainingRequest,
		Pairs:           r.Pairs,
		BaseAgent:       *r.BaseAgent,
		Comparison:      *r.Comparison,
	}
	adopted, err := tx.Trainings().Adopted(r.Domain)
	if err != nil {
		return approval.Approval{}, err
	}
	if adopted != nil {
		evidence.Replaces = adopted.Agent
	}
	return approval.Approval{
		ActionType:  approval.Adoption,
		AgentID:     r.AgentID,
		Subject:     r.Domain,
		RiskLevel:   adoptionRisks[r.Comparison.Finding],
		Title:       fmt.Sprintf("Adopt %s for %s", *r.Agent, r.Domain),
		Description: r.Comparison.Summary,
		Evidence:    &approval.Case{Adapter: &evidence},
	}, nil
}

// Withdraw ends an adapter's preference. It stays an agent, and is routed to like any other.
func (s Trainings) Withdraw(ctx context.Context, actor auth.Actor, id int64) (training.Training, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (training.Training, error) {
		report, agent, err := lockAdapter(tx, id)
		if err != nil {
			return report.Training, err
		}
		if report.AdoptedAt == nil {
			return report.Training, fault.New(fault.Conflict, "%s is not adopted", agent.Name)
		}
		if err := tx.Trainings().Withdraw(id); err != nil {
			return report.Training, err
		}
		summary := fmt.Sprintf("%s is no longer preferred for %s", agent.Name, report.Domain)
		return auditTraining(tx, actor, report.Training, "training.withdrawn", summary)
	})
}

// AdoptionDecider settles a request to adopt an adapter.
type AdoptionDecider struct{}

// Recheck refuses an adapter that can no longer be adopted.
func (AdoptionDecider) Recheck(tx *store.Tx, d base.Decision) error {
	report, err := reportTraining(tx, d.Request.Evidence.Adapter.TrainingID)
	if err != nil {
		return err
	}
	return report.checkAdoptable(d.Agent)
}

// Approve has routing prefer the adapter in its domain.
func (AdoptionDecider) Approve(tx *store.Tx, d base.Decision) error {
	adapter := d.Request.Evidence.Adapter
	if err := tx.Trainings().Adopt(adapter.TrainingID, adapter.Domain); err != nil {
		return err
	}
	return tx.Audit().Append(d.Actor, auth.AuditEntry{
		Action:     "training.adopted",
		AgentID:    &d.Agent.ID,
		ApprovalID: &d.Request.ID,
		Summary:    fmt.Sprintf("%s is now preferred for %s", d.Agent.Name, adapter.Domain),
	})
}

// Reject leaves routing as it is.
func (AdoptionDecider) Reject(*store.Tx, base.Decision) error { return nil }
