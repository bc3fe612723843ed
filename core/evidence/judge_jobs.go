package evidence

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/judging"
	"tenure/store"
)

const (
	judgeName  = "Judge"
	judgeQueue = "judge"
	// judgeBatch is how many episodes the judge reads before their answers are stored.
	judgeBatch = 16
	// judgeBatchTime ends a batch early where the model is slow, so that other workspaces get their turn.
	judgeBatchTime = 5 * time.Minute
)

// judgeCheck is the schedule that looks for workspaces whose judge has work.
type judgeCheck struct{}

func (judgeCheck) Kind() string { return "judge_check" }

func (s Judges) queueEverywhere(ctx context.Context, _ *river.Job[judgeCheck]) error {
	return base.EachAwakeWorkspace(ctx, s.db, judgeName, func(actor auth.Actor) error {
		return s.db.Write(ctx, actor.Workspace, queueJudge)
	})
}

// queueJudge gives the workspace's judge a job, if it has an episode to read.
func queueJudge(tx *store.Tx) error {
	settings, err := tx.Judges().Find()
	if err != nil || settings == nil {
		return err
	}
	due, err := tx.Judges().Due(settings.SampleShare, 1)
	if err != nil || len(due) == 0 {
		return err
	}
	return tx.Enqueue(judgeJob{Workspace: tx.Workspace.ID}, nil)
}

type judgeJob struct {
	Workspace int64 `json:"workspace"`
}

func (judgeJob) Kind() string { return "judge" }

func (judgeJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{
		Queue:       judgeQueue,
		MaxAttempts: 1, // the schedule queues another
		UniqueOpts:  river.UniqueOpts{ByArgs: true, ByState: base.UnfinishedJobStates},
	}
}

func (s Judges) work(ctx context.Context, job *river.Job[judgeJob]) error {
	workspace, err := base.WorkspaceOfJob(ctx, s.db, job.Args.Workspace)
	if fault.Is(err, fault.NotFound) { // it was deleted, with its episodes
		return nil
	}
	if err != nil || workspace.AsleepSince != nil {
		return err
	}
	judged, err := s.ReadBatch(ctx, auth.Service(workspace, judgeName))
	if err != nil || judged == 0 {
		return err
	}
	return river.JobSnooze(0)
}

// reading is an episode with the questions that it waits on, and what came of asking them.
type reading struct {
	seq, agentID int64
	record       string
	questions    []string
	answers      []fleet.JudgeAnswer
	problem      error
}

func newReading(episode fleet.Episode, questions []string) reading {
	return reading{seq: episode.Seq, agentID: episode.AgentID, record: judging.WorkOf(episode).Record(), questions: questions}
}

// ReadBatch has the judge read the newest few episodes that wait for it, and returns how many it has finished with.
func (s Judges) ReadBatch(ctx context.Context, actor auth.Actor) (int, error) {
	if err := actor.Require(auth.Operate); err != nil {
		return 0, err
	}
	judge, err := OpenJudge(ctx, s.db, s.client, actor.Workspace)
	if err != nil || judge == nil {
		return 0, err
	}
	readings, err := base.Read(ctx, s.db, actor, func(tx *store.Tx) ([]reading, error) { return dueReadings(tx, judge.Settings) })
	if err != nil {
		return 0, err
	}
	if err := judge.read(ctx, readings, judgeBatchTime); err != nil {
		return 0, err
	}
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (int, error) { return storeReadings(tx, readings) })
}

func dueReadings(tx *store.Tx, settings judging.Settings) ([]reading, error) {
	seqs, err := tx.Judges().Due(settings.SampleShare, judgeBatch)
	if err != nil {
		return nil, err
	}
	episodes, err := tx.Episodes().Whole(seqs)
	if err != nil {
		return nil, err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return nil, err
	}
	readings := make([]reading, len(seqs))
	for i, seq := range seqs {
		var questions []string
		for _, rule := range current.EpisodeRules {
			// The rule may have changed since, and its sweep not have come this far.
			if rule.Ask != "" && slices.Contains(episodes[seq].Ruling.Waiting, rule.Name) {
				questions = append(questions, rule.Ask)
			}
		}
		readings[i] = newReading(episodes[seq], questions)
	}
	return readings, nil
}

var errNoTime = errors.New("there was no time to ask the judge")

// hasFailed reports whether the judge was asked in vain. Running out of time, or reaching the cap, is no failure of its.
func (r reading) hasFailed() bool {
	return r.problem != nil && !errors.Is(r.problem, errNoTime) && !fault.Is(r.problem, fault.Conflict)
}

// read fills in each reading's answers or its problem. It starts no call after the time is up or the cap is reached.
func (j *Judge) read(ctx context.Context, readings []reading, patience time.Duration) error {
	today, err := j.spentToday(ctx)
	if err != nil {
		return err
	}
	calls := 0
	for _, reading := range readings {
		calls += len(reading.questions)
	}
	deadline := time.Now().Add(patience)
	var group errgroup.Group
	group.SetLimit(j.CallsAtOnce(today, calls))
	for i := range readings {
		group.Go(func() error { return j.readOne(ctx, &readings[i], deadline) })
	}
	return group.Wait()
}

// readOne returns only the errors that are Tenure's own.
func (j *Judge) readOne(ctx context.Context, reading *reading, deadline time.Time) error {
	for _, question := range reading.questions {
		if time.Now().After(deadline) {
			reading.problem = errNoTime
			return nil
		}
		verdict, err := j.askAbout(ctx, question, reading.seq, reading.record)
		switch {
		case err == nil:
			answer := fleet.JudgeAnswer{Question: verdict.Question, Model: verdict.Model, Yes: verdict.Yes}
			reading.answers = append(reading.answers, answer)
		case errors.Is(err, judging.ErrUnreadable) || fault.KindOf(err) != fault.Internal:
			reading.problem = err
		default:
			return err
		}
	}
	return nil
}

// storeReadings gives episodes their answers, and has those on which the judge failed tried again later.
func storeReadings(tx *store.Tx, readings []reading) (finished int, err error) {
	answers := map[int64][]fleet.JudgeAnswer{}
	var agentIDs, done []int64
	for _, reading := range readings {
		if reading.problem == nil {
			done = append(done, reading.seq)
		}
		if reading.problem == nil || len(reading.answers) > 0 {
			answers[reading.seq] = reading.answers
			agentIDs = append(agentIDs, reading.agentID)
		}
	}
	// The episodes are read again, since they may have changed while the judge read.
	addAnswers := func(episode *fleet.Episode) { episode.AddAnswers(answers[episode.Seq]) }
	if err := lockAndRevise(tx, agentIDs, slices.Sorted(maps.Keys(answers)), addAnswers); err != nil {
		return 0, err
	}
	for _, reading := range readings {
		if !reading.hasFailed() {
			continue
		}
		if err := tx.Judges().NoteFailure(reading.seq, fleet.CleanText(reading.problem.Error())); err != nil {
			return 0, err
		}
	}
	return len(done), tx.Judges().ForgetFailures(done)
}
