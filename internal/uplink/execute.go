package uplink

import (
	"context"
	"maps"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

// provisions lists the versions provided of each service. A change replaces
// the whole map, so that calls take no lock.
type provisions map[string][]*Provision

// find falls back on a provision that left its version to the hub.
func (ps provisions) find(service, version string) (found *Provision) {
	for _, p := range ps[service] {
		if p.version == version {
			return p
		}
		if p.version == "" {
			found = p
		}
	}
	return found
}

func (ps provisions) with(service string, versions []*Provision) *provisions {
	next := make(provisions, len(ps)+1)
	maps.Copy(next, ps)
	if next[service] = versions; len(versions) == 0 {
		delete(next, service)
	}
	return &next
}

func (l *Link) add(p *Provision) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.phase.Load() != serving {
		return errClosed()
	}
	current := *l.provisions.Load()
	if twin := current.find(p.service, p.version); twin != nil && twin.version == p.version {
		return wire.Refuse(wire.Conflict, "this client already provides that version of %s; give all its operations at once, or withdraw it first", p.service)
	}
	l.provisions.Store(current.with(p.service, append(slices.Clone(current[p.service]), p)))
	if s := l.state.Load().session; s != nil {
		l.running.Go(func() { p.register(s) })
	}
	return nil
}

func (l *Link) remove(p *Provision) {
	l.mu.Lock()
	defer l.mu.Unlock()
	current := *l.provisions.Load()
	others := slices.DeleteFunc(slices.Clone(current[p.service]), func(other *Provision) bool { return other == p })
	l.provisions.Store(current.with(p.service, others))
}

// execute runs a call that a hub has sent.
func (l *Link) execute(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	if call.Refusal != nil {
		return wire.Reply{}, call.Refusal
	}
	// Counted before the phase is read, so that Shutdown cannot miss the call.
	l.executing.Add(1)
	defer l.executing.Add(-1)
	p := l.provisions.Load().find(call.Service, call.Version)
	if p == nil || l.phase.Load() >= finishing {
		return wire.Reply{}, wire.Decline("this instance no longer provides %s", call.Service)
	}
	return p.handler.Handle(ctx, call)
}
