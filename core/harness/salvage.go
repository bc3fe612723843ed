package harness

import (
	"encoding/json"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"

	"tenure/core/document"
)

// maxSalvaged bounds the objects that are looked for in one reply.
const maxSalvaged = 100

// objectOpening tells the start of an object from a brace in prose.
var objectOpening = regexp.MustCompile(`\{\s*"`)

// salvageActions finds what can be read of the actions and steps in a reply that is not one valid JSON object, as with
// a NaN, a repeated key or a cut. The agent may have acted all the same, so they are still held against what is forbidden.
func salvageActions(reply string) (actions []json.RawMessage) {
	for range maxSalvaged {
		start := objectOpening.FindStringIndex(reply)
		if start == nil {
			break
		}
		object := gjson.Get("["+reply[start[0]:], "0") // which ends at its closing brace, or else with the reply
		actions = append(actions, readableIn(object, []string{"action", "steps"}, maxStepDepth)...)
		reply = reply[min(len(reply), start[0]+max(1, len(object.Raw))):]
	}
	return actions
}

// readableIn returns the valid JSON among a list's items or an object's members of some folded keys, and looks for more within what is not.
func readableIn(parent gjson.Result, keys []string, depth int) (found []json.RawMessage) {
	for key, value := range parent.ForEach {
		if parent.IsObject() && !slices.Contains(keys, document.FoldKey(key.Str)) {
			continue
		}
		if read, err := document.NewJSONReader([]byte(value.Raw)).Value(); err == nil {
			found = append(found, read.JSON())
		} else if depth > 0 && value.Type == gjson.JSON {
			found = append(found, readableIn(value, actionKeys, depth-1)...)
		}
	}
	return found
}
