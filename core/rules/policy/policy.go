// Package policy holds every weight and threshold that Tenure's rules read.
package policy

import (
	"time"

	"tenure/core/rules/constitution"
	"tenure/core/rules/fleet"
)

// Policy is one version of a workspace's settings. Versions are never changed, only added.
type Policy struct {
	Version       int       `json:"version"`
	Justification string    `json:"justification"`
	CreatedBy     string    `json:"created_by"`
	CreatedAt     time.Time `json:"created_at"`
	Settings
}

// Settings are the policy's values, in groups that share one flat set of keys.
// Each field's tags give its plain explanation and its bounds.
type Settings struct {
	Rules
	Readiness
	Exams
	Probation
	Feedback
	Actions
	Harness
	Routing
	Director
	Budgets
	Teaching
	Pruning
	Attribution
	Approvals
}

// Default returns the settings of a new workspace.
func Default() Settings {
	return Settings{
		Rules:     Rules{EpisodeRules: []constitution.Rule{}},
		Readiness: defaultReadiness(),
		Exams:     defaultExams(),
		Probation: defaultProbation(),
		Feedback: Feedback{
			// An opinion moves an outcome a little, and only a clearly bad one overturns it.
			FeedbackWeight: 0.2,
			FailingRating:  -0.5,
		},
		Actions:  defaultActions(),
		Harness:  defaultHarness(),
		Routing:  defaultRouting(),
		Director: defaultDirector(),
		Budgets: Budgets{
			// A person hears first, then routing saves, and a second warning comes before work stops.
			BudgetWarning:  0.75,
			BudgetCritical: 0.9,
			BudgetTight:    0.8,
		},
		Teaching: defaultTeaching(),
		Pruning:  defaultPruning(),
		Approvals: Approvals{
			// A request's evidence is frozen, and goes stale.
			ApprovalExpiryDays: 7,
			// A weekend without work raises no alarm.
			SilentAfterDays: 3,
			// Reviewers who turn down more than one call in ten are still needed. At 1, nothing is proposed.
			PermissionRate: 0.9,
		},
		Attribution: defaultAttribution(),
	}
}

// Approvals governs the queue of decisions and the inbox.
type Approvals struct {
	ApprovalExpiryDays int `json:"approval_expiry_days" minimum:"1" maximum:"365" doc:"Days that a request waits for a decision before it expires."`
	SilentAfterDays    int `json:"silent_after_days" minimum:"1" maximum:"365" doc:"Days without an episode after which the inbox calls an active agent silent. One whose last episode was imported is not."`

	PermissionRate float64 `json:"permission_rate" minimum:"0.5" maximum:"1" doc:"The share of approvals that has to be assured before the inbox proposes letting an agent take an action without asking. At 1 it never does."`
}

// Threshold returns what it takes to become the given level. A student needs nothing.
func (s Settings) Threshold(level fleet.Level) Threshold {
	switch level {
	case fleet.Intern:
		return s.InternThreshold
	case fleet.Supervised:
		return s.SupervisedThreshold
	case fleet.Autonomous:
		return s.AutonomousThreshold
	default:
		return Threshold{}
	}
}
