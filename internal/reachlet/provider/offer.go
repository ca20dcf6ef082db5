package provider

import (
	"context"
	"reflect"
	"slices"

	"github.com/agent-reach/reach/internal/endpoints/discovery"
	"github.com/agent-reach/reach/internal/endpoints/upstream"
	"github.com/agent-reach/reach/internal/reachlet/config"
	"github.com/agent-reach/reach/transport/mcpclient"
	"github.com/agent-reach/reach/transport/wire"
)

// offer is a service with its operations as they are known at one time.
type offer struct {
	config.Service
	operations map[string]*wire.Capability
}

func newOffer(service config.Service) *offer {
	o := &offer{Service: service, operations: map[string]*wire.Capability{}}
	for i := range service.Capabilities {
		o.operations[wire.FoldOperation(service.Capabilities[i].Name)] = &service.Capabilities[i]
	}
	return o
}

// openClient opens an MCP server itself, since commands and headers are not for hubs.
func (p *Provider) openClient(opener *upstream.Opener, service *config.Service, limits wire.Limits) (upstream.Client, error) {
	if service.Transport.Type != wire.TransportMCP {
		return opener.Open(upstream.Target{Endpoint: service.Endpoint, Capabilities: p.operation, Secrets: p.secret, Limits: limits})
	}
	return mcpclient.New(mcpclient.Config{
		Endpoint: service.Endpoint, Capabilities: p.operation, Secrets: p.secret, Limits: limits,
		Headers: service.Headers, Command: service.Process, Logger: p.log,
	})
}

// follow keeps the offer equal to what the service says of itself, until ctx ends.
func (p *Provider) follow(ctx context.Context) {
	last, failing := p.offer.Load().Service, false
	upstream.Follow(ctx, p.client, func(ctx context.Context) error {
		found, err := upstream.Describe(ctx, p.client)
		if err != nil && !failing && ctx.Err() == nil {
			p.log.Warn("the service did not say what it offers; will ask again", "error", err)
			if last.Discovery == nil {
				p.enter(Unhealthy, nil)
			}
		}
		if failing = err != nil; failing {
			return err
		}
		next := last
		if discovery.Fill(&next.Definition, found); reflect.DeepEqual(next.Definition, last.Definition) {
			return nil
		}
		for _, note := range next.Notes() {
			if !slices.Contains(last.Notes(), note) {
				p.log.Warn("not all is taken as the service describes it", "note", note)
			}
		}
		if len(next.Capabilities) == 0 {
			p.log.Warn("the service offers no operations; it is registered once it does")
		}
		last = next
		p.offer.Store(newOffer(next))
		p.monitor.Recheck()
		p.wake()
		return nil
	})
}

// known reports whether the service's operations are known, even if there are none.
func (o *offer) known() bool { return o.Discovery != nil || !o.Transport.DescribesItself() }
