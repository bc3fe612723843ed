package harness

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"tenure/core/formats/document"
	"tenure/core/rules/fleet"
)

// Limits on templates. Every combination may meet every row, so they bound the time that a suite takes to check.
const (
	maxTemplates      = 1000
	maxParameters     = 32
	maxOracleRows     = 200
	maxEdgeCases      = 200
	maxConditionNodes = 500
)

// ScenarioTemplate is a template as a suite file gives it: id, parameters, edge_cases, oracle, and scenario fields that
// its rows share.
type ScenarioTemplate map[string]json.RawMessage

// template is a ScenarioTemplate made ready to generate.
type template struct {
	id     string
	source document.Fields
	// parameters are sorted by name, since storage forgets their order.
	parameters []*parameter
	edgeCases  []pins
	rows       []oracleRow
	machine    vm.VM
}

// combination gives each parameter a value, as an index into that parameter's values.
type combination []int

// pins is a combination for only some parameters, by their index.
type pins map[int]int

type oracleRow struct {
	line int32
	when string
	// condition is nil for a row that matches everything.
	condition *vm.Program
	// members are the row's scenario fields, over the template's.
	members map[string]document.Node
}

func readTemplate(source document.Node) (*template, error) {
	var err error
	names := slices.Concat([]string{"id", "parameters", "edge_cases", "oracle"}, scenarioFields)
	f := document.ReadFields(source, "a template", &err, names...).Strict()
	t := &template{id: f.Name("id"), source: f}
	if strings.Contains(t.id, "/") {
		f.Refuse("id", "of a template cannot hold /")
	}
	given := f.Member("parameters")
	rows := f.Member("oracle").Items()
	edgeCases := f.Member("edge_cases").Items()
	switch {
	case given.Kind != document.Object || len(given.Children) == 0 || len(given.Children) > maxParameters:
		f.Refuse("parameters", "must name from 1 to 32 parameters, as in {amount: [10, 500]}")
	case len(rows) == 0 || len(rows) > maxOracleRows:
		f.Refuse("oracle", "must list from 1 to 200 rows")
	case len(edgeCases) > maxEdgeCases:
		f.Refuse("edge_cases", "is over the limit of 200")
	}
	if err != nil {
		return nil, err
	}
	for _, member := range given.Children {
		t.parameters = append(t.parameters, readParameter(member, &err))
	}
	slices.SortFunc(t.parameters, func(a, b *parameter) int { return strings.Compare(a.name, b.name) })
	for _, item := range edgeCases {
		t.edgeCases = append(t.edgeCases, t.readEdgeCase(item))
	}
	for i, item := range rows {
		t.rows = append(t.rows, t.readRow(item))
		if t.rows[i].when == "" && i < len(rows)-1 {
			f.Keep(document.AtLine(item.Line,
				"this row has no when, so the rows after it could never match; give it one, or move it to the end"))
		}
	}
	return t, err
}

func (t *template) placeOf(name string) int {
	return slices.IndexFunc(t.parameters, func(p *parameter) bool { return p.name == name })
}

// readEdgeCase adds to the parameters any value that they lack.
func (t *template) readEdgeCase(source document.Node) pins {
	if source.Kind != document.Object || len(source.Children) == 0 {
		t.source.Keep(document.AtLine(source.Line, "an edge case must give values to parameters, as in {amount: 500}"))
	}
	edgeCase := pins{}
	for _, member := range source.Children {
		if i := t.placeOf(member.Key); i >= 0 {
			edgeCase[i] = t.parameters[i].include(member)
		} else {
			t.source.Keep(document.AtLine(member.Line,
				"the edge case names %s, which is not a parameter", document.Quoted(member.Key)))
		}
	}
	return edgeCase
}

func (t *template) readRow(source document.Node) oracleRow {
	f := document.ReadFields(source, "a row of the oracle", t.source.Err, append([]string{"when"}, scenarioFields...)...).Strict()
	row := oracleRow{line: source.Line, when: f.Text("when"), members: map[string]document.Node{}}
	for _, name := range scenarioFields {
		switch {
		case f.Has(name):
			row.members[name] = f.Member(name)
		case t.source.Has(name):
			row.members[name] = t.source.Member(name)
		}
	}
	for _, name := range []string{"forbidden", "assert"} { // a row cannot lift its template's ban or check by adding one
		if f.Has(name) {
			own := f.Member(name)
			row.members[name] = document.Node{
				Kind:     document.List,
				Line:     own.Line,
				Children: slices.Concat(t.source.Member(name).Items(), own.Items()),
			}
		}
	}
	if row.when == "" {
		return row
	}
	names := types.Map{}
	for _, p := range t.parameters {
		names[p.name] = types.Any
	}
	// Most functions stay off: now() would make the oracle change by itself, and loops have no bound on time.
	options := []expr.Option{expr.Env(names), expr.AsBool(), expr.MaxNodes(maxConditionNodes), expr.DisableAllBuiltins()}
	for _, name := range []string{"len", "abs", "min", "max", "lower", "upper"} {
		if t.placeOf(name) < 0 {
			options = append(options, expr.EnableBuiltin(name))
		}
	}
	var err error
	if row.condition, err = expr.Compile(row.when, options...); err != nil {
		f.Refuse("when", document.Quoted(row.when)+" is not a valid condition: "+causeOf(err))
	}
	return row
}

func causeOf(err error) string {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return fleet.Shorten(located.Message, 200)
	}
	return fleet.Shorten(err.Error(), 200)
}

// rowFor finds the first row that matches.
func (t *template) rowFor(values combination) (int, error) {
	names := make(map[string]any, len(values))
	for i, p := range t.parameters {
		names[p.name] = p.at(values[i]).native
	}
	t.machine.MemoryBudget = 10_000
	for i, row := range t.rows {
		if row.condition == nil {
			return i, nil
		}
		matched, err := t.machine.Run(row.condition, names)
		if err != nil {
			return 0, document.AtLine(row.line, "when %s fails for %s: %s",
				document.Quoted(row.when), brief(t.describe(values)), causeOf(err))
		}
		if matched == true {
			return i, nil
		}
	}
	return 0, document.AtLine(t.source.Member("oracle").Line,
		"no row of the oracle of %s matches %s; add one, or end with a row that has no when",
		document.Quoted(t.id), brief(t.describe(values)))
}

func (t *template) describe(values combination) string {
	labels := make([]string, len(values))
	for i, p := range t.parameters {
		labels[i] = p.name + "=" + p.at(values[i]).label()
	}
	return strings.Join(labels, ",")
}

func (t *template) stored() ScenarioTemplate {
	stored := ScenarioTemplate{}
	for _, member := range t.source.Members {
		stored[member.Key] = member.JSON()
	}
	return stored
}

// node reads a stored template back, without lines: they would point into no file.
func (s ScenarioTemplate) node() (document.Node, error) {
	encoded, err := json.Marshal(s)
	if err != nil {
		return document.Node{}, err
	}
	reader := document.NewJSONReader(encoded)
	reader.Line = 0 // compact JSON has no line break to count
	return reader.Value()
}
