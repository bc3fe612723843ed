package base

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"golang.org/x/sync/singleflight"

	"tenure/core/rules/auth"
	"tenure/store"
)

const (
	// largeWorkspace is the number of episodes past which a job keeps the cached reports ready.
	largeWorkspace = 100_000
	// maxReportAge is how old a cached report may be once episodes have changed. The job renews each in turn, which under
	// heavy ingest takes minutes. A reader who worked one out meanwhile would only slow it further.
	maxReportAge  = 5 * time.Minute
	reportTimeout = 2 * time.Minute
)

// ReportCache is what one server knows of the cached reports.
type ReportCache struct {
	db *store.DB
	// large is the number of episodes past which a workspace's reports are cached.
	large  int
	making singleflight.Group
}

// NewReportCache returns the cache for workspaces of more than some episodes, or of the default number for 0.
func NewReportCache(db *store.DB, large int) *ReportCache {
	return &ReportCache{db: db, large: cmp.Or(large, largeWorkspace)}
}

// LargeWorkspace is the number of episodes past which a workspace's reports are cached.
func (cache *ReportCache) LargeWorkspace() int { return cache.large }

// CachedReport is an answer about a whole fleet, whose cost grows with its episodes.
// Nothing that decides on an agent reads one.
// Both types have to come back whole from JSON.
type CachedReport[Params, Answer any] struct {
	Name string
	Work func(*store.Tx, Params) (Answer, error)
}

// AsOf is part of a reply that can come from a cached report.
type AsOf struct {
	Time *time.Time `json:"as_of" doc:"In a large workspace, when the fleet's figures last held, at most five minutes ago; null if they are current"`
}

// Key names the report for some parameters.
func (c CachedReport[Params, Answer]) Key(params Params) store.CacheKey {
	text, _ := json.Marshal(params) // parameters hold only text
	return store.CacheKey{Name: c.Name, Params: string(text)}
}

// Kept returns the stored answer, or nil if there is none that may be shown. large says whether there should be one.
func (c CachedReport[Params, Answer]) Kept(
	cache *ReportCache, tx *store.Tx, params Params,
) (answer *Answer, asOf AsOf, large bool, err error) {
	state, large, err := cache.FleetState(tx)
	if err != nil || !large {
		return nil, asOf, large, err
	}
	found, err := tx.CachedReports().Find(c.Key(params), state, tx.Now.Add(-maxReportAge))
	if err != nil {
		return nil, asOf, large, err
	}
	if found == nil {
		return nil, asOf, large, nil
	}
	if found.Revision != state.Revision {
		asOf.Time = &found.MadeAt
	}
	err = json.Unmarshal(found.Answer, &answer)
	return answer, asOf, large, err
}

// Get answers a reader.
// In a large workspace, readers of an answer that is not there wait for it together, and leave it for the next.
func (c CachedReport[Params, Answer]) Get(
	ctx context.Context, cache *ReportCache, actor auth.Actor, params Params,
) (answer Answer, asOf AsOf, err error) {
	missing, err := Read(ctx, cache.db, actor, func(tx *store.Tx) (bool, error) {
		kept, keptAt, large, err := c.Kept(cache, tx, params)
		if err != nil {
			return false, err
		}
		if kept != nil {
			answer = *kept
			asOf = keptAt
			return false, nil
		}
		if large {
			return true, nil
		}
		answer, err = c.Work(tx, params)
		return false, err
	})
	if err != nil || !missing {
		return answer, asOf, err
	}

	// The work outlives a reader who gives up, since others may be waiting for it.
	key := c.Key(params)
	encoded, err, _ := cache.making.Do(fmt.Sprint(actor.Workspace.ID, key), func() (any, error) {
		return c.Make(context.WithoutCancel(ctx), cache, actor.Workspace, key, true)
	})
	if err != nil {
		return answer, asOf, err
	}
	if err := json.Unmarshal(encoded.([]byte), &answer); err != nil {
		return answer, asOf, err
	}
	return answer, asOf, nil
}

// Make works an answer out and keeps it.
func (c CachedReport[Params, Answer]) Make(
	ctx context.Context, cache *ReportCache, workspace auth.Workspace, key store.CacheKey, asked bool,
) ([]byte, error) {
	var params Params
	if err := json.Unmarshal([]byte(key.Params), &params); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, reportTimeout)
	defer cancel()
	made, err := InTransaction(ctx, cache.db.Read, workspace, func(tx *store.Tx) (made store.CachedReport, err error) {
		made.MadeAt = tx.Now
		if made.FleetState, _, err = cache.FleetState(tx); err != nil {
			return made, err
		}
		answer, err := c.Work(tx, params)
		if err != nil {
			return made, err
		}
		made.Answer, err = json.Marshal(answer)
		return made, err
	})
	if err != nil {
		return nil, err
	}
	return made.Answer, cache.db.Write(ctx, workspace, func(tx *store.Tx) error {
		return tx.CachedReports().Keep(key, made, asked)
	})
}

// FleetState says whether cached answers still hold, and whether the workspace is large enough to have any.
func (cache *ReportCache) FleetState(tx *store.Tx) (state store.FleetState, large bool, err error) {
	state, episodes, err := tx.CachedReports().State()
	return state, episodes > cache.large, err
}
