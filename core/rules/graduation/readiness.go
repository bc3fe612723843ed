package graduation

import (
	"fmt"
	"slices"
	"time"

	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
)

// ReadinessStatus says how much of a readiness score could be worked out.
type ReadinessStatus string

// The statuses of a readiness report.
const (
	Complete         ReadinessStatus = "success"
	Partial          ReadinessStatus = "partial"
	InsufficientData ReadinessStatus = "insufficient_data"
)

// Readiness reports how close an agent is to more autonomy.
type Readiness struct {
	Status       ReadinessStatus `json:"status" enum:"success,partial,insufficient_data"`
	CurrentLevel fleet.Level     `json:"current_level"`
	Restriction  Restriction     `json:"restriction" doc:"The agent is restricted if any of these is true"`
	Score        *float64        `json:"readiness_score"`
	Interval     *stats.Interval `json:"readiness_interval" doc:"The weighted sum of the metrics' 95% intervals"`
	Metrics      Metrics         `json:"metrics"`
	Estimates    []Estimate      `json:"estimates"`
	Window       Window          `json:"window"`

	EligibleLevels []Eligibility `json:"eligible_levels"`
	// NextLevel, Gaps and DryRun are empty for an autonomous agent.
	NextLevel *fleet.Level  `json:"next_level"`
	Gaps      []stats.Check `json:"gaps" doc:"The next level's four thresholds"`
	DryRun    *Verdict      `json:"dry_run" doc:"The exam for the next level, as it would go now"`
	// WouldPass is the highest level whose exam the agent would pass now, unless spot checks show that it is under it.
	WouldPass    *fleet.Level  `json:"would_pass"`
	CanGraduate  bool          `json:"can_graduate"`
	Confirmation *Confirmation `json:"confirmation,omitempty" doc:"Set if the pass for would_pass needs its claims confirmed"`
	// NeedsReview says that the pass for WouldPass is held on its window alone. Its whole record may hold it too.
	NeedsReview bool `json:"-"`

	Recommendation string   `json:"recommendation"`
	Analysis       Analysis `json:"analysis"`
	Notes          []string `json:"notes"`
}

// Estimate is a metric with its uncertainty.
type Estimate struct {
	Metric     Metric          `json:"metric"`
	Value      *float64        `json:"value"`
	Interval   *stats.Interval `json:"interval" doc:"95%"`
	Weight     float64         `json:"weight"`
	ReportedBy int             `json:"reported_by" doc:"Episodes of the window that report it"`
}

// Window describes the episodes behind a verdict.
type Window struct {
	Episodes        int             `json:"episodes"`
	Required        int             `json:"required"`
	From            *time.Time      `json:"from"`
	To              *time.Time      `json:"to"`
	SelfReported    *float64        `json:"self_reported_share"`
	RatedDown       int             `json:"failed_by_feedback" doc:"Reported successes that people's ratings made failures"`
	FinishedCleanly *float64        `json:"finished_without_error" doc:"The share of the period's runs, scored or not, that ended without an error"`
	Claims          []ClaimedMetric `json:"claims" required:"false" doc:"The metrics that rest on claims, with what spot checks make of them"`
	Excluded
}

// Eligibility is a level whose thresholds are met, and by how much readiness exceeds its own.
type Eligibility struct {
	Level  fleet.Level `json:"level"`
	Margin float64     `json:"margin"`
}

// Assess reports an agent's readiness from one window, with dry runs of the exam on another.
// The two differ only where the policy or the caller asks for different sizes.
func Assess(agent fleet.Agent, evidence, examEvidence Evidence, settings policy.Settings) Readiness {
	report := Conclude(agent, evidence, examEvidence, settings)
	report.Restriction = evidence.Restriction
	report.Window = evidence.describe(settings)
	report.Estimates = evidence.estimates(report.Metrics, settings)
	report.Status = report.status()
	if report.Score != nil {
		report.Interval = weighIntervals(report.Estimates)
	}
	if higher := agent.Level.Higher(); len(higher) > 0 {
		threshold := settings.Threshold(higher[0])
		report.NextLevel = new(higher[0])
		report.DryRun = new(Examine(higher[0], examEvidence, settings))
		report.Gaps = report.Against(threshold)
	}
	report.Analysis = analyse(report, settings)
	report.Notes = notes(agent, evidence, report.Window)
	report.Recommendation = recommend(agent, report, settings)
	return report
}

