package importer

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestChoicesSetAndZone(t *testing.T) {
	options, err := Choices{
		Set:       []string{"Task Type=a=b", "confidence=80%"},
		Zone:      "Asia/Kolkata",
		DateOrder: "dmy",
	}.Options(time.UTC)
	require.NoError(t, err)
	rows, err := read("agent,confidence,timestamp\na,0.1,03/04/2026 05:30\na,,2026-04-03T05:30:00Z\n", options)
	require.NoError(t, err)
	assert.Equal(t, "a=b", rows[0].Report.TaskType)
	assert.Equal(t, 0.8, *rows[0].Report.Confidence)
	assert.Equal(t, time.Date(2026, 4, 3, 0, 0, 0, 0, time.UTC), rows[0].Report.Timestamp.UTC())
	assert.Equal(t, time.Date(2026, 4, 3, 5, 30, 0, 0, time.UTC), rows[1].Report.Timestamp.UTC())
}

func TestBadChoicesAreNamed(t *testing.T) {
	for want, choices := range map[string]Choices{
		"must be FIELD=COLUMN":   {Map: []string{"agent"}},
		"score twice":            {Set: []string{"score=1", "score=0"}},
		"the nearest is success": {Set: []string{"sucess=true"}},
		"id cannot be set":       {Set: []string{"id=1"}},
		"zone: must be":          {Zone: "Mars"},
	} {
		options, err := choices.Options(time.UTC)
		if err == nil {
			_, err = read("agent\na\n", options)
		}
		assert.ErrorContains(t, err, want)
	}
}

func TestNestedKeysAreListedAndMapped(t *testing.T) {
	const lines = `{"agent":"a","usage":{"cost":0.5},"score":1,"extra":1}` + "\n" + `{"agent":"b","usage":{"cost":2}}`
	file, err := Open(strings.NewReader(lines), Options{Map: map[string]string{"cost_usd": "usage.cost", "score": ""}})
	require.NoError(t, err)
	assert.Contains(t, file.Columns(), Column{Name: "usage.cost", Samples: []string{"0.5", "2"}, nested: true})
	whole, err := file.Skim(1)
	require.NoError(t, err)
	assert.False(t, whole)

	summary := file.Summary(0.9)
	assert.Equal(t, map[string]string{"agent": "agent", "cost_usd": "usage.cost"}, summary.Mapping)
	assert.Equal(t, []string{"extra", "score"}, summary.PassedOver)
	require.Len(t, summary.Sample, 1)
	assert.Equal(t, 0.5, *summary.Sample[0].CostUSD)
	assert.Nil(t, summary.Sample[0].Score)
}

func TestUTF16(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String("agent\tsuccess\r\n経理\tTRUE\r\n")
		require.NoError(t, err)
		rows, err := read(text, Options{})
		require.NoError(t, err)
		assert.Equal(t, []any{"経理", true}, []any{rows[0].Report.Agent, *rows[0].Report.Success})
	}
}

func TestRowsInheritFromTheirWrapper(t *testing.T) {
	rows, err := read(`{"agent":"a","episodes":[{"success":true},{"agent_id":"b","model":"own"}],"model":"m"}`, Options{})
	require.NoError(t, err)
	assert.Equal(
		t,
		[]string{"a", "m", "b", "own"},
		[]string{rows[0].Report.Agent, rows[0].Report.Model, rows[1].Report.Agent, rows[1].Report.Model},
	)

	long := `{"agent":"a","response":"` + strings.Repeat("x", 3<<20) + `"}`
	_, err = read(`{"episodes":[`+long+","+long+`],"model":"m"}`, Options{})
	assert.ErrorContains(t, err, "move it before the list")
}

func TestNamesThatLookAlikeAreWarnedOf(t *testing.T) {
	for other, warnings := range map[string]int{"JOSÉ": 1, "Jose\u0301": 1, "José.": 1, "Ｊosé": 1, "José 2": 0} {
		tally := Tally{Agents: map[string]int{"José": 1, other: 1}}
		assert.Len(t, tally.Lookalikes(CSV), warnings, other)
	}
}
