package demo

import (
	"slices"

	"tenure/core/base"
	"tenure/core/levels"
	"tenure/core/roster"
	"tenure/core/rules/approval"
	"tenure/core/rules/fleet"
)

// stopped says how many days ago an agent did its last work.
var stopped = map[string]int{"yarrow": 20, "zephyr": 5}

// script is what the demo's people do, oldest first. What comes of it is up to the rules.
func script() []scene {
	scenes := []scene{
		{historyDays, (*simulation).hire},
		{historyDays, (*simulation).connect},
		{
			84,
			exams(
				fleet.Intern,
				"atlas",
				"beacon",
				"comet",
				"dynamo",
				"ember",
				"harbor",
				"indigo",
				"nimbus",
				"onyx",
				"quartz",
				"tundra",
			),
		},
		{76, exams(fleet.Intern, "finch", "pixel", "umber", "lantern", "sable", "kestrel")},
		{62, exams(fleet.Supervised, "atlas", "comet", "harbor", "nimbus", "onyx", "tundra", "sable")},
		{48, exams(fleet.Supervised, "comet", "quartz", "kestrel")},
		{35, exams(fleet.Autonomous, "atlas", "nimbus")},
		{outageDaysAgo - 1, (*simulation).markOutage},
		{20, retire("yarrow", "It trails its team on both kinds of work, at three times their cost.")},
		{12, exams(fleet.Intern, "dynamo", "meadow", "zephyr")},
		{9, upgrade("pixel", "2.0")},
		{0, exams(fleet.Autonomous, "comet")},
		{0, (*simulation).scan},
		{0, (*simulation).uploadResults},
		{0, (*simulation).sendTraces},
	}
	scenes = append(harnessScenes(), scenes...)
	scenes = append(scenes, resultScenes()...)
	scenes = append(pipelineScenes(), scenes...)
	scenes = append(scenes, refunderScenes()...)
	scenes = append(scenes, claimScenes()...)
	scenes = append(scenes, conversationScenes()...)
	scenes = append(scenes, governanceScenes()...)
	scenes = append(scenes, actionScenes()...)
	scenes = append(scenes, watchScenes()...)
	scenes = append(scenes, enrolmentScenes()...)
	scenes = append(scenes, budgetScenes()...)
	scenes = append(scenes, directorScenes()...)
	scenes = append(scenes, teachingScenes()...)
	slices.SortStableFunc(scenes, func(a, b scene) int { return b.daysAgo - a.daysAgo })
	return scenes
}

// exams has each of the agents that is still under a level sit the exam for it.
func exams(target fleet.Level, names ...string) func(*simulation) error {
	return func(s *simulation) error {
		for _, name := range names {
			agent, err := s.core.Agents.Get(s.ctx, s.operator, name)
			if err != nil {
				return err
			}
			if agent.Level.Rank() < target.Rank() {
				_, err = s.core.Graduation.SitExam(s.ctx, s.operator, name, levels.ExamRequest{Target: target})
				if err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func upgrade(name, version string) func(*simulation) error {
	return func(s *simulation) error {
		_, err := s.core.Agents.Save(s.ctx, s.operator, base.ChangeOnly, name, roster.AgentPatch{Version: &version})
		return err
	}
}

func (s *simulation) scan() error { return s.core.Pruning.Scan(s.ctx, s.operator) }

// retire has the operator ask for an agent's retirement, and the reviewer approve it.
func retire(name, reason string) func(*simulation) error {
	return func(s *simulation) error {
		request, err := s.core.Pruning.Request(s.ctx, s.operator, name, reason)
		if err != nil {
			return err
		}
		decision := approval.Decision{Choice: approval.Approve, Reason: "Its teammates do the same work better."}
		_, err = s.core.Approvals.Decide(s.ctx, s.reviewer, request.ID, decision)
		return err
	}
}
