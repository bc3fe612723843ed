package main

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// storedSecret is what agentWithSecret asks of its callers.
const storedSecret = "a-stored-secret"

// serveLocally serves a handler until the test ends, and returns its address.
func serveLocally(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// agentWithSecret answers true to every scenario, and turns away a caller without storedSecret.
func agentWithSecret(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+storedSecret {
		w.WriteHeader(http.StatusUnauthorized)
	}
	fmt.Fprint(w, `{"action": true}`)
}

func (p *process) pointAgentWithSecret(name, address, secret string) {
	p.api("PUT /agents/"+name, fmt.Sprintf(`{"evaluation_endpoint": {"url": %q, "secret": %q}}`, address, secret))
}

func (p *process) pointAgent(name, address string) {
	p.api("PUT /agents/"+name, fmt.Sprintf(`{"evaluation_endpoint": {"kind": "http", "url": %q}}`, address))
}

// exampleAgent runs tenure example-agent until stop is called or the test ends.
func exampleAgent(t *testing.T, flags ...string) (address string, stop func()) {
	command := program(t, nil, append([]string{"example-agent", "--addr", "127.0.0.1:0"}, flags...)...)
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	stop = sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	t.Cleanup(stop)
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(strings.TrimPrefix(line, "The example agent's evaluation endpoint is")), stop
}
