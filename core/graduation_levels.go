package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"tenure/core/approval"
	"tenure/core/auth"
	"tenure/core/fault"
	"tenure/core/fleet"
	"tenure/core/graduation"
	"tenure/core/policy"
	"tenure/core/webhook"
	"tenure/store"
)

// changeLevel moves a locked agent to the event's level, and completes and records the event.
// A promotion starts probation, and a demotion starts the agent's evidence afresh.
func changeLevel(tx *store.Tx, actor auth.Actor, agent fleet.Agent, event graduation.Event) error {
	event.AgentID, event.From, event.Actor = agent.ID, agent.Level, actor.Name
	verb := "promoted"
	if event.To.Rank() > agent.Level.Rank() {
		event.Kind, agent.PromotedReadiness = graduation.Promotion, event.Score
	} else {
		event.Kind, verb = graduation.Demotion, "demoted"
		agent.PromotedReadiness, agent.DemotedAt, agent.EvidenceSince = nil, &tx.Now, &tx.Now
	}
	agent.Level, agent.LevelChangedAt, agent.ProbationSince, agent.ProbationUntil = event.To, &tx.Now, nil, nil
	if err := recordEvent(tx, actor, event, "agent."+verb, fmt.Sprintf("%s was %s from %s to %s.", agent.Name, verb, event.From, event.To)); err != nil {
		return err
	}
	if event.Kind == graduation.Promotion {
		if err := startProbation(tx, actor, &agent); err != nil {
			return err
		}
	}
	if err := tx.Agents().Update(agent); err != nil {
		return err
	}
	return supersedeFor(tx, actor, agent, "the agent's level changed to "+string(event.To), approval.Promote, approval.Demote, approval.AgentAction)
}

// recordEvent puts an event on the timeline and in the audit log, where its reason follows the summary.
func recordEvent(tx *store.Tx, actor auth.Actor, event graduation.Event, action, summary string) error {
	if err := tx.Exams().AddEvent(event); err != nil {
		return err
	}
	entry := auth.AuditEntry{Action: action, AgentID: &event.AgentID, ExamID: event.ExamID, ApprovalID: event.ApprovalID, Summary: summary + " " + event.Reason}
	if event.Checks != nil {
		entry.Details = event.Checks
	}
	if event.Kind == graduation.Promotion || event.Kind == graduation.Demotion {
		return announce(tx, actor, webhook.Levels, entry)
	}
	return tx.Audit().Append(actor, entry)
}

// LevelRequest asks a reviewer for any change of level.
type LevelRequest struct {
	Target fleet.Level `json:"target_level"`
	Reason string      `json:"reason"`
}

