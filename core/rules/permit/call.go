package permit

import "time"

// KeptCalls is how many of each agent's newest calls are kept.
const KeptCalls = 1000

// Call is one thing that an agent asked to do, with the last answer that it got.
type Call struct {
	ID      int64     `json:"-"`
	CallID  string    `json:"call_id"`
	AgentID int64     `json:"-"`
	At      time.Time `json:"at"`

	Action    string `json:"action"`
	Via       string `json:"via" doc:"The MCP server or the coding agent. Empty where the agent asked by itself"`
	Arguments string `json:"arguments" doc:"The start of its details, with keys and passwords masked"`
	Scene

	Class    Class  `json:"action_class"`
	Decision Answer `json:"decision" enum:"allow,deny,needs_approval"`
	Reason   string `json:"reason"`
	Error    string `json:"error" doc:"What the tool answered, if it failed"`

	ApprovalID *int64 `json:"approval_id"`
	// RequestStatus is as it is now, and so can be ahead of the decision that the agent last heard.
	RequestStatus *string `json:"request_status" doc:"The status of its request, if it has one"`
	PermissionID  *int64  `json:"permission_id" doc:"The earned permission that allowed it"`
}

// CallFilter narrows an agent's calls. Empty fields match everything.
type CallFilter struct {
	Action  string `query:"action"`
	Outcome string `query:"outcome" enum:"allow,deny,needs_approval,error" doc:"A decision, or error for the calls that failed"`
}

// Denial counts the times in one hour that an agent was refused an action for one reason.
type Denial struct {
	Action string    `json:"action"`
	Reason string    `json:"reason"`
	Count  int       `json:"count"`
	LastAt time.Time `json:"last_at"`
}

// Unnamed is an action, or a command of a shell tool, that agents have asked for and that the policy did not name.
// Its Count is 0 for a tool that a server has only listed.
type Unnamed struct {
	Action  string `json:"action"`
	Command string `json:"command,omitempty" doc:"For a shell tool: the program, such as terraform plan"`
	Via     string `json:"via"`
	// Annotations are the latest that came with it.
	Annotations *Annotations `json:"annotations,omitempty"`
	Count       int          `json:"count"`
	LastAt      time.Time    `json:"last_at"`
}
