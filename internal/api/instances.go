package api

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/agent-reach/reach/internal/presence"
	"github.com/agent-reach/reach/transport/wire"
)

// maxInstances bounds what one connection may provide.
const maxInstances = 4096

// instance is one version of a service that a connection provides.
type instance struct {
	presence.Entry
	// claims are the names that its identity must stay granted.
	claims []string
	// suspended is set while one of them is not.
	suspended bool
}

// provide makes this connection an instance of a service, and returns its id.
func (s *session) provide(ctx context.Context, service, version string) (string, error) {
	// The caller is part of the id, so that no client can displace another's instance.
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q", s.caller.Load(), s.client.id, service, version))
	entry := presence.Entry{ID: hex.EncodeToString(sum[:8]), Service: service, Version: version, Fence: s.client.fence}
	added := &instance{Entry: entry, claims: []string{service}}
	if stored := s.View().Service(service).Version(version); stored != nil {
		added.claims = stored.Claims()
	}
	s.providing.Lock()
	if s.instances[entry.ID] == nil && len(s.instances) >= maxInstances {
		s.providing.Unlock()
		return "", wire.Refuse(wire.TooLarge, "one connection may provide %d services; open another", maxInstances)
	}
	s.instances[entry.ID] = added
	s.providing.Unlock()
	s.Presence.Attach(ctx, entry, s.conn)

	// A grant may have gone since it was checked, or the instance been withdrawn before it was attached.
	s.providing.Lock()
	defer s.providing.Unlock()
	switch s.instances[entry.ID] {
	case added:
		s.review(added)
	case nil:
		s.Presence.Detach(withoutWaiting(), entry.ID, s.conn)
	}
	return entry.ID, nil
}

// withdraw takes out those of the connection's instances that fit what, and reports whether there were any.
func (s *session) withdraw(ctx context.Context, what wire.Deregistration) (found bool) {
	fits := func(wanted, value string) bool { return wanted == "" || wanted == value }
	var ids []string
	s.providing.Lock()
	for id, i := range s.instances {
		if fits(what.Instance, id) && fits(what.Service, i.Service) && fits(what.Version, i.Version) {
			ids = append(ids, id)
			delete(s.instances, id)
		}
	}
	s.providing.Unlock()
	for _, id := range ids {
		s.Presence.Detach(ctx, id, s.conn)
	}
	return len(ids) > 0
}

// ReviewInstances takes out the connected instances that have lost a grant, and puts back those that have it again.
func (s *Server) ReviewInstances() {
	for _, session := range s.connected() {
		session.providing.Lock()
		for _, i := range session.instances {
			session.review(i)
		}
		session.providing.Unlock()
	}
}

// review needs the providing lock.
func (s *session) review(i *instance) {
	granted := s.standing.Err() == nil && new(s.View().IdentityOrBlank(s.name())).MayProvideAll(i.claims)
	switch {
	case !granted:
		if !i.suspended {
			s.Logger.Info("an instance is out, as its identity may no longer provide it", "identity", s.name(), "service", i.Service)
		}
		s.Presence.Detach(withoutWaiting(), i.ID, s.conn)
	case i.suspended:
		s.Presence.Attach(withoutWaiting(), i.Entry, s.conn)
	}
	i.suspended = !granted
}

// withoutWaiting is the context of a change of presence that does not wait for the siblings.
func withoutWaiting() context.Context {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	return ended
}
