// Package store holds Tenure's SQL, a file for each area.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jmoiron/sqlx"
	"github.com/lib/pq"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"golang.org/x/sync/semaphore"

	"tenure/core/rules/auth"
	"tenure/core/rules/policy"
	"tenure/core/rules/share"
)

const (
	maxConnections = 20
	// sharedConnections leaves the rest to the job queue.
	sharedConnections    = maxConnections - 2
	heartbeatConnections = 4
	connectTimeout       = 5 * time.Second
	// DefaultTimeout bounds a transaction whose context has no deadline of its own.
	DefaultTimeout = 10 * time.Second
	maxAttempts    = 4
)

// DB holds the connections to Tenure's database.
type DB struct {
	pool *sqlx.DB
	// shares gives out the pool's connections, so that transactions that wait for a lock cannot take them all.
	shares     *share.Pool[poolUser]
	fastReads  fastReadPool
	heartbeats *sqlx.DB
	// jobs only inserts; the workers have a client of their own.
	jobs *river.Client[*sql.Tx]
	// wakeUps names the queues in which this server has committed a job.
	wakeUps     chan string
	clock       func() time.Time
	asyncCommit bool
	impatient   bool
	// diskFull is set by a write that finds no room, and cleared by CheckDisk.
	diskFull *atomic.Bool
	// rehearsal takes the place of a commit, if it is set.
	rehearsal func(*Tx) error
	// address and password are for Postgres's own programs.
	address, password string
}

// poolUser has a share of the pool. A workspace's reads have their own, since only writes wait for locks.
type poolUser struct {
	workspaceID int64
	reads       bool
}

// Open connects to the database at url.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	pool := openPool(config, maxConnections)
	if err := pool.PingContext(ctx); err != nil {
		pool.Close()
		return nil, fmt.Errorf("connecting to the database: %w", err)
	}
	jobs, err := river.NewClient(riverdatabasesql.New(pool.DB), &river.Config{})
	if err != nil {
		pool.Close()
		return nil, fmt.Errorf("setting up the job queue: %w", err)
	}
	return &DB{
		pool:       pool,
		shares:     share.NewPool[poolUser](sharedConnections),
		fastReads:  openFastReadPool(config),
		heartbeats: openPool(config, heartbeatConnections),
		jobs:       jobs,
		wakeUps:    make(chan string, maxWakeUps),
		clock:      time.Now,
		diskFull:   new(atomic.Bool),
		address:    url,
		password:   config.Password,
	}, nil
}

func openPool(config pq.Config, size int) *sqlx.DB {
	pool := sqlx.NewDb(sql.OpenDB(connector{config}), "postgres")
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	pool.SetConnMaxIdleTime(5 * time.Minute)
	return pool
}

// Close closes every connection.
func (db *DB) Close() error {
	return errors.Join(db.fastReads.Close(), db.heartbeats.Close(), db.pool.Close())
}

// Pool is the pool of the transactions.
func (db *DB) Pool() *sql.DB { return db.pool.DB }

// WithClock returns a view of the same pool whose transactions read another clock.
func (db *DB) WithClock(clock func() time.Time) *DB {
	view := *db
	view.clock = clock
	return &view
}

// AsyncCommit returns a view of the same pool whose commits do not wait for the disk.
// Any later commit that does wait makes them durable too.
func (db *DB) AsyncCommit() *DB {
	view := *db
	view.asyncCommit = true
	return &view
}

// Impatient returns a view of the same pool whose transactions fail with ErrLocked once they have waited a second for a lock.
// It is for work that has others to see to, or that holds locks which others need.
func (db *DB) Impatient() *DB {
	view := *db
	view.impatient = true
	return &view
}

// Rehearsal returns a view of the same pool whose transactions are undone. look sees first what each has done.
func (db *DB) Rehearsal(look func(*Tx) error) *DB {
	view := *db
	view.rehearsal = look
	return &view
}

// Heartbeat returns a view with connections of its own, so that a worker is not taken for dead while requests wait for
// a lock on all the others.
func (db *DB) Heartbeat() *DB {
	view := *db
	view.pool = db.heartbeats
	view.shares = nil
	return &view
}

// Now reads the clock, to the microsecond that Postgres keeps.
func (db *DB) Now() time.Time { return db.clock().UTC().Truncate(time.Microsecond) }

// Tx is one transaction in one workspace, with one reading of the clock.
type Tx struct {
	Workspace auth.Workspace
	Now       time.Time

	// A transaction lives no longer than its context, so it carries it for its queries.
	ctx  context.Context
	sql  sqlx.ExtContext
	jobs *river.Client[*sql.Tx]
	// enqueued holds the queues that it has added a job to.
	enqueued map[string]bool
	// policies has the current policy by workspace, once it is read. It is nil outside a transaction.
	policies map[int64]policy.Policy
	// turns is nil except in a FastRead.
	turns *semaphore.Weighted
	// masksSecrets is nil until it has been read.
	masksSecrets *bool
}

// Read runs work on one consistent snapshot.
func (db *DB) Read(ctx context.Context, workspace auth.Workspace, work func(*Tx) error) error {
	return db.transact(ctx, workspace, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true}, work)
}

// Write commits all that work does, or none of it. Work may run again after a deadlock,
// so it must have no effect outside the transaction.
func (db *DB) Write(ctx context.Context, workspace auth.Workspace, work func(*Tx) error) error {
	return db.transact(ctx, workspace, &sql.TxOptions{Isolation: sql.LevelReadCommitted}, work)
}

// In returns the same transaction, bound to a workspace that it has just found or made.
func (tx *Tx) In(workspace auth.Workspace) *Tx {
	bound := *tx
	bound.Workspace = workspace
	return &bound
}

func (db *DB) transact(ctx context.Context, workspace auth.Workspace, options *sql.TxOptions, work func(*Tx) error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, DefaultTimeout)
		defer cancel()
	}
	if db.shares != nil {
		release, err := db.shares.Take(ctx, poolUser{workspace.ID, options.ReadOnly}, 1)
		if err != nil {
			return fmt.Errorf("%w: %w", errUnavailable, err)
		}
		defer release()
	}
	for attempt := 1; ; attempt++ {
		err := db.attempt(ctx, workspace, options, work)
		if isDiskFull(err) && !options.ReadOnly {
			db.diskFull.Store(true)
		}
		if !isDeadlock(err) || attempt == maxAttempts {
			return explain(ctx, err)
		}
	}
}

func (db *DB) attempt(ctx context.Context, workspace auth.Workspace, options *sql.TxOptions, work func(*Tx) error) error {
	sqlTx, err := db.pool.BeginTxx(ctx, options)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	defer sqlTx.Rollback() //nolint:errcheck // it has no effect after a commit, and a failed one closes the connection
	if db.asyncCommit && !options.ReadOnly {
		if _, err := sqlTx.ExecContext(ctx, `SET LOCAL synchronous_commit = off`); err != nil {
			return err
		}
	}
	if db.impatient {
		if _, err := sqlTx.ExecContext(ctx, `SET LOCAL lock_timeout = '1s'`); err != nil {
			return err
		}
	}
	tx := &Tx{
		Workspace: workspace, Now: db.Now(), ctx: ctx, sql: sqlTx, jobs: db.jobs,
		enqueued: map[string]bool{}, policies: map[int64]policy.Policy{},
	}
	if err := work(tx); err != nil {
		return err
	}
	if db.rehearsal != nil {
		return db.rehearsal(tx)
	}
	if err := sqlTx.Commit(); err != nil {
		return err
	}
	db.wake(tx.enqueued)
	return nil
}
