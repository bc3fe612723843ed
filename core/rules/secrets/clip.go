package secrets

import (
	"strings"

	"tenure/core/rules/fleet"
)

// Clip is fleet.Clip for a text that is masked later. Half a secret no longer looks like one, so a secret that lies across
// the cut gives way to its mark, by which the result may pass the limit. Other secrets stay, for rules to read.
func Clip(text string, limit int) string {
	short := fleet.Shorten(text, limit)
	if short == text {
		return fleet.CleanText(text)
	}
	kept := strings.TrimSuffix(short, "…")
	from := max(0, len(kept)-longestSecret)
	around := text[from:min(len(text), len(kept)+longestSecret)]
	start, mark := secretAcross(around, len(kept)-from)
	return fleet.CleanText(text[:from+start] + mark + "…")
}

// secretAcross gives the start and the mark of the first secret that a cut would split. Without one, it gives the cut.
func secretAcross(text string, cut int) (start int, mark string) {
	start = cut
	consider := func(spans [][]int, theirMark string) {
		for _, span := range spans {
			if span[0] < start && span[1] >= cut {
				start, mark = span[0], theirMark
			}
		}
	}
	for _, pattern := range keyPatterns {
		consider(findKeys(text, pattern), HiddenKey)
	}
	consider(findCards(text), HiddenCard)
	lower := lowerASCII(text)
	for _, form := range passwordForms {
		consider(findAfter(text, lower, form.word, form.rest, form.inProse), Hidden)
	}
	return start, mark
}
