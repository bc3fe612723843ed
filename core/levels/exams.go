package levels

import (
	"context"
	"fmt"
	"strings"

	"tenure/core/base"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/listing"
	"tenure/core/rules/policy"
	"tenure/store"
)

// ExamRequest asks for an exam.
type ExamRequest struct {
	Target   fleet.Level `json:"target_level,omitempty" form:"target_level" doc:"The next level by default"`
	Episodes int         `json:"episode_count,omitempty" form:"episode_count" doc:"At least the policy's minimum, which is the default"`
}

// repeatOf asks for the exam that gave a verdict, on no fewer episodes than the policy now wants.
func repeatOf(verdict graduation.Verdict, settings policy.Settings) ExamRequest {
	return ExamRequest{Target: verdict.Target, Episodes: max(verdict.Window.Required, settings.MinEpisodesForExam)}
}

// SitExam examines an agent and stores the result. A pass promotes at once, or else opens a request.
// The agent is locked throughout, so two exams at once promote once.
func (s Graduation) SitExam(ctx context.Context, actor auth.Actor, name string, request ExamRequest) (graduation.Exam, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (graduation.Exam, error) {
		agent, err := tx.Agents().Lock(name)
		if err != nil {
			return graduation.Exam{}, err
		}
		return sitExam(tx, actor, agent, request)
	})
}

func sitExam(tx *store.Tx, actor auth.Actor, agent fleet.Agent, request ExamRequest) (graduation.Exam, error) {
	exam := graduation.Exam{AgentID: agent.ID, RequestedBy: actor.Name, PreviousLevel: agent.Level}
	current, err := tx.Policies().Current()
	if err != nil {
		return exam, err
	}
	exam.PolicyVersion = current.Version
	if exam.Verdict, err = examine(tx, agent, request, current.Settings); err != nil {
		return exam, err
	}
	if exam.ID, err = tx.Exams().Create(exam); err != nil {
		return exam, err
	}
	if err := recordAttempt(tx, actor, agent, exam); err != nil {
		return exam, err
	}
	switch {
	case exam.Promotes():
		err = changeLevel(tx, actor, agent, promotionBy(exam.ID, exam.Verdict))
	case exam.Status == graduation.Passed:
		err = referToReviewer(tx, actor, agent, exam, current)
	}
	if err != nil {
		return exam, err
	}
	return tx.Exams().Get(exam.ID)
}

func examine(
	tx *store.Tx, agent fleet.Agent, request ExamRequest, settings policy.Settings,
) (verdict graduation.Verdict, err error) {
	if request.Target == "" {
		request.Target = agent.Level.Step(+1)
	}
	if err := graduation.CheckCandidate(agent, request.Target); err != nil {
		return verdict, err
	}
	size, err := graduation.WindowSize("episode_count", request.Episodes, settings.MinEpisodesForExam)
	if err != nil {
		return verdict, err
	}
	evidence, err := tx.Evidence().Windows([]fleet.Agent{agent}, size)
	if err != nil {
		return verdict, err
	}
	verdict = graduation.Examine(request.Target, *evidence[agent.ID], settings)
	err = holdDoubtfulPass(tx, agent, &verdict, settings)
	return verdict, err
}

func recordAttempt(tx *store.Tx, actor auth.Actor, agent fleet.Agent, exam graduation.Exam) error {
	event := graduation.Event{
		Kind: graduation.ExamFailed, AgentID: agent.ID, From: agent.Level, To: exam.Target, Actor: actor.Name,
		Reason: exam.Reason, Score: exam.Score, Metrics: exam.Metrics, ExamID: &exam.ID,
	}
	if exam.Status == graduation.Passed {
		event.Kind = graduation.ExamPassed
		event.Reason = exam.Recommendation
	}
	if err := tx.Exams().AddEvent(event); err != nil {
		return err
	}
	return tx.Audit().Append(actor, auth.AuditEntry{
		Action: "exam." + string(exam.Status), AgentID: &agent.ID, ExamID: &exam.ID, Details: exam.Verdict,
		Summary: fmt.Sprintf("%s %s the exam for %s. %s", agent.Name, exam.Status, exam.Target, event.Reason),
	})
}

