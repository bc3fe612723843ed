package review

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"tenure/core/base"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/listing"
	"tenure/core/rules/pruning"
	"tenure/store"
)

// Leaderboards ranks agents by their episodes and by their runs.
type Leaderboards struct {
	db      *store.DB
	reports *base.ReportCache
}

// NewLeaderboards returns the service over a database.
func NewLeaderboards(db *store.DB, reports *base.ReportCache) Leaderboards {
	return Leaderboards{db: db, reports: reports}
}

// ResultsQuery picks the episodes that the results leaderboard rests on, and the order of its rows.
type ResultsQuery struct {
	TaskType string `query:"task_type" doc:"All by default"`
	Team     string `query:"team" doc:"Only the agents that are in it now"`
	fleet.Period
	Sort string `query:"sort" doc:"rank, name, success, episodes, cost, cost_per_success or latency; a minus before it sorts falling"`
}

// ResultsEntry is one agent on the results leaderboard.
type ResultsEntry struct {
	harness.ResultsRow
	AgentStatus   fleet.Status          `json:"agent_status" enum:"active,suspended,retired"`
	NoBetter      *harness.Substitution `json:"no_better" doc:"Set where it is shown to be no better than a cheaper teammate"`
	PruneWaiting  bool                  `json:"prune_waiting" doc:"A request to retire it is pending"`
	NewVersionAt  *time.Time            `json:"new_version_at,omitempty" doc:"Set where the row also counts episodes from before the agent's version last changed"`
	CooldownUntil *time.Time            `json:"cooldown_until,omitempty" doc:"Set while nobody in its team can be retired"`
	// place is the row's own in the ranking, which unranked rows have too.
	place int
}

// ResultsLeaderboard is a page of the results leaderboard.
type ResultsLeaderboard struct {
	listing.Page[ResultsEntry]
	base.AsOf
	Warnings []string `json:"warnings"`
	// Ranking holds every row, best first, whatever the page and its order.
	Ranking   []harness.ResultsRow `json:"-"`
	TaskTypes []string             `json:"-"`
	Teams     []fleet.Team         `json:"-"`
	// MinEpisodes is what a rank needs, and MinCostCoverage the share of them that a cost needs.
	MinEpisodes     int     `json:"-"`
	MinCostCoverage float64 `json:"-"`
	// LeaderStatus is that of the first in the ranking.
	LeaderStatus fleet.Status `json:"-"`
	// LeaderApart says that no rival did half of the leader's tasks.
	LeaderApart bool `json:"-"`
}

type resultsFilter struct {
	TaskType, Team string
	fleet.Period
}

type rankedResults struct {
	harness.ResultsBoard
	Substitutions []harness.Substitution
}

var cachedResults = base.CachedReport[resultsFilter, rankedResults]{Name: "results", Work: rankResults}

// Results ranks agents by the success rate of their episodes.
func (s Leaderboards) Results(
	ctx context.Context, actor auth.Actor, query ResultsQuery, page listing.Request,
) (ResultsLeaderboard, error) {
	if err := fault.First(fleet.CheckLabel("task_type", query.TaskType), fleet.CheckLabel("team", query.Team)); err != nil {
		return ResultsLeaderboard{}, err
	}
	ranked, dated, err := cachedResults.Get(ctx, s.reports, actor, resultsFilter{query.TaskType, query.Team, query.Period})
	if err != nil {
		return ResultsLeaderboard{}, err
	}
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (board ResultsLeaderboard, err error) {
		current, err := tx.Policies().Current()
		if err != nil {
			return board, err
		}
		board = ResultsLeaderboard{
			AsOf:            dated,
			Ranking:         ranked.Items,
			Warnings:        ranked.Warnings,
			LeaderApart:     ranked.LeaderApart,
			MinEpisodes:     current.MinEpisodesForRank,
			MinCostCoverage: current.MinCostCoverage,
		}
		if board.TaskTypes, err = tx.Summaries().TaskTypes(); err != nil {
			return board, err
		}
		if board.Teams, err = tx.Teams().All(); err != nil {
			return board, err
		}
		cooldowns := map[int64]*time.Time{}
		for _, team := range board.Teams {
			cooldowns[team.ID] = pruning.CooldownEnd(team.PruningDecidedAt, current.CooldownDays, tx.Now, tx.Workspace.Zone())
		}
		entries, err := resultsEntries(tx, ranked, query.Period, cooldowns)
		if err != nil {
			return board, err
		}
		if len(entries) > 0 {
			board.LeaderStatus = entries[0].AgentStatus
		}
		if err := sortResults(entries, cmp.Or(query.Sort, "rank")); err != nil {
			return board, err
		}
		board.Page, err = listing.Slice(entries, page)
		return board, err
	})
}

