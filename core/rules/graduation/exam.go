package graduation

import (
	"fmt"
	"slices"
	"time"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
)

// MaxWindow is the most episodes that a caller may ask a verdict to rest on.
const MaxWindow = 10_000

// Outcome is how an exam or one of its stages ended.
type Outcome string

// The outcomes. Only a stage can be NotAssessed or NotReached.
const (
	Passed      Outcome = "passed"
	Failed      Outcome = "failed"
	NotAssessed Outcome = "not_assessed"
	NotReached  Outcome = "not_reached"
)

// Verdict is the result of the five stages.
type Verdict struct {
	Target fleet.Level `json:"target_level"`
	Status Outcome     `json:"status" enum:"passed,failed"`
	// FailedStage is nil for a pass.
	FailedStage    *StageName `json:"stage"`
	Reason         string     `json:"reason"`
	Recommendation string     `json:"recommendation"`
	Stages         []Stage    `json:"stages"`

	Score   *float64 `json:"readiness_score"`
	Metrics Metrics  `json:"metrics"`
	Window  Window   `json:"window"`

	// Holds are the reasons why a pass has to wait for a reviewer.
	Holds     []string   `json:"holds"`
	Assurance *Assurance `json:"assurance"`
	// Confirmation is set for a pass that rests on claims and needs them confirmed.
	Confirmation *Confirmation `json:"confirmation,omitempty"`
}

// Exam is a verdict that an agent sat, with what came of it.
type Exam struct {
	ID            int64     `json:"id"`
	AgentID       int64     `json:"-"`
	Agent         string    `json:"agent"`
	SatAt         time.Time `json:"sat_at"`
	RequestedBy   string    `json:"requested_by"`
	PolicyVersion int       `json:"policy_version"`
	Verdict

	Promoted      bool         `json:"promoted"`
	PromotionID   *int64       `json:"promotion_id"`
	PromotedAt    *time.Time   `json:"promoted_at"`
	PreviousLevel fleet.Level  `json:"previous_level"`
	NewLevel      *fleet.Level `json:"new_level"`
	ApprovalID    *int64       `json:"approval_id"`
}

// WindowSize returns the window that a caller asked for, which may be larger than the policy's and never smaller.
func WindowSize(field string, asked, minimum int) (int, error) {
	switch {
	case asked == 0:
		return minimum, nil
	case asked < minimum || asked > MaxWindow:
		return 0, fault.InField(field, "must be from %d, the policy's minimum, to %d", minimum, MaxWindow)
	}
	return asked, nil
}

// CheckCandidate refuses an exam that the agent may not sit.
func CheckCandidate(agent fleet.Agent, target fleet.Level) error {
	if err := target.Check("target_level"); err != nil {
		return err
	}
	if agent.Status != fleet.Active {
		return fault.New(fault.Conflict, "%s is %s, so it cannot sit an exam", agent.Name, agent.Status)
	}
	if target.Rank() <= agent.Level.Rank() {
		return fault.InField("target_level", "must be above the agent's level, which is %s", agent.Level)
	}
	return nil
}

// Examine runs the five stages for a target level. The first failed stage ends the exam.
func Examine(target fleet.Level, evidence Evidence, settings policy.Settings) Verdict {
	exam := newExamRun(target, evidence, settings)
	verdict := Verdict{
		Target:  target,
		Status:  Passed,
		Score:   exam.score,
		Metrics: exam.metrics,
		Window:  evidence.describe(settings),
		Holds:   []string{},
	}
	for _, step := range stageOrder {
		stage := Stage{Status: NotReached, Checks: []stats.Check{}}
		if verdict.Status == Passed {
			stage = step.run(exam)
		}
		stage.Name = step.name
		if stage.Status == Failed {
			verdict.Status = Failed
			verdict.FailedStage = &step.name
			verdict.Reason = stage.Reason
			verdict.Recommendation = stage.Recommendation
		}
		verdict.Stages = append(verdict.Stages, stage)
	}
	if verdict.Status == Passed {
		verdict.Reason = fmt.Sprintf("No stage failed for %s.", target)
		verdict.Recommendation = fmt.Sprintf("Promote to %s.", target)
		verdict.holdForClaims(evidence, settings)
		for _, reason := range exam.holds() {
			verdict.Hold(reason)
		}
	}
	return verdict
}

func newExamRun(target fleet.Level, evidence Evidence, settings policy.Settings) examRun {
	exam := examRun{
		evidence:  evidence,
		settings:  settings,
		threshold: settings.Threshold(target),
		metrics:   evidence.Metrics(settings),
	}
	if len(evidence.Window) >= evidence.Size {
		exam.score = exam.metrics.Score(settings)
	}
	return exam
}

// Promotes reports whether the verdict changes the agent's level without a reviewer.
func (v Verdict) Promotes() bool { return v.Status == Passed && len(v.Holds) == 0 }

// Unreported is the metric for want of which the exam failed. It is empty if a known figure failed it, or nothing did.
func (v Verdict) Unreported() Metric {
	at := slices.IndexFunc(v.Stages, func(stage Stage) bool { return stage.Status == Failed })
	if at < 0 || slices.ContainsFunc(v.Stages[at].Checks, func(c stats.Check) bool { return !c.Met && c.Observed != nil }) {
		return ""
	}
	needs := map[StageName]Metric{
		ConstitutionalCompliance: Compliance, ConfidenceAssessment: Confidence, ReadinessDetermination: Autonomy,
	}
	return needs[v.Stages[at].Name]
}

// Hold makes a pass wait for a reviewer.
func (v *Verdict) Hold(reason string) {
	v.Holds = append(v.Holds, reason)
	v.Recommendation = "A reviewer decides. " + v.Holds[0]
}

// holds lists what makes a pass too doubtful to promote by itself.
func (s examRun) holds() (reasons []string) {
	if stats.Under(*s.score, s.threshold.Overall) {
		reasons = append(reasons, fmt.Sprintf("The pass is marginal. %s.", atLeast(readinessLabel, s.score, s.threshold.Overall)))
	}
	if s.reviewerJudgesConfidence() {
		reasons = append(reasons, "The agent states no confidence, so nothing shows that it knows when it is wrong.")
	}
	excluded := s.evidence.Excluded
	scored := len(s.evidence.Window)
	tasks := distinctTasks(s.evidence.Window)
	needed := min(s.settings.MinDistinctTasks, scored)
	if tasks < needed {
		reasons = append(reasons, fmt.Sprintf("Its %s cover only %s, and need to cover %d.",
			stats.Plural(scored, "episode"), stats.Plural(tasks, "different task"), needed))
	}
	period := scored + excluded.Total()
	if stats.Over(float64(excluded.Total())/float64(period), s.settings.MaxExcludedShare) {
		reasons = append(
			reasons,
			fmt.Sprintf("%s of the period's %s episodes were unscored or infrastructure errors, which is over %s.",
				stats.Whole(excluded.Total()), stats.Whole(period), stats.Share.Format(s.settings.MaxExcludedShare)),
		)
	}

	// An agent could hide failures by calling them outages, so check its success rate with those counted as failures.
	if stats.Under(*s.metrics.Success*float64(scored)/float64(scored+excluded.OwnOutages), s.threshold.Success) {
		reasons = append(reasons, fmt.Sprintf("The agent itself reported %s; counted as failures, they would fail the exam.",
			stats.Plural(excluded.OwnOutages, "outage")))
	}
	return reasons
}
