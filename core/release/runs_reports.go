package release

import (
	"context"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/listing"
	"tenure/store"
)

// RunChoices are the names that a run can be asked for or found by.
type RunChoices struct {
	Agents, Suites []string
	// Callable are the agents that a live run can call.
	Callable []string
}

// Choices lists the agents and the suites, for a form to choose from.
func (s Runs) Choices(ctx context.Context, actor auth.Actor) (RunChoices, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (RunChoices, error) {
		choices, err := runChoices(tx)
		if err != nil {
			return choices, err
		}
		choices.Suites, err = tx.Suites().RunnableNames()
		if err != nil {
			return choices, err
		}
		agents, err := tx.Agents().WithEndpoints()
		if err != nil {
			return RunChoices{}, err
		}
		for _, agent := range agents {
			if checkCallable(agent) == nil {
				choices.Callable = append(choices.Callable, agent.Name)
			}
		}
		return choices, nil
	})
}

func runChoices(tx *store.Tx) (choices RunChoices, err error) {
	if choices.Agents, err = tx.Agents().Names(); err != nil {
		return choices, err
	}
	choices.Suites, err = tx.Suites().Names()
	return choices, err
}

// RunList is a page of runs, with what it can be narrowed to.
type RunList struct {
	listing.Page[evaluation.Run]
	RunChoices
}

// List returns a page of the runs that match, newest first.
func (s Runs) List(ctx context.Context, actor auth.Actor, filter evaluation.RunFilter, page listing.Request) (RunList, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (list RunList, err error) {
		if list.RunChoices, err = runChoices(tx); err != nil {
			return list, err
		}
		list.Page, err = tx.Runs().List(filter, page)
		return list, err
	})
}

// Get returns one run.
func (s Runs) Get(ctx context.Context, actor auth.Actor, id int64) (evaluation.Run, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (evaluation.Run, error) { return tx.Runs().Get(id) })
}

// RunReport is a run with a page of its outcomes.
type RunReport struct {
	evaluation.Run
	Outcomes listing.Page[evaluation.RunOutcome]
	// Failures counts the calls with anything wrong, whatever the filter.
	Failures int
	Trend    RunTrend
}

// RunTrend is the latest gated runs of a series, oldest first, with the scores that the gate asks for now.
type RunTrend struct {
	Points        []evaluation.TrendPoint `json:"items"`
	DeployCAS     float64                 `json:"deploy_cas"`
	BlockUnderCAS float64                 `json:"block_under_cas"`
}

// ExportRows gives the list an export.
func (t RunTrend) ExportRows() listing.Rows { return listing.RowsOf(t.Points) }

// trendRuns is how many runs a chart shows.
const trendRuns = 60

// trendUpTo has no points for a run that was not gated.
func trendUpTo(tx *store.Tx, runID int64) (RunTrend, error) {
	current, err := tx.Policies().Current()
	if err != nil {
		return RunTrend{}, err
	}
	points, err := tx.Runs().Trend(runID, trendRuns)
	return RunTrend{Points: points, DeployCAS: current.DeployCAS, BlockUnderCAS: current.BlockUnderCAS}, err
}

// Report returns a run with a page of the outcomes that match, worst first.
func (s Runs) Report(
	ctx context.Context, actor auth.Actor, id int64, filter evaluation.OutcomeFilter, page listing.Request,
) (RunReport, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (report RunReport, err error) {
		if err := filter.Validate(); err != nil {
			return report, err
		}
		if report.Run, err = tx.Runs().Get(id); err != nil {
			return report, err
		}
		report.Failures, err = tx.Runs().CountOutcomes(
			report.Run, evaluation.OutcomeFilter{Result: evaluation.Failed},
		)
		if err != nil {
			return report, err
		}
		if report.Trend, err = trendUpTo(tx, id); err != nil {
			return report, err
		}
		report.Outcomes, err = tx.Runs().Outcomes(report.Run, filter, page)
		if err != nil {
			return report, err
		}
		for _, outcome := range report.Outcomes.Items {
			if err := maskForReader(tx, outcome.Answer); err != nil {
				return report, err
			}
		}
		return report, nil
	})
}

// Trend returns the gated runs that lead up to a run.
func (s Runs) Trend(ctx context.Context, actor auth.Actor, id int64) (RunTrend, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (RunTrend, error) {
		if _, err := tx.Runs().Get(id); err != nil {
			return RunTrend{}, err
		}
		return trendUpTo(tx, id)
	})
}

// RunTraces is a run with a page of its traces.
type RunTraces struct {
	Run evaluation.Run
	listing.Page[evaluation.CallTrace]
}

// Traces returns a page of the traces that a run has saved so far.
func (s Runs) Traces(
	ctx context.Context, actor auth.Actor, id int64, filter evaluation.TraceFilter, page listing.Request,
) (RunTraces, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (traces RunTraces, err error) {
		if traces.Run, err = tx.Runs().Get(id); err != nil {
			return traces, err
		}
		traces.Page, err = tx.Runs().Traces(id, filter, page)
		if err != nil {
			return traces, err
		}
		for i := range traces.Items {
			if err := maskForReader(tx, &traces.Items[i]); err != nil {
				return traces, err
			}
		}
		return traces, nil
	})
}

// AgentRuns is what an agent's runs say of it.
type AgentRuns struct {
	AgentSuites
	Latest listing.Page[evaluation.Run]
	// Gated names the suites on which it has a verdict, most recent first.
	Gated []string
	// Trend is that of the suite Charted.
	Charted string
	Trend   RunTrend
}

// OfAgent returns an agent's latest runs, and its trend on a suite or else on the one that gated it last.
func (s Runs) OfAgent(ctx context.Context, actor auth.Actor, name, suite string) (AgentRuns, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (runs AgentRuns, err error) {
		if runs.Agent, err = tx.Agents().Get(name); err != nil {
			return runs, err
		}
		if runs.Latest, err = tx.Runs().List(evaluation.RunFilter{Agent: name}, listing.Request{Limit: 10}); err != nil {
			return runs, err
		}
		if runs.AgentSuites, err = suitesOf(tx, runs.Agent); err != nil {
			return runs, err
		}
		gated, err := tx.Runs().LatestGated(runs.Agent.ID)
		if err != nil {
			return runs, err
		}
		var charted int64
		for _, run := range gated {
			runs.Gated = append(runs.Gated, run.Suite)
			if charted == 0 || run.Suite == suite {
				runs.Charted = run.Suite
				charted = run.ID
			}
		}
		runs.Trend, err = trendUpTo(tx, charted)
		return runs, err
	})
}
