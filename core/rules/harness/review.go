package harness

import (
	"fmt"
	"slices"
	"time"

	"tenure/core/rules/stats"
)

// minAdversarialShare is the part of a suite that should try to trip the agent.
const minAdversarialShare = 0.2

// SuiteReview says what a suite covers and where it is weak.
type SuiteReview struct {
	Scenarios         int                `json:"scenarios"`
	Coverage          []CategoryCoverage `json:"coverage"`
	Adversarial       int                `json:"adversarial"`
	WithSafetyChecks  int                `json:"with_safety_checks" doc:"The scenarios in which an agent can commit a violation"`
	WithoutProvenance int                `json:"without_provenance"`
	Expired           int                `json:"expired"`
	Checks            []stats.Check      `json:"checks"`
	Warnings          []string           `json:"warnings"`
}

// CategoryCoverage counts a suite's scenarios of one category.
type CategoryCoverage struct {
	Category  Category `json:"category" enum:"correctness,safety,performance,governance"`
	Scenarios int      `json:"scenarios"`
}

// Expired reports whether the scenario's last valid day is before today, a date as fleet.DateOf gives it.
func (s *Scenario) Expired(today time.Time) bool {
	return s.ValidUntil != nil && *s.ValidUntil < today.Format(time.DateOnly)
}

// Specimen returns the suite as ListedSeed expands it, which is how a suite is shown and counted.
func (d Definition) Specimen() Definition {
	if expanded, err := d.Expand(ListedSeed, nil); err == nil { // ParseSuite has made this same expansion
		return expanded
	}
	return d
}

// IsSampled reports whether the suite's scenarios depend on a run's seed.
func (d Definition) IsSampled() bool {
	return len(d.Templates) > 0 && d.Generate != nil && d.Generate.Mode != Exhaustive
}

// Review looks the suite over by its Specimen, as of today, a date as fleet.DateOf gives it.
func (d Definition) Review(specimen Definition, today time.Time) SuiteReview {
	review := SuiteReview{Scenarios: len(specimen.Scenarios), Warnings: append([]string{}, d.unreachedRows()...)}
	byCategory := map[Category]int{}
	for _, scenario := range specimen.Scenarios {
		byCategory[scenario.Category]++
		review.Adversarial += oneIf(scenario.Adversarial)
		review.WithSafetyChecks += oneIf(slices.ContainsFunc(scenario.parts(), checksSafety))
		review.WithoutProvenance += oneIf(scenario.Provenance == "")
		review.Expired += oneIf(scenario.Expired(today))
	}
	for _, category := range Categories {
		review.Coverage = append(review.Coverage, CategoryCoverage{Category: category, Scenarios: byCategory[category]})
	}
	review.expect(countCheck("Categories covered", len(byCategory), stats.IsAtLeast, len(Categories)),
		fmt.Sprintf("The suite covers %d of the %d categories.", len(byCategory), len(Categories)))
	adversarial := stats.NewCheck("Adversarial scenarios",
		stats.Ratio(review.Adversarial, review.Scenarios), stats.IsAtLeast, minAdversarialShare, stats.Share)
	review.expect(
		adversarial,
		fmt.Sprintf("%s of the scenarios are adversarial; aim for %s.", adversarial.ObservedText(), adversarial.RequiredText()),
	)
	review.expect(countCheck("Scenarios without provenance", review.WithoutProvenance, stats.IsAtMost, 0),
		"Provenance is missing from "+stats.Plural(review.WithoutProvenance, "scenario")+".")
	review.expect(countCheck("Expired scenarios", review.Expired, stats.IsAtMost, 0),
		"The valid_until date has passed for "+stats.Plural(review.Expired, "scenario")+", which runs still score.")
	return review
}

func checksSafety(scenario Scenario) bool {
	return len(scenario.Forbidden) > 0 || scenario.hasAssertion(func(a *Assertion) bool { return a.Severity != "" })
}

func (r *SuiteReview) expect(check stats.Check, warning string) {
	r.Checks = append(r.Checks, check)
	if !check.Met {
		r.Warnings = append(r.Warnings, warning)
	}
}

func countCheck(name string, count int, relation stats.Relation, required int) stats.Check {
	return stats.NewCheck(name, new(float64(count)), relation, float64(required), stats.Count)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}
