package importer

import (
	"regexp"
	"slices"
	"strings"
)

// LikelyMatch is a guess at the column of a field. Only a person's choice puts it to use: the columns that are read make
// a row's id, so a guess that applied itself would store again what an earlier import holds.
type LikelyMatch struct {
	Field  string
	Column Column
}

// headed matches a whole header, so that "Cost centre" and "Cost (€)" are not taken for a cost in dollars.
func headed(words string) *regexp.Regexp { return regexp.MustCompile(`^(` + words + `)\??$`) }

const timeUnits = `(ms|s|secs?|seconds|mins?|minutes)`

// usualHeaders are in lower case, with spaces between words. A column goes to the first field that it fits.
var usualHeaders = []struct {
	field  string
	header *regexp.Regexp
	// fits, unless it is nil, must also hold of the column's values.
	fits func(*Column) bool
}{
	{"agent", headed(`(bot|chatbot|assistant)( name)?|agent name`), nil},
	{"success", headed(`resolved|solved|passed|pass|correct|succeeded|successful`), (*Column).holdsFlags},
	{"success", headed(`(final |task |qa |review )?(result|outcome|verdict)`), (*Column).holdsOutcomes},
	{
		"human_intervention_required",
		headed(`escalated|handed (over|off)|(a )?(human|person) stepped in|needed a (human|person)`),
		(*Column).holdsFlags,
	},
	{"timestamp", headed(`date|day|time|when|date ?/? ?time|(created|started)( at)?`), (*Column).holdsTimes},
	{"task_id", headed(`(ticket|task|case|issue|invoice|order)( ?#| id| no\.?| number)|ticket`), nil},
	{"task_type", headed(`category|(ticket|case|issue) type`), nil},
	{"cost_usd", headed(`(total )?(cost|spend)( ?\(?(\$|usd|cents)\)?)?`), nil},
	{
		"latency_ms",
		headed(`latency|duration|(latency|duration|(response |handle )?time|time taken)[ (]+` + timeUnits + `\)?`),
		nil,
	},
}

// LikelyMatches guesses which of the columns that feed nothing would feed the fields that have no column, in the file's
// order. It leaves out a field that the options speak of, and one that two columns fit.
func (f *File) LikelyMatches() []LikelyMatch {
	mapping := f.Mapping()
	var likely []LikelyMatch
	fitting := map[string]int{}
	for _, name := range f.PassedOver() {
		column := f.columns.byName[name]
		field := column.likelyField()
		_, mapped := f.options.Map[field]
		_, set := f.options.Set[field]
		if field != "" && mapping[field] == "" && !mapped && !set {
			likely = append(likely, LikelyMatch{Field: field, Column: *column})
			fitting[field]++
		}
	}
	return slices.DeleteFunc(likely, func(match LikelyMatch) bool { return fitting[match.Field] > 1 })
}

func (c *Column) likelyField() string {
	spaced := strings.ReplaceAll(camelHump.ReplaceAllString(c.Name, "$1 $2"), "_", " ")
	words := strings.Join(strings.Fields(strings.ToLower(spaced)), " ")
	for _, usual := range usualHeaders {
		if usual.header.MatchString(words) && (usual.fits == nil || usual.fits(c)) {
			return usual.field
		}
	}
	return ""
}

func (c *Column) holdsFlags() bool {
	return slices.ContainsFunc(c.Samples, func(text string) bool {
		flag, err := readFlag(&notation{}, cell(text))
		return err == nil && flag != nil
	})
}

// holdsOutcomes tells a team's own words for an outcome, which come again, from the agent's answers.
func (c *Column) holdsOutcomes() bool { return c.repeats || c.holdsFlags() }
