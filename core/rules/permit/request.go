package permit

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

const (
	// MaxWaitSeconds bounds how long one request waits for a reviewer.
	MaxWaitSeconds = 300
	// Lapse is how long a tool call's request outlives the last time it was asked for, and its answer the decision.
	Lapse = 5 * time.Minute
)

// Request asks whether an agent may act.
type Request struct {
	Agent     string          `json:"agent,omitempty" doc:"May be left out with an agent's own token"`
	Action    string          `json:"action"`
	RequestID string          `json:"request_id,omitempty" doc:"The agent's key for this one act. One is made if an approval needs it"`
	Details   json.RawMessage `json:"details,omitempty" doc:"What the rules and the reviewer see, and all that an approval covers"`

	TaskCostUSD float64 `json:"task_cost_usd,omitempty" doc:"What the task in hand has cost so far, for its team's cap on one task"`
	WaitSeconds int     `json:"wait_seconds,omitempty" doc:"How long to wait for a reviewer before answering needs_approval, up to 300"`

	EpisodeID string `json:"episode_id,omitempty" doc:"The episode that the call is part of, which may be reported later"`
	TraceID   string `json:"trace_id,omitempty" doc:"Or its trace: the id, or a W3C traceparent. Anything else is ignored"`

	Call *ToolCall `json:"call,omitempty" doc:"For a tool call, which has no request_id: it finds its request by its details, and uses an approval up"`
}

// ToolCall marks a request as one that a gateway or a hook makes for a tool.
type ToolCall struct {
	Via         string                 `json:"via" doc:"The MCP server, or the coding agent, that the tool belongs to"`
	Annotations *Annotations           `json:"annotations,omitempty"`
	Listed      map[string]Annotations `json:"listed,omitempty" doc:"The tools that the server has just listed, so that all can be classed before they are called; at most 200"`
	// Resumes is for MCP's calls of several rounds. Whoever sets it vouches that the tool asked for another round.
	Resumes int64 `json:"resumes,omitempty" doc:"The approval_id that this same call has just used, when its tool has asked for more input"`
}

// MaxListed bounds the tools that one call tells of.
const MaxListed = 200

func (c *ToolCall) checkListed() error {
	if c == nil {
		return nil
	}
	if len(c.Listed) > MaxListed {
		return fault.InField("call.listed", "must hold at most %d tools", MaxListed)
	}
	for name := range c.Listed {
		if err := fleet.CheckName("call.listed", name); err != nil {
			return err
		}
	}
	return nil
}

// Annotations are what an MCP server says of its own tool. They suggest a class, and never give one.
type Annotations struct {
	Title           string `json:"title,omitempty"`
	ReadOnlyHint    *bool  `json:"readOnlyHint,omitempty"`
	DestructiveHint *bool  `json:"destructiveHint,omitempty"`
	IdempotentHint  *bool  `json:"idempotentHint,omitempty"`
	OpenWorldHint   *bool  `json:"openWorldHint,omitempty"`
}

// Validate refuses a request that cannot be answered.
func (r Request) Validate() error {
	switch {
	case len(r.Details) > MaxDetailsBytes:
		return fault.New(fault.TooLarge, "details is over the limit of %d MiB", MaxDetailsBytes>>20)
	case len(r.Details) > 0 && !json.Valid(r.Details):
		return fault.InField("details", "is not JSON")
	case r.WaitSeconds < 0 || r.WaitSeconds > MaxWaitSeconds:
		return fault.InField("wait_seconds", "must be from 0 to %d", MaxWaitSeconds)
	case r.Call != nil && r.RequestID != "":
		return fault.InField("request_id", "cannot be given with call, which finds its request by its details")
	}
	return fault.First(
		CheckTokens(r.Details),
		fleet.CheckName("agent", r.Agent),
		fleet.CheckName("action", r.Action),
		fleet.CheckLabel("request_id", r.RequestID),
		fleet.CheckLabel("episode_id", r.EpisodeID),
		fleet.CheckLabel("call.via", r.Via()),
		r.Call.checkListed(),
		fleet.CheckAmount("task_cost_usd", &r.TaskCostUSD),
	)
}

// Via is empty unless the request is for a tool call.
func (r Request) Via() string {
	if r.Call == nil {
		return ""
	}
	return r.Call.Via
}

// Scene names the episode that a call is part of, by its id or by its trace. Both are empty where it names none.
type Scene struct {
	EpisodeID string `json:"episode_id,omitempty"`
	TraceID   string `json:"trace_id,omitempty"`
}

var traceParent = regexp.MustCompile(`^(?:[0-9a-f]{2}-)?([0-9a-f]{32})(?:-|$)`)

// Scene passes over a malformed trace, as W3C Trace Context asks, since the call itself may be sound.
func (r Request) Scene() Scene {
	if r.EpisodeID != "" || r.TraceID == "" {
		return Scene{EpisodeID: r.EpisodeID}
	}
	found := traceParent.FindStringSubmatch(strings.ToLower(strings.TrimSpace(r.TraceID)))
	if found == nil || strings.Trim(found[1], "0") == "" {
		return Scene{}
	}
	return Scene{TraceID: found[1]}
}

// Ruling is the answer to one request to act.
type Ruling struct {
	Decision      Answer      `json:"decision" enum:"allow,deny,needs_approval"`
	Reason        string      `json:"reason"`
	RequiredLevel fleet.Level `json:"required_level" doc:"The lowest level at which this call is not denied. Empty for a forbidden one"`
	ActionClass   Class       `json:"action_class"`
	Rule          int         `json:"rule,omitempty" doc:"The place in action_rules, from 1, of the rule that gave the class"`
	ApprovalID    *int64      `json:"approval_id"`
	RequestID     *string     `json:"request_id" doc:"Ask again with it, and the same details, to learn the outcome"`
	CallID        string      `json:"call_id,omitempty" doc:"Names the call, for reporting its error"`
}

// Withdrawal takes back a request that is waiting. It names the request in either way.
type Withdrawal struct {
	Agent      string `json:"agent,omitempty" doc:"May be left out with an agent's own token"`
	RequestID  string `json:"request_id,omitempty"`
	ApprovalID int64  `json:"approval_id,omitempty"`
}

// CallError says that a call failed after it was allowed.
type CallError struct {
	Agent  string `json:"agent,omitempty" doc:"May be left out with an agent's own token"`
	CallID string `json:"call_id"`
	Error  string `json:"error" doc:"Its first 500 characters are kept, with keys and passwords masked"`
}
