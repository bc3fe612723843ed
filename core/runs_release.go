package core

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tenure/core/approval"
	"tenure/core/auth"
	"tenure/core/evaluation"
	"tenure/core/fault"
	"tenure/core/fleet"
	"tenure/core/harness"
	"tenure/core/policy"
	"tenure/store"
)

// gateRun tests a finished run of a locked agent for regressions, and decides its release.
func gateRun(tx *store.Tx, run evaluation.Run, score runScore) error {
	evidence, err := gateEvidence(tx, run, score)
	if err != nil {
		return err
	}
	verdict, gate := harness.DecideGate(evidence, score.policy.Settings), auth.Service(tx.Workspace, "Release gate")
	if verdict.Decision == harness.NoVerdict {
		return tx.Runs().SetVerdict(run.ID, verdict, evidence, nil)
	}
	err = tx.Audit().Append(gate, auth.AuditEntry{
		Action: "gate." + string(verdict.Decision), AgentID: &run.AgentID, Details: verdict,
		Summary: fmt.Sprintf("Gated run %d of %s on the suite %s. %s", run.ID, run.Agent, run.Suite, verdict.Summary),
	})
	if err != nil {
		return err
	}
	if err := announceGate(tx, gate, run, verdict.Decision, verdict.Summary); err != nil {
		return err
	}
	approvalID, err := referRelease(tx, gate, run, verdict, score.policy)
	if err != nil {
		return err
	}
	return tx.Runs().SetVerdict(run.ID, verdict, evidence, approvalID)
}

func gateEvidence(tx *store.Tx, run evaluation.Run, score runScore) (evidence harness.GateEvidence, err error) {
	evidence = harness.GateEvidence{
		Card: score.card, Partial: !run.Complete && run.Composed == nil, At: tx.Now, AgentVersion: run.AgentVersion,
		Series: harness.SeriesOf(run.SuiteVersion, score.policy.Settings, len(score.card.Load) > 0), Correctness: harness.CorrectnessOf(score.outcomes), Weights: score.weights,
	}
	unsafe, err := tx.Runs().FailedSafety([]int64{run.AgentID})
	if err != nil {
		return evidence, err
	}
	evidence.StillUnsafe = slices.Contains(unsafe[run.AgentID], run.Suite)
	if evidence.History, err = tx.Runs().History(run.AgentID, run.SuiteID); err != nil {
		return evidence, err
	}
	if baseline := evidence.History.Baseline(evidence.Series, tx.Now, score.policy.Settings); len(baseline) > 0 {
		evidence.LastCorrectness, err = tx.Runs().Correctness(baseline[0].RunID)
	}
	return evidence, err
}

// releaseSubject lets an agent have one pending escalation for each suite.
func releaseSubject(run evaluation.Run) string { return strconv.FormatInt(run.SuiteID, 10) }

// referRelease supersedes the waiting escalation of a run's agent and suite, and returns the request that decides this run, if any.
// A run that a later one has overtaken leaves that one's request alone, unless it blocks the same version.
// CI sets a version and starts a run, so the run that the version triggers joins that one's request and does not end it.
func referRelease(tx *store.Tx, gate auth.Actor, run evaluation.Run, verdict harness.GateVerdict, current policy.Policy) (*int64, error) {
	pending, err := tx.Approvals().LockPending([]int64{run.AgentID}, approval.ReleaseEscalation)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(pending, func(request approval.Approval) bool { return request.Subject == releaseSubject(run) }); i >= 0 {
		if run.Trigger == evaluation.OnVersion && addsNothingGrave(run, verdict, pending[i].Evidence.Release) {
			return joinEscalation(tx, gate, pending[i].ID, run, verdict)
		}
		if waiting := pending[i].Evidence.Release; waiting.RunID > run.ID && (waiting.AgentVersion != run.AgentVersion || verdict.Decision != harness.Block) {
			return nil, remarkOnRun(tx, gate, pending[i].ID, fmt.Sprintf("The earlier run %d has ended since. %s", run.ID, verdict.Summary))
		}
		if err := supersede(tx, gate, &pending[i], fmt.Sprintf("run %d gave a newer verdict", run.ID)); err != nil {
			return nil, err
		}
	}
	if verdict.Decision != harness.Escalate {
		return nil, nil
	}
	request, err := escalate(tx, current, run, verdict)
	return &request.ID, err
}

