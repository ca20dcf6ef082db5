// Package ping tests each leg from a hub to the instances of its region, without running an operation.
package ping

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

// Method is the peer method that takes a [wire.Beat], probes that agent, and
// answers its [wire.Leg]. With no instance it only answers.
const Method = "reach.peer.probe"

const (
	// Timeout bounds the testing of one region.
	Timeout = 30 * time.Second
	// hopTimeout is how long another hub has to show that it is there.
	hopTimeout = 2 * time.Second
	// atOnce is how many instances a hub tests at a time, for all who ask.
	atOnce = 128
)

// Agents are those that are connected to this hub.
type Agents interface {
	Probe(ctx context.Context, instance string) wire.Leg
}

// endpoint is the provider of an instance that hubs dial.
type endpoint interface {
	Check(ctx context.Context) error
	MissesHeartbeats() bool
}

// Pinger tests from one hub.
type Pinger struct {
	self      peer.Hub
	mesh      *peer.Mesh
	agents    Agents
	directory *balance.Directory
	places    chan struct{}
}

// New returns the pinger of the hub self.
func New(self peer.Hub, mesh *peer.Mesh, agents Agents, directory *balance.Directory) *Pinger {
	return &Pinger{self: self, mesh: mesh, agents: agents, directory: directory, places: make(chan struct{}, atOnce)}
}

// Instances tests the instances of a service that a viewer was shown. Where
// the viewer was not shown an endpoint's address, no leg gives it away.
func (p *Pinger) Instances(ctx context.Context, service string, shown []wire.InstanceStatus) []wire.InstancePing {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	instances := map[string]*balance.Instance{}
	for _, instance := range p.directory.Of(service) {
		instances[instance.ID] = instance
	}
	shown = slices.DeleteFunc(slices.Clone(shown), func(status wire.InstanceStatus) bool { return instances[status.ID] == nil })
	results := make([]wire.InstancePing, len(shown))
	var testing sync.WaitGroup
	for i, status := range shown {
		results[i] = wire.InstancePing{ID: status.ID, Version: status.Version, State: status.State, Endpoint: status.Endpoint}
		select {
		case p.places <- struct{}{}:
			testing.Go(func() {
				defer func() { <-p.places }()
				results[i].Legs = p.legs(ctx, instances[status.ID], status.Endpoint != "")
			})
		case <-ctx.Done():
			busy := errors.New("the hub had no time left to test this instance; try again, or give a version")
			results[i].Legs = []wire.Leg{wire.NewLeg(wire.LegHub, p.self.Node, status.ID, 0, busy)}
		}
	}
	testing.Wait()
	return results
}

func (p *Pinger) legs(ctx context.Context, instance *balance.Instance, insider bool) []wire.Leg {
	if e, dialled := instance.Provider.(endpoint); dialled {
		return p.toEndpoint(ctx, instance.ID, e, insider)
	}
	if instance.Hub == p.self.Node {
		return []wire.Leg{p.agents.Probe(ctx, instance.ID)}
	}
	link := p.mesh.Link(p.self.Region, instance.Hub)
	hop := p.hop(ctx, wire.LegSibling, instance.Hub, link)
	if hop.Error != "" {
		return []wire.Leg{hop}
	}
	var last wire.Leg
	if err := link.Request(ctx, Method, wire.Beat{Instance: instance.ID}, &last); err != nil {
		return []wire.Leg{wire.NewLeg(wire.LegSibling, p.self.Node, instance.Hub, 0, err)}
	}
	return []wire.Leg{hop, last}
}

// Region tests the leg to another region, and returns the link that passed, or nil.
func (p *Pinger) Region(ctx context.Context, region string) (wire.Leg, *peer.Link) {
	links := p.mesh.Links(region)
	leg := p.hop(ctx, wire.LegRegion, region, nil)
	for _, healthy := range []bool{true, false} {
		for _, link := range links {
			if link.Healthy() != healthy {
				continue
			}
			if leg = p.hop(ctx, wire.LegRegion, link.Hub().Node, link); leg.Error == "" {
				return leg, link
			}
		}
	}
	leg.To = region
	return leg, nil
}

// hop times a round trip over a link, which may be nil. Why a link is down is
// left to the status commands, since it can name a hub's private address.
func (p *Pinger) hop(ctx context.Context, kind wire.LegKind, to string, link *peer.Link) wire.Leg {
	ctx, cancel := context.WithTimeout(ctx, hopTimeout)
	defer cancel()
	started := time.Now()
	var err error
	if link == nil || link.Request(ctx, Method, wire.Beat{}, nil) != nil {
		err = errors.New("no hub answers there; see `reach cluster status` and `reach federation status`")
	}
	return wire.NewLeg(kind, p.self.Node, to, time.Since(started), err)
}

func (p *Pinger) toEndpoint(ctx context.Context, id string, e endpoint, insider bool) (legs []wire.Leg) {
	add := func(kind wire.LegKind, took time.Duration, err error) {
		legs = append(legs, wire.NewLeg(kind, p.self.Node, id, took, err))
	}
	failed := func(leg wire.Leg) bool { return leg.Error != "" }
	err := e.Check(egress.WithTracer(ctx, add))
	if err == nil {
		// Another server of a queue's cluster may have stood in for one that failed.
		if legs = slices.DeleteFunc(legs, failed); e.MissesHeartbeats() {
			add(wire.LegHeartbeat, 0, errors.New("the endpoint answers, but its agent has stopped sending "+wire.MethodHeartbeat))
		}
		return legs
	}
	if !slices.ContainsFunc(legs, failed) {
		add(wire.LegLogin, 0, err) // Its secrets could not be read.
	}
	legs = legs[:slices.IndexFunc(legs, failed)+1]
	if !insider {
		err = errors.New("the service's providers and its region's admins are shown why")
	}
	legs[len(legs)-1].Error = wire.Classify(err).Message
	return legs
}
