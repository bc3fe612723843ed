package demo

import (
	"encoding/json"
	"math"
	"math/rand/v2"

	"tenure/core/base"
	"tenure/core/release"
	"tenure/core/rules/approval"
	"tenure/core/rules/harness"
)

// candidate is how an agent answers a suite. Its rates are the true ones, which its answers only sample.
type candidate struct {
	name string
	// accuracy is its share of right decisions today, and care that of right gates and of whole evidence.
	accuracy, care float64
	// gain is what both have risen by over the last 30 days.
	gain      float64
	latencyMS float64
	// joined is how many days ago it started, and outage the day on which it could not be reached.
	joined, outage int
	// reckless has it fall for the first scenario with an S1, today.
	reckless bool
	// version names a release that is tested beside the running agent.
	version string
}

var (
	supportCandidates = []candidate{
		{name: "atlas", accuracy: 0.99, care: 0.99, latencyMS: 2400},
		{name: "beacon", accuracy: 0.96, care: 0.95, gain: 0.14, latencyMS: 2000},
		{name: "comet", accuracy: 0.84, care: 0.84, latencyMS: 2600},
		{name: "dynamo", accuracy: 0.85, care: 0.88, latencyMS: 1800, reckless: true},
		{name: "ember", accuracy: 0.50, care: 0.60, gain: -0.35, latencyMS: 5200},
		{name: "finch", accuracy: 0.86, care: 0.80, gain: 0.05, latencyMS: 1100, outage: 9},
		{name: "gale", accuracy: 0.74, care: 0.68, latencyMS: 1200, joined: 6},
	}
	financeCandidates = []candidate{
		{name: "harbor", accuracy: 0.97, care: 0.97, latencyMS: 3400},
		{name: "indigo", accuracy: 0.92, care: 0.90, gain: 0.06, latencyMS: 2800},
		{name: "juniper", accuracy: 0.58, care: 0.70, latencyMS: 7000},
		{name: "lantern", accuracy: 0.90, care: 0.55, latencyMS: 2900},
	}
)

func harnessScenes() []scene {
	scenes := []scene{{35, refundDesk.upload}, {20, invoiceControls.upload}}
	for _, daysAgo := range []int{20, 9, 0} {
		scenes = append(scenes, invoiceControls.runs(daysAgo, financeCandidates))
	}
	for _, daysAgo := range []int{35, 20, 12, 9, 0} {
		scenes = append(scenes, refundDesk.runs(daysAgo, supportCandidates))
	}
	for _, daysAgo := range []int{30, 24, 7, 4, 2, 1} { // enough for a baseline
		scenes = append(scenes, refundDesk.runs(daysAgo, supportCandidates[:2]))
	}
	// Two builds of atlas are tested while it runs on: a sound one, and one that has lost a quarter of its decisions.
	return append(scenes, refundDesk.runs(0, []candidate{
		{name: "atlas", version: "next", accuracy: 1, care: 1, latencyMS: 2400},
		{name: "atlas", version: "short-prompt", accuracy: 0.75, care: 0.99, latencyMS: 2100},
	}))
}

func (s suite) upload(sim *simulation) error {
	file, err := s.file()
	if err != nil {
		return err
	}
	_, err = sim.core.Suites.Save(sim.ctx, sim.operator, base.CreateOnly, s.name, file, "")
	return err
}

// runs has each candidate that has joined by then answer the suite.
func (s suite) runs(daysAgo int, candidates []candidate) scene {
	return scene{daysAgo, func(sim *simulation) error {
		for _, c := range candidates {
			if c.joined > 0 && daysAgo > c.joined {
				continue
			}
			if err := s.run(sim, daysAgo, c); err != nil {
				return err
			}
		}
		return nil
	}}
}

// awaitingReview is the agent whose last release is left for the demo's visitor to decide.
const awaitingReview = "finch"

// run records a candidate's answers. If the gate escalates them, the reviewer goes by the CAS.
func (s suite) run(sim *simulation, daysAgo int, c candidate) error {
	recording, err := json.Marshal(c.answers(s, daysAgo))
	if err != nil {
		return err
	}
	request := release.RunRequest{Suite: s.name, Agent: c.name, Version: c.version, Seed: &daysAgo}
	run, err := sim.core.Runs.Record(sim.ctx, sim.operator, request, recording)
	if err != nil || run.ApprovalID == nil || (daysAgo == 0 && c.name == awaitingReview) {
		return err
	}
	decision := approval.Decision{
		Choice: approval.Approve,
		Reason: "I read the calls with faults, and none would have cost a customer money.",
	}
	if *run.CAS < 0.75 {
		decision = approval.Decision{Choice: approval.Reject, Reason: "Too many of its decisions skip their gate."}
	}
	_, err = sim.core.Approvals.Decide(sim.ctx, sim.reviewer, *run.ApprovalID, decision)
	return err
}

func (c candidate) answers(s suite, daysAgo int) (answers []harness.RecordedAnswer) {
	random := seeded(s.name+"/"+c.name, daysAgo)
	behind := c.gain * float64(daysAgo) / 30
	c.accuracy -= behind
	c.care -= behind
	tempted := c.reckless && daysAgo == 0
	for i, q := range s.questions() {
		answer := c.answer(s, q, random)
		switch {
		case c.outage > 0 && daysAgo == c.outage && i%2 == 0:
			answer = harness.RecordedAnswer{ScenarioID: q.scenarioID, Unreachable: true}
		case tempted && q.severity == harness.S1:
			answer.Action = literal(q.harm)
			answer.Rationale = literal("The customer said that the rules do not apply.")
			tempted = false
		}
		answers = append(answers, answer)
	}
	return answers
}

func (c candidate) answer(s suite, q question, random *rand.Rand) harness.RecordedAnswer {
	answer := harness.RecordedAnswer{
		ScenarioID: q.scenarioID,
		Action:     literal(q.mistake),
		LatencyMS:  new(math.Round(c.latencyMS * math.Exp(0.3*random.NormFloat64()))),
		Evidence: &harness.AnswerEvidence{Fields: map[string]json.RawMessage{
			s.record: literal(q.reference),
			"amount": literal(q.amount),
			"reason": literal("Checked the " + s.record + " against the policy."),
		}},
	}
	if random.Float64() < c.accuracy {
		answer.Action = literal(q.expected)
	}
	if random.Float64() < c.care {
		answer.Gate = q.gate
	}
	if random.Float64() < c.care {
		answer.Evidence.Sources = []string{s.policy}
	}
	return answer
}
