package retire

import (
	"context"
	"fmt"
	"strings"
	"time"

	"tenure/core/base"
	"tenure/core/roster"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/pruning"
	"tenure/store"
)

// Request asks a reviewer to retire an agent. The safety constraints are checked when that is decided.
func (s Pruning) Request(ctx context.Context, actor auth.Actor, name, reason string) (approval.Approval, error) {
	return s.RequestInFavourOf(ctx, actor, name, "", reason)
}

// RequestInFavourOf is Request with the hand-over worked out for one teammate, unless successor is empty.
func (s Pruning) RequestInFavourOf(
	ctx context.Context, actor auth.Actor, name, successor, reason string,
) (approval.Approval, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (request approval.Approval, err error) {
		agent, err := base.LockWithTeam(tx, name)
		if err != nil {
			return request, err
		}
		if err := fleet.RequireNote("reason", reason); err != nil {
			return request, err
		}
		pending, err := tx.Approvals().LockPending([]int64{agent.ID}, approval.Prune)
		if err != nil {
			return request, err
		}
		if len(pending) > 0 {
			return request, fault.New(fault.Conflict, "a request to retire %s is already waiting for a reviewer", agent.Name)
		}
		if successor != "" {
			teammate, err := tx.Agents().Get(successor)
			if err != nil {
				return request, err
			}
			if teammate.ID == agent.ID || teammate.TeamID != agent.TeamID || teammate.Status != fleet.Active {
				return request, fault.New(fault.Conflict, "%s is not an active teammate of %s", teammate.Name, agent.Name)
			}
		}
		found, current, err := assessAgent(tx, agent, successor)
		if err != nil {
			return request, err
		}
		return openPrune(tx, actor, current, found, pruning.FromPerson, strings.TrimSpace(reason))
	})
}

// Exempt keeps scans from proposing an agent up to and including a day. An empty day ends the exemption.
func (s Pruning) Exempt(ctx context.Context, actor auth.Actor, name, lastDay string) (fleet.Agent, error) {
	return base.Write(ctx, s.db, actor, auth.Review, func(tx *store.Tx) (fleet.Agent, error) {
		agent, err := base.LockWithTeam(tx, name)
		if err != nil {
			return agent, err
		}
		_, until, err := fleet.Period{To: lastDay}.Bounds(tx.Workspace.Zone())
		if err != nil || (until != nil && !until.After(tx.Now)) {
			return agent, fault.InField("until", "must be a day such as 2026-03-31, today or later")
		}
		if err := exempt(tx, actor, &agent, until); err != nil {
			return agent, err
		}
		current, err := tx.Policies().Current()
		if err != nil {
			return agent, err
		}
		_, err = refreshFindings(tx, agent.TeamID, current)
		return agent, err
	})
}

func exempt(tx *store.Tx, actor auth.Actor, agent *fleet.Agent, until *time.Time) error {
	agent.ExemptUntil = until
	if err := tx.Agents().Update(*agent); err != nil {
		return err
	}
	if until == nil {
		return base.AuditAgent(tx, actor, *agent, "agent.unexempted", agent.Name+" can be proposed for pruning again")
	}
	lastDay := until.Add(-time.Microsecond).In(tx.Workspace.Zone()).Format(time.DateOnly)
	err := base.AuditAgent(
		tx, actor, *agent, "agent.exempted", fmt.Sprintf("%s is exempt from pruning through %s", agent.Name, lastDay),
	)
	if err != nil {
		return err
	}
	pending, err := tx.Approvals().LockPending([]int64{agent.ID}, approval.Prune)
	if err != nil || len(pending) == 0 || pending[0].Evidence.Prune.Origin == pruning.FromPerson {
		return err
	}
	return base.Supersede(tx, actor, &pending[0], "the agent was exempted through "+lastDay)
}

// Blocked says which safety constraints hold an agent's retirement back now, and is empty if none does.
func Blocked(tx *store.Tx, agentID int64) (string, error) {
	agent, err := tx.Agents().ByID(agentID)
	if err != nil || agent.Status == fleet.Retired {
		return "", err
	}
	found, _, err := assessAgent(tx, agent, "")
	if err != nil || found == nil {
		return "", err
	}
	return found.Protections(), nil
}

// PruneDecider settles a request to retire an agent.
type PruneDecider struct{}

// Recheck assesses the agent again, on the evidence of now.
func (PruneDecider) Recheck(tx *store.Tx, d base.Decision) error {
	found, _, err := assessAgent(tx, d.Agent, "")
	if err != nil {
		return err
	}
	return pruning.Recheck(found, d.Request.Evidence.Prune.Origin)
}

// Approve retires the agent, and starts its team's cooldown.
func (PruneDecider) Approve(tx *store.Tx, d base.Decision) error {
	if err := tx.Teams().MarkPruningDecision(d.Agent.TeamID); err != nil {
		return err
	}
	if err := tx.Retirements().Record(d.Request.ID, d.Agent); err != nil {
		return err
	}
	entry := auth.AuditEntry{Action: "agent.retired", ApprovalID: &d.Request.ID}
	if err := roster.SetStatus(tx, d.Actor, &d.Agent, fleet.Retired, entry, retirementReason(d.Request)); err != nil {
		return err
	}
	_, err := refreshFindings(tx, d.Agent.TeamID, d.Policy)
	return err
}

// retirementReason is what the person wrote, or else what the scan's signals found.
func retirementReason(request approval.Approval) string {
	if request.Evidence.Prune.Origin == pruning.FromPerson {
		return strings.TrimSuffix(request.Description, " "+request.Evidence.Prune.Assessment.ClaimsCaveat())
	}
	return request.Evidence.Prune.Assessment.Causes()
}

// Reject starts the team's cooldown, and exempts an agent that the reviewer chose to watch.
func (PruneDecider) Reject(tx *store.Tx, d base.Decision) error {
	if err := tx.Teams().MarkPruningDecision(d.Agent.TeamID); err != nil {
		return err
	}
	until := tx.Now.AddDate(0, 0, d.Decision.WatchDays)
	if d.Decision.Choice == approval.Watch &&
		(d.Agent.ExemptUntil == nil || d.Agent.ExemptUntil.Before(until)) { // it shortens no exemption
		if err := exempt(tx, d.Actor, &d.Agent, &until); err != nil {
			return err
		}
	}
	_, err := refreshFindings(tx, d.Agent.TeamID, d.Policy)
	return err
}