func (r *Readiness) status() ReadinessStatus {
	if r.Window.Episodes < r.Window.Required {
		return InsufficientData
	}
	for _, estimate := range r.Estimates {
		if estimate.Value == nil {
			return Partial
		}
	}
	return Complete
}

// AwaitsChecks reports whether the best exam that it would pass needs spot checks that it does not have yet.
func (r Readiness) AwaitsChecks() bool { return r.Confirmation != nil && !r.Confirmation.Confirmed }

// MeetsOwnLevel reports whether none of the agent's figures is under a threshold of the level that it has.
// Probation tests against those.
func (r Readiness) MeetsOwnLevel(settings policy.Settings) bool {
	if r.CurrentLevel == fleet.Student || r.Score == nil {
		return true
	}
	checks := r.Against(settings.Threshold(r.CurrentLevel))
	return !slices.ContainsFunc(checks, func(check stats.Check) bool { return !check.Met && check.Observed != nil })
}

// Against holds its four figures to a level's thresholds. Readiness is first.
func (r Readiness) Against(threshold policy.Threshold) []stats.Check {
	return append(eligibilityChecks(r.Score, r.Metrics, threshold), successCheck(r.Metrics, threshold))
}

// Conclude is the part of Assess that decides: the score, the metrics, the eligible levels and the exam that would be passed.
// It leaves out what explains them, which takes most of the time.
func Conclude(agent fleet.Agent, evidence, examEvidence Evidence, settings policy.Settings) Readiness {
	report := Readiness{
		CurrentLevel:   agent.Level,
		Metrics:        evidence.Metrics(settings),
		EligibleLevels: []Eligibility{},
		Gaps:           []stats.Check{},
	}
	if len(evidence.Window) >= evidence.Size {
		report.Score = report.Metrics.Score(settings)
	}
	for _, level := range agent.Level.Higher() {
		threshold := settings.Threshold(level)
		if stats.AllMet(eligibilityChecks(report.Score, report.Metrics, threshold)) {
			eligible := Eligibility{Level: level, Margin: max(0, *report.Score-threshold.Overall)}
			report.EligibleLevels = append(report.EligibleLevels, eligible)
		}
	}
	if agent.Status != fleet.Active {
		return report
	}

	examMetrics := examEvidence.Metrics(settings)
	for _, level := range slices.Backward(agent.Level.Higher()) {
		threshold := settings.Threshold(level)
		if !successCheck(examMetrics, threshold).Met { // one of the exam's stages, and the quickest to check
			continue
		}
		verdict := Examine(level, examEvidence, settings)
		if verdict.Status == Passed && verdict.Window.shortfall(threshold) == "" {
			report.WouldPass = &level
			report.Confirmation = verdict.Confirmation
			report.NeedsReview = !verdict.Promotes()
			report.CanGraduate = true
			break
		}
	}
	return report
}

func (e Evidence) describe(settings policy.Settings) Window {
	window := Window{Episodes: len(e.Window), Required: e.Size, Claims: e.ClaimedMetrics(settings), Excluded: e.Excluded}
	own := 0
	crashes := e.Excluded.Crashes
	for _, episode := range e.Window {
		if episode.Crashed {
			crashes++
		}
		if episode.ReportedBy == fleet.ByAgent {
			own++
		}
		if episode.ratedDown(&settings) {
			window.RatedDown++
		}
	}
	window.SelfReported = stats.Ratio(own, len(e.Window))
	runs := len(e.Window) + e.Excluded.Unscored + e.Excluded.SetAside
	window.FinishedCleanly = stats.Ratio(runs-crashes, runs)
	if len(e.Window) > 0 {
		window.From = &e.Window[len(e.Window)-1].At
		window.To = &e.Window[0].At
	}
	return window
}

// Progress reads "18 of 30".
func (w Window) Progress() string { return fmt.Sprintf("%d of %d", w.Episodes, w.Required) }

// WantsScores reports whether the window is short although runs have arrived, because nothing scores them.
func (w Window) WantsScores() bool { return w.Episodes < w.Required && w.Unscored > 0 }
