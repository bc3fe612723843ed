package otlp

import (
	"cmp"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// Encoding is the media type of a request and of its reply.
type Encoding string

// The encodings of OTLP over HTTP.
const (
	Protobuf Encoding = "application/x-protobuf"
	JSON     Encoding = "application/json"
)

// Request is what one export brought.
type Request struct {
	// Refused counts, by reason, what could join no trace.
	Refused map[string]int

	sender string
	traces map[string]*Trace
}

// Reader decodes a request's body. sender is the agent whose own token sent it, or empty.
type Reader func(body []byte, encoding Encoding, sender string) (*Request, error)

// Traces lists the parts of traces that the request holds, by id.
func (r *Request) Traces() []*Trace {
	return slices.SortedFunc(maps.Values(r.traces), func(a, b *Trace) int { return cmp.Compare(a.ID, b.ID) })
}

func (r *Request) trace(id pcommon.TraceID) *Trace {
	key := id.String()
	if r.traces[key] == nil {
		r.traces[key] = &Trace{ID: key}
	}
	return r.traces[key]
}

func (r *Request) refuse(err error) {
	if err != nil {
		r.Refused[err.Error()]++
	}
}

var (
	errNoIDs   = fault.New(fault.Invalid, "a span needs a trace id and a span id that are not all zeros")
	errNoTrace = fault.New(fault.Invalid, "an evaluation result needs the trace id of the work that it judges")
)

// decode measures a body, and only then decodes it.
func decode[T any](
	body []byte, encoding Encoding, shape message, fromProtobuf, fromJSON func([]byte) (T, error),
) (decoded T, err error) {
	unmarshal := fromProtobuf
	if encoding == JSON {
		unmarshal = fromJSON
		err = measureJSON(body)
	} else {
		err = shape.measure(body, 0, new(int))
	}
	if err != nil {
		return decoded, err
	}
	if decoded, err = unmarshal(body); err != nil {
		return decoded, fault.New(fault.Invalid, "the body is not valid OTLP: %s", fleet.Clip(err.Error(), fleet.MaxNameLength))
	}
	return decoded, nil
}

// ReadTraces is the Reader of /v1/traces.
func ReadTraces(body []byte, encoding Encoding, sender string) (*Request, error) {
	traces, err := decode(
		body, encoding, tracesMessage, new(ptrace.ProtoUnmarshaler).UnmarshalTraces, new(ptrace.JSONUnmarshaler).UnmarshalTraces,
	)
	if err != nil {
		return nil, err
	}
	request := &Request{Refused: map[string]int{}, sender: sender, traces: map[string]*Trace{}}
	for _, resource := range traces.ResourceSpans().All() {
		from := readOrigin(attributes{resource.Resource().Attributes()})
		for _, scope := range resource.ScopeSpans().All() {
			from.scope = scope.Scope().Name()
			for _, span := range scope.Spans().All() {
				request.addSpan(span, from)
			}
		}
	}
	return request, nil
}

func (r *Request) addSpan(source ptrace.Span, from origin) {
	if source.TraceID().IsEmpty() || source.SpanID().IsEmpty() {
		r.refuse(errNoIDs)
		return
	}
	trace := r.trace(source.TraceID())
	if err := trace.addSpan(readSpan(source, from, r.sender)); err != nil {
		r.refuse(err)
		return
	}
	for _, event := range source.Events().All() { // where SDKs without a logs API put them
		if event.Name() == evaluationEvent {
			r.refuse(trace.addEvaluation(readEvaluation(attributes{event.Attributes()}, source.SpanID(), r.sender)))
		}
	}
}

// ReadLogs is the Reader of /v1/logs. It passes over every record but evaluation results and what completes a span.
func ReadLogs(body []byte, encoding Encoding, sender string) (*Request, error) {
	logs, err := decode(
		body, encoding, logsMessage, new(plog.ProtoUnmarshaler).UnmarshalLogs, new(plog.JSONUnmarshaler).UnmarshalLogs,
	)
	if err != nil {
		return nil, err
	}
	request := &Request{Refused: map[string]int{}, sender: sender, traces: map[string]*Trace{}}
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				request.addRecord(record)
			}
		}
	}
	return request, nil
}

func (r *Request) addRecord(record plog.LogRecord) {
	note, isNote := readClaudeCodeRecord(record, r.sender)
	switch a := (attributes{record.Attributes()}); {
	case isNote:
		r.refuse(r.trace(record.TraceID()).addSpan(note))
	case cmp.Or(record.EventName(), a.text("event.name")) != evaluationEvent:
	case record.TraceID().IsEmpty():
		r.refuse(errNoTrace)
	default:
		r.refuse(r.trace(record.TraceID()).addEvaluation(readEvaluation(a, record.SpanID(), r.sender)))
	}
}
