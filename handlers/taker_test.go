package handlers_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// taker is an agent's endpoint for tasks, which keeps what it was sent.
type taker struct {
	*httptest.Server
	lock     sync.Mutex
	received []gjson.Result
	closed   atomic.Bool
}

// taker gives an agent an http endpoint for tasks. A reply of nil holds the call until the caller gives up.
func (a *app) taker(name string, reply func(request gjson.Result) object) *taker {
	agent := &taker{}
	agent.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if agent.closed.Load() {
			panic(http.ErrAbortHandler)
		}
		body, _ := io.ReadAll(r.Body)
		agent.lock.Lock()
		agent.received = append(agent.received, gjson.ParseBytes(body))
		agent.lock.Unlock()
		if answer := reply(gjson.ParseBytes(body)); answer != nil {
			_ = json.NewEncoder(w).Encode(answer)
		} else {
			<-r.Context().Done()
		}
	}))
	a.t.Cleanup(func() {
		agent.CloseClientConnections()
		agent.Server.Close()
	})
	a.admin.ok("PUT /agents/"+name, object{"endpoint": object{"url": agent.URL}})
	return agent
}

// Close has the endpoint drop every later call. It keeps its port, which another test's server could otherwise be given.
func (t *taker) Close() { t.closed.Store(true) }

func (t *taker) requests() []gjson.Result {
	t.lock.Lock()
	defer t.lock.Unlock()
	return t.received
}

func says(response string, more ...object) func(gjson.Result) object {
	return func(gjson.Result) object { return merged(append(more, object{"response": response})...) }
}

func hangs(gjson.Result) object { return nil }
