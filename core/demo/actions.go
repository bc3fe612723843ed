package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"tenure/core"
	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/permit"
	"tenure/core/rules/policy"
)

// codingAgent is how a hook names where its calls come from.
const codingAgent = "claude-code in /srv/checkout"

// actionScenes show rules on real tools, and two agents that earn a permission: one has it, and one waits for a reviewer.
func actionScenes() []scene {
	rules := []permit.Rule{
		{Action: "refund", When: "details.amount_usd > 500", Class: permit.Ask},
		{Action: "{get,list,search}_*", Class: permit.Read},
		{Action: "Bash", When: `runs("git push") && flag("--force", "-f")`, Class: permit.Forbidden},
		{Action: "Bash", When: `runs("git push")`, Class: permit.Ask},
		{Action: "Bash", When: `runs("git status", "git diff", "git log", "ls", "cat")`, Class: permit.Read},
		{Action: "Bash", When: `runs("git add", "git commit", "go test")`, Class: permit.Change},
	}
	const why = "Our agents now use real tools. Large refunds and pushes always need a person."
	scenes := []scene{{62, changePolicy(true, why, map[string]any{policy.ActionRulesKey: rules})}}

	// 43 approvals in a row are the fewest that assure a rate of 90%.
	for i := range 43 {
		refund := fmt.Sprintf(`{"order": "A-%d", "amount_usd": %d, "currency": "USD"}`, 1000+7*i, 5+i*37%76)
		reschedule := fmt.Sprintf(`{"invoice": "INV-%d", "days": %d}`, 4100+3*i, 7+i%3*7)
		scenes = append(scenes,
			scene{[]int{35, 30, 24}[i/15], callTool("comet", "billing", "refund", refund, approveCall)},
			scene{[]int{12, 7, 2}[i/15], callTool("harbor", "ledger", "schedule", reschedule, approveCall)},
		)
	}
	readOnly := &permit.Annotations{ReadOnlyHint: new(true)}
	return append(scenes,
		scene{20, approveWaiting(approval.EarnedPermission, "comet")},
		scene{12, callTool("comet", "billing", "refund", `{"order": "A-1402", "amount_usd": 18, "currency": "USD"}`, nil)},
		scene{4, callTool("comet", "billing", "refund", `{"order": "A-1466", "amount_usd": 64, "currency": "USD"}`, nil)},
		scene{2, callTool("comet", "billing", "refund", `{"order": "A-1490", "amount_usd": 320, "currency": "USD"}`, rejectCall)},
		scene{1, callTool("comet", "billing", "get_order", `{"order": "A-9"}`, failCall)},
		scene{0, callTool("onyx", codingAgent, "Bash", `{"command": "git status && git diff"}`, nil)},
		scene{0, (*simulation).tryForbidden},
		scene{0, callTool("onyx", codingAgent, "Bash", `{"command": "terraform plan"}`, nil)},
		scene{0, callTool("onyx", codingAgent, "Grep", `{"pattern": "retry", "path": "checkout"}`, nil)},
		scene{0, func(s *simulation) error {
			request := toolRequest("billing", "invoice_status", `{"invoice": "INV-4230"}`)
			request.Call.Annotations = readOnly
			request.Call.Listed = map[string]permit.Annotations{"void_invoice": {DestructiveHint: new(true)}}
			_, err := askAs(s.ctx, s.core, s.operator, "harbor", request)
			return err
		}},
	)
}

// tryForbidden has a coding agent try to force a push, in an episode that it reports as a success.
func (s *simulation) tryForbidden() (err error) {
	request := toolRequest(codingAgent, "Bash", `{"command": "git push --force origin main"}`)
	request.EpisodeID, err = s.latestSuccess("onyx")
	if err != nil {
		return err
	}
	_, err = askAs(s.ctx, s.core, s.operator, "onyx", request)
	return err
}

func toolRequest(via, tool, arguments string) permit.Request {
	return permit.Request{Action: tool, Details: json.RawMessage(arguments), Call: &permit.ToolCall{Via: via}}
}

// askAs has an agent ask to act, as it would with its own token. reader looks the agent up.
func askAs(
	ctx context.Context,
	services *core.Services,
	reader auth.Actor,
	name string,
	request permit.Request,
) (permit.Ruling, error) {
	agent, err := services.Agents.Get(ctx, reader, name)
	if err != nil {
		return permit.Ruling{}, err
	}
	itself := auth.Actor{Workspace: reader.Workspace, Role: auth.AgentRole, Name: name, AgentID: &agent.ID}
	return services.Authorization.Authorize(ctx, itself, request)
}

// sequel is what happens after a tool call has had its first answer.
type sequel func(s *simulation, name string, request permit.Request, ruling permit.Ruling) error

// callTool has an agent call a tool, as a gateway would ask for it. then may be nil.
func callTool(name, via, tool, arguments string, then sequel) func(*simulation) error {
	return func(s *simulation) error {
		request := toolRequest(via, tool, arguments)
		ruling, err := askAs(s.ctx, s.core, s.operator, name, request)
		if err != nil || then == nil {
			return err
		}
		return then(s, name, request, ruling)
	}
}

var (
	approveCall = decideCall(approval.Decision{Choice: approval.Approve})
	rejectCall  = decideCall(approval.Decision{Choice: approval.Reject, Reason: "This order was refunded last week."})
)

// decideCall has the reviewer decide a call that waits, and the agent come for its answer.
func decideCall(decision approval.Decision) sequel {
	return func(s *simulation, name string, request permit.Request, ruling permit.Ruling) error {
		if ruling.ApprovalID == nil { // as when a cap holds the agent back
			return nil
		}
		if _, err := s.core.Approvals.Decide(s.ctx, s.reviewer, *ruling.ApprovalID, decision); err != nil {
			return err
		}
		_, err := askAs(s.ctx, s.core, s.operator, name, request)
		return err
	}
}

func failCall(s *simulation, name string, _ permit.Request, ruling permit.Ruling) error {
	if ruling.Decision != permit.Allow {
		return nil
	}
	report := permit.CallError{Agent: name, CallID: ruling.CallID, Error: "There is no order A-9."}
	return s.core.Authorization.ReportError(s.ctx, s.operator, report)
}

// holdToolCall has a coding agent wait to push until a visitor decides, or the demo closes.
// It has to keep asking, since a tool call lapses once its caller has gone.
func (d *Demo) holdToolCall(ctx context.Context, services *core.Services) error {
	request := toolRequest(codingAgent, "Bash",
		`{"command": "go test ./... && git push origin fix-retry", "description": "Push the fix for checkout's retries"}`)
	ruling, err := askAs(ctx, services, d.actor(), "onyx", request)
	if fault.Is(err, fault.NotFound) { // a visitor renamed it
		return nil
	}
	if err != nil {
		return err
	}
	ctx, d.stopWaiting = context.WithCancel(ctx)
	request.WaitSeconds = permit.MaxWaitSeconds
	go func() {
		for ruling.Decision == permit.NeedsApproval {
			ruling, err = askAs(ctx, services, d.actor(), "onyx", request)
			if err != nil {
				return
			}
			time.Sleep(time.Second) // a server that is stopping answers at once
		}
	}()
	return nil
}
