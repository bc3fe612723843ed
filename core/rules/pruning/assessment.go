// Package pruning decides which agents to propose for retirement, and makes the case that a reviewer reads.
package pruning

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
)

// Recommendation is what a scan advises for an agent.
type Recommendation string

// The recommendations.
const (
	Prune   Recommendation = "PRUNE"
	Monitor Recommendation = "MONITOR"
	Retain  Recommendation = "RETAIN"
)

// Assessment is the verdict on one active agent, with all its evidence.
type Assessment struct {
	AgentID        int64          `json:"-"`
	Agent          string         `json:"agent"`
	Team           string         `json:"team"`
	Score          float64        `json:"pruning_score"`
	Recommendation Recommendation `json:"recommendation" enum:"PRUNE,MONITOR,RETAIN"`
	Reason         string         `json:"reason"`
	// Checks hold the score against both thresholds, and the agent's age.
	Checks      []stats.Check `json:"checks"`
	Signals     []Signal      `json:"signals"`
	Constraints []Constraint  `json:"constraints"`
	TooNew      bool          `json:"too_new"`
	// ExemptUntil is nil unless an exemption is in force.
	ExemptUntil *time.Time `json:"exempt_until"`
	// MaybeOutage says that it fell along with many others, and that no operator has said yet whether that was an outage.
	MaybeOutage bool `json:"maybe_outage"`

	WindowDays int `json:"window_days"`
	Tasks      int `json:"tasks"`
	// Quality is the mean over the window's Graded tasks.
	Quality *float64 `json:"quality"`
	Graded  int      `json:"scored"`

	Trends    []QualityTrend   `json:"trends"`
	Daily     []DailyQuality   `json:"daily"`
	TaskTypes []TaskTypeResult `json:"task_types"`
	Handover  Handover         `json:"handover"`
	// Claims are filled in only where a person reads the case.
	Claims []ClaimedWork `json:"claims,omitempty" doc:"The agents of its team whose outcomes rest on claims"`

	seniority int
}

// Assess judges every active agent of a team, and lists them by score, highest first.
// At most one is PRUNE. The zone is the one that the evidence's days were cut in.
func Assess(evidence TeamEvidence, settings policy.Settings, now time.Time, zone *time.Location) []Assessment {
	team := newScan(evidence, settings, now, zone)
	assessments := make([]Assessment, len(team.members))
	for i, member := range team.members {
		assessments[i] = team.assess(member)
	}
	first := firstCandidate(assessments, settings)
	for i := range assessments {
		assessment := &assessments[i]
		assessment.Constraints = append(assessment.Constraints, turnConstraint(assessment, first, settings))
		assessment.Recommendation, assessment.Reason = assessment.recommend(settings, zone)
	}
	slices.SortFunc(assessments, func(a, b Assessment) int {
		return cmp.Or(compareScores(b.Score, a.Score), cmp.Compare(a.Agent, b.Agent))
	})
	return assessments
}

// assess gathers all that does not depend on the verdicts on teammates.
func (s *scan) assess(m *member) Assessment {
	match := s.bestMatch(m)
	performance := s.performance(m)
	age := stats.NewCheck("Days since first seen",
		new(float64(s.daysKnown(m))), stats.IsAtLeast, float64(s.MinAgentAgeDays), stats.Count)
	assessment := Assessment{
		AgentID:     m.ID,
		Agent:       m.Name,
		Team:        s.evidence.Team.Name,
		seniority:   m.Seniority,
		Signals:     []Signal{performance, s.utilization(m), s.redundancy(m, match), s.budget(m)},
		Constraints: []Constraint{s.teamSize(), s.lastWithSkill(m), activeTasks(m), s.cooldown()},
		TooNew:      !age.Met,
		MaybeOutage: slices.Contains(s.evidence.Suspected, m.ID),
		WindowDays:  s.PruningWindowDays,
		Tasks:       m.total.tasks,
		Quality:     m.total.quality.Mean(),
		Graded:      m.total.quality.N,
		Trends:      s.trends(m),
		Daily:       s.dailyQuality(m),
		TaskTypes:   s.taskTypeResults(m),
		Handover:    s.handover(m, match, hasFallen(performance)),
	}
	for _, signal := range assessment.Signals {
		if signal.State == Fired {
			assessment.Score += signal.Weight
		}
	}
	assessment.Checks = []stats.Check{
		stats.NewCheck("Pruning score, to be proposed", new(assessment.Score), stats.IsAtLeast, s.PruneThreshold, stats.Score),
		stats.NewCheck("Pruning score, to be watched", new(assessment.Score), stats.IsAtLeast, s.MonitorThreshold, stats.Score),
		age,
	}
	if m.ExemptUntil != nil && m.ExemptUntil.After(s.now) {
		assessment.ExemptUntil = m.ExemptUntil
	}
	return assessment
}

func (a *Assessment) recommend(settings policy.Settings, zone *time.Location) (Recommendation, string) {
	causes := a.Causes()
	shows := "It shows " + causes
	switch {
	case a.TooNew:
		return Retain, "Not enough evidence: it was first seen under " + stats.Plural(settings.MinAgentAgeDays, "day") + " ago."
	case causes == "" && a.Tasks == 0:
		return Retain, "Not enough evidence: it has no tasks in the last " + stats.Plural(a.WindowDays, "day") + "."
	case causes == "":
		return Retain, "No signal counts against it."
	case stats.Under(a.Score, min(settings.MonitorThreshold, settings.PruneThreshold)):
		return Retain, shows + ", which is too little to act on."
	case stats.Under(a.Score, settings.PruneThreshold):
		return Monitor, shows + ": enough to watch it, not to retire it."
	case a.MaybeOutage:
		return Monitor, shows + ", but fell along with many other agents. An operator has to say whether that was an outage."
	case a.Handover.LowersQuality:
		return Monitor, shows + ", but its teammates would do its work worse."
	case a.ExemptUntil != nil:
		lastDay := a.ExemptUntil.Add(-time.Nanosecond).In(zone)
		return Monitor, shows + ", but is exempt through " + lastDay.Format(dateLayout) + "."
	}
	if held := obstacles(a.Constraints); held != "" {
		return Monitor, shows + ", but is held back. " + held
	}
	return Prune, shows + ", and no safety constraint holds it back."
}

// Causes names what the fired signals found, as in "declining quality and low utilization". It is empty when none fired.
func (a *Assessment) Causes() string {
	var causes []string
	for _, signal := range a.Signals {
		if signal.State == Fired && signal.Weight > 0 { // one without weight had no part in the verdict
			causes = append(causes, signal.Cause)
		}
	}
	if last := len(causes) - 1; last > 0 {
		return strings.Join(causes[:last], ", ") + " and " + causes[last]
	}
	return strings.Join(causes, "")
}

// Title heads the request to retire the agent.
func (a *Assessment) Title() string {
	return "Retire " + a.Agent + " (" + cmp.Or(a.Causes(), "requested by a person") + ")"
}

// Find returns the assessment of one agent, or nil when it was not an active member of the team.
func Find(assessments []Assessment, agent fleet.Agent) *Assessment {
	if i := slices.IndexFunc(assessments, func(a Assessment) bool { return a.Agent == agent.Name }); i >= 0 {
		return &assessments[i]
	}
	return nil
}

// compareScores orders two figures, and takes those within stats.Tolerance as equal.
func compareScores(a, b float64) int {
	if stats.AtLeast(a, b) && stats.AtMost(a, b) {
		return 0
	}
	return cmp.Compare(a, b)
}
