package tasks

import (
	"context"
	"slices"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/director"
	"tenure/core/rules/listing"
	"tenure/core/rules/policy"
	"tenure/store"
)

// ComplianceReport is a page of plan compliance by agent and domain, the lowest first.
type ComplianceReport struct {
	listing.Page[director.DomainCompliance]
	Policy policy.Director `json:"-"`
}

// Compliance returns the plan compliance of the agents that are not retired.
func (s Director) Compliance(ctx context.Context, actor auth.Actor, page listing.Request) (ComplianceReport, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (report ComplianceReport, err error) {
		current, err := tx.Policies().Current()
		if err != nil {
			return report, err
		}
		report.Policy = current.Director
		all, err := PlanCompliance(tx, current.Director)
		if err != nil {
			return report, err
		}
		report.Page, err = listing.Slice(all, page)
		return report, err
	})
}

// PlanCompliance lists each agent's plan compliance in each domain.
func PlanCompliance(tx *store.Tx, settings policy.Director) ([]director.DomainCompliance, error) {
	all, err := tx.PlanCompliance().All()
	if err != nil {
		return nil, err
	}
	for i := range all {
		all[i].Low = all[i].IsLow(settings)
	}
	return all, nil
}

// TaskAttention is what the director needs a person for.
type TaskAttention struct {
	Blockers      []director.Task             `json:"blocked_blockers" doc:"Blockers that no agent could take, oldest first"`
	Unscored      int                         `json:"unscored_tasks"`
	LowCompliance []director.DomainCompliance `json:"low_compliance" doc:"Where a curriculum or training is suggested"`
}

// NeedingAttention gathers what the inbox shows of tasks.
func NeedingAttention(tx *store.Tx, settings policy.Director) (attention TaskAttention, err error) {
	if attention.Blockers, err = tx.Tasks().Blockers(base.InboxLength); err != nil {
		return attention, err
	}
	if attention.Unscored, err = tx.Tasks().CountUnscored(); err != nil {
		return attention, err
	}
	all, err := PlanCompliance(tx, settings)
	if err != nil {
		return attention, err
	}
	attention.LowCompliance = slices.DeleteFunc(all, func(c director.DomainCompliance) bool { return !c.Low })
	return attention, nil
}
