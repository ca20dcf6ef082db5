// Package provider offers one local service down a reachlet's connection, for
// as long as the service is healthy.
package provider

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/endpoints/upstream"
	"github.com/agent-reach/reach/internal/reachlet/config"
	"github.com/agent-reach/reach/internal/uplink"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// A refused registration is tried again, since an admin may grant what it lacked.
const (
	firstRetry   = time.Second
	longestRetry = 30 * time.Second
)

// State says whether the hub sends a service calls.
type State string

// The states of a service.
const (
	Waiting    State = "waiting"
	Registered State = "registered"
	Unhealthy  State = "unhealthy"
	Refused    State = "refused"
)

// Provider relays the calls of one service.
type Provider struct {
	service atomic.Pointer[config.Service]
	offer   atomic.Pointer[offer]
	client  upstream.Client
	monitor *upstream.Monitor
	log     *slog.Logger
	leaving atomic.Bool

	unfollow  context.CancelFunc
	following sync.WaitGroup
	// changed is signalled when the health or the offer may have.
	changed chan struct{}
	// tried is closed once the first registration has an outcome.
	tried     chan struct{}
	markTried func()

	mu      sync.Mutex
	state   State
	refusal error
}

// Open prepares the way to a service and starts checking its health.
func Open(opener *upstream.Opener, service *config.Service, limits wire.Limits, log *slog.Logger) (*Provider, error) {
	p := &Provider{
		log:     log.With("service", service.Service),
		changed: make(chan struct{}, 1), tried: make(chan struct{}), state: Waiting,
	}
	p.markTried = sync.OnceFunc(func() { close(p.tried) })
	p.service.Store(service)
	p.offer.Store(newOffer(*service))
	var err error
	if p.client, err = p.openClient(opener, service, limits); err != nil {
		return nil, service.Locate(err)
	}
	p.monitor = upstream.Watch(service.Heartbeat, p.client.Check, p.noteHealth)
	ctx, unfollow := context.WithCancel(context.Background())
	if p.unfollow = unfollow; service.Transport.DescribesItself() {
		p.following.Go(func() { p.follow(ctx) })
	}
	return p, nil
}

func (p *Provider) operation(name string) *wire.Capability {
	return p.offer.Load().operations[wire.FoldOperation(name)]
}

func (p *Provider) secret(id string, _ egress.Use) (string, error) {
	return p.service.Load().Secrets[id], nil
}

// Refresh takes up a later reading of the same definition, for its secrets and lines.
func (p *Provider) Refresh(service *config.Service) { p.service.Store(service) }

// Handle makes one attempt. Repeating it is the hub's decision.
func (p *Provider) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	if p.leaving.Load() {
		return wire.Reply{}, wire.Decline("this instance of %s is stopping", call.Service)
	}
	if p.operation(call.Operation) == nil {
		// A replica with a newer definition has it.
		return wire.Reply{}, wire.Decline("this instance of %s has no operation %s", call.Service, call.Operation)
	}
	reply, err := p.client.Handle(ctx, call)
	if err != nil {
		return reply, wire.Relay(err)
	}
	return reply, nil
}

func (p *Provider) noteHealth(cause error) {
	if cause != nil {
		p.log.Warn("the service fails its health checks; withdrawing it", "error", cause)
	}
	p.wake()
}

func (p *Provider) wake() {
	select {
	case p.changed <- struct{}{}:
	default:
	}
}

// Offer keeps the service registered while it is healthy, until ctx ends. What
// is registered then stays so until the link is shut down.
func (p *Provider) Offer(ctx context.Context, link *uplink.Link) {
	var provision *uplink.Provision
	var registered *offer
	for pause := firstRetry; ctx.Err() == nil; {
		var retry <-chan time.Time
		switch o := p.offer.Load(); {
		case !p.monitor.Online() || o.known() && len(o.Capabilities) == 0:
			if provision != nil {
				_ = provision.Withdraw(ctx) // Whatever the hub answers, the link declines its calls from now on.
			}
			provision, registered = nil, nil
			p.enter(Unhealthy, nil)
		case o.known() && o != registered:
			var err error
			if provision == nil {
				provision, err = link.Provide(ctx, o.Announced(), p)
			} else {
				err = provision.Redefine(ctx, o.Announced())
			}
			if err == nil {
				registered = o
				p.log.Info("registered", "version", o.Version, "instance", provision.Registration().Instance)
				p.enter(Registered, nil)
			} else if ctx.Err() == nil {
				err = p.service.Load().Locate(err)
				p.log.Error("the hub refused the service; will try again", "error", err)
				p.enter(Refused, err)
				retry, pause = time.After(pause), min(2*pause, longestRetry)
			}
		}
		select {
		case <-p.changed:
		case <-retry:
		case <-ctx.Done():
		}
	}
}

func (p *Provider) enter(state State, refusal error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state, p.refusal = state, refusal
	p.markTried()
}

// State is the service's present state.
func (p *Provider) State() State {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

// Accepted waits for the first registration, and returns the hub's refusal if it stands.
func (p *Provider) Accepted(ctx context.Context) error {
	select {
	case <-p.tried:
	case <-ctx.Done():
		return p.service.Load().Locate(errors.New("no hub has taken the registration yet; see `reach cluster status`"))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.refusal
}

// Leave declines all later calls.
func (p *Provider) Leave() { p.leaving.Store(true) }

// Close stops the checks, and the service if it is a command. Running calls finish.
func (p *Provider) Close() {
	p.unfollow()
	p.following.Wait()
	p.monitor.Close()
	p.client.Close()
}
