package roster

import (
	"context"
	"fmt"
	"strings"

	"tenure/core/base"
	"tenure/core/dispatch"
	"tenure/core/levels"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/webhook"
	"tenure/store"
)

// endedByRetirement is the reason of the requests that a retirement supersedes. Stored requests are known by it.
const endedByRetirement = "the agent was retired"

// Suspend stops an agent from acting, from its next call on.
func (s Agents) Suspend(ctx context.Context, actor auth.Actor, name, reason string) (fleet.Agent, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (fleet.Agent, error) {
		if err := fleet.RequireNote("reason", reason); err != nil {
			return fleet.Agent{}, err
		}
		return moveStatus(tx, actor, name, fleet.Active, fleet.Suspended, "suspended", reason)
	})
}

// Resume lets a suspended agent work again, at the level it had.
func (s Agents) Resume(ctx context.Context, actor auth.Actor, name, reason string) (fleet.Agent, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (fleet.Agent, error) {
		return moveStatus(tx, actor, name, fleet.Suspended, fleet.Active, "resumed", reason)
	})
}

// Restore brings a retired agent back whole: its level, history and tokens are as they were, and so is what stood against it.
func (s Agents) Restore(ctx context.Context, actor auth.Actor, name, reason string) (fleet.Agent, error) {
	return base.Write(ctx, s.db, actor, auth.Review, func(tx *store.Tx) (fleet.Agent, error) {
		if err := tx.Teams().LockOrgChart(); err != nil {
			return fleet.Agent{}, err
		}
		agent, err := moveStatus(tx, actor, name, fleet.Retired, fleet.Active, "restored", reason)
		if err != nil {
			return agent, err
		}
		if err := endRetirement(tx, actor, &agent); err != nil {
			return agent, err
		}
		_, err = SaveTeam(tx, actor, base.ChangeOnly, agent.Team, TeamPatch{}) // opens it again, if it was retired too
		return agent, err
	})
}

// endRetirement takes up the suspension and the request for a demotion that an agent's retirement had ended.
func endRetirement(tx *store.Tx, actor auth.Actor, agent *fleet.Agent) error {
	restored, err := tx.Retirements().Restore(agent.ID)
	if err != nil || restored == nil {
		return err
	}
	if restored.Suspension != nil {
		entry := auth.AuditEntry{Action: "agent.suspended"}
		if err := SetStatus(tx, actor, agent, fleet.Suspended, entry, *restored.Suspension); err != nil {
			return err
		}
	}
	demotion, err := tx.Approvals().Latest(approval.Demote, &agent.ID, "")
	if err != nil || demotion == nil || demotion.Status != approval.Superseded || demotion.Reason != endedByRetirement {
		return err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return err
	}
	return levels.ReopenDemotion(tx, *agent, *demotion, current)
}

func moveStatus(tx *store.Tx, actor auth.Actor, name string, from, to fleet.Status, verb, reason string) (fleet.Agent, error) {
	if err := fleet.CheckNote("reason", reason); err != nil {
		return fleet.Agent{}, err
	}
	agent, err := base.LockWithTeam(tx, name)
	if err != nil {
		return agent, err
	}
	if agent.Status != from {
		return agent, fault.New(fault.Conflict, "%s is %s, so it cannot be %s", agent.Name, agent.Status, verb)
	}
	err = SetStatus(tx, actor, &agent, to, auth.AuditEntry{Action: "agent." + verb}, strings.TrimSpace(reason))
	return agent, err
}

// SetStatus changes a locked agent's status, completes and appends the entry, passes on its queued tasks,
// and ends the requests that no longer make sense.
func SetStatus(
	tx *store.Tx, actor auth.Actor, agent *fleet.Agent, status fleet.Status, entry auth.AuditEntry, reason string,
) error {
	agent.Status = status
	agent.StatusReason = reason
	agent.StatusChangedAt = &tx.Now
	if err := tx.Agents().Update(*agent); err != nil {
		return err
	}
	if err := tx.Pruning().Forget(agent.ID); err != nil {
		return err
	}
	entry.AgentID = &agent.ID
	entry.Summary = base.WithReason(fmt.Sprintf("%s was %s", agent.Name, strings.TrimPrefix(entry.Action, "agent.")), reason)
	if err := base.AuditAndNotify(tx, actor, webhook.Statuses, entry); err != nil {
		return err
	}
	if status == fleet.Active {
		return nil
	}
	if err := dispatch.RerouteQueued(tx, actor, *agent); err != nil {
		return err
	}
	if status != fleet.Retired {
		return nil
	}
	return base.SupersedeFor(tx, actor, *agent, endedByRetirement, approval.ActionTypes...)
}
