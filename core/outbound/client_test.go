package outbound

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"tenure/core/rules/fleet"
)

const testToken = "sk-very-private"

func newClient(t testing.TB) *Client {
	client, err := New(Settings{Key: bytes.Repeat([]byte{7}, KeyBytes), Variables: []string{"AGENT_TOKEN"}})
	require.NoError(t, err)
	return client
}

func serve(t testing.TB, handler http.HandlerFunc) fleet.Endpoint {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return fleet.Endpoint{Kind: fleet.HTTPEndpoint, URL: server.URL}
}

func serveModel(t testing.TB, handler http.HandlerFunc) fleet.Endpoint {
	return fleet.Endpoint{Kind: fleet.OpenAIEndpoint, URL: serve(t, handler).URL + "/v1", Model: "small"}
}

func hang(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

func kindOf(err error) FailureKind {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Kind
	}
	return ""
}

func TestTheAddressRule(t *testing.T) {
	denied, err := ParseNetworks([]string{" 10.1.2.3/8", "", "192.0.2.7", "fc00::/8", "::ffff:198.51.100.0/120"})
	require.NoError(t, err)
	for address := range strings.FieldsSeq(`169.254.0.1 ::ffff:169.254.0.1 64:ff9b::a9fe:1 fe80::1%eth0 fd00:ec2::254 0.0.0.0 :: 224.0.0.1
		10.255.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 192.0.2.7 fc00::1%eth0 198.51.100.9`) {
		assert.Error(t, checkAddress(netip.MustParseAddr(address), denied), address)
	}
	for address := range strings.FieldsSeq("127.0.0.1 ::1 11.0.0.1 192.0.2.8 192.168.1.1 2001:db8::1") {
		assert.NoError(t, checkAddress(netip.MustParseAddr(address), denied), address)
	}
	_, err = ParseNetworks([]string{"10.0.0.0/33"})
	assert.ErrorContains(t, err, "not a network")
}

func TestFailuresAreToldApart(t *testing.T) {
	status := func(code int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/", r.URL.Path, "a redirect was followed")
			http.Redirect(w, r, "/elsewhere", code)
		}
	}
	for _, c := range []struct {
		handler http.HandlerFunc
		kind    FailureKind
		says    string
	}{
		{status(307), Unreachable, "no redirects"},
		{status(401), Unreachable, "check the secret"},
		{status(503), Unreachable, "down"},
		{status(500), Errored, "500"},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, Unreachable, "closed"},
		{func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write(make([]byte, DefaultReplyBytes+1))
		}, Malformed, "over the limit"},
	} {
		_, err := newClient(t).Call(t.Context(), serve(t, c.handler), nil, Limits{})
		assert.Equal(t, c.kind, kindOf(err), c.says)
		assert.ErrorContains(t, err, c.says)
	}
	_, err := newClient(t).Call(t.Context(), serve(t, hang), nil, Limits{Timeout: 500 * time.Millisecond})
	assert.Equal(t, TimedOut, kindOf(err))

	ctx, cancel := context.WithCancel(t.Context())
	_, err = newClient(t).Call(ctx, serve(t, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		hang(w, r)
	}), nil, Limits{})
	assert.ErrorIs(t, err, context.Canceled)
}

func TestSecretsAreSealedAndNeverShown(t *testing.T) {
	client := newClient(t)
	typed := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer "+testToken, r.Header.Get("Authorization"))
		http.Error(w, "wrong key "+testToken, http.StatusUnauthorized)
	})
	require.NoError(t, json.Unmarshal([]byte(`{"secret": " `+testToken+`\n"}`), &typed))
	sealed, err := client.Seal(typed)
	require.NoError(t, err)
	reply, err := client.Call(t.Context(), sealed, nil, Limits{})
	var shown bytes.Buffer
	fmt.Fprintf(&shown, "%v %+v %#v %q %v %s %s", typed, typed, typed, typed.Secret, err, reply.Body, string(sealed.Secret))
	slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "endpoint", typed, "secret", typed.Secret)
	slog.New(slog.NewTextHandler(&shown, nil)).Info("", "endpoint", typed, "secret", typed.Secret)
	assert.NotContains(t, shown.String(), testToken)
	assert.Contains(t, shown.String(), "wrong key [hidden]")

	sealed.URL = "https://other.invalid"
	_, err = client.Reveal(sealed)
	assert.ErrorContains(t, err, "another host")
}

