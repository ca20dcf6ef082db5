package reachlet

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/internal/reachlet/local"
	"github.com/agent-reach/reach/internal/reachlet/provider"
	"github.com/agent-reach/reach/transport/wire"
)

// listPatience is how long a list waits for a hub before the stale mirror answers it.
const listPatience = 500 * time.Millisecond

// backend is what a reachlet does for local programs. Its identity is lent for nothing else.
type backend struct{ *Reachlet }

func (b backend) Handle(ctx context.Context, call *wire.Call) (reply wire.Reply, err error) {
	err = b.send(ctx, func(g *generation) (err error) {
		reply, err = g.link.Handle(ctx, call)
		return err
	})
	return reply, err
}

// send runs attempt on the current generation, and again only if a reload closed that before it sent anything.
func (b backend) send(ctx context.Context, attempt func(*generation) error) error {
	for {
		g := b.current.Load()
		err := attempt(g)
		if err == nil || !errors.Is(err, wire.Cancelled) || wire.Classify(err).Executed != wire.No || ctx.Err() != nil {
			return err
		}
		switch {
		case b.current.Load() != g:
		case b.serving.Err() != nil:
			return wire.Refuse(wire.Overloaded, "this reachlet is stopping; call again when it is back")
		default:
			return err
		}
	}
}

func (b backend) Serve(ctx context.Context, request *wire.Request) (any, error) {
	switch method := request.Method; {
	case method == wire.MethodList:
		return b.list(ctx, request)
	case method == wire.MethodGet || method == wire.MethodSearch || method == wire.MethodTools:
		return b.ask(ctx, request)
	case method == wire.MethodWatch:
		return nil, b.watch(ctx, request)
	case strings.HasPrefix(method, "reach."):
		return nil, wire.Refuse(wire.PermissionDenied, "a reachlet lends its identity for calls and lists, not for %.64q; send that to a hub with credentials of your own", method)
	default:
		return nil, wire.MethodNotFound(method)
	}
}

func (b backend) ask(ctx context.Context, request *wire.Request) (result jsontext.Value, err error) {
	err = b.send(ctx, func(g *generation) error { return g.link.Request(ctx, request.Method, request.Params, &result) })
	return result, err
}

// list asks the hub only what the mirror cannot answer as well.
func (b backend) list(ctx context.Context, request *wire.Request) (any, error) {
	var query wire.ListQuery
	if err := request.Decode(&query); err != nil {
		return nil, err
	}
	page, filled := b.mirror.List(query)
	if filled && !page.Stale && query.Capability == "" && b.current.Load().connected() {
		return page, nil
	}
	if filled {
		waiting, cancel := context.WithTimeout(ctx, listPatience)
		defer cancel()
		if b.current.Load().link.Ready(waiting) != nil {
			page.Stale = true
			return page, nil
		}
	}
	b.mirror.Hurry()
	return b.ask(ctx, request)
}

func (b backend) watch(ctx context.Context, request *wire.Request) error {
	if err := request.Decode(&struct{}{}); err != nil {
		return err
	}
	if request.Progress == nil {
		return wire.Refuse(wire.InvalidPayload, "%s reports its events as progress; use /ws, or accept text/event-stream", request.Method)
	}
	watching, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(b.serving, cancel)()
	b.mirror.Hurry()
	b.mirror.Watch(watching, func(event wire.CatalogEvent) {
		encoded, _ := json.Marshal(event) // Its text has been through JSON already.
		request.Progress.Report(encoded)
	})
	return ctx.Err()
}

func (b backend) Register(ctx context.Context) error {
	b.markAsked()
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	if err := b.current.Load().accepted(ctx); err != nil {
		return wire.Refuse(wire.NoAvailableAgent, "%v", err)
	}
	return nil
}

// offers reports whether g is meant to provide its services.
func (r *Reachlet) offers(g *generation) bool {
	select {
	case <-r.asked:
		return true
	default:
		return g.config.AutoRegister
	}
}

func (b backend) Status() local.Status {
	g := b.current.Load()
	status := local.Status{Ready: true, Hub: "connected", Services: map[string]string{}}
	if b.serving.Err() != nil {
		status.Ready, status.Hub = false, "draining"
	} else if !g.connected() {
		status.Ready, status.Hub = false, "unreachable"
	}
	for i, p := range g.providers {
		service, state := g.config.Services[i], p.State()
		status.Services[service.Service+" "+service.Version] = string(state)
		// An unhealthy service does not count: it may be waiting for its sidecar to be ready.
		if b.offers(g) && (state == provider.Waiting || state == provider.Refused) {
			status.Ready = false
		}
	}
	return status
}
