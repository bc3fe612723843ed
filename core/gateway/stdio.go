package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"tenure/core/formats/mcpwire"
	"tenure/core/rules/fleet"
	"tenure/core/rules/permit"
)

// maxLineBytes bounds one message of a stream.
const maxLineBytes = 64 << 20

// Stdio relays between a client and a server that each write a message on a line.
type Stdio struct {
	Authority Authority
	// Name is what reviewers know the server as. If it is empty, the server's own name is used, with Fingerprint.
	Name string
	// Fingerprint tells apart servers that give the same name, so that no approval for one is spent on another.
	Fingerprint string

	FromClient, FromServer io.Reader
	ToClient               io.Writer
	// ToServer is closed when the client has finished, which asks the server to end.
	ToServer io.WriteCloser
}

// stdioRelay is a Stdio at work.
type stdioRelay struct {
	Stdio
	gate           gate
	client, server lineWriter
	// reports counts the errors of tools that are being recorded.
	reports sync.WaitGroup

	mutex      sync.Mutex
	serverName string
	tools      map[string]permit.Annotations
	// untold are the listed tools that Tenure has not heard of. They go with the next call.
	untold map[string]permit.Annotations
	// running has the calls that the server has not answered, and listing the requests for its tools.
	running map[jsonrpc.ID]*call
	listing map[jsonrpc.ID]bool
}

// Relay returns when the server's output has ended.
func (s Stdio) Relay(ctx context.Context) error {
	r := &stdioRelay{
		Stdio:   s,
		gate:    gate{authority: s.Authority, holds: &localHolds{}},
		client:  lineWriter{out: s.ToClient},
		server:  lineWriter{out: s.ToServer},
		tools:   map[string]permit.Annotations{},
		untold:  map[string]permit.Annotations{},
		running: map[jsonrpc.ID]*call{},
		listing: map[jsonrpc.ID]bool{},
	}
	ctx, stopWaiting := context.WithCancel(ctx)
	clientErr := make(chan error, 1)
	go func() {
		clientErr <- eachLine(s.FromClient, func(line []byte) { r.fromClient(ctx, line) })
		stopWaiting()
		_ = s.ToServer.Close() // the server may have ended first
	}()
	err := eachLine(s.FromServer, func(line []byte) { r.fromServer(ctx, line) })
	stopWaiting()
	r.reports.Wait()
	if err != nil {
		return fmt.Errorf("reading from the server: %w", err)
	}
	select {
	case err = <-clientErr:
	default: // the server ended while the client was still there
	}
	if err != nil {
		return fmt.Errorf("reading from the client: %w", err)
	}
	return nil
}

// fromClient returns once it has a first ruling on a call, so that messages reach the server in the order that they were sent.
func (r *stdioRelay) fromClient(ctx context.Context, line []byte) {
	if len(bytes.TrimSpace(line)) == 0 {
		return
	}
	request, problem := mcpwire.ReadRequest(line)
	if problem != nil {
		r.client.write(mcpwire.ProtocolError(request.ID, problem))
		return
	}
	// Some servers end a line at a carriage return too, and would find a second message inside this one.
	message := oneLine(line)
	switch request.Method {
	case mcpwire.CallTool:
		r.call(ctx, request, message)
		return
	case mcpwire.Cancelled:
		_ = r.gate.cancel(ctx, request.Cancels) // local holds cannot fail
		r.mutex.Lock()
		delete(r.running, request.Cancels)
		r.mutex.Unlock()
	case mcpwire.ListTools:
		r.mutex.Lock()
		r.listing[request.ID] = true
		r.mutex.Unlock()
	}
	r.server.write(message)
}

func (r *stdioRelay) call(ctx context.Context, request mcpwire.Request, message []byte) {
	c := r.gate.begin(ctx, request, r.via(request.Call.Tool))
	if !c.waits() {
		r.runOrRefuse(c, message)
		return
	}
	c.hold(ctx) // before the next message is read, which may cancel it
	go func() {
		c.await(ctx, r.client.write)
		if ctx.Err() == nil && !errors.Is(c.err, errCancelled) { // or nobody is there to be answered
			r.runOrRefuse(c, message)
		}
	}()
}

func (r *stdioRelay) runOrRefuse(c *call, message []byte) {
	if refusal := c.refusal(); refusal != nil {
		r.client.write(refusal)
		return
	}
	r.mutex.Lock()
	r.running[c.id] = c
	r.mutex.Unlock()
	r.server.write(message)
}

func (r *stdioRelay) via(tool string) permit.ToolCall {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	via := permit.ToolCall{Via: cmp.Or(r.Name, fmt.Sprintf("%s (%s)", cmp.Or(r.serverName, "MCP server"), r.Fingerprint))}
	if annotations, listed := r.tools[tool]; listed {
		via.Annotations = &annotations
	}
	via.Listed = r.untold
	r.untold = map[string]permit.Annotations{}
	return via
}

func (r *stdioRelay) fromServer(ctx context.Context, line []byte) {
	response, isResponse := mcpwire.ReadResponse(line)
	var c *call
	if isResponse {
		c = r.note(response)
	}
	if c == nil {
		r.client.write(line)
		return
	}
	c.keepIfUnfinished(ctx, response)
	r.client.write(line)
	if failure := response.Failure(); failure != "" {
		r.reports.Go(func() { c.report(ctx, failure) })
	}
}

// note learns what a response says of the server, and returns the call that it answers, if any.
func (r *stdioRelay) note(response mcpwire.Response) *call {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	c := r.running[response.ID]
	delete(r.running, response.ID)
	// The name is part of what is approved, so the first one stays.
	if r.serverName == "" && c == nil {
		name := response.ServerName()
		if len(name) <= maxServerNameBytes && fleet.CheckName("name", name) == nil {
			r.serverName = name
		}
	}
	if r.listing[response.ID] {
		delete(r.listing, response.ID)
		for name, annotations := range response.Tools() {
			r.tools[name] = annotations
			if len(r.untold) < permit.MaxListed {
				r.untold[name] = annotations
			}
		}
	}
	return c
}

// maxServerNameBytes leaves room for the fingerprint in a name.
const maxServerNameBytes = 100

// eachLine gives take each line without its line feed. The line is valid only until take returns.
func eachLine(in io.Reader, take func(line []byte)) error {
	lines := bufio.NewScanner(in)
	lines.Buffer(nil, maxLineBytes)
	for lines.Scan() {
		take(lines.Bytes())
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("a message is over the limit of %d MiB", maxLineBytes>>20)
	}
	return lines.Err()
}

// oneLine returns a copy of a JSON value without the space between its tokens, or nil if it is not JSON.
func oneLine(value []byte) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return nil
	}
	return compact.Bytes()
}

// lineWriter writes whole messages from several goroutines.
type lineWriter struct {
	mutex sync.Mutex
	out   io.Writer
}

// write skips nil. It ignores a failure, since the other side has then ended, and its reader will find that out.
func (w *lineWriter) write(message []byte) {
	if message == nil {
		return
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	_, _ = w.out.Write(slices.Concat(message, []byte("\n")))
}
