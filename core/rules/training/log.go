package training

import (
	"bytes"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"tenure/core/rules/fleet"
)

// What is kept of a trainer's output: the end, where the progress and the error are.
const (
	maxLogBytes    = 64 << 10
	maxStderrBytes = 8 << 10
	maxLineBytes   = 2 << 10
	maxEpochs      = 1000
	cutMark        = "[earlier output was cut]\n"
)

var (
	lossLine = regexp.MustCompile(`^epoch \d+/\d+ loss (\d{1,9}(?:\.\d+)?)$`)
	colours  = regexp.MustCompile(`\x1b\[[0-9;?]*[A-Za-z]`)
)

// Output is what a trainer has written so far.
type Output struct {
	Log    string    `json:"log" doc:"The end of its stdout and stderr. Lists leave it out"`
	Stderr string    `json:"stderr" doc:"The end of its stderr. Lists leave it out"`
	Losses []float64 `json:"losses" doc:"The mean loss of each epoch"`
}

// Log collects a trainer's output in bounded memory. It is safe for concurrent use.
type Log struct {
	lock         sync.Mutex
	both, errors tail
	stdout       stream
	stderr       stream
	losses       []float64
}

// stream is the unfinished line of one output. A carriage return starts it again, as in a terminal.
type stream struct {
	line     []byte
	returned bool
}

type writerFunc func([]byte)

func (write writerFunc) Write(output []byte) (int, error) {
	write(output)
	return len(output), nil
}

// Stdout takes the trainer's standard output.
func (l *Log) Stdout() io.Writer {
	return writerFunc(func(output []byte) { l.take(&l.stdout, output) })
}

// Stderr takes the trainer's standard error.
func (l *Log) Stderr() io.Writer {
	return writerFunc(func(output []byte) { l.take(&l.stderr, output) })
}

func (l *Log) take(from *stream, output []byte) {
	l.lock.Lock()
	defer l.lock.Unlock()
	for _, b := range output {
		switch {
		case b == '\n':
			l.endLine(from)
		case b == '\r':
			from.returned = true
		case from.returned:
			from.line = append(from.line[:0], b)
			from.returned = false
		default:
			if len(from.line) == maxLineBytes {
				l.endLine(from)
			}
			from.line = append(from.line, b)
		}
	}
}

func (l *Log) endLine(from *stream) {
	if match := lossLine.FindSubmatch(from.line); match != nil && len(l.losses) < maxEpochs {
		loss, _ := strconv.ParseFloat(string(match[1]), 64) // the pattern admits only numbers
		l.losses = append(l.losses, loss)
	}
	from.line = append(from.line, '\n')
	l.both.add(from.line, maxLogBytes)
	if from == &l.stderr {
		l.errors.add(from.line, maxStderrBytes)
	}
	from.line = from.line[:0]
	from.returned = false
}

// Output returns what is kept, as text that can be stored.
func (l *Log) Output() Output {
	l.lock.Lock()
	defer l.lock.Unlock()
	unfinished := bytes.Trim(slices.Concat(l.stdout.line, []byte("\n"), l.stderr.line), "\n")
	return Output{Log: l.both.text(unfinished), Stderr: l.errors.text(l.stderr.line), Losses: append([]float64{}, l.losses...)}
}

// tail is the last whole lines of an output.
type tail struct {
	lines []byte
	cut   bool
}

func (t *tail) add(line []byte, limit int) {
	t.lines = append(t.lines, line...)
	for len(t.lines) > limit {
		_, t.lines, _ = bytes.Cut(t.lines, []byte("\n"))
		t.cut = true
	}
}

func (t *tail) text(unfinished []byte) string {
	text := strings.TrimRight(fleet.CleanText(colours.ReplaceAllString(string(t.lines)+string(unfinished), "")), "\n")
	if t.cut {
		return cutMark + text
	}
	return text
}
