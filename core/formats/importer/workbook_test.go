package importer

import (
	"archive/zip"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Styles 1 to 6: a short date, a whole percentage, one decimal, a custom date without its time, a duration, and dollars.
const workbookStyles = `<styleSheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><numFmts><numFmt numFmtId="164" formatCode="0.0"/>
<numFmt numFmtId="165" formatCode="[$-407]d/m/yy;@"/><numFmt numFmtId="166" formatCode="[Red]0.0 &quot;USD&quot;"/></numFmts>
<cellXfs><xf numFmtId="0"/><xf numFmtId="14"/><xf numFmtId="9"/><xf numFmtId="164"/><xf numFmtId="165"/><xf numFmtId="21"/><xf numFmtId="166"/></cellXfs></styleSheet>`

// workbook makes one of settings and of sheets, each its attributes and then its content.
func workbook(settings string, sheets ...string) string {
	const space = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
	const relations = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
	parts, listed, links := []string{
		"xl/styles.xml",
		workbookStyles,
		"xl/sharedStrings.xml",
		`<sst ` + space + `><si><r><t>sc</t></r><r><t>out</t></r></si></sst>`,
	}, "", ""
	for i := 0; i < len(sheets); i += 2 {
		listed += fmt.Sprintf(`<sheet %s sheetId="%d" r:id="r%[2]d"/>`, sheets[i], i+1)
		links += fmt.Sprintf(`<Relationship Id="r%d" Type="%s/worksheet" Target="worksheets/sheet%[1]d.xml"/>`, i+1, relations)
		parts = append(parts, fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1), `<worksheet `+space+`>`+sheets[i+1]+`</worksheet>`)
	}
	const linkSpace = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">`
	return packed(zip.Store, append(
		parts,
		"_rels/.rels",
		linkSpace+`<Relationship Id="r" Type="`+relations+`/officeDocument" Target="xl/workbook.xml"/></Relationships>`,
		"xl/workbook.xml",
		`<workbook `+space+` xmlns:r="`+relations+`">`+settings+`<sheets>`+listed+`</sheets></workbook>`,
		"xl/_rels/workbook.xml.rels",
		linkSpace+links+`</Relationships>`,
	)...)
}

// grid lays out rows whose cells are parted by bars. A cell is text, or if it holds a > the rest of its XML.
func grid(rows ...string) string {
	var sheet strings.Builder
	for i, row := range rows {
		fmt.Fprintf(&sheet, `<row r="%d">`, i+1)
		for j, content := range strings.Split(row, "|") {
			if !strings.Contains(content, ">") {
				content = ` t="inlineStr"><is><t>` + content + `</t></is>`
			}
			fmt.Fprintf(&sheet, `<c r="%c%d"%s</c>`, 'A'+j, i+1, content)
		}
		sheet.WriteString("</row>")
	}
	return "<sheetData>" + sheet.String() + "</sheetData>"
}

// 46085 is 4 March 2026: 126 years of 365 days, 31 leap days, 62 days, and the 2 by which Excel's count is ahead.
var savedSheet = grid(
	"Results for March",
	"",
	"Agent|Success|Score (%)|Confidence|Cost USD|Timestamp|Task ID",
	` t="s"><v>0</v>| t="b"><v>1</v>| s="2"><v>0.849</v>| s="3"><v>0.849</v>| s="6"><v>1.234</v>| s="1"><v>46085.520833333336</v>|><v>7</v>|a note`,
	"",
	`| t="b"><f>1=2</f><v>0</v>|><v>50</v>|0,25|><f>1+1</f><v>2</v>| s="4"><v>46085</v>| t="str"><f>"a"</f><v>a</v>`,
) + `<mergeCells><mergeCell ref="A4:A6"/></mergeCells>`

func TestAWorkbookReadsAsTheCleanFile(t *testing.T) {
	want := reports(t, "agent,success,score,confidence,cost_usd,timestamp,task_id\n"+
		"scout,true,0.849,0.849,1.234,2026-03-04T12:30:00Z,7\nscout,false,0.5,0.25,2,2026-03-04T00:00:00Z,a\n", Options{})
	for _, text := range []string{
		workbook("", `name="Notes"`, grid("who|why", "me|fun"), `name="Old" state="hidden"`, savedSheet, `name="Runs"`, savedSheet, `name="Empty"`, ""),
		workbook(`<workbookPr date1904="1"/>`, `name="Runs"`, strings.ReplaceAll(savedSheet, "46085", "44623")),
	} {
		got := reports(t, text, Options{})
		require.Len(t, got, 2)
		got[0].ID, got[1].ID = want[0].ID, want[1].ID
		assert.Equal(t, want, got)
	}
}

