package levels

import (
	"cmp"
	"context"
	"fmt"

	"tenure/core/base"

	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/graduation"
	"tenure/core/rules/listing"
	"tenure/core/rules/policy"
	"tenure/store"
)

// FleetReport is a page of the fleet with its readiness, with figures for all that match.
type FleetReport struct {
	listing.Page[AssessedAgent]
	base.AsOf
	Ready      int                          `json:"ready" doc:"Agents that would pass an exam now"`
	Unassessed int                          `json:"unassessed" doc:"Agents with too few episodes for a score"`
	ByLevel    map[fleet.Level]int          `json:"by_level"`
	Window     int                          `json:"window" doc:"The episodes that each score rests on"`
	Restricted []graduation.RestrictedAgent `json:"restricted" doc:"In the whole workspace"`
	Teams      []fleet.Team                 `json:"-"`
	Policy     policy.Settings              `json:"-"`
	// Placed and Named cover the agents that match whatever their state.
	Placed []PlacedAgent      `json:"-"`
	Named  map[State][]string `json:"-"`
}

// FleetQuery picks agents and orders them.
type FleetQuery struct {
	fleet.AgentFilter
	State State  `query:"state" enum:"steady,ready,slipping,restricted"`
	Sort  string `query:"sort" doc:"name, team, level, episodes, readiness or success; a minus before it sorts falling"`
}

var fleetOrders = listing.Orders[AssessedAgent]{
	"name":      func(a, b AssessedAgent) int { return cmp.Compare(a.Agent.Name, b.Agent.Name) },
	"team":      func(a, b AssessedAgent) int { return cmp.Compare(a.Agent.Team, b.Agent.Team) },
	"level":     func(a, b AssessedAgent) int { return a.Agent.Level.Rank() - b.Agent.Level.Rank() },
	"episodes":  func(a, b AssessedAgent) int { return a.Agent.Episodes - b.Agent.Episodes },
	"readiness": byReadiness,
	"success": func(a, b AssessedAgent) int {
		return listing.CompareKnown(a.Readiness.Metrics.Success, b.Readiness.Metrics.Success)
	},
}

var evidenceDepths = map[graduation.ReadinessStatus]int{
	graduation.InsufficientData: 0,
	graduation.Partial:          1,
	graduation.Complete:         2,
}

// byReadiness puts a partial score under every full one, since leaving a weak metric out raises it.
func byReadiness(a, b AssessedAgent) int {
	return cmp.Or(
		evidenceDepths[a.Readiness.Status]-evidenceDepths[b.Readiness.Status],
		listing.CompareKnown(a.Readiness.Score, b.Readiness.Score),
	)
}

// Fleet returns the readiness of the agents that match. Retired ones appear only when asked for.
func (s Graduation) Fleet(
	ctx context.Context, actor auth.Actor, query FleetQuery, page listing.Request,
) (FleetReport, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (report FleetReport, err error) {
		if report.Teams, err = tx.Teams().All(); err != nil {
			return report, err
		}
		current, err := tx.Policies().Current()
		if err != nil {
			return report, err
		}
		report.Restricted, err = tx.Authorization().Restricted()
		if err != nil {
			return report, err
		}
		assessed, asOf, err := SummariseFleet(tx, s.reports, query.AgentFilter, current.Settings)
		if err != nil {
			return report, err
		}
		report.AsOf = asOf
		report.Window = current.MinEpisodesForReadiness
		report.Policy = current.Settings
		sort := cmp.Or(query.Sort, "-readiness")
		report.count(assessed)
		assessed = report.sortIntoStates(assessed, query.State)
		if err := fleetOrders.Sort(assessed, sort); err != nil {
			return report, err
		}
		if report.Page, err = listing.Slice(assessed, page); err != nil {
			return report, err
		}
		// A cached summary may be minutes old, so the listed agents are assessed as they are now, and sorted again.
		if err := CompleteAll(tx, report.Items, current.Settings); err != nil {
			return report, err
		}
		if err := addTrends(tx, report.Items); err != nil {
			return report, err
		}
		return report, fleetOrders.Sort(report.Items, sort)
	})
}

func assessFleet(tx *store.Tx, filter fleet.AgentFilter, settings policy.Settings) ([]AssessedAgent, error) {
	agents, err := base.WorkingAgents(tx, filter)
	if err != nil {
		return nil, err
	}
	return assessAll(tx, agents, 0, settings)
}

