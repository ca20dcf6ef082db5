package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/agent-reach/reach/internal/endpoints/discovery"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

// describeTimeout is how long one endpoint has to say what it offers.
const describeTimeout = 20 * time.Second

// Endpoints asks an endpoint what it offers, with its credentials and within its owner's grants.
type Endpoints interface {
	Describe(ctx context.Context, service string, endpoint *registry.Endpoint) (wire.Definition, error)
}

// discover fills in a definition that is being registered from its own endpoint.
func (c *Catalog) discover(ctx context.Context, command *registry.Register, stored *registry.Version) error {
	d := command.Definition
	err := c.describe(ctx, d, stored, &registry.Endpoint{ID: command.EndpointID(), Endpoint: d.Endpoint, Owner: command.Agent})
	if errors.Is(err, unavailable) && command.Agent != "" && stored != nil && stored.Definition.Discovery != nil {
		// An agent that comes back before its endpoint does keeps what was found last.
		last := *d
		last.Description, last.Capabilities = stored.Definition.Description, stored.Definition.Capabilities
		last.A2ACard, last.Discovery = stored.Definition.A2ACard, &wire.Discovery{Description: d.Description, Settings: d.Capabilities, Notes: stored.Definition.Notes()}
		if stored.Holds(&last) {
			*d = last
			return nil
		}
	}
	return err
}

// describe fills in d from an endpoint, and checks the result.
func (c *Catalog) describe(ctx context.Context, d *wire.Definition, stored *registry.Version, endpoint *registry.Endpoint) error {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	found, err := c.Endpoints.Describe(ctx, d.Service, endpoint)
	if err != nil {
		return describeRefusal(err)
	}
	discovery.Fill(d, found)
	return c.checkGrown(d, stored)
}

// describeRefusal keeps the reason of what the guard and the limits refused. All else may pass.
func describeRefusal(err error) error {
	cause := wire.Classify(err)
	reason := unavailable
	if cause.Reason == wire.PermissionDenied || cause.Reason == wire.TooLarge || cause.Reason == wire.InvalidPayload {
		reason = cause.Reason
	}
	refusal := registry.Invalid("/transport/base_url", "the endpoint did not say what it offers: %s", cause.Message)
	refusal.Reason = reason
	return refusal
}

// Rediscover brings a version up to date with the first of its endpoints that answers.
func (c *Catalog) Rediscover(ctx context.Context, service, version string) error {
	stored := c.View().Service(service).Version(version)
	if stored == nil || len(describers(stored)) == 0 {
		return nil
	}
	_, _, err := c.rediscover(ctx, stored)
	return err
}

func (c *Catalog) rediscover(ctx context.Context, stored *registry.Version) (changed bool, notes []string, err error) {
	for _, endpoint := range describers(stored) {
		command := &registry.Register{Definition: new(*stored.Definition), Replaces: stored.Digest, Agent: endpoint.Owner}
		if err = c.describe(ctx, command.Definition, stored, endpoint); err == nil {
			changed, err = c.store(ctx, command)
			return changed, command.Definition.Notes(), err
		}
	}
	return false, nil, err
}

// describers lists the endpoints whose word counts. An agent's has no say in an operator's definition.
func describers(stored *registry.Version) (endpoints []*registry.Endpoint) {
	for _, endpoint := range stored.Endpoints {
		if stored.Definition.Discovery != nil && endpoint.Transport.DescribesItself() && stored.Operator == (endpoint.Owner == "") {
			endpoints = append(endpoints, endpoint)
		}
	}
	return endpoints
}