func TestOnlyListedVariablesAreRead(t *testing.T) {
	t.Setenv("AGENT_TOKEN", testToken)
	t.Setenv("OTHER_TOKEN", testToken)
	client, endpoint := newClient(t), fleet.Endpoint{
		Kind:   fleet.HTTPEndpoint,
		URL:    "https://agent.invalid",
		Secret: "env:AGENT_TOKEN",
	}
	secret, err := client.Reveal(endpoint)
	require.NoError(t, err)
	assert.Equal(t, testToken, secret)
	endpoint.Secret = "env:OTHER_TOKEN"
	_, err = client.Seal(endpoint)
	assert.ErrorContains(t, err, "allow-list")
	_, err = client.Reveal(endpoint)
	assert.ErrorContains(t, err, "allow-list")
}

func TestWrongEndpointsAreRefused(t *testing.T) {
	for want, endpoint := range map[string]fleet.Endpoint{
		"kind:":    {URL: "https://a.invalid"},
		"model:":   {Kind: fleet.OpenAIEndpoint, URL: "https://a.invalid"},
		"http://":  {Kind: fleet.HTTPEndpoint, URL: "a.invalid:80"},
		"password": {Kind: fleet.HTTPEndpoint, URL: "https://me:pw@a.invalid"},
		"one line": {Kind: fleet.HTTPEndpoint, URL: "https://a.invalid", Secret: "a\nb"},
	} {
		_, err := newClient(t).Seal(endpoint)
		assert.ErrorContains(t, err, want)
	}
}

func TestEmbedKeepsOrderAcrossBatches(t *testing.T) {
	t.Setenv("AGENT_TOKEN", testToken)
	endpoint := serveModel(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/v1/embeddings Bearer "+testToken, r.URL.Path+" "+r.Header.Get("Authorization"))
		var request struct{ Input []string }
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&request))
		var data []string
		for i, text := range slices.Backward(request.Input) {
			data = append(data, fmt.Sprintf(`{"index": %d, "embedding": [%s, 0.5]}`, i, text))
		}
		fmt.Fprintf(w, `{"data": [%s]}`, strings.Join(data, ","))
	})
	endpoint.Secret = "env:AGENT_TOKEN"
	var texts []string
	var want [][]float32
	for i := range 150 {
		texts, want = append(texts, strconv.Itoa(i)), append(want, []float32{float32(i), 0.5})
	}
	vectors, err := newClient(t).Embed(t.Context(), endpoint, texts)
	require.NoError(t, err)
	assert.Equal(t, want, vectors)

	for _, reply := range []string{`{"data": [{"index": 0, "embedding": [1]}]}`, "null", "<html>"} {
		_, err = newClient(t).Embed(t.Context(), serveModel(t, func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprint(w, reply)
		}), texts[:2])
		assert.Equal(t, Malformed, kindOf(err), reply)
	}
}

func TestAModelInAnOutageIsAskedThreeTimesAndNeverWithTheServersOwnKey(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testToken)
	var calls atomic.Int32
	_, err := newClient(t).Chat(t.Context(), serveModel(t, func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		assert.Empty(t, r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusInternalServerError)
	}), Prompt{}, Limits{})
	assert.Equal(t, Unreachable, kindOf(err))
	assert.EqualValues(t, 3, calls.Load())
}

func TestAModelsAddressKeepsItsQueryAndItsTokensStayUnknownUntilReported(t *testing.T) {
	endpoint := serveModel(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "/v1/chat/completions?api-version=7", r.URL.RequestURI())
		assert.JSONEq(
			t,
			`{"model": "small", "seed": 2147483647, "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hello"}]}`,
			string(body),
		)
		fmt.Fprint(w, `{"choices": [{"message": {"content": "Hi"}}], "usage": {"prompt_tokens": 9}}`)
	})
	endpoint.URL += "/chat/completions/?api-version=7"

	chat, err := newClient(t).Chat(t.Context(), endpoint, Prompt{System: "Be brief.", User: "Hello", Seed: 1<<32 - 1}, Limits{})

	require.NoError(t, err)
	assert.Equal(t, ChatReply{Reply: chat.Reply, message: chat.message, Text: "Hi", InputTokens: new(int64(9))}, chat)
}

func TestAModelsContentMayComeInParts(t *testing.T) {
	for content, want := range map[string]string{
		`null`: "",
		`[{"type": "thinking", "thinking": [{"type": "text", "text": "Hm"}]}, {"type": "text", "text": "Hi "}, {"type": "text", "text": "there"}]`: "Hi there",
	} {
		chat, err := newClient(
			t,
		).Chat(t.Context(), serveModel(t, says(`{"choices": [{"message": {"content": `+content+`}}]}`)), Prompt{}, Limits{})
		require.NoError(t, err)
		assert.Equal(t, want, chat.Text)
	}
}
