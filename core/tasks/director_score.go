package tasks

import (
	"context"
	"fmt"
	"strings"

	"tenure/core/base"
	"tenure/core/evidence"

	"tenure/core/rules/auth"
	"tenure/core/rules/director"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/stats"
	"tenure/store"
)

// TaskScore is a person's judgement of a task's answer.
type TaskScore struct {
	Score float64 `json:"score" minimum:"0" maximum:"100"`
	Note  string  `json:"note,omitempty"`
}

// Score gives a task's episode its score and outcome, as an amendment. Only a reviewer can change one that it has.
func (s Director) Score(ctx context.Context, actor auth.Actor, id int64, given TaskScore) (director.Task, error) {
	return base.Write(ctx, s.db, actor, auth.ScoreTasks, func(tx *store.Tx) (director.Task, error) {
		task, err := tx.Tasks().Lock(id)
		if err != nil {
			return task, err
		}
		if err := given.check(task); err != nil {
			return task, err
		}
		amend := func(tx *store.Tx, episode fleet.Episode) (auth.AuditEntry, error) {
			return given.amend(tx, actor, id, episode)
		}
		_, err = evidence.ReviewEpisode(tx, actor, *task.Agent, *task.EpisodeID, amend)
		if err != nil {
			return task, err
		}
		return tx.Tasks().Get(id)
	})
}

func (g TaskScore) check(task director.Task) error {
	switch inRange := g.Score >= 0 && g.Score <= 100; { // NaN is in no range
	case !inRange:
		return fault.InField("score", "must be from 0 to 100, not %v", g.Score)
	case task.Benchmark:
		return fault.New(fault.Conflict, "task %d is a benchmark's, which only its checks score", task.ID)
	case task.Compliance == nil || task.Outage:
		return fault.New(fault.Conflict, "task %d has no answer to score", task.ID)
	}
	return fleet.CheckNote("note", g.Note)
}

func (g TaskScore) amend(tx *store.Tx, actor auth.Actor, taskID int64, episode fleet.Episode) (entry auth.AuditEntry, err error) {
	unruled := episode
	unruled.TakeBackRules() // what a rule gave is nobody's judgement of the task
	if (unruled.Success != nil || episode.Amended) && !actor.Can(auth.Review) {
		return entry, fault.New(fault.Conflict, "task %d has been judged already, and only a reviewer can change that", taskID)
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return entry, err
	}
	summary := base.WithReason(fmt.Sprintf("Scored task %d at %g", taskID, g.Score), strings.TrimSpace(g.Note))
	amendment := fleet.Amendment{Before: episode.Facts(), After: episode.Facts(), Reason: summary, Author: actor.Name, At: tx.Now}
	amendment.After.Score = new(g.Score / 100)
	amendment.After.Success = new(stats.AtLeast(g.Score, current.PassingTaskScore))
	return auth.AuditEntry{Action: "task.scored", Summary: summary}, evidence.AmendEpisode(tx, episode, amendment)
}
