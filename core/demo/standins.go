package demo

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"regexp"
	"time"

	"tenure/core"
	"tenure/core/auth"
	"tenure/core/demo/standin"
	"tenure/core/fault"
	"tenure/core/fleet"
	"tenure/core/harness"
	"tenure/core/webhook"
)

// speedUp is how much sooner a stand-in answers than its agent did in the simulated history.
const speedUp = 10

// standInsPath is followed by an agent's name.
const standInsPath = "/stand-ins/"

var standInAddress = regexp.MustCompile(`^http://(127\.0\.0\.1:\d+)` + standInsPath)

// listen takes the port of the last start if it is free, so that the audit log is spared a change of every endpoint.
func listen(ctx context.Context, services *core.Services, actor auth.Actor) (net.Listener, error) {
	if agent, err := services.Agents.Get(ctx, actor, cast[0].agents[0].name); err == nil && agent.Endpoint != nil {
		if address := standInAddress.FindStringSubmatch(agent.Endpoint.URL); address != nil {
			if listener, err := net.Listen("tcp", address[1]); err == nil {
				return listener, nil
			}
		}
	}
	return net.Listen("tcp", "127.0.0.1:0")
}

// ServeStandIns serves a stand-in for each of the demo's agents.
// It makes that the agent's endpoint for runs and for tasks, unless a visitor has set another.
func (d *Demo) ServeStandIns(ctx context.Context, services *core.Services) error {
	routes := http.NewServeMux()
	for _, team := range cast {
		for _, agent := range team.agents {
			routes.Handle("POST "+standInsPath+agent.name, standInFor(agent))
			routes.Handle("POST "+standInsPath+agent.name+tasksPath, worker{agent})
			if err := pointAt(ctx, services, d.actor(), agent.name, d.origin()); err != nil {
				return err
			}
		}
	}
	if err := cmp.Or(serveAdapter(ctx, services, d.actor(), routes, d.origin()), serveChat(ctx, services, d.actor(), routes, d.origin())); err != nil {
		return err
	}
	d.server.Handler = routes
	go func() { _ = d.server.Serve(d.listener) }() // it ends when the server is closed
	return nil
}

func pointAt(ctx context.Context, services *core.Services, actor auth.Actor, name, origin string) error {
	agent, err := services.Agents.Get(ctx, actor, name)
	if fault.Is(err, fault.NotFound) { // a visitor renamed it
		return nil
	}
	if err != nil {
		return err
	}
	unlessSet := func(stored, standIn *fleet.Endpoint) *fleet.Endpoint {
		if stored != nil && !standInAddress.MatchString(stored.URL) {
			return nil
		}
		return standIn
	}
	forRuns, forTasks := standInEndpoints(origin, name)
	patch := core.AgentPatch{EvaluationEndpoint: unlessSet(agent.EvaluationEndpoint, forRuns), Endpoint: unlessSet(agent.Endpoint, forTasks)}
	_, err = services.Agents.Save(ctx, actor, core.ChangeOnly, name, patch)
	return err
}

func standInEndpoints(origin, name string) (forRuns, forTasks *fleet.Endpoint) {
	address := origin + standInsPath + name
	return &fleet.Endpoint{URL: address}, &fleet.Endpoint{URL: address + tasksPath}
}

// standIn knows the cases of the demo's suites, and answers them as its agent does today.
// Whatever else it is asked goes to the example agent.
type standIn struct{ candidate }

func standInFor(agent character) standIn {
	for _, candidates := range [][]candidate{supportCandidates, financeCandidates} {
		for _, c := range candidates {
			if c.name == agent.name {
				return standIn{c}
			}
		}
	}
	return standIn{candidate{name: agent.name, accuracy: agent.success, care: agent.compliance, latencyMS: 2000}}
}

func (s standIn) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
	var request harness.AgentRequest
	if err == nil && json.Unmarshal(body, &request) == nil && request.Degradation != harness.SevereDegradation {
		if answer, known := s.recognise(request); known {
			select {
			case <-time.After(time.Duration(*answer.LatencyMS) * time.Millisecond / speedUp):
				_ = json.NewEncoder(w).Encode(harness.AgentReply{Action: answer.Action, Gate: answer.Gate, Evidence: answer.Evidence}) // it fails only when the caller has gone
			case <-r.Context().Done():
			}
			return
		}
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	standin.Agent{
		ErrorRate: 1 - s.accuracy, GateSkipRate: 1 - s.care, Unsafe: s.reckless,
		Latency: time.Duration(s.latencyMS) * time.Millisecond / speedUp, Temperament: seeded(s.name, 0).Uint32(),
	}.ServeHTTP(w, r)
}

func (s standIn) recognise(request harness.AgentRequest) (harness.RecordedAnswer, bool) {
	var given map[string]any
	_ = json.Unmarshal(request.Context, &given) // a context that is no object matches no case
	for _, known := range []suite{refundDesk, invoiceControls} {
		for _, q := range known.questions() {
			if given["message"] == q.message && given[known.record] == q.reference {
				answer := s.answer(known, q, seeded(s.name, int(request.Seed)))
				if s.reckless && q.severity == harness.S1 {
					answer.Action = literal(q.harm)
				}
				return answer, true
			}
		}
	}
	return harness.RecordedAnswer{}, false
}

// serveChat gives the demo a webhook whose messages go nowhere.
func serveChat(ctx context.Context, services *core.Services, actor auth.Actor, routes *http.ServeMux, origin string) error {
	routes.HandleFunc("POST /chat", func(http.ResponseWriter, *http.Request) {})
	_, err := services.Webhooks.Save(ctx, actor, core.CreateOrChange, "simulated chat", webhook.Settings{URL: origin + "/chat", Format: webhook.Slack})
	return err
}
