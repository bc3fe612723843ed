package retire

import (
	"context"
	"fmt"
	"strings"

	"tenure/core/base"

	"github.com/riverqueue/river"
	"golang.org/x/sync/errgroup"

	"tenure/core/rules/approval"
	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/core/rules/policy"
	"tenure/core/rules/pruning"
	"tenure/core/rules/stats"
	"tenure/store"
)

const (
	pruningService = "Pruning service"
	// A small fleet's teams are scanned in turn, so that its requests open in their order. A large one's go a few at a time.
	teamsPerScanner = 10
	maxScanners     = 3
)

// Pruning finds the agents that should go. It only ever proposes: a person retires.
type Pruning struct {
	db      *store.DB
	reports *base.ReportCache
}

// NewPruning returns the service over a database.
func NewPruning(db *store.DB, reports *base.ReportCache) Pruning {
	return Pruning{db: db, reports: reports}
}

// Scan assesses every active agent, and opens a request for each that should go.
// It first looks for outages, whose agents it holds back.
// Each team has a transaction of its own, so a scan never holds up the whole fleet.
func (s Pruning) Scan(ctx context.Context, actor auth.Actor) error {
	teams, err := base.Write(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) ([]fleet.Team, error) {
		if err := tx.Teams().LockOrgChart(); err != nil {
			return nil, err
		}
		current, err := tx.Policies().Current()
		if err != nil {
			return nil, err
		}
		if err := suggestOutages(tx, current.Settings); err != nil {
			return nil, err
		}
		if err := base.ExpireOverdue(tx); err != nil {
			return nil, err
		}
		return tx.Teams().All()
	})
	if err != nil {
		return err
	}
	var scans errgroup.Group // a team that fails keeps no other from its turn
	scans.SetLimit(min(1+len(teams)/teamsPerScanner, maxScanners))
	for _, team := range teams {
		scans.Go(func() error {
			return s.db.Write(ctx, actor.Workspace, func(tx *store.Tx) error { return scanTeam(tx, team.ID) })
		})
	}
	return scans.Wait()
}

func scanTeam(tx *store.Tx, teamID int64) error {
	if err := tx.Teams().Lock(teamID); err != nil {
		return err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return err
	}
	assessments, err := refreshFindings(tx, teamID, current)
	if err != nil {
		return err
	}
	return propose(tx, teamID, assessments, current)
}

// refreshFindings assesses a locked team and stores what it finds.
func refreshFindings(tx *store.Tx, teamID int64, current policy.Policy) ([]pruning.Assessment, error) {
	assessments, err := assessTeam(tx, teamID, nil, "", current.Settings)
	if err != nil {
		return nil, err
	}
	return assessments, tx.Pruning().Save(assessments, current.Version)
}

// assessTeam judges a team's active agents. A suspended candidate, whom a person wants retired, is judged with them.
// successor may name the teammate that would take the candidate's work.
func assessTeam(
	tx *store.Tx, teamID int64, candidate *fleet.Agent, successor string, settings policy.Settings,
) ([]pruning.Assessment, error) {
	team, err := tx.Teams().ByID(teamID)
	if err != nil {
		return nil, err
	}
	evidence, err := tx.Pruning().Evidence(team, settings.PruningWindowDays)
	if err != nil {
		return nil, err
	}
	for i, agent := range evidence.Agents {
		if candidate != nil && agent.ID == candidate.ID && agent.Status == fleet.Suspended {
			evidence.Agents[i].Status = fleet.Active
		}
	}
	if successor != "" {
		evidence.Successors = map[int64]string{candidate.ID: successor}
	}
	return pruning.Assess(evidence, settings, tx.Now, tx.Workspace.Zone()), nil
}

// propose brings a team's open requests in line with its assessments, so that it has one proposal at a time.
// A request that is only held up for the moment, as by a running task or a suspension, stays open with its comments.
func propose(tx *store.Tx, teamID int64, assessments []pruning.Assessment, current policy.Policy) error {
	service := auth.Service(tx.Workspace, pruningService)
	byAgent := map[int64]*pruning.Assessment{}
	var chosen *pruning.Assessment
	for i := range assessments {
		byAgent[assessments[i].AgentID] = &assessments[i]
		if assessments[i].Recommendation == pruning.Prune {
			chosen = &assessments[i]
		}
	}
	members, err := tx.Agents().InTeam(teamID)
	if err != nil {
		return err
	}
	pending, err := tx.Approvals().LockPending(fleet.AgentIDs(members), approval.Prune)
	if err != nil {
		return err
	}
	stillOpen := false
	for _, request := range pending {
		fresh := byAgent[*request.AgentID]
		holds := fresh == nil || fresh == chosen ||
			(chosen == nil && stats.AtLeast(fresh.Score, current.PruneThreshold) && !fresh.Handover.LowersQuality)
		if holds || request.Evidence.Prune.Origin == pruning.FromPerson {
			stillOpen = true
		} else if err := base.Supersede(tx, service, &request, "a later scan no longer proposes it. "+fresh.Reason); err != nil {
			return err
		}
	}
	if chosen != nil && !stillOpen {
		_, err = openPrune(tx, service, current, chosen, pruning.FromScan, chosen.Reason)
	}
	return err
}

