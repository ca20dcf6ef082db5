// Package uplink keeps one logical connection to a region's hubs. It moves to
// another hub when its own dies, goes silent or drains, renews the credentials,
// and registers again what it provides.
package uplink

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/transport/wire"
)

// Config says who connects, and where.
type Config struct {
	Credentials *creds.Credentials
	// Hubs are tried first, in order. With none, the link picks at random
	// among the credentials' hubs.
	Hubs []string
	// ReconnectInterval is the first step of the backoff. The default is a second.
	ReconnectInterval time.Duration
	// Transport forces one way of carrying messages. The default is REACH_TRANSPORT, else [Auto].
	Transport Transport
	// Client names the process to hubs, which derive its instances' ids from that. The default is random.
	Client string
	// Generation orders the links of one Client: a later one takes over the instances of an earlier.
	Generation uint32
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Link is the connection. It is a [wire.Handler], safe for concurrent use.
type Link struct {
	creds     *creds.Credentials
	log       *slog.Logger
	firstStep time.Duration
	hubs      hubList
	id        string
	dials     atomic.Uint64
	transport Transport
	// blocked holds the addresses at which the last session had to poll.
	blocked sync.Map
	crowd   crowd

	state  atomic.Pointer[state]
	hello  atomic.Pointer[wire.Hello]
	wanted chan struct{} // says that a caller waits for a connection

	phase     atomic.Int32
	executing atomic.Int64

	// mu orders a change of session against a change of provisions, so that
	// each provision is registered once on each session.
	mu         sync.Mutex
	provisions atomic.Pointer[provisions]
	sessions   map[*session]struct{}

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// state is what callers see of the link. It never changes; the next replaces it.
type state struct {
	// session is nil while the link looks for a hub.
	session *session
	// failures say why it has found none so far.
	failures failures
	// triedAll is set once each hub has failed.
	triedAll bool
	replaced chan struct{}
}

// New returns a link that connects in the background, whenever a hub appears.
func New(config Config) (*Link, error) {
	given, err := creds.ParseAddresses(config.Hubs...)
	if err != nil {
		return nil, err
	}
	if len(given) == 0 && len(config.Credentials.Hubs()) == 0 {
		return nil, errors.New("no hub address is known: the credentials in " + config.Credentials.Dir() +
			" name none; pass --hub HOST:PORT or set REACH_HUB_ADDR")
	}
	transport, err := config.Transport.resolve()
	if err != nil {
		return nil, err
	}
	l := &Link{
		transport: transport,
		creds:     config.Credentials,
		log:       cmp.Or(config.Logger, slog.Default()),
		firstStep: cmp.Or(max(config.ReconnectInterval, 0), time.Second),
		hubs:      hubList{given: given},
		id:        cmp.Or(config.Client, rand.Text()),
		wanted:    make(chan struct{}, 1),
		sessions:  map[*session]struct{}{},
	}
	l.dials.Store(uint64(config.Generation) << 32)
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.state.Store(&state{replaced: make(chan struct{})})
	l.hello.Store(new(wire.Hello))
	l.provisions.Store(new(provisions))
	l.running.Go(l.supervise)
	return l, nil
}

// Ready waits for a connection. It fails once each hub has been tried in vain.
func (l *Link) Ready(ctx context.Context) error {
	_, err := l.await(ctx, func(s *state) bool { return s.triedAll })
	return err
}

// Hello returns the greeting of the hub last connected to. It is empty before the first.
func (l *Link) Hello() wire.Hello { return *l.hello.Load() }

// Done is closed when the link has been closed.
func (l *Link) Done() <-chan struct{} { return l.ctx.Done() }

// publish is for the supervisor alone.
func (l *Link) publish(next *state) {
	next.replaced = make(chan struct{})
	close(l.state.Swap(next).replaced)
}

// usable returns the session that takes new calls, or nil.
func (s *state) usable() *session {
	if s.session != nil && s.session.conn.TakesCalls() {
		return s.session
	}
	return nil
}

// await returns a usable session. It gives up on refused credentials, and when
// hopeless says so, but only after an attempt that ended while it waited.
func (l *Link) await(ctx context.Context, hopeless func(*state) bool) (*session, error) {
	for current, fresh := l.state.Load(), false; ; current, fresh = l.state.Load(), true {
		if l.phase.Load() >= closing {
			return nil, errClosed()
		}
		if s := current.usable(); s != nil {
			return s, nil
		}
		if fresh && (current.failures.refusal() != nil || hopeless != nil && hopeless(current)) {
			return nil, current.failures.explain()
		}
		select {
		case l.wanted <- struct{}{}:
		default:
		}
		select {
		case <-current.replaced:
		case <-l.ctx.Done():
		case <-ctx.Done():
			return nil, gaveUp(ctx, current.failures.explain())
		}
	}
}

// gaveUp is the error of a wait that ctx ended: its cause if time ran out.
func gaveUp(ctx context.Context, cause error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return wire.Refuse(wire.Cancelled, "cancelled while waiting (%v)", cause)
	}
	return cause
}

func errClosed() error { return wire.Refuse(wire.Cancelled, "the client is closed") }
