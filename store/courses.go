package store

import (
	"fmt"

	"tenure/core/rules/curriculum"
	"tenure/core/rules/listing"
)

const (
	courseColumns = `k.id, k.curriculum_id, k.agent_id, a.name AS agent, k.started_by, k.started_at, k.attempts`
	courseSource  = `courses k JOIN agents a ON a.id = k.agent_id WHERE k.workspace_id = $1`
)

// StartCourse returns the id of a new course, or nil if the agent already has one through that curriculum.
func (s Curricula) StartCourse(curriculumID, agentID int64, by string) (*int64, error) {
	return find[int64](s.tx, `
		INSERT INTO courses (workspace_id, curriculum_id, agent_id, started_by, started_at, attempts)
		VALUES ($1, $2, $3, $4, $5, '[]')
		ON CONFLICT DO NOTHING RETURNING id`, curriculumID, agentID, by, s.tx.Now)
}

// Course returns a course.
func (s Curricula) Course(id int64) (curriculum.Course, error) {
	return get[curriculum.Course](s.tx, fmt.Sprintf("course %d", id), `
		SELECT `+courseColumns+` FROM `+courseSource+` AND k.id = $2`, id)
}

// Courses returns a page of the courses through a curriculum, newest first.
func (s Curricula) Courses(curriculumID int64, page listing.Request) (listing.Page[curriculum.Course], error) {
	idOf := func(c curriculum.Course) int64 { return c.ID }
	return newestFirst(s.tx, page, idOf, "k.id", courseColumns, courseSource+` AND k.curriculum_id = $2`, curriculumID)
}

// AddAttempt records that a course's agent was given a step's tasks.
func (s Curricula) AddAttempt(courseID int64, attempt curriculum.StepAttempt) error {
	return s.tx.exec(`
		UPDATE courses SET attempts = attempts || $3::jsonb WHERE workspace_id = $1 AND id = $2`, courseID, jsonb{attempt})
}
