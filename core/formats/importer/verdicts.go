package importer

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/secrets"
	"tenure/core/rules/stats"
)

const (
	// verdictText is how much of a case, a response or a reason is kept, in characters.
	verdictText = 2000
	// maxUnscoredShare is the share of samples that may lack a score before the rest no longer stand for the run.
	maxUnscoredShare = 0.1
)

// judgedSample is a verdict with the provider and the prompt that it was reached for.
type judgedSample struct {
	harness.ReportedResult
	about            object
	provider, prompt string
}

// ReadVerdicts reads what promptfoo or Inspect AI made of each case. provider chooses among several in one file.
// Of the options, it uses Scorer. The notes say what the user should know about the file.
func ReadVerdicts(r io.Reader, options Options, provider string) (results []harness.ReportedResult, notes []string, err error) {
	f := &File{options: options}
	if _, err := f.findLayout(r); err != nil {
		return nil, nil, err
	}
	if f.layout.format != Promptfoo && f.layout.format != Inspect {
		return nil, nil, fault.New(
			fault.Invalid,
			"the file is %s, and not the results of promptfoo or Inspect AI",
			f.layout.format,
		)
	}
	if f.layout.unfinished {
		return nil, nil, fault.New(fault.Invalid, "the run did not finish, so the log may lack the samples that fail")
	}
	var samples []judgedSample
	unscored := 0
	for rec, err := range f.layout.read(f.in) {
		if err != nil {
			return nil, nil, err
		}
		if rec.values["success"] == nil {
			unscored++
			continue
		}
		if len(samples) == harness.MaxAnswers {
			return nil, nil, fault.New(fault.TooLarge, "the file is over the limit of %d results", harness.MaxAnswers)
		}
		samples = append(samples, judged(f.layout.format, rec))
	}

	notes = f.layout.notes
	all := len(samples) + unscored
	lacking := fmt.Sprintf("%s of its %s", stats.Whole(unscored), stats.Plural(all, "sample"))
	switch {
	case all == 0:
		return nil, nil, fault.New(fault.Invalid, "the file holds no results")
	case float64(unscored) > maxUnscoredShare*float64(all):
		return nil, nil, fault.New(fault.Invalid, "the file has no score for %s", lacking)
	case unscored > 0:
		notes = append(notes, "the file has no score for "+lacking+", and those are left out")
	}
	samples, err = ofProvider(samples, provider)
	return nameCases(samples), notes, err
}

func judged(format Format, rec record) judgedSample {
	short := func(path string) string { return secrets.Clip(textAt(rec.values, path), verdictText) }
	sample := judgedSample{provider: textAt(rec.values, "agent")}
	sample.Passed = rec.values["success"] == true
	sample.Response = short("response")
	sample.Reason = short("error_reason")
	if latency, known := amountAt(rec.values, "latency_ms"); known {
		sample.LatencyMS = &latency
	}
	if format == Inspect {
		sample.ID = textAt(rec.values, "task_id")
		sample.Errored = rec.values["ended_in_error"] == true
		sample.about = object{"sample": sample.ID, "input": short("task_description"), "target": rec.sample["target"]}
		if !sample.Passed && sample.Reason == "" {
			sample.Reason = "Its score was " + textAt(rec.values, "score") + " out of 1."
		}
		return sample
	}

	// A case is known without the prompt's text, since a change to that is just what its history should judge.
	vars, _ := rec.sample["vars"].(object)
	maps.DeleteFunc(vars, func(name string, _ any) bool { return strings.HasPrefix(name, "__") }) // promptfoo's own
	sample.ID = cmp.Or(textAt(rec.sample, "testCase.description"), joinedValues(vars), "case")
	sample.Errored = promptfooErrored(rec.sample)
	sample.about = object{"test": lookup(rec.sample, "testCase.description"), "vars": vars, "assert": checksOf(rec.sample)}
	sample.prompt = fmt.Sprintf("%9s", cmp.Or(textAt(rec.sample, "promptIdx"), textAt(rec.values, "metadata.prompt")))
	return sample
}

// checksOf keeps what an assertion looks for. The rest can hold the settings of a grader, with its key.
func checksOf(result object) []any {
	checks := []any{}
	for _, assertion := range listAt(result, "testCase.assert") {
		check := object{"type": lookup(assertion, "type")}
		if value := lookup(assertion, "value"); value != nil {
			check["value"] = value
		}
		checks = append(checks, check)
	}
	return checks
}

func joinedValues(vars object) string {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		text, _ := scalar(vars[name])
		texts = append(texts, text)
	}
	return strings.TrimSpace(strings.Join(texts, " "))
}

// ofProvider keeps the samples of one provider, since a gate judges one agent.
func ofProvider(samples []judgedSample, chosen string) ([]judgedSample, error) {
	providers := distinct(samples, func(sample judgedSample) string { return sample.provider })
	switch {
	case chosen == "" && len(providers) > 1:
		return nil, fault.New(fault.Invalid, "the file has the providers %s: choose one with --provider NAME", quoted(providers))
	case chosen == "":
		return samples, nil
	case !slices.Contains(providers, chosen):
		return nil, fault.InField("provider", "must be one of the file's, %s, not %q", quoted(providers), excerpt(chosen))
	}
	return slices.DeleteFunc(samples, func(sample judgedSample) bool { return sample.provider != chosen }), nil
}

// nameCases gives each case an id that people can read, and that stays when others are added or moved.
func nameCases(samples []judgedSample) []harness.ReportedResult {
	prompts := distinct(samples, func(sample judgedSample) string { return sample.prompt })
	results := make([]harness.ReportedResult, len(samples))
	for i, sample := range samples {
		maps.DeleteFunc(sample.about, func(_ string, value any) bool { return value == nil })
		if place, _ := slices.BinarySearch(prompts, sample.prompt); place > 0 {
			sample.about["prompt"] = place + 1
		}
		if sample.prompt != "" {
			sample.ID = harness.Slug(sample.ID) + "-" + keyOf(sample.about)[:8]
		}
		for name, value := range sample.about {
			if text := asString(value); len(text) > 2*verdictText {
				sample.about[name] = fleet.Shorten(text, verdictText)
			}
		}
		sample.Case = asSent(sample.about)
		results[i] = sample.ReportedResult
	}
	return results
}

func distinct(samples []judgedSample, of func(judgedSample) string) []string {
	seen := map[string]bool{}
	for _, sample := range samples {
		seen[of(sample)] = true
	}
	return slices.Sorted(maps.Keys(seen))
}
