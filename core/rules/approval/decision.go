package approval

import (
	"slices"
	"strings"
	"time"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// Choice is what a reviewer decides.
type Choice string

// The choices. Watch rejects a prune, and keeps the agent from being proposed again for a period.
const (
	Approve Choice = "approve"
	Reject  Choice = "reject"
	Watch   Choice = "watch"
)

const maxWatchDays = 365

// Decision is a reviewer's answer to a request.
type Decision struct {
	Choice    Choice `json:"decision" form:"decision" enum:"approve,reject,watch"`
	Reason    string `json:"reason,omitempty" form:"reason" doc:"Required unless approving"`
	WatchDays int    `json:"watch_days,omitempty" form:"watch_days" doc:"For watch: days before the agent can be proposed again"`
	// ReadAt keeps a reviewer from sparing an agent a reason that they were not shown.
	ReadAt time.Time `json:"reasons_as_of,omitzero" form:"reasons_as_of" doc:"For a demotion: the time of the latest reason that you have read. Rejecting gets a 409 if there is a later one"`
}

// Validate refuses a decision that does not fit the request.
func (d Decision) Validate(request Approval) error {
	switch {
	case !slices.Contains([]Choice{Approve, Reject, Watch}, d.Choice):
		return fault.InField("decision", "must be approve, reject or watch")
	case d.Choice == Watch && request.ActionType != Prune:
		return fault.InField("decision", "can be watch only for a request to retire an agent")
	case d.Choice == Watch && (d.WatchDays < 1 || d.WatchDays > maxWatchDays):
		return fault.InField("watch_days", "must be from 1 to %d", maxWatchDays)
	case d.Choice != Approve && strings.TrimSpace(d.Reason) == "":
		return fault.InField("reason", "is required unless you approve")
	case d.Choice == Reject && !d.ReadAt.IsZero() && request.LastReasonAt().After(d.ReadAt):
		return fault.New(fault.Conflict, "this request has gained a reason since you opened it; read that first")
	}
	return fleet.CheckNote("reason", d.Reason)
}

// CheckPending refuses a request that has ended, saying how.
func (a Approval) CheckPending() error {
	switch a.Status {
	case Pending:
		return nil
	case Approved, Rejected:
		return fault.New(fault.Conflict, "this request was already %s by %s", a.Status, a.DecidedBy)
	case Expired:
		return fault.New(fault.Conflict, "this request has expired")
	default:
		return fault.New(fault.Conflict, "this request was superseded: %s", a.Reason)
	}
}

// CheckDecider refuses anyone but a reviewer, and a reviewer's own request unless nobody else may review.
func (a Approval) CheckDecider(actor auth.Actor, members []auth.Member) error {
	if err := actor.Require(auth.Review); err != nil {
		return err
	}
	if actor.Is(a.RequesterID) && actor.HasOtherReviewer(members) {
		return fault.New(fault.Forbidden, "you made this request, so another reviewer has to decide it")
	}
	return nil
}
