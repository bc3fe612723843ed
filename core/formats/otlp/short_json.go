package otlp

import (
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"tenure/core/formats/document"
	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
)

// minCutString keeps ids and names whole, however much has to be cut around them.
const minCutString = 50

// shortJSON cuts a tool's arguments or result to about maxToolText characters. An object or a list stays valid JSON, since
// rules read it: long strings and lists lose their ends first, so that an amount after a long note is kept.
func shortJSON(text string) string {
	if utf8.RuneCountInString(text) <= maxToolText {
		return fleet.CleanText(text)
	}
	value := parseJSON(text)
	if !value.Exists() {
		return secrets.Clip(text, maxToolText)
	}

	var cut jsonCut
	for _, limits := range []struct{ length, depth int }{{1800, 8}, {800, 8}, {200, 8}, {50, 8}, {10, 8}, {3, 4}, {1, 1}} {
		cut = jsonCut{length: limits.length}
		cut.write(value, limits.depth)
		if cut.characters <= maxToolText {
			break
		}
	}
	return fleet.CleanText(cut.out.String())
}

// jsonCut writes JSON with strings and lists of at most some length. Once it is past maxToolText, it only closes what is open.
type jsonCut struct {
	length     int
	out        strings.Builder
	characters int
}

func (c *jsonCut) put(text string) {
	c.out.WriteString(text)
	c.characters += utf8.RuneCountInString(text)
}

func (c *jsonCut) putString(text string, length int) {
	c.put(string(document.AppendText(nil, secrets.Clip(text, length))))
}

func (c *jsonCut) write(value gjson.Result, depth int) {
	switch {
	case value.Type == gjson.String:
		c.putString(value.Str, max(c.length, minCutString))
	case value.Type != gjson.JSON && len(value.Raw) <= fleet.MaxNameLength:
		c.put(value.Raw)
	case value.Type != gjson.JSON || depth == 0:
		c.put(`"…"`)
	case value.IsArray():
		c.put("[")
		c.writeMembers(value, depth)
		c.put("]")
	default:
		c.put("{")
		c.writeMembers(value, depth)
		c.put("}")
	}
}

func (c *jsonCut) writeMembers(container gjson.Result, depth int) {
	isObject := container.IsObject()
	written := 0
	container.ForEach(func(key, value gjson.Result) bool {
		if written > 0 {
			c.put(",")
		}
		if isObject {
			c.putString(key.Str, fleet.MaxNameLength)
			c.put(":")
		}
		c.write(value, depth-1)
		written++
		return c.characters <= maxToolText && (isObject || written < c.length)
	})
}
