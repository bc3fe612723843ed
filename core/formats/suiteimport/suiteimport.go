// Package suiteimport turns promptfoo's tests, or a table of inputs and expected answers, into a suite.
//
// What it cannot carry over with the same meaning, it leaves out and lists. It runs none of a configuration's code.
package suiteimport

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tenure/core/formats/document"
	"tenure/core/formats/importer"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/stats"
)

// Files is where the file to import is, with those that it refers to.
type Files interface {
	// Read refuses a file over document.MaxSourceBytes.
	Read(path string) ([]byte, error)
	Glob(pattern string) ([]string, error)
}

// Options are all optional.
type Options struct {
	// Prompt is a template that takes the place of a configuration's prompts.
	Prompt string
	// Input and Expected name columns of a table.
	Input, Expected string
	// Match is one of Matches.
	Match string
	// Table has the encoding and the sheet of a table.
	Table importer.Options
}

// Suite is what came of an import.
type Suite struct {
	Scenarios []harness.Scenario
	// Omissions are in the order in which they were first met.
	Omissions []Omission
	Notes     []string
}

// Omission is one thing that was not carried over, with the tests that had it.
type Omission struct {
	What  string
	Tests []string
}

func (o Omission) String() string {
	return stats.FirstFew(o.Tests, 3) + ": " + o.What
}

// conversion is one import in progress.
type conversion struct {
	Options
	Suite
	files Files
	// folder is what the paths in a configuration start from.
	folder string
	// ids counts the scenarios that have asked for each id, and omitted finds a cause in Omissions.
	ids, omitted map[string]int
	// bytes is about the size of the suite so far, and steps counts the files and references that have been followed.
	bytes, steps int
}

// Import reads a file by its extension: YAML and JSON as promptfoo's, and anything else as a table.
// After an error, the suite still lists what was left out.
func Import(files Files, path string, options Options) (Suite, error) {
	if options.Match != "" && !slices.Contains(Matches, options.Match) {
		return Suite{}, fault.InField("match", "must be one of %s", strings.Join(Matches, ", "))
	}
	c := &conversion{Options: options, files: files, folder: filepath.Dir(path), ids: map[string]int{}, omitted: map[string]int{}}
	convert := c.fromTable
	if isDocument(path) {
		convert = c.fromConfiguration
	}
	if err := convert(path); err != nil {
		return c.Suite, err
	}
	if len(c.Scenarios) == 0 {
		return c.Suite, fault.New(fault.Invalid, "it has no test with a check that can be carried over")
	}
	return c.Suite, nil
}

func isDocument(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json", ".jsonl"}, strings.ToLower(filepath.Ext(path)))
}

// add gives a scenario an id that no other has.
func (c *conversion) add(id string, input json.RawMessage, checks []harness.Assertion) error {
	for wanted := id; c.ids[id] > 0; {
		c.ids[wanted]++
		id = fmt.Sprintf("%s-%d", wanted, c.ids[wanted])
	}
	c.ids[id] = 1
	scenario := harness.Scenario{ID: id, Category: harness.Correctness, Weight: 1, Input: input, Assert: checks}
	encoded, _ := json.Marshal(scenario) // it holds only text and JSON
	c.bytes += len(encoded)
	if len(c.Scenarios) == harness.MaxScenarios || c.bytes > document.MaxSourceBytes {
		return fault.New(fault.TooLarge, "the suite would be over the limit of %d scenarios or %d MiB",
			harness.MaxScenarios, document.MaxSourceBytes>>20)
	}
	c.Scenarios = append(c.Scenarios, scenario)
	return nil
}

func (c *conversion) omit(test, what string) {
	what = strings.Join(strings.Fields(fleet.CleanText(what)), " ")
	at, known := c.omitted[what]
	if !known {
		at = len(c.Omissions)
		c.omitted[what] = at
		c.Omissions = append(c.Omissions, Omission{What: what})
	}
	tests := &c.Omissions[at].Tests
	if len(*tests) == 0 || (*tests)[len(*tests)-1] != test {
		*tests = append(*tests, test)
	}
}

// YAML is the suite's file. It starts with what was left out, so that a reviewer sees that too.
func (s Suite) YAML() string {
	var head strings.Builder
	for _, omission := range s.Omissions {
		head.WriteString("# Left out of " + strings.Map(printable, omission.String()) + "\n")
	}
	return head.String() + harness.SuiteYAML(s.Scenarios)
}

func printable(character rune) rune {
	if !strconv.IsPrint(character) {
		return ' '
	}
	return character
}
