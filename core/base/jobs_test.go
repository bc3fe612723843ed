package base_test

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/base"
	"tenure/store"
	"tenure/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

type numberedJob struct{ Number int }

func (numberedJob) Kind() string { return "numbered" }

func TestACommittedJobNeedsNoPollToStart(t *testing.T) {
	db := storetest.New(t)
	jobs := base.NewJobs(slog.New(slog.DiscardHandler))
	jobs.Queues["rare"] = base.Queue{Config: river.QueueConfig{MaxWorkers: 10, FetchPollInterval: time.Hour}}
	worked := make(chan int, 1)
	river.AddWorker(jobs.Workers, river.WorkFunc(func(_ context.Context, job *river.Job[numberedJob]) error {
		worked <- job.Args.Number
		return nil
	}))
	stop, err := jobs.Start(t.Context(), db)
	require.NoError(t, err)
	defer func() { assert.NoError(t, stop(t.Context())) }()

	// The first may be found as the queue starts.
	for number := range 3 {
		require.NoError(t, db.Write(t.Context(), base.NoWorkspace, func(tx *store.Tx) error {
			return tx.Enqueue(numberedJob{number}, &river.InsertOpts{Queue: "rare"})
		}))
		select {
		case got := <-worked:
			assert.Equal(t, number, got)
		case <-time.After(30 * time.Second):
			require.FailNow(t, "the job waits for a poll", "job %d", number)
		}
	}
}
