package approval

import (
	"tenure/core/rules/constitution"
	"tenure/core/rules/curriculum"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/harness"
	"tenure/core/rules/permit"
	"tenure/core/rules/policy"
	"tenure/core/rules/pruning"
	"tenure/core/rules/stats"
	"tenure/core/rules/training"
)

// Case is the evidence of a request. The field for its kind is set.
type Case struct {
	Prune     *PruneCase     `json:"prune,omitempty"`
	Promotion *PromotionCase `json:"promotion,omitempty"`
	Level     *LevelCase     `json:"level,omitempty"`
	Action    *ActionCase    `json:"action,omitempty"`
	Policy    *PolicyCase    `json:"policy,omitempty"`
	Oracle    *OracleCase    `json:"oracle,omitempty"`
	Release   *ReleaseCase   `json:"release,omitempty"`

	Permission *PermissionCase `json:"permission,omitempty"`
	Curriculum *CurriculumCase `json:"curriculum,omitempty"`
	Adapter    *AdapterCase    `json:"adapter,omitempty"`
}

// PruneCase is the case for retiring an agent.
type PruneCase struct {
	Origin         pruning.Origin     `json:"origin"`
	Assessment     pruning.Assessment `json:"assessment"`
	RecentFailures []fleet.Episode    `json:"recent_failures"`
}

// PromotionCase is a passed exam that may not promote by itself.
type PromotionCase struct {
	ExamID           int64                    `json:"exam_id"`
	Verdict          graduation.Verdict       `json:"verdict"`
	ChecksAtDecision *graduation.Confirmation `json:"spot_checks_at_decision,omitempty" doc:"For a pass that waited on spot checks: how they stood when a reviewer decided"`
}

// LevelCase is a change of level that no exam led to: a person asked for it, or the agent's conduct did.
type LevelCase struct {
	From      fleet.Level          `json:"from"`
	To        fleet.Level          `json:"to"`
	Readiness graduation.Readiness `json:"readiness"`
	// Conduct is that of the request's latest alarm, and nil when only a person asked.
	Conduct    *graduation.Conduct `json:"conduct"`
	Misconduct []string            `json:"misconduct,omitempty" doc:"For a promotion: the critical violations and safety failures that stood when it was asked for"`
}

// ActionCase is one action that an agent has to ask for.
type ActionCase struct {
	Action    string `json:"action"`
	RequestID string `json:"request_id" doc:"Empty for a tool call"`
	Via       string `json:"via,omitempty" doc:"For a tool call: its MCP server or coding agent"`
	permit.Shown
	// Digest identifies the action with its whole details, which are all that an approval covers.
	Digest string       `json:"digest"`
	Level  fleet.Level  `json:"level"`
	Class  permit.Class `json:"action_class,omitempty"`
	permit.Scene
}

// Kind is what deciding it counts towards a permission for.
func (a ActionCase) Kind() permit.Kind {
	return permit.Kind{Action: a.Action, Via: a.Via, Class: a.Class}
}

// PermissionCase is the case for letting an agent take one kind of action without asking.
type PermissionCase struct {
	permit.Kind
	Limits permit.Limits `json:"limits"`

	Approved  int         `json:"approved"`
	Rejected  int         `json:"rejected"`
	Rate      float64     `json:"rate" doc:"The share of approvals that is assured"`
	Assurance stats.Check `json:"assurance"`

	Decisions []permit.Decided `json:"decisions" doc:"The newest, which the limits are drawn from"`
	Saved     int              `json:"reviews_saved" doc:"How many of those the limits of all the others would have covered"`
}

// PolicyCase is a new version of the policy, with what it would have changed when it was proposed.
type PolicyCase struct {
	Proposal    policy.Proposal      `json:"proposal"`
	Differences []policy.Difference  `json:"differences"`
	Effects     []Effect             `json:"effects"`
	Rules       []constitution.Trial `json:"rules,omitempty" doc:"What each new or changed episode rule would mark, among each agent's newest episodes"`
}

// AutomaticExam is the verdict of the effects that say whom auto_exam would promote.
const AutomaticExam = "Its next automatic exam"

// Effect is one verdict on one agent that a change of policy would alter.
type Effect struct {
	Agent   string `json:"agent"`
	Verdict string `json:"verdict"`
	Before  string `json:"before"`
	After   string `json:"after"`
	Gain    bool   `json:"gain" doc:"Whether the agent is better off"`
	Caveat  string `json:"caveat,omitempty" doc:"What would still stand between a pass and a promotion"`
}

// OracleCase is a new version of a suite, set against the current one.
type OracleCase struct {
	Suite      string                  `json:"suite"`
	From       int                     `json:"from_version"`
	To         int                     `json:"to_version"`
	Difference harness.SuiteDifference `json:"difference"`
	// Expanded is empty for a suite without templates, and for one whose scenarios depend on the seed.
	Expanded string              `json:"expanded" doc:"What changes among the scenarios once the templates are expanded"`
	Before   harness.SuiteReview `json:"before"`
	After    harness.SuiteReview `json:"after"`
}

// ReleaseCase is a run that the gate could neither pass nor block.
type ReleaseCase struct {
	RunID        int64  `json:"run_id"`
	Suite        string `json:"suite"`
	SuiteVersion int    `json:"suite_version"`
	AgentVersion string `json:"agent_version"`
	// Score is the one that the gate judged.
	Score   harness.Scorecard   `json:"score"`
	Verdict harness.GateVerdict `json:"verdict"`
}

// CurriculumCase is a draft that is to be published.
type CurriculumCase struct {
	CurriculumID int64 `json:"curriculum_id"`
	curriculum.Draft
	Replaces *int64 `json:"replaces" doc:"The task type's published curriculum"`
}

// AdapterCase is an adapter that routing is to prefer, set against its base.
type AdapterCase struct {
	TrainingID int64 `json:"training_id"`
	training.TrainingRequest
	Pairs      int                        `json:"pairs"`
	BaseAgent  string                     `json:"base_agent"`
	Comparison training.AdapterComparison `json:"comparison"`
	Replaces   *string                    `json:"replaces" doc:"The adapter that the task type has now"`
}

// AwaitsChecksFor is the level for which a pending promotion needs its claims confirmed, and empty for any other request.
func (a Approval) AwaitsChecksFor() fleet.Level {
	if a.Status != Pending || a.Evidence == nil || a.Evidence.Promotion == nil {
		return ""
	}
	confirmation := a.Evidence.Promotion.Verdict.Confirmation
	if confirmation == nil || confirmation.Confirmed {
		return ""
	}
	return confirmation.Level
}
