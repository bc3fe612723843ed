package intake

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tenure/core/formats/importer"
	"tenure/core/rules/fleet"
	"tenure/store"
)

// spellings gives an agent one name, in whatever letter case a table's rows have it: the workspace's, or else the first
// row's. The exact name of an agent is never changed, so rows that are stored under two spellings are still found there.
type spellings struct {
	agents  map[string]bool
	byLower map[string]string
}

// spellingsFor returns nil, which changes no name, for the results of a tool, whose names nobody typed.
func spellingsFor(tx *store.Tx, record fleet.Import) (*spellings, error) {
	if !importer.Format(record.Format).IsPlain() {
		return nil, nil
	}
	names, err := tx.Agents().Names()
	if err != nil {
		return nil, err
	}
	s := &spellings{agents: map[string]bool{}, byLower: map[string]string{}}
	for _, name := range names {
		s.of(name)
		s.agents[name] = true
	}
	return s, nil
}

// of returns the name that a row's agent is stored under, and remembers one that is new.
func (s *spellings) of(name string) string {
	if s == nil || s.agents[name] {
		return name
	}
	lower := strings.ToLower(name)
	if s.byLower[lower] == "" {
		s.byLower[lower] = name
	}
	return s.byLower[lower]
}

// respelled copies reports, since a transaction that is run again has to start from the file's own names.
func (s *spellings) respelled(reports []fleet.Report) []fleet.Report {
	reports = slices.Clone(reports)
	for i := range reports {
		reports[i].Agent = s.of(reports[i].Agent)
	}
	return reports
}

// respell gives a summary the names that its rows would be stored under, and notes the first few that change.
func (s *spellings) respell(summary *importer.Summary) {
	const most = 5
	var changes []string
	counts := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(summary.Agents)) {
		stored := s.of(name)
		counts[stored] += summary.Agents[name]
		if stored != name && len(changes) < most {
			changes = append(changes, fmt.Sprintf("%q is read as %q", name, stored))
		}
	}
	summary.Agents = counts
	summary.Sample = s.respelled(summary.Sample)
	if len(changes) > 0 {
		summary.Notes = append(summary.Notes, "letter case makes no new agent: "+strings.Join(changes, ", "))
	}
}
