//go:build linux

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// Every service has these operations. None is idempotent, so no retry hides a lost call.
const (
	quick = "quick"
	// slow calls overlap, so that some are running whenever a hub stops.
	slow = "slow"
	once = "once"
)

// Each region has an identity of each name.
const (
	callerName   = "caller"
	providerName = "provider"
)

func issueIdentities(ctx context.Context, f *testbed.Federation, regions []string) error {
	for _, region := range regions {
		for name, grants := range map[string]wire.Grants{callerName: {}, providerName: {Provide: []string{"*"}}} {
			if _, err := f.Issue(ctx, region, name, grants); err != nil {
				return err
			}
		}
	}
	return nil
}

// scene holds the clients and the traffic of one trial.
type scene struct {
	*lab.Lab
	trial  int
	report *report

	clients []*reach.Client
	streams []*stream
	stop    chan struct{}
	calling sync.WaitGroup
}

// route is a stream of calls that a scene is to make.
type route struct {
	from               *testbed.Hub
	service, operation string
}

// routes are calls of a service's operations from each of the hubs.
func routes(hubs []*testbed.Hub, service string, operations ...string) (all []route) {
	for _, hub := range hubs {
		for _, operation := range operations {
			all = append(all, route{hub, service, operation})
		}
	}
	return all
}

// connect returns a client that starts on hub.
func (s *scene) connect(ctx context.Context, credsDir string, hub *testbed.Hub) (*reach.Client, error) {
	client, err := s.Connect(ctx, credsDir, hub)
	if err != nil {
		return nil, err
	}
	s.clients = append(s.clients, client)
	return client, nil
}

// clientsOf returns a client on each of the hubs, with the credentials of that hub's region.
func (s *scene) clientsOf(ctx context.Context, credsDir func(region string) string, hubs ...*testbed.Hub) ([]*reach.Client, error) {
	clients := make([]*reach.Client, len(hubs))
	for i, hub := range hubs {
		var err error
		if clients[i], err = s.connect(ctx, credsDir(hub.Region), hub); err != nil {
			return nil, err
		}
	}
	return clients, nil
}

func (s *scene) callerDir(region string) string   { return s.CredsDir(region, callerName) }
func (s *scene) providerDir(region string) string { return s.CredsDir(region, providerName) }

// provide starts an agent on each hub, as the service that the hub is listed under.
func (s *scene) provide(ctx context.Context, services map[string]*testbed.Hub) error {
	for service, hub := range services {
		client, err := s.connect(ctx, s.providerDir(hub.Region), hub)
		if err != nil {
			return err
		}
		if err := offer(ctx, client, service); err != nil {
			return err
		}
	}
	return nil
}

func offer(ctx context.Context, client *reach.Client, service string) error {
	echo := func(_ context.Context, n int) (int, error) { return n, nil }
	_, err := client.Provide(ctx, reach.Definition{Service: service, ACL: []string{callerName + "@*"}},
		reach.Func(quick, echo),
		reach.Func(once, echo, reach.Once()),
		reach.Func(slow, func(ctx context.Context, n int) (int, error) {
			sleep.For(ctx, 5*pace)
			return n, ctx.Err()
		}))
	return err
}

// call starts a stream on each route, once the route works. They run until the scene ends.
func (s *scene) call(ctx context.Context, routes ...route) (streams []*stream, err error) {
	for _, r := range routes {
		client, err := s.connect(ctx, s.callerDir(r.from.Region), r.from)
		if err != nil {
			return nil, err
		}
		if _, err := callable(ctx, time.Now(), client, reach.Call{Service: r.service}); err != nil {
			return nil, err
		}
		st := &stream{name: fmt.Sprintf("%s.%s from %s", r.service, r.operation, r.from.Node)}
		request := reach.Call{Service: r.service, Operation: r.operation}
		s.calling.Go(func() { paced(s.stop, func(n int) { st.call(ctx, client, request, n) }) })
		streams = append(streams, st)
	}
	s.streams = append(s.streams, streams...)
	return streams, nil
}

// callable returns how long after since a quick call of a service first succeeded.
func callable(ctx context.Context, since time.Time, client *reach.Client, request reach.Call) (time.Duration, error) {
	request.Operation, request.Payload = quick, 0
	return firstSuccess(ctx, since, func(ctx context.Context, _ int) error {
		_, err := client.Invoke(ctx, request, nil)
		return err
	})
}

// finishCalls lets some more calls flow, waits for those that are running, and counts all that failed.
func (s *scene) finishCalls(ctx context.Context) (tally, error) {
	if _, err := flowingSince(ctx, time.Now(), s.streams...); err != nil {
		return tally{}, err
	}
	s.stopCalling()
	s.calling.Wait()
	return failures(s.streams...), nil
}

func (s *scene) stopCalling() {
	select {
	case <-s.stop:
	default:
		close(s.stop)
	}
}

func (s *scene) close() {
	s.stopCalling()
	for _, client := range slices.Backward(s.clients) {
		client.Close()
	}
	s.calling.Wait()
}

// inTurn returns a region's hubs, starting with another in each trial.
func (s *scene) inTurn(region string) []*testbed.Hub {
	hubs := s.Hubs(region)
	first := s.trial % len(hubs)
	return slices.Concat(hubs[first:], hubs[:first])
}

// define writes a service that has no instance to the registry.
func define(ctx context.Context, admin *reach.Client, service, description string) error {
	definition := reach.Definition{Service: service, Description: description, Capabilities: []reach.Capability{{Name: quick}}}
	return admin.Request(ctx, wire.MethodDefine, definition, nil)
}

// moment brackets an event. Times count from began, and only calls made after done show a recovery.
type moment struct{ began, done time.Time }

// strike brings about an event at a random moment within period, so that trials
// meet every phase of a heartbeat that long.
func strike(ctx context.Context, period time.Duration, event func() error) (m moment, err error) {
	if !sleep.For(ctx, rand.N(period)) {
		return m, ctx.Err()
	}
	m.began = time.Now()
	err = event()
	m.done = time.Now()
	return m, err
}

func without[T comparable](all []T, one T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(each T) bool { return each == one })
}
