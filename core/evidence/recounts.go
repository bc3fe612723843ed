package evidence

import (
	"math"

	"tenure/core/base"
	"tenure/core/rules/auth"
	"tenure/core/rules/stats"
	"tenure/store"
)

// summedInStep bounds the episodes whose days one step sums again, though it always takes a whole agent.
const summedInStep = 20_000

// Recount is the long change that works summaries out again, after a change to something that they rest on.
type Recount struct {
	// Days asks for the days and the totals too. Otherwise it is only the standings.
	Days bool
	// Domains keeps the standings to some task types, unless it is nil.
	Domains []string
	// NextAgent is the lowest id that it has not had.
	NextAgent int64
}

// BegunRecount is a Recount that has its job.
type BegunRecount = base.Begun[Recount, *Recount]

// Kind names the job to River.
func (*Recount) Kind() string { return "recount" }

// Step does the next few agents.
func (r *Recount) Step(tx *store.Tx) (finished bool, err error) {
	episodes := math.MaxInt // a standing rests only on the newest
	if r.Days {
		episodes = summedInStep
	}
	agentIDs, err := tx.Agents().LockNext(r.NextAgent, episodes)
	if err != nil || len(agentIDs) == 0 {
		return true, err
	}
	r.NextAgent = agentIDs[len(agentIDs)-1] + 1
	if r.Days {
		return false, tx.Summaries().Rebuild(agentIDs)
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return false, err
	}
	return false, tx.Standings().Rebuild(agentIDs, r.Domains, current.Settings)
}

// Reprice is the long change that works out again the costs that were not reported.
type Reprice struct {
	// Model keeps it to one model, unless it is empty.
	Model string
	// Cause is for the audit log, such as "The price of gpt-4o".
	Cause string
	Walk  store.Walk
	// Repriced counts the episodes whose cost has changed so far.
	Repriced int
}

// Kind names the job to River.
func (*Reprice) Kind() string { return "reprice" }

// Step does the next episodes. After the last it has the rules look again, if one of them reads a cost.
func (r *Reprice) Step(tx *store.Tx) (finished bool, err error) {
	seqs, more, err := r.Walk.Next(tx)
	if err != nil {
		return false, err
	}
	if more {
		repriced, err := tx.Prices().Reprice(r.Model, seqs)
		r.Repriced += repriced
		return false, err
	}
	if r.Repriced == 0 {
		return true, nil
	}

	current, err := tx.Policies().Current()
	if err != nil {
		return false, err
	}
	rules, err := current.RuleEngine()
	if err != nil {
		return false, err
	}
	if rules.ReadsCost() {
		if err := StartRuleSweep(tx); err != nil {
			return false, err
		}
	}
	summary := r.Cause + " changed the cost of " + stats.Plural(r.Repriced, "episode")
	return true, base.Audit(tx, auth.Service(tx.Workspace, "Price service"), "price.applied", summary)
}
