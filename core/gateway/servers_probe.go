package gateway

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"tenure/core/outbound"
	"tenure/core/rules/auth"
	"tenure/core/rules/fleet"
	"tenure/core/rules/permit"
)

const (
	probeTimeout = 20 * time.Second
	// maxProbedTools ends a list that has no last page.
	maxProbedTools = 2000
)

// Probe is what a test of a server found.
type Probe struct {
	Works   bool        `json:"works"`
	Problem string      `json:"problem,omitempty"`
	Tools   []ProbeTool `json:"tools"`
}

// ProbeTool is a tool as its server describes it.
type ProbeTool struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	ReadOnly    bool   `json:"read_only" doc:"The server's own claim, which no ruling relies on"`
}

// Test connects to a server as a client would, and lists its tools. It calls none. A server that fails is a result.
func (s Servers) Test(ctx context.Context, actor auth.Actor, name string) (Probe, error) {
	server, err := s.Get(ctx, actor, name)
	if err != nil {
		return Probe{}, err
	}
	probe := Probe{Tools: []ProbeTool{}}
	transport := &probeTransport{client: s.outbound, server: server}
	tools, err := listTools(ctx, transport)
	if err != nil {
		probe.Problem = transport.explain(err)
		return probe, nil
	}
	probe.Works = true
	annotations := map[string]permit.Annotations{}
	for _, tool := range tools {
		if fleet.CheckName("name", tool.Name) != nil {
			continue // it can never be authorized
		}
		var hints permit.Annotations
		if tool.Annotations != nil {
			hints = permit.Annotations{
				ReadOnlyHint:    &tool.Annotations.ReadOnlyHint,
				DestructiveHint: tool.Annotations.DestructiveHint,
			}
		}
		annotations[tool.Name] = hints
		readOnly := tool.Annotations != nil && tool.Annotations.ReadOnlyHint
		probe.Tools = append(probe.Tools, ProbeTool{tool.Name, fleet.Clip(tool.Description, 200), readOnly})
	}
	s.noteTools(ctx, actor.Workspace, server.ID, annotations)
	return probe, nil
}

func listTools(ctx context.Context, transport *probeTransport) (tools []*mcp.Tool, err error) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	client := mcp.NewClient(&mcp.Implementation{Name: "Tenure", Version: "1"}, nil)
	connection := &mcp.StreamableClientTransport{
		Endpoint:             transport.server.URL,
		HTTPClient:           &http.Client{Transport: transport, Timeout: probeTimeout},
		MaxRetries:           -1,
		DisableStandaloneSSE: true,
	}
	session, err := client.Connect(ctx, connection, nil)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return nil, err
		}
		tools = append(tools, tool)
		if len(tools) == maxProbedTools {
			break
		}
	}
	return tools, nil
}

// probeTransport sends the SDK's requests through the guarded client.
type probeTransport struct {
	client *outbound.Client
	server fleet.MCPServer
	// failure is the last call that got no reply.
	failure atomic.Pointer[outbound.Failure]
}

func (t *probeTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	stream, err := t.client.Open(request, t.server.Endpoint(), t.server.Header)
	if err != nil {
		failure, _ := errors.AsType[*outbound.Failure](err)
		t.failure.Store(failure)
		return nil, err
	}
	stream.Body = http.MaxBytesReader(nil, stream.Body, maxLineBytes)
	return stream.Response, nil
}

// explain never quotes the SDK's error, which can hold the address and whatever the server said of its secret.
func (t *probeTransport) explain(err error) string {
	if failure := t.failure.Load(); failure != nil {
		return failure.Message
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return "it listed no tools within " + probeTimeout.String()
	}
	return "it answered, but not as an MCP server with tools does over Streamable HTTP; check the path, which often ends in /mcp"
}
