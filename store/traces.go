package store

import (
	"time"

	"github.com/lib/pq"

	"tenure/core/formats/otlp"
	"tenure/core/rules/listing"
)

// Traces keeps OpenTelemetry traces while they can still grow, and what of them matched nothing.
type Traces struct{ tx *Tx }

// Traces returns the queries on traces.
func (tx *Tx) Traces() Traces { return Traces{tx} }

// HeldTrace is a locked trace that was stored before, with the size of what is stored.
type HeldTrace struct {
	ID           string
	Spans, Bytes int
}

// encode gives a trace as it is stored, which is without its secrets.
func (s Traces) encode(trace *otlp.Trace) (string, error) {
	masked := trace.Masked()
	if masked == trace {
		return trace.Encode(), nil
	}
	masks, err := s.tx.Retention().MasksSecrets()
	if err != nil || masks {
		return masked.Encode(), err
	}
	return trace.Encode(), nil
}

func (s Traces) columnsOf(traces []*otlp.Trace) (columns []any, err error) {
	contents := make([]string, len(traces))
	for i, trace := range traces {
		if contents[i], err = s.encode(trace); err != nil {
			return nil, err
		}
	}
	return []any{
		column(traces, func(t **otlp.Trace) string { return (*t).ID }),
		column(traces, func(t **otlp.Trace) int { return (*t).Len() }),
		pq.Array(contents),
	}, nil
}

// Claim locks the traces in one order. It stores those that are new, and returns the others, which it leaves as they were.
func (s Traces) Claim(traces []*otlp.Trace) ([]HeldTrace, error) {
	columns, err := s.columnsOf(traces)
	if err != nil {
		return nil, err
	}
	return list[HeldTrace](s.tx, `
		WITH claimed AS (
			INSERT INTO traces (workspace_id, received_at, id, spans, content)
			SELECT $1, $5, * FROM unnest($2::text[], $3::integer[], $4::text[]) AS t (id, spans, content)
			ORDER BY t.id COLLATE "C"
			ON CONFLICT (workspace_id, id) DO UPDATE SET received_at = excluded.received_at
			RETURNING id, spans, octet_length(content) + waiting_bytes AS bytes,
				xmax <> 0 AS held) -- only an updated row has an xmax
		SELECT id, spans, bytes FROM claimed WHERE held`, append(columns, s.tx.Now)...)
}

// Save replaces claimed traces, with their waiting spans.
func (s Traces) Save(traces []*otlp.Trace) error {
	if len(traces) == 0 {
		return nil
	}
	columns, err := s.columnsOf(traces)
	if err != nil {
		return err
	}
	return s.tx.exec(`
		WITH joined AS (DELETE FROM waiting_spans WHERE workspace_id = $1 AND trace_id = ANY($2))
		UPDATE traces t SET spans = grown.spans, content = grown.content, waiting_bytes = 0
		FROM unnest($2::text[], $3::integer[], $4::text[]) AS grown (id, spans, content)
		WHERE t.workspace_id = $1 AND t.id = ANY($2) AND t.id = grown.id`, columns...)
}

// SpanEpisode joins an agent span to an episode.
type SpanEpisode struct {
	TraceID, SpanID string
	AgentID         int64
	EpisodeID       string
}

func spanEpisodeColumns(links []SpanEpisode) []any {
	return []any{
		column(links, func(l *SpanEpisode) string { return l.TraceID }),
		column(links, func(l *SpanEpisode) string { return l.SpanID }),
		column(links, func(l *SpanEpisode) int64 { return l.AgentID }),
		column(links, func(l *SpanEpisode) string { return l.EpisodeID }),
	}
}

// OFFSET keeps the subquery a look-up, however stale the statistics.
const spanEpisodes = `unnest($2::text[], $3::text[], $4::bigint[], $5::text[]) WITH ORDINALITY
	AS l (trace_id, span_id, agent_id, id, position),
	LATERAL (SELECT seq FROM episodes WHERE agent_id = l.agent_id AND id = l.id OFFSET 0) e`

// TakenID says that the episode of the link at Index exists. Seq is set if that link's span made it.
type TakenID struct {
	Index int
	Seq   *int64
}

// Taken finds the links whose episodes exist. The caller holds their agents' locks.
func (s Traces) Taken(links []SpanEpisode) ([]TakenID, error) {
	return list[TakenID](s.tx, `
		SELECT position - 1 AS index, (
			SELECT seq FROM span_episodes
			WHERE seq = e.seq AND (workspace_id = $1 AND trace_id = l.trace_id AND span_id = l.span_id) IS TRUE) AS seq
		FROM `+spanEpisodes, spanEpisodeColumns(links)...)
}

// Owners gives the agent of each episode that some traces have made, by "trace id/span id/episode id".
// A span that two agents have each made an episode from is left out.
func (s Traces) Owners(traceIDs []string) (map[string]string, error) {
	return value[map[string]string](s.tx, `
		SELECT jsonb_object_agg(key, name) FROM (
			SELECT l.trace_id || '/' || l.span_id || '/' || e.id AS key, min(a.name) AS name
			FROM span_episodes l JOIN episodes e USING (seq) JOIN agents a ON a.id = e.agent_id
			WHERE l.workspace_id = $1 AND l.trace_id = ANY($2) GROUP BY 1 HAVING count(*) = 1) owned`, pq.Array(traceIDs))
}