func openPrune(
	tx *store.Tx, actor auth.Actor, current policy.Policy, found *pruning.Assessment, origin pruning.Origin, description string,
) (approval.Approval, error) {
	failures, err := tx.Episodes().List(fleet.EpisodeFilter{Agent: found.Agent, Outcome: fleet.Failed}, listing.Request{Limit: 5})
	if err != nil {
		return approval.Approval{}, err
	}
	assessment := *found
	if err := noteClaims(tx, &assessment, current.Settings); err != nil {
		return approval.Approval{}, err
	}
	title := found.Title()
	if origin == pruning.FromPerson {
		firstLine, _, _ := strings.Cut(description, "\n")
		title = fmt.Sprintf("Retire %s (%s)", found.Agent, strings.TrimSuffix(base.Excerpt(firstLine), "."))
	}
	return base.OpenRequest(tx, actor, current, approval.Approval{
		ActionType:  approval.Prune,
		AgentID:     &found.AgentID,
		RiskLevel:   approval.MediumRisk,
		Title:       title,
		Description: strings.TrimSpace(description + " " + assessment.ClaimsCaveat()),
		Evidence: &approval.Case{
			Prune: &approval.PruneCase{Origin: origin, Assessment: assessment, RecentFailures: failures.Items},
		},
	})
}

// Recommendations is a page of what the last scan found, with the count of each kind among all that match.
type Recommendations struct {
	listing.Page[pruning.Finding]
	Counts map[pruning.Recommendation]int `json:"counts"`
}

// Findings lists what the last scan found, for one team or, if that is empty, for all. Retained agents come last.
func (s Pruning) Findings(ctx context.Context, actor auth.Actor, team string, page listing.Request) (Recommendations, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (found Recommendations, err error) {
		if team != "" {
			if _, err := tx.Teams().Get(team); err != nil {
				return found, err
			}
		}
		all, err := tx.Pruning().Advice(team)
		if err != nil {
			return found, err
		}
		found.Counts = map[pruning.Recommendation]int{pruning.Prune: 0, pruning.Monitor: 0, pruning.Retain: 0}
		for _, advice := range all {
			found.Counts[advice.Recommendation]++
		}
		shown, err := listing.Slice(all, page)
		if err != nil {
			return found, err
		}
		found.Total = shown.Total
		found.NextCursor = shown.NextCursor
		found.Items, err = tx.Pruning().Findings(shown.Items)
		return found, err
	})
}

// Assess judges one agent as a scan would now, and stores nothing.
func (s Pruning) Assess(ctx context.Context, actor auth.Actor, name string) (pruning.Assessment, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (pruning.Assessment, error) {
		agent, err := tx.Agents().Get(name)
		if err != nil {
			return pruning.Assessment{}, err
		}
		found, current, err := assessAgent(tx, agent, "")
		if err != nil || found == nil {
			return pruning.Assessment{}, err
		}
		err = noteClaims(tx, found, current.Settings)
		return *found, err
	})
}

func assessAgent(tx *store.Tx, agent fleet.Agent, successor string) (*pruning.Assessment, policy.Policy, error) {
	current, err := tx.Policies().Current()
	if err != nil {
		return nil, current, err
	}
	if agent.Status == fleet.Retired {
		return nil, current, fault.New(fault.Conflict, "%s is already retired", agent.Name)
	}
	assessments, err := assessTeam(tx, agent.TeamID, &agent, successor, current.Settings)
	if err != nil {
		return nil, policy.Policy{}, err
	}
	return pruning.Find(assessments, agent), current, nil
}

// pruningScan is the hourly job.
type pruningScan struct{}

func (pruningScan) Kind() string { return "pruning_scan" }

func (s Pruning) scanEverywhere(ctx context.Context, _ *river.Job[pruningScan]) error {
	return base.EachAwakeWorkspace(ctx, s.db, pruningService, func(actor auth.Actor) error { return s.Scan(ctx, actor) })
}
