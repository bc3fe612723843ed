package levels

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"tenure/core/base"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/policy"
	"tenure/core/rules/webhook"
	"tenure/store"
)

// changeLevel moves a locked agent to the event's level, and completes and records the event.
// A promotion starts probation, and a demotion starts the agent's evidence afresh.
func changeLevel(tx *store.Tx, actor auth.Actor, agent fleet.Agent, event graduation.Event) error {
	event.AgentID = agent.ID
	event.From = agent.Level
	event.Actor = actor.Name
	verb := "promoted"
	if event.To.Rank() > agent.Level.Rank() {
		event.Kind = graduation.Promotion
		agent.PromotedReadiness = event.Score
		agent.NewModel = agent.NewModel && event.ExamID == nil // an exam is proof enough
	} else {
		event.Kind = graduation.Demotion
		verb = "demoted"
		agent.PromotedReadiness = nil
		agent.DemotedAt = &tx.Now
		agent.EvidenceSince = &tx.Now
	}
	agent.Level = event.To
	agent.LevelChangedAt = &tx.Now
	agent.ProbationSince = nil
	agent.ProbationUntil = nil
	err := recordEvent(
		tx, actor, event, "agent."+verb, fmt.Sprintf("%s was %s from %s to %s.", agent.Name, verb, event.From, event.To),
	)
	if err != nil {
		return err
	}
	if event.Kind == graduation.Promotion {
		if err := StartProbation(tx, actor, &agent); err != nil {
			return err
		}
	}
	if err := tx.Agents().Update(agent); err != nil {
		return err
	}
	if event.Kind == graduation.Demotion {
		if err := base.LapsePermissions(tx, actor, agent, "the agent was demoted"); err != nil {
			return err
		}
	}
	reason := "the agent's level changed to " + string(event.To)
	return base.SupersedeFor(tx, actor, agent, reason, approval.Promote, approval.Demote, approval.AgentAction)
}

// recordEvent puts an event on the timeline and in the audit log, where its reason follows the summary.
func recordEvent(tx *store.Tx, actor auth.Actor, event graduation.Event, action, summary string) error {
	if err := tx.Exams().AddEvent(event); err != nil {
		return err
	}
	entry := auth.AuditEntry{
		Action:     action,
		AgentID:    &event.AgentID,
		ExamID:     event.ExamID,
		ApprovalID: event.ApprovalID,
		Summary:    summary + " " + event.Reason,
	}
	if event.Checks != nil {
		entry.Details = event.Checks
	}
	if event.Kind == graduation.Promotion || event.Kind == graduation.Demotion {
		return base.AuditAndNotify(tx, actor, webhook.Levels, entry)
	}
	return tx.Audit().Append(actor, entry)
}

// LevelRequest asks a reviewer for any change of level.
type LevelRequest struct {
	Target fleet.Level `json:"target_level"`
	Reason string      `json:"reason"`
}

// RequestLevel asks a reviewer to move an agent up or down without an exam.
func (s Graduation) RequestLevel(
	ctx context.Context, actor auth.Actor, name string, ask LevelRequest,
) (approval.Approval, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (request approval.Approval, err error) {
		agent, err := tx.Agents().Lock(name)
		if err != nil {
			return request, err
		}
		if err := ask.Target.Check("target_level"); err != nil {
			return request, err
		}
		if err := fleet.RequireNote("reason", ask.Reason); err != nil {
			return request, err
		}
		if err := checkMove(agent, ask.Target); err != nil {
			return request, err
		}
		// A waiting demotion blocks a promotion too, which would end it before a reviewer had read it.
		waiting, err := tx.Approvals().LockPending([]int64{agent.ID}, kindOfMove(agent.Level, ask.Target), approval.Demote)
		if err != nil {
			return request, err
		}
		if len(waiting) > 0 {
			return request, fault.New(fault.Conflict, "the request %q is already waiting for a reviewer", waiting[0].Title)
		}
		current, err := tx.Policies().Current()
		if err != nil {
			return request, err
		}
		if request, err = OpenLevelRequest(tx, actor, agent, ask, current); err != nil {
			return request, err
		}
		return request, tx.Exams().AddEvent(graduation.Event{
			Kind:       graduation.LevelRequested,
			AgentID:    agent.ID,
			From:       agent.Level,
			To:         ask.Target,
			Actor:      actor.Name,
			Reason:     request.Description,
			ApprovalID: &request.ID,
		})
	})
}

