package policy

import (
	"math"
	"slices"
	"strings"

	"tenure/core/rules/constitution"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/permit"
	"tenure/core/rules/stats"
)

// Validate refuses settings that the rules could not work with, naming a key at fault.
func (s Settings) Validate() error {
	for _, field := range s.Fields() {
		if err := field.check(); err != nil {
			return err
		}
	}
	if stats.Over(s.MonitorThreshold, s.PruneThreshold) {
		return fault.InField("monitor_threshold", "cannot be above prune_threshold, which is %v", s.PruneThreshold)
	}
	if stats.Over(s.BudgetWarning, s.BudgetCritical) {
		return fault.InField("budget_warning", "cannot be above budget_critical, which is %v", s.BudgetCritical)
	}
	return fault.First(
		checkSum(
			"zero_intervention_weight",
			"readiness",
			s.ZeroInterventionWeight,
			s.ConstitutionalWeight,
			s.ConfidenceWeight,
			s.SuccessRateWeight,
		),
		checkSum("da_weight", "CAS", s.DAWeight, s.GCRWeight, s.EQSWeight, s.LULWeight),
		checkSum("completeness_weight", "EQS", s.CompletenessWeight, s.TraceabilityWeight, s.CorrectnessWeight),
		checkSum("performance_weight", "pruning", s.PerformanceWeight, s.UtilizationWeight, s.RedundancyWeight, s.BudgetWeight),
		s.checkRise(fleet.Supervised),
		s.checkRise(fleet.Autonomous),
	)
}

func (f Field) check() error {
	switch value := f.Value.(type) {
	case int:
		return f.checkNumber(float64(value))
	case float64:
		return f.checkNumber(value)
	case string:
		return f.checkChoice(value)
	case []fleet.Level:
		for _, level := range value {
			if err := f.checkChoice(string(level)); err != nil {
				return err
			}
		}
	case map[string]permit.Class:
		return checkActions(value)
	case []permit.Rule:
		if _, err := permit.NewClassifier(value, nil); err != nil {
			return fault.InField(f.Key, "%v", err)
		}
	case []constitution.Rule:
		if err := constitution.Validate(value); err != nil {
			return fault.InField(f.Key, "%v", err)
		}
	}
	return nil
}

func (f Field) checkNumber(value float64) error {
	if value < f.Min || value > f.Max {
		return fault.InField(f.Key, "must be from %v to %v, not %v", f.Min, f.Max, value)
	}
	return nil
}

func (f Field) checkChoice(value string) error {
	if !slices.Contains(f.Choices, value) {
		return fault.InField(f.Key, "must be one of %s", strings.Join(f.Choices, ", "))
	}
	return nil
}

func checkSum(key, of string, weights ...float64) error {
	sum := 0.0
	for _, weight := range weights {
		sum += weight
	}
	if math.Abs(sum-1) > stats.Tolerance {
		return fault.InField(key, "and the other weights of %s must sum to 1, not %.10g (%s%%)", of, sum, InPercent(sum))
	}
	return nil
}

// checkRise refuses a level that asks less of any figure than the level below it.
func (s Settings) checkRise(level fleet.Level) error {
	lower := s.Threshold(level.Step(-1))
	higher := s.Threshold(level)
	rise := func(part string, below, value float64) error {
		if stats.Under(value, below) {
			return fault.InField(string(level)+"_threshold."+part,
				"cannot be under that of %s, which is %v: thresholds rise with the level", level.Step(-1), below)
		}
		return nil
	}
	return fault.First(
		rise("overall", lower.Overall, higher.Overall),
		rise("compliance", lower.Compliance, higher.Compliance),
		rise("autonomy", lower.Autonomy, higher.Autonomy),
		rise("success", lower.Success, higher.Success),
	)
}
