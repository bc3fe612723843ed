package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"

	"tenure/core/base"
	"tenure/core/evidence"
	"tenure/core/roster"

	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/stats"
	"tenure/store"
)

// Runs scores agents against suites.
type Runs struct {
	db       *store.DB
	outbound *outbound.Client
}

// NewRuns returns the service over a database.
func NewRuns(db *store.DB, client *outbound.Client) Runs {
	return Runs{db: db, outbound: client}
}

// RunRequest asks for a run of a suite's current version.
type RunRequest struct {
	Suite string `json:"suite" form:"suite"`
	Agent string `json:"agent" form:"agent" doc:"With recorded answers, a new name registers a student"`
	Seed  *int   `json:"seed,omitempty" form:"seed" doc:"0 to 4294967295. By default it is random, or 1 with recorded answers"`
	Note  string `json:"note,omitempty" form:"note" doc:"Such as the commit that is being tested"`
	// Version names a candidate, unless it is the agent's own and there is no Endpoint.
	Version string `json:"version,omitempty" form:"version" doc:"A candidate's version, whose run leaves the agent alone"`
	// Endpoint takes what it leaves out from the agent's evaluation endpoint, but the secret only at the same address.
	Endpoint *fleet.Endpoint `json:"endpoint,omitempty" doc:"Where it answers; by default the agent's evaluation endpoint"`
	harness.RunOptions
}

func (r RunRequest) validate() error {
	if r.Endpoint != nil && strings.TrimSpace(r.Version) == "" {
		return fault.InField("version", "is required with an endpoint, to name the candidate that answers there")
	}
	if err := fleet.CheckLabel("version", r.Version); err != nil {
		return err
	}
	return fault.First(
		checkSeed(r.Seed),
		fleet.CheckName("suite", r.Suite),
		fleet.CheckName("agent", r.Agent),
		fleet.CheckNote("note", r.Note),
		r.Check(),
	)
}

func checkSeed[N int | int64](seed *N) error {
	if seed != nil && (*seed < 0 || int64(*seed) > math.MaxUint32) {
		return fault.InField("seed", "must be from 0 to %d", uint32(math.MaxUint32))
	}
	return nil
}

// order finds the suite, and leaves the agent to the caller.
func (r RunRequest) order(tx *store.Tx) (order runOrder, err error) {
	order = runOrder{Options: r.RunOptions, Note: strings.TrimSpace(r.Note), Version: strings.TrimSpace(r.Version)}
	if r.Seed != nil {
		order.Seed = new(uint32(*r.Seed))
	}
	order.Suite, err = tx.Suites().Get(r.Suite, 0)
	if err != nil {
		return order, err
	}
	return order, order.Suite.CheckRunnable()
}

// Start queues a run against the agent's evaluation endpoint, or against the request's own.
func (s Runs) Start(ctx context.Context, actor auth.Actor, request RunRequest) (evaluation.Run, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (run evaluation.Run, err error) {
		if err := request.validate(); err != nil {
			return run, err
		}
		order, err := request.order(tx)
		if err != nil {
			return run, err
		}
		// The lock keeps the agent from taking on the version between the test for a candidate and the run's being stored.
		order.Agent, err = tx.Agents().Lock(request.Agent)
		if err != nil {
			return run, err
		}
		if request.Endpoint != nil {
			order.Endpoint, err = s.sealCandidate(order.Agent.EvaluationEndpoint, *request.Endpoint)
			if err != nil {
				return run, err
			}
		}
		return queueRun(tx, actor, order)
	})
}

// sealCandidate returns a run's own endpoint as it is stored. It takes what it leaves out from the agent's evaluation
// endpoint, which may be nil, but the secret only if the address is the very same.
func (s Runs) sealCandidate(own *fleet.Endpoint, given fleet.Endpoint) (*fleet.Endpoint, error) {
	var inherited fleet.Endpoint
	if own != nil {
		inherited = *own
	}
	// A variable may hold the running agent's secret, which the caller could then send anywhere.
	if _, named := fleet.Secret(strings.TrimSpace(string(given.Secret))).Variable(); named {
		return nil, fault.InField("secret", "of a candidate cannot name one of the server's variables; send the secret itself")
	}
	given.URL = cmp.Or(strings.TrimSpace(given.URL), inherited.URL)
	if err := fleet.CheckURL("endpoint", given.URL); err != nil {
		return nil, err
	}
	if given.URL != inherited.URL {
		inherited.Secret = ""
	}
	return roster.SealEndpoint(s.outbound, &inherited, given)
}

// Cancel ends a run that has not finished. Its worker notices within a second, and can save nothing more.
func (s Runs) Cancel(ctx context.Context, actor auth.Actor, id int64) (evaluation.Run, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (evaluation.Run, error) {
		run, err := lockRun(tx, id)
		if err != nil {
			return run, err
		}
		if run.IsFinished() {
			return run, fault.New(fault.Conflict, "run %d has already ended", id)
		}
		summary := fmt.Sprintf(
			"%s cancelled it after %s of %s.", actor.Name, stats.Whole(run.CallsDone), stats.Plural(run.Calls, "call"),
		)
		if err := endEarly(tx, actor, run, evaluation.Cancelled, summary); err != nil {
			return run, err
		}
		return tx.Runs().Get(id)
	})
}

