package sleep

import (
	"fmt"
	"math"
	"slices"

	"tenure/core/base"
	"tenure/core/evidence"
	"tenure/core/roster"

	"tenure/core/formats/snapshot"
	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/budget"
	"tenure/core/rules/fleet"
	"tenure/core/rules/routing"
	"tenure/core/rules/stats"
	"tenure/store"
)

// namesInWarning bounds the agents that one warning names.
const namesInWarning = 5

// restoring adds to a workspace what it lacks of a snapshot. It changes no team, agent, episode or price that is there.
type restoring struct {
	tx       *store.Tx
	actor    auth.Actor
	outbound *outbound.Client
	contents snapshot.Contents
	// present are the agents that were there before, and added those that were not.
	present, added []fleet.Agent
	trusted        bool
	// reopened names the retired teams that an added agent has brought back.
	reopened []string
	Woken
}

func (r *restoring) restore(checksum string) (err error) {
	if _, err := base.LockFleet(r.tx); err != nil {
		return err
	}
	if r.present, err = r.tx.Agents().All(); err != nil {
		return err
	}
	steps := []func() error{
		r.decideTrust,
		r.addTeams,
		r.addDomains,
		r.addPrices,
		r.addAgents,
		r.addEpisodes,
		r.addCompliance,
		r.addSpend,
		r.addAdapters,
		r.askForLevels,
		r.compareStandings,
	}
	own, err := r.tx.Snapshots().IsOwn(checksum)
	if err != nil {
		return err
	}
	if own { // another workspace's keys mean nothing here
		steps = slices.Insert(steps, 0, r.follow)
	}
	for i := range steps {
		if err := steps[i](); err != nil {
			return err
		}
	}
	return nil
}

func (r *restoring) follow() (err error) {
	since := snapshot.Since{Teams: map[int64]string{}, Agents: map[int64]string{}}
	if since.UndoneImports, err = r.tx.Snapshots().UndoneImports(); err != nil {
		return err
	}
	teams, err := r.tx.Teams().All()
	if err != nil {
		return err
	}
	for _, team := range teams {
		since.Teams[team.ID] = team.Name
	}
	for _, agent := range r.present {
		since.Agents[agent.ID] = agent.Name
	}
	r.contents.Follow(since)
	return nil
}

// warnAbout adds a warning about some agents, if there are any.
func (r *restoring) warnAbout(names []string, warning string) {
	if len(names) == 0 {
		return
	}
	r.Warnings = append(r.Warnings, warning+": "+stats.FirstFew(names, namesInWarning)+".")
}

// addTeams gives a team whose coordinate is taken a free one.
func (r *restoring) addTeams() error {
	teams, err := r.tx.Teams().All()
	if err != nil {
		return err
	}
	names := map[string]bool{}
	taken := map[fleet.Coordinate]bool{}
	for _, team := range teams {
		names[team.Name] = true
		taken[team.Coordinate] = true
	}
	for _, team := range r.contents.Teams {
		if names[team.Name] {
			continue
		}
		patch := roster.TeamPatch{
			MonthlyBudgetUSD: team.MonthlyBudgetUSD,
			DailyBudgetUSD:   team.DailyBudgetUSD,
			TaskBudgetUSD:    team.TaskBudgetUSD,
			AtCap:            &team.AtCap,
		}
		if !taken[team.Coordinate] {
			patch.Coordinate = new(string(team.Coordinate))
		}
		saved, err := roster.SaveTeam(r.tx, r.actor, base.CreateOnly, team.Name, patch)
		if err != nil {
			return err
		}
		if team.RetiredAt != nil {
			saved.RetiredAt = team.RetiredAt
			if _, err := r.tx.Teams().Save(saved); err != nil {
				return err
			}
		}
		names[saved.Name] = true
		taken[saved.Coordinate] = true
	}
	return nil
}

func (r *restoring) addDomains() error {
	var missing []routing.Domain
	for _, domain := range r.contents.Domains {
		own, err := r.tx.Domains().OwnLength(domain.Name)
		if err != nil {
			return err
		}
		if own == nil {
			missing = append(
				missing,
				routing.Domain{Name: domain.Name, Length: domain.Length, SetBy: "a snapshot", SetAt: &r.tx.Now},
			)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	recount, err := evidence.SetLengths(r.tx, r.actor, missing)
	if err != nil {
		return err
	}
	_, _, err = recount.Step(r.tx) // in a small workspace, that is all of it
	return err
}

// addPrices leaves alone a model that has any price.
func (r *restoring) addPrices() error {
	prices, err := r.tx.Prices().All()
	if err != nil {
		return err
	}
	priced := budget.NewPriceList(prices)
	added := 0
	for _, tariff := range r.contents.Prices {
		if priced[tariff.Model] != nil {
			continue
		}
		if _, err := r.tx.Prices().Set(tariff, r.actor.Name); err != nil {
			return err
		}
		added++
	}
	if added == 0 {
		return nil
	}
	if err := base.Audit(r.tx, r.actor, "price.set", "Set "+stats.Plural(added, "price")+" from a snapshot"); err != nil {
		return err
	}
	reprice, err := base.Begin(r.tx, &evidence.Reprice{Cause: "A snapshot's prices"})
	if err != nil {
		return err
	}
	_, _, err = reprice.Step(r.tx)
	return err
}

func (r *restoring) addCompliance() error {
	return r.tx.Snapshots().RestoreCompliance(fleet.AgentIDs(r.added), r.contents.Compliance)
}

func (r *restoring) addSpend() error {
	return r.tx.Snapshots().RestoreSpend(fleet.AgentIDs(r.added), r.contents.Spend)
}

// addAdapters adopts again the adapters among the added agents. Adoption is a reviewer's decision, so it takes a trusted snapshot.
func (r *restoring) addAdapters() error {
	var unadopted []string
	for _, adapter := range r.contents.Adapters {
		if !slices.ContainsFunc(r.added, func(agent fleet.Agent) bool { return agent.Name == adapter.Agent }) {
			continue
		}
		if !r.trusted {
			unadopted = append(unadopted, adapter.Agent)
			continue
		}
		if err := r.tx.Snapshots().RestoreAdapter(adapter, r.actor.Name); err != nil {
			return err
		}
		summary := fmt.Sprintf("Restored %s from a snapshot as the adopted adapter for %s", adapter.Agent, adapter.Domain)
		if err := base.Audit(r.tx, r.actor, "adapter.restored", summary); err != nil {
			return err
		}
	}
	r.warnAbout(unadopted, "Added as plain agents, since only a reviewer can adopt an adapter")
	return nil
}

// compareStandings checks those of the added agents, which have no episodes but the snapshot's.
func (r *restoring) compareStandings() error {
	was := map[[2]string]float64{}
	for _, standing := range r.contents.Standings {
		was[[2]string{standing.Agent, standing.TaskType}] = standing.Standing
	}
	standings, err := r.tx.Standings().Of(fleet.AgentIDs(r.added))
	if err != nil {
		return err
	}
	var differing []string
	for _, is := range standings {
		if math.Abs(is.Standing-was[[2]string{is.Agent, is.TaskType}]) > stats.Tolerance {
			differing = append(differing, is.Agent)
		}
	}
	r.warnAbout(
		slices.Compact(differing), "This workspace's policy or task type lengths give other standings than the snapshot's to",
	)
	return nil
}
