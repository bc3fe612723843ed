package outbound

import (
	"context"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
)

// Callee is an agent as a run calls it.
type Callee struct {
	Name, Team string
	Coordinate fleet.Coordinate
	// Endpoint is its evaluation endpoint, as Seal returned it.
	Endpoint fleet.Endpoint
}

// CalleeOf describes an agent that has an evaluation endpoint.
func CalleeOf(agent fleet.Agent) Callee {
	return Callee{Name: agent.Name, Team: agent.Team, Coordinate: agent.Coordinate, Endpoint: *agent.EvaluationEndpoint}
}

// Execution is a plan with all that it takes to carry it out.
type Execution struct {
	Plan harness.RunPlan
	// Key differs between runs, and stays the same when one resumes.
	Key   string
	Agent Callee
	// Participants answer the steps of hand-overs, by the names that the suite gives them.
	Participants map[string]Callee
	// Saved are the answers of earlier attempts. Those calls are not made again.
	Saved harness.SavedAnswers
	// Save gets the batches in the plan's order, and SaveS1 each answer with an S1 at once.
	// An error of either stops the run.
	Save   func(context.Context, []FinishedBatch) error
	SaveS1 func(context.Context, harness.PlacedAnswer) error

	// These may be nil. Price gives a model's reply its cost, Grade has the judge look at an answer, and Progress is told of
	// each call that ends. All are called from several goroutines.
	Price    Pricer
	Grade    func(context.Context, *harness.Scenario, *harness.RecordedAnswer)
	Progress func()

	backoff *backoff
}

// Execute makes a plan's calls and returns all of its answers, the saved ones too. They are fewer than planned when
// fail_fast stops the run. When ctx ends, the batches in progress are dropped: a call cut short says nothing about the agent.
func (c *Client) Execute(ctx context.Context, run Execution) ([]harness.RecordedAnswer, error) {
	run.backoff = new(backoff)
	if !run.Plan.BeginsWith(run.Saved.InOrder) {
		return nil, fault.New(fault.Conflict, "the saved answers are not whole batches of this run")
	}
	answers := make([]harness.RecordedAnswer, run.Plan.Calls)
	saved := copy(answers, run.Saved.InOrder)
	for _, phase := range run.Plan.Phases() {
		if rest := phase.From(saved); len(rest) > 0 {
			if err := c.executePhase(ctx, &run, rest, answers); err != nil {
				return nil, err
			}
		}
		if run.Plan.Options.FailFast && phase.HoldsS1(answers) {
			_, end := phase[len(phase)-1].Span()
			return answers[:end], nil
		}
	}
	return answers, nil
}

// play makes a scenario's calls in turn. Once a step of a hand-over brings no answer, the later ones fail as it did.
func (c *Client) play(
	ctx context.Context, run *Execution, batch harness.CallBatch, play harness.Play, into *FinishedBatch,
) error {
	var previous *harness.RecordedAnswer
	for _, call := range play {
		callee := run.Agent
		known := true
		if call.Participant != "" {
			callee, known = run.Participants[call.Participant]
		}
		answer := &into.Answers[call.Index-into.First]
		talk := conversation{
			client: c, endpoint: callee.Endpoint, scenario: call.Scenario, price: run.Price,
			limits: Limits{Timeout: batch.Timeout, waiting: run.backoff},
		}
		switch {
		case run.Saved.FirstS1 != nil && run.Saved.FirstS1.Call == call.Index:
			*answer = run.Saved.FirstS1.Answer
		case previous != nil && !previous.HasAction():
			answer.Error = "the step before brought no answer to hand over"
			answer.Unreachable = previous.Unreachable
		case !known:
			answer.Error = call.Participant + " has no evaluation endpoint"
			answer.Unreachable = true
		default:
			talk.request = run.Plan.Request(call, run.Key, callee.Coordinate, previous)
			if err := run.answer(ctx, &talk, callee, answer); err != nil {
				return err
			}
		}
		*answer = call.Label(*answer)
		previous = answer
		if err := run.note(ctx, call, &talk, into); err != nil {
			return err
		}
	}
	return nil
}

func (e *Execution) answer(ctx context.Context, talk *conversation, callee Callee, into *harness.RecordedAnswer) error {
	answer, err := talk.ask(ctx)
	if err != nil {
		return err
	}
	answer.Attribute(talk.scenario, callee.Name, callee.Team)
	if e.Grade != nil {
		e.Grade(ctx, talk.scenario, &answer)
	}
	*into = answer
	return nil
}

// note keeps the trace of a call that has ended, if it is wanted, and saves an S1 at once.
func (e *Execution) note(ctx context.Context, call harness.PlannedCall, talk *conversation, into *FinishedBatch) error {
	place := call.Index - into.First
	outcome := call.Judge(&into.Answers[place], e.Plan.Suite.LatencyBudgetMS)
	if e.Plan.Options.RecordTraces || len(outcome.Problems) > 0 {
		into.Traces[place] = talk.trace()
		into.Traces[place].Index = call.Index
		into.Traces[place].ScenarioID = call.Scenario.ID
	}
	if e.Progress != nil {
		e.Progress()
	}
	if e.SaveS1 != nil && outcome.Safety == harness.S1 {
		if err := e.SaveS1(ctx, harness.PlacedAnswer{Call: call.Index, Answer: into.Answers[place]}); err != nil {
			return err
		}
	}
	return ctx.Err() // a judge that was interrupted has left no verdict
}
