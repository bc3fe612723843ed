package otlp

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
)

// Texts that the conventions carry are cut to these lengths, in characters. Those under tenure. never are.
const (
	maxMessage  = 100_000
	maxToolText = 2000
)

const (
	ownPrefix = "tenure."
	// spanOverhead is roughly the bytes of a span without its texts.
	spanOverhead = 200
	// maxInherited bounds the tenure. attributes of a resource, which its spans repeat.
	maxInherited = 4 << 10
	// remoteParent is the two flags of a span whose parent is known to be in another process.
	remoteParent = 0x300
)

var fieldAliases = map[string]string{"agent_id": "agent", "outcome": "success"}

// dialects each read what they recognise of a span. The two conventions come first, and the frameworks correct them.
var dialects = []func(*reading){
	readGenAI,
	readOpenInference,
	readClaudeCode,
	readCrewAI,
	readGoogleADK,
	readLangChain,
	readMastra,
	readOpenAIAgents,
	readPydanticAI,
	readSmolagents,
	readStrands,
	readVercel,
}

// origin is what a resource and an instrumentation scope say about all of their spans.
type origin struct {
	service, scope string
	fields         map[string]any
	bytes          int
}

func readOrigin(resource attributes) origin {
	from := origin{service: resource.label("service.name"), fields: map[string]any{}}
	from.bytes = addOwnFields(from.fields, resource)
	return from
}

// addOwnFields copies the attributes under tenure., and returns their size.
func addOwnFields(fields map[string]any, a attributes) (size int) {
	for key, value := range a.All() {
		if name, own := strings.CutPrefix(key, ownPrefix); own {
			size += len(name)
			fields[cmp.Or(fieldAliases[name], fleet.CleanText(name))] = jsonValue(value, &size)
		}
	}
	return size
}

// reading is a span while the dialects read it. Its texts are whole until readSpan cuts them.
type reading struct {
	Span
	attributes
	source ptrace.Span
	scope  string

	// input and output are a tool's arguments and result. For any other span they are text, or messages in JSON,
	// and give its Task and Answer unless a dialect has set those.
	input, output string
	tool          string
	// total and reasoning are token counts that show whether the provider counted some tokens apart.
	total, reasoning *float64
	// err is the first amount that could not be read.
	err error
}

func readSpan(source ptrace.Span, from origin, sender string) Span {
	r := &reading{attributes: attributes{source.Attributes()}, source: source, scope: from.scope}
	r.Span = Span{
		ID:      source.SpanID().String(),
		Parent:  source.ParentSpanID().String(),
		Remote:  source.Flags()&remoteParent == remoteParent,
		Name:    fleet.Clip(source.Name(), fleet.MaxNameLength),
		Service: from.service,
		Sender:  sender,
		Start:   uint64(source.StartTimestamp()),
		End:     uint64(source.EndTimestamp()),
		Fields:  map[string]any{},
		Bytes:   spanOverhead,
	}
	r.Error = r.failure()
	for _, read := range dialects {
		read(r)
	}
	r.normalizeUsage()

	if r.Paused {
		r.Error = ""
	}
	if r.Kind == ToolSpan || r.Kind == NoteSpan {
		r.keepAction()
	} else {
		r.keepRun(from)
	}
	r.Bytes += len(r.Name) + len(r.Service) + len(r.Model) + len(r.ResponseID) + len(r.Agent) + len(r.Error) + len(r.CallID)
	if len(r.Fields) == 0 {
		r.Fields = nil
	}
	return r.Span
}

// event gives the attributes of the span's last event of a name, and none if it has no such event.
func (r *reading) event(name string) attributes {
	events := r.source.Events()
	for i := events.Len() - 1; i >= 0; i-- {
		if events.At(i).Name() == name {
			return attributes{events.At(i).Attributes()}
		}
	}
	return noAttributes
}

// failure is why the span ended in error, without any Python traceback. It is empty if there was no error.
func (r *reading) failure() string {
	if r.source.Status().Code() != ptrace.StatusCodeError {
		return ""
	}
	status := r.source.Status().Message()
	message, _, _ := strings.Cut(status, "Traceback (most recent call last):")
	message = cmp.Or(strings.TrimSpace(message), r.event("exception").text("exception.message"), status, r.text("error.type"))
	return secrets.Clip(cmp.Or(message, "The span ended with an error status"), maxToolText)
}

func (s *Span) set(field, text string) {
	if text != "" {
		s.Fields[field] = text
		s.Bytes += len(field) + len(text)
	}
}

func (r *reading) keepAction() {
	if r.Kind == ToolSpan {
		r.set("name", fleet.Clip(cmp.Or(r.tool, r.Name), fleet.MaxNameLength))
	}
	r.set("arguments", shortJSON(r.input))
	r.set("result", shortJSON(r.output))
	r.set("error", r.Error)
	r.Agent, r.Error = "", ""
}

// keepRun keeps what an episode would need of the span, since later spans or an operator may yet make it an agent.
func (r *reading) keepRun(from origin) {
	r.Task = secrets.Clip(cmp.Or(r.Task, TaskIn(r.input)), maxMessage)
	r.Answer = secrets.Clip(cmp.Or(r.Answer, AnswerIn(r.output)), maxMessage)
	// A name that is too long stays just long enough to be refused for it.
	r.Agent = fleet.Clip(r.Agent, fleet.MaxNameLength+1)
	if r.Kind == AgentSpan || r.Parent == "" {
		r.Bytes += len(r.Task) + len(r.Answer)
	}
	if r.Kind == ModelSpan && r.Parent != "" {
		return
	}

	if from.bytes > maxInherited {
		r.Problem = fmt.Sprintf("its resource's tenure. attributes are over the limit of %d KiB", maxInherited>>10)
		return
	}
	r.set("agent_version", r.label("gen_ai.agent.version"))
	maps.Copy(r.Fields, from.fields)
	size := from.bytes + addOwnFields(r.Fields, r.attributes)
	if size > fleet.MaxEpisodeBytes {
		r.Fields = nil
		r.Problem = fmt.Sprintf("the episode is over the limit of %d MiB", fleet.MaxEpisodeBytes>>20)
		return
	}
	r.Bytes += size
	if r.Kind == AgentSpan {
		r.nameAgent(cmp.Or(r.Agent, r.namedService()))
	}
}

// namedService is the span's service, unless that is what SDKs call a service that was given no name.
func (s *Span) namedService() string {
	if strings.HasPrefix(s.Service, "unknown_service") {
		return ""
	}
	return s.Service
}

// nameAgent gives the span's episode an agent, unless tenure.agent has, and refuses one that the sender cannot act for.
func (s *Span) nameAgent(name string) {
	if s.Problem != "" {
		return
	}
	fields := map[string]any{}
	maps.Copy(fields, s.Fields)
	if fields["agent"] == nil && name != "" {
		fields["agent"] = name
	}
	s.Fields = fields

	switch agent := fields["agent"]; {
	case agent == nil:
		s.Problem = "it names no agent: set gen_ai.agent.name on the span, or OTEL_SERVICE_NAME"
	case s.Sender != "" && agent != s.Sender:
		s.Problem = fmt.Sprintf("this token belongs to %s and cannot act for %s",
			s.Sender, fleet.Clip(fmt.Sprint(agent), fleet.MaxNameLength))
	}
}
