package permit

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxScriptBytes is the longest argument that Linux passes to a shell.
	maxScriptBytes = 128 << 10
	// maxBrackets bounds how deep the parser can have to go.
	maxBrackets = 5000
	maxParts    = 500
	// maxWrappers bounds commands inside commands, as in sudo bash -c "env rm".
	maxWrappers = 8
)

// command is a shell command, taken apart.
type command struct {
	parts []part
	// problem is the first reason why the parts may not be all that it does.
	problem string
}

// parseCommand takes a script, or a list of a program and its arguments.
func parseCommand(value any) command {
	var c command
	switch value := value.(type) {
	case string:
		c.addScript(value, 0)
	case []any:
		var words part
		for _, item := range value {
			text, isText := item.(string)
			words = append(words, word{text: text, unknown: !isText})
		}
		c.addCall(words, 0)
	}
	if len(c.parts) > maxParts {
		c.parts = c.parts[:maxParts]
		c.giveUp()
	}
	if len(c.parts) == 0 {
		c.note("the details hold no command")
	}
	return c
}

func (c *command) note(problem string) {
	if c.problem == "" {
		c.problem = problem
	}
}

// giveUp stands for whatever lies past a limit. That could be anything, so padding a command gets it past no rule.
func (c *command) giveUp() {
	c.note("it is too long or too deeply nested")
	c.parts = append(c.parts, part{{text: "…", unknown: true}})
}

func (c *command) addScript(script string, depth int) {
	if len(script) > maxScriptBytes || strings.Count(script, "(")+strings.Count(script, "{") > maxBrackets {
		c.giveUp()
		return
	}
	// A shell runs the lines before a mistake, so they count.
	for statement, err := range syntax.NewParser().StmtsSeq(strings.NewReader(script)) {
		if statement != nil && err == nil {
			for node := range syntax.Preorder(statement) {
				c.addNode(node, script, depth)
			}
		}
		if err != nil {
			c.note(Excerpt(err.Error(), 100))
		}
	}
}

func (c *command) addNode(node syntax.Node, script string, depth int) {
	switch node := node.(type) {
	case *syntax.CallExpr:
		var words part
		for _, arg := range node.Args {
			words = append(words, readWord(arg, script))
		}
		c.addCall(words, depth)
	case *syntax.Redirect:
		c.addRedirection(node, script)
	case *syntax.Assign: // PATH or GIT_PAGER can change what a harmless command runs
		c.addAssignment(node.Name)
	case *syntax.WordIter:
		c.addAssignment(node.Name)
	case *syntax.ParamExp:
		if !node.Short && (node.Param == nil || sourceOf(node, script) != "${"+node.Param.Value+"}") {
			c.note("it uses " + Excerpt(sourceOf(node, script), 40))
		}
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop, *syntax.LetClause, *syntax.TestClause, *syntax.ExtGlob:
		// The shell evaluates text in these, which can set a variable or run a command that the parser does not see.
		c.note("it uses " + Excerpt(sourceOf(node, script), 40))
	}
}

func (c *command) addAssignment(name *syntax.Lit) {
	variable := word{text: "…", unknown: true}
	if name != nil {
		variable = word{text: name.Value}
	}
	c.parts = append(c.parts, part{{text: "="}, variable})
}

func (c *command) addRedirection(redirect *syntax.Redirect, script string) {
	if redirect.N != nil && strings.HasPrefix(redirect.N.Value, "{") { // {name}> sets that variable
		c.addAssignment(redirect.N)
	}
	target := readWord(redirect.Word, script)
	isStream := !target.unknown && strings.Trim(target.text, "0123456789-") == ""
	switch {
	case redirect.Op == syntax.Hdoc, redirect.Op == syntax.DashHdoc, redirect.Op == syntax.WordHdoc: // text, and no file
	case isStream && (redirect.Op == syntax.DplOut || redirect.Op == syntax.DplIn):
	case target == word{text: "/dev/null"}:
	case redirect.Op == syntax.RdrIn:
		c.parts = append(c.parts, part{{text: "<"}, target})
	default:
		c.parts = append(c.parts, part{{text: ">"}, target})
	}
}

var shells = []string{"sh", "bash", "zsh", "dash"}

// addCall adds a program, and whatever it would run in turn.
func (c *command) addCall(words part, depth int) {
	if len(words) == 0 {
		return
	}
	if depth > maxWrappers || len(c.parts) > maxParts {
		c.giveUp()
		return
	}
	if words[0].unknown || words[0].text != "[" && strings.ContainsAny(words[0].text, "*?[") {
		words[0].unknown = true
		c.note("its program is not written out")
		c.parts = append(c.parts, words)
		return
	}

	// Some agents send every command as bash -lc SCRIPT, which does nothing but run the script.
	bareName := strings.TrimPrefix(strings.TrimPrefix(words[0].text, "/usr/bin/"), "/bin/")
	onlyRunsScript := slices.Contains(shells, bareName) && len(words) == 3 && !words.hasUnknown() &&
		(words[1].text == "-c" || words[1].text == "-lc")
	program := path.Base(words[0].text)
	if !onlyRunsScript {
		c.parts = append(c.parts, words)
		if program != words[0].text { // /bin/rm is held to the rules on rm, and ./ls gets no credit for being called ls
			c.parts = append(c.parts, slices.Concat(part{{text: program}}, words[1:]))
		}
	}
	c.addWrapped(program, words[1:], depth+1)
}