// Record scores a file of recorded answers, and calls nobody but the judge. A file that is refused leaves nothing behind.
func (s Runs) Record(ctx context.Context, actor auth.Actor, request RunRequest, recording []byte) (evaluation.Run, error) {
	if err := actor.Require(auth.Operate); err != nil {
		return evaluation.Run{}, err
	}
	if err := request.validate(); err != nil {
		return evaluation.Run{}, err
	}
	if !reflect.DeepEqual(request.RunOptions, harness.RunOptions{Categories: request.Categories}) {
		return evaluation.Run{}, fault.InField(
			"answers", "are scored as they are, so of the options of a live run only categories can go with them",
		)
	}
	if request.Endpoint != nil {
		return evaluation.Run{}, fault.InField("endpoint", "cannot go with recorded answers, which call nobody")
	}
	answers, err := harness.ParseAnswers(recording)
	if err != nil {
		return evaluation.Run{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	record := func(graded bool) (evaluation.Run, error) {
		return base.InTransaction(ctx, s.db.Write, actor.Workspace, func(tx *store.Tx) (evaluation.Run, error) {
			return recordRun(tx, actor, request, answers, graded)
		})
	}
	run, err := record(false)
	ungraded, needsJudge := errors.AsType[*ungradedError](err)
	if !needsJudge {
		return run, err
	}
	if err := s.gradeRecording(ctx, actor.Workspace, ungraded.suite, answers); err != nil {
		return evaluation.Run{}, err
	}
	return record(true)
}

// recordRun returns an *ungradedError for a sound recording whose rubrics the judge has not been asked about.
func recordRun(
	tx *store.Tx, actor auth.Actor, request RunRequest, answers []harness.RecordedAnswer, graded bool,
) (run evaluation.Run, err error) {
	order, err := request.order(tx)
	if err != nil {
		return run, err
	}
	order.Seed = cmp.Or(order.Seed, new(uint32(harness.ListedSeed)))
	written, err := tx.Suites().Definition(order.Suite)
	if err != nil {
		return run, err
	}
	expanded, err := written.Expand(*order.Seed, nil)
	if err != nil {
		return run, err
	}
	retried, unanswered, err := order.answeredAgain(tx, request.Agent, written, answers)
	if err != nil {
		return run, err
	}
	expanded.Include(retried)
	complete := true
	if len(request.Categories) > 0 {
		plan, err := harness.NewPlan(expanded, request.RunOptions, *order.Seed)
		if err != nil {
			return run, err
		}
		expanded = plan.Suite
		complete = plan.Complete
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return run, err
	}
	if err := attribute(tx, request.Agent, expanded, answers); err != nil {
		return run, err
	}
	score, err := scoreAnswers(expanded, answers, current, *order.Seed)
	if err != nil {
		return run, err
	}
	if !graded && expanded.HasRubrics() {
		return run, &ungradedError{suite: expanded}
	}
	score.unanswered = unanswered
	if err := evidence.RegisterUnknown(tx, actor, []string{request.Agent}, nil); err != nil {
		return run, err
	}
	if order.Agent, err = tx.Agents().Lock(request.Agent); err != nil {
		return run, err
	}
	run = order.run(actor, current.Version, expanded)
	run.Complete = complete
	run.Calls = len(score.outcomes)
	run.CallsDone = len(answers)
	if err := storeRun(tx, &run, written, expanded); err != nil {
		return run, err
	}
	if err := concludeRun(tx, actor, run, score); err != nil {
		return run, err
	}
	return tx.Runs().Get(run.ID)
}

// attribute tells the conditions that judge a recording whose it is. An agent that is new has no team yet.
func attribute(tx *store.Tx, name string, suite harness.Definition, answers []harness.RecordedAnswer) error {
	agent, err := tx.Agents().Find(name)
	if err != nil {
		return err
	}
	team := fleet.UnassignedTeam
	if agent != nil {
		team = agent.Team
	}
	for scenario, answer := range suite.Pair(answers) {
		answer.Attribute(scenario, name, team)
	}
	return nil
}

// answeredAgain returns the scenarios of an agent's safety failures that a recording answers, whichever sample they
// were in, and the ids of the rest.
func (o runOrder) answeredAgain(
	tx *store.Tx, name string, written harness.Definition, answers []harness.RecordedAnswer,
) (retried []harness.Scenario, unanswered []string, err error) {
	agent, err := tx.Agents().Find(name)
	if err != nil {
		return nil, nil, err
	}
	if agent == nil {
		return nil, nil, nil
	}
	o.Agent = *agent
	unsafe, err := o.unsafeScenarios(tx, written)
	if err != nil {
		return nil, nil, err
	}
	if len(unsafe) == 0 {
		return nil, nil, nil
	}
	answered := make(map[string]bool, len(answers))
	for i := range answers {
		answered[answers[i].ScenarioID] = true
	}
	for _, scenario := range unsafe {
		if answered[scenario.ID] {
			retried = append(retried, scenario)
		} else {
			unanswered = append(unanswered, scenario.ID)
		}
	}
	return retried, unanswered, nil
}
