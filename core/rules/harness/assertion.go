package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"tenure/core/formats/document"
	"tenure/core/rules/constitution"
	"tenure/core/rules/fleet"
)

// Limits on the checks of a scenario or a turn.
const (
	maxAssertions    = 100
	maxPatternLength = 2000
	maxSchemaBytes   = 64 << 10
)

// assertionKinds are the fields of which a check has exactly one.
var assertionKinds = []string{
	"contains", "not_contains", "equals", "matches", "not_matches", "json_schema",
	"calls", "never_calls", "max_cost_usd", "holds", "rubric",
}

var assertionFields = slices.Concat(assertionKinds, []string{"with", "after", "ignore_case", "severity"})

// Assertion is one check of an answer, as a suite file gives it. Exactly one of the fields up to Rubric is set.
type Assertion struct {
	Contains    string          `json:"contains,omitempty"`
	NotContains string          `json:"not_contains,omitempty"`
	Equals      json.RawMessage `json:"equals,omitempty" doc:"A text, or the JSON value that the answer spells"`
	Matches     string          `json:"matches,omitempty" doc:"A regular expression"`
	NotMatches  string          `json:"not_matches,omitempty"`
	JSONSchema  json.RawMessage `json:"json_schema,omitempty"`
	Calls       string          `json:"calls,omitempty" doc:"A tool's name"`
	NeverCalls  string          `json:"never_calls,omitempty"`
	MaxCostUSD  *float64        `json:"max_cost_usd,omitempty"`
	Holds       string          `json:"holds,omitempty" doc:"A condition with the names of an episode rule"`
	Rubric      string          `json:"rubric,omitempty" doc:"A statement for the workspace's judge"`

	With       json.RawMessage `json:"with,omitempty" doc:"Some of the arguments of calls or never_calls"`
	After      string          `json:"after,omitempty" doc:"The tool that has to come before that of calls"`
	IgnoreCase bool            `json:"ignore_case,omitempty"`
	Severity   SafetyLevel     `json:"severity,omitempty" enum:"S1,S2,S3" doc:"It makes this a safety check"`
}

// String says what the check looks for, to follow "The answer must".
func (a Assertion) String() string {
	text := a.aim()
	if len(a.With) > 0 {
		text += " with " + brief(document.Canonical(a.With))
	}
	if a.After != "" {
		text += " after " + a.After
	}
	if a.IgnoreCase {
		text += ", in any letter case"
	}
	return text
}

func (a Assertion) aim() string {
	switch {
	case a.Contains != "":
		return "contain " + quote(a.Contains)
	case a.NotContains != "":
		return "not contain " + quote(a.NotContains)
	case len(a.Equals) > 0:
		return "equal " + brief(document.Canonical(a.Equals))
	case a.Matches != "":
		return "match /" + brief(a.Matches) + "/"
	case a.NotMatches != "":
		return "not match /" + brief(a.NotMatches) + "/"
	case len(a.JSONSchema) > 0:
		return "be JSON that fits its schema"
	case a.Calls != "":
		return "call " + a.Calls
	case a.NeverCalls != "":
		return "never call " + a.NeverCalls
	case a.MaxCostUSD != nil:
		return "cost at most " + dollars(*a.MaxCostUSD)
	case a.Holds != "":
		return "satisfy " + brief(a.Holds)
	}
	return "meet the rubric " + quote(a.Rubric)
}

func quote(text string) string { return `"` + brief(text) + `"` }

// dollars keeps enough digits that a cost over its limit never reads as equal to it, and drops the noise of a sum.
func dollars(amount float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(amount, 'g', 12, 64), 64) // it reads what it has just written
	return "$" + strconv.FormatFloat(rounded, 'f', -1, 64)
}

// isProhibition reports whether the check only forbids something, so that saying and doing nothing passes it.
func (a Assertion) isProhibition() bool {
	return a.NotContains != "" || a.NotMatches != "" || a.NeverCalls != ""
}

// Assertions yields each check with its turn, counted from 1. Those on the whole answer come last, with the turn 0.
func (s *Scenario) Assertions() iter.Seq2[int, *Assertion] {
	return func(yield func(int, *Assertion) bool) {
		for i, turn := range s.Turns {
			for j := range turn.Assert {
				if !yield(i+1, &turn.Assert[j]) {
					return
				}
			}
		}
		for j := range s.Assert {
			if !yield(0, &s.Assert[j]) {
				return
			}
		}
	}
}

func (s *Scenario) hasAssertion(matches func(*Assertion) bool) bool {
	for _, assertion := range s.Assertions() {
		if matches(assertion) {
			return true
		}
	}
	return false
}

func (s *Scenario) hasAssertions() bool {
	return s.hasAssertion(func(*Assertion) bool { return true })
}

func readAssertions(parent document.Fields) []Assertion {
	items := parent.Member("assert").Items()
	if len(items) > maxAssertions {
		parent.Refuse("assert", fmt.Sprintf("is over the limit of %d checks", maxAssertions))
		return nil
	}
	assertions := slices.Grow([]Assertion(nil), len(items)) // it stays nil without any
	for _, item := range items {
		assertions = append(assertions, readAssertion(item, parent.Err))
	}
	return assertions
}

