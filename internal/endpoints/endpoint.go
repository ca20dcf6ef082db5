package endpoints

import (
	"context"
	"sync/atomic"

	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/endpoints/beats"
	"github.com/agent-reach/reach/internal/endpoints/upstream"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/wire"
)

// endpoint is the provider of an instance that hubs dial.
type endpoint struct {
	upstream.Client
	stored     *registry.Endpoint
	instance   *balance.Instance
	operations atomic.Pointer[operations]
	monitor    *upstream.Monitor
	// pulse is nil for an operator's endpoint, which only checks judge.
	pulse *beats.Pulse
	// unfollow stops asking the endpoint for its changes.
	unfollow context.CancelFunc
	// announced is set while it waits for a refresh.
	announced atomic.Bool
}

// operations finds a version's capabilities by name.
type operations map[string]*wire.Capability

func indexOperations(definition *wire.Definition) *operations {
	index := make(operations, len(definition.Capabilities))
	for i := range definition.Capabilities {
		index[definition.Capabilities[i].Name] = &definition.Capabilities[i]
	}
	return &index
}

func (es *Endpoints) openEndpoint(definition *wire.Definition, stored *registry.Endpoint, index *operations) *endpoint {
	e, logger := &endpoint{stored: stored, unfollow: func() {}}, es.Logger.With("service", definition.Service, "instance", stored.ID)
	e.operations.Store(index)
	client, err := es.openClient(definition.Service, stored, func(operation string) *wire.Capability { return (*e.operations.Load())[operation] })
	if err != nil {
		logger.Error("an endpoint cannot be used", "error", err)
		return nil
	}
	e.Client = client
	e.instance = &balance.Instance{
		ID: stored.ID, Service: definition.Service, Version: definition.Version, Address: stored.Transport.BaseURL, Provider: e,
	}
	if a, ok := client.(announcer); ok {
		a.OnAnnouncement(func() { es.announce(e) })
	}
	if stored.Owner != "" {
		e.pulse = es.Beats.Track(stored.ID, stored.Heartbeat)
		e.pulse.OnReturn(e.instance.Recovered)
	}
	e.monitor = upstream.Watch(stored.Heartbeat, e.checkIfNeeded, func(cause error) {
		if cause != nil {
			logger.Warn("an endpoint is offline", "error", cause)
		} else {
			e.instance.Recovered()
			logger.Info("an endpoint is back online")
		}
	})
	es.keepCurrent(e)
	return e
}

func (es *Endpoints) openClient(service string, stored *registry.Endpoint, capabilities func(string) *wire.Capability) (upstream.Client, error) {
	return es.opener.Open(upstream.Target{
		Endpoint: stored.Endpoint, Capabilities: capabilities, Dialer: catalog.Dialer(es.Guard, es.View, stored.Owner), Secrets: es.Secrets(service), Limits: es.Limits,
	})
}

func (es *Endpoints) close(e *endpoint) {
	e.unfollow()
	e.monitor.Close()
	if e.pulse != nil {
		es.Beats.Forget(e.pulse)
	}
	e.Close()
}

// checkIfNeeded leaves an agent's endpoint alone while its heartbeats can be trusted.
func (e *endpoint) checkIfNeeded(ctx context.Context) error {
	if e.pulse != nil && !e.pulse.InDoubt() {
		return nil
	}
	return e.Check(ctx)
}

// MissesHeartbeats reports whether the endpoint is offline because its agent has gone quiet.
func (e *endpoint) MissesHeartbeats() bool { return e.pulse != nil && e.pulse.Stopped() }

func (e *endpoint) Condition() balance.Condition {
	if e.MissesHeartbeats() || !e.monitor.Online() && (e.pulse == nil || e.pulse.InDoubt()) {
		return balance.Gone
	}
	return balance.Ready
}

func (e *endpoint) listing() *balance.Instance {
	if e == nil {
		return nil
	}
	return e.instance
}

// Beat notes a sign of life from an instance, if allowed accepts its service
// and the agent that registered it, which is empty for an operator. An
// operator's endpoint that is offline is only checked again.
func (es *Endpoints) Beat(ctx context.Context, id string, allowed func(service, owner string) bool) error {
	service := es.View().ServiceOf(id)
	es.mu.Lock()
	e := es.open[service][id]
	es.mu.Unlock()
	switch {
	case e == nil:
		return wire.Refuse(wire.ServiceNotFound, "there is no instance %.64q in this region; register again", id)
	case !allowed(service, e.stored.Owner):
		return wire.Refuse(wire.PermissionDenied, "only the identity that registered instance %s, or an admin, may send its heartbeats", id)
	case e.pulse != nil:
		es.Beats.Hear(ctx, e.pulse)
	}
	e.monitor.Recheck()
	return nil
}
