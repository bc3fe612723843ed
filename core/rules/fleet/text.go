package fleet

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"tenure/core/rules/fault"
)

// MaxNameLength is the longest name or key, in characters.
const MaxNameLength = 200

// CheckName refuses a name that cannot identify something in a page, a URL or a log line.
func CheckName(field, name string) error {
	switch {
	case strings.TrimSpace(name) == "":
		return fault.InField(field, "is required")
	case name == "." || name == "..":
		return fault.InField(field, "cannot be %q, which browsers read as a folder", name)
	case name != strings.TrimSpace(name):
		return fault.InField(field, "cannot begin or end with a space")
	}
	return CheckLabel(field, name)
}

// CheckLabel is CheckName for a short text that may be empty.
func CheckLabel(field, label string) error {
	switch {
	case utf8.RuneCountInString(label) > MaxNameLength:
		return fault.InField(field, "is over the limit of %d characters", MaxNameLength)
	case strings.ContainsRune(label, utf8.RuneError):
		return fault.InField(field, "is not valid UTF-8")
	case strings.ContainsFunc(label, unicode.IsControl):
		return fault.InField(field, "contains a control character")
	}
	return nil
}

// CleanText makes free text storable: NUL and invalid UTF-8, which Postgres refuses, become U+FFFD.
func CleanText(text string) string {
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Shorten cuts text to at most limit characters, ending in an ellipsis if it was longer.
func Shorten(text string, limit int) string {
	count, lastKept := 0, 0
	for offset := range text {
		if count == limit {
			return text[:lastKept] + "…"
		}
		count++
		lastKept = offset
	}
	return text
}

// Clip makes text storable, and cuts it to at most limit characters. The result keeps no longer text in memory.
func Clip(text string, limit int) string { return CleanText(Shorten(text, limit)) }

// MaxNoteLength is the longest reason, comment or justification, in characters.
const MaxNoteLength = 10_000

// CheckNote refuses a reason or a comment that cannot be stored. It may be empty.
func CheckNote(field, note string) error {
	switch {
	case utf8.RuneCountInString(note) > MaxNoteLength:
		return fault.InField(field, "is over the limit of %d characters", MaxNoteLength)
	case note != CleanText(note):
		return fault.InField(field, "contains NUL or invalid UTF-8")
	}
	return nil
}

// RequireNote is CheckNote for a note that has to say something.
func RequireNote(field, note string) error {
	if strings.TrimSpace(note) == "" {
		return fault.InField(field, "is required")
	}
	return CheckNote(field, note)
}

// CheckNames is CheckName for a list, which it also bounds.
func CheckNames(field string, names []string) error {
	if len(names) > maxListLength {
		return fault.InField(field, "is over the limit of %d entries", maxListLength)
	}
	for _, name := range names {
		if err := CheckName(field, name); err != nil {
			return err
		}
	}
	return nil
}