func TestASheetsPrefixHidesNoMergedCell(t *testing.T) {
	const sheet = `<?xml version="1.0"?><x:worksheet><x:mergeCells><x:mergeCell ref="B2:B3"/></x:mergeCells></x:worksheet>`
	found, err := readOutline([]byte(sheet))
	require.NoError(t, err)
	assert.Equal(t, map[int][]merge{2: {{column: 1, lastRow: 3}}}, found.merges)
}

func TestASheetsOutlineDoesNotDependOnHowItsXMLIsSpelt(t *testing.T) {
	found, err := readOutline([]byte(`<worksheet><sheetData>
		<row spans='1:3' r='7'>
			<c t='str' r='A7'> <f>""</f> <v/> </c>
			<c s='1' r='B7'> <f t='shared' si='0'/> </c>
			<c r='C7'> <f>1-1</f> <v>0</v> </c>
		</row></sheetData>
		<mergeCells><mergeCell  ref='A7:A9' /></mergeCells></worksheet>`))
	require.NoError(t, err)
	assert.Equal(
		t,
		sheetOutline{
			merges:    map[int][]merge{7: {{column: 0, lastRow: 9}}},
			lastRow:   7,
			noValue:   cellsByRow{7: "B7"},
			zeroValue: cellsByRow{7: "C7"},
			texts:     cellSet{{0, 0}: 1 << 7},
		},
		found,
	)
}

func TestASheetSavedAsCSVAddsNothing(t *testing.T) {
	book := workbook(
		"", `name="Runs"`, grid("agent|success|score|timestamp", `a| t="b"><v>1</v>| s="2"><v>0.85</v>| s="1"><v>46085</v>`),
	)
	assert.Equal(t, reports(t, "agent,success,score,timestamp\na,true,85%,2026-03-04\n", Options{}), reports(t, book, Options{}))
}

func TestSeveralSheets(t *testing.T) {
	book := workbook("", `name="March"`, grid("agent|success", "a|yes"), `name="April"`, grid("agent|success", "b|no"))
	_, err := read(book, Options{})
	assert.ErrorContains(t, err, `"March", "April" could each hold the episodes: choose one with --sheet NAME`)
	assert.Equal(t, "b", reports(t, book, Options{Sheet: "april"})[0].Agent)
	_, err = read(book, Options{Sheet: "May"})
	assert.ErrorContains(t, err, `the workbook has "March", "April"`)
}

func TestCellsThatHoldNoValue(t *testing.T) {
	rows, err := read(workbook("", `name="Runs"`, grid("agent|latency_ms|timestamp", `a| t="e"><f>1/0</f><v>#DIV/0!</v>`, "",
		`a| s="5"><v>0.001</v>`, "a||03/04/2026", `a| t="str"><f>""</f><v></v>|2026-03-04`, `a||><v>46085.5</v>`)), Options{})
	require.NoError(t, err)
	assert.ErrorContains(t, rows[0].Err, `not "#DIV/0!"`)
	assert.ErrorContains(t, rows[1].Err, "latency_ms: must be a number")
	assert.Equal(t, 4, rows[1].Line)
	assert.ErrorContains(t, rows[2].Err, "--date-order")
	assert.NoError(t, rows[3].Err)
	assert.ErrorContains(t, rows[4].Err, "give its column a date format")

	for formula, settings := range map[string]string{`><f>1</f><v/>`: "", ` t="str"><f>1</f>`: "", `><f>1</f><v>0</v>`: `<calcPr fullCalcOnLoad="1"/>`} { //nolint:gocritic // each continues a tag
		_, err := read(workbook(settings, `name="Runs"`, grid("agent|success", "a|"+formula)), Options{})
		assert.ErrorContains(t, err, "cell B2 was never calculated")
	}
}

func TestAnUncalculatedTotalRefusesNothing(t *testing.T) {
	book := workbook("", `name="Runs"`, grid("agent|success|cost_usd", "a|yes|2", `Total||><f>SUM(C2:C2)</f><v/>`))
	assert.Equal(t, reports(t, "agent,success,cost_usd\na,yes,2\n", Options{}), reports(t, book, Options{}))
}
