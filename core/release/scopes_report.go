package release

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/listing"
	"tenure/store"
)

// ScopeRunReport is a scope's run as it stands.
type ScopeRunReport struct {
	evaluation.ScopeRun
	Calls     int                          `json:"calls"`
	CallsDone int                          `json:"calls_done"`
	Gates     map[harness.GateDecision]int `json:"gates" doc:"The number of runs with each verdict"`
	Tree      []ScopeNode                  `json:"tree" doc:"An agent is scored once all of its runs are; hand-overs count toward none"`
	// Results holds the members' runs, by id.
	Results map[int64]evaluation.Run `json:"-"`
}

// Get returns a scope's run with its progress and its scores so far.
func (s Scopes) Get(ctx context.Context, actor auth.Actor, id int64) (ScopeRunReport, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (ScopeRunReport, error) { return scopeRunReport(tx, id) })
}

func scopeRunReport(tx *store.Tx, id int64) (report ScopeRunReport, err error) {
	if report.ScopeRun, err = tx.ScopeRuns().Get(id); err != nil {
		return report, err
	}
	runs, err := tx.Runs().List(evaluation.RunFilter{ScopeRunID: id}, listing.Request{Limit: maxScopeRuns})
	if err != nil {
		return report, err
	}
	report.Results = map[int64]evaluation.Run{}
	report.Gates = map[harness.GateDecision]int{}
	for _, run := range runs.Items {
		report.Results[run.ID] = run
		report.Calls += run.Calls
		report.CallsDone += run.CallsDone
		if run.Gate != nil {
			report.Gates[*run.Gate]++
		}
	}
	report.Tree, err = treeOf(tx, report.Scope, report.scores(), nil)
	return report, err
}

// RunOf returns a member's run, if it has one.
func (r ScopeRunReport) RunOf(member evaluation.ScopeMember) (evaluation.Run, bool) {
	run, found := r.Results[*cmp.Or(member.RunID, new(int64))]
	return run, found
}

func (r ScopeRunReport) scores() (scores []harness.PlacedScore) {
	bySuite := map[fleet.Scope][]harness.PlacedScore{}
	names := map[fleet.Scope]string{}
	for _, member := range r.Members {
		if member.Reach != harness.OneAgent {
			continue
		}
		run, _ := r.RunOf(member)
		score := harness.PlacedScore{Status: run.Status}
		if run.Gate != nil && *run.Gate == harness.Block {
			score.Blocked = 1
		}
		if run.Complete || run.Composed != nil {
			score.CAS = run.GatedScore().CAS
			score.Metrics = run.GatedScore().Metrics
		}
		bySuite[member.Scope] = append(bySuite[member.Scope], score)
		names[member.Scope] = cmp.Or(run.Agent, member.Agent)
	}
	for _, scope := range slices.Sorted(maps.Keys(names)) {
		scores = append(scores, harness.Combine(names[scope], fleet.Coordinate(scope), bySuite[scope]))
	}
	return scores
}
