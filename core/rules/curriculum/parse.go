package curriculum

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tenure/core/formats/document"
	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/routing"
)

// Limits on a curriculum. A task is bounded as a note is.
const (
	MaxFileBytes  = 8 << 20
	MaxTaskLength = fleet.MaxNoteLength
	maxSteps      = 100
	maxListed     = 100
)

// Parse reads a hand-written curriculum. passScore is that of a step whose rubric gives none.
// Its errors are faults that give the line and the cause.
func Parse(source []byte, passScore float64) (content Content, err error) {
	if len(source) > MaxFileBytes {
		return content, fault.New(fault.TooLarge, "a curriculum is limited to %d MiB", MaxFileBytes>>20)
	}
	root, err := document.Read(source)
	if err != nil {
		return content, err
	}
	f := document.ReadFields(root, "a curriculum", &err,
		"domain", "description", "version", "prerequisites", "gate_steps").Strict()
	content = Content{
		Domain:        f.Name("domain"),
		Description:   note(f, "description"),
		Version:       f.Text("version"),
		Prerequisites: notes(f, "prerequisites"),
	}
	f.Check("version", fleet.CheckLabel("version", content.Version))
	f.Check("prerequisites", fleet.CheckNames("prerequisites", content.Prerequisites))
	items := f.Member("gate_steps").Items()
	if len(items) == 0 || len(items) > maxSteps {
		f.Refuse("gate_steps", fmt.Sprintf("must list from 1 to %d steps", maxSteps))
	}
	if err != nil {
		return content, err
	}
	before := 0.0 // the score that the previous step requires
	for _, item := range items {
		step := readStep(item, before, passScore, &err)
		if err != nil {
			return content, err
		}
		content.Steps = append(content.Steps, step)
		before = step.ScoreRequired
	}
	return content, nil
}

func readStep(item document.Node, gateBefore, passScore float64, err *error) Step {
	f := document.ReadFields(item, "a step", err,
		"score_required", "description", "difficulty", "task_count", "tasks", "evaluation_rubric").Strict()
	rubric := document.ReadFields(f.Member("evaluation_rubric"), "evaluation_rubric", err, "task_score", "conditions").Strict()
	step := Step{
		ScoreRequired: score(f, "score_required", gateBefore),
		Description:   note(f, "description"),
		Difficulty:    strings.ToLower(f.Text("difficulty")),
		Tasks:         notes(f, "tasks"),
		Rubric:        Rubric{TaskScore: score(rubric, "task_score", passScore), Conditions: notes(rubric, "conditions")},
	}
	step.TaskCount = cmp.Or(f.Whole("task_count", maxListed), len(step.Tasks))
	switch {
	case step.ScoreRequired < gateBefore:
		f.Refuse("score_required", fmt.Sprintf("cannot be under the %g of the step before", gateBefore))
	case step.Difficulty != "" && !slices.Contains(routing.Difficulties, routing.Difficulty(step.Difficulty)):
		f.Refuse("difficulty", "must be easy, medium, hard or blocker, not "+document.Quoted(step.Difficulty))
	case len(step.Tasks) == 0:
		f.Refuse("tasks", "must list at least one prompt")
	case step.TaskCount > len(step.Tasks):
		f.Refuse("task_count", fmt.Sprintf("is %d, but the step lists only %d", step.TaskCount, len(step.Tasks)))
	}
	return step
}

// score refuses a fraction, which is far more likely to be a share than so low a score.
func score(f document.Fields, name string, byDefault float64) float64 {
	value := *cmp.Or(f.Number(name, 0, 100, "from 0 to 100"), &byDefault)
	if value > 0 && value < 1 {
		f.Refuse(name, fmt.Sprintf("runs from 0 to 100; for %g of the whole, write %.4g", value, 100*value))
	}
	return value
}

func note(f document.Fields, name string) string {
	text := f.Text(name)
	f.Check(name, fleet.CheckNote(name, text))
	return text
}

// notes reads a list of texts, and blames a bad one at its own line.
func notes(f document.Fields, name string) []string {
	items := f.Member(name).Items()
	texts := []string{}
	if len(items) > maxListed {
		f.Refuse(name, fmt.Sprintf("is over the limit of %d entries", maxListed))
		return texts
	}
	for _, item := range items {
		text := strings.TrimSpace(item.Text)
		switch {
		case item.Kind >= document.List:
			f.Keep(
				document.AtLine(item.Line, "each entry of %s must be a text; put one that holds a colon or a bracket in quotes",
					name),
			)
		case text == "":
			f.Keep(document.AtLine(item.Line, "an entry of %s is empty", name))
		case fleet.CheckNote(name, text) != nil:
			f.Keep(document.AtLine(item.Line, "an entry of %s is over the limit of %d characters", name, MaxTaskLength))
		}
		texts = append(texts, text)
	}
	return texts
}
