package levels

import (
	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/policy"
	"tenure/store"
)

// PromoteIfConfirmed has a locked agent, whose pass waits for spot checks, sit that exam again if nothing holds it back now.
// It returns the exam, or nil if the request goes on waiting.
func PromoteIfConfirmed(tx *store.Tx, agentID int64) (*graduation.Exam, error) {
	agent, err := tx.Agents().ByID(agentID)
	if err != nil || agent.Status != fleet.Active {
		return nil, err
	}
	pending, err := tx.Approvals().LockPending([]int64{agentID}, approval.Promote)
	if err != nil || len(pending) == 0 || pending[0].AwaitsChecksFor() == "" {
		return nil, err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return nil, err
	}
	request := repeatOf(pending[0].Evidence.Promotion.Verdict, current.Settings)
	verdict, err := examine(tx, agent, request, current.Settings)
	if err != nil || !verdict.Promotes() {
		return nil, err
	}

	// A critical violation since the request is for the reviewer to weigh, even one that has left the window.
	critical, err := tx.Evidence().AnyCritical(agent.ID, nil, pending[0].CreatedAt)
	if err != nil || critical {
		return nil, err
	}
	exam, err := sitExam(tx, auth.Service(tx.Workspace, examService), agent, request)
	return &exam, err
}

// judgeChecks runs the watch over the spot checks of a span.
func judgeChecks(tx *store.Tx, agent fleet.Agent, span store.Span, settings policy.Settings) (graduation.Conduct, error) {
	if settings.WatchAlarm == 0 {
		return graduation.Conduct{}, nil
	}
	checks, err := tx.SpotChecks().Counting([]int64{agent.ID})
	if err != nil {
		return graduation.Conduct{}, err
	}
	return graduation.WatchChecks(agent.Level, span.Since, span.Until, checks[agent.ID], settings), nil
}
