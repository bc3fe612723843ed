package harness

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"

	"tenure/core/formats/document"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// maxExpandedBytes bounds what a suite's templates make.
const maxExpandedBytes = 2 * document.MaxSourceBytes

var placeholder = regexp.MustCompile(`\{\{\s*([\pL_][\pL\d_]*)\s*\}\}`)

// filler puts one combination's values in place of each {{name}}.
type filler struct {
	template *template
	values   combination
	// room is what is left of maxExpandedBytes.
	room *int
	err  error
}

// scenario makes the scenario for one combination.
func (t *template) scenario(values combination, timed bool, room *int) (Scenario, error) {
	place, err := t.rowFor(values)
	if err != nil {
		return Scenario{}, err
	}
	row := t.rows[place]
	fill := &filler{template: t, values: values, room: room}
	f := document.Fields{Object: document.Node{Line: row.line}, Err: &fill.err}
	for _, name := range scenarioFields {
		if member, given := row.members[name]; given {
			f.Set(name, fill.node(member))
		}
	}
	f.Set("context", fill.context(f))
	f.Set("id", document.Node{Kind: document.Text, Text: t.idOf(values)})
	if *room < 0 {
		return Scenario{}, fault.New(fault.TooLarge, "the templates expand past the limit of %d MiB", maxExpandedBytes>>20)
	}
	scenario := readScenario(f)
	if _, given := row.members["adversarial"]; !given {
		scenario.Adversarial = slices.ContainsFunc(t.edgeCases, values.has)
	}
	if scenario.Provenance == "" {
		scenario.Provenance = "template " + t.id
	}
	if !scenario.checksSomething(timed) {
		f.Keep(document.AtLine(row.line, "this row of %s checks nothing; give it assert, expected, gate, evidence or forbidden",
			document.Quoted(t.id)))
	}
	return scenario, fill.err
}

// idOf depends on the values alone, so that two runs can be compared scenario by scenario.
func (t *template) idOf(values combination) string {
	id := t.id + "/" + t.describe(values)
	if fleet.CheckName("id", id) == nil {
		return id
	}
	digest := sha256.Sum256([]byte(id))
	return fmt.Sprintf("%s/%x", fleet.Shorten(t.id, 150), digest[:12])
}

func (c combination) has(wanted pins) bool {
	for i, place := range wanted {
		if c[i] != place {
			return false
		}
	}
	return true
}

// context adds the parameters to the context that the template gives.
func (f *filler) context(scenario document.Fields) document.Node {
	context := scenario.Member("context")
	if context.Kind != document.Object && context.Kind != document.Null {
		scenario.Refuse("context", "of a template must be an object, since the parameters are added to it")
	}
	context.Kind = document.Object
	for i, p := range f.template.parameters {
		value := f.value(i)
		value.Key = p.name
		context.Children = append(context.Children, value)
	}
	return context
}

func (f *filler) value(i int) document.Node {
	value := f.template.parameters[i].at(f.values[i]).node
	*f.room -= len(value.JSON())
	return value
}

func (f *filler) node(source document.Node) document.Node {
	*f.room -= len(source.Key) + len(source.Text) + 4
	if *f.room < 0 {
		return document.Node{}
	}
	if source.Kind == document.Text {
		return f.text(source)
	}
	source.Children = slices.Clone(source.Children)
	for i, child := range source.Children {
		source.Children[i] = f.node(child)
	}
	return source
}

// text keeps the value's type when the placeholder is the whole text.
func (f *filler) text(source document.Node) document.Node {
	filled := source
	text := placeholder.ReplaceAllStringFunc(source.Text, func(match string) string {
		i := f.template.placeOf(placeholder.FindStringSubmatch(match)[1])
		if i < 0 || *f.room < 0 { // not ours: a context may well quote another language's templates
			return match
		}
		value := f.value(i)
		if match == source.Text {
			filled.Kind = value.Kind
			filled.Children = value.Children
			return value.Text
		}
		if value.Kind == document.Text {
			return value.Text
		}
		return string(value.JSON())
	})
	filled.Text = text
	return filled
}
