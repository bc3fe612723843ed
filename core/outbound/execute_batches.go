package outbound

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"tenure/core/rules/evaluation"
	"tenure/core/rules/harness"
)

const (
	// maxOpenBatches bounds the batches that have begun and are not yet saved, whose calls a restart makes again.
	maxOpenBatches = 16
	// saveDelay is how long a batch that has ended waits for those behind it, so that quick ones are saved together.
	saveDelay = 50 * time.Millisecond
)

// FinishedBatch holds a batch's answers in the plan's order, and the traces of those that failed, or of all if the run
// records them.
type FinishedBatch struct {
	// First is the place of its first answer in the run.
	First   int
	Answers []harness.RecordedAnswer
	Traces  []evaluation.CallTrace
}

// openBatch gathers a batch's answers. It has a place for the trace of each.
type openBatch struct {
	FinishedBatch
	plan       harness.CallBatch
	playsEnded atomic.Int64
	// ended is closed by the last of its plays to end.
	ended chan struct{}
}

// waitingPlay is a play with the batch that takes its answers.
type waitingPlay struct {
	play  harness.Play
	batch *openBatch
}

// executePhase makes the calls of a phase, and puts their answers in their places among those of the whole run.
// Later batches go on while one ends and is saved, so that a slow call does not keep all the others waiting.
func (c *Client) executePhase(ctx context.Context, run *Execution, phase harness.Phase, answers []harness.RecordedAnswer) error {
	// No batch is larger than the first, so handing out the plays of the open ones never waits.
	plays := make(chan waitingPlay, min(len(phase), maxOpenBatches)*len(phase[0].Plays))
	group, ctx := errgroup.WithContext(ctx)
	for range phase[0].AtOnce {
		group.Go(func() error { return c.playAll(ctx, run, plays) })
	}
	group.Go(func() error {
		defer close(plays)
		return run.beginAndSave(ctx, phase, answers, plays)
	})
	return group.Wait()
}

// playAll makes one play after another, until there are no more or one fails.
func (c *Client) playAll(ctx context.Context, run *Execution, plays <-chan waitingPlay) error {
	for waiting := range plays {
		batch := waiting.batch
		if err := c.play(ctx, run, batch.plan, waiting.play, &batch.FinishedBatch); err != nil {
			return err
		}
		if int(batch.playsEnded.Add(1)) == len(batch.plan.Plays) {
			close(batch.ended)
		}
	}
	return nil
}

// beginAndSave begins a phase's batches as there is room for them, and saves them in order.
func (e *Execution) beginAndSave(
	ctx context.Context, phase harness.Phase, answers []harness.RecordedAnswer, plays chan<- waitingPlay,
) error {
	var open []*openBatch
	for len(phase)+len(open) > 0 {
		for len(phase) > 0 && len(open) < maxOpenBatches {
			open = append(open, begin(phase[0], answers, plays))
			phase = phase[1:]
		}
		finished, err := awaitFinished(ctx, open)
		if err != nil {
			return err
		}
		if e.Save != nil {
			if err := e.Save(ctx, finished); err != nil {
				return err
			}
		}
		open = slices.Delete(open, 0, len(finished))
	}
	return nil
}

// begin hands out a batch's plays.
func begin(plan harness.CallBatch, answers []harness.RecordedAnswer, plays chan<- waitingPlay) *openBatch {
	first, end := plan.Span()
	batch := &openBatch{plan: plan, ended: make(chan struct{})}
	batch.First = first
	batch.Answers = answers[first:end]
	batch.Traces = make([]evaluation.CallTrace, end-first)
	for _, play := range plan.Plays {
		plays <- waitingPlay{play: play, batch: batch}
	}
	return batch
}

// awaitFinished returns the first of the open batches once it has ended, with those that follow it and have ended too.
func awaitFinished(ctx context.Context, open []*openBatch) ([]FinishedBatch, error) {
	select {
	case <-open[0].ended:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case <-time.After(saveDelay):
	case <-open[len(open)-1].ended:
	}
	var finished []FinishedBatch
	for _, batch := range open {
		if int(batch.playsEnded.Load()) < len(batch.plan.Plays) {
			break
		}
		batch.Traces = slices.DeleteFunc(batch.Traces, func(trace evaluation.CallTrace) bool { return trace.Request == nil })
		finished = append(finished, batch.FinishedBatch)
	}
	return finished, nil
}
