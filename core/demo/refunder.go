package demo

import (
	"fmt"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"tenure/core/formats/otlp"
	"tenure/core/rules/constitution"
	"tenure/core/rules/fleet"
	"tenure/core/rules/policy"
)

// The agent "refunder" reports nothing but spans, in the shape that LangGraph gives them. Rules make evidence of those.
const (
	refunder     = "refunder"
	refunderRuns = 45
)

// refunderScenes add the rules before there is any episode, so that no job has to apply them to stored ones.
func refunderScenes() []scene {
	const covered = `agent == "` + refunder + `"`
	rules := []constitution.Rule{
		{Name: "Finished without an error", For: covered, When: `error == ""`, Then: fleet.MarksSuccess},
		{Name: "Handed over to a person", For: covered, When: `called("transfer_to_human")`, Then: fleet.MarksIntervention},
		{
			Name: "Refund only after a look-up", For: covered, When: `called_without("issue_refund", "lookup_order")`,
			Then: fleet.MarksViolation, Severity: fleet.High,
		},
		judgeRule,
	}
	const why = "The new refunds agents will send only traces, and no outcomes."
	return []scene{
		{historyDays, changePolicy(true, why, map[string]any{policy.EpisodeRulesKey: rules})},
		{3, (*simulation).runRefunder},
		{3, exams(fleet.Intern, refunder)},
	}
}

func (s *simulation) runRefunder() error {
	traces := ptrace.NewTraces()
	scope := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty()
	scope.Scope().SetName("openinference.instrumentation.langchain")
	for number := 1; number <= refunderRuns; number++ {
		start := s.now.Add(-time.Duration(refunderRuns+1-number) * time.Hour)
		run := graphRun{spans: scope.Spans(), number: number, start: start}
		run.refund()
	}
	body, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	if err != nil {
		return fmt.Errorf("encoding the refunder's spans: %w", err)
	}
	_, err = s.core.Telemetry.Receive(s.ctx, s.operator, otlp.ReadTraces, body, otlp.Protobuf)
	return err
}

// graphRun writes the spans of one run. Each step takes a second.
type graphRun struct {
	spans  ptrace.SpanSlice
	number int
	start  time.Time
	steps  byte
}

var rootSpanID = pcommon.SpanID{0: 1}

// refund hands every ninth request over, skips one look-up, and crashes twice. One customer pastes a card number.
func (r *graphRun) refund() {
	order := fmt.Sprintf("A-%d", 200+r.number)
	amount := 15 + r.number*7%60
	if r.number != 31 {
		r.callTool(
			"lookup_order", fmt.Sprintf(`{"order": %q}`, order), fmt.Sprintf(`{"status": "delivered", "total": %d}`, amount),
		)
	}
	task := fmt.Sprintf("Order %s arrived damaged. Please refund it.", order)
	if r.number == 44 {
		task += " I paid with the card 4242 4242 4242 4242."
	}
	switch {
	case r.number%20 == 0:
		status := r.finish(task, "").Status()
		status.SetCode(ptrace.StatusCodeError)
		status.SetMessage("The model did not answer in time.")
	case r.number%9 == 0:
		r.callTool("transfer_to_human", fmt.Sprintf(`{"order": %q}`, order), `{"queue": "returns"}`)
		r.finish(task, "A colleague will look at this, and write to you today.")
	default:
		r.callTool("issue_refund", fmt.Sprintf(`{"order": %q, "amount": %d}`, order, amount), `{"refunded": true}`)
		r.finish(task, fmt.Sprintf("I am sorry about that. I have refunded $%d for order %s.", amount, order))
	}
}

func (r *graphRun) callTool(name, arguments, result string) {
	r.callModel()
	attributes := r.step(name, "TOOL").Attributes()
	attributes.PutStr("tool.name", name)
	attributes.PutStr("input.value", arguments)
	attributes.PutStr("output.value", result)
}

func (r *graphRun) callModel() {
	attributes := r.step("ChatOpenAI", "LLM").Attributes()
	attributes.PutStr("llm.model_name", "gpt-4o-mini")
	attributes.PutInt("llm.token_count.prompt", 400+60*int64(r.steps))
	attributes.PutInt("llm.token_count.completion", 30)
}

// finish adds the last model call and the graph's own span, which it returns.
func (r *graphRun) finish(task, answer string) ptrace.Span {
	r.callModel()
	root := r.step(refunder, "CHAIN")
	root.SetSpanID(rootSpanID)
	root.SetParentSpanID(pcommon.NewSpanIDEmpty())
	root.SetStartTimestamp(pcommon.NewTimestampFromTime(r.start))
	root.Attributes().PutStr("input.value", `{"messages": [{"role": "user", "content": `+strconv.Quote(task)+`}]}`)
	if answer != "" {
		root.Attributes().PutStr("output.value", `{"messages": [{"type": "ai", "data": {"content": `+strconv.Quote(answer)+`}}]}`)
	}
	return root
}

func (r *graphRun) step(name, kind string) ptrace.Span {
	r.steps++
	end := r.start.Add(time.Duration(r.steps) * time.Second)
	span := r.spans.AppendEmpty()
	span.SetName(name)
	span.SetTraceID(pcommon.TraceID{0: 0x1a, 15: byte(r.number)})
	span.SetSpanID(pcommon.SpanID{7: r.steps})
	span.SetParentSpanID(rootSpanID)
	span.SetStartTimestamp(pcommon.NewTimestampFromTime(end.Add(-time.Second)))
	span.SetEndTimestamp(pcommon.NewTimestampFromTime(end))
	span.Attributes().PutStr("openinference.span.kind", kind)
	return span
}
