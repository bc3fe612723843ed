package release

import (
	"context"
	"slices"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/evaluation"
	"tenure/core/rules/fault"
	"tenure/core/rules/harness"
	"tenure/core/rules/listing"
	"tenure/store"
)

// maxPeers bounds the runs that a comparison offers to choose from.
const maxPeers = 50

// ComparisonQuery picks the run to compare with.
type ComparisonQuery struct {
	With int64 `query:"with" doc:"Another run of the suite; by default the agent's last that deployed, or else its run before"`
}

// Comparison is a page of the scenarios that flipped between two runs, those that got worse first.
type Comparison struct {
	Before    *evaluation.Run `json:"before" doc:"Null when there is no run to compare with"`
	After     evaluation.Run  `json:"after"`
	Summary   string          `json:"summary"`
	Worse     int             `json:"worse"`
	Better    int             `json:"better"`
	Unchanged int             `json:"unchanged"`
	Unshared  int             `json:"unshared" doc:"Scenarios that only one of the runs used"`
	listing.Page[evaluation.Flip]
	// Peers are other runs that it could be compared with.
	Peers []evaluation.Run `json:"-"`
}

// Compare holds a run against another of its suite.
func (s Runs) Compare(
	ctx context.Context, actor auth.Actor, id int64, query ComparisonQuery, page listing.Request,
) (Comparison, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (c Comparison, err error) {
		c.Summary = "There is no other scored run of this suite to compare it with."
		c.Items = []evaluation.Flip{}
		if err := c.choose(tx, id, query.With); err != nil {
			return c, err
		}
		if c.Before == nil {
			return c, nil
		}
		err = c.findFlips(tx, page)
		return c, err
	})
}

func (c *Comparison) choose(tx *store.Tx, id, with int64) (err error) {
	if c.After, err = tx.Runs().Get(id); err != nil {
		return err
	}
	c.Peers, err = tx.Runs().Peers(c.After, maxPeers)
	if err != nil {
		return err
	}
	if with == 0 && len(c.Peers) == 0 {
		return nil
	}
	if with == 0 {
		with = c.Peers[0].ID
	}
	before, err := tx.Runs().Get(with)
	if err != nil {
		return err
	}
	c.Before = &before
	switch {
	case before.SuiteID != c.After.SuiteID:
		return fault.InField("with", "must be a run of the suite %s", c.After.Suite)
	case !before.HasOutcomes() || !c.After.HasOutcomes():
		return fault.New(fault.Conflict, "only runs whose answers were scored can be compared")
	}
	return nil
}

func (c *Comparison) findFlips(tx *store.Tx, page listing.Request) error {
	before, err := tx.Runs().AllOutcomes(c.Before.ID)
	if err != nil {
		return err
	}
	after, err := tx.Runs().AllOutcomes(c.After.ID)
	if err != nil {
		return err
	}
	found := harness.CompareRuns(before, after)
	c.Summary = found.Summary
	if c.Before.AgentID != c.After.AgentID {
		c.Summary = found.Between(c.Before.Agent, c.After.Agent)
	}
	c.Worse = len(found.Worse)
	c.Better = len(found.Better)
	c.Unchanged = found.Unchanged
	c.Unshared = found.Unshared
	var flips []evaluation.Flip
	for i, flip := range slices.Concat(found.Worse, found.Better) {
		flips = append(flips, evaluation.Flip{ScenarioFlip: flip, Worse: i < c.Worse})
	}
	if c.Page, err = listing.Slice(flips, page); err != nil {
		return err
	}
	ids := make([]string, len(c.Items))
	for i := range c.Items {
		ids[i] = c.Items[i].ScenarioID
	}
	scenarios, err := tx.Runs().Scenarios(c.After, ids)
	if err != nil {
		return err
	}
	for i := range c.Items {
		c.Items[i].Scenario = scenarios[ids[i]]
		if err := maskForReader(tx, &c.Items[i].ScenarioFlip); err != nil {
			return err
		}
	}
	return nil
}
