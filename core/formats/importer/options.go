package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/encoding"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// Options say how to read a file. The zero value suits one that uses an episode's own field names.
type Options struct {
	// Agent names the agent of every row.
	Agent string
	// Map gives a field its column or JSON key, with dots for nested keys. An empty column leaves the field unmatched.
	Map map[string]string
	// Set gives a field one value in every row, written as in a cell.
	Set map[string]string
	// Unit gives a field the unit of its column, from UnitsOf.
	Unit map[string]string
	// Success lists the values of the outcome's column that mean success, in any letter case. Any other is then a failure.
	// Empty goes by words such as yes and failed.
	Success []string
	// Unscored lists the values of that column that are neither a success nor a failure, and read as an empty cell does.
	Unscored []string
	// Zone is that of times that name none. Nil is UTC.
	Zone *time.Location
	// DateOrder is DayFirst, MonthFirst, or empty to go by the file.
	DateOrder string
	// Decimal is DecimalPoint, DecimalComma, or empty to go by the file.
	Decimal string
	// Encoding is that of a text file without a byte-order mark. Nil is UTF-8.
	Encoding encoding.Encoding
	// Sheet names the sheet of a workbook. Empty takes the only one that holds episodes.
	Sheet string
	// Scorer names the one that decides success in an Inspect AI log, or the reward that does in Harbor. Empty takes the first.
	Scorer string
	// MaxUnpacked, unless it is 0, bounds the bytes that an archive unpacks to more tightly than its format does.
	MaxUnpacked uint64
	// Now bounds timestamps. Zero is the present.
	Now time.Time
}

// checked returns a copy with its defaults filled in, each field under its own name, and Agent moved into Set.
func (o Options) checked() (Options, error) {
	o.Zone = cmp.Or(o.Zone, time.UTC)
	o.Now = cmp.Or(o.Now, time.Now())
	o.DateOrder = strings.ToLower(o.DateOrder)
	o.Decimal = strings.ToLower(o.Decimal)
	o.Success = asOutcomeValues(o.Success)
	o.Unscored = asOutcomeValues(o.Unscored)
	if slices.Contains(o.Success, "") {
		return o, fault.InField("success", "cannot be empty: a row without an outcome is unscored")
	}
	for _, text := range o.Unscored {
		if ContainsFold(o.Success, text) {
			return o, fault.New(fault.Invalid, "the outcome %q cannot both mean success and be left unscored", text)
		}
	}
	var err error
	if o.Map, err = byField("map", o.Map); err != nil {
		return o, err
	}
	if o.Set, err = byField("set", o.Set); err != nil {
		return o, err
	}
	if o.Unit, err = byField("unit", o.Unit); err != nil {
		return o, err
	}
	if err := checkUnits(o.Unit); err != nil {
		return o, err
	}
	if agent := strings.TrimSpace(o.Agent); agent != "" {
		o.Set["agent"] = agent
	}
	switch _, setsID := o.Set["id"]; {
	case setsID:
		return o, fault.InField("set", "id cannot be set: every row after the first would be a duplicate")
	case !slices.Contains([]string{"", DayFirst, MonthFirst}, o.DateOrder):
		return o, fault.InField("date_order", "must be dmy or mdy, not %q", excerpt(o.DateOrder))
	case !slices.Contains([]string{"", DecimalPoint, DecimalComma}, o.Decimal):
		return o, fault.InField("decimal", "must be point or comma, not %q", excerpt(o.Decimal))
	}
	return o, nil
}

func byField(option string, given map[string]string) (map[string]string, error) {
	named := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		f := fieldsByFold[fold(name)]
		if f == nil {
			return nil, fault.InField(option, "%q is not a field of an episode; the nearest is %s",
				excerpt(name), nearest(name, fieldNames))
		}
		if _, twice := named[f.name]; twice {
			return nil, fault.InField(option, "names the field %s twice", f.name)
		}
		named[f.name] = given[name]
	}
	return named, nil
}

// assumeSeconds reads latency from a column of seconds, unless the options say otherwise.
func (o Options) assumeSeconds(column string) {
	if _, mapped := o.Map["latency_ms"]; !mapped {
		o.Map["latency_ms"] = column
	}
	if fold(o.Map["latency_ms"]) == column {
		o.Unit["latency_ms"] = cmp.Or(o.Unit["latency_ms"], "s")
	}
}

func (o Options) mappedColumns() map[string]bool {
	columns := map[string]bool{}
	for _, column := range o.Map {
		outer, _, _ := strings.Cut(column, ".")
		columns[fold(column)] = true
		columns[fold(outer)] = true
	}
	delete(columns, "")
	return columns
}

func (o Options) notation() notation {
	return notation{zone: o.Zone, dateOrder: o.DateOrder, dateOrderGiven: o.DateOrder != "", decimal: o.Decimal}
}

// constants returns the report that every row starts from.
func (o Options) constants() (report, error) {
	var constants report
	n := o.notation()
	for _, f := range fields {
		if text, ok := o.Set[f.name]; ok && text != "" {
			if err := f.fill(&n, cell(text), &constants); err != nil {
				return constants, err
			}
			constants.Sources.Set(f.name, fleet.FromConstant)
		}
	}
	trial := constants
	if _, named := o.Set["agent"]; !named {
		trial.Agent = "from the file"
	}
	return constants, trial.Validate(o.Now)
}
