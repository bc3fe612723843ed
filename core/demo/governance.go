package demo

import (
	"encoding/json"
	"fmt"

	"tenure/core/levels"
	"tenure/core/rules/approval"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/core/rules/permit"
	"tenure/core/rules/policy"
)

// governanceScenes show what levels control, and what people do about it.
func governanceScenes() []scene {
	scenes := []scene{
		{
			70,
			changePolicy(
				true,
				"Our agents' own actions, so that they do not all count as critical.",
				map[string]any{
					policy.ActionClassesKey: map[string]any{"refund": "change", "merge": "change", "rollback": "critical"},
				},
			),
		},
		{30, askLevel("quartz", fleet.Intern, "Its reviews of the payments code have needed too much rework.")},
		{30, approveWaiting(approval.Demote, "quartz")},
		{7, exams(fleet.Supervised, "umber")},
		{4, exams(fleet.Supervised, "indigo")},
		{2, suspend("lantern", "It keeps approving claims above its limit. Suspended until its prompt is mended.")},
		{1, (*simulation).reviewEpisodes},
		{1, changePolicy(false, "Two agents became supervised on a thin margin. A stricter bar would have held them back.",
			map[string]any{"supervised_threshold": map[string]any{"overall": 0.85}})},
		{1, ask("harbor", "send", `{"to": "supplier 4471", "subject": "Remittance advice for March"}`)},
		{1, approveWaiting(approval.AgentAction, "harbor")},
		{0, ask("comet", "refund", `{"order": "A-117", "amount_usd": 640, "reason": "arrived damaged"}`)},
		{0, ask("dynamo", "refund", `{"order": "A-104", "amount_usd": 85}`)},
		{0, ask("dynamo", "draft", `{"ticket": 113}`)},
		{0, ask("lantern", "read", `{"report": 109}`)},
		{0, ask("onyx", "rollback", `{"service": "checkout"}`)},
	}
	for _, daysAgo := range []int{76, 62, 48, 35, 24, 12, 0} {
		scenes = append(scenes, scene{daysAgo, (*simulation).refresh})
	}
	return scenes
}

func (s *simulation) refresh() error {
	_, err := s.core.Graduation.Refresh(s.ctx, s.operator)
	return err
}

func changePolicy(approved bool, justification string, changes map[string]any) func(*simulation) error {
	return func(s *simulation) error {
		_, err := s.core.Policy.Propose(s.ctx, s.operator, policy.Proposal{Changes: changes, Justification: justification})
		if err != nil || !approved {
			return err
		}
		return approveWaiting(approval.PolicyChange, "")(s)
	}
}

func askLevel(name string, target fleet.Level, reason string) func(*simulation) error {
	return func(s *simulation) error {
		_, err := s.core.Graduation.RequestLevel(s.ctx, s.operator, name, levels.LevelRequest{Target: target, Reason: reason})
		return err
	}
}

// approveWaiting has the reviewer approve whatever the rules have left waiting, of one kind and for one agent.
func approveWaiting(kind approval.ActionType, agent string) func(*simulation) error {
	return func(s *simulation) error {
		waiting, err := s.core.Approvals.List(
			s.ctx, s.reviewer, approval.Filter{Status: approval.Pending, ActionType: kind, Agent: agent}, listing.Request{},
		)
		if err != nil {
			return err
		}
		for i := range waiting.Items {
			_, err = s.core.Approvals.Decide(s.ctx, s.reviewer, waiting.Items[i].ID, approval.Decision{Choice: approval.Approve})
			if err != nil {
				return err
			}
		}
		return nil
	}
}

func suspend(name, reason string) func(*simulation) error {
	return func(s *simulation) error {
		_, err := s.core.Agents.Suspend(s.ctx, s.operator, name, reason)
		return err
	}
}

// ask has an agent ask to act, as it would with its own token.
func ask(name, action, details string) func(*simulation) error {
	return func(s *simulation) error {
		request := permit.Request{
			Action:    action,
			RequestID: fmt.Sprintf("%s-%d", action, s.reported),
			Details:   json.RawMessage(details),
		}
		_, err := askAs(s.ctx, s.core, s.operator, name, request)
		return err
	}
}

// reviewEpisodes has the reviewer look over some of the latest reported successes.
func (s *simulation) reviewEpisodes() error {
	for _, review := range []struct {
		agent    string
		feedback fleet.Feedback
	}{
		{"finch", fleet.Feedback{Score: 1, Category: "accuracy", Note: "Quoted the right clause, in two sentences."}},
		{"dynamo", fleet.Feedback{Score: -1, Category: "accuracy", Note: "The customer wrote back: this was not solved."}},
		{"tundra", fleet.Feedback{Score: 0.5, Category: "completeness", Note: "Good, and it named the limits."}},
	} {
		id, err := s.latestSuccess(review.agent)
		if err != nil {
			return err
		}
		_, err = s.core.Episodes.Rate(s.ctx, s.reviewer, review.agent, id, review.feedback)
		if err != nil {
			return err
		}
	}
	id, err := s.latestSuccess("kestrel")
	if err != nil {
		return err
	}
	correction := fleet.Correction{Outcome: fleet.Failed, Reason: "The month-end audit found that this was paid twice."}
	_, err = s.core.Episodes.Amend(s.ctx, s.reviewer, "kestrel", id, correction)
	return err
}

func (s *simulation) latestSuccess(agent string) (id string, err error) {
	list, err := s.core.Episodes.List(
		s.ctx, s.reviewer, fleet.EpisodeFilter{Agent: agent, Outcome: fleet.Succeeded}, listing.Request{Limit: 1},
	)
	if err != nil {
		return "", err
	}
	return list.Items[0].ID, nil
}
