package release

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tenure/core/base"
	"tenure/core/roster"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/policy"
	"tenure/store"
)

// releaseSubject lets an agent have one pending escalation for each suite, and each of its candidates one more.
func releaseSubject(run evaluation.Run) string {
	subject := strconv.FormatInt(run.SuiteID, 10)
	if run.Candidate {
		return subject + " " + run.AgentVersion
	}
	return subject
}

// lockEscalation returns the request that waits on a run's agent and suite, or nil.
func lockEscalation(tx *store.Tx, run evaluation.Run) (*approval.Approval, error) {
	pending, err := tx.Approvals().LockPending([]int64{run.AgentID}, approval.ReleaseEscalation)
	if err != nil {
		return nil, err
	}
	for i := range pending {
		if pending[i].Subject == releaseSubject(run) {
			return &pending[i], nil
		}
	}
	return nil, nil
}

// joins reports whether a waiting request is to decide a run too, unless that blocks or finds the first S2. CI may set a version
// and start a run, and the version triggers another. Whichever ends first, CI must be left a request that decides its run.
func joins(run evaluation.Run, waiting *approval.Approval) bool {
	if waiting == nil || (run.Trigger != evaluation.OnVersion && !overtaken(run, waiting)) {
		return false
	}
	release := waiting.Evidence.Release
	return release.AgentVersion == run.AgentVersion && release.SuiteVersion == run.SuiteVersion &&
		(run.Safety.S2 == 0 || release.Score.Safety.S2 > 0)
}

func overtaken(run evaluation.Run, waiting *approval.Approval) bool {
	return waiting.Evidence.Release.RunID > run.ID
}

// referRelease returns the request that decides a gated run, if any. It supersedes the waiting one, unless the run joins
// it or was overtaken by a run of another version. A block of the same version of the agent always supersedes it.
func referRelease(
	tx *store.Tx,
	gate auth.Actor,
	run evaluation.Run,
	verdict harness.GateVerdict,
	waiting *approval.Approval,
	current policy.Policy,
) (*int64, error) {
	remark := func(opening string) error {
		return tx.Approvals().AddComment(
			waiting.ID, approval.Comment{Author: gate.Name, Text: fmt.Sprintf(opening, run.ID) + verdict.Summary, At: tx.Now},
		)
	}
	switch blocked := verdict.Decision == harness.Block; {
	case waiting == nil:
	case joins(run, waiting) && !blocked:
		return &waiting.ID, remark("This request also decides run %d. ")
	case overtaken(run, waiting) && (waiting.Evidence.Release.AgentVersion != run.AgentVersion || (!blocked && waiting.Evidence.Release.SuiteVersion != run.SuiteVersion)):
		return nil, remark("The earlier run %d has ended since. ")
	default:
		if err := base.Supersede(tx, gate, waiting, fmt.Sprintf("run %d gave a newer verdict", run.ID)); err != nil {
			return nil, err
		}
	}
	if verdict.Decision != harness.Escalate {
		return nil, nil
	}
	request, err := escalate(tx, current, run, verdict)
	return &request.ID, err
}

// escalate asks in the name of whoever started the run, so that they cannot approve their own release.
func escalate(tx *store.Tx, current policy.Policy, run evaluation.Run, verdict harness.GateVerdict) (approval.Approval, error) {
	requester := auth.Service(tx.Workspace, run.RequestedBy)
	requester.UserID = run.RequesterID
	card := run.GatedScore()
	risk := approval.MediumRisk
	if card.Safety.S2 > 0 {
		risk = approval.HighRisk
	}
	return base.OpenRequest(tx, requester, current, approval.Approval{
		ActionType:  approval.ReleaseEscalation,
		AgentID:     &run.AgentID,
		Subject:     releaseSubject(run),
		RiskLevel:   risk,
		Description: verdict.Summary,
		Title: fmt.Sprintf(
			"Release %s after run %d of %s",
			strings.TrimSpace(run.Agent+" "+run.AgentVersion),
			run.ID,
			run.Suite,
		),
		Evidence: &approval.Case{Release: &approval.ReleaseCase{
			RunID:        run.ID,
			Suite:        run.Suite,
			SuiteVersion: run.SuiteVersion,
			AgentVersion: run.AgentVersion,
			Score:        card,
			Verdict:      verdict,
		}},
	})
}

// EscalationDecider settles an escalated run.
type EscalationDecider struct{}

// Recheck refuses the release of an agent that has been retired.
func (EscalationDecider) Recheck(_ *store.Tx, d base.Decision) error {
	if d.Agent.Status == fleet.Retired {
		return fault.New(fault.Conflict, "%s has been retired", d.Agent.Name)
	}
	return nil
}

// Approve turns the run's gate to deploy.
func (EscalationDecider) Approve(tx *store.Tx, d base.Decision) error {
	return settleRelease(tx, d, harness.Deploy)
}

// Reject turns the run's gate to block.
func (EscalationDecider) Reject(tx *store.Tx, d base.Decision) error {
	return settleRelease(tx, d, harness.Block)
}

func settleRelease(tx *store.Tx, d base.Decision, gate harness.GateDecision) error {
	run, err := tx.Runs().Get(d.Request.Evidence.Release.RunID)
	if err != nil {
		return err
	}
	if err := tx.Runs().SetGate(d.Request.ID, gate); err != nil {
		return err
	}
	return notifyOfGate(tx, d.Actor, run, gate, "A reviewer decided so.")
}

// Outdated says how the agent and the suite have moved on since the run that a release request is about.
func Outdated(tx *store.Tx, request approval.Approval) (changes []string, err error) {
	run, err := tx.Runs().Get(request.Evidence.Release.RunID)
	if err != nil {
		return nil, err
	}
	agent, err := tx.Agents().ByID(run.AgentID)
	if err != nil {
		return nil, err
	}
	versions, err := tx.Agents().Versions(agent.ID)
	if err != nil {
		return nil, err
	}
	// A candidate is meant to differ from the running version. It is outdated once the agent has taken on another since.
	movedOn := !run.Candidate || slices.ContainsFunc(versions, func(stint fleet.Stint) bool {
		return stint.Since != nil && stint.Since.After(run.CreatedAt)
	})
	if movedOn && agent.Version != run.AgentVersion {
		changes = append(changes, fmt.Sprintf("The run tested version %s of %s, which is now at version %s.",
			cmp.Or(run.AgentVersion, "none"), agent.Name, cmp.Or(agent.Version, "none")))
	}
	model := roster.TestedModel(agent)
	if movedOn && run.AgentModel != nil && fleet.ModelChanged(*run.AgentModel, model) {
		changes = append(changes, fmt.Sprintf("It tested the model %s, and the agent now uses %s.", *run.AgentModel, model))
	}
	suite, err := tx.Suites().Get(run.Suite, 0)
	if err != nil {
		return nil, err
	}
	if suite.Version != run.SuiteVersion {
		changes = append(changes,
			fmt.Sprintf("It used version %d of %s, which is now at version %d.", run.SuiteVersion, suite.Name, suite.Version))
	}
	return changes, nil
}
