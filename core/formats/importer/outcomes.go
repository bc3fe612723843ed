package importer

import (
	"fmt"
	"slices"
	"strings"

	"tenure/core/rules/fault"
)

// maxOutcomeValues bounds the different values of the outcome's column that are remembered, to be offered or named.
const maxOutcomeValues = 50

// outcomeValue is a value of the outcome's column as it is shown and chosen. It is empty for one that reports nothing.
func (f *File) outcomeValue(value any) string {
	text, single := f.notation.loose(value)
	if !single || f.notation.isBlank(value) {
		return ""
	}
	return excerpt(text)
}

// asOutcomeValues spells what a user typed as outcomeValue does.
func asOutcomeValues(typed []string) (values []string) {
	for _, text := range typed {
		values = append(values, excerpt(strings.TrimSpace(text)))
	}
	return values
}

// ContainsFold reports whether the list holds the text, in any letter case.
func ContainsFold(list []string, text string) bool {
	return slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(other, text) })
}

// readOutcome returns what the user has said that a value means, or else the value itself if it needs no explaining.
func (f *File) readOutcome(value any) (any, error) {
	text := f.outcomeValue(value)
	if text == "" {
		return value, nil
	}
	if len(f.outcomes) < maxOutcomeValues && !ContainsFold(f.outcomes, text) {
		f.outcomes = append(f.outcomes, strings.Clone(text))
	}
	if ContainsFold(f.options.Unscored, text) {
		return nil, nil
	}
	if len(f.options.Success) > 0 {
		return ContainsFold(f.options.Success, text), nil
	}
	succeeded, err := readFlag(&f.notation, value)
	if err != nil {
		f.unreadOutcomes = true
		return nil, fault.InField(
			"success",
			"%q could be a success or a failure: say which values mean success with --success VALUE",
			text,
		)
	}
	if succeeded != nil && *succeeded && slices.Contains(f.outcomes, text) && !slices.Contains(f.plainSuccesses, text) {
		f.plainSuccesses = append(f.plainSuccesses, strings.Clone(text))
	}
	return value, nil
}

// checkSuccessValues refuses values of which the column holds none, since a misspelling would make every row a failure.
// head has to be the whole file.
func (f *File) checkSuccessValues(head []byte) error {
	at := slices.IndexFunc(f.matches, func(m match) bool { return m.field.name == "success" })
	if len(f.options.Success) == 0 || at < 0 {
		return nil
	}
	for rec, err := range f.firstRecords(head) {
		if err != nil { // Rows reports it
			break
		}
		if ContainsFold(f.options.Success, f.outcomeValue(f.matches[at].value(rec.values))) {
			return nil
		}
	}
	return fault.New(fault.Invalid, "the column %q holds none of %s, so every row would be a failure",
		excerpt(f.matches[at].columns[0]), quoted(f.options.Success))
}

// outcomesToChoose lists the column's values so far, if the user has said what some mean or needs to.
func (f *File) outcomesToChoose() []string {
	if len(f.options.Success)+len(f.options.Unscored) == 0 && !f.unreadOutcomes {
		return nil
	}
	return f.outcomes
}

// outcomeNotes name the values that the user's choices have made failures, or left unscored.
func (f *File) outcomeNotes() (notes []string) {
	var failures, unscored []string
	for _, text := range f.outcomes {
		switch {
		case ContainsFold(f.options.Unscored, text):
			unscored = append(unscored, text)
		case len(f.options.Success) > 0 && !ContainsFold(f.options.Success, text):
			failures = append(failures, text)
		}
	}
	if len(failures) > 0 {
		notes = append(notes, fmt.Sprintf("these outcomes count as failures: %s", quoted(failures)))
	}
	if len(unscored) > 0 {
		notes = append(notes, fmt.Sprintf("these outcomes are not scored: %s", quoted(unscored)))
	}
	return notes
}
