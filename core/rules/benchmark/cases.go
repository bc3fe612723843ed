// Package benchmark holds the rules of comparing agents on the same cases: the file of cases,
// the matrix of results, and the ranking by score and by efficiency.
package benchmark

import (
	"cmp"
	_ "embed" // for the starter set
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tenure/core/formats/document"
	"tenure/core/rules/director"
	"tenure/core/rules/fault"
	"tenure/core/rules/routing"
)

// MaxTasks bounds the tasks of one benchmark, and so the cases of a set.
const MaxTasks = 5000

// Starter is the set of cases that a workspace has until it saves its own.
//
//go:embed starter.yaml
var Starter []byte

// Question is one case: a prompt with the checks of its answer.
type Question struct {
	ID         string             `json:"id"`
	Domain     string             `json:"domain"`
	Difficulty routing.Difficulty `json:"difficulty"`
	Prompt     string             `json:"prompt"`
	director.Deliverables
}

// Brief is the case as a task for one agent.
func (c Question) Brief(agent string) director.Brief {
	return director.Brief{
		Prompt:        c.Prompt,
		Need:          routing.Need{TaskType: c.Domain, Difficulty: c.Difficulty},
		Agent:         agent,
		Deliverables:  c.Deliverables,
		ScoreByChecks: true,
	}
}

// CaseSet is one version of a workspace's cases. Version 0 is the starter set.
type CaseSet struct {
	Version int        `json:"version"`
	SavedBy string     `json:"saved_by"`
	SavedAt *time.Time `json:"saved_at"`
	Cases   []Question `json:"cases"`
	// Source is the file as it was sent.
	Source []byte `json:"-"`
}

// Domains lists the domains that have cases, in the order of the file.
func (s CaseSet) Domains() (domains []string) {
	for _, c := range s.Cases {
		if !slices.Contains(domains, c.Domain) {
			domains = append(domains, c.Domain)
		}
	}
	return domains
}

// Select returns the cases of some domains and difficulties. An empty list stands for all.
func (s CaseSet) Select(domains []string, difficulties []routing.Difficulty) ([]Question, error) {
	known := s.Domains()
	for _, domain := range domains {
		if !slices.Contains(known, domain) {
			return nil, fault.InField("domains", "include %s, which has no benchmark cases; add some first",
				document.Quoted(domain))
		}
	}
	for _, difficulty := range difficulties {
		if !slices.Contains(routing.Difficulties, difficulty) {
			return nil, fault.InField("difficulties", "must each be easy, medium, hard or blocker")
		}
	}
	cases := slices.DeleteFunc(slices.Clone(s.Cases), func(c Question) bool {
		return (len(domains) > 0 && !slices.Contains(domains, c.Domain)) ||
			(len(difficulties) > 0 && !slices.Contains(difficulties, c.Difficulty))
	})
	if len(cases) == 0 {
		return nil, fault.InField("difficulties", "have no cases in those task types")
	}
	return cases, nil
}

// ParseCases reads a file of cases: a list, a list under "cases", or just one. Its faults give the line and the cause.
func ParseCases(source []byte) ([]Question, error) {
	root, err := document.Read(source)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(root.Children, func(member document.Node) bool { return document.FoldKey(member.Key) == "cases" }) {
		root = document.ReadFields(root, "the file", &err, "cases").Strict().Member("cases")
	}
	items := root.Items()
	switch {
	case err != nil:
		return nil, err
	case len(items) == 0:
		return nil, fault.New(fault.Invalid, "the file holds no cases")
	case len(items) > MaxTasks:
		return nil, fault.New(fault.TooLarge, "the file has %d cases, over the limit of %d", len(items), MaxTasks)
	}
	cases := make([]Question, len(items))
	lines := map[string]int32{}
	for i, item := range items {
		if cases[i], err = readCase(item, lines); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

// readCase reads one case, and adds its id to the lines of those before it.
func readCase(item document.Node, lines map[string]int32) (c Question, err error) {
	f := document.ReadFields(item, "a case", &err,
		"id", "domain", "difficulty", "prompt", "keywords", "expects", "forbids", "min_chars", "code_block", "json").Strict()
	c = Question{
		ID:         f.Name("id"),
		Domain:     f.Name("domain"),
		Difficulty: cmp.Or(routing.Difficulty(strings.ToLower(f.Text("difficulty"))), routing.Medium),
		Prompt:     f.Text("prompt"),
		Deliverables: director.Deliverables{
			Keywords:  f.Texts("keywords"),
			Expects:   f.Texts("expects"),
			Forbids:   f.Texts("forbids"),
			CodeBlock: f.Flag("code_block"),
			JSON:      f.Flag("json"),
		},
	}
	if f.Text("min_chars") != "0" {
		c.MinChars = f.Whole("min_chars", director.MaxMinChars)
	}
	if line, taken := lines[c.ID]; taken {
		f.Refuse("id", fmt.Sprintf("%s is already used on line %d", document.Quoted(c.ID), line))
	}
	lines[c.ID] = f.Member("id").Line
	if c.Count() == 0 {
		const problem = " has no check, so any answer would pass; give it expects, forbids, min_chars, code_block or json"
		f.Refuse("id", document.Quoted(c.ID)+problem)
	}
	_, refused := c.Brief("").Checked()
	if problem, found := errors.AsType[*fault.Error](refused); found {
		f.Refuse(problem.Field, problem.Message)
	}
	return c, err
}
