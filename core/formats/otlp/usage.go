package otlp

import (
	"cmp"
	"math"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// Usage is what a span, or all beneath one, has used. A nil field was not reported. The cache counts are parts of Input.
type Usage struct {
	Input      *float64 `json:"input,omitempty"`
	Output     *float64 `json:"output,omitempty"`
	CacheRead  *float64 `json:"cache_read,omitempty"`
	CacheWrite *float64 `json:"cache_write,omitempty"`
	CostUSD    *float64 `json:"cost_usd,omitempty"`
}

// count reads a number of tokens, unless an earlier dialect has.
func (r *reading) count(tokens **float64, names ...string) {
	if *tokens != nil || r.err != nil {
		return
	}
	*tokens, r.err = r.amount(names...)
	if r.err != nil || *tokens == nil {
		return
	}
	if **tokens != math.Trunc(**tokens) {
		name, _ := r.first(names)
		r.err = fault.InField(name, "must be a whole number, not %v", **tokens)
	}
}

// hint is count for a number that is not stored, so that a bad one refuses nothing.
func (r *reading) hint(tokens **float64, names ...string) {
	value, err := r.amount(names...)
	if err != nil || *tokens != nil {
		return
	}
	*tokens = value
}

// normalizeUsage makes the cached tokens a part of the input and the reasoning a part of the output, however they were counted.
func (r *reading) normalizeUsage() {
	// Embeddings use tokens of another kind, at another price.
	if r.text("gen_ai.operation.name") == "embeddings" || r.openInferenceKind() == "EMBEDDING" {
		r.Usage = Usage{}
		return
	}
	usage := &r.Usage
	if r.err == nil { // a bad count of tokens is the fault to report
		usage.CostUSD, r.err = r.amount("llm.cost.total", "gen_ai.usage.cost", "operation.cost")
	}
	if r.err != nil {
		r.Usage = Usage{}
		r.Problem = r.err.Error()
		return
	}

	// Tokens that were counted apart show as the gap between the total and its two parts.
	gap := count(r.total) - count(usage.Input) - count(usage.Output)
	cached := count(usage.CacheRead) + count(usage.CacheWrite)
	if gap > 0 && gap == count(r.reasoning) {
		usage.Output = either(usage.Output, r.reasoning, plus)
		gap = 0
	}
	if usage.Input != nil && (cached > count(usage.Input) || cached == gap) {
		usage.Input = new(plus(*usage.Input, float64(cached)))
	}

	// Older instrumentations name no operation.
	if r.Kind == "" && r.Model != "" && usage.hasTokens() {
		r.Kind = ModelSpan
	}
}

func (u Usage) hasTokens() bool { return u.Input != nil || u.Output != nil }

// either combines two values, or gives the one that was reported.
func either(a, b *float64, combine func(a, b float64) float64) *float64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(combine(*a, *b))
}

func plus(a, b float64) float64 { return min(a+b, fleet.MaxAmount) }

func (u Usage) combine(other Usage, how func(a, b float64) float64) Usage {
	return Usage{
		either(u.Input, other.Input, how),
		either(u.Output, other.Output, how),
		either(u.CacheRead, other.CacheRead, how),
		either(u.CacheWrite, other.CacheWrite, how),
		either(u.CostUSD, other.CostUSD, how),
	}
}

// plus adds the usage of separate work. The cost of the whole is unknown if some of its tokens have none.
func (u Usage) plus(other Usage) Usage {
	sum := u.combine(other, plus)
	if (u.hasTokens() && u.CostUSD == nil) || (other.hasTokens() && other.CostUSD == nil) {
		sum.CostUSD = nil
	}
	return sum
}

// covers reports whether u has at least the tokens of other.
func (u Usage) covers(other Usage) bool {
	atLeast := func(a, b *float64) bool { return b == nil || (a != nil && *a >= *b) }
	return atLeast(u.Input, other.Input) && atLeast(u.Output, other.Output)
}

// exceeds reports whether u has more input or more output than other, which may have reported none at all.
func (u Usage) exceeds(other Usage) bool {
	if !other.hasTokens() {
		return u.hasTokens()
	}
	more := func(a, b *float64) bool { return a != nil && b != nil && *a > *b }
	return more(u.Input, other.Input) || more(u.Output, other.Output)
}

// reconcile joins two accounts of the same work, by the larger of each count. A cost stands only if it is for all those tokens.
func (u Usage) reconcile(other Usage) Usage {
	larger := u.combine(other, math.Max)
	larger.CostUSD = nil
	for _, account := range []Usage{u, other} {
		if !account.hasTokens() || account.covers(larger) {
			larger.CostUSD = either(larger.CostUSD, account.CostUSD, math.Max)
		}
	}
	if larger.Input != nil {
		larger.Input = either(larger.Input, either(larger.CacheRead, larger.CacheWrite, plus), math.Max)
	}
	return larger
}

// without takes out of a total the work of the agents beneath it, if it is large enough to hold that.
func (u Usage) without(delegated Usage) Usage {
	if !delegated.hasTokens() || !u.covers(delegated) {
		return u
	}
	less := func(total, part *float64) *float64 {
		if total == nil || part == nil {
			return total
		}
		return new(max(0, *total-*part))
	}
	rest := Usage{
		less(u.Input, delegated.Input),
		less(u.Output, delegated.Output),
		less(u.CacheRead, delegated.CacheRead),
		less(u.CacheWrite, delegated.CacheWrite),
		nil,
	}
	if delegated.CostUSD != nil {
		rest.CostUSD = less(u.CostUSD, delegated.CostUSD)
	}
	return rest
}
