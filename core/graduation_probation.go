package core

import (
	"cmp"
	"fmt"
	"slices"

	"tenure/core/approval"
	"tenure/core/auth"
	"tenure/core/fleet"
	"tenure/core/graduation"
	"tenure/core/policy"
	"tenure/core/stats"
	"tenure/store"
)

const (
	probationService = "Probation service"
	// maxJudgedAtIngest bounds the episodes that ingest reads for a probation. A longer one is left to the job.
	maxJudgedAtIngest = 1000
)

// startProbation puts an agent on probation, or extends the one it is on, which keeps its episodes. The caller stores the agent.
// A student has no level to lose.
func startProbation(tx *store.Tx, actor auth.Actor, agent *fleet.Agent) error {
	current, err := tx.Policies().Current()
	if err != nil || !current.MonitorPostPromotion || agent.Level == fleet.Student {
		return err
	}
	reason := fmt.Sprintf("It lasts %s and at least %s.", stats.Plural(current.PostPromotionEvaluationDays, "day"), stats.Plural(current.MinProbationEpisodes, "episode"))
	if agent.ProbationSince != nil {
		reason = fmt.Sprintf("The one it was on is extended to %s from now, and keeps its episodes.", stats.Plural(current.PostPromotionEvaluationDays, "day"))
	}
	agent.ProbationSince, agent.ProbationUntil = cmp.Or(agent.ProbationSince, &tx.Now), new(tx.Now.AddDate(0, 0, current.PostPromotionEvaluationDays))
	return tx.Exams().AddEvent(graduation.Event{Kind: graduation.ProbationStarted, AgentID: agent.ID, From: agent.Level, To: agent.Level, Actor: actor.Name, Reason: reason})
}

func judgeProbation(tx *store.Tx, agent fleet.Agent, span store.Span, settings policy.Settings) (graduation.Conduct, error) {
	record, err := tx.Evidence().Probation(agent.ID, span)
	return graduation.JudgeProbation(agent.Level, span.Since, record, settings), err
}

// watchConduct follows up a change to locked agents' episodes, in its transaction.
// suspects are the changed episodes among which there is a critical violation, if any.
func watchConduct(tx *store.Tx, agents []fleet.Agent, suspects []int64) error {
	agents = slices.DeleteFunc(slices.Clone(agents), func(agent fleet.Agent) bool {
		return agent.Level == fleet.Student || agent.Status == fleet.Retired || (agent.ProbationSince == nil && len(suspects) == 0)
	})
	if len(agents) == 0 {
		return nil
	}
	current, err := tx.Policies().Current()
	var critical map[int64][]string
	if err == nil && len(suspects) > 0 {
		critical, err = tx.Evidence().NewlyCritical(suspects, current.PostPromotionEvaluationDays)
	}
	for i := 0; err == nil && i < len(agents); i++ {
		err = reviewConduct(tx, agents[i], critical[agents[i].ID], new(maxJudgedAtIngest), current)
	}
	return err
}

// reviewConduct acts on a locked agent's new critical episodes, or else ends its probation if that has failed or been served.
// A probation of limit episodes or more is left for later. While a reviewer has an alarm about the agent, one is enough.
func reviewConduct(tx *store.Tx, agent fleet.Agent, critical []string, limit *int, current policy.Policy) error {
	if agent.ProbationSince == nil && critical == nil {
		return nil
	}
	pending, err := tx.Approvals().LockPending([]int64{agent.ID}, approval.Demote)
	if err != nil || (slices.ContainsFunc(pending, isAlarm) && !current.AutoDemoteOnFailure) {
		return err
	}
	if critical != nil {
		return actOnFailure(tx, agent, graduation.Violated(*cmp.Or(agent.ProbationSince, &tx.Now), agent.ProbationSince != nil, critical), pending, current)
	}
	conduct, err := judgeProbation(tx, agent, store.Span{Since: *agent.ProbationSince, Limit: limit}, current.Settings)
	switch {
	case err != nil || (limit != nil && conduct.Rows >= *limit):
		return err
	case conduct.Failed:
		return actOnFailure(tx, agent, conduct, pending, current)
	case conduct.Served(*agent.ProbationUntil, tx.Now, current.Settings):
		return endProbation(tx, agent, conduct)
	}
	return nil
}

