package poll

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	// failingAfter is how many attempts in a row fail before the hub counts as silent.
	failingAfter = 3
	closeTimeout = 250 * time.Millisecond
	defaultWait  = time.Second
)

var errClosed = errors.New("the connection was closed")

// Options describe a client's connection.
type Options struct {
	// TLS may be nil for an http URL.
	TLS *tls.Config
	// Proxy chooses a forward proxy, as in [http.Transport].
	Proxy func(*http.Request) (*url.URL, error)
	// Header returns a new copy of each request's headers, so that a renewed token is used at once.
	Header func() http.Header
	// Wait is how long each GET waits, and so how often an idle hub is heard. The default is a second.
	Wait time.Duration
	// MessageBytes bounds what the hub may send.
	MessageBytes int
}

// Client is a client's end of a connection. Like [Conn], it frames messages for package rpc.
type Client struct {
	options  Options
	url      string
	up, down lane

	// The writer's own.
	sent       uint64
	batchBytes int

	arrivals chan []byte
	unread   []byte // the reader's own

	opened time.Time
	heard  atomic.Int64 // as time since opened

	ctx       context.Context
	end       context.CancelCauseFunc
	receiving sync.WaitGroup
	closeOnce sync.Once
}

// Refused is an HTTP answer that repeating the request will not change.
type Refused struct {
	Status int
	Body   []byte
}

func (r *Refused) Error() string {
	var said struct {
		Detail string `json:"detail"`
	}
	var rpc struct {
		Error struct {
			Message string `json:"message"`
		} `json:"error"`
	}
	switch {
	case json.Unmarshal(r.Body, &said) == nil && said.Detail != "":
		return said.Detail
	case json.Unmarshal(r.Body, &rpc) == nil && rpc.Error.Message != "":
		return rpc.Error.Message
	default:
		return fmt.Sprintf("a long-polling request was answered with HTTP status %d", r.Status)
	}
}

// Dial opens a connection at address, a URL that ends in [Path]. It asks once.
func Dial(ctx context.Context, address string, options Options) (*Client, error) {
	if options.Wait <= 0 {
		options.Wait = defaultWait
	}
	c := &Client{options: options, batchBytes: batchBytes, arrivals: make(chan []byte), opened: time.Now()}
	c.up.init(c)
	c.down.init(c)
	body, err := c.up.attempt(ctx, http.MethodPost, address, nil, math.MaxInt64)
	var opened struct {
		Session string `json:"session"`
	}
	if err == nil && (json.Unmarshal(body, &opened) != nil || opened.Session == "") {
		err = fmt.Errorf("the answer to POST %s is not a hub's", Path)
	}
	if err != nil {
		c.up.transport.CloseIdleConnections()
		return nil, err
	}
	c.url = address + "/" + url.PathEscape(opened.Session)
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.receiving.Go(func() { c.end(c.receive()) })
	return c, nil
}

// receive keeps one GET waiting until the connection ends.
func (c *Client) receive() error {
	for ack := uint64(0); ; {
		address := fmt.Sprintf("%s?ack=%d&wait=%d", c.url, ack, c.options.Wait.Milliseconds())
		batch, _, err := c.down.insist(http.MethodGet, address, nil, c.options.Wait)
		switch {
		case err != nil:
			return err
		case !wellFormed(batch):
			return errors.New("an answer is not a batch of messages; a proxy may be rewriting it")
		case len(batch) == 0:
			continue
		}
		select {
		case c.arrivals <- batch:
			ack++
		case <-c.ctx.Done():
			return errClosed
		}
	}
}

// ReadFrame returns the next message.
func (c *Client) ReadFrame() (message []byte, err error) {
	if len(c.unread) == 0 {
		select {
		case c.unread = <-c.arrivals:
		case <-c.ctx.Done():
			return nil, context.Cause(c.ctx)
		}
	}
	message, c.unread = unpack(c.unread)
	return message, nil
}

func (c *Client) hear() { c.heard.Store(int64(time.Since(c.opened))) }

// Silence is how long the hub has been quiet; up to [Options.Wait] is normal.
// It is endless while requests keep failing.
func (c *Client) Silence() time.Duration {
	if max(c.up.failures.Load(), c.down.failures.Load()) >= failingAfter {
		return math.MaxInt64
	}
	return time.Since(c.opened) - time.Duration(c.heard.Load())
}

// Close tells the hub if that is quick, and ends the connection.
func (c *Client) Close() error {
	c.closeOnce.Do(func() {
		c.end(errClosed)
		c.receiving.Wait()
		if errors.Is(context.Cause(c.ctx), errClosed) {
			_, _ = c.up.attempt(context.Background(), http.MethodDelete, c.url, nil, closeTimeout) // Otherwise the lease runs out.
		}
		c.up.transport.CloseIdleConnections()
		c.down.transport.CloseIdleConnections()
	})
	return nil
}
