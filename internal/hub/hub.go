// Package hub wires the parts of one hub together, starts them, and stops
// them in order. Tests and `reach dev` start the same object as production.
package hub

import (
	"context"
	"log/slog"
	"sync"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/api"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/telemetry"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/express"
	"github.com/agent-reach/reach/transport/poll"
)

// Hub is a running hub.
type Hub struct {
	parts   api.Parts
	config  *hubconfig.Config
	store   *registry.Store
	metrics *telemetry.Metrics
	api     *api.Server
	clients *express.Server
	polls   *poll.Host

	instances balance.Directory
	// machines share the region's log. They are all added before the cluster starts.
	machines map[string]cluster.StateMachine
	// duties run from the time that the hub has caught up with its region until it stops.
	duties []func(ctx context.Context)
	// wired is closed once api is set, or the start has failed.
	wired chan struct{}
	ready chan struct{}
	// changed signals that the registry has changed.
	changed chan struct{}

	// stops undo the steps of the start. They run last first.
	stops    []func()
	stopOnce sync.Once
}

// Start starts a hub. It does not wait for the others: see [Hub.Ready].
func Start(config *hubconfig.Config, logger *slog.Logger) (*Hub, error) {
	h := &Hub{
		config: config, store: registry.NewStore(), metrics: telemetry.New(),
		wired: make(chan struct{}), ready: make(chan struct{}), changed: make(chan struct{}, 1),
	}
	h.machines = map[string]cluster.StateMachine{catalog.Machine: h.store}
	h.parts = api.Parts{
		Region: config.Region, Node: config.Node, Limits: config.Limits, View: h.store.View, Logger: logger.With("node", config.Node),
	}
	wired := sync.OnceFunc(func() { close(h.wired) })
	defer wired()
	for _, step := range []func() error{
		h.openKeys, h.lockData, h.openAudit, h.startMesh,
		h.startTrust, h.startIdentities, h.startSecrets, h.startRules, h.startQuota, h.startStepUp, h.startOnce, h.startSearch,
		h.startRouting, h.startEndpoints, h.startWatch, h.startBackups, h.startGossip, h.startCluster, h.startAPI, h.startMetrics,
	} {
		if err := step(); err != nil {
			wired()
			h.stop()
			return nil, err
		}
	}
	h.background(h.join)
	return h, nil
}

func (h *Hub) onStop(stop func()) { h.stops = append(h.stops, stop) }

// background runs work until the hub stops, and has the stop wait for it.
func (h *Hub) background(work func(ctx context.Context)) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	h.onStop(func() {
		cancel()
		running.Wait()
	})
}

// closing makes a stop of a Close whose failure can only be logged.
func (h *Hub) closing(part string, closePart func() error) {
	h.onStop(func() {
		if err := closePart(); err != nil {
			h.parts.Logger.Warn("a part did not close cleanly", "part", part, "error", err)
		}
	})
}

func (h *Hub) stop() { h.stopOnce.Do(h.unwind) }

// Ready is closed when the hub has caught up with its region and takes clients.
func (h *Hub) Ready() <-chan struct{} { return h.ready }

// Failed yields an error if the hub can no longer keep its promises, and must be stopped.
func (h *Hub) Failed() <-chan error { return h.parts.Cluster.Failed() }

// Shutdown takes no new work, lets running calls finish until ctx ends or
// drain_timeout passes, and stops. It reports whether any had to be cut short.
func (h *Hub) Shutdown(ctx context.Context) error {
	defer h.stop()
	return h.drain(ctx)
}

func (h *Hub) drain(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, h.config.DrainTimeout)
	defer cancel()
	var clients sync.WaitGroup
	clients.Go(func() { h.api.Drain(ctx) })
	clients.Go(func() {
		h.polls.Wait(ctx)           // Polled connections need the listener.
		_ = h.clients.Shutdown(ctx) // It fails only with ctx.
	})
	clients.Wait()
	// Siblings deliver to this hub's agents until those have moved.
	return h.parts.Mesh.Drain(ctx)
}

// Close stops the hub at once. Running calls are cancelled.
func (h *Hub) Close() error {
	h.stop()
	return nil
}

// Kill stops the hub without a word to the other hubs, as a crash would.
func (h *Hub) Kill() {
	h.parts.Mesh.Kill()
	h.parts.Gossip.Kill()
	h.parts.Cluster.Kill()
	h.stop()
}
