// Package outbound makes every call that leaves Tenure, through one guarded client.
package outbound

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	"tenure/core/rules/fault"
	"tenure/core/rules/fleet"
)

// Limits on one call.
const (
	DefaultTimeout    = time.Minute
	DefaultReplyBytes = 1 << 20
	MaxRequestBytes   = 64 << 20
	connectTimeout    = 10 * time.Second
)

// Settings are the server's rules for outbound calls.
type Settings struct {
	// Denied networks are refused, as link-local ones always are.
	Denied []netip.Prefix
	// Key seals secrets and has KeyBytes bytes. Without one, secrets can only be named.
	Key []byte
	// Variables are the environment variables that a secret may name.
	Variables []string
	// Proxy returns the proxy for an HTTPS address, or nil to call it directly. It may be nil itself.
	Proxy func(*url.URL) (*url.URL, error)
	// Authorities are certificates in PEM that are trusted beside the system's.
	Authorities []byte
}

// Client is safe for concurrent use. It follows no redirect.
type Client struct {
	http    *http.Client
	secrets keyring
	lanes   lanes
}

// New returns the server's one client.
func New(settings Settings) (*Client, error) {
	secrets, err := newKeyring(settings)
	if err != nil {
		return nil, err
	}
	transport, err := newTransport(settings)
	if err != nil {
		return nil, err
	}
	noRedirects := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Client{http: &http.Client{Transport: transport, CheckRedirect: noRedirects}, secrets: secrets, lanes: newLanes()}, nil
}

// Limits bound one call. A zero field takes its default.
type Limits struct {
	Timeout time.Duration
	// ReplyBytes counts after decompression.
	ReplyBytes int

	// waiting is shared by the calls of a run.
	waiting *backoff
}

// Reply is what came back. It is partly filled when a call fails.
type Reply struct {
	// Sent is the body of the request.
	Sent   []byte
	SentAt time.Time
	// Status is 0 when none came.
	Status  int
	Body    []byte
	Elapsed time.Duration
	// RetryAfter is how long an endpoint that failed asked to be left alone, or 0.
	RetryAfter time.Duration
}

// Post sends JSON to an address. A call that fails, by its status too, returns a *Failure;
// one whose ctx ended returns the error of ctx.
func (c *Client) Post(ctx context.Context, address string, header http.Header, body []byte, limits Limits) (Reply, error) {
	if err := fleet.CheckURL("url", address); err != nil {
		return Reply{}, err
	}
	if len(body) > MaxRequestBytes {
		return Reply{}, fault.New(fault.TooLarge, "the request is over the limit of %d MiB", MaxRequestBytes>>20)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return Reply{}, fault.InField("url", "cannot be called")
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"Tenure"}}
	maps.Copy(request.Header, header)
	sentAt := time.Now()
	reply, err := c.send(request, limits)
	reply.Sent = body
	reply.SentAt = sentAt
	return reply, err
}

func (c *Client) send(request *http.Request, limits Limits) (Reply, error) {
	timeout := cmp.Or(limits.Timeout, DefaultTimeout)
	size := cmp.Or(limits.ReplyBytes, DefaultReplyBytes)
	ctx, cancel := context.WithTimeout(request.Context(), timeout)
	defer cancel()
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{
		GetConn: func(string) { connected.Store(false) },
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}
	reply, err := c.exchange(request.WithContext(httptrace.WithClientTrace(ctx, trace)), size)
	if err != nil {
		switch {
		case request.Context().Err() != nil:
			return reply, request.Context().Err()
		case !connected.Load():
			return reply, connectionFailure(err)
		case ctx.Err() != nil:
			return reply, fail(TimedOut, "timed out after %s", timeout)
		case reply.Status == 0: // as from a port forwarder with nothing behind it
			return reply, fail(Unreachable, "the connection closed without an HTTP reply")
		}
		return reply, fail(Errored, "the connection closed in the middle of the reply")
	}
	if len(reply.Body) > size {
		reply.Body = nil
		if err := statusFailure(reply.Status); err != nil {
			return reply, err
		}
		return reply, fail(Malformed, "the reply is over the limit of %d bytes", size)
	}
	return reply, statusFailure(reply.Status)
}

// exchange reads one byte past size, which shows that the reply is too long.
func (c *Client) exchange(request *http.Request, size int) (Reply, error) {
	start := time.Now()
	response, err := c.http.Do(request)
	if err != nil {
		return Reply{Elapsed: time.Since(start)}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, int64(size)+1))
	reply := Reply{Status: response.StatusCode, Body: body, Elapsed: time.Since(start)}
	if reply.Status >= http.StatusBadRequest {
		reply.RetryAfter = retryAfter(response.Header)
	}
	return reply, err
}
