package importer

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"tenure/core/fleet"
)

const (
	// headerSearch is how many rows are compared to find the header.
	headerSearch = 50
	maxColumns   = 2000
)

// table is a way to read a file as rows and columns.
type table struct {
	separator  rune
	headerLine int
	header     []string
	// names are the header's cells, made distinct and never empty.
	names []string
	// known counts the header's cells that name a field, and alike the rows that are as wide as it.
	known, alike int
	exported     bool
}

func tableLayout(head []byte, mapped map[string]bool) (layout, error) {
	lines := func(r io.Reader) io.Reader { return r }
	if firstLineInReturn.Match(head) {
		lines = func(r io.Reader) io.Reader { return returnsAsNewlines{r} }
	}
	var candidates []*table
	for _, separator := range ",;\t|" {
		candidates = append(candidates, likeliestHeader(firstRows(lines(bytes.NewReader(head)), separator, mapped)))
	}
	t := slices.MaxFunc(candidates, func(a, b *table) int {
		return cmp.Or(cmp.Compare(a.known, b.known), cmp.Compare(a.alike, b.alike), cmp.Compare(len(a.header), len(b.header)))
	})
	if (len(t.header) < 2 && t.known == 0) || strings.Contains(strings.Join(t.header, ""), "\x00") {
		return layout{}, errUnknownFormat
	}
	if len(t.header) > maxColumns {
		return layout{}, atLine(t.headerLine, "the header is over the limit of %d columns", maxColumns)
	}
	t.names = columnNames(t.header)
	found := layout{format: CSV, table: t, read: func(r io.Reader) records { return t.records(lines(r)) }}
	if t.separator == '\t' {
		found.format = TSV
	}
	return found, nil
}

// firstLineInReturn matches a file whose lines end with a carriage return alone, as Excel for Mac can save it.
var firstLineInReturn = regexp.MustCompile(`^[^\r\n]*\r+([^\r\n]|$)`)

type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func newCSVReader(r io.Reader, separator rune, lazyQuotes bool) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, lazyQuotes
	reader.TrimLeadingSpace = separator != '\t'
	return reader
}

// likeliestHeader takes the row that names most fields, unless an earlier one that is no title names two: words such as "agent" are
// also values. If none names two, it takes the first that is as full as the typical row, which passes over titles.
func likeliestHeader(rows []*table) *table {
	if len(rows) == 0 {
		return &table{}
	}
	best := slices.MaxFunc(rows, func(a, b *table) int { return cmp.Compare(a.known, b.known) })
	if best.known >= 2 {
		best = rows[slices.IndexFunc(rows, func(row *table) bool {
			return row.known >= 2 && (span(row.header) >= span(best.header) || row.known == span(row.header))
		})]
	} else {
		spans := make([]int, len(rows))
		for i, row := range rows {
			spans[i] = span(row.header)
		}
		typical := slices.Sorted(slices.Values(spans))[len(spans)/2]
		best = rows[slices.IndexFunc(spans, func(n int) bool { return n >= typical })]
		if i := slices.IndexFunc(rows, func(row *table) bool { return row.known > 0 }); typical == 1 && i >= 0 {
			best = rows[i]
		}
	}
	for _, row := range rows {
		if len(row.header) > 1 && len(row.header) == len(best.header) {
			best.alike++
		}
	}
	return best
}

// firstRows returns each of the first filled rows as a table that has it for a header.
func firstRows(r io.Reader, separator rune, mapped map[string]bool) (rows []*table) {
	for reader := newCSVReader(r, separator, true); len(rows) < headerSearch; {
		cells, err := reader.Read()
		if err != nil {
			break
		}
		if span(cells) == 0 {
			continue
		}
		line, _ := reader.FieldPos(0)
		row := headed(cells, line, mapped)
		row.separator, rows = separator, append(rows, row)
	}
	return rows
}

// headed is the table that has a row for its header. mapped holds the folded names of the user's columns.
func headed(cells []string, line int, mapped map[string]bool) *table {
	known := map[string]bool{}
	for _, text := range cells {
		if name := fold(text); fieldsByFold[name] != nil || mapped[name] {
			known[name] = true
		}
	}
	return &table{headerLine: line, header: cells, known: len(known)}
}

// span counts the cells up to the last that is not blank.
func span(cells []string) int {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return len(cells)
}

func columnNames(header []string) []string {
	names, taken := make([]string, len(header)), map[string]bool{}
	for i, text := range header {
		name := cmp.Or(strings.Join(strings.Fields(fleet.CleanText(text)), " "), fmt.Sprintf("column %d", i+1))
		for taken[name] {
			name = fmt.Sprintf("%s (column %d)", name, i+1)
		}
		names[i], taken[name] = name, true
	}
	return names
}
