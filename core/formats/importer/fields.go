package importer

import (
	"slices"
	"time"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// Field is a part of an episode that a column or a constant can fill.
type Field struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

type report = fleet.Report

type field struct {
	name, description string
	read              reader
}

// reader stores a value in a report. Its error does not name the field.
type reader func(n *notation, value any, r *report) error

// into joins a way to read a value to the place where it goes. A missing value leaves the zero there.
func into[T any](parse func(*notation, any) (T, error), place func(*report) *T) reader {
	return func(n *notation, value any, r *report) (err error) {
		*place(r), err = parse(n, value)
		return err
	}
}

var fields = []field{
	{"agent", "The agent's name", into(readLabel, func(r *report) *string { return &r.Agent })},
	{"success", "Whether the task succeeded", into(readFlag, func(r *report) **bool { return &r.Success })},
	{"confidence", "The agent's own confidence, 0 to 1", into(readShare, func(r *report) **float64 { return &r.Confidence })},
	{"human_intervention_required", "Whether a person had to step in", into(readYesNo, func(r *report) **bool {
		return &r.Intervention
	})},
	{"constitutional_compliance_score", "How well it kept to its rules, 0 to 1", into(readShare, func(r *report) **float64 {
		return &r.Compliance
	})},
	{
		"constitutional_violations",
		"The rules it broke, each with a severity",
		into(readViolations, func(r *report) *[]fleet.Violation {
			return &r.Violations
		}),
	},
	{"id", "The episode's key, unique per agent", into(readLabel, func(r *report) *string { return &r.ID })},
	{"timestamp", "When it happened", into(readTime, func(r *report) *time.Time { return &r.Timestamp })},
	{"agent_version", "The version of the agent", into(readLabel, func(r *report) *string { return &r.AgentVersion })},
	{"model", "The model behind the agent", into(readLabel, func(r *report) *string { return &r.Model })},
	{"task_type", "The kind of task; the leaderboard filters by it", into(readLabel, func(r *report) *string {
		return &r.TaskType
	})},
	{"task_id", "The task's key, which lets agents be compared on the same tasks", into(readLabel, func(r *report) *string {
		return &r.TaskID
	})},
	{"difficulty", "How hard the task was", into(readLabel, func(r *report) *string { return &r.Difficulty })},
	{"required_skills", "The skills that the task needed", into(readNames, func(r *report) *[]string {
		return &r.RequiredSkills
	})},
	{"score", "The quality of the result, 0 to 1", into(readShare, func(r *report) **float64 { return &r.Score })},
	{"error_reason", "Why it failed", into(readText, func(r *report) *string { return &r.ErrorReason })},
	{"infrastructure_error", "Whether an outage, not the agent, was at fault", into(readSwitch, func(r *report) *bool {
		return &r.InfrastructureError
	})},
	{"ended_in_error", "Whether it failed by an error, with nobody judging it", into(readSwitch, func(r *report) *bool {
		return &r.Crashed
	})},
	{"cost_usd", "The cost in US dollars", into(readAmount, func(r *report) **float64 { return &r.CostUSD })},
	{"latency_ms", "The time taken, in milliseconds", into(readAmount, func(r *report) **float64 { return &r.LatencyMS })},
	{"input_tokens", "Tokens read", into(readCount, func(r *report) **int64 { return &r.InputTokens })},
	{"output_tokens", "Tokens written", into(readCount, func(r *report) **int64 { return &r.OutputTokens })},
	{"cache_read_tokens", "The input tokens that were read from a cache", into(readCount, func(r *report) **int64 {
		return &r.CacheReadTokens
	})},
	{"cache_write_tokens", "The input tokens that were written to a cache", into(readCount, func(r *report) **int64 {
		return &r.CacheWriteTokens
	})},
	{"task_description", "What the agent was asked to do", into(readText, func(r *report) *string { return &r.TaskDescription })},
	{"input_summary", "What it was given", into(readText, func(r *report) *string { return &r.InputSummary })},
	{"response", "Its answer", into(readVerbatim, func(r *report) **string { return &r.Response })},
	{"reasoning_chain", "How it reasoned", into(readFree, func(r *report) *any { return &r.ReasoningChain })},
	{"approach_taken", "How it went about the task", into(readFree, func(r *report) *any { return &r.ApproachTaken })},
	{"actions_taken", "Its actions or tool calls", into(readFree, func(r *report) *any { return &r.ActionsTaken })},
	{"learnings", "What it learned", into(readFree, func(r *report) *any { return &r.Learnings })},
	{"metacognitive_insights", "What it noticed about its own work", into(readFree, func(r *report) *any {
		return &r.MetacognitiveInsights
	})},
	{"canvas_id", "The key of the work surface", into(readLabel, func(r *report) *string { return &r.CanvasID })},
	{"canvas_name", "The name of the work surface", into(readText, func(r *report) *string { return &r.CanvasName })},
	{"canvas_action_ids", "Its actions on the work surface", into(readFree, func(r *report) *any { return &r.CanvasActionIDs })},
	{"metadata", "Anything else", into(readFree, func(r *report) *any { return &r.Metadata })},
	{"agent_role", "The role in the sender's records; kept as history", into(readText, func(r *report) *string {
		return &r.AgentRole
	})},
	{"maturity_level", "The level in the sender's records; kept as history", into(readText, func(r *report) *string {
		return &r.MaturityLevel
	})},
	{"feedback_scores", "Feedback in the sender's records; kept as history", into(readFree, func(r *report) *any {
		return &r.FeedbackScores
	})},
}

var (
	// aliases gives a field's other name.
	aliases = map[string]string{"agent": "agent_id", "success": "outcome"}
	// ignoredNames are accepted in a request, and dropped.
	ignoredNames  = []string{"tenant_id", "avg_feedback"}
	numericFields = []string{
		"score",
		"confidence",
		"constitutional_compliance_score",
		"cost_usd",
		"latency_ms",
		"input_tokens",
		"output_tokens",
		"cache_read_tokens",
		"cache_write_tokens",
	}

	fieldNames, fieldsByName, fieldsByFold = indexFields()
)

// Fields lists what can be mapped or set: the agent and the exam's metrics first.
func Fields() []Field {
	list := make([]Field, len(fields))
	for i, f := range fields {
		list[i] = Field{Name: f.name, Description: f.description}
	}
	return list
}

func indexFields() (names []string, byName, byFold map[string]*field) {
	byName = map[string]*field{}
	byFold = map[string]*field{}
	for i, f := range fields {
		names = append(names, f.name)
		byName[f.name] = &fields[i]
		if alias, ok := aliases[f.name]; ok {
			byName[alias] = &fields[i]
		}
	}
	for name, f := range byName {
		byFold[fold(name)] = f
	}
	return names, byName, byFold
}

func (f *field) fill(n *notation, value any, r *report) error {
	if err := f.read(n, value, r); err != nil {
		return fault.InField(f.name, "%v", err)
	}
	return nil
}

func (f *field) isNumeric() bool { return slices.Contains(numericFields, f.name) }
