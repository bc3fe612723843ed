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

func isAlarm(request approval.Approval) bool {
	return request.Evidence.Level != nil && request.Evidence.Level.Conduct != nil
}

// criticalSinceAsked lists the episodes whose critical violation has come to light while an alarm waited.
func criticalSinceAsked(tx *store.Tx, d deciding) ([]string, error) {
	return tx.Evidence().CriticalFoundSince(d.agent.ID, d.request.Evidence.Level.Conduct.RaisedAt, d.policy.PostPromotionEvaluationDays)
}

// stillFails judges again what a request to demote rested on. Amendments and later violations count; later successes do not.
func stillFails(tx *store.Tx, d deciding, conduct graduation.Conduct) (bool, error) {
	if later, err := criticalSinceAsked(tx, d); err != nil || len(later) > 0 {
		return true, err
	}
	if critical, err := tx.Evidence().AnyCritical(d.agent.ID, conduct.CriticalEpisodes, conduct.Since); err != nil || critical || conduct.CriticalEpisodes != nil {
		return critical, err
	}
	again, err := judgeProbation(tx, d.agent, store.Span{Since: conduct.Since, Until: &conduct.RaisedAt}, d.policy.Settings)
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

// afterAlarm judges a locked agent afresh if the request that has just ended without a demotion was an alarm:
// on its whole probation if that was false, and otherwise on the critical violations that its reviewer was not shown.
func afterAlarm(tx *store.Tx, d deciding) error {
	alarm := d.request.Evidence.Level.Conduct
	if alarm == nil || d.agent.Status == fleet.Retired {
		return nil
	}
	wasFalse, err := resumeIfFalse(tx, &d, *alarm)
	if err != nil {
		return err
	}
	if wasFalse {
		return reviewConduct(tx, d.agent, nil, nil, d.policy)
	}
	return raiseUnseen(tx, d)
}

// raiseUnseen opens a request for the critical violations that came to light while an alarm, which has ended, was waiting.
func raiseUnseen(tx *store.Tx, d deciding) error {
	unseen, err := criticalSinceAsked(tx, d)
	if err != nil || len(unseen) == 0 {
		return err
	}
	return reviewConduct(tx, d.agent, unseen, nil, d.policy)
}

// reviveAbsorbed opens again the request of a person that an alarm, which has just proved false, took the place of.
func reviveAbsorbed(tx *store.Tx, d deciding) error {
	if !isAlarm(d.request) || d.agent.Status == fleet.Retired {
		return nil
	}
	absorbed, err := tx.Approvals().SupersededAt(approval.Demote, d.agent.ID, d.request.Evidence.Level.Conduct.RaisedAt)
	if err != nil || absorbed == nil || isAlarm(*absorbed) {
		return err
	}
	return askAgain(tx, d.agent, *absorbed, d.policy)
}

// reviewProbation is the job's look at a locked agent. It first follows up its last alarm, if that has proved false or has expired.
func reviewProbation(tx *store.Tx, agent fleet.Agent, current policy.Policy) error {
	last, err := tx.Approvals().Latest(approval.Demote, &agent.ID, "")
	switch {
	case err != nil || last == nil || !isAlarm(*last):
	case last.Status == approval.Pending:
		_, err = supersedeUnlessStillFailing(tx, auth.Service(tx.Workspace, probationService), *last, current, falseAlarm)
	case last.Status == approval.Expired && agent.Level == last.Evidence.Level.From:
		err = raiseUnseen(tx, deciding{request: *last, agent: agent, policy: current})
	}
	if err != nil {
		return err
	}
	if agent, err = tx.Agents().ByID(agent.ID); err != nil {
		return err
	}
	return reviewConduct(tx, agent, nil, nil, current)
}

// supersedeUnlessStillFailing keeps an alarm that the remaining episodes bear out, since nothing would raise it again.
func supersedeUnlessStillFailing(tx *store.Tx, actor auth.Actor, request approval.Approval, current policy.Policy, reason string) (bool, error) {
	if !isAlarm(request) {
		return true, supersede(tx, actor, &request, reason)
	}
	agent, err := tx.Agents().ByID(*request.AgentID)
	if err != nil {
		return false, err
	}
	d := deciding{request: request, agent: agent, policy: current}
	if wasFalse, err := resumeIfFalse(tx, &d, *request.Evidence.Level.Conduct); err != nil || !wasFalse {
		return false, err
	}
	if err := supersede(tx, actor, &request, reason); err != nil {
		return false, err
	}
	return true, reviveAbsorbed(tx, d)
}
