package importer

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html/charset"

	"tenure/core/rules/fault"
)

// sheetOutline is what excelize's row reader does not tell of a sheet. Its other calls would, but they build the whole sheet
// in memory, at many times its size.
type sheetOutline struct {
	// merges lists the merged cells by their first row.
	merges map[int][]merge
	// texts marks the cells that hold a text, and not a number.
	texts cellSet
	// lastRow is 0 for a sheet that does not number its rows.
	lastRow int
	// noValue and zeroValue are the formulas without a stored result, and those whose result is 0.
	noValue, zeroValue cellsByRow
}

// cellsByRow names one cell of each row.
type cellsByRow map[int]string

// cellSet has a bit for each cell, in words of 64 rows.
type cellSet map[[2]int]uint64

func (s cellSet) add(row, column int) { s[[2]int{row / 64, column}] |= 1 << (row & 63) }

func (s cellSet) has(row, column int) bool { return s[[2]int{row / 64, column}]&(1<<(row&63)) != 0 }

// storedCell is what a sheet's XML says of one cell.
type storedCell struct {
	name, kind, value    string
	hasFormula, hasValue bool
}

// readOutline passes once over a sheet's XML. It goes by local names, since libraries for .NET give elements a prefix.
// RawToken keeps no stack of open elements, so that no depth of nesting costs memory.
func readOutline(source []byte) (sheetOutline, error) {
	found := sheetOutline{merges: map[int][]merge{}, texts: cellSet{}, noValue: cellsByRow{}, zeroValue: cellsByRow{}}
	decoder := xml.NewDecoder(bytes.NewReader(source))
	decoder.CharsetReader = charset.NewReaderLabel
	var cell storedCell
	inValue := false
	merges := 0
	row, column := 0, 0 // a sheet may leave out the places of its rows and cells
	for {
		token, err := decoder.RawToken()
		if errors.Is(err, io.EOF) {
			return found, nil
		}
		if err != nil {
			return found, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			inValue = token.Name.Local == "v"
			switch token.Name.Local {
			case "row":
				found.lastRow = integer(attribute(token, "r"))
				row = cmp.Or(found.lastRow, row+1)
				column = 0
			case "c":
				cell = storedCell{name: cmp.Or(attribute(token, "r"), "?"), kind: cmp.Or(attribute(token, "t"), "n")}
				placed, _, _ := excelize.CellNameToCoordinates(cell.name) // it is -1 for one without a place
				column = max(placed, column+1)
				if cell.kind != "n" {
					found.texts.add(row, column-1)
				}
			case "f":
				cell.hasFormula = true
			case "v", "is":
				cell.hasValue = true
			case "mergeCell":
				merges++
				if merges <= excelize.TotalRows {
					found.addMerge(attribute(token, "ref"))
				}
			}
		case xml.CharData:
			if inValue && cell.hasFormula {
				cell.value = string(token)
			}
		case xml.EndElement:
			inValue = false
			if token.Name.Local == "c" && cell.hasFormula {
				found.addFormula(row, cell)
			}
		}
	}
}

func (o *sheetOutline) addFormula(row int, cell storedCell) {
	switch {
	case !cell.hasValue || (cell.value == "" && cell.kind == "n"): // the kind n is a number; a text may well be empty
		o.noValue[row] = cmp.Or(o.noValue[row], cell.name)
	case cell.value == "0":
		o.zeroValue[row] = cmp.Or(o.zeroValue[row], cell.name)
	}
}

// addMerge takes a range such as A4:A6, and passes over anything else.
func (o *sheetOutline) addMerge(cells string) {
	first, last, _ := strings.Cut(cells, ":")
	column, row, err := excelize.CellNameToCoordinates(first)
	if err != nil {
		return
	}
	_, lastRow, err := excelize.CellNameToCoordinates(last)
	if err != nil || column > maxColumns {
		return
	}
	o.merges[row] = append(o.merges[row], merge{column: column - 1, lastRow: lastRow})
}

func attribute(element xml.StartElement, name string) string {
	for _, given := range element.Attr {
		if given.Name.Local == name {
			return given.Value
		}
	}
	return ""
}

// checkCalculated refuses the formulas of a workbook that a program wrote. That leaves their values out for Excel to
// fill in, or sets them to 0 and asks for a calculation on opening. A row of totals is not read, so its formulas do no harm.
func (o *sheetOutline) checkCalculated(sheet *worksheet) error {
	cells := cellsByRow{}
	calculation := sheet.book.WorkBook.CalcPr
	if calculation != nil && calculation.FullCalcOnLoad != nil && *calculation.FullCalcOnLoad {
		cells = o.zeroValue
	}
	maps.Copy(cells, o.noValue)
	if len(cells) == 0 {
		return nil
	}
	for row, err := range sheet.rows() {
		if err != nil {
			return err
		}
		if sheet.isTotals(row.cells) {
			delete(cells, row.line)
		}
	}
	if len(cells) == 0 {
		return nil
	}
	first := slices.Min(slices.Collect(maps.Keys(cells)))
	return fault.New(
		fault.Invalid,
		"the formula in cell %s was never calculated: open the workbook in a spreadsheet program, and save it",
		excerpt(cells[first]),
	)
}

// sheetXML is a sheet as it is stored.
func sheetXML(book *excelize.File, name string) []byte {
	part := func(name string) []byte {
		stored, _ := book.Pkg.Load(name)
		content, _ := stored.([]byte)
		return content
	}
	var links struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:",attr"`
		}
	}
	_ = xml.Unmarshal(part("xl/_rels/workbook.xml.rels"), &links) // excelize found the sheet through it
	for _, sheet := range book.WorkBook.Sheets.Sheet {
		for _, link := range links.Relationship {
			if sheet.Name == name && sheet.ID == link.ID {
				return part(path.Join("xl", strings.TrimPrefix(link.Target, "/xl/")))
			}
		}
	}
	return nil
}
