package store

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
)

const (
	// insertTopic is where River's workers hear of new jobs.
	insertTopic = "river_insert"
	// maxWakeUps bounds the wake-ups that no worker has heard yet. Beyond it, a job waits for its queue's next poll.
	maxWakeUps = 64
)

// JobDriver connects River's workers to the database. River cannot LISTEN through lib/pq, so this driver wakes the workers
// itself when this server commits a job. They find the jobs of other servers by polling.
func (db *DB) JobDriver() riverdriver.Driver[*sql.Tx] {
	return wakingDriver{Driver: riverdatabasesql.New(db.pool.DB), wakeUps: db.wakeUps}
}

// wake tells this server's workers of the queues that have a new job. It never waits, since the server may have no workers.
func (db *DB) wake(queues map[string]bool) {
	for queue := range queues {
		select {
		case db.wakeUps <- queue:
		default:
		}
	}
}

type wakingDriver struct {
	*riverdatabasesql.Driver
	wakeUps <-chan string
}

func (wakingDriver) SupportsListener() bool { return true }

func (d wakingDriver) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener {
	return wakeListener{d.wakeUps}
}

// wakeListener gives River wake-ups as if they came from Postgres. It has no connection to look after.
type wakeListener struct{ wakeUps <-chan string }

func (l wakeListener) WaitForNotification(ctx context.Context) (*riverdriver.Notification, error) {
	select {
	case queue := <-l.wakeUps:
		return &riverdriver.Notification{Topic: insertTopic, Payload: fmt.Sprintf(`{"queue": %q}`, queue)}, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (wakeListener) Connect(context.Context) error          { return nil }
func (wakeListener) Close(context.Context) error            { return nil }
func (wakeListener) Ping(context.Context) error             { return nil }
func (wakeListener) Listen(context.Context, string) error   { return nil }
func (wakeListener) Unlisten(context.Context, string) error { return nil }
func (wakeListener) Schema() string                         { return "" }
func (wakeListener) SetAfterConnectExec(string)             {}
