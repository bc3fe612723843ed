package document

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/araddon/dateparse"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

var keySeparators = strings.NewReplacer(" ", "", "-", "", "_", "")

// FoldKey lets "Valid Until" and "validUntil" both name valid_until.
func FoldKey(key string) string { return strings.ToLower(keySeparators.Replace(key)) }

// Fields reads an object's members. It keeps the first error, so that a caller checks once, at the end.
type Fields struct {
	Object Node
	// Members holds the known fields. Each has its known name as its Key, however the file spells it.
	// They are so few that searching a list is faster than making a map.
	Members []Node
	// unknown holds the members that have none of the known names.
	unknown []Node
	known   []string
	Err     *error
}

// ReadFields starts reading an object that has the known fields. what names it in a message, and err receives the first fault.
func ReadFields(object Node, what string, err *error, known ...string) Fields {
	f := Fields{Object: object, known: known, Err: err}
	if object.Kind != Object && object.Kind != Null {
		f.Keep(AtLine(object.Line, "%s must be an object with fields such as %s", what, known[0]))
		return f
	}
	f.Members = make([]Node, 0, min(len(object.Children), len(known)))
	for _, member := range object.Children {
		i := slices.Index(known, member.Key)
		if i < 0 {
			i = slices.IndexFunc(known, func(name string) bool { return FoldKey(name) == FoldKey(member.Key) })
		}
		if i < 0 {
			f.unknown = append(f.unknown, member)
			continue
		}
		if f.Has(known[i]) {
			f.Keep(AtLine(member.Line, "%s is given twice", known[i]))
		}
		f.Set(known[i], member)
	}
	return f
}

// Member returns a field, and null for one that is absent.
func (f Fields) Member(name string) Node {
	if i := placeOf(name, f.Members); i >= 0 {
		return f.Members[i]
	}
	return Node{}
}

// Has reports whether a field is given, even as null.
func (f Fields) Has(name string) bool { return placeOf(name, f.Members) >= 0 }

// Set gives a field a value, in place of any that it has.
func (f *Fields) Set(name string, value Node) {
	value.Key = name
	if i := placeOf(name, f.Members); i >= 0 {
		f.Members[i] = value
		return
	}
	f.Members = append(f.Members, value)
}

func placeOf(name string, members []Node) int {
	for i := range members {
		if members[i].Key == name {
			return i
		}
	}
	return -1
}

// Strict refuses an unknown field, since a misspelt one would silently change what the file means.
func (f Fields) Strict() Fields {
	if len(f.unknown) > 0 {
		first := f.unknown[0]
		f.Keep(AtLine(first.Line, "unknown field %s; the fields here are %s", Quoted(first.Key), strings.Join(f.known, ", ")))
	}
	return f
}

// Keep records a fault, unless there is one already.
func (f Fields) Keep(err error) {
	if *f.Err == nil {
		*f.Err = err
	}
}

// Refuse blames a field, at its own line or, when it is absent, the object's.
func (f Fields) Refuse(name, problem string) {
	at := f.Object
	if f.Has(name) {
		at = f.Member(name)
	}
	f.Keep(AtLine(at.Line, "%s %s", name, problem))
}

// Check passes on another package's error about a field.
func (f Fields) Check(name string, err error) {
	if problem, ok := errors.AsType[*fault.Error](err); ok {
		f.Refuse(name, problem.Message)
	} else if err != nil {
		f.Refuse(name, err.Error())
	}
}

// ErrorText reads an error as loggers write it: a text, an object, or null, false or 0 for none.
func (f Fields) ErrorText(name string) string {
	switch value := f.Member(name); {
	case value.Kind == Text:
		return value.Text
	case value.Text == "false" || value.Text == "0" || (value.Text == "" && len(value.Children) == 0):
		return ""
	default:
		return string(value.JSON())
	}
}

// Value returns any JSON value, null included, and nil for an absent field.
func (f Fields) Value(name string) json.RawMessage {
	if !f.Has(name) {
		return nil
	}
	return f.Member(name).JSON()
}