// RequestLevel asks a reviewer to move an agent up or down without an exam.
func (s Graduation) RequestLevel(ctx context.Context, actor auth.Actor, name string, ask LevelRequest) (approval.Approval, error) {
	return write(ctx, s.service, actor, auth.Operate, func(tx *store.Tx) (request approval.Approval, err error) {
		agent, err := tx.Agents().Lock(name)
		if err != nil {
			return request, err
		}
		if err := cmp.Or(ask.Target.Check("target_level"), fleet.RequireNote("reason", ask.Reason), checkMove(agent, ask.Target)); err != nil {
			return request, err
		}
		waiting, err := tx.Approvals().LockPending([]int64{agent.ID}, kindOfMove(agent.Level, ask.Target), approval.Demote) // a promotion would end that one unread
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
		if request, err = openLevelRequest(tx, actor, agent, ask, nil, current); err != nil {
			return request, err
		}
		return request, tx.Exams().AddEvent(graduation.Event{
			Kind: graduation.LevelRequested, AgentID: agent.ID, From: agent.Level, To: ask.Target, Actor: actor.Name, Reason: request.Description, ApprovalID: &request.ID,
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

// openLevelRequest freezes the agent's readiness as the case. conduct is set where that, and no person, is the cause.
func openLevelRequest(tx *store.Tx, actor auth.Actor, agent fleet.Agent, ask LevelRequest, conduct *graduation.Conduct, current policy.Policy) (approval.Approval, error) {
	assessed, err := assessAll(tx, []fleet.Agent{agent}, 0, current.Settings)
	if err != nil {
		return approval.Approval{}, err
	}
	request := approval.Approval{
		ActionType: kindOfMove(agent.Level, ask.Target), AgentID: &agent.ID, Description: strings.TrimSpace(ask.Reason),
		Title: fmt.Sprintf("Promote %s to %s", agent.Name, ask.Target), RiskLevel: approval.HighRisk, // no exam stands behind it
		Evidence: &approval.Case{Level: &approval.LevelCase{From: agent.Level, To: ask.Target, Readiness: assessed[0].Readiness, Conduct: conduct}},
	}
	if request.ActionType == approval.Demote { // the risk is in leaving it where it is
		request.Title, request.RiskLevel = fmt.Sprintf("Demote %s to %s", agent.Name, ask.Target), approval.RiskOfLevel(agent.Level)
	} else if request.Evidence.Level.Misconduct, err = misconductOf(tx, agent, current.Settings); err != nil {
		return request, err
	}
	return openRequest(tx, actor, current, request)
}

// askAgain opens a superseded request for a demotion anew, in its requester's name, unless the agent has come down that far.
func askAgain(tx *store.Tx, agent fleet.Agent, earlier approval.Approval, current policy.Policy) error {
	move := earlier.Evidence.Level
	if move.To.Rank() >= agent.Level.Rank() {
		return nil
	}
	requester := auth.Service(tx.Workspace, earlier.RequestedBy)
	requester.UserID = earlier.RequesterID
	_, err := openLevelRequest(tx, requester, agent, LevelRequest{Target: move.To, Reason: earlier.Description}, move.Conduct, current)
	return err
}

// levelDecider settles a change of level that no exam led to.
type levelDecider struct{}

func (levelDecider) recheck(tx *store.Tx, d deciding) error {
	move := d.request.Evidence.Level
	switch err := checkMove(d.agent, move.To); {
	case err == nil && d.request.ActionType == approval.Promote:
		return checkNoNewMisconduct(tx, d)
	case err != nil || move.Conduct == nil:
		return err
	}
	fails, err := stillFails(tx, d, *move.Conduct)
	if err == nil && !fails {
		return fault.New(fault.Conflict, falseAlarm)
	}
	return err
}

// checkNoNewMisconduct refuses a promotion whose reviewer has not been shown a critical violation or a safety failure.
func checkNoNewMisconduct(tx *store.Tx, d deciding) error {
	found, err := misconductOf(tx, d.agent, d.policy.Settings)
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(found, func(item string) bool { return !slices.Contains(d.request.Evidence.Level.Misconduct, item) }); i >= 0 {
		return fault.New(fault.Conflict, "%s has come to light since the request", found[i])
	}
	return checkNoLaterCritical(tx, d)
}

// checkNoLaterCritical finds one that the window has already left behind.
func checkNoLaterCritical(tx *store.Tx, d deciding) error {
	critical, err := tx.Evidence().AnyCritical(d.agent.ID, nil, d.request.CreatedAt)
	if critical {
		return fault.New(fault.Conflict, "a critical violation has come to light since the request")
	}
	return err
}

func misconductOf(tx *store.Tx, agent fleet.Agent, settings policy.Settings) ([]string, error) {
	evidence, err := tx.Evidence().Windows([]fleet.Agent{agent}, settings.MinEpisodesForReadiness)
	if err != nil {
		return nil, err
	}
	return evidence[agent.ID].Misconduct(), nil
}

func (levelDecider) approve(tx *store.Tx, d deciding) error {
	move := d.request.Evidence.Level
	return changeLevel(tx, d.actor, d.agent, graduation.Event{
		To: move.To, Reason: d.request.Description, Score: move.Readiness.Score, Metrics: move.Readiness.Metrics, ApprovalID: &d.request.ID,
	})
}

func (levelDecider) reject(tx *store.Tx, d deciding) error { return afterAlarm(tx, d) }

func (levelDecider) lapse(tx *store.Tx, d deciding) error {
	if err := reviveAbsorbed(tx, d); err != nil {
		return err
	}
	return afterAlarm(tx, d)
}