// Made gives the ids of the spans that have made episodes, by trace.
func (s Traces) Made(traceIDs []string) (map[string]map[string]bool, error) {
	return value[map[string]map[string]bool](s.tx, `
		SELECT jsonb_object_agg(trace_id, spans) FROM (
			SELECT trace_id, jsonb_object_agg(span_id, true) AS spans FROM span_episodes
			WHERE workspace_id = $1 AND trace_id = ANY($2) GROUP BY trace_id) made`, pq.Array(traceIDs))
}

// Link records the episodes that spans have just made.
func (s Traces) Link(links []SpanEpisode) error {
	return s.tx.exec(`
		INSERT INTO span_episodes (seq, workspace_id, trace_id, span_id) SELECT seq, $1, trace_id, span_id FROM `+spanEpisodes,
		spanEpisodeColumns(links)...)
}

// SetUnmatched replaces what is listed of some traces, and adds the rest. What has no trace replaces only its own repeat.
func (s Traces) SetUnmatched(traceIDs []string, unmatched []otlp.Unmatched) error {
	if len(traceIDs)+len(unmatched) == 0 {
		return nil
	}
	type u = otlp.Unmatched
	return s.tx.exec(`
		WITH given AS (
			SELECT * FROM unnest($4::text[], $5::text[], $6::text[], $7::text[], $8::text[], $9::boolean[], $10::boolean[])
			AS g (trace_id, span_id, name, service, reason, refused, can_be_agent)
		), outdated AS (
			DELETE FROM unmatched_spans WHERE workspace_id = $1 AND trace_id = ANY($2::text[] || ''::text)
			AND (trace_id <> '' OR reason IN (SELECT reason FROM given WHERE trace_id = ''))
		)
		INSERT INTO unmatched_spans (workspace_id, received_at, trace_id, span_id, name, service, reason, refused, can_be_agent)
		SELECT $1, $3, * FROM given`,
		pq.Array(traceIDs), s.tx.Now,
		column(unmatched, func(u *u) string { return u.TraceID }), column(unmatched, func(u *u) string { return u.SpanID }),
		column(unmatched, func(u *u) string { return u.Name }), column(unmatched, func(u *u) string { return u.Service }),
		column(unmatched, func(u *u) string { return u.Reason }), column(unmatched, func(u *u) bool { return u.Refused }),
		column(unmatched, func(u *u) bool { return u.CanBeAgent }))
}

// Unmatched returns a page of what matched nothing, newest first.
func (s Traces) Unmatched(page listing.Request) (listing.Page[otlp.Unmatched], error) {
	return newestFirst(s.tx, page, func(u otlp.Unmatched) int64 { return u.ID }, "id",
		`id, trace_id, span_id, name, service, reason, refused, can_be_agent, received_at`,
		`unmatched_spans WHERE workspace_id = $1`)
}

// Awaiting lists the traces in which something of this name may still be matched.
func (s Traces) Awaiting(name string) ([]string, error) {
	return list[string](s.tx, `
		SELECT DISTINCT t.id FROM unmatched_spans u JOIN traces t ON t.workspace_id = $1 AND t.id = u.trace_id
		WHERE u.workspace_id = $1 AND u.name = $2 AND NOT u.refused ORDER BY 1`, name)
}

// Newest lists the traces that were last added to.
func (s Traces) Newest(limit int) ([]otlp.Arrival, error) {
	return list[otlp.Arrival](s.tx, `
		SELECT t.id AS trace_id, t.received_at, t.spans, (
			SELECT coalesce(jsonb_agg(made), '[]') FROM (
				SELECT a.name AS agent, e.id FROM span_episodes l JOIN episodes e USING (seq) JOIN agents a ON a.id = e.agent_id
				WHERE l.workspace_id = $1 AND l.trace_id = t.id ORDER BY seq LIMIT 5) made) AS episodes
		FROM (SELECT id, received_at, spans FROM traces WHERE workspace_id = $1 ORDER BY received_at DESC LIMIT $2) t
		ORDER BY t.received_at DESC, t.id`, limit)
}

// Forget removes up to limit each of the traces and unmatched spans from before a moment, and returns how many went.
func (s Traces) Forget(before time.Time, limit int) (int, error) {
	return value[int](s.tx, `
		WITH old_traces AS (
			DELETE FROM traces WHERE workspace_id = $1 AND id IN (
				SELECT id FROM traces WHERE workspace_id = $1 AND received_at < $2 LIMIT $3 FOR UPDATE SKIP LOCKED) RETURNING 1
		), old_spans AS (
			DELETE FROM unmatched_spans WHERE id IN (
				SELECT id FROM unmatched_spans WHERE workspace_id = $1 AND received_at < $2
				ORDER BY id LIMIT $3 FOR UPDATE SKIP LOCKED) RETURNING 1
		)
		SELECT (SELECT count(*) FROM old_traces) + (SELECT count(*) FROM old_spans)`, before, limit)
}
