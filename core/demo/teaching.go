package demo

import (
	"tenure/core/rules/approval"
	"tenure/core/tasks"
	"tenure/docs/examples"
)

func teachingScenes() []scene {
	return []scene{
		{3, (*simulation).teachRefunds},
		{3, (*simulation).extractLogs},
		{1, (*simulation).tunePixel},
		{0, (*simulation).proposeCurriculum},
	}
}

// teachRefunds publishes a hand-written curriculum, whose first step one agent passes and another fails.
func (s *simulation) teachRefunds() error {
	draft, err := s.core.Curricula.Upload(s.ctx, s.operator, []byte(examples.Curriculum))
	if err != nil {
		return err
	}
	request, err := s.core.Curricula.Publish(s.ctx, s.operator, draft.ID)
	if err != nil {
		return err
	}
	_, err = s.core.Approvals.Decide(
		s.ctx, s.reviewer, request.ID, approval.Decision{Choice: approval.Approve, Reason: "No real orders are named."},
	)
	if err != nil {
		return err
	}
	if err := s.takeFirstStep(draft.ID, "finch", 94); err != nil {
		return err
	}
	return s.takeFirstStep(draft.ID, "ember", 45)
}

func (s *simulation) takeFirstStep(curriculumID int64, agent string, score float64) error {
	course, err := s.core.Courses.Start(s.ctx, s.operator, curriculumID, agent)
	if err != nil {
		return err
	}
	if err := s.answerTasks(); err != nil {
		return err
	}
	for i, task := range course.Results[0].Tasks {
		given := tasks.TaskScore{Score: score - 5*float64(i)}
		if _, err := s.core.Director.Score(s.ctx, s.operator, task.ID, given); err != nil {
			return err
		}
	}
	return nil
}

// proposeCurriculum leaves a generated curriculum for the reviewer.
func (s *simulation) proposeCurriculum() error {
	draft, err := s.core.Curricula.Generate(s.ctx, s.operator, triage.taskType)
	if err != nil {
		return err
	}
	_, err = s.core.Curricula.Publish(s.ctx, s.operator, draft.ID)
	return err
}
