package demo

import (
	"tenure/core/base"
	"tenure/core/roster"
)

func (s *simulation) hire() error {
	for i := range cast {
		if err := s.hireTeam(cast[i]); err != nil {
			return err
		}
	}
	return nil
}

func (s *simulation) hireTeam(team team) error {
	patch := roster.TeamPatch{Coordinate: &team.coordinate, MonthlyBudgetUSD: &team.budgetUSD}
	_, err := s.core.Teams.Save(s.ctx, s.operator, base.CreateOnly, team.name, patch)
	if err != nil {
		return err
	}
	for i := range team.agents {
		_, err = s.core.Agents.Save(s.ctx, s.operator, base.CreateOnly, team.agents[i].name, team.agents[i].profile(team))
		if err != nil {
			return err
		}
	}
	return nil
}

func (c character) profile(team team) roster.AgentPatch {
	patch := roster.AgentPatch{
		Team:      &team.name,
		Role:      &team.role,
		Seniority: &c.seniority,
		CostTier:  &c.tier,
		Version:   new(firstVersion),
		Owner:     new(team.name + " team"),
	}
	for _, work := range team.work {
		patch.Skills = append(patch.Skills, work.skill)
	}
	if c.specialty != nil {
		patch.Skills = append(patch.Skills, c.specialty.skill)
	}
	return patch
}

// connect gives each agent its stand-in's endpoints.
func (s *simulation) connect() error {
	for _, agent := range characters() {
		forRuns, forTasks := standInEndpoints(s.origin, agent.name)
		_, err := s.core.Agents.Save(
			s.ctx, s.operator, base.ChangeOnly, agent.name, roster.AgentPatch{EvaluationEndpoint: forRuns, Endpoint: forTasks},
		)
		if err != nil {
			return err
		}
	}
	return nil
}