// rankResults ranks, and finds for each agent the cheaper active teammate that it is no better than.
func rankResults(tx *store.Tx, question resultsFilter) (ranked rankedResults, err error) {
	current, err := tx.Policies().Current()
	if err != nil {
		return ranked, err
	}
	tallies, err := tx.Leaderboards().Tallies(question.TaskType, question.Period)
	if err != nil {
		return ranked, err
	}
	agents, err := tx.Agents().Roster()
	if err != nil {
		return ranked, err
	}
	teams := map[string]int64{}
	outside := map[string]bool{}
	for _, agent := range agents {
		outside[agent.Name] = question.Team != "" && agent.Team != question.Team
		if agent.Status == fleet.Active {
			teams[agent.Name] = agent.TeamID
		}
	}
	tallies = slices.DeleteFunc(tallies, func(tally harness.TaskTally) bool { return outside[tally.Agent] })
	checks, err := tx.Leaderboards().Checks(question.TaskType, question.Period)
	if err != nil {
		return ranked, err
	}
	ranked.ResultsBoard = harness.RankCheckedResults(tallies, checks, current.Settings)
	ranked.Substitutions = harness.FindSubstitutes(ranked.Items, tallies, teams, current.Settings)
	return ranked, nil
}

// resultsEntries adds to each row what is so of its agent now. cooldowns gives their ends by team.
func resultsEntries(
	tx *store.Tx,
	ranked rankedResults,
	period fleet.Period,
	cooldowns map[int64]*time.Time,
) ([]ResultsEntry, error) {
	agents, err := tx.Agents().Roster()
	if err != nil {
		return nil, err
	}
	changes, err := tx.Exams().VersionChanges(period)
	if err != nil {
		return nil, err
	}
	proposed, err := tx.Approvals().AgentsWithPending(approval.Prune)
	if err != nil {
		return nil, err
	}
	entries := make([]ResultsEntry, len(ranked.Items))
	byName := map[string]*ResultsEntry{}
	for i, row := range ranked.Items {
		entries[i] = ResultsEntry{ResultsRow: row, place: i}
		byName[row.Agent] = &entries[i]
	}
	for _, agent := range agents {
		if entry := byName[agent.Name]; entry != nil {
			entry.AgentStatus = agent.Status
			entry.PruneWaiting = slices.Contains(proposed, agent.ID)
			entry.CooldownUntil = cooldowns[agent.TeamID]
			entry.NewVersionAt = changes[agent.ID]
		}
	}
	for _, found := range ranked.Substitutions {
		if byName[found.Agent].AgentStatus == fleet.Active && byName[found.Cheaper].AgentStatus == fleet.Active {
			byName[found.Agent].NoBetter = &found
		}
	}
	return entries, nil
}

// optionalResults are the columns that an agent may not have reported.
var optionalResults = map[string]func(ResultsEntry) *float64{
	"cost":             func(e ResultsEntry) *float64 { return e.MeanCostUSD },
	"cost_per_success": func(e ResultsEntry) *float64 { return e.CostPerSuccessUSD },
	"latency":          func(e ResultsEntry) *float64 { return e.MeanLatencyMS },
}

// sortResults puts unknown figures last in either direction, so that they never read as the cheapest or the dearest.
func sortResults(entries []ResultsEntry, key string) error {
	orders := listing.Orders[ResultsEntry]{
		"rank":     func(a, b ResultsEntry) int { return cmp.Compare(a.place, b.place) },
		"name":     func(a, b ResultsEntry) int { return cmp.Compare(a.Agent, b.Agent) },
		"success":  func(a, b ResultsEntry) int { return cmp.Compare(a.SuccessRate, b.SuccessRate) },
		"episodes": func(a, b ResultsEntry) int { return cmp.Compare(a.Episodes, b.Episodes) },
	}
	for name, figure := range optionalResults {
		orders[name] = func(a, b ResultsEntry) int {
			if figure(a) != nil && figure(b) != nil || strings.HasPrefix(key, "-") {
				return listing.CompareKnown(figure(a), figure(b))
			}
			return listing.CompareKnown(figure(b), figure(a))
		}
	}
	return orders.Sort(entries, key)
}

func statusesByName(agents []fleet.Agent) map[string]fleet.Status {
	statuses := make(map[string]fleet.Status, len(agents))
	for _, agent := range agents {
		statuses[agent.Name] = agent.Status
	}
	return statuses
}
