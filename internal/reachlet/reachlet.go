// Package reachlet is the sidecar that lets any program use Agent-Reach with
// plain HTTP. It provides local services down one outbound connection, and
// lends its identity to local callers.
package reachlet

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/endpoints/upstream"
	"github.com/agent-reach/reach/internal/reachlet/config"
	"github.com/agent-reach/reach/internal/reachlet/local"
	"github.com/agent-reach/reach/internal/reachlet/mirror"
)

// Options say what a reachlet starts from.
type Options struct {
	Source config.Source
	Logger *slog.Logger
	// Level, unless nil, is kept equal to log_level.
	Level *slog.LevelVar
}

// Reachlet is a running sidecar.
type Reachlet struct {
	source config.Source
	log    *slog.Logger
	level  *slog.LevelVar
	opener upstream.Opener
	mirror *mirror.Mirror
	server *local.Server

	// client names this process to the hubs. Only the reloader counts generations once it runs.
	client      string
	generations uint32

	current      atomic.Pointer[generation]
	drainTimeout atomic.Int64
	// asked is closed by the first POST /register.
	asked     chan struct{}
	markAsked func()

	// serving ends when the reachlet begins to stop, and with it reloads and watches.
	serving     context.Context
	stopServing context.CancelFunc
	reloads     chan struct{}
	reloading   sync.WaitGroup
	// alive ends at Close, and with it the calls of earlier generations.
	alive    context.Context
	die      context.CancelFunc
	retiring sync.WaitGroup
}

// Start reads the configuration and serves. It does not wait for a hub.
func Start(options Options) (*Reachlet, error) {
	r := &Reachlet{
		source: options.Source, log: cmp.Or(options.Logger, slog.Default()), level: cmp.Or(options.Level, new(slog.LevelVar)),
		client: rand.Text(), mirror: mirror.New(), asked: make(chan struct{}), reloads: make(chan struct{}, 1),
	}
	r.markAsked = sync.OnceFunc(func() { close(r.asked) })
	read, err := r.read()
	if err != nil {
		return nil, err
	}
	if r.server, err = local.Listen(&read.config.Settings, backend{r}, r.log); err != nil {
		return nil, err
	}
	g, err := r.open(read.config, read.credentials)
	if err != nil {
		r.server.Close()
		return nil, err
	}
	r.alive, r.die = context.WithCancel(context.Background())
	r.serving, r.stopServing = context.WithCancel(r.alive)
	r.adopt(g)
	r.takeSettings(read)
	r.server.Serve(read.access)
	stamp := read.stamp()
	r.reloading.Go(func() { r.followFiles(read, stamp) })

	localAuth := read.config.LocalSecretFile
	if read.config.LocalAuth == config.AuthNone {
		localAuth = config.AuthNone
	}
	r.log.Info("the reachlet is listening", "listen", r.Addr(), "local_secret", localAuth, "node", read.config.Node.ID,
		"identity", read.credentials.Name()+"@"+read.credentials.Region())
	return r, nil
}

// Addr is where the local API listens, as host:port.
func (r *Reachlet) Addr() string { return r.server.Addr() }

// adopt sends new local calls through g, and lets those of its predecessor finish.
func (r *Reachlet) adopt(g *generation) {
	g.onceConnected(func() { r.mirror.Follow(g.ctx, g.link) })
	if last := r.current.Swap(g); last != nil {
		r.retire(last)
	}
}

// retire needs no timeout: each call has its own, and Shutdown bounds the rest.
func (r *Reachlet) retire(g *generation) {
	r.retiring.Go(func() {
		_ = g.drain(r.alive) // It fails only at Close.
		g.close()
	})
}

// awaitRegister reports whether POST /register came before ctx ended.
func (r *Reachlet) awaitRegister(ctx context.Context) bool {
	select {
	case <-r.asked:
		return true
	case <-ctx.Done():
		return false
	}
}

// Shutdown takes no new calls from the hub, lets the running ones finish for up
// to drain_timeout, and closes. Their nested calls work until the last has ended.
func (r *Reachlet) Shutdown(ctx context.Context) error {
	defer r.Close()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(r.drainTimeout.Load()))
	defer cancel()
	defer context.AfterFunc(ctx, r.die)()
	r.stopServing()
	r.reloading.Wait()
	g := r.current.Load()
	for _, p := range g.providers {
		p.Leave()
	}
	// The calls of earlier generations make their nested ones through the current.
	r.retiring.Wait()
	if err := cmp.Or(g.drain(ctx), r.server.Shutdown(ctx), ctx.Err()); err != nil {
		return fmt.Errorf("drain_timeout has passed, so the running calls were cancelled: %w", cmp.Or(ctx.Err(), err))
	}
	return nil
}

// Close cancels all calls and frees the port.
func (r *Reachlet) Close() {
	r.die()
	r.reloading.Wait()
	r.retiring.Wait()
	r.server.Close()
	r.current.Load().close()
}
