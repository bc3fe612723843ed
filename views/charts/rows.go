package charts

import (
	"time"

	"github.com/go-echarts/go-echarts/v2/charts"
	"github.com/go-echarts/go-echarts/v2/opts"

	"tenure/core/rules/fleet"
	"tenure/views/ui"
)

// Rows is a chart of named rows, along which bars and marks lie on one scale.
type Rows struct {
	// ID is unique within the page. Name says what the rows are, such as "Agent".
	ID, Title, Name string
	Labels          []string
	X               Axis
	// From and To bound the scale.
	From, To float64
	// Zone makes it a scale of time, which can be zoomed. Its values then come from Moment.
	Zone *time.Location
	// RowHeight is in pixels.
	RowHeight  int
	Bars       []Bars
	Marks      []Marks
	Thresholds []Threshold
}

// Bars are stretches that are drawn alike. Width is in pixels.
type Bars struct {
	Name  string
	Tone  ui.Tone
	Width float32
	Spans []Span
}

// Span is a stretch of one row.
type Span struct {
	Row      int
	From, To float64
}

// Shape tells one kind of mark from another, so that colour never has to.
type Shape string

// The shapes.
const (
	Circle   Shape = "circle"
	Diamond  Shape = "diamond"
	Square   Shape = "rect"
	Triangle Shape = "triangle"
)

// Marks are points that are drawn alike. Labelled writes their labels above them, where there is room.
type Marks struct {
	Name     string
	Tone     ui.Tone
	Shape    Shape
	Labelled bool
	Points   []Mark
}

// Mark is a point on one row, which leads to Href. Lift moves it off the row's line, in pixels.
type Mark struct {
	Row         int
	X           float64
	Label, Href string
	Lift        int
	// Size is in pixels. 0 is the usual one.
	Size int
}

// Moment is a time as a value on the scale.
func Moment(t time.Time) float64 { return float64(t.UnixMilli()) }

// plotted shifts a time by its zone's offset, and ECharts is told to draw UTC, so that the browser's own zone plays no part.
func (r Rows) plotted(x float64) float64 {
	if r.Zone == nil {
		return r.X.plotted(x)
	}
	_, offset := time.UnixMilli(int64(x)).In(r.Zone).Zone()
	return x + 1000*float64(offset)
}

func (r Rows) text(x float64) string {
	if r.Zone == nil {
		return r.X.text(&x)
	}
	return time.UnixMilli(int64(x)).In(r.Zone).Format("2 Jan 2006, 15:04")
}

// height is in pixels, with room for the legend, the scale and the zoom.
func (r Rows) height() int {
	height := 84 + r.RowHeight*len(r.Labels)
	if r.Zone != nil {
		height += 32
	}
	return height
}

func (r Rows) options() map[string]any {
	chart := charts.NewLine()
	scale := opts.XAxis{
		Type: "value", Min: r.plotted(r.From), Max: r.plotted(r.To),
		AxisLabel: r.X.label(), AxisLine: baseline(), SplitLine: gridLines(),
	}
	scale.AxisLabel.HideOverlap = opts.Bool(true)
	bottom := "4"
	if r.Zone != nil {
		scale.Type = "time"
		scale.AxisLabel.Formatter = "{d} {MMM}"
		if r.To-r.From < float64((4 * 24 * time.Hour).Milliseconds()) { // or several marks would read alike
			scale.AxisLabel.Formatter = "{d} {MMM} {HH}:{mm}"
		}
		bottom = "36"
	}
	const longestLabel = 18
	labels := make([]string, len(r.Labels))
	for i, label := range r.Labels {
		labels[i] = fleet.Shorten(label, longestLabel)
	}
	chart.SetGlobalOptions(
		charts.WithAnimation(false),
		charts.WithGridOpts(opts.Grid{Left: "4", Right: "24", Top: "48", Bottom: bottom, ContainLabel: opts.Bool(true)}),
		charts.WithXAxisOpts(scale),
		charts.WithYAxisOpts(opts.YAxis{
			Type: "category", Data: labels, Inverse: opts.Bool(true), AxisLine: baseline(),
			AxisLabel: &opts.AxisLabel{Show: opts.Bool(true), Color: "var(--text)", Interval: "0"},
		}),
	)
	for _, bars := range r.Bars {
		chart.AddSeries(bars.Name, nil,
			charts.WithLineChartOpts(opts.LineChart{Symbol: "none"}),
			charts.WithLineStyleOpts(opts.LineStyle{Width: bars.Width}),
			charts.WithItemStyleOpts(opts.ItemStyle{Color: toneColors[bars.Tone]}))
	}
	for _, marks := range r.Marks {
		chart.AddSeries(marks.Name, nil, marks.style()...)
	}
	chart.Validate()
	return r.complete(finish(chart.JSON(), "item"), chart.MultiSeries)
}

