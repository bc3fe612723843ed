// Package importer turns requests and files into reports, one row at a time, in bounded memory.
//
// A format's reader yields records, which are values by column name. A mapping picks each field's
// column, and a notation reads the value. A new format needs only a reader and a case in detect.
package importer

import (
	"io"
	"iter"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// Row is one episode of a request or file. Without Err, Report is valid and safe for Postgres.
type Row struct {
	// Line is where the row starts or, in a request's JSON array, its position from 1.
	Line int
	// Bytes is roughly the size of the row in its source.
	Bytes  int
	Report fleet.Report
	// Err is the fault that refuses this row alone.
	Err error
}

// record is a row before it is mapped. Its values are cells, or what parseJSON returns.
type record struct {
	line   int
	bytes  int
	values map[string]any
	// identity is what the id of a row without one is made from, where that is not values. It holds just what the first
	// release read, so that a file which was imported then adds nothing now.
	identity map[string]any
	knownAs  fleet.KnownAs
	calls    []fleet.ModelCall
	err      error
	// sample is what the values were made from, in the results of another tool.
	sample object
	// notUTF8 marks a row with invalid bytes. A file refuses it, and a request keeps it with U+FFFD in their place.
	notUTF8 bool
	// onlyColumn names a table's first column, if the row is whole and fills no other.
	onlyColumn string
}

// records ends with an error when the input cannot be read further.
type records = iter.Seq2[record, error]

var (
	errTooLarge = fault.New(fault.TooLarge, "the episode is over the limit of %d MiB", fleet.MaxEpisodeBytes>>20)
	errTooDeep  = fault.New(fault.TooLarge, "the episode is over the limit of %d levels of nesting", fleet.MaxNesting)
)

// stream makes records of a reader that returns io.EOF after its last one.
func stream(next func() (record, error)) records {
	return func(yield func(record, error) bool) {
		for {
			rec, err := next()
			if err == io.EOF || !yield(rec, err) || err != nil { //nolint:errorlint // only the bare EOF is a clean end
				return
			}
		}
	}
}

func atLine(line int, format string, args ...any) error {
	return fault.New(fault.Invalid, "line %d: "+format, append([]any{line}, args...)...)
}
