package uplink

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const registerTimeout = 30 * time.Second

// Provision is one version of a service that a link keeps registered.
type Provision struct {
	link             *Link
	service, version string
	definition       atomic.Pointer[jsontext.Value]
	handler          wire.Handler
	// outcome receives the first registration's success or lasting failure.
	outcome   chan error
	withdrawn chan struct{}

	mu           sync.Mutex
	holder       *session // nil before the first registration
	registration wire.Registration
	problem      error // the last failure
}

// Provide registers definition, here and on each later connection, and passes
// its calls to handler. It waits, as long as ctx allows, for a hub that can
// take the registration. After an error nothing is provided.
func (l *Link) Provide(ctx context.Context, definition wire.Definition, handler wire.Handler) (*Provision, error) {
	encoded, err := rpc.Encode(&definition)
	if err != nil {
		return nil, wire.Refuse(wire.InvalidPayload, "the definition of %s is not JSON: %v", definition.Service, err)
	}
	p := &Provision{
		link: l, service: definition.Service, version: definition.Version, handler: handler,
		outcome: make(chan error, 1), withdrawn: make(chan struct{}),
	}
	p.definition.Store(&encoded)
	if err := l.add(p); err != nil {
		return nil, err
	}
	if err := p.awaitOutcome(ctx); err != nil {
		_ = p.Withdraw(ctx) // Should it have been registered just now, its calls are declined.
		return nil, err
	}
	return p, nil
}

func (p *Provision) awaitOutcome(ctx context.Context) error {
	for {
		s, err := p.link.await(ctx, nil)
		if err != nil {
			return err
		}
		select {
		case err := <-p.outcome:
			return err
		case <-s.left:
		case <-ctx.Done():
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.problem != nil {
				return gaveUp(ctx, p.problem)
			}
			return wire.Classify(ctx.Err())
		}
	}
}

// Registration is what the hub last answered.
func (p *Provision) Registration() wire.Registration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.registration
}

// Withdraw takes the instance out of service. Running calls finish.
func (p *Provision) Withdraw(ctx context.Context) error {
	p.mu.Lock()
	if p.isWithdrawn() {
		p.mu.Unlock()
		return nil
	}
	close(p.withdrawn)
	holder, instance := p.holder, p.registration.Instance
	p.mu.Unlock()

	// Calls that are already on their way are served until the hub has answered.
	defer p.link.remove(p)
	if holder == nil {
		return nil
	}
	return holder.deregister(ctx, instance)
}

func (p *Provision) isWithdrawn() bool {
	select {
	case <-p.withdrawn:
		return true
	default:
		return false
	}
}

func (s *session) deregister(ctx context.Context, instance string) error {
	err := s.conn.Request(ctx, wire.MethodDeregister, wire.Deregistration{Instance: instance}, nil)
	if s.conn.Err() != nil {
		return nil // The instance went with its connection.
	}
	return err
}

// register tries until s holds the registration or is left.
func (p *Provision) register(s *session) {
	l := p.link
	for pauses := backoff(l.firstStep / 4); !p.isWithdrawn() && l.phase.Load() == serving; {
		err := p.registerOn(s)
		if err == nil || !s.conn.TakesCalls() || !p.noteFailure(err) {
			return
		}
		l.log.Warn("could not register; will retry", "service", p.service, "hub", s.hub, "error", err)
		if !sleep.Unless(l.ctx, pauses.next(), s.left) {
			return
		}
	}
}

func (p *Provision) registerOn(s *session) error {
	ctx, cancel := context.WithTimeout(p.link.ctx, registerTimeout)
	defer cancel()
	registration, err := wire.SendDefinition(ctx, s.conn, s.hello.Limits, wire.MethodRegister, *p.definition.Load())
	if err != nil {
		return err
	}
	if !p.noteSuccess(s, registration) {
		return s.deregister(ctx, registration.Instance)
	}
	return nil
}

// noteSuccess reports false if the provision was withdrawn meanwhile.
func (p *Provision) noteSuccess(s *session, registration wire.Registration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A hub that was silent may answer after its successor has.
	if p.holder == nil || p.link.state.Load().session == s {
		p.holder, p.registration = s, registration
	}
	p.settle(nil)
	return !p.isWithdrawn()
}

// noteFailure reports whether to retry. What was accepted once is always
// retried: the grant or definition in its way may be put right.
func (p *Provision) noteFailure(err error) (retry bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.problem = err
	if p.holder != nil || transient(err) {
		return true
	}
	p.settle(err)
	return false
}

func (p *Provision) settle(err error) {
	select {
	case p.outcome <- err:
	default:
	}
}

func transient(err error) bool {
	for _, reason := range []wire.Reason{wire.NoQuorum, wire.Overloaded, wire.RateLimited, wire.Timeout, wire.NoAvailableAgent} {
		if errors.Is(err, reason) {
			return true
		}
	}
	return false
}