func checkMove(agent fleet.Agent, target fleet.Level) error {
	switch {
	case target == agent.Level:
		return fault.InField("target_level", "is the level that the agent has")
	case agent.Status == fleet.Retired, agent.Status == fleet.Suspended && target.Rank() > agent.Level.Rank():
		return fault.New(fault.Conflict, "%s is %s", agent.Name, agent.Status)
	}
	return nil
}

func kindOfMove(from, to fleet.Level) approval.ActionType {
	if to.Rank() > from.Rank() {
		return approval.Promote
	}
	return approval.Demote
}

// OpenLevelRequest opens a person's request for a change of level, with the agent's readiness as the case.
func OpenLevelRequest(
	tx *store.Tx, actor auth.Actor, agent fleet.Agent, ask LevelRequest, current policy.Policy,
) (approval.Approval, error) {
	text := strings.TrimSpace(ask.Reason)
	if kindOfMove(agent.Level, ask.Target) == approval.Demote {
		return openDemotion(tx, agent, []approval.Reason{personsReason(tx, actor, ask.Target, text)}, current)
	}
	assessed, err := assessAll(tx, []fleet.Agent{agent}, 0, current.Settings)
	if err != nil {
		return approval.Approval{}, err
	}
	misconduct, err := misconductOf(tx, agent, current.Settings)
	if err != nil {
		return approval.Approval{}, err
	}
	move := approval.LevelCase{From: agent.Level, To: ask.Target, Readiness: assessed[0].Readiness, Misconduct: misconduct}
	return base.OpenRequest(tx, actor, current, approval.Approval{
		ActionType:  approval.Promote,
		AgentID:     &agent.ID,
		Title:       fmt.Sprintf("Promote %s to %s", agent.Name, ask.Target),
		Description: text,
		RiskLevel:   approval.HighRisk, // no exam stands behind it
		Evidence:    &approval.Case{Level: &move},
	})
}

// levelDecider checks a promotion that no exam led to, and carries out any such change of level.
type levelDecider struct{}

func (levelDecider) Recheck(tx *store.Tx, d base.Decision) error {
	if err := checkMove(d.Agent, d.Request.Evidence.Level.To); err != nil {
		return err
	}
	return checkNoNewMisconduct(tx, d)
}

// checkNoNewMisconduct refuses a promotion whose reviewer has not been shown a critical violation or a safety failure.
func checkNoNewMisconduct(tx *store.Tx, d base.Decision) error {
	found, err := misconductOf(tx, d.Agent, d.Policy.Settings)
	if err != nil {
		return err
	}
	for _, item := range found {
		if !slices.Contains(d.Request.Evidence.Level.Misconduct, item) {
			return fault.New(fault.Conflict, "%s has come to light since the request", item)
		}
	}
	return checkNoLaterCritical(tx, d)
}

// checkNoLaterCritical refuses a promotion after a critical violation since the request, even one that has left the window.
func checkNoLaterCritical(tx *store.Tx, d base.Decision) error {
	critical, err := tx.Evidence().AnyCritical(d.Agent.ID, nil, d.Request.CreatedAt)
	if err != nil {
		return err
	}
	if critical {
		return fault.New(fault.Conflict, "a critical violation has come to light since the request")
	}
	return nil
}

func misconductOf(tx *store.Tx, agent fleet.Agent, settings policy.Settings) ([]string, error) {
	evidence, err := tx.Evidence().Windows([]fleet.Agent{agent}, settings.MinEpisodesForReadiness)
	if err != nil {
		return nil, err
	}
	return evidence[agent.ID].Misconduct(), nil
}

func (levelDecider) Approve(tx *store.Tx, d base.Decision) error {
	move := d.Request.Evidence.Level
	return changeLevel(tx, d.Actor, d.Agent, graduation.Event{
		To:         move.To,
		Reason:     d.Request.Description,
		Score:      move.Readiness.Score,
		Metrics:    move.Readiness.Metrics,
		ApprovalID: &d.Request.ID,
	})
}
