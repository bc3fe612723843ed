package importer

import (
	"maps"
	"slices"
	"strings"
)

const (
	maxSamples = 3
	// maxColumnDepth is how many levels of JSON keys are listed as columns. Deeper ones can still be mapped.
	maxColumnDepth = 3
)

// Column is a table's column or a JSON key, with dots between nested keys.
type Column struct {
	Name string `json:"name"`
	// Samples are its first few distinct values, shortened.
	Samples []string `json:"samples"`
	nested  bool
	// repeats is set once one of the Samples has come again.
	repeats bool
}

// columnSet holds the columns seen so far, in order.
type columnSet struct {
	list   []*Column
	byName map[string]*Column
	nested int
}

// add returns the named column, or nil once there are too many. Nested keys cannot crowd out the others.
func (s *columnSet) add(name string, nested bool) *Column {
	column := s.byName[name]
	if column != nil || (nested && s.nested >= maxColumns/10) || len(s.list)-s.nested >= maxColumns {
		return column
	}
	return s.insert(name, nested)
}

func (s *columnSet) insert(name string, nested bool) *Column {
	if nested {
		s.nested++
	}
	column := &Column{Name: name, Samples: []string{}, nested: nested}
	s.list = append(s.list, column)
	s.byName[name] = column
	return column
}

// addKeys adds the keys that are new, and reports whether there were any.
func (s *columnSet) addKeys(values map[string]any) bool {
	var unseen []string
	for key := range values {
		if s.byName[key] == nil {
			unseen = append(unseen, key)
		}
	}
	slices.Sort(unseen)
	before := len(s.list)
	for _, key := range unseen {
		s.add(key, false)
	}
	return len(s.list) > before
}

func (s *columnSet) sample(values map[string]any, prefix string, depth int) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		column := s.add(prefix+key, depth > 1)
		value := values[key]
		if column == nil || value == nil {
			continue
		}
		text := excerpt(asString(value))
		if slices.Contains(column.Samples, text) {
			column.repeats = true
		} else if len(column.Samples) < maxSamples {
			column.Samples = append(column.Samples, text)
		}
		if inner, ok := value.(map[string]any); ok && depth < maxColumnDepth {
			s.sample(inner, column.Name+".", depth+1)
		}
	}
}

// find returns the column with this name, or else the only one that differs in case or spacing alone.
func (s *columnSet) find(name string) (string, bool) {
	if s.byName[name] != nil {
		return name, true
	}
	alike := slices.DeleteFunc(s.names(), func(other string) bool { return fold(other) != fold(name) })
	if len(alike) != 1 {
		return "", false
	}
	return alike[0], true
}

func (s *columnSet) names() []string {
	names := make([]string, len(s.list))
	for i, column := range s.list {
		names[i] = column.Name
	}
	return names
}

// lookup returns the value under a key or a dotted path of keys, or nil.
func lookup(value any, path string) any {
	object, _ := value.(map[string]any)
	if found, ok := object[path]; ok || object == nil {
		return found
	}
	outer, inner, _ := strings.Cut(path, ".")
	return lookup(object[outer], inner)
}
