package attribution

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"tenure/core/formats/document"
	"tenure/core/formats/importer"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// Clock places the times that a file spells without a zone, and bounds them.
type Clock struct {
	Now  time.Time
	Zone *time.Location
}

var subtaskLimit = document.ListLimit{
	Key:   "subtasks",
	Items: MaxSubtasks,
	Err:   fault.New(fault.TooLarge, "the pipeline is over the limit of %d subtasks", MaxSubtasks),
}

// Parse reads one pipeline, in JSON or YAML.
func Parse(source []byte, clock Clock) (Submission, error) {
	root, err := document.Read(source, subtaskLimit)
	if err != nil {
		return Submission{}, err
	}
	return readPipeline(root, clock)
}

// ParseFile reads a pipeline, a list of them, or JSON Lines. Any fault refuses the whole file, with its line.
// A pipeline without an id gets one that is the same when the file is read again.
func ParseFile(source []byte, clock Clock) (pipelines []Submission, err error) {
	values, err := document.ReadEach(source, subtaskLimit)
	if err != nil {
		return nil, err
	}
	if len(values) == 0 {
		return nil, fault.New(fault.Invalid, "the file holds no pipelines")
	}
	repeats := map[[sha256.Size]byte]int{}
	for _, value := range values {
		pipeline, err := readPipeline(value, clock)
		if err != nil {
			return nil, err
		}
		if pipeline.ID == "" {
			digest := sha256.Sum256(value.JSON())
			repeats[digest]++
			pipeline.ID = fmt.Sprintf("%.8x-%d", digest, repeats[digest])
		}
		pipelines = append(pipelines, pipeline)
	}
	return pipelines, nil
}

func readPipeline(node document.Node, clock Clock) (pipeline Submission, err error) {
	fields := document.ReadFields(node, "a pipeline", &err,
		"subtasks", "id", "timestamp", "estimated_cost_usd", "error_amplification").Strict()
	items := fields.Member("subtasks").Items()
	if len(items) > MaxSubtasks {
		return pipeline, subtaskLimit.Err
	}
	if len(items) == 0 {
		fields.Refuse("subtasks", "must list at least one subtask")
	}
	pipeline = Submission{
		ID: optionalName(fields, "id"), Timestamp: readTimestamp(fields, clock),
		EstimatedCostUSD: amount(fields, "estimated_cost_usd"), Amplification: amount(fields, "error_amplification"),
	}
	if err != nil {
		return pipeline, err
	}
	dependencies := 0
	for i := range items {
		pipeline.Subtasks = append(pipeline.Subtasks, readSubtask(items[i], &err))
		dependencies += len(pipeline.Subtasks[i].DependsOn)
		if dependencies > MaxDependencies {
			return pipeline, fault.New(fault.TooLarge, "the pipeline is over the limit of %d dependencies", MaxDependencies)
		}
		if err != nil {
			return pipeline, err
		}
	}
	return pipeline, checkGraph(node.Line, pipeline.Subtasks)
}

func checkGraph(line int32, subtasks []Subtask) error {
	unjudged := make([]JudgedSubtask, len(subtasks))
	for i, subtask := range subtasks {
		unjudged[i].Subtask = subtask
	}
	if _, err := arrange(unjudged); err != nil {
		return document.AtLine(line, "%v", err)
	}
	return nil
}

func readTimestamp(fields document.Fields, clock Clock) time.Time {
	at, err := importer.ParseTime(fields.Text("timestamp"), clock.Zone)
	if err != nil {
		fields.Check("timestamp", err)
		return at
	}
	fields.Check("timestamp", fleet.CheckTimestamp(at, clock.Now))
	return at
}

var statuses = map[string]Status{
	"succeeded": Succeeded,
	"success":   Succeeded,
	"failed":    Failed,
	"failure":   Failed,
	"skipped":   Skipped,
}

func readSubtask(node document.Node, err *error) Subtask {
	fields := document.ReadFields(node, "a subtask", err,
		"id", "agent", "model", "task_type", "depends_on", "status", "quality", "passed_quality_gate", "error", "latency_ms",
		"cost_usd", "turns").Strict()
	subtask := Subtask{
		ID:        fields.Name("id"),
		Agent:     optionalName(fields, "agent"),
		Model:     optionalName(fields, "model"),
		TaskType:  fields.Text("task_type"),
		DependsOn: fields.Texts("depends_on"),
		Status:    statuses[document.FoldKey(fields.Text("status"))],
		Quality:   fields.Number("quality", 0, 1, "from 0 to 1"),
		Error:     fields.ErrorText("error"),
		LatencyMS: amount(fields, "latency_ms"),
		CostUSD:   amount(fields, "cost_usd"),
		Turns:     fields.Value("turns"),
		LastNode:  readLastNode(fields),
	}
	fields.Check("task_type", fleet.CheckLabel("task_type", subtask.TaskType))
	if fields.Text("passed_quality_gate") != "" {
		subtask.PassedGate = new(fields.Flag("passed_quality_gate"))
	}
	switch {
	case subtask.Status == "":
		fields.Refuse("status", "must be succeeded, failed or skipped")
	case subtask.Agent == "" && subtask.Status != Skipped:
		fields.Refuse("agent", "is required, unless the subtask was skipped")
	case len(subtask.Error)+len(subtask.Turns) > fleet.MaxEpisodeBytes:
		fields.Keep(fault.New(fault.TooLarge,
			"line %d: the subtask is over the limit of %d MiB", node.Line, fleet.MaxEpisodeBytes>>20))
	}
	return subtask
}

// readLastNode checks every turn's node types. A turn may hold anything else, and turns may be a mere count.
func readLastNode(subtask document.Fields) (last NodeType) {
	for _, turn := range subtask.Member("turns").Items() {
		last = ""
		if turn.Kind != document.Object {
			continue
		}
		for _, node := range document.ReadFields(turn, "a turn", subtask.Err, "node_types").Member("node_types").Items() {
			i := slices.IndexFunc(NodeTypes, func(known NodeType) bool {
				return document.FoldKey(string(known)) == document.FoldKey(node.Text)
			})
			if i < 0 {
				subtask.Keep(document.AtLine(node.Line,
					"node_types can only list %v, not %s", NodeTypes, document.Quoted(node.Text)))
				return ""
			}
			last = NodeTypes[i]
		}
	}
	return last
}

func optionalName(fields document.Fields, name string) string {
	if fields.Text(name) == "" {
		return ""
	}
	return fields.Name(name)
}

func amount(fields document.Fields, name string) *float64 {
	return fields.Number(name, 0, fleet.MaxAmount, fmt.Sprintf("from 0 to %g", fleet.MaxAmount))
}