func promotionBy(examID int64, verdict graduation.Verdict) graduation.Event {
	return graduation.Event{
		To: verdict.Target, Score: verdict.Score, Metrics: verdict.Metrics, ExamID: &examID,
		Reason: fmt.Sprintf("It passed the exam on %d episodes.", verdict.Window.Episodes),
	}
}

// referToReviewer opens a request for a passed exam, or joins the one that already waits for the same level.
func referToReviewer(tx *store.Tx, actor auth.Actor, agent fleet.Agent, exam graduation.Exam, current policy.Policy) error {
	pending, err := tx.Approvals().LockPending([]int64{agent.ID}, approval.Promote)
	if err != nil {
		return err
	}
	for _, request := range pending {
		if request.Evidence.Promotion != nil && request.Evidence.Promotion.Verdict.Target == exam.Target {
			return tx.Exams().Refer(exam.ID, request.ID)
		}
		if err := base.Supersede(tx, actor, &request, "the agent passed an exam for "+string(exam.Target)); err != nil {
			return err
		}
	}
	request, err := base.OpenRequest(tx, actor, current, approval.Approval{
		ActionType: approval.Promote, AgentID: &agent.ID, RiskLevel: approval.RiskOfLevel(exam.Target),
		Title:       fmt.Sprintf("Promote %s to %s", agent.Name, exam.Target),
		Description: "It passed the exam. " + strings.Join(exam.Holds, " "),
		Evidence:    &approval.Case{Promotion: &approval.PromotionCase{ExamID: exam.ID, Verdict: exam.Verdict}},
	})
	if err != nil {
		return err
	}
	return tx.Exams().Refer(exam.ID, request.ID)
}

// PromotionDecider settles a request to promote. One that no exam led to goes to levelDecider.
type PromotionDecider struct{}

// Recheck sits the exam again without storing it. What held the pass back is what the reviewer is there to weigh.
func (PromotionDecider) Recheck(tx *store.Tx, d base.Decision) error {
	demotion, err := tx.Approvals().Latest(approval.Demote, &d.Agent.ID, "")
	if err != nil {
		return err
	}
	if demotion != nil && demotion.Status == approval.Pending && demotion.ID > d.Request.ID {
		return fault.New(fault.Conflict, "a request to demote the agent has come in since")
	}
	if d.Request.Evidence.Promotion == nil {
		return levelDecider{}.Recheck(tx, d)
	}
	frozen := d.Request.Evidence.Promotion.Verdict
	verdict, err := examine(tx, d.Agent, repeatOf(frozen, d.Policy.Settings), d.Policy.Settings)
	switch {
	case err != nil:
		return err
	case verdict.Status != graduation.Passed:
		return fault.New(fault.Conflict, "the agent would no longer pass. %s", verdict.Reason)
	case d.Policy.BlockOnCritical:
		return checkNoLaterCritical(tx, d)
	}
	return nil
}

// Approve promotes the agent.
func (PromotionDecider) Approve(tx *store.Tx, d base.Decision) error {
	if d.Request.Evidence.Promotion == nil {
		return levelDecider{}.Approve(tx, d)
	}
	event := promotionBy(d.Request.Evidence.Promotion.ExamID, d.Request.Evidence.Promotion.Verdict)
	event.ApprovalID = &d.Request.ID
	event.Reason += " A reviewer approved."
	return changeLevel(tx, d.Actor, d.Agent, event)
}

// Reject leaves the agent at its level.
func (PromotionDecider) Reject(*store.Tx, base.Decision) error { return nil }

// Exam returns a stored exam.
func (s Graduation) Exam(ctx context.Context, actor auth.Actor, id int64) (graduation.Exam, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (graduation.Exam, error) {
		exam, err := tx.Exams().Get(id)
		if err != nil {
			return exam, err
		}
		return exam, NameEpisodes(tx, exam.AgentID, exam.Stages)
	})
}

// Timeline is a page of attempts and changes of level.
type Timeline struct {
	listing.Page[graduation.Event]
}

// Timeline returns a page of attempts and changes of level, newest first.
func (s Graduation) Timeline(
	ctx context.Context, actor auth.Actor, filter graduation.EventFilter, page listing.Request,
) (Timeline, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (timeline Timeline, err error) {
		if err := fleet.CheckLabel("agent", filter.Agent); err != nil {
			return timeline, err
		}
		timeline.Page, err = tx.Exams().Timeline(filter, page)
		return timeline, err
	})
}
