package poll

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

const (
	// stallTime is how long a first attempt may make no progress, beyond what it is expected to take.
	stallTime = 2 * time.Second
	// unreachableTime is how long requests are repeated while nothing even accepts them.
	unreachableTime = time.Second
	retryStep       = 10 * time.Millisecond
	maxRetryPause   = 200 * time.Millisecond
	// idleTime drops a spare socket before a NAT forgets it.
	idleTime     = 25 * time.Second
	refusalBytes = 16 << 10
	bufferBytes  = 16 << 10
)

var errStalled = errors.New("a long-polling request got no answer")

// lane sends the requests of one direction, one at a time, on a socket of its own.
type lane struct {
	client    *Client
	transport *http.Transport
	failures  atomic.Int32 // in a row

	mu            sync.Mutex
	authorization string
}

func (l *lane) init(c *Client) {
	// A bare transport follows no redirect, so the token goes nowhere else.
	l.client, l.transport = c, &http.Transport{
		TLSClientConfig: c.options.TLS, Proxy: c.options.Proxy, DisableCompression: true,
		IdleConnTimeout: idleTime, TLSHandshakeTimeout: leaseTime, WriteBufferSize: bufferBytes,
	}
}

// insist repeats a request until it is answered, or the hub must have given the
// connection up. repeated says that an earlier attempt may have arrived too.
func (l *lane) insist(method, address string, body []byte, expected time.Duration) (answer []byte, repeated bool, err error) {
	ctx := l.client.ctx
	var failingSince time.Time
	for failures := time.Duration(0); ; failures++ {
		answer, err = l.attempt(ctx, method, address, body, expected+stallTime*(failures+1))
		if ctx.Err() != nil {
			return nil, false, context.Cause(ctx)
		}
		if err == nil || !l.passing(err) {
			l.failures.Store(0)
			return answer, failures > 0, err
		}
		if l.failures.Add(1); failures == 0 {
			failingSince = time.Now()
		}
		if time.Since(failingSince) > patienceWith(err) {
			return nil, true, err
		}
		sleep.For(ctx, min(failures*retryStep, maxRetryPause))
	}
}

// passing reports whether another attempt may fare better.
func (l *lane) passing(err error) bool {
	refused, ok := errors.AsType[*Refused](err)
	if !ok {
		return true
	}
	switch refused.Status {
	case http.StatusUnauthorized:
		_, renewed := l.header()
		return renewed
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	default:
		return refused.Status >= http.StatusInternalServerError
	}
}

func patienceWith(err error) time.Duration {
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return unreachableTime
	}
	return leaseTime
}

// header returns the headers for a request. A renewed token may be bound to a
// new certificate, which only a new socket presents.
func (l *lane) header() (header http.Header, renewed bool) {
	header = l.client.options.Header()
	l.mu.Lock()
	defer l.mu.Unlock()
	if current := header.Get("Authorization"); current != l.authorization {
		l.authorization, renewed = current, true
		l.transport.CloseIdleConnections()
	}
	return header, renewed
}

// attempt makes one request, and gives it up if it makes no progress for patience.
func (l *lane) attempt(ctx context.Context, method, address string, body []byte, patience time.Duration) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(patience, func() { cancel(errStalled) })
	defer watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	if request.Header, _ = l.header(); len(body) > 0 {
		request.Header.Set("Content-Type", ContentType)
	}
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK && status != http.StatusNoContent {
		said, _ := io.ReadAll(io.LimitReader(response.Body, refusalBytes)) // The status alone will do.
		return nil, &Refused{Status: status, Body: said}
	}
	return l.read(response, func() {
		watchdog.Reset(patience)
		l.client.hear()
	})
}

func (l *lane) read(response *http.Response, progress func()) ([]byte, error) {
	progress()
	if response.ContentLength == 0 {
		return nil, nil
	}
	limit := int64(l.client.options.MessageBytes + spareBytes)
	answer := bytes.NewBuffer(make([]byte, 0, min(max(response.ContentLength, 0), spareBytes)+bytes.MinRead))
	n, err := answer.ReadFrom(progressReader{io.LimitReader(response.Body, limit+1), progress})
	if n > limit {
		return nil, fmt.Errorf("an answer is over the limit of %d bytes", limit)
	}
	return answer.Bytes(), err
}

type progressReader struct {
	io.Reader
	progress func()
}

func (r progressReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if n > 0 {
		r.progress()
	}
	return n, err
}
