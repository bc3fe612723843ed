package secrets

import (
	"regexp"
	"strings"
)

// What stands in the place of a secret. Keys and cards have marks of their own, so that rules still find them.
const (
	Hidden     = "••••"
	HiddenKey  = "[masked key]"
	HiddenCard = "[masked card]"
)

// secretText is what a password inside a text may hold. It leaves out what a shell would act on, so that no command can
// hide from a reviewer behind the word "password".
const secretText = "[^\\s\"'`$;&|<>(){}\\\\,]"

var assigned = regexp.MustCompile(`^\\?["']?(?:= ?|: ?| = )\\?["']?(` + secretText + `{4,})`)

// passwordForms find a secret by what precedes it: a word in any letter case, and then a pattern with the secret as its
// group. Only the places where the word stands are tried, which keeps masking near the speed of a plain search.
var passwordForms = []struct {
	word string
	rest *regexp.Regexp
	// inProse marks a form that sentences and programs take too, as in "Basic understanding" or "token: the next one".
	inProse bool
}{
	{"bearer ", regexp.MustCompile(`^ *([\w.~+/=-]{12,})`), true},
	{"basic ", regexp.MustCompile(`^ *([A-Za-z0-9+/]{12,}=*)`), true},
	{"://", regexp.MustCompile(`^[^\s/:@]*:(` + secretText + `+)@`), false},
	{"password", assigned, true},
	{"passwd", assigned, true},
	{"secret", assigned, true},
	{"token", assigned, true},
	{"api", regexp.MustCompile(`^[_-]?(?i:key)` + assigned.String()[1:]), true},
	{"access", regexp.MustCompile(`^[_-]?(?i:key)` + assigned.String()[1:]), true},
	{"secret", regexp.MustCompile(`^[_-]?(?i:key)` + assigned.String()[1:]), true},
	{"--", regexp.MustCompile(`^(?:password|token|api-key|secret) +["']?(` + secretText + `{4,})`), false},
	{"curl", regexp.MustCompile(`^[^\n]{0,500}? (?:-u|--user) +["']?[\w.@-]+:(` + secretText + `+)`), false},
}

// shortestSecret is the length of the shortest text that any form matches, such as "://:x@".
const shortestSecret = 6

// longestSecret bounds each look for a secret, in bytes, so that a text which repeats a form's word takes linear time.
const longestSecret = 16 << 10

// Mask hides the keys, passwords and card numbers in a text. Masking it again changes nothing.
func Mask(text string) string {
	if len(text) < shortestSecret {
		return text
	}
	text = maskKeys(text)
	lower := lowerASCII(text)
	for _, form := range passwordForms {
		found := findAfter(text, lower, form.word, form.rest, form.inProse)
		if len(found) > 0 {
			text = replace(text, found, Hidden)
			lower = lowerASCII(text)
		}
	}
	return replace(text, findCards(text), HiddenCard)
}

// findAfter gives the start and end of each secret that follows a word.
func findAfter(text, lower, word string, rest *regexp.Regexp, inProse bool) (found [][]int) {
	for at := 0; ; {
		next := strings.Index(lower[at:], word)
		if next < 0 {
			return found
		}
		at += next + len(word)
		match := rest.FindStringSubmatchIndex(text[at:min(len(text), at+longestSecret)])
		if match == nil {
			continue
		}
		start, end := at+match[2], at+match[3]
		if !inProse || !isProse(text[start-1], text[start:end], text[end:]) {
			found = append(found, []int{start, end})
		}
		at = end
	}
}

var (
	plainWord = regexp.MustCompile(`^[A-Z]?[a-z]+[.!?]?$`)
	// variable matches what a program would read a secret from, such as os.environ or self.api_key.
	variable = regexp.MustCompile(`^[a-z_]+(\.[A-Za-z_]+)+$`)
)

// isProse reports whether a value is a word of a sentence or a part of a program, given the byte before it and the text after.
func isProse(before byte, value, after string) bool {
	switch {
	case strings.HasPrefix(value, "[masked"):
		return true
	case before == '"' || before == '\'':
		return false
	case strings.HasPrefix(after, "(") || strings.HasSuffix(value, "[") || variable.MatchString(value):
		return true
	}
	goesOn := strings.HasPrefix(after, " ") || strings.HasPrefix(after, ",") || strings.ContainsAny(value, ".!?")
	return before == ' ' && goesOn && plainWord.MatchString(value)
}

// lowerASCII keeps every byte in its place, which strings.ToLower does not.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, b := range lower {
		if b >= 'A' && b <= 'Z' {
			lower[i] = b + 'a' - 'A'
		}
	}
	return string(lower)
}

// replace puts a mark in the place of each of some spans, which are in order and do not overlap.
func replace(text string, spans [][]int, mark string) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, span := range spans {
		out.WriteString(text[done:span[0]])
		out.WriteString(mark)
		done = span[1]
	}
	return out.String() + text[done:]
}
