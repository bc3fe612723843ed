package base

import (
	"fmt"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/permit"
	"tenure/core/rules/policy"
	"tenure/core/rules/webhook"
	"tenure/store"
)

// OpenRequest completes and stores a request. The caller has made sure that none is pending for its subject.
func OpenRequest(tx *store.Tx, actor auth.Actor, current policy.Policy, request approval.Approval) (approval.Approval, error) {
	if err := ExpireOverdue(tx); err != nil { // one of them may be for the same subject
		return request, err
	}
	request.RequestedBy = actor.Name
	request.RequesterID = actor.UserID
	request.PolicyVersion = current.Version
	request.ExpiresAt = tx.Now.AddDate(0, 0, current.ApprovalExpiryDays)
	if request.ToolCall {
		request.ExpiresAt = tx.Now.Add(permit.Lapse)
	}
	id, err := tx.Approvals().Create(request)
	if err != nil {
		return request, err
	}
	entry := auth.AuditEntry{
		Action: "request.opened", Summary: "Asked: " + request.Title, AgentID: request.AgentID, ApprovalID: &id,
	}
	err = AuditAndNotify(tx, actor, webhook.Requests, entry)
	if err != nil {
		return request, err
	}
	return tx.Approvals().Get(id)
}

// EndRequest gives a locked request its final status. The remark goes only to the audit log.
func EndRequest(tx *store.Tx, actor auth.Actor, request *approval.Approval, status approval.Status, reason, remark string) error {
	request.Status = status
	request.Reason = reason
	request.DecidedBy = actor.Name
	request.DecidedAt = &tx.Now
	if err := tx.Approvals().End(*request); err != nil {
		return err
	}
	return AuditAndNotify(tx, actor, webhook.Decisions, auth.AuditEntry{
		Action: "request." + string(status), AgentID: request.AgentID, ApprovalID: &request.ID,
		Summary: WithReason(fmt.Sprintf("“%s” was %s%s", request.Title, status, remark), reason),
	})
}

// Supersede ends a locked request that no longer holds.
func Supersede(tx *store.Tx, actor auth.Actor, request *approval.Approval, reason string) error {
	return EndRequest(tx, actor, request, approval.Superseded, reason, "")
}

// SupersedeFor ends a locked agent's pending requests of some kinds.
func SupersedeFor(tx *store.Tx, actor auth.Actor, agent fleet.Agent, reason string, kinds ...approval.ActionType) error {
	pending, err := tx.Approvals().LockPending([]int64{agent.ID}, kinds...)
	if err != nil {
		return err
	}
	for i := range pending {
		if err := Supersede(tx, actor, &pending[i], reason); err != nil {
			return err
		}
	}
	return nil
}

// ExpireOverdue writes down the expiry of requests that nobody decided in time.
func ExpireOverdue(tx *store.Tx) error {
	overdue, err := tx.Approvals().LockOverdue()
	if err != nil {
		return err
	}
	for i := range overdue {
		reason := "nobody decided it in time"
		if overdue[i].ToolCall {
			reason = "its caller stopped waiting"
		}
		err := EndRequest(tx, auth.Service(tx.Workspace, "Approval queue"), &overdue[i], approval.Expired, reason, "")
		if err != nil {
			return err
		}
	}
	return nil
}

// InboxLength bounds the requests, and the ready agents, that the inbox lists. It counts them all.
const InboxLength = 20

// AlarmDays is how long an alarm or a retirement stays in the inbox.
const AlarmDays = 7