// Items reads null as an empty list and any other single value as a list of one.
func (n Node) Items() []Node {
	switch n.Kind {
	case List:
		return n.Children
	case Null:
		return nil
	default:
		return []Node{n}
	}
}

// Values returns each item of a list as JSON.
func (f Fields) Values(name string) []json.RawMessage {
	values := []json.RawMessage{}
	for _, item := range f.Member(name).Items() {
		values = append(values, item.JSON())
	}
	return values
}

// ValuesByKey returns each member of an object as JSON.
func (f Fields) ValuesByKey(name string) map[string]json.RawMessage {
	object := f.Member(name)
	values := map[string]json.RawMessage{}
	if object.Kind != Object && object.Kind != Null {
		f.Refuse(name, "must be an object of names and values")
		return values
	}
	for _, member := range object.Children {
		values[member.Key] = member.JSON()
	}
	return values
}

// Text returns a scalar as trimmed text, which is empty for an absent field.
func (f Fields) Text(name string) string {
	member := f.Member(name)
	if member.Kind >= List {
		f.Refuse(name, "must be a text")
	}
	return strings.TrimSpace(member.Text)
}

// Texts returns a list's distinct texts, trimmed and in order.
func (f Fields) Texts(name string) []string {
	texts := []string{}
	seen := map[string]bool{}
	for _, item := range f.Member(name).Items() {
		if item.Kind >= List || item.Kind == Null {
			f.Refuse(name, "must be a list of texts")
		} else if text := strings.TrimSpace(item.Text); !seen[text] {
			texts = append(texts, text)
			seen[text] = true
		}
	}
	return texts
}

// Name is Text for a field that has to be a valid name.
func (f Fields) Name(name string) string {
	text := f.Text(name)
	f.Check(name, fleet.CheckName(name, text))
	return text
}

// Number returns nil for an absent field. The bounds are described by allowed, as in "from 0 to 1".
func (f Fields) Number(name string, low, high float64, allowed string) *float64 {
	text := f.Text(name)
	if text == "" {
		return nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(value) || value < low || value > high {
		f.Refuse(name, "must be a number "+allowed+", not "+Quoted(text))
		return nil
	}
	return &value
}

// Flag reads a yes or no, and is false for an absent field.
func (f Fields) Flag(name string) bool {
	switch text := f.Text(name); strings.ToLower(text) {
	case "true", "yes", "1":
		return true
	case "false", "no", "0", "":
	default:
		f.Refuse(name, "must be true or false, not "+Quoted(text))
	}
	return false
}

// Date returns a calendar day as 2027-06-30, or nil for an absent field.
func (f Fields) Date(name string) *string {
	text := f.Text(name)
	if text == "" {
		return nil
	}
	date, ok := parseDate(text)
	if !ok || date.Year() < 1970 {
		f.Refuse(name, "must be an unambiguous date such as 2027-06-30, not "+Quoted(text))
		return nil
	}
	return new(date.Format(time.DateOnly))
}

// parseDate reads any spelling that can mean only one day, so 30/6/2027 and not 6/7/2027.
func parseDate(text string) (date time.Time, ok bool) {
	slashed := strings.NewReplacer(".", "/", "-", "/").Replace(text)
	dayFirst, dayErr := time.Parse("2/1/2006", slashed)
	monthFirst, monthErr := time.Parse("1/2/2006", slashed)
	switch {
	case dayErr == nil:
		return dayFirst, monthErr != nil || dayFirst.Equal(monthFirst)
	case monthErr == nil:
		return monthFirst, true
	case len(text) < len("20270630") || len(text) > 64: // the parser takes a bare year or month for a day
		return time.Time{}, false
	}
	date, err := dateparse.ParseStrict(text)
	return date, err == nil
}

// Whole reads a whole number from 1 to limit, and returns 0 for an absent field.
func (f Fields) Whole(name string, limit int) int {
	number := *cmp.Or(f.Number(name, 1, float64(limit), fmt.Sprintf("from 1 to %d", limit)), new(0.0))
	if number != math.Trunc(number) {
		f.Refuse(name, "must be a whole number")
	}
	return int(number)
}
