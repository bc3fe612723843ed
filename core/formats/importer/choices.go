package importer

import (
	"strings"
	"time"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"

	"tenure/core/rules/fault"
)

// Choices are Options as they are typed, in a command, an address or a form.
type Choices struct {
	Agent     string   `json:"agent,omitempty" query:"agent" doc:"The agent of every row"`
	Map       []string `json:"map,omitempty" query:"map,explode" doc:"FIELD=COLUMN; an empty column leaves the field unmatched"`
	Set       []string `json:"set,omitempty" query:"set,explode" doc:"FIELD=VALUE, for every row"`
	Unit      []string `json:"unit,omitempty" query:"unit,explode" doc:"FIELD=UNIT, such as latency_ms=s or confidence=percent"`
	Success   []string `json:"success,omitempty" query:"success,explode" doc:"The outcomes that mean success; any other is then a failure"`
	Unscored  []string `json:"unscored,omitempty" query:"unscored,explode" doc:"The outcomes that are not scored, such as pending"`
	Zone      string   `json:"zone,omitempty" query:"zone" doc:"The zone of times that name none; the workspace's by default"`
	DateOrder string   `json:"date_order,omitempty" query:"date_order" doc:"dmy or mdy"`
	Decimal   string   `json:"decimal,omitempty" query:"decimal" doc:"point or comma"`
	Encoding  string   `json:"encoding,omitempty" query:"encoding" doc:"That of a text file, such as windows-1252; UTF-8 by default"`
	Sheet     string   `json:"sheet,omitempty" query:"sheet" doc:"The sheet of a workbook"`
	Scorer    string   `json:"scorer,omitempty" query:"scorer" doc:"The scorer that decides success in Inspect AI or Harbor"`

	KeepClashes bool `json:"keep_clashes,omitempty" query:"keep_clashes" doc:"Store a row whose id is that of other work"`
}

// Options reads the choices. zone applies if they name none.
func (c Choices) Options(zone *time.Location) (options Options, err error) {
	options = Options{Agent: c.Agent, Zone: zone, DateOrder: c.DateOrder, Decimal: c.Decimal, Sheet: c.Sheet, Scorer: c.Scorer}
	options.Success = c.Success
	options.Unscored = c.Unscored
	if c.Zone != "" {
		options.Zone, err = time.LoadLocation(c.Zone)
		if err != nil || c.Zone == "Local" {
			return options, fault.InField("zone", "must be UTC or a place such as Asia/Kolkata, not %q", excerpt(c.Zone))
		}
	}
	if c.Encoding != "" {
		if options.Encoding, err = htmlindex.Get(c.Encoding); err != nil {
			return options, fault.InField("encoding", "must be a name such as windows-1252 or shift_jis, not %q",
				excerpt(c.Encoding))
		}
		// The UTF-8 decoder would silently replace invalid bytes, and a row that has them must be refused.
		if options.Encoding == unicode.UTF8 {
			options.Encoding = nil
		}
	}
	if options.Map, err = pairs("map", "COLUMN", c.Map); err != nil {
		return options, err
	}
	if options.Unit, err = pairs("unit", "UNIT", c.Unit); err != nil {
		return options, err
	}
	options.Set, err = pairs("set", "VALUE", c.Set)
	return options, err
}

func pairs(option, meaning string, given []string) (map[string]string, error) {
	values := map[string]string{}
	for _, pair := range given {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, fault.InField(option, "must be FIELD=%s, not %q", meaning, excerpt(pair))
		}
		if _, twice := values[name]; twice {
			return nil, fault.InField(option, "names the field %s twice", excerpt(name))
		}
		values[name] = value
	}
	return values, nil
}
