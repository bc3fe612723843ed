package sleep

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"tenure/core/base"
	"tenure/core/tasks"

	"tenure/core/formats/snapshot"
	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/routing"
	"tenure/core/rules/stats"
	"tenure/store"
)

// Sleep pauses a workspace's director and schedules, and keeps and restores its snapshots.
type Sleep struct {
	db       *store.DB
	outbound *outbound.Client
}

// NewSleep returns the service over a database.
func NewSleep(db *store.DB, client *outbound.Client) Sleep {
	return Sleep{db: db, outbound: client}
}

// State says whether a workspace sleeps, and what it could wake from.
type State struct {
	AsleepSince *time.Time          `json:"asleep_since" doc:"Null while it is awake"`
	LastWoke    time.Time           `json:"last_woke_at" doc:"Its creation, if it has never slept"`
	Snapshots   []snapshot.Snapshot `json:"snapshots" doc:"The newest five, newest first"`
}

// State returns the workspace's state and snapshots.
func (s Sleep) State(ctx context.Context, actor auth.Actor) (State, error) {
	return base.Read(ctx, s.db, actor, sleepState)
}

func sleepState(tx *store.Tx) (state State, err error) {
	workspace, err := tx.Workspaces().Get(tx.Workspace.ID)
	if err != nil {
		return state, err
	}
	state.AsleepSince = workspace.AsleepSince
	state.LastWoke, err = tx.Snapshots().LastWoke()
	if err != nil {
		return state, err
	}
	state.Snapshots, err = tx.Snapshots().Kept()
	return state, err
}

// File returns a stored snapshot's file.
func (s Sleep) File(ctx context.Context, actor auth.Actor, id int64) ([]byte, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) ([]byte, error) { return tx.Snapshots().File(id) })
}

// Slept is a workspace that has gone to sleep.
type Slept struct {
	Snapshot *snapshot.Snapshot `json:"snapshot,omitempty" doc:"Left out if it would be over the limit"`
	Warnings []string           `json:"warnings"`
}

// Sleep pauses the workspace and then stores a snapshot. One that is asleep already gets a fresh snapshot.
// The pause commits first, and the snapshot is read without locks, so ingest goes on.
func (s Sleep) Sleep(ctx context.Context, actor auth.Actor) (Slept, error) {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	err := base.Do(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) error {
		wasAwake, err := tx.Snapshots().FallAsleep()
		if err != nil {
			return err
		}
		if !wasAwake {
			return nil
		}
		return base.Audit(tx, actor, "workspace.slept", "Put the workspace to sleep")
	})
	if err != nil {
		return Slept{}, err
	}
	taken, err := s.takeSnapshot(ctx, actor)
	if errors.Is(err, snapshot.ErrTooLarge) {
		return Slept{Warnings: []string{fmt.Sprintf("No snapshot was taken: %v.", err)}}, nil
	}
	return Slept{Snapshot: &taken, Warnings: []string{}}, err
}

func (s Sleep) takeSnapshot(ctx context.Context, actor auth.Actor) (taken snapshot.Snapshot, err error) {
	contents, err := base.InTransaction(ctx, s.db.Read, actor.Workspace, snapshotContents)
	if err != nil {
		return taken, err
	}
	file, checksum, err := snapshot.Encode(contents)
	if err != nil {
		return taken, err
	}
	taken = snapshot.Snapshot{Summary: contents.Summary, TakenBy: actor.Name, Checksum: checksum, Bytes: len(file)}
	err = s.db.Write(ctx, actor.Workspace, func(tx *store.Tx) (err error) {
		if taken.ID, err = tx.Snapshots().Add(taken, file); err != nil {
			return err
		}
		summary := fmt.Sprintf("Took snapshot %d, of %s and %s",
			taken.ID, stats.Plural(taken.AgentCount, "agent"), stats.Plural(taken.EpisodeCount, "episode"))
		return base.Audit(tx, actor, "workspace.snapshot_taken", summary)
	})
	return taken, err
}

func snapshotContents(tx *store.Tx) (c snapshot.Contents, err error) {
	current, err := tx.Policies().Current()
	if err != nil {
		return c, err
	}
	if c.Episodes, err = tx.Snapshots().Episodes(current.Settings); err != nil {
		return c, err
	}
	if c.Agents, err = tx.Snapshots().Agents(); err != nil {
		return c, err
	}
	agentIDs := make([]int64, len(c.Agents))
	for i, agent := range c.Agents {
		agentIDs[i] = agent.ID
	}
	if c.Standings, err = tx.Standings().Of(agentIDs); err != nil {
		return c, err
	}
	if c.Compliance, err = tasks.PlanCompliance(tx, current.Director); err != nil {
		return c, err
	}
	c.Spend, err = tx.Snapshots().Spend()
	if err != nil {
		return c, err
	}
	c.Adapters, err = tx.Snapshots().Adapters()
	if err != nil {
		return c, err
	}
	if err := addSettings(tx, &c); err != nil {
		return c, err
	}
	c.Summary, err = summarise(tx, len(c.Agents), len(c.Episodes))
	return c, err
}

// addSettings adds the teams, and what standings and costs are worked out with.
func addSettings(tx *store.Tx, c *snapshot.Contents) error {
	teams, err := tx.Teams().All()
	if err != nil {
		return err
	}
	for _, team := range teams {
		c.Teams = append(c.Teams, snapshot.Team{Key: team.ID, Team: team})
	}
	prices, err := tx.Prices().All()
	if err != nil {
		return err
	}
	for _, price := range prices {
		c.Prices = append(c.Prices, price.Tariff)
	}
	domains, err := tx.Domains().All(0)
	if err != nil {
		return err
	}
	c.Domains = slices.DeleteFunc(domains, func(domain routing.Domain) bool { return domain.SetAt == nil })
	return nil
}

func summarise(tx *store.Tx, agents, episodes int) (snapshot.Summary, error) {
	summary := snapshot.Summary{Workspace: tx.Workspace.Slug, TakenAt: tx.Now, AgentCount: agents, EpisodeCount: episodes}
	state, err := sleepState(tx)
	if err != nil {
		return summary, err
	}
	summary.AwakeSeconds = max(0, cmp.Or(state.AsleepSince, &tx.Now).Sub(state.LastWoke).Seconds())
	summary.Models, err = tx.Snapshots().ModelsSince(state.LastWoke)
	return summary, err
}
