package snapshot

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"tenure/core/formats/importer"
	"tenure/core/rules/budget"
	"tenure/core/rules/director"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/routing"
	"tenure/core/rules/training"
)

// Validate holds the contents to the limits of the API, naming the first entry that breaks one.
func (c *Contents) Validate(now time.Time) error {
	known := map[string]bool{}
	for _, agent := range c.Agents {
		if known[agent.Name] {
			return fault.New(fault.Invalid, "the snapshot has two agents named %q", fleet.Shorten(agent.Name, 40))
		}
		known[agent.Name] = true
	}
	return fault.First(
		each("team", c.Teams, func(team *Team) error { return team.Validate() }),
		each("agent", c.Agents, (*Agent).check),
		each("domain", c.Domains, func(domain *routing.Domain) error { // a learnt one has the name of any task type
			if err := fleet.CheckLabel("name", domain.Name); err != nil {
				return err
			}
			return routing.Domain{Name: fleet.DefaultTaskType, Length: domain.Length}.Validate()
		}),
		each("price", c.Prices, (*budget.Tariff).Validate),
		each("compliance", c.Compliance, func(row *director.DomainCompliance) error {
			return fault.First(
				fleet.CheckLabel("task_type", row.TaskType),
				fleet.CheckShare("compliance", &row.Compliance),
				fleet.CheckAmount("tasks", new(int64(row.Tasks))),
			)
		}),
		each("spend", c.Spend, func(spend *Spend) error { return spend.check(now) }),
		each("adapter", c.Adapters, (*Adapter).check),
		each("episode", c.Episodes, func(episode *Episode) error {
			if !known[episode.Agent] {
				return fault.InField("agent", "is not among the snapshot's")
			}
			return episode.check(now)
		}),
	)
}

func each[T any](what string, entries []T, check func(*T) error) error {
	for i := range entries {
		if err := check(&entries[i]); err != nil {
			return fault.New(fault.Invalid, "%s %d of the snapshot: %v", what, i+1, err)
		}
	}
	return nil
}

func (s *Spend) check(now time.Time) error {
	date, err := time.Parse(time.DateOnly, s.Date)
	if err != nil || date.After(now.AddDate(0, 0, 1)) {
		return fault.InField("date", "must be a day such as 2026-03-04, and not in the future")
	}
	return fault.First(fleet.CheckAmount("day_usd", &s.DayUSD), fleet.CheckAmount("month_usd", &s.MonthUSD))
}

func (a *Adapter) check() error {
	_, err := training.TrainingRequest{Domain: a.Domain, BaseModel: a.BaseModel}.Checked()
	if err != nil {
		return err
	}
	return fleet.CheckNote("folder", a.Folder)
}

func (a *Agent) check() error {
	switch {
	case !slices.Contains([]fleet.Status{fleet.Active, fleet.Suspended, fleet.Retired}, a.Status):
		return fault.InField("status", "must be active, suspended or retired")
	case a.Status != fleet.Active && a.StatusChangedAt == nil:
		return fault.InField("status_changed_at", "is required")
	case !a.Versions.Valid():
		return fault.InField("versions", "must be in order, and each can continue only an earlier one")
	case (a.ProbationSince == nil) != (a.ProbationUntil == nil):
		return fault.InField("probation_until", "goes with probation_since")
	}
	return fault.First(
		a.Validate(),
		fleet.CheckName("team", a.Team),
		a.Level.Check("level"),
		fleet.CheckShare("promoted_readiness", a.PromotedReadiness),
		fleet.CheckNote("status_reason", a.StatusReason),
		fleet.CheckNames("failed_safety", a.FailedSafety),
	)
}

func (e *Episode) check(now time.Time) error {
	reporters := []fleet.Reporter{fleet.ByAgent, fleet.ByPerson, fleet.ByImport, fleet.ByDirector, fleet.ByPipeline}
	switch {
	case !slices.Contains(reporters, e.ReportedBy):
		return fault.InField("reported_by", "must be agent, person, import, director or pipeline")
	case e.CountedAt.Unix() < 0 || e.CountedAt.After(now.Add(fleet.MaxClockSkew)):
		return fault.InField("counted_at", "must be from 1970 to an hour from now")
	case e.PurgedLength != nil && *e.PurgedLength < 0:
		return fault.InField("purged_length", "cannot be negative")
	case e.TextPurgedAt != nil && e.TextPurgedAt.Unix() < 0:
		return fault.InField("text_purged_at", "must be from 1970 on")
	}
	if err := e.checkWithoutRules(now); err != nil {
		return err
	}
	for _, use := range e.ByModel {
		if err := use.Validate(); err != nil {
			return fmt.Errorf("by_model: %w", err)
		}
	}
	narrative, err := json.Marshal(e.Narrative)
	if err != nil {
		return err
	}
	if _, err := importer.FreeForm(narrative); err != nil { // for its limit on nesting
		return err
	}
	for _, feedback := range e.Feedback {
		if err := feedback.Validate(); err != nil {
			return err
		}
	}
	return fault.First(
		fleet.CheckName("id", e.ID), e.Validate(now), e.Level.Check("level_at_time"), fleet.CheckLabel("role_at_time", e.Role),
	)
}

// checkWithoutRules checks the values that a wake starts from, before it applies its own workspace's rules.
func (e *Episode) checkWithoutRules(now time.Time) error {
	unruled := e.Episode
	unruled.TakeBackRules()
	if err := unruled.Sources.Validate(); err != nil {
		return err
	}
	return unruled.Validate(now)
}
