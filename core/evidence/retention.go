package evidence

import (
	"context"
	"fmt"
	"time"

	"tenure/core/base"

	"github.com/riverqueue/river"

	"tenure/core/rules/auth"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/stats"
	"tenure/store"
)

const (
	retentionName = "Retention"
	// purgeQueue takes one workspace at a time, and keeps no other job waiting.
	purgeQueue   = "purges"
	purgeTimeout = 12 * time.Hour
	// purgeBatchTimeout allows for summing a very busy day again.
	purgeBatchTimeout = time.Minute
)

// Retention purges old episodes or their text, and erases one text on demand.
type Retention struct{ db *store.DB }

// NewRetention returns the service over a database.
func NewRetention(db *store.DB) Retention {
	return Retention{db: db}
}

// RetentionPatch changes the settings that are not nil.
type RetentionPatch struct {
	TextDays    *int  `json:"text_days,omitempty" form:"text_days"`
	EpisodeDays *int  `json:"episode_days,omitempty" form:"episode_days"`
	MaskSecrets *bool `json:"mask_secrets,omitempty" form:"mask_secrets"`
}

func (p RetentionPatch) apply(retention fleet.Retention) fleet.Retention {
	base.SetIfGiven(&retention.TextDays, p.TextDays)
	base.SetIfGiven(&retention.EpisodeDays, p.EpisodeDays)
	base.SetIfGiven(&retention.MaskSecrets, p.MaskSecrets)
	return retention
}

// Get returns how long the workspace keeps its episodes.
func (s Retention) Get(ctx context.Context, actor auth.Actor) (fleet.Retention, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (fleet.Retention, error) { return tx.Retention().Get() })
}

// Set changes the periods. Nothing goes until the next purge, and one that is running follows them from its next batch.
func (s Retention) Set(ctx context.Context, actor auth.Actor, patch RetentionPatch) (fleet.Retention, error) {
	return base.Write(ctx, s.db, actor, auth.Administer, func(tx *store.Tx) (fleet.Retention, error) {
		before, err := tx.Retention().Lock()
		if err != nil {
			return before, err
		}
		after := patch.apply(before)
		if err := after.Validate(); err != nil {
			return after, err
		}
		if after == before {
			return after, nil
		}
		if err := tx.Retention().Set(after); err != nil {
			return after, err
		}
		entry := base.ChangeEntry("retention", "", before, after)
		entry.Summary = fmt.Sprintf(
			"Set retention: text is kept %s, and episodes %s", period(after.TextDays), period(after.EpisodeDays),
		)
		if !after.MaskSecrets {
			entry.Summary += "; secrets are not masked"
		}
		return after, tx.Audit().Append(actor, entry)
	})
}

func period(days int) string {
	if days == 0 {
		return "for good"
	}
	return "for " + stats.Plural(days, "day")
}

var errKeepsAll = fault.New(fault.Conflict, "the workspace keeps everything for good, so there is nothing to purge")

// PurgeSoon queues the purge that would otherwise wait for its day.
func (s Retention) PurgeSoon(ctx context.Context, actor auth.Actor) (fleet.Retention, error) {
	return base.Write(ctx, s.db, actor, auth.Administer, func(tx *store.Tx) (fleet.Retention, error) {
		periods, err := tx.Retention().Get()
		if err != nil {
			return periods, err
		}
		if periods.TextDays+periods.EpisodeDays == 0 {
			return periods, errKeepsAll
		}
		if err := tx.Enqueue(purgeJob{Workspace: tx.Workspace.ID}, nil); err != nil {
			return periods, err
		}
		return periods, base.Audit(tx, actor, "retention.asked", "Asked for a purge now")
	})
}

type retentionCheck struct{}

func (retentionCheck) Kind() string { return "retention_check" }

func (s Retention) queueEverywhere(ctx context.Context, _ *river.Job[retentionCheck]) error {
	return base.EachWorkspace(ctx, s.db, retentionName, func(actor auth.Actor) error {
		return s.db.Write(ctx, actor.Workspace, func(tx *store.Tx) error {
			periods, err := tx.Retention().Get()
			if err != nil || periods.TextDays+periods.EpisodeDays == 0 {
				return err
			}
			return tx.Enqueue(purgeJob{Workspace: tx.Workspace.ID}, nil)
		})
	})
}

type purgeJob struct {
	Workspace int64 `json:"workspace"`
}

func (purgeJob) Kind() string { return "purge" }

func (purgeJob) InsertOpts() river.InsertOpts {
	return river.InsertOpts{
		Queue:       purgeQueue,
		MaxAttempts: 5,
		UniqueOpts:  river.UniqueOpts{ByArgs: true, ByState: base.UnfinishedJobStates},
	}
}

type purgeWorker struct {
	river.WorkerDefaults[purgeJob]
	retention Retention
}

func (*purgeWorker) Timeout(*river.Job[purgeJob]) time.Duration { return purgeTimeout }

