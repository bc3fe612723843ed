package importer

import (
	"cmp"
	"fmt"
	"slices"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// sampleRows is how many good rows a Summary shows.
const sampleRows = 10

// Summary says how a file was read, and what its rows hold.
type Summary struct {
	Format     Format            `json:"format"`
	Mapping    map[string]string `json:"mapping" doc:"The column of each field that is read from the file"`
	PassedOver []string          `json:"passed_over" doc:"The columns that feed no field"`
	Sheets     []string          `json:"sheets,omitempty" doc:"All sheets of a workbook"`
	Outcomes   []string          `json:"outcomes,omitempty" doc:"The first values of the outcome's column, where success or unscored is given or needed"`
	Tally
	// PlainSuccesses are the Outcomes that mean success by their own words, while none is named.
	PlainSuccesses []string `json:"-"`
	// Notes are those of the Warnings that say which part of the file is read.
	Notes []string `json:"-"`
	// Losses are those that say what of a row would not be stored as the file has it.
	Losses   []string       `json:"-"`
	Warnings []string       `json:"warnings"`
	Sample   []fleet.Report `json:"sample" doc:"The first good rows"`
	Problem  string         `json:"problem" doc:"Why the file was not read to its end; empty if it was"`
}

// Summary covers the rows read so far. It warns of the exam's metrics that under the given share of them report.
func (f *File) Summary(coverage float64) Summary {
	notes := f.layout.notes
	losses := f.losses()
	if t := f.layout.table; t != nil && t.filledAbove {
		notes = append(slices.Clip(notes), fmt.Sprintf("the header is on line %d, and what stands above it is not read",
			t.headerLine))
	}
	notes = slices.Concat(notes, f.unitNotes(), f.outcomeNotes(),
		f.totals.notes("row of totals", "rows of totals"), f.headings.notes("heading", "headings"))
	summary := Summary{
		Format:         f.Format,
		Mapping:        f.Mapping(),
		PlainSuccesses: f.plainSuccesses,
		PassedOver:     append([]string{}, f.PassedOver()...),
		Sheets:         f.layout.sheets,
		Outcomes:       f.outcomesToChoose(),
		Tally:          f.tally,
		Notes:          notes,
		Losses:         losses,
		Warnings: append(
			[]string{},
			slices.Concat(notes, losses, f.tally.Warnings(coverage), f.tally.Lookalikes(f.Format))...),
		Sample: append([]fleet.Report{}, f.sample...),
	}
	if f.problem != nil {
		summary.Problem = f.problem.Error()
	}
	return summary
}

// unreadRows counts rows of one kind that are passed over. first is the line of the first.
type unreadRows struct{ count, first int }

func (u *unreadRows) add(line int) {
	u.count++
	u.first = cmp.Or(u.first, line)
}

func (u *unreadRows) notes(singular, plural string) []string {
	switch u.count {
	case 0:
		return nil
	case 1:
		return []string{fmt.Sprintf("line %d is a %s, and is not read", u.first, singular)}
	}
	return []string{fmt.Sprintf("%d %s are not read, the first on line %d", u.count, plural, u.first)}
}

// Skim reads rows for the Summary alone, until they pass maxBytes, and reports whether it reached the end.
// A fault in the file is left to the Summary; the error is that of the source.
func (f *File) Skim(maxBytes int) (whole bool, err error) {
	for row, err := range f.Rows() {
		if IsFileFault(err) {
			break
		}
		if err != nil {
			return false, err
		}
		maxBytes -= max(row.Bytes, 1)
		if maxBytes < 0 {
			return false, nil
		}
	}
	return true, nil
}

// IsFileFault tells a fault in what a file holds, or in its options, from a failure to fetch it.
func IsFileFault(err error) bool {
	return fault.Is(err, fault.Invalid) || fault.Is(err, fault.TooLarge)
}

func (f *File) count(row Row) {
	f.tally.Add(row)
	if row.Err == nil && len(f.sample) < sampleRows {
		f.sample = append(f.sample, row.Report)
	}
}
