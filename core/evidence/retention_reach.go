package evidence

import (
	"context"
	"time"

	"tenure/core/base"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/store"
)

// Reach counts what a purge would take now, with the periods changed by the patch. The count of episodes is an upper bound,
// since a purge spares those that a verdict still reads, and takes only their text.
func (s Retention) Reach(ctx context.Context, actor auth.Actor, patch RetentionPatch) (fleet.Purged, error) {
	return base.ReadIf(ctx, s.db, actor, auth.Administer, func(tx *store.Tx) (reach fleet.Purged, err error) {
		periods, err := tx.Retention().Get()
		if err != nil {
			return reach, err
		}
		periods = patch.apply(periods)
		if err := periods.Validate(); err != nil {
			return reach, err
		}
		var episodesBefore, textBefore time.Time // nothing is older than the zero time
		if periods.EpisodeDays > 0 {
			_, episodesBefore = firstKept(tx, periods.EpisodeDays)
		}
		if periods.TextDays > 0 {
			_, textBefore = firstKept(tx, periods.TextDays)
		}
		return tx.Retention().Reach(episodesBefore, textBefore)
	})
}
