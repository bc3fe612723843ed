package release

import (
	"fmt"

	"tenure/core/base"
	"tenure/core/roster"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/store"
)

// propose opens a request for a claimed suite's next version, in the place of any that is pending.
// It does nothing when the current or the pending version means the same. waiting is false only if the current one does.
func (r revision) propose(
	tx *store.Tx,
	actor auth.Actor,
	current evaluation.Suite,
	review harness.SuiteReview,
) (waiting, opened bool, err error) {
	before, err := tx.Suites().Definition(current)
	if err != nil {
		return false, false, err
	}
	difference := harness.DiffSuites(before, r.Definition)
	if len(difference.Changes) == 0 {
		return false, false, nil
	}
	waiting, err = r.isPending(tx, current)
	if waiting || err != nil {
		return waiting, false, err
	}
	if r.Justification == "" {
		return false, false, fault.InField("justification", "is required, since a new version changes how agents are judged")
	}
	if err := fleet.CheckNote("justification", r.Justification); err != nil {
		return false, false, err
	}
	specimen := before.Specimen()
	change := approval.OracleCase{
		Suite: current.Name, From: current.Version, Difference: difference.Abridged(),
		Before: before.Review(specimen, tx.Today()), After: review,
	}
	if len(before.Templates)+len(r.Templates) > 0 && !before.IsSampled() && !r.IsSampled() {
		change.Expanded = harness.DiffSuites(
			harness.Definition{Scenarios: specimen.Scenarios}, harness.Definition{Scenarios: r.specimen.Scenarios},
		).Summary
	}
	if change.To, err = r.store(tx, actor, current); err != nil {
		return false, false, err
	}
	return true, true, requestOracleChange(tx, actor, current, change, r.Justification)
}

func (r revision) isPending(tx *store.Tx, current evaluation.Suite) (bool, error) {
	if current.PendingVersion == nil {
		return false, nil
	}
	pending, err := pendingDefinition(tx, current)
	if err != nil {
		return false, err
	}
	return len(harness.DiffSuites(pending, r.Definition).Changes) == 0, nil
}

func pendingDefinition(tx *store.Tx, current evaluation.Suite) (harness.Definition, error) {
	pending, err := tx.Suites().Get(current.Name, *current.PendingVersion)
	if err != nil {
		return harness.Definition{}, err
	}
	return tx.Suites().Definition(pending)
}

func requestOracleChange(
	tx *store.Tx, actor auth.Actor, current evaluation.Suite, change approval.OracleCase, justification string,
) error {
	if current.ApprovalID != nil {
		earlier, err := tx.Approvals().Lock(*current.ApprovalID)
		if err != nil {
			return err
		}
		if earlier.Status == approval.Pending {
			err := base.Supersede(
				tx, actor, &earlier, fmt.Sprintf("version %d was proposed in its place", change.To),
			)
			if err != nil {
				return err
			}
		}
	}
	policy, err := tx.Policies().Current()
	if err != nil {
		return err
	}
	risk := approval.MediumRisk
	if change.After.WithSafetyChecks < change.Before.WithSafetyChecks {
		risk = approval.HighRisk
	}
	request, err := base.OpenRequest(tx, actor, policy, approval.Approval{
		ActionType:  approval.OracleChange,
		Subject:     current.Name,
		RiskLevel:   risk,
		Description: justification,
		Title:       fmt.Sprintf("Change the suite %s to version %d", current.Name, change.To),
		Evidence:    &approval.Case{Oracle: &change},
	})
	if err != nil {
		return err
	}
	return tx.Suites().AwaitApproval(current.ID, change.To, request.ID)
}

// OracleDecider settles a request for a new version of a suite.
type OracleDecider struct{}

// Recheck refuses a change to a version that is no longer the current one.
func (OracleDecider) Recheck(tx *store.Tx, d base.Decision) error {
	change := d.Request.Evidence.Oracle
	current, err := tx.Suites().Get(change.Suite, 0)
	if err != nil {
		return err
	}
	if current.Version != change.From {
		return fault.New(fault.Conflict, "the suite has changed since this was proposed")
	}
	return nil
}

// Approve makes the new version current, and has its enrolled agents run it.
func (OracleDecider) Approve(tx *store.Tx, d base.Decision) error {
	change := d.Request.Evidence.Oracle
	suite, err := tx.Suites().Get(change.Suite, change.To)
	if err != nil {
		return err
	}
	if err := tx.Suites().MakeCurrent(suite.ID, suite.Version); err != nil {
		return err
	}
	err = tx.Audit().Append(d.Actor, auth.AuditEntry{
		Action: "suite.changed", ApprovalID: &d.Request.ID, Details: change.After,
		Summary: fmt.Sprintf("Version %d of the suite %s took effect: %s", suite.Version, suite.Name, change.Difference.Summary),
	})
	if err != nil {
		return err
	}
	return roster.TriggerLater(tx, auth.Service(tx.Workspace, triggerService), evaluation.EnrolmentFilter{Suite: suite.Name},
		evaluation.OnOracle, fmt.Sprintf("Version %d of the suite was approved", suite.Version))
}

// Reject leaves the current version in force.
func (OracleDecider) Reject(*store.Tx, base.Decision) error { return nil }
