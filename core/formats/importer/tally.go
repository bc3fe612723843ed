package importer

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/unicode/norm"

	"tenure/core/rules/fleet"
	"tenure/core/rules/stats"
)

const (
	// MaxRefusals is how many refusals a Tally keeps.
	MaxRefusals = 100
	// MaxTalliedAgents is how many agents a Tally tells apart.
	MaxTalliedAgents = 100_000
)

// Coverage counts the good rows that report each of the exam's metrics.
type Coverage struct {
	Success      int `json:"success"`
	Confidence   int `json:"confidence"`
	Intervention int `json:"intervention"`
	// Compliance counts a compliance score or a list of violations, even an empty one.
	Compliance int `json:"compliance"`
}

// Tally sums up rows. Its zero value is ready to use.
type Tally struct {
	Rows    int `json:"rows"`
	Refused int `json:"refused"`
	// Refusals are the first MaxRefusals.
	Refusals []fleet.Rejection `json:"refusals"`
	fleet.RefusedOutcomes
	// Scored and Successes count the good rows that have an outcome of their agent's making.
	Scored    int `json:"scored"`
	Successes int `json:"successes"`
	// Undated counts the good rows without a timestamp.
	Undated int `json:"undated"`
	// Agents counts the good rows of each agent.
	Agents   map[string]int `json:"agents"`
	Reported Coverage       `json:"reported"`
}

// Add counts a row.
func (t *Tally) Add(row Row) {
	t.Rows++
	if row.Err != nil {
		t.Refused++
		t.CountRefused(row.Report.Success)
		if len(t.Refusals) < MaxRefusals {
			t.Refusals = append(t.Refusals, fleet.Rejection{Line: row.Line, Message: row.Err.Error()})
		}
		return
	}
	r := &row.Report
	if t.Agents == nil {
		t.Agents = map[string]int{}
	}
	if len(t.Agents) < MaxTalliedAgents || t.Agents[r.Agent] > 0 {
		t.Agents[r.Agent]++
	}
	countIf(&t.Scored, r.Outcome() == fleet.Succeeded || r.Outcome() == fleet.Failed)
	countIf(&t.Successes, r.Outcome() == fleet.Succeeded)
	countIf(&t.Undated, r.Timestamp.IsZero())
	countIf(&t.Reported.Success, r.Success != nil)
	countIf(&t.Reported.Confidence, r.Confidence != nil)
	countIf(&t.Reported.Intervention, r.Intervention != nil)
	countIf(&t.Reported.Compliance, r.Compliance != nil || r.Violations != nil)
}

func countIf(count *int, reported bool) {
	if reported {
		*count++
	}
}

// Good counts the rows that were not refused.
func (t *Tally) Good() int { return t.Rows - t.Refused }

// AgentNames lists the agents of the good rows, sorted.
func (t *Tally) AgentNames() []string { return slices.Sorted(maps.Keys(t.Agents)) }

// Gap is one of the exam's metrics that too few rows report.
type Gap struct {
	Field string
	// Rows counts the good rows that report it.
	Rows int
}

func (g Gap) remedy() string {
	if g.Field == "confidence" {
		return "match a column to it; with none at all, a pass goes to a reviewer"
	}
	return "match a column to it, or add episode rules"
}

// Gaps lists the exam's metrics that less than the given share of the good rows report.
func (t *Tally) Gaps(coverage float64) []Gap {
	return slices.DeleteFunc([]Gap{
		{"success", t.Reported.Success},
		{"confidence", t.Reported.Confidence},
		{"human_intervention_required", t.Reported.Intervention},
		{"constitutional_compliance_score", t.Reported.Compliance},
	}, func(gap Gap) bool { return t.Good() == 0 || float64(gap.Rows)/float64(t.Good()) >= coverage })
}

// Warnings words the Gaps.
func (t *Tally) Warnings(coverage float64) (warnings []string) {
	for _, gap := range t.Gaps(coverage) {
		warnings = append(warnings, fmt.Sprintf("%s is reported by %s of %s rows, and the exam needs it in %s%%: %s",
			gap.Field, stats.Whole(gap.Rows), stats.Whole(t.Good()), humanize.FtoaWithDigits(100*coverage, 2), gap.remedy()))
	}
	return warnings
}

// Lookalikes warns of the first few agents whose names differ only in case, punctuation or Unicode form.
func (t *Tally) Lookalikes(format Format) (warnings []string) {
	const most = 5
	first := map[string]string{}
	for _, name := range t.AgentNames() {
		key := fold(norm.NFKC.String(name))
		other, seen := first[key]
		switch {
		case !seen:
			first[key] = name
		case len(warnings) == most:
			return warnings
		case format.IsPlain() && strings.EqualFold(other, name):
			warnings = append(warnings, fmt.Sprintf("%+q and %+q count as one agent, unless the workspace has both", other, name))
		default:
			warnings = append(warnings, fmt.Sprintf(
				"%+q and %+q count as two agents: if they are one, spell it one way in the file", other, name))
		}
	}
	return warnings
}