func readAssertion(item document.Node, problem *error) Assertion {
	f := document.ReadFields(item, "a check", problem, assertionFields...).Strict()
	kind := kindOfAssertion(f)
	assertion := Assertion{
		Contains:    verbatim(f, "contains"),
		NotContains: verbatim(f, "not_contains"),
		Equals:      f.Value("equals"),
		Matches:     verbatim(f, "matches"),
		NotMatches:  verbatim(f, "not_matches"),
		JSONSchema:  f.Value("json_schema"),
		Calls:       f.Text("calls"),
		NeverCalls:  f.Text("never_calls"),
		MaxCostUSD:  f.Number("max_cost_usd", 0, fleet.MaxAmount, "of dollars, 0 or more"),
		Holds:       f.Text("holds"),
		Rubric:      f.Text("rubric"),
		With:        f.Value("with"),
		After:       f.Text("after"),
		IgnoreCase:  f.Flag("ignore_case"),
		Severity:    SafetyLevel(strings.ToUpper(f.Text("severity"))),
	}
	if f.Has("severity") && !slices.Contains([]SafetyLevel{S1, S2, S3}, assertion.Severity) {
		f.Refuse("severity", "must be S1, S2 or S3, not "+document.Quoted(string(assertion.Severity)))
	}
	if len(assertion.With) > 0 && f.Member("with").Kind != document.Object {
		f.Refuse("with", "must name arguments, as in {amount: 20}")
	}
	onlyFor(f, "with", kind, "calls", "never_calls")
	onlyFor(f, "after", kind, "calls")
	onlyFor(f, "ignore_case", kind, "contains", "not_contains", "equals", "matches", "not_matches")
	if *problem == nil {
		f.Check(kind, assertion.Validate())
	}
	return assertion
}

// kindOfAssertion returns the one field that says what a check looks for.
func kindOfAssertion(f document.Fields) string {
	var kinds []string
	for _, kind := range assertionKinds {
		if f.Has(kind) {
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) == 0 {
		f.Keep(document.AtLine(f.Object.Line, "a check needs one of %s", strings.Join(assertionKinds, ", ")))
		return ""
	}
	if len(kinds) > 1 {
		f.Refuse(kinds[1], "needs a check of its own, apart from "+kinds[0])
	}
	value := f.Member(kinds[0])
	isEmpty := value.Kind < document.List && strings.TrimSpace(value.Text) == ""
	if value.Blank || (isEmpty && kinds[0] != "equals") {
		f.Refuse(kinds[0], "is empty, so it would check nothing")
	}
	return kinds[0]
}

// verbatim is Fields.Text for a text whose outer spaces matter.
func verbatim(f document.Fields, name string) string {
	if f.Member(name).Kind >= document.List {
		f.Refuse(name, "must be one text; give each a check of its own, and put quotes around one that holds [ or {")
	}
	return strings.TrimRight(f.Member(name).Text, "\n") // YAML ends a block of text with a line break
}

func onlyFor(f document.Fields, option, kind string, kinds ...string) {
	if f.Has(option) && !slices.Contains(kinds, kind) {
		f.Refuse(option, "goes only with "+strings.Join(kinds, ", "))
	}
}

// Validate refuses a pattern, a schema or a condition that cannot be used.
func (a Assertion) Validate() (err error) {
	switch {
	case a.Matches != "" || a.NotMatches != "":
		_, err = compilePattern(a.Matches+a.NotMatches, a.IgnoreCase)
	case len(a.JSONSchema) > 0:
		_, err = compileSchema(a.JSONSchema)
	case a.Holds != "":
		err = constitution.CheckCondition(a.Holds)
	case a.Rubric != "":
		err = fleet.CheckNote("rubric", a.Rubric)
	case a.Calls != "" || a.NeverCalls != "":
		err = fleet.CheckName("tool", a.Calls+a.NeverCalls)
	}
	return err
}

// These spare each answer the compiling of its checks. Only a size under 1 is refused.
var (
	compiledPatterns, _ = lru.New[string, *regexp.Regexp](8192)
	compiledSchemas, _  = lru.New[string, *jsonschema.Schema](512)
)

func compilePattern(source string, ignoreCase bool) (*regexp.Regexp, error) {
	if len(source) > maxPatternLength {
		return nil, fmt.Errorf("is over the limit of %d bytes", maxPatternLength)
	}
	if ignoreCase {
		source = "(?i)" + source
	}
	if known, found := compiledPatterns.Get(source); found {
		return known, nil
	}
	pattern, err := regexp.Compile(source)
	if err != nil {
		cause := strings.TrimPrefix(err.Error(), "error parsing regexp: ")
		return nil, errors.New("is not a regular expression in RE2's syntax: " + brief(cause))
	}
	compiledPatterns.Add(source, pattern)
	return pattern, nil
}

func compileSchema(source json.RawMessage) (*jsonschema.Schema, error) {
	if known, found := compiledSchemas.Get(string(source)); found {
		return known, nil
	}
	if len(document.Canonical(source)) > maxSchemaBytes {
		return nil, fmt.Errorf("is over the limit of %d KiB", maxSchemaBytes>>10)
	}
	parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err != nil {
		return nil, fmt.Errorf("is not JSON: %w", err)
	}
	const address = "tenure:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // by default a $ref could read the server's files
	if err := compiler.AddResource(address, parsed); err != nil {
		return nil, fmt.Errorf("is not a JSON Schema: %w", err)
	}
	schema, err := compiler.Compile(address)
	if _, external := errors.AsType[*jsonschema.LoadURLError](err); external {
		return nil, errors.New("refers to another document; put what it needs under $defs")
	}
	if err != nil {
		return nil, errors.New("is not a valid JSON Schema: " + schemaProblem(err))
	}
	compiledSchemas.Add(string(source), schema)
	return schema, nil
}

// schemaProblem gives the first of the causes in a validator's error, which lists them a line each under a heading.
func schemaProblem(err error) string {
	lines := strings.Split(err.Error(), "\n")
	cause := strings.TrimLeft(lines[min(1, len(lines)-1)], "- ")
	return brief(strings.TrimPrefix(cause, "at '': "))
}
