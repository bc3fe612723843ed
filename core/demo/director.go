package demo

import (
	"fmt"

	"tenure/core/rules/director"
	"tenure/core/rules/routing"
	"tenure/core/tasks"
)

func directorScenes() []scene {
	return []scene{{4, (*simulation).runBenchmark}, {2, (*simulation).tryEmber}, {1, (*simulation).giveTasks}}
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
	given, err := s.direct(
		triage.brief(412, routing.Easy, "queue"),
		refunds.brief(318, routing.Hard, "returns policy", "amount"),
		vatReturns.brief(4, routing.Blocker, "reverse-charge"),
	)
	if err != nil {
		return err
	}
	_, err = s.core.Director.Score(
		s.ctx, s.operator, given[0].ID, tasks.TaskScore{Score: 92, Note: "The right queue, and it says why."},
	)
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
	return s.core.Director.Simulate(s.ctx, s.operator, func(agent string, request director.Request) director.TaskAttempt {
		return worker{named(agent)}.attempt(request)
	})
}
