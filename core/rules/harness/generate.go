package harness

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"strings"

	"tenure/core/formats/document"
	"tenure/core/rules/fault"
)

// ListedSeed makes the sample by which a suite is checked, reviewed and listed.
const ListedSeed = 1

// GeneratorMode says which combinations of a template become scenarios.
type GeneratorMode string

// The modes of the generator.
const (
	Exhaustive      GeneratorMode = "exhaustive"
	RandomSample    GeneratorMode = "random"
	AdversarialBias GeneratorMode = "adversarial"
)

// Generation is a suite's generate field.
type Generation struct {
	Mode GeneratorMode `json:"mode" enum:"exhaustive,random,adversarial"`
	// Count is the size of a sample, over all templates.
	Count int `json:"count,omitempty"`
}

func readGeneration(suite document.Fields) *Generation {
	if suite.Member("generate").Kind == document.Null {
		return nil
	}
	f := document.ReadFields(suite.Member("generate"), "generate", suite.Err, "mode", "count").Strict()
	generation := &Generation{
		Mode:  cmp.Or(GeneratorMode(strings.ToLower(f.Text("mode"))), Exhaustive),
		Count: f.Whole("count", math.MaxInt32),
	}
	switch {
	case !slices.Contains([]GeneratorMode{Exhaustive, RandomSample, AdversarialBias}, generation.Mode):
		f.Refuse("mode", "must be exhaustive, random or adversarial, not "+document.Quoted(string(generation.Mode)))
	case generation.Mode == Exhaustive && generation.Count > 0:
		f.Refuse("count", "needs the mode random or adversarial")
	case generation.Mode != Exhaustive && generation.Count == 0:
		f.Refuse("count", "is required for a sample")
	}
	return generation
}

// Expand returns the suite with its templates replaced by the scenarios that they make, which is what a run stores.
// The same seed gives the same scenarios. An adversarial sample leans toward the failed ones' parameters.
func (d Definition) Expand(seed uint32, failed []Scenario) (Definition, error) {
	templates, err := d.compile()
	if err != nil {
		return Definition{}, err
	}
	return d.expand(templates, seed, failed)
}

// Remake generates some earlier scenarios again from the suite's current templates, using the same parameter values. It
// leaves out any that the templates can no longer make.
func (d Definition) Remake(earlier []Scenario) (remade []Scenario, err error) {
	if len(earlier) == 0 {
		return nil, nil
	}
	templates, err := d.compile()
	if err != nil {
		return nil, err
	}
	room := maxExpandedBytes
	for _, t := range templates {
		for _, pinned := range t.parametersOf(earlier) {
			if len(pinned) < len(t.parameters) {
				continue
			}
			values := make(combination, len(t.parameters))
			for i, place := range pinned {
				values[i] = place
			}
			scenario, err := t.scenario(values, d.LatencyBudgetMS != nil, &room)
			if err != nil { // the template no longer covers these values
				continue
			}
			remade = append(remade, scenario)
		}
	}
	return remade, nil
}

// Include adds to an expanded suite the wanted scenarios that its sample missed, as far as the limit on scenarios allows.
func (d *Definition) Include(wanted []Scenario) {
	held := make(map[string]bool, len(d.Scenarios))
	for i := range d.Scenarios {
		held[d.Scenarios[i].ID] = true
	}
	for _, scenario := range wanted {
		if !held[scenario.ID] && len(d.Scenarios) < MaxScenarios {
			d.Scenarios = append(d.Scenarios, scenario)
			held[scenario.ID] = true
		}
	}
}

func (d Definition) compile() ([]*template, error) {
	sources := make([]document.Node, len(d.Templates))
	for i, stored := range d.Templates {
		var err error
		if sources[i], err = stored.node(); err != nil {
			return nil, err
		}
	}
	return readTemplates(sources)
}

func readTemplates(sources []document.Node) ([]*template, error) {
	if len(sources) > maxTemplates {
		return nil, fault.New(fault.TooLarge, "the suite has %d templates, over the limit of %d", len(sources), maxTemplates)
	}
	templates := make([]*template, len(sources))
	taken := map[string]bool{}
	for i, source := range sources {
		t, err := readTemplate(source)
		if err != nil {
			return nil, err
		}
		if taken[t.id] {
			return nil, document.AtLine(source.Line, "the id %s is already used by another template", document.Quoted(t.id))
		}
		templates[i] = t
		taken[t.id] = true
	}
	return templates, nil
}

// checkTemplates expands the templates once, while their lines are known, and returns them as they are stored.
func (d Definition) checkTemplates(sources []document.Node) (stored []ScenarioTemplate, err error) {
	templates, err := readTemplates(sources)
	if err != nil {
		return nil, err
	}
	for _, t := range templates {
		stored = append(stored, t.stored())
	}
	_, err = d.expand(templates, ListedSeed, nil)
	return stored, err
}

func (d Definition) expand(templates []*template, seed uint32, failed []Scenario) (Definition, error) {
	generation := *cmp.Or(d.Generate, &Generation{Mode: Exhaustive})
	d.Templates = nil
	d.Generate = nil
	if len(templates) == 0 {
		return d, nil
	}
	picks, err := generation.pick(templates, MaxScenarios-len(d.Scenarios), seed, failed)
	if err != nil {
		return Definition{}, err
	}
	written := map[string]bool{}
	room := maxExpandedBytes
	for i := range d.Scenarios {
		written[d.Scenarios[i].ID] = true
	}
	d.Scenarios = slices.Grow(slices.Clone(d.Scenarios), len(picks))
	for _, pick := range picks {
		scenario, err := pick.template.scenario(pick.values, d.LatencyBudgetMS != nil, &room)
		if err != nil {
			return Definition{}, err
		}
		if !written[scenario.ID] { // a written scenario overrides the generated one of its id
			d.Scenarios = append(d.Scenarios, scenario)
		}
	}
	return d, nil
}

// pick is one combination of one template.
type pick struct {
	template *template
	values   combination
}

func (g Generation) pick(templates []*template, limit int, seed uint32, failed []Scenario) (picks []pick, err error) {
	count := float64(g.Count)
	for _, t := range templates {
		if g.Mode == Exhaustive {
			count += t.size()
		}
	}
	if count > float64(limit) {
		return nil, fault.New(fault.TooLarge,
			"the suite would expand to %.0f scenarios, over the limit of %d; generate a smaller random sample",
			count+float64(MaxScenarios-limit), MaxScenarios)
	}
	if g.Mode != Exhaustive {
		return g.sample(templates, seed, failed)
	}
	for _, t := range templates {
		for values := range t.combinations() {
			picks = append(picks, pick{t, values})
		}
	}
	return picks, nil
}

// size is a float, since the number of combinations can pass any integer.
func (t *template) size() float64 {
	size := 1.0
	for _, p := range t.parameters {
		size *= float64(p.size())
	}
	return size
}

func (t *template) combinations() iter.Seq[combination] {
	return func(yield func(combination) bool) {
		for values := make(combination, len(t.parameters)); values != nil; values = t.after(values) {
			if !yield(values) {
				return
			}
		}
	}
}

// after returns the next combination, counting like an odometer, or nil after the last.
func (t *template) after(values combination) combination {
	next := slices.Clone(values)
	for i := range slices.Backward(next) {
		next[i]++
		if next[i] < t.parameters[i].size() {
			return next
		}
		next[i] = 0
	}
	return nil
}
