package core

import (
	"tenure/core/approval"
	"tenure/core/auth"
	"tenure/core/fleet"
	"tenure/core/graduation"
	"tenure/core/policy"
	"tenure/store"
)

// An alarm is a request to demote that rests on the agent's conduct. Amendments and outages can prove it false.

const falseAlarm = "the agent's episodes no longer show what the request rested on"

// stillFails judges again what a request to demote rested on. Amendments count; later successes do not.
func stillFails(tx *store.Tx, d deciding, conduct graduation.Conduct) (bool, error) {
	if critical, err := tx.Evidence().AnyCritical(d.agent.ID, conduct.CriticalEpisodes, conduct.Since); err != nil || critical || conduct.CriticalEpisodes != nil {
		return critical, err
	}
	again, err := judgeProbation(tx, d.agent, store.Span{Since: conduct.Since, Until: &d.request.CreatedAt}, d.policy.Settings)
	return again.Failed, err
}

// resumeProbation gives the probation that a false alarm had restarted its episodes back. They may still fail it.
func resumeProbation(tx *store.Tx, agent *fleet.Agent, alarm graduation.Conduct) error {
	if agent.ProbationSince == nil || !alarm.OnProbation {
		return nil
	}
	agent.ProbationSince = &alarm.Since
	return tx.Agents().Update(*agent)
}

// afterFalseAlarm judges a locked agent afresh if the request that has just ended was an alarm that its episodes no longer bear out.
func afterFalseAlarm(tx *store.Tx, d deciding) error {
	alarm := d.request.Evidence.Level.Conduct
	if alarm == nil || d.agent.Status == fleet.Retired {
		return nil
	}
	if fails, err := stillFails(tx, d, *alarm); err != nil || fails {
		return err
	}
	if err := resumeProbation(tx, &d.agent, *alarm); err != nil {
		return err
	}
	return reviewConduct(tx, d.agent, nil, nil, d.policy)
}

// reviewProbation is the job's look at a locked agent. It first drops an alarm that has proved false, which could otherwise expire unseen.
func reviewProbation(tx *store.Tx, agent fleet.Agent, current policy.Policy) error {
	pending, err := tx.Approvals().LockPending([]int64{agent.ID}, approval.Demote)
	if err != nil {
		return err
	}
	if isAlarm(pending) {
		if _, err := supersedeUnlessStillFailing(tx, auth.Service(tx.Workspace, probationService), pending[0], current, falseAlarm); err != nil {
			return err
		}
		if agent, err = tx.Agents().ByID(agent.ID); err != nil {
			return err
		}
	}
	return reviewConduct(tx, agent, nil, nil, current)
}

// supersedeUnlessStillFailing keeps an alarm that the remaining episodes bear out, since nothing would raise it again.
func supersedeUnlessStillFailing(tx *store.Tx, actor auth.Actor, request approval.Approval, current policy.Policy, reason string) (bool, error) {
	if move := request.Evidence.Level; move != nil && move.Conduct != nil {
		agent, err := tx.Agents().ByID(*request.AgentID)
		if err != nil {
			return false, err
		}
		if fails, err := stillFails(tx, deciding{request: request, agent: agent, policy: current}, *move.Conduct); err != nil || fails {
			return false, err
		}
		if err := resumeProbation(tx, &agent, *move.Conduct); err != nil {
			return false, err
		}
	}
	return true, supersede(tx, actor, &request, reason)
}
