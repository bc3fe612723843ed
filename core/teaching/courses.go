package teaching

import (
	"context"
	"fmt"

	"tenure/core/base"
	"tenure/core/dispatch"
	"tenure/core/tasks"

	"tenure/core/rules/auth"
	"tenure/core/rules/curriculum"
	"tenure/core/rules/director"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/core/rules/routing"
	"tenure/store"
)

// Courses puts agents through curricula, step by step. The director gives the tasks, and people score them.
type Courses struct{ db *store.DB }

// NewCourses returns the service over a database.
func NewCourses(db *store.DB) Courses {
	return Courses{db: db}
}

// CourseGroup is the kind of group that a course's tasks are in.
const CourseGroup = "course"

func courseGroup(id int64) director.Group { return director.Group{GroupKind: CourseGroup, GroupID: id} }

// CourseView is a course with its curriculum.
type CourseView struct {
	curriculum.CourseReport
	Curriculum curriculum.Curriculum `json:"-"`
}

// Start gives an agent the first step of a published curriculum.
func (s Courses) Start(ctx context.Context, actor auth.Actor, curriculumID int64, name string) (CourseView, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (view CourseView, err error) {
		taught, err := tx.Curricula().Get(curriculumID)
		if err != nil {
			return view, err
		}
		if taught.Status != curriculum.Published {
			return view, fault.New(
				fault.Conflict, "only a published curriculum can be taken, and this one's status is %s", taught.Status,
			)
		}
		if err := fleet.CheckName("agent", name); err != nil {
			return view, err
		}
		agent, err := tx.Agents().Lock(name)
		if err != nil {
			return view, err
		}
		id, err := tx.Curricula().StartCourse(curriculumID, agent.ID, actor.Name)
		if err != nil {
			return view, err
		}
		if id == nil {
			return view, fault.New(fault.Conflict, "%s has already begun this curriculum", name)
		}
		return giveNextStep(tx, actor, *id)
	})
}

// Advance gives the agent its next step, or the same one again if it has not passed it or lacks the standing to go on.
func (s Courses) Advance(ctx context.Context, actor auth.Actor, id int64) (CourseView, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (CourseView, error) {
		if err := lockCourse(tx, id); err != nil {
			return CourseView{}, err
		}
		return giveNextStep(tx, actor, id)
	})
}

// Cancel ends the tasks that the agent is working on. The step can be given again.
func (s Courses) Cancel(ctx context.Context, actor auth.Actor, id int64) (CourseView, error) {
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (view CourseView, err error) {
		if err := lockCourse(tx, id); err != nil {
			return view, err
		}
		view, err = viewCourse(tx, id)
		if err != nil {
			return view, err
		}
		if !view.IsWorking() {
			return view, fault.New(fault.Conflict, "%s is not working on a step", view.Agent)
		}
		if err := tasks.CancelGroup(tx, actor, courseGroup(id)); err != nil {
			return view, err
		}
		return auditCourse(tx, actor, view, "course.cancelled", "Cancelled the open tasks")
	})
}

func lockCourse(tx *store.Tx, id int64) error {
	course, err := tx.Curricula().Course(id)
	if err != nil {
		return err
	}
	_, err = tx.Agents().Lock(course.Agent)
	return err
}

func giveNextStep(tx *store.Tx, actor auth.Actor, id int64) (CourseView, error) {
	view, err := viewCourse(tx, id)
	if err != nil {
		return view, err
	}
	if view.NextStep == nil {
		return view, fault.New(fault.Conflict, "%s", view.Summary)
	}
	attempt := curriculum.StepAttempt{Step: *view.NextStep}
	step := view.Curriculum.Steps[*view.NextStep-1]
	need := routing.Need{TaskType: view.Curriculum.Domain, Difficulty: routing.Difficulty(step.Difficulty)}
	var tasks []director.Task
	for _, place := range view.TasksFor(attempt.Step, step) {
		tasks = append(tasks, director.Task{
			Brief: director.Brief{Need: need, Agent: view.Agent, Prompt: step.Tasks[place]},
			Group: courseGroup(id), Label: fmt.Sprintf("curriculum-%d.%d.%d", view.CurriculumID, attempt.Step, place+1),
		})
	}
	if tasks, err = dispatch.QueueTasks(tx, actor, tasks); err != nil {
		return view, err
	}
	for _, task := range tasks {
		attempt.TaskIDs = append(attempt.TaskIDs, task.ID)
	}
	if err := tx.Curricula().AddAttempt(id, attempt); err != nil {
		return view, err
	}
	return auditCourse(tx, actor, view, "course.step_given", fmt.Sprintf("Gave out step %d", attempt.Step))
}

// auditCourse appends an entry about a course's agent, and returns the course as it now stands.
func auditCourse(tx *store.Tx, actor auth.Actor, view CourseView, action, deed string) (CourseView, error) {
	summary := fmt.Sprintf("%s of %s's course in %s", deed, view.Agent, view.Curriculum.Domain)
	if err := tx.Audit().Append(actor, auth.AuditEntry{Action: action, Summary: summary, AgentID: &view.AgentID}); err != nil {
		return view, err
	}
	return viewCourse(tx, view.ID)
}

// Get returns a course with all its attempts.
func (s Courses) Get(ctx context.Context, actor auth.Actor, id int64) (CourseView, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (CourseView, error) { return viewCourse(tx, id) })
}

// List returns a page of the courses through a curriculum, newest first.
func (s Courses) List(
	ctx context.Context, actor auth.Actor, curriculumID int64, page listing.Request,
) (listing.Page[curriculum.CourseReport], error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (reports listing.Page[curriculum.CourseReport], err error) {
		taught, err := tx.Curricula().Get(curriculumID)
		if err != nil {
			return reports, err
		}
		courses, err := tx.Curricula().Courses(curriculumID, page)
		if err != nil {
			return reports, err
		}
		reports.Total = courses.Total
		reports.NextCursor = courses.NextCursor
		reports.Items = make([]curriculum.CourseReport, len(courses.Items))
		for i := range courses.Items {
			reports.Items[i], err = reportCourse(tx, courses.Items[i], taught)
			if err != nil {
				return reports, err
			}
		}
		return reports, nil
	})
}

func viewCourse(tx *store.Tx, id int64) (view CourseView, err error) {
	course, err := tx.Curricula().Course(id)
	if err != nil {
		return view, err
	}
	if view.Curriculum, err = tx.Curricula().Get(course.CurriculumID); err != nil {
		return view, err
	}
	view.CourseReport, err = reportCourse(tx, course, view.Curriculum)
	return view, err
}

func reportCourse(
	tx *store.Tx, course curriculum.Course, taught curriculum.Curriculum,
) (report curriculum.CourseReport, err error) {
	current, err := tx.Policies().Current()
	if err != nil {
		return report, err
	}
	standings, err := tx.Standings().Of([]int64{course.AgentID})
	if err != nil {
		return report, err
	}
	standing := current.UntestedStanding
	for _, own := range standings {
		if own.TaskType == taught.Domain {
			standing = own.Standing
		}
	}
	tasks, err := tx.Tasks().In(courseGroup(course.ID))
	if err != nil {
		return report, err
	}
	return course.Report(taught.Steps, tasks, standing), nil
}
