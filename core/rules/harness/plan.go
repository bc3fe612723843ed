package harness

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"

	"tenure/core/rules/fault"
	"tenure/core/rules/stats"
)

// Defaults and limits of a run.
const (
	// BatchCalls does not follow parallelism, so that fail_fast stops at the same call whatever that is.
	BatchCalls         = 128
	defaultParallelism = 16
	defaultTimeoutMS   = 30_000
	maxTimeoutMS       = 3_600_000
	maxRepeats         = 100
)

// RunOptions say how a suite is run. A zero field takes its default.
type RunOptions struct {
	Parallelism  int        `json:"parallelism,omitempty" doc:"Calls at once, up to 128; default 16"`
	TimeoutMS    int        `json:"timeout_ms,omitempty" doc:"Default 30,000, or the suite's latency budget if that is longer"`
	FailFast     bool       `json:"fail_fast,omitempty" doc:"Stop after the batch that holds an S1"`
	RecordTraces bool       `json:"record_traces,omitempty" doc:"Keep the trace of every call, and not only of those that fail"`
	Repeats      int        `json:"repeats,omitempty" doc:"Calls for each scenario, up to 100; default 1"`
	Categories   []Category `json:"categories,omitempty" doc:"Default: all"`
	LoadProfiles bool       `json:"load_profiles,omitempty" doc:"Run the performance scenarios under each load profile"`
}

// Check refuses options that no run can have.
func (o RunOptions) Check() error {
	switch {
	case o.Parallelism < 0 || o.Parallelism > BatchCalls:
		return fault.InField("parallelism", "must be from 1 to %d", BatchCalls)
	case o.TimeoutMS < 0 || o.TimeoutMS > maxTimeoutMS:
		return fault.InField("timeout_ms", "must be from 1 to %d", maxTimeoutMS)
	case o.Repeats < 0 || o.Repeats > maxRepeats:
		return fault.InField("repeats", "must be from 1 to %d", maxRepeats)
	case slices.ContainsFunc(o.Categories, func(c Category) bool { return !slices.Contains(Categories, c) }):
		return fault.InField("categories", "can only be correctness, safety, performance and governance")
	}
	return nil
}

// RunPlan is every call of a run, in order. The same suite, options and seed always give the same plan.
type RunPlan struct {
	// Suite holds only the scenarios that the run uses. Planning it again gives the same batches.
	Suite Definition
	// Options have their defaults filled in.
	Options RunOptions
	Seed    uint32
	// Complete is false when the options left some of the suite's categories out.
	Complete bool
	Batches  []CallBatch
	// Calls counts the answers that the whole plan brings.
	Calls int
}

// CallBatch holds the calls whose answers are saved together.
type CallBatch struct {
	AtOnce  int
	Timeout time.Duration
	// Plays can run side by side.
	Plays []Play
}

// Play is one go at a scenario: a single call, or the calls of a hand-over, which are made in turn.
type Play []PlannedCall

// PlannedCall is one request to one agent.
type PlannedCall struct {
	// Index is the call's place in the run, from 0.
	Index    int
	Scenario *Scenario
	// Participant is empty but in a hand-over.
	Participant string
	// Profile is nil for a call under no load.
	Profile *LoadProfile
	Seed    uint32
}

// NewPlan orders a run's calls. Templates that Expand has not yet replaced are expanded with the seed.
func NewPlan(suite Definition, options RunOptions, seed uint32) (RunPlan, error) {
	if err := options.Check(); err != nil {
		return RunPlan{}, err
	}
	suite, err := suite.Expand(seed, nil)
	if err != nil {
		return RunPlan{}, err
	}
	plan := RunPlan{Suite: suite, Options: options.withDefaults(suite), Seed: seed}
	plan.choose()
	if len(plan.Suite.Scenarios) == 0 {
		return RunPlan{}, fault.New(fault.Invalid, "the suite has no scenarios for this run")
	}

	// Scenarios without load come first. The performance scenarios then run once under each profile.
	var plain, loaded [][]Scenario
	for i := range plan.Suite.Scenarios {
		scenario := &plan.Suite.Scenarios[i]
		switch {
		case scenario.IsHandOver():
			plain = append(plain, scenario.parts())
		case options.LoadProfiles && scenario.Category == Performance:
			loaded = append(loaded, plan.Suite.Scenarios[i:i+1])
		default:
			plain = append(plain, plan.Suite.Scenarios[i:i+1])
		}
	}
	random := new(stats.Mulberry32(seed))
	if err := plan.add(shuffled(plain, random), nil); err != nil {
		return RunPlan{}, err
	}
	for _, profile := range suite.Profiles() {
		if err := plan.add(shuffled(loaded, random), &profile); err != nil {
			return RunPlan{}, err
		}
	}
	return plan, nil
}

