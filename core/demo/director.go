package demo

import (
	"fmt"

	"tenure/core"
	"tenure/core/director"
	"tenure/core/routing"
)

func directorScenes() []scene {
	return []scene{{historyDays, (*simulation).connect}, {4, (*simulation).runBenchmark}, {2, (*simulation).tryEmber}, {1, (*simulation).giveTasks}}
}

// connect gives each agent its stand-in's endpoints.
func (s *simulation) connect() error {
	for _, team := range cast {
		for _, agent := range team.agents {
			forRuns, forTasks := standInEndpoints(s.origin, agent.name)
			if _, err := s.core.Agents.Save(s.ctx, s.operator, core.ChangeOnly, agent.name, core.AgentPatch{EvaluationEndpoint: forRuns, Endpoint: forTasks}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w work) brief(number int, difficulty routing.Difficulty, keywords ...string) director.Brief {
	return director.Brief{
		Prompt: fmt.Sprintf(w.prompt, number), Deliverables: director.Deliverables{Keywords: keywords},
		Need: routing.Need{TaskType: w.taskType, Difficulty: difficulty, RequiredSkills: []string{w.skill}},
	}
}

// tryEmber pins hard tasks to an agent that is past its best, which leaves its plan compliance low.
func (s *simulation) tryEmber() error {
	briefs := make([]director.Brief, 5)
	for i := range briefs {
		briefs[i] = refunds.brief(310+i, routing.Hard, "returns policy", "amount")
		briefs[i].Agent = "ember"
	}
	_, err := s.direct(briefs...)
	return err
}

// giveTasks leaves one task scored, one to score, and a blocker that nobody can take.
func (s *simulation) giveTasks() error {
	tasks, err := s.direct(
		triage.brief(412, routing.Easy, "queue"), refunds.brief(318, routing.Hard, "returns policy", "amount"), vatReturns.brief(4, routing.Blocker, "reverse-charge"))
	if err == nil {
		_, err = s.core.Director.Score(s.ctx, s.operator, tasks[0].ID, core.TaskScore{Score: 92, Note: "The right queue, and it says why."})
	}
	return err
}

func (s *simulation) direct(briefs ...director.Brief) (tasks []director.Task, err error) {
	for _, brief := range briefs {
		task, err := s.core.Director.Submit(s.ctx, s.operator, brief)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, task)
	}
	return tasks, s.answerTasks()
}

// answerTasks has the workers answer whatever is queued.
func (s *simulation) answerTasks() error {
	workers := map[string]worker{tuned.name: {tuned}}
	for _, team := range cast {
		for _, agent := range team.agents {
			workers[agent.name] = worker{agent}
		}
	}
	return s.core.Director.Simulate(s.ctx, s.operator, func(agent string, request director.Request) director.TaskAttempt {
		return workers[agent].attempt(request)
	})
}
