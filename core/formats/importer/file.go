package importer

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
	"maps"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// headBytes is how much of a file Open looks at: enough for the largest episode and what leads up to it.
const headBytes = fleet.MaxEpisodeBytes + 64<<10

// File is an opened file of episodes. It is for one goroutine at a time.
type File struct {
	Format Format

	in        io.Reader // nil once Rows has begun
	layout    layout
	options   Options
	constants report
	notation  notation
	columns   columnSet
	matches   []match
	// read holds the columns that feed a field, and remarks those that have nothing to do with any.
	read    map[string]bool
	remarks []string
	problem error
	tally   Tally
	sample  []report
	// outcomes are the first different values of the outcome's column. unreadOutcomes is set once one has refused its row.
	outcomes       []string
	unreadOutcomes bool
	// plainSuccesses are the outcomes that were read as a success without being named.
	plainSuccesses []string
	// totals and headings are the rows of a table that are no episodes.
	totals, headings unreadRows
	// idsByPosition is set once there are too many rows without ids to tell them by their values alone.
	idsByPosition bool
	// size and passed are in bytes, and line is that of the last row.
	size, passed int64
	line         int
}

// Open finds a file's format, columns and notation from its start. It refuses bad options and what
// is no known format, but not a file whose columns have yet to be matched: see Problem.
// An archive is held in memory unless r is a Source.
func Open(r io.Reader, options Options) (*File, error) {
	options, err := options.checked()
	if err != nil {
		return nil, err
	}
	f := &File{
		tally:    Tally{Refusals: []fleet.Rejection{}, Agents: map[string]int{}},
		options:  options,
		notation: options.notation(),
		columns:  columnSet{byName: map[string]*Column{}},
	}
	if f.constants, err = options.constants(); err != nil {
		return nil, err
	}
	head, err := f.findLayout(r)
	if err != nil {
		return nil, err
	}
	f.Format = f.layout.format
	if column := f.layout.seconds; column != "" {
		f.options.assumeSeconds(column)
	}
	if err := f.survey(head); err != nil {
		return nil, err
	}
	return f, nil
}

// findLayout returns the start of a text file, and nothing of an archive.
func (f *File) findLayout(r io.Reader) (head []byte, err error) {
	content := bufio.NewReader(r)
	start, err := content.Peek(4)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if source, ok := r.(Source); ok {
		f.size = source.Size()
	}
	if IsArchive(start) {
		source, err := sourceOf(r, content)
		if err != nil {
			return nil, err
		}
		f.in = content
		f.layout, err = archiveLayout(source, f.options)
		return nil, err
	}
	text := asText(content, f.options.Encoding)
	if head, err = io.ReadAll(io.LimitReader(text, headBytes)); err != nil {
		return nil, err
	}
	f.in = io.MultiReader(bytes.NewReader(head), text)
	f.layout, err = detect(head, f.options)
	return head, err
}

// Size is that of the file in bytes, once it is unpacked. It is 0 if that is unknown.
func (f *File) Size() int64 { return max(f.size, int64(f.layout.unpacked)) }

// Progress is roughly the share of the file that Rows has passed. It stays 0 if the file's size is unknown.
func (f *File) Progress() float64 {
	done, all := f.passed, f.size
	if f.layout.packed {
		done = int64(f.line)
		all = int64(f.layout.lines)
	}
	if all <= 0 {
		return 0
	}
	return min(float64(done)/float64(all), 1)
}

// countingReader adds to a count what is read through it.
type countingReader struct {
	io.Reader
	count *int64
}

func (c countingReader) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	*c.count += int64(n)
	return n, err
}

// Problem is the fault that keeps the whole file from being imported with these options, or nil.
// Rows yields it in place of any row. Once Rows has been read, it is the fault at which the file broke off.
func (f *File) Problem() error { return f.problem }

