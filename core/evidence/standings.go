package evidence

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/core/rules/policy"
	"tenure/core/rules/routing"
	"tenure/store"
)

// Standings says how good each agent is in each domain.
type Standings struct{ db *store.DB }

// NewStandings returns the service over a database.
func NewStandings(db *store.DB) Standings {
	return Standings{db: db}
}

// StandingsRow is one agent's standings.
type StandingsRow struct {
	Agent     string                   `json:"agent"`
	CostTier  int                      `json:"cost_tier"`
	Standings []routing.DomainStanding `json:"standings"`
}

// StandingsMap is a page of agents, with their standings in each domain.
type StandingsMap struct {
	listing.Page[StandingsRow]
	Domains []routing.Domain `json:"domains"`
	Teams   []fleet.Team     `json:"-"`
	Policy  policy.Routing   `json:"-"`
}

// Map returns the standings of the agents that match and are not retired, by team.
func (s Standings) Map(
	ctx context.Context, actor auth.Actor, filter fleet.AgentFilter, page listing.Request,
) (StandingsMap, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (all StandingsMap, err error) {
		current, err := tx.Policies().Current()
		if err != nil {
			return all, err
		}
		all.Policy = current.Routing
		if all.Domains, err = tx.Domains().All(current.UnlearntLength()); err != nil {
			return all, err
		}
		if all.Teams, err = tx.Teams().All(); err != nil {
			return all, err
		}
		agents, err := base.WorkingAgents(tx, filter)
		if err != nil {
			return all, err
		}
		slices.SortStableFunc(agents, func(a, b fleet.Agent) int { return cmp.Compare(a.Team, b.Team) })
		shown, err := listing.Slice(agents, page)
		if err != nil {
			return all, err
		}
		all.Total = shown.Total
		all.NextCursor = shown.NextCursor
		all.Items, err = standingsRows(tx, shown.Items)
		return all, err
	})
}

func standingsRows(tx *store.Tx, agents []fleet.Agent) ([]StandingsRow, error) {
	standings, err := tx.Standings().Of(fleet.AgentIDs(agents))
	if err != nil {
		return nil, err
	}
	byAgent := map[int64][]routing.DomainStanding{}
	for _, standing := range standings {
		byAgent[standing.AgentID] = append(byAgent[standing.AgentID], standing)
	}
	rows := make([]StandingsRow, len(agents))
	for i, agent := range agents {
		rows[i] = StandingsRow{
			Agent:     agent.Name,
			CostTier:  agent.CostTier,
			Standings: append([]routing.DomainStanding{}, byAgent[agent.ID]...),
		}
	}
	return rows, nil
}

// Of lists one agent's standings.
func (s Standings) Of(ctx context.Context, actor auth.Actor, name string) ([]routing.DomainStanding, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) ([]routing.DomainStanding, error) {
		agent, err := tx.Agents().Get(name)
		if err != nil {
			return nil, err
		}
		return tx.Standings().Of([]int64{agent.ID})
	})
}

// StandingHistory is how an agent's standing in one domain came about.
type StandingHistory struct {
	Points []routing.StandingPoint `json:"items" doc:"After each episode that it rests on, oldest first"`
	Policy policy.Routing          `json:"-"`
}

// ExportRows gives the list an export.
func (h StandingHistory) ExportRows() listing.Rows { return listing.RowsOf(h.Points) }

// History returns an agent's standing in a domain after each of the episodes that it rests on.
func (s Standings) History(ctx context.Context, actor auth.Actor, name, domain string) (StandingHistory, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (history StandingHistory, err error) {
		agent, err := tx.Agents().Get(name)
		if err != nil {
			return history, err
		}
		current, err := tx.Policies().Current()
		if err != nil {
			return history, err
		}
		history.Policy = current.Routing
		history.Points, err = tx.Standings().Course(agent.ID, domain, current.Settings)
		return history, err
	})
}

