package otlp

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
	"tenure/core/rules/stats"
)

const evaluationEvent = "gen_ai.evaluation.result"

// Evaluation is one evaluator's result for a span, or for a model's response.
type Evaluation struct {
	Name        string   `json:"name"`
	Value       *float64 `json:"value,omitempty"`
	Label       string   `json:"label,omitempty"`
	Explanation string   `json:"explanation,omitempty"`
	SpanID      string   `json:"span_id,omitempty"`
	ResponseID  string   `json:"response_id,omitempty"`
	// Sender is as in Span.
	Sender string `json:"sender,omitempty"`
	// Problem says why it can count for nothing.
	Problem string `json:"problem,omitempty"`
}

func readEvaluation(a attributes, span pcommon.SpanID, sender string) Evaluation {
	_, value, err := a.number("gen_ai.evaluation.score.value")
	e := Evaluation{
		Name: a.label("gen_ai.evaluation.name"), Value: value, Label: a.label("gen_ai.evaluation.score.label"),
		Explanation: secrets.Clip(a.text("gen_ai.evaluation.explanation"), maxToolText),
		SpanID:      span.String(), ResponseID: a.label("gen_ai.response.id"), Sender: sender,
	}
	switch failed := a.label("error.type"); {
	case err != nil:
		e.Problem = err.Error()
	case e.Name == "":
		e.Problem = "an evaluation result needs gen_ai.evaluation.name"
	case failed != "":
		e.Problem = "the evaluator itself failed: " + failed
	}
	return e
}

// key is equal only for a repeat.
func (e Evaluation) key() string {
	encoded, _ := json.Marshal(e) // its value is finite
	return string(encoded)
}

// Field is a part of an episode that an evaluation result can fill.
type Field string

// The fields that can be mapped.
const (
	Success      Field = "success"
	Score        Field = "score"
	Confidence   Field = "confidence"
	Compliance   Field = "constitutional_compliance_score"
	Intervention Field = "human_intervention_required"
)

// Fields lists them.
var Fields = []Field{Success, Score, Confidence, Compliance, Intervention}

// IsFlag tells a field that is true or false from one that runs from 0 to 1.
func (f Field) IsFlag() bool { return f == Success || f == Intervention }

// Rule says how the results of one evaluation fill one field.
type Rule struct {
	Evaluation string   `json:"evaluation" doc:"Its gen_ai.evaluation.name, exactly"`
	Field      Field    `json:"field" enum:"success,score,confidence,constitutional_compliance_score,human_intervention_required"`
	Labels     []string `json:"labels" required:"false" doc:"For a field that is true or false: the labels that make it true, in any letter case"`
	AtLeast    *float64 `json:"at_least" required:"false" doc:"For such a field: the lowest value that makes it true"`
	AtMost     *float64 `json:"at_most" required:"false" doc:"And the highest"`
	Worst      *float64 `json:"worst" required:"false" doc:"For a score: the value that stands for 0. Null is 0"`
	Best       *float64 `json:"best" required:"false" doc:"And the one that stands for 1. Null is 1"`
}

// Mapping is a stored rule.
type Mapping struct {
	ID int64 `json:"id"`
	Rule
}

// Scale is the values that stand for 0 and for 1.
func (r Rule) Scale() (worst, best float64) {
	return *cmp.Or(r.Worst, new(0.0)), *cmp.Or(r.Best, new(1.0))
}

// Validate refuses a rule that could not be applied.
func (r Rule) Validate() error {
	if err := fleet.CheckName("evaluation", r.Evaluation); err != nil {
		return err
	}
	if err := fleet.CheckNames("labels", r.Labels); err != nil {
		return err
	}
	for field, value := range map[string]*float64{"at_least": r.AtLeast, "at_most": r.AtMost, "worst": r.Worst, "best": r.Best} {
		if inRange := value == nil || math.Abs(*value) <= fleet.MaxAmount; !inRange { // NaN is in no range
			return fault.InField(field, "must be a number of at most %g in size", fleet.MaxAmount)
		}
	}
	worst, best := r.Scale()
	switch decides := len(r.Labels) > 0 || r.AtLeast != nil || r.AtMost != nil; {
	case !slices.Contains(Fields, r.Field):
		return fault.InField("field",
			"must be success, score, confidence, constitutional_compliance_score or human_intervention_required")
	case r.Field.IsFlag() && !decides:
		return fault.InField("labels", "or a lowest or highest value must say when %s is true", r.Field)
	case r.Field.IsFlag() && (r.Worst != nil || r.Best != nil):
		return fault.InField("field", "is true or false, so it has no worst and best value")
	case !r.Field.IsFlag() && decides:
		return fault.InField("field", "is a score, so it takes a worst and a best value, and no labels or bounds")
	case r.AtLeast != nil && r.AtMost != nil && *r.AtLeast > *r.AtMost:
		return fault.InField("at_most", "must not be under the lowest value")
	case worst == best:
		return fault.InField("best", "must differ from the worst value")
	}
	return nil
}

// apply reads a result as a judgement of the rule's field. A label outranks a value.
func (r Rule) apply(e Evaluation) (judgement fleet.Judgement, err error) {
	if !r.Field.IsFlag() {
		places := map[Field]**float64{
			Score:      &judgement.Score,
			Confidence: &judgement.Confidence,
			Compliance: &judgement.Compliance,
		}
		place := places[r.Field]
		*place, err = r.share(e)
		return judgement, err
	}
	place := map[Field]**bool{Success: &judgement.Success, Intervention: &judgement.Intervention}[r.Field]
	switch {
	case e.Label != "" && len(r.Labels) > 0:
		*place = new(slices.ContainsFunc(r.Labels, func(label string) bool {
			return strings.EqualFold(label, strings.TrimSpace(e.Label))
		}))
	case e.Value != nil && (r.AtLeast != nil || r.AtMost != nil):
		*place = new(stats.AtLeast(*e.Value, *cmp.Or(r.AtLeast, e.Value)) && stats.AtMost(*e.Value, *cmp.Or(r.AtMost, e.Value)))
	default:
		err = fault.New(fault.Invalid, "it lacks the label or value that its mapping to %s reads", r.Field)
	}
	return judgement, err
}

func (r Rule) share(e Evaluation) (*float64, error) {
	worst, best := r.Scale()
	switch {
	case e.Value == nil:
		return nil, fault.New(fault.Invalid, "it lacks the value that its mapping to %s reads", r.Field)
	case *e.Value < min(worst, best) || *e.Value > max(worst, best):
		return nil, fault.New(fault.Invalid, "its value %v is outside its mapping's scale of %v to %v", *e.Value, worst, best)
	}
	return new(math.Abs((*e.Value - worst) / (best - worst))), nil // a falling scale would give -0
}
