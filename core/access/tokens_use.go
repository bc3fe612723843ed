package access

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"tenure/core/base"

	"golang.org/x/time/rate"

	"tenure/core/rules/fault"
	"tenure/store"
)

// tokenUse is what one server knows of a valid token's recent requests. Losing it loses nothing that matters.
type tokenUse struct {
	allowance *rate.Limiter
	noting    rate.Sometimes
}

// tokenUses holds a *tokenUse for each token's id.
type tokenUses struct{ sync.Map }

// countUse refuses a token that is over its rate. Once a minute it notes the time, apart from the request, which must not wait for a commit.
func (s Tokens) countUse(ctx context.Context, tokenID int64) error {
	found, known := s.uses.Load(tokenID)
	if !known {
		allowance := rate.NewLimiter(rate.Limit(s.rateLimit), s.rateLimit)
		found, _ = s.uses.LoadOrStore(tokenID, &tokenUse{allowance: allowance, noting: rate.Sometimes{Interval: time.Minute}})
	}
	use := found.(*tokenUse)
	use.noting.Do(func() {
		go s.recordUse(context.WithoutCancel(ctx), tokenID)
	})
	if s.rateLimit > 0 && !use.allowance.Allow() {
		return fault.New(fault.Throttled, "this token is over its limit of %d requests a second", s.rateLimit)
	}
	return nil
}

// recordUse only logs a failure, since the next minute tries again.
func (s Tokens) recordUse(ctx context.Context, tokenID int64) {
	err := s.db.Write(ctx, base.NoWorkspace, func(tx *store.Tx) error { return tx.Tokens().NoteUse(tokenID) })
	if err != nil {
		slog.DebugContext(ctx, "a token's use could not be recorded", "error", err)
	}
}
