package store

import (
	"github.com/lib/pq"

	"tenure/core/formats/otlp"
)

// maxWaitingBytes bounds a trace's waiting spans, whose texts are not cut down until they join it.
const maxWaitingBytes = 4 << 20

// Wait stores a part of one span beside its claimed trace, without reading that. It does nothing, and reports false,
// if the span or its parent has arrived already, or the trace is near a limit.
func (s Traces) Wait(part *otlp.Trace) (bool, error) {
	content, err := s.encode(part)
	if err != nil {
		return false, err
	}
	// Each span of the content starts with its id. A chance match elsewhere only has the trace read whole.
	span := part.Spans[0]
	return s.tx.affectsAny(`
		WITH grown AS (
			UPDATE traces SET spans = spans + 1, waiting_bytes = waiting_bytes + octet_length($5)
			WHERE workspace_id = $1 AND id = $2 AND spans < $6 AND waiting_bytes + octet_length($5) <= $7
			  AND octet_length(content) + $7 <= $8
			  AND strpos(content, '"id":"' || $3 || '"') = 0 AND strpos(content, '"id":"' || $4 || '"') = 0
			  AND NOT EXISTS (SELECT FROM waiting_spans WHERE workspace_id = $1 AND trace_id = $2 AND span_id = $3)
			  AND NOT EXISTS (SELECT FROM waiting_spans WHERE workspace_id = $1 AND trace_id = $2 AND span_id = $4)
			RETURNING spans)
		INSERT INTO waiting_spans (workspace_id, trace_id, span_id, position, content) SELECT $1, $2, $3, spans, $5 FROM grown`,
		part.ID, span.ID, span.Parent, content, otlp.MaxTraceSpans, maxWaitingBytes, otlp.MaxTraceBytes)
}

// contentOfTraces lists the stored parts of the traces $2, in the order in which they make each whole.
const contentOfTraces = `
	SELECT id, content FROM (
		SELECT id, content, 0 AS position FROM traces WHERE workspace_id = $1 AND id = ANY($2)
		UNION ALL
		SELECT trace_id, content, position FROM waiting_spans WHERE workspace_id = $1 AND trace_id = ANY($2)) parts
	ORDER BY position`

// Load reads claimed traces with their waiting spans, by id.
func (s Traces) Load(ids []string) (map[string]*otlp.Trace, error) {
	rows, err := list[struct {
		ID      string
		Content []byte
	}](s.tx, contentOfTraces, pq.Array(ids))
	if err != nil {
		return nil, err
	}
	traces := make(map[string]*otlp.Trace, len(ids))
	for _, row := range rows {
		part, err := otlp.DecodeTrace(row.ID, row.Content)
		if err != nil {
			return nil, err
		}
		if traces[row.ID] == nil {
			traces[row.ID] = part
		} else {
			traces[row.ID].Add(part)
		}
	}
	return traces, nil
}