func (m Marks) style() []charts.SeriesOpts {
	return []charts.SeriesOpts{
		charts.WithSeriesOpts(func(s *charts.SingleSeries) {
			s.Type = "scatter"
			s.Symbol = string(m.Shape)
			s.SymbolSize = 10
		}),
		charts.WithItemStyleOpts(opts.ItemStyle{Color: toneColors[m.Tone], BorderColor: "var(--raised)", Opacity: opts.Float(1)}),
		charts.WithLabelOpts(opts.Label{Show: opts.Bool(m.Labelled), Formatter: "{b}", Position: "top", Color: "var(--text)"}),
	}
}

// rowSeries adds what go-echarts lacks: points with an address and an offset, and labels that give way to each other.
type rowSeries struct {
	charts.SingleSeries
	Data        []any           `json:"data"`
	Z           int             `json:"z"`
	LabelLayout map[string]bool `json:"labelLayout"`
	MarkLine    map[string]any  `json:"markLine,omitempty"`
}

type rowPoint struct {
	Name   string     `json:"name"`
	Value  [2]float64 `json:"value"`
	Href   string     `json:"href,omitempty"`
	Offset [2]int     `json:"symbolOffset"`
	Size   int        `json:"symbolSize,omitempty"`
}

func (r Rows) complete(options map[string]any, drawn charts.MultiSeries) map[string]any {
	var all []rowSeries
	var legend []map[string]string
	add := func(name string, icon Shape, data []any) {
		single := drawn[len(all)]
		all = append(all, rowSeries{SingleSeries: single, Data: data, Z: 3 + len(all), LabelLayout: hideOverlap})
		if len(data) > 0 {
			legend = append(legend, map[string]string{"name": name, "icon": string(icon)})
		}
	}
	for _, bars := range r.Bars {
		data := []any{}
		for _, span := range bars.Spans {
			row := float64(span.Row)
			data = append(data, [2]float64{r.plotted(span.From), row}, [2]float64{r.plotted(span.To), row}, []string{gap, gap})
		}
		add(bars.Name, "roundRect", data)
	}
	for _, marks := range r.Marks {
		data := []any{}
		for _, mark := range marks.Points {
			data = append(data, rowPoint{
				Name: mark.Label, Value: [2]float64{r.plotted(mark.X), float64(mark.Row)},
				Href: mark.Href, Offset: [2]int{0, -mark.Lift}, Size: mark.Size,
			})
		}
		add(marks.Name, marks.Shape, data)
	}
	if len(r.Thresholds) > 0 {
		all = append(all, rowSeries{SingleSeries: charts.SingleSeries{Type: "line"}, Data: []any{}, MarkLine: r.thresholdLines()})
	}
	options["series"] = all
	options["legend"] = map[string]any{
		"type": "scroll", "left": 0, "data": legend, "itemWidth": 12, "itemHeight": 10, "itemGap": 14,
		"textStyle": map[string]string{"color": textColor}, "pageTextStyle": map[string]string{"color": textColor},
		"pageIconColor": textColor,
	}
	options["tooltip"].(map[string]any)["formatter"] = "{b}"
	if r.Zone != nil {
		options["useUTC"] = true
		options["dataZoom"] = []map[string]any{{
			"type": "slider", "filterMode": "none", "height": 16, "bottom": 8, "showDetail": false, "showDataShadow": false,
			"brushSelect": false, "borderColor": gridColor, "fillerColor": "var(--accent-soft)",
		}}
	}
	return options
}

func (r Rows) thresholdLines() map[string]any {
	lines := make([]map[string]any, len(r.Thresholds))
	for i, threshold := range r.Thresholds {
		lines[i] = map[string]any{"name": threshold.Label, "xAxis": r.plotted(threshold.Value)}
	}
	return map[string]any{
		"data": lines, "symbol": "none", "silent": true,
		"label":     map[string]any{"formatter": "{b}", "position": "start", "color": textColor, "fontSize": 11},
		"lineStyle": map[string]any{"color": textColor, "type": "dashed"},
	}
}
