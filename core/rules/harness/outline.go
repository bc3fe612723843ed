package harness

import (
	"encoding/json"
	"maps"
	"slices"

	"tenure/core/formats/document"
)

// TemplateOutline is a template laid out for reading.
type TemplateOutline struct {
	ID           string            `json:"id"`
	Combinations float64           `json:"combinations"`
	Parameters   []OutlineField    `json:"parameters"`
	EdgeCases    []json.RawMessage `json:"edge_cases"`
	// Shared holds the scenario fields that every row has unless it gives its own.
	Shared []OutlineField `json:"shared"`
	Rows   []OutlineRow   `json:"rows" doc:"The decision table; the first match wins"`
}

// OutlineField is a name with its value as the suite gives it.
type OutlineField struct {
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value"`
}

// OutlineRow is one row of a decision table.
type OutlineRow struct {
	When   string         `json:"when" doc:"Empty for a row that matches everything"`
	Fields []OutlineField `json:"fields"`
}

// Outline lays the suite's templates out.
func (d Definition) Outline() ([]TemplateOutline, error) {
	templates, err := d.compile()
	if err != nil {
		return nil, err
	}
	outlines := make([]TemplateOutline, len(templates))
	for i, t := range templates {
		outlines[i] = t.outline()
	}
	return outlines, nil
}

func (t *template) outline() TemplateOutline {
	parameters := t.source.ValuesByKey("parameters")
	outline := TemplateOutline{
		ID:           t.id,
		Combinations: t.size(),
		Shared:       outlineFields(t.source),
		EdgeCases:    append([]json.RawMessage{}, t.source.Values("edge_cases")...),
	}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		outline.Parameters = append(outline.Parameters, OutlineField{name, parameters[name]})
	}
	for i, item := range t.source.Member("oracle").Items() {
		row := document.ReadFields(item, "a row of the oracle", t.source.Err, scenarioFields...)
		outline.Rows = append(outline.Rows, OutlineRow{When: t.rows[i].when, Fields: outlineFields(row)})
	}
	return outline
}

func outlineFields(source document.Fields) []OutlineField {
	given := []OutlineField{}
	for _, name := range scenarioFields {
		if value := source.Value(name); value != nil {
			given = append(given, OutlineField{name, value})
		}
	}
	return given
}
