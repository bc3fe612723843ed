package gateway_test

import (
	"context"
	"errors"
	"io"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/gateway"
	"tenure/core/rules/auth"
	"tenure/core/rules/permit"
	"tenure/handlers/apptest"
)

// notingAuthority asks the app, and keeps the last request.
type notingAuthority struct {
	*apptest.App
	agent auth.Actor
	mutex sync.Mutex
	last  permit.Request
}

func (n *notingAuthority) Authorize(ctx context.Context, request permit.Request) (permit.Ruling, error) {
	n.mutex.Lock()
	n.last = request
	n.mutex.Unlock()
	return n.Core.Authorization.Authorize(ctx, n.agent, request)
}

func (n *notingAuthority) ReportError(ctx context.Context, failure permit.CallError) error {
	return n.Core.Authorization.ReportError(ctx, n.agent, failure)
}

// wrap connects the SDK's client to the shop's tools through pipes, with the relay between them.
func (s *shop) wrap(agent *apptest.Client, options *mcp.ClientOptions) (*mcp.ClientSession, *notingAuthority) {
	ctx := s.T.Context()
	actor, err := s.Core.Tokens.Authenticate(ctx, agent.Token)
	require.NoError(s.T, err)
	authority := &notingAuthority{App: s.App, agent: actor}
	relay := gateway.Stdio{Authority: authority, Fingerprint: "abc123"}
	var client, server mcp.IOTransport
	relay.FromClient, client.Writer = io.Pipe()
	client.Reader, relay.ToClient = io.Pipe()
	relay.FromServer, server.Writer = io.Pipe()
	server.Reader, relay.ToServer = io.Pipe()
	ended := later(func() error { return relay.Relay(ctx) })
	_, err = s.tools.Connect(ctx, &server, nil)
	require.NoError(s.T, err)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(ctx, &client, nil)
	require.NoError(s.T, err)
	s.T.Cleanup(func() { assert.NoError(s.T, errors.Join(session.Close(), <-ended)) })
	return session, authority
}

func TestALocalCallCarriesItsServerAnnotationsEpisodeAndError(t *testing.T) {
	t.Parallel()
	s := newShop(t, stateless)
	session, authority := s.wrap(s.AgentToken("pupil"), nil)
	_, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "look", Meta: mcp.Meta{"episode_id": "e1"}})
	require.NoError(t, err)
	assert.True(t, result.IsError)

	assert.Equal(t, "shop (abc123)", authority.last.Call.Via)
	assert.Equal(t, new(true), authority.last.Call.Annotations.ReadOnlyHint)
	assert.Equal(t, "e1", authority.last.EpisodeID)
	s.Eventually(func() bool { return s.Admin.Get("/agents/pupil/calls").Get("items.0.error").String() != "" })
}

func TestALocalCallThatIsGivenUpRunsOnlyWhenItIsMadeAgain_Race(t *testing.T) {
	t.Parallel()
	s := newShop(t, stateless)
	session, _ := s.wrap(s.AgentAt("clerk", "supervised"), &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: object{}}, nil
		},
	})
	impatient, giveUp := context.WithCancel(t.Context())
	first := later(func() string { return call(impatient, session, "refund_to_card", 500) })
	request := s.waitingCall()
	giveUp()
	assert.Contains(t, <-first, "canceled")
	assert.Equal(t, "Paid.", call(t.Context(), session, "refund", 1), "which the relay reads after the cancellation")

	s.Admin.OK("POST "+request+"/decision", apptest.Approve)
	assert.Equal(t, "Paid.", call(t.Context(), session, "refund_to_card", 500), "one approval covers both of its steps")
	assert.EqualValues(t, 2, s.refunds.Load())
}

func TestOneLocalCallLetsEveryListedToolBeClassed(t *testing.T) {
	t.Parallel()
	s := newShop(t, stateless)
	s.Admin.OK("DELETE /mcp-servers/shop", nil)
	session, authority := s.wrap(s.AgentToken("pupil"), nil)
	listed, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	call(t.Context(), session, "look", 0)
	assert.Len(t, authority.last.Call.Listed, len(listed.Tools))
	call(t.Context(), session, "look", 0)
	assert.Empty(t, authority.last.Call.Listed, "Tenure has been told")

	s.SetPolicy(object{"action_classes": object{}, "action_rules": []object{}})
	assert.Equal(t, `[0,"shop (abc123)"]`, s.Admin.Get("/unnamed-actions").Get(`items.#(action=="refund").[count,via]`).Raw)
	assert.Contains(t, s.Admin.Page("/actions").Text(), "Listed by shop (abc123), and not called yet")
}
