package api

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/presence"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// maxInstances bounds what one connection may provide.
const maxInstances = 4096

// session is one authenticated WebSocket or HTTP request.
type session struct {
	*Server
	proof identity.Session
	// caller is replaced when a visitor renews its token.
	caller   atomic.Pointer[wire.Caller]
	client   client
	onlyAuth bool

	// The rest is for a WebSocket only.
	conn       *rpc.Conn
	disconnect func(reason string)
	expiry     *time.Timer
	leaving    atomic.Bool

	providing sync.Mutex
	instances map[string]presence.Entry
}

// Handle routes a call as this session's identity.
func (s *session) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	call.Caller = s.caller.Load()
	switch {
	case s.onlyAuth:
		call.Refusal = wire.Refuse(wire.Unauthenticated, "%s serves only renewal; send calls to /rpc", authPath)
	case s.leaving.Load() && call.Context == "":
		// A nested call belongs to one that is being allowed to finish.
		call.Refusal = s.Ready()
	}
	return s.Router.Handle(ctx, call)
}

// Attach makes the session a connection.
func (s *session) Attach(conn *rpc.Conn, disconnect func(reason string)) {
	s.conn, s.disconnect, s.instances = conn, disconnect, map[string]presence.Entry{}
	if s.client.id == "" {
		s.client = anonymousClient()
	}
	s.expiry = time.AfterFunc(untilExpired(s.proof.Expires), func() {
		disconnect("the token has expired; renew it and connect again")
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	s.connections[s] = struct{}{}
}

func untilExpired(expires time.Time) time.Duration { return time.Until(expires) + identity.Skew }

// Close takes the connection's instances out.
func (s *session) Close() {
	if s.conn == nil {
		return
	}
	s.expiry.Stop()
	ended, cancel := context.WithCancel(context.Background())
	cancel() // Nobody is left to wait for the siblings.
	s.withdraw(ended, wire.Deregistration{})
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.connections, s)
}

// provide makes this connection an instance of a service, and returns its id.
func (s *session) provide(ctx context.Context, service, version string) (string, error) {
	// The caller is part of the id, so that no client can displace another's instance.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q", s.caller.Load(), s.client.id, service, version))
	entry := presence.Entry{ID: hex.EncodeToString(sum[:8]), Service: service, Version: version, Fence: s.client.fence}
	s.providing.Lock()
	_, held := s.instances[entry.ID]
	if !held && len(s.instances) >= maxInstances {
		s.providing.Unlock()
		return "", wire.Refuse(wire.TooLarge, "one connection may provide %d services; open another", maxInstances)
	}
	s.instances[entry.ID] = entry
	s.providing.Unlock()
	s.Presence.Attach(ctx, entry, s.conn)
	return entry.ID, nil
}

// withdraw takes out those of the connection's instances that fit what, and reports whether there were any.
func (s *session) withdraw(ctx context.Context, what wire.Deregistration) (found bool) {
	s.providing.Lock()
	entries := slices.DeleteFunc(slices.Collect(maps.Values(s.instances)), func(e presence.Entry) bool {
		return what.Instance != "" && what.Instance != e.ID || what.Service != "" && what.Service != e.Service ||
			what.Version != "" && what.Version != e.Version
	})
	for _, entry := range entries {
		delete(s.instances, entry.ID)
	}
	s.providing.Unlock()
	for _, entry := range entries {
		s.Presence.Detach(ctx, entry.ID, s.conn)
	}
	return len(entries) > 0
}

// seeOff ends the connection without failing a call.
func (s *session) seeOff(ctx context.Context) {
	if s.client.moves {
		moving, cancel := context.WithTimeout(ctx, movingTime)
		defer cancel()
		_ = s.conn.Drain(moving) // One that does not answer is closed all the same.
		select {
		case <-s.conn.Done():
		case <-moving.Done():
		}
	}
	s.leaving.Store(true)
	s.withdraw(ctx, wire.Deregistration{})
	_ = s.conn.WaitIdle(ctx) // Past the drain timeout, what still runs is cancelled.
	s.conn.Close()
}
