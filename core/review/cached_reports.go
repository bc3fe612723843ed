package review

import (
	"context"
	"errors"
	"slices"
	"time"

	"tenure/core/base"
	"tenure/core/dispatch"
	"tenure/core/levels"
	"tenure/core/retire"

	"github.com/riverqueue/river"

	"tenure/core/rules/auth"
	"tenure/core/rules/policy"
	"tenure/store"
)

const (
	// These keep a report under a minute old, unless the server is too busy for that.
	cachePeriod  = 10 * time.Second
	cacheRenewal = 35 * time.Second
	// The job also keeps up a few of the reports that readers have asked for lately.
	maxAskedReports = 6
	askedReportLife = time.Hour
	// unsummedShare sets how much of an agent's record an exam may have to read, as a part of a large workspace: 2,000 episodes.
	unsummedShare = 50
)

type reportMaker func(
	ctx context.Context, cache *base.ReportCache, workspace auth.Workspace, key store.CacheKey, asked bool,
) ([]byte, error)

var (
	reportMakers = map[string]reportMaker{
		levels.CachedReadiness.Name: levels.CachedReadiness.Make,
		cachedResults.Name:          cachedResults.Make,
		dispatch.CachedSpend.Name:   dispatch.CachedSpend.Make,
		retire.CachedMonths.Name:    retire.CachedMonths.Make,
		cachedOverview.Name:         cachedOverview.Make,
		cachedWeek.Name:             cachedWeek.Make,
	}
	// usualReports are what pages show before any filter is set.
	usualReports = []store.CacheKey{
		levels.CachedReadiness.Key(struct{}{}),
		cachedResults.Key(resultsFilter{}),
		dispatch.CachedSpend.Key(""),
		retire.CachedMonths.Key(struct{}{}),
	}
)

// CachedReports keeps ready what a large workspace is too slow to work out for each reader.
type CachedReports struct {
	db      *store.DB
	reports *base.ReportCache
}

// NewCachedReports returns the service over a database.
func NewCachedReports(db *store.DB, reports *base.ReportCache) CachedReports {
	return CachedReports{db: db, reports: reports}
}

type cacheRenewing struct{}

func (cacheRenewing) Kind() string { return "overview_renewing" }

func (s CachedReports) renewEverywhere(ctx context.Context, _ *river.Job[cacheRenewing]) error {
	return base.EachWorkspace(ctx, s.db, "Cached reports", func(actor auth.Actor) error { return s.Renew(ctx, actor) })
}

// Renew brings up to date a workspace's cached reports, and the sums of its agents' long records.
func (s CachedReports) Renew(ctx context.Context, actor auth.Actor) error {
	due, err := base.Write(ctx, s.db, actor, auth.Operate, s.due)
	for _, key := range due {
		if maker := reportMakers[key.Name]; maker != nil { // another release may have left a key
			_, failure := maker(ctx, s.reports, actor.Workspace, key, false)
			err = errors.Join(err, failure)
		}
	}
	return errors.Join(err, s.sumRecords(ctx, actor))
}

func (s CachedReports) due(tx *store.Tx) (due []store.CacheKey, err error) {
	state, large, err := s.reports.FleetState(tx)
	if err != nil || !large {
		return nil, err
	}
	asked, err := tx.CachedReports().Wanted(tx.Now.Add(-askedReportLife), maxAskedReports, usualReports)
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Concat(usualReports, asked) {
		if fresh, err := tx.CachedReports().Confirm(key, state, tx.Now.Add(-cacheRenewal)); err != nil {
			return nil, err
		} else if !fresh {
			due = append(due, key)
		}
	}
	return due, nil
}

func (s CachedReports) sumRecords(ctx context.Context, actor auth.Actor) error {
	ctx, cancel := context.WithTimeout(ctx, base.BulkTimeout)
	defer cancel()
	summed, err := base.Read(ctx, s.db, actor, func(tx *store.Tx) ([]store.RecordSums, error) {
		current, err := tx.Policies().Current()
		if err != nil {
			return nil, err
		}
		return longRecords(tx, s.reports.LargeWorkspace()/unsummedShare, current.Settings)
	})
	if err != nil {
		return err
	}
	for i := range summed {
		err := s.db.Write(ctx, actor.Workspace, func(tx *store.Tx) error {
			return tx.Assurance().Keep(summed[i])
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func longRecords(tx *store.Tx, unsummed int, settings policy.Settings) (summed []store.RecordSums, err error) {
	for _, level := range settings.AssuredLevels {
		behind, err := tx.Assurance().Behind(level, max(1, unsummed))
		if err != nil {
			return nil, err
		}
		for _, agentID := range behind {
			sums, err := tx.Assurance().Sums(agentID, level, settings)
			if err != nil {
				return nil, err
			}
			summed = append(summed, sums)
		}
	}
	return summed, nil
}