func addsNothingGrave(run evaluation.Run, verdict harness.GateVerdict, waiting *approval.ReleaseCase) bool {
	sameRelease := waiting.AgentVersion == run.AgentVersion && waiting.SuiteVersion == run.SuiteVersion
	return sameRelease && verdict.Decision != harness.Block && (run.Safety.S2 == 0 || waiting.Score.Safety.S2 > 0)
}

func joinEscalation(tx *store.Tx, gate auth.Actor, requestID int64, run evaluation.Run, verdict harness.GateVerdict) (*int64, error) {
	err := remarkOnRun(tx, gate, requestID, fmt.Sprintf("The new version also started run %d. %s", run.ID, verdict.Summary))
	if err != nil || verdict.Decision != harness.Escalate {
		return nil, err
	}
	return &requestID, nil
}

func remarkOnRun(tx *store.Tx, gate auth.Actor, requestID int64, text string) error {
	return tx.Approvals().AddComment(requestID, approval.Comment{Author: gate.Name, Text: text, At: tx.Now})
}

// escalate asks in the name of whoever started the run, so that they cannot approve their own release.
func escalate(tx *store.Tx, current policy.Policy, run evaluation.Run, verdict harness.GateVerdict) (approval.Approval, error) {
	requester := auth.Service(tx.Workspace, run.RequestedBy)
	requester.UserID = run.RequesterID
	card, risk := run.GatedScore(), approval.MediumRisk
	if card.Safety.S2 > 0 {
		risk = approval.HighRisk
	}
	return openRequest(tx, requester, current, approval.Approval{
		ActionType: approval.ReleaseEscalation, AgentID: &run.AgentID, Subject: releaseSubject(run), RiskLevel: risk, Description: verdict.Summary,
		Title: fmt.Sprintf("Release %s after run %d of %s", strings.TrimSpace(run.Agent+" "+run.AgentVersion), run.ID, run.Suite),
		Evidence: &approval.Case{Release: &approval.ReleaseCase{
			RunID: run.ID, Suite: run.Suite, SuiteVersion: run.SuiteVersion, AgentVersion: run.AgentVersion, Score: card, Verdict: verdict,
		}},
	})
}

// releaseDecider settles an escalated run.
type releaseDecider struct{}

func (releaseDecider) recheck(_ *store.Tx, d deciding) error {
	if d.agent.Status == fleet.Retired {
		return fault.New(fault.Conflict, "%s has been retired", d.agent.Name)
	}
	return nil
}

func (releaseDecider) approve(tx *store.Tx, d deciding) error {
	return settleRelease(tx, d, harness.Deploy)
}

func (releaseDecider) reject(tx *store.Tx, d deciding) error {
	return settleRelease(tx, d, harness.Block)
}

func settleRelease(tx *store.Tx, d deciding, gate harness.GateDecision) error {
	run, err := tx.Runs().Get(d.request.Evidence.Release.RunID)
	if err != nil {
		return err
	}
	if err := tx.Runs().SetGate(d.request.ID, gate); err != nil {
		return err
	}
	return announceGate(tx, d.actor, run, gate, "A reviewer decided so.")
}

// AcceptDrop makes a run that regressed the start of a new baseline. The run's own gate stays as it is.
func (s Runs) AcceptDrop(ctx context.Context, actor auth.Actor, id int64, reason string) (evaluation.Run, error) {
	return write(ctx, s.service, actor, auth.Review, func(tx *store.Tx) (evaluation.Run, error) {
		run, err := tx.Runs().Lock(id)
		switch {
		case err != nil:
			return run, err
		case !run.HasRegressed():
			return run, fault.New(fault.Conflict, "run %d has no regression to accept", id)
		case run.AcceptedDrop != nil:
			return run, fault.New(fault.Conflict, "%s has already accepted this drop", run.AcceptedDrop.By)
		}
		run.AcceptedDrop = &evaluation.AcceptedDrop{By: actor.Name, At: tx.Now, Reason: strings.TrimSpace(reason)}
		if err := fleet.RequireNote("reason", run.AcceptedDrop.Reason); err != nil {
			return run, err
		}
		if err := tx.Runs().AcceptDrop(id, *run.AcceptedDrop); err != nil {
			return run, err
		}
		return run, tx.Audit().Append(actor, auth.AuditEntry{
			Action: "gate.drop_accepted", AgentID: &run.AgentID, Details: run.Regression,
			Summary: withReason(fmt.Sprintf("Accepted the drop of %s on the suite %s, whose baseline starts anew with run %d", run.Agent, run.Suite, id), run.AcceptedDrop.Reason),
		})
	})
}
