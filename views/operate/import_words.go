package operate

import (
	"regexp"
	"strings"

	"tenure/core/formats/importer"
	"tenure/views/ui"
)

// fieldLabels name the fields whose own names are not people's words.
var fieldLabels = map[string]string{
	"human_intervention_required":     "A person stepped in",
	"constitutional_compliance_score": "Compliance",
	"constitutional_violations":       "Rules broken",
	"id":                              "Id",
	"timestamp":                       "Time",
	"task_id":                         "Task id",
	"task_description":                "What it was asked",
	"infrastructure_error":            "Outage",
	"cost_usd":                        "Cost",
	"latency_ms":                      "Latency",
	"actions_taken":                   "Tool calls",
}

func fieldLabel(name string) string {
	if label, named := fieldLabels[name]; named {
		return label
	}
	return ui.Words(name)
}

// commandAdvice turns the importer's advice for the command into advice for a page.
var commandAdvice = strings.NewReplacer(
	"give the name with --agent NAME", "type one name for every row",
	"its column with --map agent=COLUMN", "choose its column",
	"with --decimal point or --decimal comma", "in the preview",
	"store it with --keep-clashes", "choose to store it in the preview",
	", or leave it out with --map id=", ", or leave it out",
)

var commandOption = regexp.MustCompile(`,? with --(map|unit|success|sheet|scorer|encoding|date-order) [\w=|]+( or --[\w-]+ \w+)?`)

// fieldMention finds a field's name where a message speaks of the field, and not of a column or a value.
var fieldMention = regexp.MustCompile(`(match it to|could both be) (\w+)`)

// forPage is a message of the importer without the command's options, and with a field's label for its name.
func forPage(message string) string {
	message = commandOption.ReplaceAllString(commandAdvice.Replace(message), "")
	message = fieldMention.ReplaceAllStringFunc(message, func(mention string) string {
		parts := fieldMention.FindStringSubmatch(mention)
		return parts[1] + " " + fieldLabel(parts[2])
	})
	name, rest, _ := strings.Cut(message, ": ")
	if label, named := fieldLabels[name]; named {
		return label + ": " + rest
	}
	return message
}

// askedChoices gives the choice of the form that each of the command's options stands for.
var askedChoices = [][2]string{
	{"--agent", "agent"}, {"--sheet", "sheet"}, {"--scorer", "scorer"}, {"--encoding", "encoding"},
	{"--date-order", "date_order"}, {"--decimal", "decimal"}, {"--keep-clashes", "keep_clashes"},
}

// askedFor lists the choices that some messages ask for, so that each can stand beside its message.
func askedFor(messages []string) map[string]bool {
	all := strings.Join(messages, "\n")
	asked := map[string]bool{}
	for _, choice := range askedChoices {
		asked[choice[1]] = strings.Contains(all, choice[0])
	}
	for _, field := range importer.Fields() {
		asked["unit."+field.Name] = strings.Contains(all, "--unit "+field.Name+"=")
	}
	return asked
}

var encodings = []ui.Option{
	{Label: "UTF-8"},
	{Value: "windows-1252", Label: "Western European (Excel's plain CSV)"},
	{Value: "windows-1250", Label: "Central European"},
	{Value: "windows-1251", Label: "Cyrillic"},
	{Value: "windows-1253", Label: "Greek"},
	{Value: "windows-1254", Label: "Turkish"},
	{Value: "windows-1255", Label: "Hebrew"},
	{Value: "windows-1256", Label: "Arabic"},
	{Value: "windows-1257", Label: "Baltic"},
	{Value: "windows-1258", Label: "Vietnamese"},
	{Value: "windows-874", Label: "Thai"},
	{Value: "shift_jis", Label: "Japanese (Shift JIS)"},
	{Value: "gb18030", Label: "Simplified Chinese"},
	{Value: "big5", Label: "Traditional Chinese"},
	{Value: "euc-kr", Label: "Korean"},
	{Value: "macintosh", Label: "Mac Roman"},
	{Value: "utf-16le", Label: "UTF-16 without a mark"},
}
