package egress

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	defaultIdleTimeout = time.Minute
	defaultMaxLifetime = 30 * time.Minute
)

// PoolConfig describes one endpoint's pool.
type PoolConfig struct {
	Dialer Dialer
	// Address is host:port.
	Address string
	// TLS is nil for plain TCP. It is asked at each dial and each reuse: a
	// connection serves only while TLS returns the very config that made it.
	TLS func() (*tls.Config, error)
	// Size is nil for the defaults.
	Size *wire.Pool
}

// Pool lends out connections to one endpoint, each to one call at a time.
// Its errors are [*wire.Error]s of calls that did not run.
type Pool struct {
	config                   PoolConfig
	host                     string
	port                     int
	minIdle, maxSize         int
	idleTimeout, maxLifetime time.Duration

	// places holds one token for each connection that is lent or being made.
	// A dial happens only when none is idle, so this bounds the open ones too.
	places chan struct{}
	turns  budget.Turns
	mu     sync.Mutex
	idle   []*Conn // longest idle first

	lifetime context.Context
	end      context.CancelFunc
	tending  sync.WaitGroup
}

// NewPool makes a pool, and opens its min_idle connections in the background.
func NewPool(config PoolConfig) (*Pool, error) {
	host, port, err := splitAddress(config.Address)
	if err != nil {
		return nil, err
	}
	size := cmp.Or(config.Size, new(wire.Pool))
	if err := size.Check(); err != nil {
		return nil, fmt.Errorf("connection_pool: %w", err)
	}
	maxSize := size.Size()
	if config.TLS == nil {
		config.TLS = func() (*tls.Config, error) { return nil, nil }
	}
	p := &Pool{
		config: config, host: host, port: port, minIdle: size.MinIdle, maxSize: maxSize,
		idleTimeout: size.IdleTimeout.Or(defaultIdleTimeout), maxLifetime: size.MaxLifetime.Or(defaultMaxLifetime),
		places: make(chan struct{}, maxSize+size.MaxOverflow),
	}
	p.lifetime, p.end = context.WithCancel(context.Background())
	p.tending.Go(p.tend)
	return p, nil
}

// Get lends a connection, which must come back through [Pool.Put]. It waits
// for one until deadline, unless that is zero, taking turns with callers other than who.
func (p *Pool) Get(ctx context.Context, who budget.Identity, deadline time.Time) (*Conn, error) {
	if p.lifetime.Err() != nil {
		return nil, wire.Unreachable("the endpoint has been withdrawn")
	}
	if err := p.takePlace(ctx, who, deadline); err != nil {
		return nil, err
	}
	conn, err := p.reuseOrDial(ctx, deadline)
	if err != nil {
		<-p.places
	}
	return conn, err
}

func (p *Pool) takePlace(ctx context.Context, who budget.Identity, deadline time.Time) error {
	select {
	case p.places <- struct{}{}:
		return nil
	default:
	}
	ctx, cancel := WithDeadline(ctx, deadline)
	defer cancel()
	if leave, err := p.turns.Wait(ctx, who); err == nil {
		defer leave()
		select {
		case p.places <- struct{}{}:
			return nil
		case <-ctx.Done():
		}
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		return interrupted(ctx.Err())
	}
	return wire.Refuse(wire.Overloaded, "all %d connections to the endpoint stayed busy until the call's deadline; "+
		"raise connection_pool.max_size or add an instance", cap(p.places))
}

func (p *Pool) reuseOrDial(ctx context.Context, deadline time.Time) (*Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, interrupted(err)
	}
	if refusal := p.config.Dialer.Admit(p.host, p.port); refusal != nil {
		return nil, refusal
	}
	security, err := p.config.TLS()
	if err != nil {
		return nil, err
	}
	for conn := p.takeIdle(); conn != nil; conn = p.takeIdle() {
		if conn.security == security && time.Since(conn.opened) < p.maxLifetime && conn.usable() {
			return conn, nil
		}
		conn.Abort()
	}
	ctx, cancel := WithDeadline(ctx, deadline)
	defer cancel()
	return p.Dial(ctx)
}

func (p *Pool) takeIdle() (conn *Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		conn, p.idle[last], p.idle = p.idle[last], nil, p.idle[:last]
	}
	return conn
}

// Lent is how many connections are in use, or being made.
func (p *Pool) Lent() int { return len(p.places) }

// Put takes back a connection. It is reusable if its last answer was read to the end.
func (p *Pool) Put(conn *Conn, reusable bool) {
	conn.idleSince = time.Now()
	p.mu.Lock()
	// Overflow connections serve while they are needed, and close as the load falls.
	if reusable = reusable && len(p.idle) < p.maxSize && p.lifetime.Err() == nil; reusable {
		p.idle = append(p.idle, conn)
	}
	p.mu.Unlock()
	if !reusable {
		conn.Abort()
	}
	<-p.places
}

// Close closes the idle connections, and each lent one when it comes back.
func (p *Pool) Close() {
	p.end()
	p.tending.Wait()
	for conn := p.takeIdle(); conn != nil; conn = p.takeIdle() {
		conn.Abort()
	}
}
