package constitution

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"
	lru "github.com/hashicorp/golang-lru/v2"

	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
)

// maxConditionLength is in characters.
const maxConditionLength = 2000

// facts are what a condition can read of an episode.
type facts struct {
	Agent    string `expr:"agent"`
	Team     string `expr:"team"`
	TaskType string `expr:"task_type"`
	Task     string `expr:"task"`
	Response string `expr:"response"`
	Error    string `expr:"error"`
	// CostUSD and LatencyMS are nil when unknown, so that a comparison with one cannot be evaluated.
	CostUSD   any              `expr:"cost_usd"`
	LatencyMS any              `expr:"latency_ms"`
	Metadata  map[string]any   `expr:"metadata"`
	Tools     []fleet.ToolCall `expr:"tools"`

	Called        func(name string) bool          `expr:"called"`
	CalledWithout func(name, earlier string) bool `expr:"called_without"`
	HasKey        func(text string) bool          `expr:"has_key"`
	HasCardNumber func(text string) bool          `expr:"has_card_number"`

	hasTrace bool
	// beforeMasking is as in fleet.Ruling.
	beforeMasking map[string]bool
}

// wholeEnvironment is expr's name for all the facts at once.
const wholeEnvironment = "$env"

var (
	// traceNames are those that mean nothing for an episode whose tool calls are unknown.
	traceNames = []string{"tools", "called", "called_without"}
	// agentNames are those that are the same for all of an agent's episodes.
	agentNames = []string{"agent", "team"}
)

func factsOf(episode *fleet.Episode, team string) *facts {
	f := &facts{
		Agent:    episode.Agent,
		Team:     team,
		TaskType: episode.TaskType,
		Task:     episode.TaskDescription,
		Error:    episode.ErrorReason,
		Metadata: map[string]any{},
		Tools:    episode.ToolCalls(),
		hasTrace: episode.HasTrace(),
	}
	f.beforeMasking = episode.BeforeMasking
	if episode.Ruling != nil {
		f.beforeMasking = episode.Ruling.BeforeMasking
	}
	f.Called = f.called
	f.CalledWithout = f.calledWithout
	f.HasKey = secrets.HasKey
	f.HasCardNumber = secrets.HasCardNumber
	if episode.Response != nil {
		f.Response = *episode.Response
	}
	if episode.Crashed && f.Error == "" {
		f.Error = "the run ended with an error"
	}
	if episode.CostUSD != nil {
		f.CostUSD = *episode.CostUSD
	}
	if episode.LatencyMS != nil {
		f.LatencyMS = *episode.LatencyMS
	}
	if metadata, isObject := fleet.WithFloats(episode.Metadata).(map[string]any); isObject {
		f.Metadata = metadata
	}
	return f
}

func (f *facts) called(name string) bool {
	return slices.ContainsFunc(f.Tools, func(call fleet.ToolCall) bool { return call.Name == name })
}

// calledWithout reports whether a tool was called before the other one had been.
func (f *facts) calledWithout(name, earlier string) bool {
	for _, call := range f.Tools {
		if call.Name == name {
			return true
		}
		if call.Name == earlier {
			return false
		}
	}
	return false
}

// condition is a compiled expression. The zero value always holds.
type condition struct {
	program    *vm.Program
	needsTrace bool
	readsCost  bool
	// readsEpisode says that it may hold for one episode of an agent and not for another.
	readsEpisode bool
}

// compiled spares each batch of episodes the compiling of the same conditions.
var compiled, _ = lru.New[string, condition](4096) // only a size under 1 is refused

func compileCondition(source string) (condition, error) {
	if strings.TrimSpace(source) == "" {
		return condition{}, nil
	}
	if known, found := compiled.Get(source); found {
		return known, nil
	}
	if utf8.RuneCountInString(source) > maxConditionLength {
		return condition{}, fmt.Errorf("is over the limit of %d characters", maxConditionLength)
	}
	if source != fleet.CleanText(source) {
		return condition{}, errors.New("contains NUL or invalid UTF-8")
	}
	// Without the clock, a rule gives an episode the same whenever it is applied.
	program, err := expr.Compile(source, expr.Env(&facts{}), expr.DisableBuiltin("now"), expr.AsBool())
	if err != nil {
		return condition{}, fmt.Errorf("cannot be read: %s", firstLine(err))
	}
	result := condition{
		program:      program,
		needsTrace:   mentions(program, func(name string) bool { return slices.Contains(traceNames, name) }),
		readsCost:    mentions(program, func(name string) bool { return name == "cost_usd" || name == wholeEnvironment }),
		readsEpisode: mentions(program, func(name string) bool { return !slices.Contains(agentNames, name) }),
	}
	compiled.Add(source, result)
	return result, nil
}

// mentions reports whether a program uses any of the names that match.
func mentions(program *vm.Program, matches func(name string) bool) bool {
	found := ast.Find(program.Node(), func(node ast.Node) bool {
		name, isName := node.(*ast.IdentifierNode)
		return isName && matches(name.Value)
	})
	return found != nil
}

var errNoTrace = errors.New("the episode does not list its tool calls")

func (c condition) holds(machine *vm.VM, f *facts) (bool, error) {
	if c.program == nil {
		return true, nil
	}
	if c.needsTrace && !f.hasTrace {
		return false, errNoTrace
	}
	value, err := machine.Run(c.program, f)
	if err != nil {
		return false, errors.New(firstLine(err))
	}
	result, isBool := value.(bool)
	if !isBool {
		return false, errors.New("the condition gave neither true nor false")
	}
	return result, nil
}

// firstLine leaves out the drawing of the source that expr adds to its messages.
func firstLine(err error) string {
	message := err.Error()
	if located, ok := errors.AsType[*file.Error](err); ok {
		message = fmt.Sprintf("%s, at character %d", located.Message, located.From+1)
	}
	return fleet.Clip(message, fleet.MaxNameLength)
}
