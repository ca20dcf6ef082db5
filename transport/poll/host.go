package poll

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// MaxWait is the longest that a GET waits for a batch.
const MaxWait = 15 * time.Second

// Request is one authenticated HTTP request on an open connection.
type Request struct {
	Session string `json:"session"`
	// Owner is the identity that made the request.
	Owner string `json:"owner"`
	// Method is GET, POST or DELETE.
	Method string `json:"method"`
	// Number is the seq of a POST, or the ack of a GET.
	Number uint64 `json:"number,omitzero"`
	WaitMS uint64 `json:"wait_ms,omitzero"`
	Batch  []byte `json:"batch,omitzero"`
}

// Answer is the outcome of a [Request] that was not refused.
type Answer struct {
	Batch []byte `json:"batch,omitzero"`
	// Ended says why the connection is gone, if it is.
	Ended string `json:"ended,omitzero"`
}

// Relay takes a request to the other hub that holds its connection.
type Relay func(ctx context.Context, node string, request Request) (Answer, error)

// Host holds one hub's ends of its connections.
type Host struct {
	node         string
	messageBytes int
	relay        Relay

	mu    sync.Mutex
	conns map[string]*Conn
}

// NewHost returns the host of the hub named node. relay may be nil for a server that stands alone.
func NewHost(node string, messageBytes int, relay Relay) *Host {
	return &Host{node: node, messageBytes: messageBytes, relay: relay, conns: map[string]*Conn{}}
}

// Open starts a connection that only owner may use.
func (h *Host) Open(owner string) *Conn {
	c := &Conn{
		id: rand.Text() + "." + h.node, owner: owner, host: h,
		arrivals: make(chan []byte), posting: make(chan struct{}, 1), changed: make(chan struct{}), closed: make(chan struct{}),
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.conns[c.id] = c
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lease = time.AfterFunc(leaseTime, c.expire)
	return c
}

// Serve answers a request, here or through the hub that its session's id names.
func (h *Host) Serve(ctx context.Context, request Request) (Answer, error) {
	if _, node, named := strings.Cut(request.Session, "."); named && node != h.node && h.relay != nil {
		return h.relay(ctx, node, request)
	}
	return h.ServeHere(ctx, request)
}

// ServeHere is [Host.Serve] for a request that was relayed, and goes no further.
func (h *Host) ServeHere(ctx context.Context, request Request) (Answer, error) {
	h.mu.Lock()
	c := h.conns[request.Session]
	h.mu.Unlock()
	// Another identity does not even learn that the connection exists.
	if c == nil || c.owner != request.Owner {
		return Answer{Ended: fmt.Sprintf("hub %s holds no such connection of this identity", h.node)}, nil
	}
	switch request.Method {
	case http.MethodGet:
		return c.fetch(ctx, request.Number, time.Duration(min(request.WaitMS, uint64(MaxWait.Milliseconds())))*time.Millisecond)
	case http.MethodPost:
		return c.accept(ctx, request.Number, request.Batch)
	case http.MethodDelete:
		c.CloseBecause("the client closed the connection")
		h.forget(c)
		return Answer{}, nil
	default:
		return Answer{}, wire.Refuse(wire.InvalidPayload, "a connection takes GET, POST or DELETE, not %.16s", request.Method)
	}
}

func (h *Host) forget(c *Conn) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.conns, c.id)
}

// Wait returns when no connection is open, or ctx ends. Unlike a WebSocket, a
// connection needs the hub's listener for as long as it lasts.
func (h *Host) Wait(ctx context.Context) {
	for c := h.anyOpen(); c != nil && ctx.Err() == nil; c = h.anyOpen() {
		select {
		case <-c.closed:
		case <-ctx.Done():
		}
	}
}

func (h *Host) anyOpen() *Conn {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, c := range h.conns {
		if !c.isClosed() {
			return c
		}
	}
	return nil
}
