package actions

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"tenure/core/base"
	"tenure/core/evidence"
	"tenure/core/formats/importer"
	"tenure/core/rules/approval"
	"tenure/core/rules/fleet"
	"tenure/core/rules/permit"
	"tenure/store"
)

// maxWaitingActions keeps one agent from burying the queue.
const maxWaitingActions = 100

func (a *authorizeCall) mustRecord() bool {
	return a.next != noStep || a.ruling.Decision == permit.Deny && a.asker.AgentID != nil
}

// record takes the step that the ruling needs, and counts a denial.
func (a *authorizeCall) record(tx *store.Tx) error {
	if a.next == renewRequest {
		return tx.Approvals().Extend(*a.ruling.ApprovalID, tx.Now.Add(permit.Lapse))
	}
	if a.next != noStep {
		if err := a.takeStep(tx); err != nil {
			return err
		}
	}
	if a.ruling.Decision != permit.Deny {
		return nil
	}
	if err := a.markForbidden(tx); err != nil {
		return err
	}
	return a.countDenial(tx)
}

// markForbidden counts an attempt at a forbidden action against its episode. A rule that was only in doubt counts nothing.
func (a *authorizeCall) markForbidden(tx *store.Tx) error {
	if a.finding.Class != permit.Forbidden || a.finding.Basis == permit.ByDoubt || a.Scene() == (permit.Scene{}) {
		return nil
	}
	agent, err := tx.Agents().Lock(a.Agent)
	if err != nil {
		return err
	}
	return evidence.MarkCall(tx, agent.ID, a.Scene(), fleet.CallMark{Action: a.Action, Effect: fleet.MarksViolation}, tx.Now)
}

// takeStep rules again under the agent's lock, so that two calls at once open one request, and use one approval once.
func (a *authorizeCall) takeStep(tx *store.Tx) error {
	if _, err := tx.Agents().Lock(a.Agent); err != nil {
		return err
	}
	if a.Call == nil && a.RequestID == "" {
		if err := a.nameRequest(tx); err != nil {
			return err
		}
	}
	if err := a.rule(tx); err != nil {
		return err
	}
	switch a.next {
	case openRequest:
		return a.open(tx)
	case useApproval:
		return tx.Approvals().Use(*a.ruling.ApprovalID)
	}
	return nil
}

// nameRequest gives an id to a request that came without one. While it waits for a reviewer, the same request gets the same id.
func (a *authorizeCall) nameRequest(tx *store.Tx) error {
	prefix := a.digest()[:32] + "-"
	waiting, err := tx.Approvals().PendingSubject(*a.asker.AgentID, prefix)
	if err != nil {
		return err
	}
	a.RequestID = prefix + newKey()
	if waiting != nil {
		a.RequestID = *waiting
	}
	return nil
}

func newKey() string { return strings.ToLower(rand.Text()) }

func (a *authorizeCall) open(tx *store.Tx) error {
	waiting, err := tx.Approvals().CountPendingOf(approval.AgentAction, *a.asker.AgentID)
	if err != nil {
		return err
	}
	if waiting >= maxWaitingActions {
		a.ruling.Decision = permit.Deny
		a.ruling.Reason = fmt.Sprintf("The agent has reached the limit of %d actions waiting for a reviewer.", maxWaitingActions)
		return nil
	}
	if err := a.prepare(); err != nil {
		return err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return err
	}
	request, err := base.OpenRequest(tx, a.actor, current, approval.Approval{
		ActionType:  approval.AgentAction,
		AgentID:     a.asker.AgentID,
		Subject:     a.subject(),
		RiskLevel:   approval.RiskOfClass(a.ruling.ActionClass),
		Title:       fmt.Sprintf("Let %s %s", a.Agent, a.kind().Deed()),
		Description: a.ruling.Reason,
		Arguments:   permit.Summarise(a.Details),
		CallKind:    a.kind().Key(),
		ToolCall:    a.Call != nil,
		Evidence: &approval.Case{Action: &approval.ActionCase{
			Action:    a.Action,
			RequestID: a.RequestID,
			Via:       a.Via(),
			Shown:     *a.shown,
			Digest:    a.digest(),
			Level:     a.asker.Level,
			Class:     a.ruling.ActionClass,
			Scene:     a.Scene(),
		}},
	})
	if err != nil {
		return err
	}
	a.ruling.ApprovalID = &request.ID
	return nil
}

// prepare works out what a reviewer is shown. It refuses details that are nested too deeply, and replaces what Postgres
// could not keep.
func (a *authorizeCall) prepare() (err error) {
	if a.shown != nil {
		return nil
	}
	var details json.RawMessage
	if len(a.Details) > 0 {
		details, err = importer.FreeForm(a.Details)
		if err != nil {
			return err
		}
	}
	a.shown = new(permit.Show(details))
	return nil
}

// approvalID is the call's request, even where the answer came from elsewhere, as when the agent was suspended meanwhile.
func (a *authorizeCall) approvalID() *int64 {
	if a.ruling.ApprovalID == nil && a.awaited != 0 {
		return &a.awaited
	}
	return a.ruling.ApprovalID
}

// callID is the same for all the asking about one request, which is one call.
func (a *authorizeCall) callID() string {
	if id := a.approvalID(); id != nil {
		return fmt.Sprintf("request-%d-%.8s", *id, a.digest())
	}
	return newKey()
}

// entry is the call as its agent's page lists it.
func (a *authorizeCall) entry(now time.Time) permit.Call {
	return permit.Call{
		CallID: a.ruling.CallID, AgentID: *a.asker.AgentID, At: now,
		Action: a.Action, Via: a.Via(), Arguments: permit.Summarise(a.Details), Scene: a.Scene(),
		Class: a.ruling.ActionClass, Decision: a.ruling.Decision, Reason: a.ruling.Reason,
		ApprovalID: a.approvalID(), PermissionID: a.permissionID,
	}
}

// unnamed lists what the policy does not name of the call, and the tools that came with it.
func (a *authorizeCall) unnamed(now time.Time) []permit.Unnamed {
	if a.ruling.ApprovalID != nil && a.next != openRequest { // it was counted when it was first asked for
		return nil
	}
	var unnamed []permit.Unnamed
	if a.Call != nil {
		for tool, hints := range a.Call.Listed {
			unnamed = append(unnamed, permit.Unnamed{Action: tool, Via: a.Via(), Annotations: storable(hints), LastAt: now})
		}
	}
	for _, finding := range a.findings {
		if finding.Basis != permit.ByDefault {
			continue
		}
		one := permit.Unnamed{Action: a.Action, Command: finding.Command, Via: a.Via(), Count: 1, LastAt: now}
		if a.Call != nil && a.Call.Annotations != nil {
			one.Annotations = storable(*a.Call.Annotations)
		}
		unnamed = append(unnamed, one)
	}
	return unnamed
}

func storable(hints permit.Annotations) *permit.Annotations {
	hints.Title = permit.Excerpt(hints.Title, 80)
	return &hints
}