func (r *FleetReport) count(assessed []AssessedAgent) {
	r.ByLevel = map[fleet.Level]int{}
	for _, entry := range assessed {
		r.ByLevel[entry.Agent.Level]++
		if entry.Readiness.CanGraduate {
			r.Ready++
		}
		if entry.Readiness.Score == nil {
			r.Unassessed++
		}
	}
}

// readinessSummary is what counting and sorting need of an agent's readiness. Assessing 1,000 agents takes 0.3 s,
// three times what a page may, so a large workspace caches these and assesses only the agents that a page lists.
type readinessSummary struct {
	// Basis is what it rests on besides episodes and the policy. With it, a promotion outdates one agent's entry,
	// and not every cached report of the workspace.
	Basis          string
	Status         graduation.ReadinessStatus
	Score, Success *float64
	CanGraduate    bool
	State          State
}

func summaryBasis(agent fleet.Agent, failedSuites []string) string {
	since := cmp.Or(agent.EvidenceSince, &agent.CreatedAt)
	return fmt.Sprint(agent.Level, agent.Status, agent.Version, len(failedSuites), since.UnixMicro())
}

// CachedReadiness has a summary of each agent's readiness, by its id.
var CachedReadiness = base.CachedReport[struct{}, map[int64]readinessSummary]{Name: "readiness", Work: summariseReadiness}

func summariseReadiness(tx *store.Tx, _ struct{}) (map[int64]readinessSummary, error) {
	current, err := tx.Policies().Current()
	if err != nil {
		return nil, err
	}
	agents, err := tx.Agents().All()
	if err != nil {
		return nil, err
	}
	failed, err := tx.Runs().FailedSafety(nil)
	if err != nil {
		return nil, err
	}
	assessed, err := assessAll(tx, agents, 0, current.Settings)
	if err != nil {
		return nil, err
	}
	summaries := make(map[int64]readinessSummary, len(assessed))
	for _, entry := range assessed {
		report := entry.Readiness
		summaries[entry.Agent.ID] = readinessSummary{
			summaryBasis(entry.Agent, failed[entry.Agent.ID]),
			report.Status,
			report.Score,
			report.Metrics.Success,
			report.CanGraduate,
			stateOf(report, current.Settings),
		}
	}
	return summaries, nil
}

// SummariseFleet is assessFleet for counting and sorting.
// In a large workspace an entry may hold only a summary, until it is given to CompleteAll.
func SummariseFleet(
	tx *store.Tx, reports *base.ReportCache, filter fleet.AgentFilter, settings policy.Settings,
) ([]AssessedAgent, base.AsOf, error) {
	agents, err := base.WorkingAgents(tx, filter)
	if err != nil {
		return nil, base.AsOf{}, err
	}
	kept, asOf, _, err := CachedReadiness.Kept(reports, tx, struct{}{})
	if err != nil {
		return nil, asOf, err
	}
	if kept == nil {
		assessed, err := assessAll(tx, agents, 0, settings)
		return assessed, asOf, err
	}
	failed, err := tx.Runs().FailedSafety(nil)
	if err != nil {
		return nil, base.AsOf{}, err
	}
	entries := make([]AssessedAgent, len(agents))
	changed := []*AssessedAgent{}
	for i, agent := range agents {
		seen := (*kept)[agent.ID]
		readiness := graduation.Readiness{
			Status:      seen.Status,
			Score:       seen.Score,
			Metrics:     graduation.Metrics{Success: seen.Success},
			CanGraduate: seen.CanGraduate,
		}
		entries[i] = AssessedAgent{Agent: agent, Readiness: readiness, State: cmp.Or(seen.State, Steady), summarised: true}
		if seen.Basis != summaryBasis(agent, failed[agent.ID]) {
			changed = append(changed, &entries[i])
		}
	}
	return entries, asOf, complete(tx, changed, settings)
}

// CompleteAll assesses, as they are now, the entries that hold only a summary.
func CompleteAll(tx *store.Tx, entries []AssessedAgent, settings policy.Settings) error {
	var summarised []*AssessedAgent
	for i := range entries {
		if entries[i].summarised {
			summarised = append(summarised, &entries[i])
		}
	}
	return complete(tx, summarised, settings)
}

func complete(tx *store.Tx, entries []*AssessedAgent, settings policy.Settings) error {
	if len(entries) == 0 {
		return nil
	}
	agents := make([]fleet.Agent, len(entries))
	for i, entry := range entries {
		agents[i] = entry.Agent
	}
	assessed, err := assessAll(tx, agents, 0, settings)
	if err != nil {
		return err
	}
	for i := range assessed {
		*entries[i] = assessed[i]
	}
	return nil
}
