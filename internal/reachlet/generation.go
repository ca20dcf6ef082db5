package reachlet

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/reachlet/config"
	"github.com/agent-reach/reach/internal/reachlet/provider"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/internal/uplink"
)

const connectionPoll = 25 * time.Millisecond

// generation is one connection with the services that it provides. A reload
// starts the next before it retires the last, so that no call falls between them.
// Each takes over the instances of those before it, so sessions stay where they are.
type generation struct {
	config      *config.Config
	credentials *creds.Credentials
	link        *uplink.Link
	providers   []*provider.Provider

	// stop ends the registering and mirroring, but no call.
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

func (r *Reachlet) open(c *config.Config, credentials *creds.Credentials) (*generation, error) {
	defer func() { r.generations++ }()
	link, err := uplink.New(uplink.Config{
		Client: r.client, Generation: r.generations,
		Credentials: credentials, Hubs: []string{c.Hub.Addr}, ReconnectInterval: time.Duration(c.Hub.ReconnectInterval), Logger: r.log,
	})
	if err != nil {
		return nil, err
	}
	g := &generation{config: c, credentials: credentials, link: link}
	g.ctx, g.stop = context.WithCancel(context.Background())
	for _, service := range c.Services {
		p, err := provider.Open(&r.opener, service, c.Limits, r.log)
		if err != nil {
			g.close()
			return nil, err
		}
		g.providers = append(g.providers, p)
	}
	for _, p := range g.providers {
		g.onceConnected(func() {
			if c.AutoRegister || r.awaitRegister(g.ctx) {
				p.Offer(g.ctx, link)
			}
		})
	}
	return g, nil
}

// onceConnected runs work after the link's first connection. Waiting inside the
// link would count as a caller in need, and keep it from backing off.
func (g *generation) onceConnected(work func()) {
	g.running.Go(func() {
		for g.link.Hello().Node == "" {
			if !sleep.For(g.ctx, connectionPoll) {
				return
			}
		}
		work()
	})
}

// connected does not wait.
func (g *generation) connected() bool {
	ended, end := context.WithCancel(context.Background())
	end()
	return g.link.Ready(ended) == nil
}

// accepted waits until the hub has answered each registration, and returns its refusals.
func (g *generation) accepted(ctx context.Context) error {
	var refusals []error
	for _, p := range g.providers {
		refusals = append(refusals, p.Accepted(ctx))
	}
	return errors.Join(refusals...)
}

// drain takes no new calls from the hub, and waits for the running ones in both directions.
func (g *generation) drain(ctx context.Context) error {
	g.stop()
	return g.link.Shutdown(ctx)
}

func (g *generation) close() {
	g.stop()
	g.link.Close()
	g.running.Wait()
	for _, p := range g.providers {
		p.Close()
	}
}
