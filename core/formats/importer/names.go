package importer

import (
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
)

// fold drops what people vary in a name: letter case, spacing and punctuation.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// nearest returns the known name that name most likely means. One that holds it whole comes first.
func nearest(name string, known []string) string {
	name = fold(excerpt(name))
	best := ""
	bestDistance := math.MaxInt
	for _, candidate := range known {
		folded := fold(excerpt(candidate))

		// An edit costs 4, so that a candidate that contains the name can rank just behind those one edit away.
		distance := 4 * levenshtein.ComputeDistance(name, folded)
		if len(name) >= 4 && strings.Contains(folded, name) {
			distance = min(distance, 5+distance/16)
		}
		if distance < bestDistance {
			best = candidate
			bestDistance = distance
		}
	}
	return best
}

// excerpt makes the sender's text short and safe enough for a message, which may be stored.
func excerpt(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r):
			return unicode.ReplacementChar
		}
		return r
	}, secrets.Mask(secrets.Clip(text, 60)))
}

// quoted lists the first few names, for a message.
func quoted(names []string) string {
	const most = 12
	var listed []string
	for _, name := range names[:min(len(names), most)] {
		listed = append(listed, strconv.Quote(excerpt(name)))
	}
	if len(names) > most {
		listed = append(listed, "more")
	}
	return strings.Join(listed, ", ")
}

// FileLabel makes any file's name fit to be an import's.
func FileLabel(name string) string {
	label := strings.TrimSpace(strings.Map(func(r rune) rune {
		if r == unicode.ReplacementChar || unicode.IsControl(r) {
			return '?'
		}
		return r
	}, fleet.Shorten(name, fleet.MaxNameLength)))
	if fleet.CheckName("file_name", label) != nil {
		return "unnamed file"
	}
	return label
}