func conductEvent(kind graduation.EventKind, agent fleet.Agent, conduct graduation.Conduct) graduation.Event {
	return graduation.Event{Kind: kind, AgentID: agent.ID, From: agent.Level, To: agent.Level, Actor: probationService, Reason: conduct.Reason, Checks: conduct.Checks}
}

func endProbation(tx *store.Tx, agent fleet.Agent, conduct graduation.Conduct) error {
	agent.ProbationSince, agent.ProbationUntil = nil, nil
	if err := tx.Agents().Update(agent); err != nil {
		return err
	}
	conduct.Reason = fmt.Sprintf("It held its level over %s.", stats.Plural(conduct.Episodes, "episode"))
	event := conductEvent(graduation.ProbationPassed, agent, conduct)
	return recordEvent(tx, auth.Service(tx.Workspace, probationService), event, "probation.passed", agent.Name+" passed probation.")
}

// actOnFailure demotes by one level, or asks a reviewer to. A person's pending request gives way, but keeps its level if that is lower.
// A failed probation starts again meanwhile, so an agent that is spared still has to serve one.
func actOnFailure(tx *store.Tx, agent fleet.Agent, conduct graduation.Conduct, pending []approval.Approval, current policy.Policy) error {
	service, ask := auth.Service(tx.Workspace, probationService), LevelRequest{Target: agent.Level.Step(-1), Reason: conduct.Reason}
	event, action, summary := conductEvent(graduation.CriticalViolation, agent, conduct), "agent.violated", agent.Name+" broke a critical rule."
	if conduct.OnProbation {
		event.Kind, action, summary, ask.Reason = graduation.ProbationFailed, "probation.failed", agent.Name+" failed probation.", "It failed probation. "+conduct.Reason
		agent.ProbationSince, agent.ProbationUntil = &tx.Now, new(tx.Now.AddDate(0, 0, current.PostPromotionEvaluationDays))
	}
	if current.AutoDemoteOnFailure {
		if err := recordEvent(tx, service, event, action, summary); err != nil {
			return err
		}
		return demoteAtOnce(tx, agent, ask, pending, current)
	}
	for _, asked := range pending {
		if target := asked.Evidence.Level.To; target.Rank() < ask.Target.Rank() {
			ask.Target = target
		}
		ask.Reason += fmt.Sprintf(" %s had already asked for %s: %s", asked.RequestedBy, asked.Evidence.Level.To, asked.Description)
		if err := supersede(tx, service, &asked, "a request that rests on the agent's conduct takes its place"); err != nil {
			return err
		}
	}
	conduct.RaisedAt = tx.Now
	request, err := openLevelRequest(tx, service, agent, ask, &conduct, current)
	if err != nil {
		return err
	}
	if err := tx.Agents().Update(agent); err != nil {
		return err
	}
	event.ApprovalID = &request.ID
	return recordEvent(tx, service, event, action, summary)
}

// demoteAtOnce leaves a person's request for a still lower level waiting.
func demoteAtOnce(tx *store.Tx, agent fleet.Agent, ask LevelRequest, pending []approval.Approval, current policy.Policy) error {
	err := changeLevel(tx, auth.Service(tx.Workspace, probationService), agent, graduation.Event{To: ask.Target, Reason: ask.Reason})
	if err != nil || len(pending) == 0 {
		return err
	}
	if agent, err = tx.Agents().ByID(agent.ID); err != nil {
		return err
	}
	return askAgain(tx, agent, pending[0], current)
}
