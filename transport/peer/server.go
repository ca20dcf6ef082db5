package peer

import (
	"context"
	"crypto/tls"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/quic-go/quic-go"
	"golang.org/x/time/rate"
)

const (
	// methodLeave tells a dialler to start no more calls. It answers when its
	// large calls have ended, since their streams may not have arrived yet.
	methodLeave = "reach.peer.leave"
	// logInterval spaces out the reports of a fault that lasts.
	logInterval = 30 * time.Second

	reasonStopping = "the hub is stopping"
)

// server answers on the connections that other hubs have dialled.
type server struct {
	config   *Config
	listener *quic.Listener
	refusals rate.Sometimes

	mu       sync.Mutex
	lanes    map[*quic.Conn][]stream
	draining bool

	open    context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startServer(config *Config, socket *socket) (*server, error) {
	s := &server{config: config, lanes: map[*quic.Conn][]stream{}, refusals: rate.Sometimes{Interval: logInterval}}
	var err error
	if s.listener, err = socket.transport.Listen(s.tlsConfig(), quicConfig()); err != nil {
		return nil, err
	}
	s.open, s.cancel = context.WithCancel(context.Background())
	s.running.Go(s.accept)
	return s, nil
}

// tlsConfig logs refused certificates, which the listener never reports.
func (s *server) tlsConfig() *tls.Config {
	config := withProtocol(s.config.ServerTLS)
	if verify := config.VerifyConnection; verify != nil {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			err := verify(state)
			if err != nil {
				s.logRefusal(err)
			}
			return err
		}
	}
	return config
}

func (s *server) logRefusal(err error) {
	s.refusals.Do(func() { s.config.Logger.Warn("refused a connection to the peer port", "error", err) })
}

func (s *server) accept() {
	for {
		conn, err := s.listener.Accept(context.Background())
		if err != nil {
			return // The listener is closed.
		}
		s.running.Go(func() {
			defer hangUp(conn, reasonStopping)
			from, err := s.config.Identify(conn.ConnectionState().TLS)
			if err != nil {
				s.logRefusal(err)
				hangUp(conn, err.Error())
				return
			}
			s.serve(conn, from)
		})
	}
}

// serve returns when the connection has ended, or its last answers have been read.
func (s *server) serve(conn *quic.Conn, from Hub) {
	var first [laneCount]*quic.Stream
	opening, cancel := context.WithTimeout(s.open, handshakeTimeout)
	defer cancel()
	for i := range first {
		var err error
		if first[i], err = conn.AcceptStream(opening); err != nil {
			return
		}
	}
	service := s.config.Serve(from)
	service.Trusting = from.Region == s.config.Region
	lanes := make([]stream, laneCount)
	for i, raw := range first {
		lanes[i] = newStream(conn, raw, service)
	}
	if !s.admit(conn, lanes) {
		return
	}
	defer s.forget(conn)
	// The dialler takes its first answered ping as admission.
	s.running.Go(func() { answerPings(conn) })

	var streams sync.WaitGroup
	defer streams.Wait()
	for _, lane := range lanes {
		streams.Go(func() { lane.run(s.open) })
	}
	for {
		raw, err := conn.AcceptStream(s.open)
		if err != nil {
			return
		}
		streams.Go(func() { newStream(conn, raw, service).run(s.open) })
	}
}

func (s *server) admit(conn *quic.Conn, lanes []stream) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.draining {
		s.lanes[conn] = lanes
	}
	return !s.draining
}

func (s *server) forget(conn *quic.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.lanes, conn)
}

func (s *server) review() {
	s.mu.Lock()
	conns := slices.Collect(maps.Keys(s.lanes))
	s.mu.Unlock()
	for _, conn := range conns {
		if _, err := s.config.Identify(conn.ConnectionState().TLS); err != nil {
			hangUp(conn, err.Error())
		}
	}
}

func (s *server) drain(ctx context.Context) error {
	var peers sync.WaitGroup
	s.mu.Lock()
	s.draining = true
	for _, lanes := range s.lanes {
		// A step fails only if ctx or the connection has ended, and then so do the rest.
		peers.Go(func() {
			_ = lanes[requestLane].Request(ctx, methodLeave, nil, nil)
			for _, lane := range lanes {
				_ = lane.Drain(ctx)
				_ = lane.WaitIdle(ctx)
			}
		})
	}
	s.mu.Unlock()
	_ = s.listener.Close()
	peers.Wait()
	return ctx.Err()
}

// stop begins to close every connection, and wait waits for that.
func (s *server) stop() {
	s.cancel()
	_ = s.listener.Close()
}

func (s *server) wait() { s.running.Wait() }
