package core

import (
	"context"
	"errors"
	"sync"
	"time"

	"tenure/core/auth"
	"tenure/store"
)

// A worker holds a run, a task or an import by a lease, so that another can go on within seconds when a server is killed.
const (
	// leaseLength is how long work waits for a worker that has gone silent.
	leaseLength = 5 * time.Second
	renewEvery  = time.Second
)

// errLeaseLost stops a worker whose work was cancelled, or may have gone to another worker.
var errLeaseLost = errors.New("the worker no longer holds its lease")

// stillHeld turns the result of a renewal into an error.
func stillHeld(held bool, err error) error {
	if err == nil && !held {
		return errLeaseLost
	}
	return err
}

// hold renews a lease until stop is called. The context ends before a lease that it could not renew does, and stop then says so.
func (s service) hold(ctx context.Context, workspace auth.Workspace, renew func(*store.Tx) error) (held context.Context, stop func() error) {
	held, cancel := context.WithCancelCause(ctx)
	const safeFor = leaseLength - renewEvery/2
	lapse := time.AfterFunc(safeFor, func() { cancel(errLeaseLost) })
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-held.Done():
				return
			case asked := <-time.After(renewEvery):
				if err := s.db.Heartbeat().Write(held, workspace, renew); err == nil {
					lapse.Reset(time.Until(asked.Add(safeFor)))
				} else if errors.Is(err, errLeaseLost) {
					cancel(err)
				}
			}
		}
	})
	return held, func() error {
		lost := context.Cause(held)
		cancel(nil)
		renewing.Wait()
		lapse.Stop()
		return lost
	}
}
