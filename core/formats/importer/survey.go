package importer

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// sampledRows is how many rows give sample values and nested keys.
const sampledRows = 200

// survey reads the file's start, to learn its columns, its notation and whether it can be imported.
func (f *File) survey(head []byte) error {
	whole := len(head) < headBytes
	if t := f.layout.table; t != nil {
		for _, name := range slices.Concat(t.names, f.layout.derived) {
			f.columns.add(name, false)
		}
		if end := bytes.LastIndexByte(head, '\n'); !whole && end > 0 {
			head = head[:end+1] // half a number or date is false evidence
		}
	}

	// The head may end inside a row, so an error counts only for an archive, or for a whole file without one good row.
	// A choice that the user must make is kept as the problem, so that the file can still be previewed.
	read, refused, err := f.surveyColumns(head)
	if _, choice := errors.AsType[choiceNeeded](err); choice {
		f.layout.problem = err
	} else if err != nil && (f.layout.packed || (read == 0 && whole)) {
		return err
	}
	if err := f.resolveMap(); err != nil {
		return err
	}
	f.rematch()
	f.inferNotation(head)
	switch {
	case f.layout.problem != nil:
		f.problem = f.layout.problem
	case read > 0:
		f.problem = fault.First(f.checkRivalColumns(), f.checkMatches())
		for _, m := range f.matches {
			f.problem = fault.First(f.problem, f.checkUnit(m, head))
		}
		if whole && f.layout.unpacked < headBytes {
			f.problem = fault.First(f.problem, f.checkSuccessValues(head))
		}
	case refused == 0 && whole:
		f.problem = fault.New(fault.Invalid, "the file holds no episodes")
	}
	return nil
}

// firstRecords reads the head, or as much of an archive.
func (f *File) firstRecords(head []byte) records {
	return func(yield func(record, error) bool) {
		passed := 0
		for rec, err := range f.layout.read(bytes.NewReader(head)) {
			passed += rec.bytes
			if !yield(rec, err) || (f.layout.packed && passed > headBytes) {
				return
			}
		}
	}
}

func (f *File) surveyColumns(head []byte) (read, refused int, err error) {
	for rec, err := range f.firstRecords(head) {
		switch {
		case err != nil:
			return read, refused, err
		case rec.err != nil:
			refused++
			continue
		}
		f.columns.addKeys(rec.values)
		read++
		if read <= sampledRows {
			f.columns.sample(rec.values, "", 1)
		}
		for _, path := range f.options.Map {
			if strings.Contains(path, ".") && f.columns.byName[path] == nil && lookup(rec.values, path) != nil {
				f.columns.insert(path, true)
			}
		}
		if f.layout.table != nil && read == sampledRows {
			break
		}
	}
	return read, refused, nil
}

// inferNotation takes the date order and decimal mark that the file's values prove, if they all agree.
func (f *File) inferNotation(head []byte) {
	proved := map[string]bool{}
	for rec, err := range f.firstRecords(head) {
		if err != nil { // the head may end inside a row; Rows reports any real fault
			break
		}
		for _, m := range f.matches {
			proved[m.proof(rec.values)] = true
		}
	}
	only := func(one, other string) string {
		switch {
		case proved[one] == proved[other]:
			return ""
		case proved[one]:
			return one
		}
		return other
	}
	n := &f.notation
	n.storedNumbers = f.Format == Excel
	if n.storedNumbers {
		delete(proved, DecimalPoint) // its numbers say nothing of how its texts are spelled
	}
	n.dateOrder = cmp.Or(n.dateOrder, only(DayFirst, MonthFirst))
	n.decimal = cmp.Or(n.decimal, only(DecimalPoint, DecimalComma))
	n.pointMayGroup = proved[DecimalComma] || (f.layout.table != nil && f.layout.table.separator == ';')
}

// proof returns the date order or decimal mark that a row's value proves, if any.
func (m match) proof(values map[string]any) string {
	var text string
	switch value := lookup(values, m.columns[0]).(type) {
	case cell:
		text = string(value)
	case string:
		text = value
	}
	switch {
	case m.field.name == "timestamp":
		return dateOrderOf(strings.TrimSpace(text))
	case m.field.isNumeric() && strings.ContainsAny(text, ".,"):
		return decimalMarkOf(strings.Trim(text, " %$\u00a0"))
	}
	return ""
}

func (f *File) checkMatches() error {
	_, agentSet := f.options.Set["agent"]
	agent := f.columns.byName[f.Mapping()["agent"]]
	named := agent != nil && (len(agent.Samples) > 0 || !f.layout.understood)
	names := fleet.Shorten(strings.Join(f.PassedOver(), ", "), 200)
	switch {
	case !agentSet && !named && names == "":
		return fault.New(fault.Invalid, "the file names no agent: give the name with --agent NAME")
	case !agentSet && !named:
		return fault.New(fault.Invalid,
			"the file names no agent: give the name with --agent NAME, or its column with --map agent=COLUMN (%s)", names)
	case len(f.matches) == 0:
		return fault.New(fault.Invalid, "no column is a field of an episode: match them with --map FIELD=COLUMN (%s)", names)
	}
	return nil
}
