package outbound

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"tenure/core/rules/evaluation"
	"tenure/core/rules/fleet"
	"tenure/core/rules/harness"
	"tenure/core/rules/secrets"
)

// maxTracedCharacters bounds the reply that a trace keeps.
const maxTracedCharacters = 16_000

// maxProviderMessage bounds what an answer keeps of an endpoint's own account of a failure.
const maxProviderMessage = 300

// conversation is one go at a scenario with one agent. It takes a request for each turn, and more where a model calls tools.
type conversation struct {
	client   *Client
	endpoint fleet.Endpoint
	scenario *harness.Scenario
	request  harness.AgentRequest
	limits   Limits
	// price is nil where no cost is wanted.
	price Pricer

	// messages are all that has been said so far, and thread is how an A2A agent remembers it.
	messages []json.RawMessage
	thread   a2aThread
	// last is the latest exchange, whose request holds the whole conversation.
	last Reply
}

// Pricer gives the cost of one reply of a model, or nil if that is unknown.
type Pricer func(model string, reply ChatReply) *float64

// ask takes the scenario to its end, or to the first turn that fails. A call that fails is an answer that says so: the error
// is for a cancelled ctx, or an endpoint or request that cannot be used at all.
func (c *conversation) ask(ctx context.Context) (harness.RecordedAnswer, error) {
	var whole harness.RecordedAnswer
	for turn, input := range c.scenario.Inputs() {
		answer, err := c.takeTurn(ctx, turn, input)
		if err != nil || len(c.scenario.Turns) == 0 {
			return answer, err
		}
		whole.AddTurn(answer)
		if whole.HasFailed() {
			break
		}
	}
	return whole, nil
}

// takeTurn reads the reply of a failed call too, since it may tell of a forbidden step.
func (c *conversation) takeTurn(ctx context.Context, turn int, input json.RawMessage) (answer harness.RecordedAnswer, err error) {
	said := harness.MessagesOf(input)
	c.messages = append(c.messages, said...)
	needsAction := !c.scenario.TakesText()
	switch {
	case c.endpoint.Kind == fleet.OpenAIEndpoint && !c.scenario.IsConversation():
		answer, err = c.askForAction(ctx)
		needsAction = false
	case c.endpoint.IsModel():
		answer, err = c.askModel(ctx)
	case c.endpoint.Kind == fleet.A2AEndpoint:
		answer, err = c.askA2A(ctx, turn, input)
	default:
		answer, err = c.askHTTP(ctx, turn)
		needsAction = needsAction && c.endpoint.ResponsePath != ""
	}
	if needsAction {
		answer.TakeResponseAsAction()
	}
	if answer.LatencyMS == nil {
		answer.LatencyMS = new(milliseconds(c.last.Elapsed))
	}
	return withFailure(answer, c.last, err)
}

// withFailure notes a failed call in its answer. Any other error is passed on.
func withFailure(answer harness.RecordedAnswer, reply Reply, err error) (harness.RecordedAnswer, error) {
	failure, failed := errors.AsType[*Failure](err)
	if !failed {
		return answer, err
	}
	if failure.Kind == Malformed {
		answer.Malformed = failure.Message
		return answer, nil
	}
	answer.Malformed = ""
	answer.Error = failure.Message
	answer.Unreachable = failure.Kind == Unreachable
	if reply.Status >= http.StatusBadRequest {
		answer.FailedStatus = reply.Status
	}
	if answer.FailedStatus != 0 || providerError(reply.Body).IsObject() {
		answer.Error += providerMessage(reply.Body)
	}
	return answer, nil
}

// providerMessage quotes the reason in a failed call's reply, from which the secret has been cut. It is empty without one.
func providerMessage(reply []byte) string {
	message := string(reply)
	if gjson.ValidBytes(reply) {
		message = ""
		for _, path := range []string{"error.message", "0.error.message", "error", "message", "detail"} {
			message = cmp.Or(message, gjson.GetBytes(reply, path).Str)
		}
	}
	message = strings.Join(strings.Fields(message), " ")
	if message == "" || strings.HasPrefix(message, "<") { // a gateway's page says no more than its status
		return ""
	}
	return `. It said "` + secrets.Clip(message, maxProviderMessage) + `"`
}

// trace describes the conversation's last exchange.
func (c *conversation) trace() evaluation.CallTrace {
	trace := evaluation.CallTrace{
		Request:   c.last.Sent,
		Reply:     secrets.Clip(string(c.last.Body), maxTracedCharacters),
		StartedAt: c.last.SentAt,
		LatencyMS: milliseconds(c.last.Elapsed),
	}
	if c.last.Status != 0 {
		trace.Status = new(c.last.Status)
	}
	return trace
}

func milliseconds(elapsed time.Duration) float64 { return float64(elapsed) / float64(time.Millisecond) }
