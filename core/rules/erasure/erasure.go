// Package erasure takes a text out of the records that it was copied into.
package erasure

import (
	"cmp"
	"slices"
	"strings"

	"tenure/core/rules/curriculum"
)

// Mark stands where a text was.
const Mark = "[erased]"

// shortestQuote is the length from which a text is also erased inside a longer one. A shorter one is found there by chance.
const shortestQuote = 8

// proseFields are the columns and JSON keys that can hold a copy of somebody's text. No other is touched, since an
// episode's answer may well be a word such as "success".
var proseFields = []string{
	"arguments", "description", "error_reason", "failure_reason", "headline", "label", "note", "reason", "summary",
	"tasks", "text", "title",
}

// Eraser takes some texts out of the records that they were copied into.
type Eraser struct{ texts []string }

// NewEraser returns one for the texts.
func NewEraser(texts ...string) Eraser {
	var kept []string
	for _, text := range texts {
		text = strings.TrimSpace(text)
		if text != "" && text != Mark {
			kept = append(kept, text)
		}
	}
	// The longest goes first, since a shorter one may be a part of it.
	slices.SortFunc(kept, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return Eraser{slices.Compact(kept)}
}

// Record erases the texts from decoded JSON, in place, and reports whether it held any.
func (e Eraser) Record(record map[string]any) (changed bool) {
	for name, value := range record {
		erased, held := e.value(name, value)
		record[name] = erased
		changed = changed || held
	}
	if changed {
		dropErasedTasks(record)
	}
	return changed
}

func (e Eraser) value(name string, value any) (erased any, changed bool) {
	switch value := value.(type) {
	case string:
		if slices.Contains(proseFields, name) {
			text := e.text(value)
			return text, text != value
		}
	case []any:
		for i := range value {
			item, held := e.value(name, value[i])
			value[i] = item
			changed = changed || held
		}
	case map[string]any:
		changed = e.Record(value)
	}
	return value, changed
}

func (e Eraser) text(text string) string {
	for _, erased := range e.texts {
		if text == erased || len(erased) >= shortestQuote {
			text = strings.ReplaceAll(text, erased, Mark)
		}
	}
	return text
}

// dropErasedTasks mends a curriculum's step, so that no agent is given the mark as a task while the step has another.
// The words that the step's episodes shared go too.
func dropErasedTasks(step map[string]any) {
	tasks, _ := step["tasks"].([]any)
	if !slices.Contains(tasks, Mark) {
		return
	}
	left := slices.DeleteFunc(slices.Clone(tasks), func(task any) bool { return task == Mark })
	if len(left) > 0 {
		step["tasks"] = left
	}
	description, _ := step["description"].(string)
	step["description"] = curriculum.WithoutSharedWords(description)
	rubric, _ := step["evaluation_rubric"].(map[string]any)
	conditions, _ := rubric["conditions"].([]any)
	for i, condition := range conditions {
		text, _ := condition.(string)
		conditions[i] = curriculum.WithoutSharedWords(text)
	}
}
