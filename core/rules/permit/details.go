package permit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
)

const (
	// MaxDetailsBytes bounds the details of a call.
	MaxDetailsBytes = 8 << 20
	// MaxDetailsTokens bounds their keys, values and brackets, since two bytes can take a hundred once decoded.
	MaxDetailsTokens = 200_000
	// maxShownBytes is about what a reviewer can be asked to read.
	maxShownBytes = 64 << 10
	// summaryLength is in characters, for a row of a list.
	summaryLength = 200
)

// CheckTokens refuses details, or a request that holds them, with too many values to decode. It takes no memory itself.
func CheckTokens(text []byte) error {
	if len(text) <= MaxDetailsTokens {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for range MaxDetailsTokens + 1 {
		_, err := decoder.ReadToken()
		if err != nil {
			return nil //nolint:nilerr // the text has ended, or has a fault for its reader to name
		}
	}
	return fault.New(fault.TooLarge, "details is over the limit of %d keys, values and brackets", MaxDetailsTokens)
}

// decode keeps the digits of numbers. It gives nil for no details.
func decode(details json.RawMessage) any {
	decoder := json.NewDecoder(bytes.NewReader(details))
	decoder.UseNumber()
	var value any
	_ = decoder.Decode(&value) // Request.Validate has refused what is not JSON
	return value
}

// encode writes a decoded value as people read it, with "&&" as it is.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return bytes.TrimSpace(out.Bytes())
}

// Shown is a call's details as reviewers see them, and as they are stored.
type Shown struct {
	Details json.RawMessage `json:"details" doc:"With keys and passwords masked"`
	Masked  bool            `json:"masked,omitempty" doc:"A key or a password is hidden"`
	Erased  bool            `json:"erased,omitempty" doc:"An admin has erased them"`
	// WholeBytes is 0 where nothing is left out.
	WholeBytes int `json:"whole_bytes,omitempty" doc:"The size of details that are shown only in part"`
}

// IsWhole reports whether the details are just as the agent sent them.
func (s Shown) IsWhole() bool { return !s.Masked && !s.Erased && s.WholeBytes == 0 }

// Show masks the details, and cuts their longest texts and lists until a reviewer can read them.
func Show(details json.RawMessage) Shown {
	var masker secrets.Masker
	masked := masker.Value("", decode(details))
	shown := Shown{Details: encode(masked), Masked: masker.Found()}
	for limit := maxShownBytes / 2; len(shown.Details) > maxShownBytes; limit /= 2 {
		shown.Details = encode(cutValue(masked, limit))
		shown.WholeBytes = len(details)
	}
	return shown
}

// cutValue keeps at most limit characters of each text, and items of each list or object. It says what it left out.
func cutValue(value any, limit int) any {
	switch value := value.(type) {
	case string:
		return cutText(value, limit)
	case json.Number:
		if len(value) > summaryLength {
			return cutText(value.String(), limit)
		}
	case []any:
		items := make([]any, min(len(value), limit))
		for i := range items {
			items[i] = cutValue(value[i], limit)
		}
		if len(value) > limit {
			items = append(items, fmt.Sprintf("[%d more items not shown]", len(value)-limit))
		}
		return items
	case map[string]any:
		members := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(value))[:min(len(value), limit)] {
			members[cutText(name, limit)] = cutValue(value[name], limit)
		}
		if len(value) > len(members) {
			members["…"] = fmt.Sprintf("[%d more fields not shown]", len(value)-len(members))
		}
		return members
	}
	return value
}

// cutText keeps both ends of a text, since what is added to a file or a command tends to come last.
func cutText(text string, limit int) string {
	if utf8.RuneCountInString(text) <= max(limit, summaryLength) {
		return text
	}
	runes := []rune(text)
	half := max(limit, summaryLength) / 2
	return fmt.Sprintf("%s[… %d characters not shown …]%s",
		string(runes[:half]), len(runes)-2*half, string(runes[len(runes)-half:]))
}

// Argument is one field of a call's details, as a reviewer reads it.
type Argument struct{ Name, Text string }

// Arguments lists the fields of stored details, the long ones last, with a text as itself and anything else as JSON.
// It masks them, since an earlier release stored them as they came.
func Arguments(details json.RawMessage) []Argument {
	value := new(secrets.Masker).Value("", decode(details))
	members, isObject := value.(map[string]any)
	if !isObject && value != nil {
		members = map[string]any{"details": value}
	}
	var arguments []Argument
	for _, name := range slices.Sorted(maps.Keys(members)) {
		text, isText := members[name].(string)
		if !isText || text == "" {
			var indented bytes.Buffer
			_ = json.Indent(&indented, encode(members[name]), "", "  ") // it has just been encoded
			text = indented.String()
		}
		arguments = append(arguments, Argument{Name: reveal(name), Text: reveal(text)})
	}
	isLong := func(argument Argument) int { return min(len(argument.Text)/summaryLength, 1) }
	slices.SortStableFunc(arguments, func(a, b Argument) int { return isLong(a) - isLong(b) })
	return arguments
}

// unseen are the characters that show as nothing, or that reorder those around them.
var unseen = regexp.MustCompile(`[\p{Cf}\x00-\x08\x0b-\x1f\x7f]`)

// reveal spells those out, so that a reviewer reads what the tool would get.
func reveal(text string) string {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	return unseen.ReplaceAllStringFunc(text, func(found string) string { return strings.Trim(strconv.QuoteToASCII(found), `"`) })
}

// Summarise puts a call's details on one line, masked, such as "amount: 5, order: A-17".
func Summarise(details json.RawMessage) string {
	value := decode(details)
	members, isObject := value.(map[string]any)
	if !isObject {
		return summariseValue("", value, summaryLength)
	}

	// Each field gets an equal share of what the shorter ones leave, so that a file's content does not hide its path.
	names := slices.Sorted(maps.Keys(members))
	names = names[:min(len(names), 12)]
	texts := map[string]string{}
	for _, name := range names {
		texts[name] = Excerpt(name, 40) + ": " + summariseValue(name, members[name], summaryLength)
	}
	room := summaryLength
	byLength := slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return len(texts[a]) - len(texts[b]) })
	for i, name := range byLength {
		texts[name] = fleet.Shorten(texts[name], max(room/(len(names)-i), 16))
		room -= utf8.RuneCountInString(texts[name])
	}
	var fields []string
	for _, name := range names {
		fields = append(fields, texts[name])
	}
	if len(members) > len(names) {
		fields = append(fields, "…")
	}
	return strings.Join(fields, ", ")
}

func summariseValue(name string, value any, limit int) string {
	if value == nil && name == "" {
		return ""
	}
	if text, isText := value.(string); isText && !secrets.IsSecretName(name) {
		return cmp.Or(Excerpt(text, limit), `""`)
	}
	masked := new(secrets.Masker).Value(name, value)
	if text, isText := masked.(string); isText {
		return text
	}
	return Excerpt(string(encode(cutValue(masked, 20))), limit)
}

// Excerpt is the start of a text on one line, masked and fit to be stored.
func Excerpt(text string, limit int) string {
	text = secrets.Mask(secrets.Clip(text, limit+500)) // with room for the spaces and secrets that go
	isSpace := func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}
	text = strings.ReplaceAll(strings.TrimSpace(text), "\n", " ⏎ ") // a shell starts a new command there
	return fleet.Shorten(strings.Join(strings.FieldsFunc(text, isSpace), " "), limit)
}
