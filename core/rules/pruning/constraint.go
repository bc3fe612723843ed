package pruning

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
)

// ConstraintName names one of the five safety constraints.
type ConstraintName string

// The constraints, in the order that an assessment lists them.
const (
	TeamSize    ConstraintName = "team_size"
	LastSkill   ConstraintName = "last_skill"
	ActiveTasks ConstraintName = "active_tasks"
	Cooldown    ConstraintName = "cooldown"
	Turn        ConstraintName = "turn"
)

// Constraint is one condition for retiring an agent safely.
type Constraint struct {
	Name ConstraintName `json:"name" enum:"team_size,last_skill,active_tasks,cooldown,turn"`
	// Blocks is true when the check is not met.
	Blocks  bool        `json:"blocks"`
	Summary string      `json:"summary"`
	Check   stats.Check `json:"check"`
}

func newConstraint(name ConstraintName, summary, counted string, count int, relation stats.Relation, required int) Constraint {
	check := stats.NewCheck(counted, new(float64(count)), relation, float64(required), stats.Count)
	return Constraint{Name: name, Blocks: !check.Met, Summary: summary, Check: check}
}

// obstacles joins the summaries of the constraints that block.
func obstacles(constraints []Constraint) string {
	var summaries []string
	for _, constraint := range constraints {
		if constraint.Blocks {
			summaries = append(summaries, constraint.Summary)
		}
	}
	return strings.Join(summaries, " ")
}

func (s *scan) teamSize() Constraint {
	left := len(s.members) - 1
	summary := fmt.Sprintf("The team would be left with %s, and needs %d.", stats.Plural(left, "active agent"), s.MinTeamSize)
	return newConstraint(TeamSize, summary, "Active agents left", left, stats.IsAtLeast, s.MinTeamSize)
}

func (s *scan) lastWithSkill(m *member) Constraint {
	var sole []string
	for _, skill := range m.profile.skills {
		if s.skills.required[skill] && s.skills.isLastWith(m, skill) {
			sole = append(sole, skill)
		}
	}
	summary := "The team would lose no skill that its tasks have required."
	if len(sole) > 0 {
		skills := fleet.Shorten(strings.Join(sole, ", "), fleet.MaxNameLength)
		summary = "It is the last in its team with " + skills + ", which tasks have required."
	}
	return newConstraint(LastSkill, summary, "Required skills that only it has", len(sole), stats.IsAtMost, 0)
}

func activeTasks(m *member) Constraint {
	summary := "It has " + stats.Plural(m.ActiveTasks, "active task") + "."
	return newConstraint(ActiveTasks, summary, "Active tasks", m.ActiveTasks, stats.IsAtMost, 0)
}

// CooldownEnd is when a team can have its next pruning decision, and nil if it can now.
func CooldownEnd(lastDecision *time.Time, days int, now time.Time, zone *time.Location) *time.Time {
	if lastDecision == nil || days == 0 {
		return nil
	}
	end := lastDecision.In(zone).AddDate(0, 0, days)
	if !now.Before(end) {
		return nil
	}
	return &end
}

func (s *scan) cooldown() Constraint {
	period := stats.Plural(s.CooldownDays, "day")
	summary := "The team has had no pruning decision in the last " + period + ". Each holds the next back for that long."
	recent := 0
	if end := CooldownEnd(s.evidence.LastDecisionAt, s.CooldownDays, s.now, s.zone); end != nil {
		next := end.Format(dateLayout)
		summary = "The team had a pruning decision in the last " + period + "; the next can come on " + next + "."
		recent = 1
	}
	return newConstraint(Cooldown, summary, "Recent pruning decisions", recent, stats.IsAtMost, 0)
}

// isCandidate reports whether nothing but its turn stands between the agent and a proposal.
func (a *Assessment) isCandidate(settings policy.Settings) bool {
	return stats.AtLeast(a.Score, settings.PruneThreshold) && !a.TooNew && !a.MaybeOutage &&
		!a.Handover.LowersQuality && a.ExemptUntil == nil && obstacles(a.Constraints) == ""
}

// firstCandidate returns the agent whose turn it is, or nil.
func firstCandidate(assessments []Assessment, settings policy.Settings) (first *Assessment) {
	for i := range assessments {
		if next := &assessments[i]; next.isCandidate(settings) && (first == nil || goesBefore(next, first)) {
			first = next
		}
	}
	return first
}

// goesBefore orders candidates for retirement: the most junior first, then the highest score, then the lowest quality.
func goesBefore(a, b *Assessment) bool {
	unknown := new(2.0) // above every quality, since unknown is not low
	return cmp.Or(
		cmp.Compare(a.seniority, b.seniority),
		compareScores(b.Score, a.Score),
		compareScores(*cmp.Or(a.Quality, unknown), *cmp.Or(b.Quality, unknown)),
		cmp.Compare(a.Agent, b.Agent),
	) < 0
}

func turnConstraint(a, first *Assessment, settings policy.Settings) Constraint {
	summary := "No other candidate in the team goes before it."
	ahead := 0
	switch {
	case stats.Under(a.Score, settings.PruneThreshold):
		summary = "Its score makes it no candidate, so it waits for no turn."
	case first != nil && goesBefore(first, a):
		summary = first.Agent + " goes first, and a team has one proposal at a time."
		ahead = 1
	}
	return newConstraint(Turn, summary, "Proposals ahead of it", ahead, stats.IsAtMost, 0)
}
