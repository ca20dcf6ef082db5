// Package mcpserver shows the catalog to MCP clients, over HTTP and stdio, in
// every revision of the protocol. It turns their requests into calls and
// methods of a [Backend], and carries arguments and results as raw bytes.
package mcpserver

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/version"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// Via is the [wire.Call.Via] of its calls.
	Via = "mcp"
	// Path is where a [Server] is mounted, along with everything below it.
	Path = "/mcp"

	// transferTimeout is how long a client may take to send a body, or to read a message.
	transferTimeout = 30 * time.Second
)

// Backend does what one client asks, as that client's identity.
type Backend interface {
	wire.Handler
	wire.Methods
}

// View is what a client is shown. The zero value is every tool that it may call.
type View struct {
	// Service shows one service under its own names, with its resources and prompts.
	Service string
	// Search shows two tools, search and call, in place of the others.
	Search bool
}

// Config is what a [Server] needs. HTTP needs a Gate, and the rest is optional.
type Config struct {
	Gate   front.Gate
	Limits wire.Limits
	// Relay gives a note to [Server.Deliver] of the other servers behind the same
	// load balancer, and reports whether one took it.
	Relay func(ctx context.Context, note wire.MCPNote) bool
}

// Server answers MCP clients. It is an [net/http.Handler].
type Server struct {
	config  Config
	version string
	known   known
	post    post

	// life ends the work that outlasts its HTTP request.
	life     context.Context
	end      context.CancelFunc
	mu       sync.Mutex
	detached sync.WaitGroup

	// onStream counts the requests in that work, by the stream that awaits their answers.
	counting sync.Mutex
	onStream map[session]int
}

// New makes a server.
func New(config Config) *Server {
	config.Limits = cmp.Or(config.Limits, wire.DefaultLimits())
	s := &Server{config: config, version: version.Current(), known: newKnown(), post: newPost(), onStream: map[session]int{}}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close cancels the work that no HTTP request owns, and waits for it.
func (s *Server) Close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.detached.Wait()
}

// detach runs work on a goroutine that Close waits for, or at once if that has been called.
func (s *Server) detach(work func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		work()
		return
	}
	s.detached.Go(work)
}

// ask runs a method. A backend in this process gives its result as it is, and any other as JSON.
func ask[R any](ctx context.Context, backend Backend, method string, params any) (result R, err error) {
	answer, err := backend.Serve(ctx, &wire.Request{Method: method, Params: encode(params)})
	if direct, ok := answer.(R); ok || err != nil {
		return direct, err
	}
	err = json.Unmarshal(encode(answer), &result)
	return result, err
}