func (w *purgeWorker) Work(ctx context.Context, job *river.Job[purgeJob]) error {
	workspace, err := base.WorkspaceOfJob(ctx, w.retention.db, job.Args.Workspace)
	if fault.Is(err, fault.NotFound) { // it was deleted, with its episodes
		return nil
	}
	if err != nil {
		return err
	}
	return w.retention.Purge(ctx, auth.Service(workspace, retentionName))
}

// Purge removes what is past the workspace's periods, in batches that each leave the summaries right.
func (s Retention) Purge(ctx context.Context, actor auth.Actor) error {
	agents, err := base.ReadIf(ctx, s.db, actor, auth.Operate, func(tx *store.Tx) ([]fleet.Agent, error) {
		return tx.Agents().All()
	})
	if err != nil {
		return err
	}
	for i := range agents {
		if err := s.purgeAgent(ctx, actor.Workspace, agents[i].Name); err != nil {
			return err
		}
	}
	return s.db.Write(ctx, actor.Workspace, func(tx *store.Tx) error {
		if _, err := tx.Retention().Lock(); err != nil {
			return err
		}
		purged, err := tx.Retention().EndPurge()
		if err != nil || purged == (fleet.Purged{}) {
			return err
		}
		return tx.Audit().Append(actor, auth.AuditEntry{
			Action:  "retention.purged",
			Details: purged,
			Summary: fmt.Sprintf(
				"Purged %s, and the text of %s", stats.Plural(purged.Episodes, "episode"), stats.Plural(purged.Texts, "other"),
			),
		})
	})
}

// purgeBatch purges an agent's episodes beyond last, and returns those that it looked at.
type purgeBatch func(tx *store.Tx, agentID int64, periods fleet.Retention, last store.Aged) ([]store.Aged, error)

func (s Retention) purgeAgent(ctx context.Context, workspace auth.Workspace, name string) error {
	for _, purge := range []purgeBatch{purgeEpisodes, purgeText} {
		for last := (store.Aged{}); ; {
			seen, err := s.purgeOnce(ctx, workspace, name, purge, last)
			if err != nil {
				return err
			}
			if len(seen) < BatchRows {
				break
			}
			last = seen[len(seen)-1]
		}
	}
	return nil
}

func (s Retention) purgeOnce(
	ctx context.Context, workspace auth.Workspace, name string, purge purgeBatch, last store.Aged,
) ([]store.Aged, error) {
	ctx, cancel := context.WithTimeout(ctx, purgeBatchTimeout)
	defer cancel()
	return base.InTransaction(ctx, s.db.Write, workspace, func(tx *store.Tx) ([]store.Aged, error) {
		periods, err := tx.Retention().Lock()
		if err != nil {
			return nil, err
		}
		agents, err := tx.Agents().LockNamed([]string{name})
		if err != nil || len(agents) == 0 { // one that was renamed waits for the next purge
			return nil, err
		}
		return purge(tx, agents[0].ID, periods, last)
	})
}

// firstKept is the oldest day that a period keeps, and the moment at which it starts.
func firstKept(tx *store.Tx, days int) (date, start time.Time) {
	date = tx.Today().AddDate(0, 0, -days)
	return date, fleet.StartOf(date, tx.Workspace.Zone())
}

func purgeEpisodes(tx *store.Tx, agentID int64, periods fleet.Retention, last store.Aged) ([]store.Aged, error) {
	if periods.EpisodeDays == 0 {
		return nil, nil
	}
	date, start := firstKept(tx, periods.EpisodeDays)
	if err := tx.Calls().PurgeMarksBefore(agentID, start); err != nil {
		return nil, err
	}
	old, err := tx.Retention().Older(agentID, start, last, BatchRows)
	if err != nil || len(old) == 0 {
		return nil, err
	}
	current, err := tx.Policies().Current()
	if err != nil {
		return nil, err
	}
	return old, tx.Retention().PurgeEpisodes(agentID, old, current.Settings, date)
}

// purgeText also takes the text of the episodes that have outlived their own period because a verdict reads them.
func purgeText(tx *store.Tx, agentID int64, periods fleet.Retention, last store.Aged) ([]store.Aged, error) {
	days := periods.TextDays
	if days == 0 || (periods.EpisodeDays != 0 && periods.EpisodeDays < days) {
		days = periods.EpisodeDays
	}
	if days == 0 {
		return nil, nil
	}
	_, start := firstKept(tx, days)
	if err := tx.Calls().PurgeBefore(agentID, start); err != nil {
		return nil, err
	}
	old, err := tx.Retention().Older(agentID, start, last, BatchRows)
	if err != nil || len(old) == 0 {
		return nil, err
	}
	return old, tx.Retention().PurgeText(old)
}

// explainMissing tells of an episode that was purged, in place of one that was never there.
func explainMissing(tx *store.Tx, agent, id string, missing error) error {
	at, err := tx.Retention().TimeOfPurged(agent, id)
	if err != nil {
		return err
	}
	if at == nil {
		return fault.New(fault.NotFound, "%s; an import that is undone takes its episodes along", missing)
	}
	day := at.In(tx.Workspace.Zone()).Format("2 Jan 2006")
	return fault.New(fault.Gone, "this episode, of %s, was purged under the workspace's retention setting", day)
}
