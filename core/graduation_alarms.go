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

// isAlarm reports whether an agent's pending request for a demotion, if it has one, came from its conduct and not from a person.
func isAlarm(pending []approval.Approval) bool {
	return len(pending) > 0 && pending[0].Evidence.Level.Conduct != nil
}

// stillFails judges again what a request to demote rested on. Amendments count; later successes do not.
func stillFails(tx *store.Tx, d deciding, conduct graduation.Conduct) (bool, error) {
	if critical, err := tx.Evidence().AnyCritical(d.agent.ID, conduct.CriticalEpisodes, conduct.Since); err != nil || critical || conduct.CriticalEpisodes != nil {
		return critical, err
	}
	again, err := judgeProbation(tx, d.agent, store.Span{Since: conduct.Since, Until: &d.request.CreatedAt}, d.policy.Settings)
	return again.Failed, err
}

// resumeIfFalse reports whether an alarm has proved false. If so, the probation that it had restarted gets its episodes back, which may still fail it.
func resumeIfFalse(tx *store.Tx, d *deciding, alarm graduation.Conduct) (bool, error) {
	if fails, err := stillFails(tx, *d, alarm); err != nil || fails {
		return false, err
	}
	if d.agent.ProbationSince == nil || !alarm.OnProbation {
		return true, nil
	}
	d.agent.ProbationSince = &alarm.Since
	return true, tx.Agents().Update(d.agent)
}

// afterFalseAlarm judges a locked agent afresh if the request that has just ended was an alarm that its episodes no longer bear out.
func afterFalseAlarm(tx *store.Tx, d deciding) error {
	alarm := d.request.Evidence.Level.Conduct
	if alarm == nil || d.agent.Status == fleet.Retired {
		return nil
	}
	if wasFalse, err := resumeIfFalse(tx, &d, *alarm); err != nil || !wasFalse {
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
		if wasFalse, err := resumeIfFalse(tx, &deciding{request: request, agent: agent, policy: current}, *move.Conduct); err != nil || !wasFalse {
			return false, err
		}
	}
	return true, supersede(tx, actor, &request, reason)
}