// Rows yields each row, once. It ends with an error if the file cannot be read further.
// Rows share the lists and objects that Options.Set gave them.
func (f *File) Rows() iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		in := f.in
		f.in = nil
		if f.problem != nil {
			yield(Row{}, f.problem)
			return
		}
		if in == nil {
			yield(Row{}, errors.New("importer: the rows were already read"))
			return
		}
		ids := f.newIdentifier()
		for rec, err := range f.layout.read(countingReader{in, &f.passed}) {
			if err != nil {
				if IsFileFault(err) {
					f.problem = err
				}
				yield(Row{}, err)
				return
			}
			if errors.Is(rec.err, errTotals) {
				f.totals.add(rec.line)
				continue
			}
			row := f.row(rec, ids)
			if f.isHeading(rec, row) {
				f.headings.add(rec.line)
				continue
			}
			f.line = row.Line
			f.count(row)
			if !yield(row, nil) {
				return
			}
		}
	}
}

// isHeading reports a row such as "December": only its first cell is filled, and it would be refused or do nothing but
// name a new agent. A lone outcome is no heading, since dropping it would move the rate.
func (f *File) isHeading(rec record, row Row) bool {
	if rec.onlyColumn == "" {
		return false
	}
	mapping := f.Mapping()
	if rec.onlyColumn == mapping["agent"] {
		return f.tally.Agents[row.Report.Agent] == 0
	}
	return rec.onlyColumn != mapping["success"] && row.Err != nil
}

// holdsConversations reports whether the format records every tool call.
func (f *File) holdsConversations() bool {
	return f.Format == TauBench || f.Format == Tau2Bench
}

// row turns a record into a report, or into the fault that refuses it.
func (f *File) row(rec record, ids *identifier) Row {
	row := Row{Line: rec.line, Bytes: rec.bytes, Report: f.constants}
	row.Err = fault.First(rec.err, f.checkEncoding(rec))
	if row.Err != nil {
		_ = f.fillFields(rec, &row.Report) // only its outcome is wanted, for the count of refused failures
		return row
	}

	// Any JSON row may bring a key that no earlier row had.
	if f.layout.table == nil && f.columns.addKeys(rec.values) {
		f.rematch()
	}

	// Every step runs even after a fault. Above all, a refused row still draws its id, since later ids can depend on it.
	fieldErr := f.fillFields(rec, &row.Report)
	idErr := f.identify(rec, ids, &row.Report)
	exportErr := keepUncounted(rec.values, &row.Report)
	row.Err = fault.First(idErr, fieldErr, exportErr, row.Report.Validate(f.options.Now), checkSize(&row.Report))
	return row
}

// fillFields reads every matched column into the report, and returns the fault of the first that is bad.
func (f *File) fillFields(rec record, r *report) error {
	var faults []error
	for _, m := range f.matches {
		value := m.value(rec.values)
		if m.field.name == "success" {
			var err error
			value, err = f.readOutcome(value)
			if err != nil {
				faults = append(faults, err)
			}
		}
		if value == nil {
			continue
		}
		if err := m.field.fill(f.notation.of(value), value, r); err != nil {
			faults = append(faults, err)
		}
		m.convert(r)
	}
	if rec.values["model"] == r.Model { // a mapping may have named another
		r.Calls = rec.calls
	}
	if r.ActionsTaken == nil && f.holdsConversations() { // so rules know that it called no tool
		r.ActionsTaken = []any{}
	}
	return fault.First(faults...)
}

// identify gives the report an id if it has none, and refuses one that a spreadsheet has rounded, such as 1.23E+15.
func (f *File) identify(rec record, ids *identifier, r *report) error {
	r.KnownAs = rec.knownAs
	if r.ID == "" {
		if rec.identity == nil {
			rec.identity = rec.values
		}
		r.ID = ids.next(rec.identity)
		f.idsByPosition = ids.full()
		if f.Format.IsPlain() && len(f.remarks) > 0 {
			r.KnownAs.Key = ids.nextKey(f.readPart(rec.identity))
		}
		return nil
	}
	if f.layout.table != nil && !f.layout.table.exported && roundedNumber.MatchString(r.ID) {
		return fault.InField("id",
			"is %s, as a spreadsheet has rounded it: make the column text, or leave it out with --map id=", r.ID)
	}
	return nil
}

// readPart is a row without its remarks.
func (f *File) readPart(values map[string]any) map[string]any {
	part := maps.Clone(values)
	for _, name := range f.remarks {
		delete(part, name)
	}
	return part
}
