package importer

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
	"tenure/core/rules/secrets"
)

// A result file is one JSON object: some facts about a run, and a list of samples. A sample can be far larger
// than an episode, so it is read key by key. None is refused for its size, since failures tend to be the largest.

const (
	// keptLevels leaves room for an episode's own nesting around a part of a sample.
	keptLevels = fleet.MaxNesting - 4
	// keptText bounds each text of a sample, in characters, and keptJSON each list or object, in bytes.
	keptText = 100_000
	keptJSON = 1 << 20
)

type object = map[string]any

// resultLayout recognises the result files of other tools by the facts at their start.
func resultLayout(head []byte, options Options) (found layout, ok bool, err error) {
	s := newScanner(bytes.NewReader(head))
	facts := object{}
	s.gather(facts, true)
	switch {
	case lookup(facts, "eval.task") != nil && lookup(facts, "eval.model") != nil:
		found, err = inspectLayout(facts, options.Scorer)
	case lookup(facts, "info.agent_info") != nil && lookup(facts, "info.environment_info") != nil:
		found = tau2Layout(facts, head)
	case isPromptfoo(facts):
		found, err = promptfooLayout(facts)
	default:
		return found, false, nil
	}
	return found, true, err
}

// gather reads the next object, and keeps in facts the keys that tell the tools apart. Of a list of results it keeps
// only the first, under "first".
func (s *scanner) gather(facts object, outermost bool) {
	for range s.items('{', '}') {
		switch key := s.key(); {
		case key == "results" && s.peek() == '{' && outermost:
			inner := object{}
			s.gather(inner, false)
			facts[key] = inner
		case key == "results" && s.peek() == '[':
			for range s.items('[', ']') {
				if facts["first"] == nil && s.peek() == '{' {
					facts["first"] = s.pick("prompt", "vars", "success", "agent", "namedScores", "response")
				} else {
					s.value()
				}
			}
		case slices.Contains([]string{"version", "status", "timestamp", "eval", "info", "scores", "prompts"}, key):
			facts[key] = s.part()
		default:
			s.value()
		}
	}
}

// part reads the next value. It is nil if it is too large or too deep to keep.
func (s *scanner) part() any {
	line := s.line
	s.value()
	if s.err != nil || len(s.raw) > fleet.MaxEpisodeBytes {
		return nil
	}
	value, err := parseJSON(s.raw, keptLevels)
	if err != nil && !errors.Is(err, errTooDeep) {
		s.err = atLine(line, "the value %v", err)
	}
	return value
}

// pick reads the object that comes next, and keeps only some of its keys.
// One that it has but cannot keep is listed under leftOut.
func (s *scanner) pick(keys ...string) object {
	picked := object{}
	for range s.items('{', '}') {
		key := s.key()
		if !slices.Contains(keys, key) {
			s.value()
			continue
		}
		picked[key] = s.part()
		if picked[key] == nil && string(s.raw) != "null" {
			leaveOut(picked, key)
		}
	}
	return picked
}

const leftOut = "left_out"

func leaveOut(from object, key string) {
	if listed := listAt(from, leftOut); !slices.Contains(listed, any(key)) {
		from[leftOut] = append(listed, key)
	}
}

// sampleList says where a result file keeps its samples, and how one becomes an episode.
type sampleList struct {
	path    []string
	keys    []string
	episode func(sample object) (object, error)
	// refine adds what must not change a row's id. It may be nil.
	refine func(rec *record)
	// beside reads or passes the value of any other key. It may be nil.
	beside func(s *scanner, key string)
}

func (l sampleList) records(r io.Reader) records {
	return func(yield func(record, error) bool) {
		s := newScanner(r)
		if l.walk(s, l.path, yield) && s.peek() != endOfInput {
			s.fail("the end of the file")
		}
		if s.err != nil && !errors.Is(s.err, errStopped) {
			yield(record{}, s.err)
		}
	}
}

var errStopped = errors.New("importer: no more rows are wanted")

// walk follows the keys of path down to the list of samples, and yields each. It reports whether it reached the end of
// the value.
func (l sampleList) walk(s *scanner, path []string, yield func(record, error) bool) bool {
	if len(path) == 0 {
		for range s.items('[', ']') {
			rec := l.next(s)
			if s.err != nil {
				return false
			}
			if !yield(rec, nil) {
				s.err = errStopped // which also ends the loops over the enclosing objects
				return false
			}
		}
		return s.err == nil
	}
	for range s.items('{', '}') {
		switch key := s.key(); {
		case key == path[0] && s.peek() != 'n': // not null
			l.walk(s, path[1:], yield)
		case l.beside != nil:
			l.beside(s, key)
		default:
			s.value()
		}
	}
	return s.err == nil
}

func (l sampleList) next(s *scanner) record {
	s.peek()
	rec := record{line: s.line}
	before := s.passed
	sample := s.pick(l.keys...)
	rec.bytes = s.passed - before
	if s.err != nil {
		return rec
	}
	rec.sample = sample
	rec.values, s.err = l.episode(sample)
	if s.err != nil {
		return rec
	}
	fit(rec.values, listAt(sample, leftOut))
	if l.refine != nil {
		l.refine(&rec)
	}
	return rec
}

// fit shortens or drops the largest parts of an episode to bring it under the limit on its size, and lists them in its
// metadata.
func fit(episode object, omitted []any) {
	notes := object{leftOut: omitted}
	for _, name := range []string{"task_description", "response", "error_reason"} {
		if text, _ := episode[name].(string); len(text) > keptText && fleet.Shorten(text, keptText) != text {
			episode[name] = secrets.Clip(text, keptText)
			leaveOut(notes, "the end of "+name)
		}
	}
	if len(asSent(episode["actions_taken"])) > keptJSON {
		episode["actions_taken"] = nil
		leaveOut(notes, "actions_taken")
	}
	metadata, _ := episode["metadata"].(object)
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		if len(asSent(metadata[name])) > keptJSON/8 {
			metadata[name] = nil
			leaveOut(notes, "metadata."+name)
		}
	}
	if len(listAt(notes, leftOut)) > 0 {
		metadata[leftOut] = notes[leftOut]
	}
	for _, values := range []object{metadata, episode} {
		maps.DeleteFunc(values, func(_ string, value any) bool { return value == nil || value == "" })
	}
}

func asSent(value any) []byte {
	encoded, _ := json.Marshal(value) // what was parsed always encodes
	return encoded
}

// grade gives an episode its score from 0 to 1. Only a full score is a success.
func grade(episode object, score float64) {
	episode["score"] = number(min(score, 1))
	episode["success"] = math.Abs(score-1) <= rewardTolerance
}

// fail makes a failure of a sample that errored. To leave it unscored, or call it an outage, would raise the success rate.
func fail(episode object, reason string) {
	grade(episode, 0)
	episode["error_reason"] = reason
}

// choiceNeeded is a fault that an option mends, so that the file can still be previewed.
type choiceNeeded struct{ error }

func (c choiceNeeded) Unwrap() error { return c.error }

func checkVersion(format Format, version any, known ...string) error {
	if version == nil || slices.Contains(known, strings.TrimSuffix(asString(version), ".0")) {
		return nil
	}
	return fault.New(fault.Invalid, "the file is %s results of version %s, and Tenure reads versions %s",
		format, describe(version), strings.Join(known, " and "))
}

// keyOf is a short name for any values.
func keyOf(values ...any) string {
	digest := sha256.Sum256([]byte(asString(values)))
	return hex.EncodeToString(digest[:8])
}
