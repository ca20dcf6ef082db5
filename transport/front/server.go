// Package front serves the HTTP ways in: JSON-RPC on /ws, /poll, /rpc and /auth, and
// the flat envelope on /route. A [Gate] decides who is let in and answers them.
package front

import (
	"cmp"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/poll"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// The values of [wire.Call.Via].
const (
	ViaWebSocket = "ws"
	ViaPoll      = "poll"
	ViaRPC       = "rpc"
	ViaRoute     = "route"
)

const defaultTransferTimeout = 30 * time.Second

// Gate authenticates requests.
type Gate interface {
	// Admit opens a session, or fails with a [*wire.Error]. It keeps no part of r
	// that it does not need: a WebSocket outlives its request.
	Admit(r *http.Request) (Session, error)
}

// Session answers one connection or one HTTP request. Handle also gets the
// calls that could not be read, and must answer those with their Refusal.
type Session interface {
	wire.Handler
	wire.Methods
	// Attach hands over a WebSocket or polled connection before it runs. disconnect ends it and tells the client why.
	Attach(conn *rpc.Conn, disconnect func(reason string))
	// Close follows the end of the connection or request, and of all its calls.
	Close()
}

// Config is what a [Server] needs. Only Gate is required.
type Config struct {
	Gate   Gate
	Limits wire.Limits
	Logger *slog.Logger
	// Polling, if set, offers long polling to clients that cannot use a WebSocket.
	Polling *Polling
	// TransferTimeout is how long a client may take to send a body, or to read
	// an answer or event. The default is 30 s.
	TransferTimeout time.Duration
}

// Server is the [http.Handler] of the ways in.
type Server struct {
	config    Config
	exchanges sync.Pool

	mu      sync.Mutex
	sockets map[*rpc.Conn]struct{}
	closed  bool
	running sync.WaitGroup
}

// New makes a server.
func New(config Config) *Server {
	config.Limits = cmp.Or(config.Limits, wire.DefaultLimits())
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	config.TransferTimeout = cmp.Or(config.TransferTimeout, defaultTransferTimeout)
	s := &Server{config: config, sockets: map[*rpc.Conn]struct{}{}}
	s.exchanges.New = func() any { return newExchange(&s.config) }
	return s
}

// ServeHTTP serves one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := s.exchanges.Get().(*exchange)
	x.begin(w, r)
	switch r.URL.Path {
	case "/rpc", "/auth":
		if x.allows(http.MethodPost) {
			x.serveRPC()
		}
	case "/route":
		if x.allows(http.MethodPost) {
			x.serveRoute()
		}
	case "/ws":
		if x.allows(http.MethodGet) {
			s.serveWebSocket(x)
		}
	default:
		if id, ok := strings.CutPrefix(r.URL.Path+"/", poll.Path+"/"); ok && s.config.Polling != nil {
			s.servePoll(x, strings.TrimSuffix(id, "/"))
			break
		}
		x.hint(http.StatusNotFound, "not_found",
			fmt.Sprintf("there is nothing at %.64q; use POST /rpc, POST /route or a WebSocket on /ws", r.URL.Path))
	}
	x.end()
	s.exchanges.Put(x)
}

// Close ends the connections, refuses new ones, and waits until their sessions
// are closed. Plain requests belong to the [http.Server].
func (s *Server) Close() {
	s.mu.Lock()
	s.closed = true
	for conn := range s.sockets {
		s.running.Go(conn.Close)
	}
	s.mu.Unlock()
	s.running.Wait()
}
