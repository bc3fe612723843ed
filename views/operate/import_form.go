package operate

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"tenure/core/formats/importer"
)

// noColumn is the choice that leaves a field unmatched. The empty choice matches it by name.
const noColumn = "(none)"

// ImportForm is the preview's form: map.FIELD, set.FIELD, unit.FIELD, and the other importer.Choices by name.
// It holds only what is filled in.
type ImportForm struct{ values url.Values }

// outcomeLists are the choices that take several values.
var outcomeLists = []string{"success", "unscored"}

// ReadImportForm picks the form out of a request's values. zone applies if they name none.
func ReadImportForm(sent url.Values, zone string) ImportForm {
	values := url.Values{"zone": {cmp.Or(strings.TrimSpace(sent.Get("zone")), zone)}}
	names := []string{"date_order", "decimal", "encoding", "sheet", "scorer", "keep_clashes"}
	for _, field := range importer.Fields() {
		names = append(names, "map."+field.Name, "set."+field.Name, "unit."+field.Name)
	}
	for _, name := range names {
		if strings.TrimSpace(sent.Get(name)) != "" {
			values.Set(name, sent.Get(name))
		}
	}
	for _, name := range outcomeLists {
		if len(sent[name]) > 0 {
			values[name] = sent[name]
		}
	}
	return ImportForm{values}
}

// Choices are what the form asks of the importer.
func (f ImportForm) Choices() importer.Choices {
	choices := importer.Choices{
		Zone:      f.values.Get("zone"),
		DateOrder: f.values.Get("date_order"),
		Decimal:   f.values.Get("decimal"),
	}
	choices.Success = f.values["success"]
	choices.Unscored = f.values["unscored"]
	choices.Encoding = f.values.Get("encoding")
	choices.Sheet = f.values.Get("sheet")
	choices.Scorer = f.values.Get("scorer")
	choices.KeepClashes = f.values.Get("keep_clashes") == "true"
	for _, field := range importer.Fields() {
		if column := f.column(field.Name); column == noColumn {
			choices.Map = append(choices.Map, field.Name+"=")
		} else if column != "" {
			choices.Map = append(choices.Map, field.Name+"="+column)
		}
		if unit := f.values.Get("unit." + field.Name); unit != "" {
			choices.Unit = append(choices.Unit, field.Name+"="+unit)
		}
		if value := f.constant(field.Name); value != "" {
			choices.Set = append(choices.Set, field.Name+"="+value)
		}
	}
	return choices
}

// Digest is a hash of the choices. The preview's form carries it, so that only choices that were previewed can be confirmed.
func (f ImportForm) Digest() string {
	choices := maps.Clone(f.values)
	for _, name := range outcomeLists { // the page sends these back in the file's order and spelling
		var outcomes []string
		for _, outcome := range choices[name] {
			outcomes = append(outcomes, strings.ToLower(outcome))
		}
		slices.Sort(outcomes)
		choices[name] = slices.Compact(outcomes)
	}
	return fmt.Sprintf("%x", sha256.Sum256([]byte(choices.Encode())))
}

func (f ImportForm) column(field string) string { return f.values.Get("map." + field) }

func (f ImportForm) constant(field string) string { return f.values.Get("set." + field) }

func (f ImportForm) explainsOutcomes() bool {
	return f.values.Has("success") || f.values.Has("unscored")
}

// leavesOpen reports whether no choice speaks of a match's field. A preview whose choices failed was read without them.
func (f ImportForm) leavesOpen(match importer.LikelyMatch) bool {
	return f.column(match.Field) == "" && f.constant(match.Field) == ""
}

// queryWith encodes the form with some matches accepted.
func (f ImportForm) queryWith(matches []importer.LikelyMatch) string {
	values := maps.Clone(f.values)
	for _, match := range matches {
		values.Set("map."+match.Field, match.Column.Name)
	}
	return values.Encode()
}