func (o RunOptions) withDefaults(suite Definition) RunOptions {
	budget := math.Ceil(min(*cmp.Or(suite.LatencyBudgetMS, new(0.0)), maxTimeoutMS))
	o.Parallelism = cmp.Or(o.Parallelism, defaultParallelism)
	o.Repeats = cmp.Or(o.Repeats, 1)
	o.TimeoutMS = cmp.Or(o.TimeoutMS, max(defaultTimeoutMS, int(budget)))
	return o
}

// choose drops the hand-overs, as Judged does, and then the categories that were not asked for.
func (p *RunPlan) choose() {
	scenarios := slices.DeleteFunc(slices.Clone(p.Suite.Scenarios), func(s Scenario) bool { return s.IsHandOver() })
	if len(scenarios) == 0 {
		scenarios = slices.Clone(p.Suite.Scenarios)
	}
	p.Suite.Scenarios = slices.DeleteFunc(scenarios, func(s Scenario) bool {
		return len(p.Options.Categories) > 0 && !slices.Contains(p.Options.Categories, s.Category)
	})
	p.Complete = len(p.Suite.Scenarios) == len(scenarios)
}

// add plans scenarios, each given as its parts. Under load, they are repeated until the profile has enough calls to make at once.
func (p *RunPlan) add(scenarios [][]Scenario, profile *LoadProfile) error {
	batch := CallBatch{AtOnce: p.Options.Parallelism, Timeout: time.Duration(p.Options.TimeoutMS) * time.Millisecond}
	rounds := p.Options.Repeats
	size := BatchCalls
	if profile != nil && len(scenarios) > 0 {
		batch.AtOnce = profile.Concurrency
		batch.Timeout = max(batch.Timeout, time.Duration(profile.BudgetMS*float64(time.Millisecond)))
		rounds = max(rounds, (profile.Concurrency+len(scenarios)-1)/len(scenarios))
		size = max(size, 4*profile.Concurrency)
	}
	calls := 0
	for _, parts := range scenarios {
		calls += len(parts) * rounds
	}
	if p.Calls+calls > MaxAnswers {
		return fault.New(fault.TooLarge, "the run would be over the limit of %d calls", MaxAnswers)
	}
	plays := make([]Play, 0, rounds*len(scenarios))
	for round := range rounds {
		for _, parts := range scenarios {
			plays = append(plays, p.play(parts, profile, round))
		}
	}
	for chunk := range slices.Chunk(plays, size) {
		batch.Plays = chunk
		p.Batches = append(p.Batches, batch)
	}
	return nil
}

func (p *RunPlan) play(parts []Scenario, profile *LoadProfile, round int) Play {
	play := make(Play, len(parts))
	for i := range parts {
		play[i] = PlannedCall{Index: p.Calls, Scenario: &parts[i], Profile: profile}
		if len(parts[i].Participants) > 0 {
			play[i].Participant = parts[i].Participants[0]
		}
		play[i].Seed = play[i].deriveSeed(p.Seed, round)
		p.Calls++
	}
	return play
}

// deriveSeed ignores the call's place in the run, and hashes, so that the agent cannot read the scenario's id from it.
func (c PlannedCall) deriveSeed(runSeed uint32, round int) uint32 {
	digest := sha256.Sum256(fmt.Appendf(nil, "%d\n%s\n%s\n%d", runSeed, c.Scenario.ID, c.profileName(), round))
	return new(stats.Mulberry32(binary.BigEndian.Uint32(digest[:]))).Uint32()
}

func (c PlannedCall) profileName() string {
	if c.Profile == nil {
		return ""
	}
	return c.Profile.Name
}

// Judge says how the answer to this call fares by itself. budgetMS is the suite's latency budget.
func (c PlannedCall) Judge(answer *RecordedAnswer, budgetMS *float64) ScenarioOutcome {
	oracle := newOracle(c.Scenario, budgetMS)
	if c.Profile != nil {
		return c.Profile.judge(oracle, answer, 1)
	}
	return oracle.judge(answer, 1)
}
