package permit

import (
	"encoding/json"
	"fmt"
	"time"
)

// Kind is what a permission is earned for. Approvals of a small refund earn nothing for one that a rule classes otherwise,
// and those for one server nothing for another.
type Kind struct {
	Action string `json:"action"`
	Via    string `json:"via" doc:"The MCP server or the coding agent. Empty where the agent asks by itself"`
	Class  Class  `json:"action_class"`
}

// Key is the same for equal kinds, and for no others.
func (k Kind) Key() string { return fmt.Sprintf("%q %q %s", k.Action, k.Via, k.Class) }

// Deed follows "may" or "let it". A tool's name, such as Bash, is not always a verb.
func (k Kind) Deed() string {
	if k.Via == "" {
		return k.Action
	}
	return "call " + k.Action
}

// Permission lets one agent take one kind of action without asking, within limits.
type Permission struct {
	ID      int64 `json:"id"`
	AgentID int64 `json:"-"`
	Kind
	Limits Limits `json:"limits"`

	ApprovalID int64     `json:"approval_id" doc:"The request that granted it"`
	GrantedBy  string    `json:"granted_by"`
	GrantedAt  time.Time `json:"granted_at"`
	Uses       int       `json:"uses" doc:"The calls that it has allowed"`

	EndedAt   *time.Time `json:"ended_at" doc:"Null while it holds"`
	EndReason string     `json:"end_reason"`
}

// Decided is a request to act that a reviewer has decided.
type Decided struct {
	ApprovalID int64     `json:"approval_id"`
	Approved   bool      `json:"approved"`
	By         string    `json:"by"`
	At         time.Time `json:"at"`
	Arguments  string    `json:"arguments"`
	// WithinLimits is for a rejected one, which the permission would have let through.
	WithinLimits bool `json:"within_limits,omitempty" doc:"It was rejected, and the permission would have allowed it"`
	// Details is nil where they are masked, erased or large, so that no limit can be drawn around them.
	Details json.RawMessage `json:"-"`
}