// SetLength gives a domain the length of trajectory that earns a full EFC in it, or 0 to leave length out.
func (s Standings) SetLength(ctx context.Context, actor auth.Actor, name string, length int) (routing.Domain, error) {
	domain := routing.Domain{Name: name, Length: length, SetBy: actor.Name, SetAt: new(s.db.Now())}
	recount, err := base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) (recount BegunRecount, err error) {
		if err := domain.Validate(); err != nil {
			return recount, err
		}
		if err := tx.Teams().LockOrgChart(); err != nil {
			return recount, err
		}
		return SetLengths(tx, actor, []routing.Domain{domain})
	})
	if err != nil {
		return domain, err
	}
	_, err = recount.Finish(ctx, s.db, actor.Workspace)
	return domain, err
}

// SetLengths stores the lengths of some domains, and begins to work out their standings again.
// The caller holds the organisation chart's lock, since an agent that is being added may have standings by the old lengths.
func SetLengths(tx *store.Tx, actor auth.Actor, domains []routing.Domain) (BegunRecount, error) {
	names := make([]string, len(domains))
	for i, domain := range domains {
		names[i] = domain.Name
		if err := tx.Domains().Set(domain); err != nil {
			return BegunRecount{}, err
		}
		summary := fmt.Sprintf("Set the EFC length of %s to %d characters", domain.Name, domain.Length)
		if err := base.Audit(tx, actor, "domain.changed", summary); err != nil {
			return BegunRecount{}, err
		}
	}
	return base.Begin(tx, &Recount{Domains: names})
}

// LearnLengths gives each of the domains its length, if it has none and has now seen enough successes.
// It follows ingest, and so works out only the first agents' standings again. A job does the rest.
func LearnLengths(ctx context.Context, db *store.DB, workspace auth.Workspace, domains []string) error {
	learnable := func(tx *store.Tx) ([]routing.Domain, error) { return learnableLengths(tx, domains) }
	due, err := base.InTransaction(ctx, db.FastRead, workspace, learnable)
	if err != nil || len(due) == 0 {
		return err
	}
	var recount BegunRecount
	err = db.Impatient().Write(ctx, workspace, func(tx *store.Tx) (err error) {
		if err := tx.Teams().LockOrgChart(); err != nil {
			return err
		}
		due, err = learnable(tx) // another sender may have been first
		if err != nil || len(due) == 0 {
			return err
		}
		recount, err = SetLengths(tx, auth.Service(workspace, "Standings service"), due)
		return err
	})
	if err != nil || len(due) == 0 {
		return err
	}
	_, _, err = recount.TryStep(ctx, db, workspace)
	return err
}

// learnableLengths returns those of the domains that have no length and enough successes, with the lengths that these give.
func learnableLengths(tx *store.Tx, names []string) ([]routing.Domain, error) {
	current, err := tx.Policies().Current()
	if err != nil || !current.LearnEFCLength {
		return nil, err
	}
	samples, err := tx.Domains().FullSamples(names, current.EFCLengthSample)
	if err != nil {
		return nil, err
	}
	domains := make([]routing.Domain, len(samples))
	for i, sample := range samples {
		domains[i] = routing.Domain{
			Name:       sample.Name,
			Length:     routing.LearntLength(sample.Lengths, current.Routing),
			SetBy:      fmt.Sprintf("its first %d successes", current.EFCLengthSample),
			SetAt:      &tx.Now,
			LearntFrom: sample.Imports,
		}
	}
	return domains, nil
}

// UnlearnLengths takes back the lengths that an import had taught, and names their domains. The caller holds the organisation chart's lock, and no agent's.
func UnlearnLengths(tx *store.Tx, importID int64) ([]string, error) {
	domains, err := tx.Domains().Unlearn(importID)
	if err != nil || len(domains) == 0 {
		return nil, err
	}
	agentIDs, err := tx.Agents().LockAll()
	if err != nil {
		return nil, err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return domains, err
	}
	return domains, tx.Standings().Rebuild(agentIDs, domains, current.Settings)
}
