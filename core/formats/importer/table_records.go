package importer

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// cell is text from a table or an option. Unlike a JSON string, it may stand for a missing value or hold JSON.
type cell string

var errTotals = fault.New(fault.Invalid, "is a row of totals, not an episode")

// window keeps the bytes of the row that is being read, and ends the input if they pass the limit.
type window struct {
	in     io.Reader
	held   []byte
	offset int64
}

func (w *window) Read(p []byte) (int, error) {
	if len(w.held) > fleet.MaxEpisodeBytes {
		return 0, errTooLarge
	}
	n, err := w.in.Read(p)
	w.held = append(w.held, p[:n]...)
	return n, err
}

// release returns the bytes before offset, and forgets them.
func (w *window) release(offset int64) (raw []byte) {
	raw = w.held[:offset-w.offset]
	w.held = w.held[offset-w.offset:]
	w.offset = offset
	return raw
}

type tableReader struct {
	*table
	window *window
	csv    *csv.Reader
	// line is where the next row may start.
	line int
}

func (t *table) records(r io.Reader) records {
	t.exported = isExport(t.header)
	w := &window{in: r}
	reader := &tableReader{table: t, window: w, csv: newCSVReader(w, t.separator, false), line: 1}
	return stream(reader.next)
}

func (t *tableReader) next() (record, error) {
	for {
		cells, err := t.csv.Read()

		// The raw bytes give the row's first line and its size, and are needed to read a malformed row again.
		raw := t.window.release(t.csv.InputOffset())
		row := bytes.TrimLeft(raw, "\r\n")
		t.line += bytes.Count(raw, []byte("\n"))
		line := t.line - bytes.Count(row, []byte("\n"))
		ended := bytes.HasSuffix(row, []byte("\n"))
		if err != nil {
			if cells, err = t.rereadLeniently(row, line, err); err != nil {
				return record{}, err
			}
			ended = false // if it is short, a line break in a cell has cut it
		}
		if line > t.headerLine && !t.isFiller(cells) {
			return t.record(line, cells, len(row), ended), t.checkNoNewHeader(line, cells)
		}
	}
}

// rereadLeniently reads a row again if its only fault is a stray quotation mark, as in 5" disk.
// Reading every row that way would let one unclosed quote swallow the rows after it.
func (t *tableReader) rereadLeniently(row []byte, line int, err error) ([]string, error) {
	if errors.Is(err, errTooLarge) {
		return nil, fault.New(fault.TooLarge, "line %d: %v, or a quotation mark is not closed", line, err)
	}
	if _, malformed := errors.AsType[*csv.ParseError](err); !malformed {
		return nil, err
	}
	oneLine := !bytes.Contains(bytes.TrimSpace(row), []byte("\n"))
	if oneLine && (errors.Is(err, csv.ErrBareQuote) || bytes.Count(row, []byte(`"`))%2 == 0) {
		return newCSVReader(bytes.NewReader(bytes.TrimRight(row, "\r\n")), t.separator, true).Read()
	}
	return nil, atLine(line, "a quotation mark is not closed, or the file is cut off")
}

// record reads a row of some size in bytes. One that has not ended with a line break may be cut off.
func (t *table) record(line int, cells []string, size int, ended bool) record {
	rec := record{
		line:    line,
		bytes:   size,
		values:  make(map[string]any, len(t.names)),
		notUTF8: !allUTF8(cells) || !allUTF8(t.header),
	}
	if ended && filledWidth(cells) == 1 && len(t.names) > 2 { // of two cells, an empty one is merely not reported
		rec.onlyColumn = t.names[0]
	}
	switch short := len(cells) < filledWidth(t.header); {
	case filledWidth(cells) > len(t.names):
		rec.err = fault.New(fault.Invalid, "has %d cells, but the header has %d: put quotation marks around a cell that holds %q",
			filledWidth(cells), len(t.names), t.separator)
	case short && (len(cells) == 1 || !ended):
		rec.err = fault.New(fault.Invalid, "has %d of the header's %d cells: it is a note, or is cut off",
			len(cells), filledWidth(t.header))
	case t.isTotals(cells):
		rec.err = errTotals
	default:
		for i, text := range cells[:min(len(cells), len(t.names))] {
			if strings.TrimSpace(text) != "" {
				rec.values[t.names[i]] = t.cellValue(text)
			}
		}
	}
	return rec
}

func (t *table) isTotals(cells []string) bool {
	return !t.exported && slices.Contains([]string{"total", "totals", "grandtotal"}, fold(fleet.Shorten(cells[0], 60)))
}
