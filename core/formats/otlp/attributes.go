package otlp

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// attributes reads the first of several names that has a value.
type attributes struct{ pcommon.Map }

var noAttributes = attributes{pcommon.NewMap()}

func (a attributes) first(names []string) (name, text string) {
	for _, name := range names {
		if value, found := a.Get(name); found {
			if text := value.AsString(); text != "" {
				return name, text
			}
		}
	}
	return "", ""
}

func (a attributes) text(names ...string) string {
	_, text := a.first(names)
	return text
}

func (a attributes) label(names ...string) string {
	return fleet.Clip(a.text(names...), fleet.MaxNameLength)
}

// number also reads digits that were sent as text.
func (a attributes) number(names ...string) (name string, value *float64, err error) {
	name, text := a.first(names)
	if name == "" {
		return "", nil, nil
	}
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return name, nil, fault.InField(name, "must be a number, not %q", fleet.Clip(text, 40))
	}
	return name, &number, nil
}

func (a attributes) amount(names ...string) (*float64, error) {
	name, value, err := a.number(names...)
	if err != nil {
		return nil, err
	}
	return value, fleet.CheckAmount(name, value)
}

func number(value float64) json.Number { return json.Number(strconv.FormatFloat(value, 'f', -1, 64)) }

// jsonValue converts an attribute to what a JSON parser would give, and adds its bytes to size.
func jsonValue(value pcommon.Value, size *int) any {
	*size += 8
	switch value.Type() {
	case pcommon.ValueTypeEmpty:
		return nil
	case pcommon.ValueTypeBool:
		return value.Bool()
	case pcommon.ValueTypeInt:
		return json.Number(value.AsString())
	case pcommon.ValueTypeDouble:
		text := strconv.FormatFloat(value.Double(), 'g', -1, 64)
		if math.IsNaN(value.Double()) || math.IsInf(value.Double(), 0) {
			return text
		}
		return json.Number(text)
	case pcommon.ValueTypeSlice:
		items := make([]any, value.Slice().Len())
		for i, item := range value.Slice().All() {
			items[i] = jsonValue(item, size)
		}
		return items
	case pcommon.ValueTypeMap:
		object := map[string]any{}
		for key, item := range value.Map().All() {
			*size += len(key)
			object[fleet.CleanText(key)] = jsonValue(item, size)
		}
		return object
	default:
		text := fleet.CleanText(value.AsString())
		*size += len(text)
		return text
	}
}
