package importer

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"tenure/core/rules/fault"
)

// maxWorkbookBytes bounds a workbook once it is unpacked, since all of it is then in memory.
const maxWorkbookBytes = 256 << 20

func workbookLayout(a archive, options Options) (found layout, err error) {
	if a.source.Size() > maxHeldBytes {
		return found, fault.New(fault.TooLarge, "the workbook is over the limit of %d MiB: save the sheet as CSV",
			maxHeldBytes>>20)
	}
	if err := a.checkSize(maxWorkbookBytes, maxWorkbookBytes); err != nil {
		return found, fault.New(fault.TooLarge, "%v: save the sheet as CSV", err)
	}
	if err := a.verify(); err != nil {
		return found, err
	}
	defer refuseOnPanic(&err)
	content := io.NewSectionReader(&limitedSource{a.source, maxHeldBytes}, 0, a.source.Size())
	// With equal limits excelize makes no temporary files, so there is nothing to close.
	book, err := excelize.OpenReader(
		content, excelize.Options{UnzipSizeLimit: maxWorkbookBytes, UnzipXMLSizeLimit: maxWorkbookBytes},
	)
	if err != nil {
		return found, damaged("the workbook", err)
	}
	showStoredValues(book)
	sheets, err := sheetsWithTables(book, options)
	if err != nil {
		return found, err
	}
	found, err = chooseSheet(sheets)
	if err != nil {
		return found, err
	}
	found.sheets = book.GetSheetList()
	return found, nil
}

// refuseOnPanic is deferred around excelize, which trusts some of a workbook's indexes.
func refuseOnPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged("the workbook", fmt.Errorf("%v", cause))
	}
}

// sheetsWithTables returns the sheet that the options name, or else each visible one that has a header and a row.
func sheetsWithTables(book *excelize.File, options Options) (sheets []*worksheet, err error) {
	names := book.GetSheetList()
	for _, name := range names {
		visible, _ := book.GetSheetVisible(name) // a name that Excel forbids counts as hidden
		if chosen := strings.EqualFold(name, options.Sheet); !chosen && (options.Sheet != "" || !visible) {
			continue
		}
		sheet := &worksheet{book: book, name: name}
		if err := sheet.findHeader(options.mappedColumns()); err != nil {
			return nil, err
		}
		if sheet.table != nil {
			sheets = append(sheets, sheet)
		}
	}
	switch {
	case len(sheets) > 0:
		return sheets, nil
	case options.Sheet != "":
		return nil, fault.InField("sheet", "must name one with a header and rows, not %q; the workbook has %s",
			excerpt(options.Sheet), quoted(names))
	}
	return nil, fault.New(fault.Invalid, "the workbook has no visible sheet with a header and rows")
}

// chooseSheet takes the only sheet that could hold the episodes. If another names a field too, or is longer, the likeliest is shown until one is chosen.
func chooseSheet(sheets []*worksheet) (layout, error) {
	likelihood := func(s *worksheet) int { return min(s.known, 2) }
	best := slices.MaxFunc(sheets, func(a, b *worksheet) int { return likelihood(a) - likelihood(b) })
	var all, rivals []string
	for _, sheet := range sheets {
		all = append(all, sheet.name)
		if likelihood(sheet) == likelihood(best) || sheet.known > 0 || sheet.length > best.length {
			rivals = append(rivals, sheet.name)
		}
	}
	outline, err := readOutline(sheetXML(best.book, best.name))
	if err != nil {
		return layout{}, damaged(best.name, err)
	}
	best.merges = outline.merges
	best.texts = outline.texts
	found := layout{
		format: Excel, table: best.table, read: best.records, packed: true,
		lines: outline.lastRow, problem: outline.checkCalculated(best),
	}
	if len(rivals) > 1 {
		found.problem = fault.New(fault.Invalid, "the sheets %s could each hold the episodes: choose one with --sheet NAME",
			quoted(rivals))
	} else if len(all) > 1 {
		found.notes = []string{
			fmt.Sprintf("of the sheets %s, only %q is read: choose another with --sheet NAME", quoted(all), best.name),
		}
	}
	return found, nil
}
