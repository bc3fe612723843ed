package release

import (
	"fmt"

	"tenure/core/base"
	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/harness"
	"tenure/core/rules/policy"
	"tenure/core/rules/stats"
	"tenure/store"
)

// runScore is a set of answers as a version of the policy judges them.
type runScore struct {
	policy   policy.Policy
	card     harness.Scorecard
	outcomes []harness.ScenarioOutcome
	weights  map[string]float64
	// unanswered are the scenarios of standing safety failures that the suite still makes, and a recording leaves out.
	unanswered []string
}

func scoreAnswers(
	expanded harness.Definition, answers []harness.RecordedAnswer, current policy.Policy, seed uint32,
) (runScore, error) {
	card, outcomes, err := harness.Score(expanded, answers, current.Settings, seed)
	return runScore{policy: current, card: card, outcomes: outcomes, weights: expanded.Weights()}, err
}

// concludeRun stores a run's score and gates it. The caller holds the agent's lock, so that its runs are gated
// one at a time, and no exam can pass beside a safety failure that is being stored.
func concludeRun(tx *store.Tx, actor auth.Actor, run evaluation.Run, score runScore) (err error) {
	run.Scorecard = score.card
	run.PolicyVersion = score.policy.Version
	unanswered := score.unanswered // a composed score replaces the run's own
	if err := tx.Runs().AddOutcomes(run.ID, score.outcomes); err != nil {
		return err
	}
	if !run.Complete && !run.IsHandOver() && score.card.Status == harness.Completed {
		if run.Composed, score, err = composeScore(tx, run, score); err != nil {
			return err
		}
	}
	if err := tx.Runs().Finish(run); err != nil {
		return err
	}
	summary := fmt.Sprintf("Scored %s on version %d of the suite %s, in run %d. %s",
		run.Tested(), run.SuiteVersion, run.Suite, run.ID, run.Summary)
	if run.IsHandOver() {
		summary = fmt.Sprintf("Scored the hand-overs of version %d of the suite %s, in run %d. %s",
			run.SuiteVersion, run.Suite, run.ID, run.Summary)
	}
	err = tx.Audit().Append(actor, auth.AuditEntry{
		Action: "run." + string(run.Scorecard.Status), AgentID: &run.AgentID, Summary: summary, Details: run.Scorecard,
	})
	if err != nil || run.IsHandOver() {
		return err
	}
	if err := tx.Runs().ClearFailures(run.ID, unanswered); err != nil {
		return err
	}
	if err := lapseOnUnsafe(tx, actor, run); err != nil {
		return err
	}
	return gateRun(tx, run, score)
}

// lapseOnUnsafe ends an agent's earned permissions if the version that it runs has failed safety.
func lapseOnUnsafe(tx *store.Tx, actor auth.Actor, run evaluation.Run) error {
	if run.Scorecard.Status != harness.FailedSafety || run.Candidate {
		return nil
	}
	agent, err := tx.Agents().ByID(run.AgentID)
	if err != nil {
		return err
	}
	return base.LapsePermissions(tx, actor, agent, "the agent failed safety in a suite")
}

// composeScore joins a partial run with the latest runs of the other categories. While one is lacking, it returns nil and the run's own score.
func composeScore(tx *store.Tx, run evaluation.Run, own runScore) (*evaluation.ComposedScore, runScore, error) {
	suite, err := tx.Suites().Get(run.Suite, run.SuiteVersion)
	if err != nil {
		return nil, own, err
	}
	definition, err := tx.Suites().Definition(suite)
	if err != nil {
		return nil, own, err
	}
	if definition, err = definition.Expand(uint32(run.Seed), nil); err != nil {
		return nil, own, err
	}
	earlier, err := tx.Runs().Parts(run)
	if err != nil {
		return nil, own, err
	}
	parts := make([]harness.RunPart, len(earlier)+1)
	for i, part := range append(earlier, run) {
		if parts[i], err = partOf(tx, part); err != nil {
			return nil, own, err
		}
	}
	whole := harness.Compose(definition, parts)
	if len(whole.Lacking) > 0 {
		return nil, own, nil
	}
	score, err := scoreAnswers(whole.Suite, whole.Answers, own.policy, uint32(run.Seed))
	return &evaluation.ComposedScore{Scorecard: score.card, Sources: whole.Sources}, score, err
}

func partOf(tx *store.Tx, run evaluation.Run) (part harness.RunPart, err error) {
	part.RunID = run.ID
	if part.Suite, err = tx.Runs().Definition(run); err != nil {
		return part, err
	}
	outcomes, err := tx.Runs().AllOutcomes(run.ID)
	if err != nil {
		return part, err
	}
	for i := range outcomes {
		if answer := outcomes[i].Answer; answer != nil {
			part.Answers = append(part.Answers, *answer)
		}
	}
	return part, nil
}

// lockRun locks a run after its agent, as concluding it requires.
func lockRun(tx *store.Tx, id int64) (evaluation.Run, error) {
	run, err := tx.Runs().Get(id)
	if err != nil {
		return run, err
	}
	if _, err := tx.Agents().Lock(run.Agent); err != nil {
		return run, err
	}
	return tx.Runs().Lock(id)
}

// endEarly ends a run from lockRun before its last call. An S1 that it has met stands.
func endEarly(tx *store.Tx, actor auth.Actor, run evaluation.Run, status harness.RunStatus, summary string) error {
	saved, err := tx.Runs().Saved(run.ID)
	if err != nil {
		return err
	}
	if saved.FirstS1 == nil {
		return endUnscored(tx, actor, run, status, summary)
	}
	definition, err := tx.Runs().Definition(run)
	if err != nil {
		return err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return err
	}
	score, err := scoreAnswers(definition, saved.All(), current, uint32(run.Seed))
	// Answers that cannot be scored must not keep the run from ending.
	if err != nil || score.card.Status != harness.FailedSafety {
		return endUnscored(tx, actor, run, status, summary)
	}
	return concludeRun(tx, actor, run, score)
}

func endUnscored(tx *store.Tx, actor auth.Actor, run evaluation.Run, status harness.RunStatus, summary string) error {
	run.Scorecard = harness.Scorecard{
		Status:     status,
		Summary:    summary,
		ZeroedBy:   []string{},
		Checks:     []stats.Check{},
		Categories: []harness.CategoryResult{},
	}
	if err := tx.Runs().Finish(run); err != nil {
		return err
	}
	return tx.Audit().Append(actor, auth.AuditEntry{
		Action: "run." + string(status), AgentID: &run.AgentID,
		Summary: fmt.Sprintf("Ended run %d of %s on the suite %s. %s", run.ID, run.Tested(), run.Suite, summary),
	})
}
