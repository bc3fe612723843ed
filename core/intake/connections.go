package intake

import (
	"context"
	"slices"
	"time"

	"tenure/core/base"

	"golang.org/x/time/rate"

	"tenure/core/formats/otlp"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/listing"
	"tenure/store"
)

const (
	// connectedFor is how long an arrival or a refusal says something about a connection.
	connectedFor = time.Hour
	// maxRefusalLength is in characters.
	maxRefusalLength = 1000
)

// Connections tells whether agents' reports arrive, and why not.
type Connections struct {
	db *store.DB
	// unadmitted bounds the writes that requests without a working token can cause on this server.
	unadmitted *rate.Limiter
}

// NewConnections returns the service over a database.
func NewConnections(db *store.DB) Connections {
	return Connections{db: db, unadmitted: rate.NewLimiter(1, 10)}
}

// RefusedReport is a request that brought episodes or spans, and was refused in whole or in part.
type RefusedReport struct {
	// Token is the secret as it was sent, and Admitted says that it worked and was within its rate.
	Token    string
	Admitted bool
	OTLP     bool
	Reason   string
}

// NoteRefusal keeps a sender's last refusal, since few people see an agent's own log.
func (s Connections) NoteRefusal(ctx context.Context, report RefusedReport) error {
	if !report.Admitted && !s.unadmitted.Allow() {
		return nil
	}
	reason := fleet.Clip(report.Reason, maxRefusalLength)
	return s.db.Write(ctx, base.NoWorkspace, func(tx *store.Tx) error {
		return tx.Connections().NoteRefusal(report.Token, report.OTLP, reason)
	})
}

// Connection shows whether spans arrive, and what becomes of them.
type Connection struct {
	Connected      bool            `json:"connected" doc:"A trace that gave an episode was added to in the last hour"`
	Refusal        *fleet.Refusal  `json:"refusal" doc:"The last one, if it came in the last hour and after any such trace"`
	Traces         []otlp.Arrival  `json:"traces" doc:"The ten that were last added to"`
	UnmatchedCount int             `json:"unmatched_count"`
	LastUnmatched  *otlp.Unmatched `json:"last_unmatched"`
	// Arriving says that a trace was added to in the last hour, whatever became of it.
	Arriving bool `json:"-"`
	// Agent is that of the newest trace that gave an episode, if it is connected.
	Agent string `json:"-"`
}

// OTLP returns the state of OpenTelemetry in the whole workspace.
func (s Connections) OTLP(ctx context.Context, actor auth.Actor) (Connection, error) {
	return base.Read(ctx, s.db, actor, otlpConnection)
}

func otlpConnection(tx *store.Tx) (connection Connection, err error) {
	connection.Traces, err = tx.Traces().Newest(10)
	if err != nil {
		return connection, err
	}
	unmatched, err := tx.Traces().Unmatched(listing.Request{Limit: 1})
	if err != nil {
		return connection, err
	}
	connection.UnmatchedCount = unmatched.Total
	if len(unmatched.Items) > 0 {
		connection.LastUnmatched = &unmatched.Items[0]
	}

	since := tx.Now.Add(-connectedFor)
	connection.Arriving = len(connection.Traces) > 0 && connection.Traces[0].ReceivedAt.After(since)
	for _, trace := range connection.Traces {
		if len(trace.Episodes) > 0 && trace.ReceivedAt.After(since) {
			connection.Connected = true
			connection.Agent = trace.Episodes[0].Agent
			since = trace.ReceivedAt
		}
	}
	connection.Refusal, err = tx.Connections().LastOTLPRefusal(since, !connection.Arriving)
	return connection, err
}

// AgentConnection shows whether one agent's episodes arrive.
type AgentConnection struct {
	Agent     string          `json:"agent"`
	Connected bool            `json:"connected" doc:"It reported in the last hour. Imports and tasks do not count"`
	Refusal   *fleet.Refusal  `json:"refusal" doc:"Its last since then. Until connected, also one that may be its"`
	Unmatched *otlp.Unmatched `json:"unmatched" doc:"Until connected, the hour's last span that gave no episode"`
	Episodes  []fleet.Episode `json:"episodes" doc:"The last five that were reported"`
}

// LastHeard is when the latest episode was sent, and zero if there is none.
func (c AgentConnection) LastHeard() time.Time {
	if len(c.Episodes) == 0 {
		return time.Time{}
	}
	latest := c.Episodes[0]
	if latest.ReportedBy == fleet.ByAgent {
		return latest.CountedAt // its first arrival, even if a snapshot has brought it back since
	}
	return latest.ReceivedAt
}

// NeedsScores reports whether any of the latest episodes came with no outcome.
func (c AgentConnection) NeedsScores() bool {
	return slices.ContainsFunc(c.Episodes, func(episode fleet.Episode) bool { return episode.Outcome() == fleet.Unscored })
}

// Agent returns the state of one agent's connection.
func (s Connections) Agent(ctx context.Context, actor auth.Actor, name string) (AgentConnection, error) {
	return base.Read(ctx, s.db, actor, func(tx *store.Tx) (connection AgentConnection, err error) {
		agent, err := tx.Agents().Get(name)
		if err != nil {
			return connection, err
		}
		connection.Agent = agent.Name
		connection.Episodes, err = tx.Connections().Reported(agent.ID, 5)
		if err != nil {
			return connection, err
		}

		since := tx.Now.Add(-connectedFor)
		if connection.LastHeard().After(since) {
			connection.Connected = true
			connection.Refusal, err = tx.Connections().LastRefusalOf(agent.ID, connection.LastHeard(), false)
			return connection, err
		}
		connection.Refusal, err = tx.Connections().LastRefusalOf(agent.ID, since, true)
		if err != nil {
			return connection, err
		}
		unmatched, err := tx.Traces().Unmatched(listing.Request{Limit: 1})
		if err != nil {
			return connection, err
		}
		if len(unmatched.Items) > 0 && !unmatched.Items[0].Refused && unmatched.Items[0].ReceivedAt.After(since) {
			connection.Unmatched = &unmatched.Items[0]
		}
		return connection, nil
	})
}
