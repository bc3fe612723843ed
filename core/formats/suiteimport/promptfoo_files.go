package suiteimport

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"tenure/core/formats/document"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

const (
	filePrefix = "file://"
	// maxSteps ends files and references that lead to each other in a circle.
	maxSteps = 1_000_000
	maxDepth = 20
)

var (
	// notText matches a reference to what promptfoo would run or encode, perhaps with the name of a function.
	notText = regexp.MustCompile(`(?i)\.([cm]?[jt]s|py|rb|sh|pdf|png|jpe?g|gif|webp|bmp|svg|mp[34]|wav|webm|mov)(:[\w.]+)?$`)
	// promptFile matches a prompt that is a path, with or without file://.
	promptFile = regexp.MustCompile(
		`^(file://.*|\S+\.(txt|md|j2|jsonl?|ya?ml|csv|[cm]?[jt]s|py)(:\w+)?|(exec:|\w+://)\S.*)$`,
	)
	promptSeparator = regexp.MustCompile(`(?m)^[ \t]*---[ \t]*$`)
)

// paths lists the files that a reference names, which may be a pattern.
func (c *conversion) paths(reference string) ([]string, error) {
	path := strings.TrimPrefix(reference, filePrefix)
	if notText.MatchString(path) || strings.Contains(path, "://") || strings.HasPrefix(path, "exec:") {
		return nil, fault.New(
			fault.Invalid,
			"%s is code, media or an address, and only text files are read",
			document.Quoted(reference),
		)
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.folder, path)
	}
	if !strings.Contains(reference, "*") {
		return []string{path}, nil
	}
	if strings.Contains(reference, "**") {
		return nil, fault.New(fault.Invalid, "%s has **, which is not read: list each folder", document.Quoted(reference))
	}
	paths, err := c.files.Glob(path)
	if err != nil || len(paths) == 0 {
		return nil, fault.New(fault.Invalid, "no file matches %s", document.Quoted(reference))
	}
	return paths, nil
}

func (c *conversion) step(depth int) error {
	c.steps++
	if c.steps > maxSteps || depth > maxDepth {
		return fault.New(fault.Invalid, "its files or references lead to each other in a circle, or are too many")
	}
	return nil
}

func (c *conversion) readText(path string) (string, error) {
	content, err := c.files.Read(path)
	if err != nil {
		return "", err
	}
	text, err := document.DecodeText(content)
	if err != nil || string(text) != fleet.CleanText(string(text)) {
		return "", fault.New(fault.Invalid, "%s is not UTF-8 text", path)
	}
	return string(text), nil
}

// readDocument reads YAML, JSON or JSON Lines, with each $ref in it replaced by what it points to.
func (c *conversion) readDocument(path string) (node, error) {
	content, err := c.files.Read(path)
	if err != nil {
		return node{}, err
	}
	root := node{Kind: document.List}
	if strings.EqualFold(filepath.Ext(path), ".jsonl") {
		root.Children, err = document.ReadEach(content)
	} else {
		root, err = document.Read(content)
	}
	if err != nil {
		return node{}, fmt.Errorf("%s: %w", filepath.Base(path), err)
	}
	return c.resolve(0, root, root)
}

// resolve leaves a $ref alone that points nowhere in the file, since it may be part of a JSON Schema.
func (c *conversion) resolve(depth int, value, root node) (node, error) {
	if pointer, isLocal := strings.CutPrefix(member(value, "$ref").Text, "#/"); isLocal {
		if target := member(root, strings.Split(pointer, "/")...); target.Kind != document.Null {
			if err := c.step(depth); err != nil {
				return node{}, err
			}
			target.Key = value.Key
			return c.resolve(depth+1, target, root)
		}
	}
	value.Children = slices.Clone(value.Children)
	for i, child := range value.Children {
		resolved, err := c.resolve(depth, child, root)
		if err != nil {
			return node{}, err
		}
		value.Children[i] = resolved
	}
	return value, nil
}

// items reads a list of tests, scenarios or the like, in which a text stands for the items of the files that it names.
func (c *conversion) items(depth int, list node) ([]node, error) {
	var items []node
	for _, item := range list.Items() {
		if item.Kind != document.Text {
			items = append(items, item)
			continue
		}
		paths, err := c.paths(item.Text)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			loaded, err := c.itemsOfFile(depth+1, path)
			if err != nil {
				return nil, err
			}
			items = append(items, loaded...)
		}
	}
	return items, nil
}

func (c *conversion) itemsOfFile(depth int, path string) ([]node, error) {
	if err := c.step(depth); err != nil {
		return nil, err
	}
	if !isDocument(path) {
		table, err := c.readTable(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Base(path), err)
		}
		return testsOfTable(table), nil
	}
	content, err := c.readDocument(path)
	if err != nil {
		return nil, err
	}
	// The paths in such a file start from its own folder.
	outer := c.folder
	defer func() { c.folder = outer }()
	c.folder = filepath.Dir(path)
	items, err := c.items(depth, content)
	if err != nil {
		return nil, err
	}
	for i, item := range items {
		if !has(item, "vars") {
			continue
		}
		items[i], err = c.withVarsLoaded(depth, item)
		if err != nil {
			return nil, err
		}
	}
	return items, nil
}

// prompts lists the templates that a configuration's prompts give or name.
func (c *conversion) prompts(listed node) ([]string, error) {
	var templates []string
	for _, prompt := range listed.Items() {
		references := []string{prompt.Text}
		switch {
		case has(prompt, "raw"):
			references = []string{member(prompt, "raw").Text}
		case has(prompt, "id"):
			references = []string{member(prompt, "id").Text}
		case prompt.Kind == document.Object: // a label for each file
			references = nil
			for _, labelled := range prompt.Children {
				references = append(references, labelled.Key)
			}
		}
		for _, reference := range references {
			found, err := c.promptsAt(reference)
			if err != nil {
				return nil, fmt.Errorf("%w; give a prompt with --prompt", err)
			}
			templates = append(templates, found...)
		}
	}
	return templates, nil
}

func (c *conversion) promptsAt(reference string) ([]string, error) {
	if !promptFile.MatchString(reference) {
		return []string{reference}, nil
	}
	paths, err := c.paths(reference)
	if err != nil {
		return nil, err
	}
	var templates []string
	for _, path := range paths {
		text, err := c.readText(path)
		if err != nil {
			return nil, err
		}
		switch strings.ToLower(filepath.Ext(path)) {
		case ".txt":
			for _, part := range promptSeparator.Split(strings.ReplaceAll(text, "\r\n", "\n"), -1) {
				part = strings.TrimSpace(part)
				if part != "" {
					templates = append(templates, part)
				}
			}
		case ".yaml", ".yml":
			if messages, err := document.Read([]byte(text)); err == nil { // otherwise it is YAML only once it is filled in
				text = string(stringify(messages))
			}
			templates = append(templates, text)
		case ".md", ".j2", ".json":
			templates = append(templates, text)
		default:
			return nil, fault.New(fault.Invalid, "prompts are read from .txt, .md, .j2, .json and .yaml, and not from %s", path)
		}
	}
	return templates, nil
}