// wrappers run the command that follows their options. Each has the letters of its options that take a value.
var wrappers = map[string]string{
	"sudo": "CDghpRrTtUu", "doas": "Cu", "env": "Cu", "xargs": "adEILnPs", "timeout": "ks", "nice": "n", "stdbuf": "eio",
	"exec": "a", "time": "fo", "watch": "n", "nohup": "", "setsid": "", "command": "", "builtin": "", "busybox": "",
}

// addWrapped adds the commands that are among a program's arguments.
func (c *command) addWrapped(program string, args part, depth int) {
	valued, isWrapper := wrappers[program]
	switch {
	case isWrapper:
		inner := c.skipOptions(args, valued)
		if program == "xargs" && len(inner) > 0 {
			inner = slices.Concat(inner, part{{text: "…", unknown: true}})
		}
		c.addCall(inner, depth)
	case program == "eval":
		c.addWords(args, depth)
	case program == "trap" && len(args) > 1:
		c.addWords(args[:1], depth)
	case slices.Contains(shells, program):
		flag := slices.IndexFunc(args, func(arg word) bool { return givesFlag(arg.text, "-c") })
		rest := args[flag+1:]
		script := slices.IndexFunc(rest, func(arg word) bool { return !strings.HasPrefix(arg.text, "-") })
		if flag >= 0 && script >= 0 {
			c.addWords(rest[script:script+1], depth)
		}
	case program == "find":
		for i, arg := range args {
			if slices.Contains(findRuns, arg.text) {
				c.addCall(untilEnd(args[i+1:]), depth)
			}
		}
	}
}

// addWords adds a script that is given as arguments.
func (c *command) addWords(words part, depth int) {
	script := strings.Join(words.texts(), " ")
	if words.hasUnknown() {
		c.addCall(part{{text: script, unknown: true}}, depth)
		return
	}
	c.addScript(script, depth)
}

// skipOptions passes over a wrapper's options, its duration and the variables that it sets.
func (c *command) skipOptions(args part, valued string) part {
	for len(args) > 0 && !args[0].unknown && args[0].text != "" {
		arg := args[0].text
		name, _, assigns := strings.Cut(arg, "=")
		switch {
		case len(arg) == 2 && arg[0] == '-' && strings.Contains(valued, arg[1:]) && len(args) > 1:
			args = args[1:]
		case arg[0] == '-', arg[0] >= '0' && arg[0] <= '9':
		case assigns:
			c.addAssignment(&syntax.Lit{Value: name})
		default:
			return args
		}
		args = args[1:]
	}
	return args
}

// findRuns are the options by which find runs a command.
var findRuns = []string{"-exec", "-execdir", "-ok", "-okdir"}

// untilEnd returns the command of find's -exec.
func untilEnd(words part) part {
	isEnd := func(w word) bool { return w.text == ";" || w.text == "+" || slices.Contains(findRuns, w.text) }
	end := slices.IndexFunc(words, isEnd)
	if end < 0 {
		return words
	}
	return words[:end]
}

func sourceOf(node syntax.Node, script string) string {
	end := min(int(node.End().Offset()), len(script))
	return script[min(int(node.Pos().Offset()), end):end]
}

// readWord takes the quotes and backslashes off a word. It leaves * and ~ as they are written.
func readWord(source *syntax.Word, script string) word {
	unknown := word{text: sourceOf(source, script), unknown: true}
	split := *source
	if syntax.SplitBraces(&split) && slices.ContainsFunc(split.Parts, isBraces) {
		return unknown
	}
	var text strings.Builder
	for _, piece := range source.Parts {
		literal, known := readPiece(piece)
		if !known {
			return unknown
		}
		text.WriteString(literal)
	}
	return word{text: text.String()}
}

func isBraces(piece syntax.WordPart) bool {
	_, is := piece.(*syntax.BraceExp)
	return is
}

var (
	// Outside quotes a backslash escapes any character, and inside double quotes only these.
	escaped         = regexp.MustCompile(`(?s)\\(.)`)
	escapedInQuotes = regexp.MustCompile("\\\\([$`\"\\\\])")
)

func readPiece(piece syntax.WordPart) (text string, known bool) {
	switch piece := piece.(type) {
	case *syntax.Lit:
		return escaped.ReplaceAllString(piece.Value, "$1"), true
	case *syntax.SglQuoted:
		return piece.Value, !piece.Dollar
	case *syntax.DblQuoted:
		for _, inner := range piece.Parts {
			literal, isLiteral := inner.(*syntax.Lit)
			if !isLiteral {
				return "", false
			}
			text += escapedInQuotes.ReplaceAllString(literal.Value, "$1")
		}
		return text, true
	}
	return "", false
}
