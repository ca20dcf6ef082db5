//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	home       = "us"
	callerName = "caller"
	operation  = "say"
	// few is the size of whatever a large thing is compared with.
	few = 10
	// workers is how many calls or writes are in flight at once.
	workers = 64

	payload       = `{"id":"0123456789abcdef","text":"A parcel of two kilograms, from Lisbon to Tallinn"}`
	payloadSchema = `{"type":"object","required":["id","text"],"properties":{"id":{"type":"string"},"text":{"type":"string","maxLength":%d}}}`
)

// site is a federation, with three clients on the first hub of its home region.
type site struct {
	*testbed.Federation
	first                   *testbed.Hub
	admin, caller, provider *reach.Client
}

// onSite runs work on a new federation of the home region and others.
func (s *study) onSite(ctx context.Context, others []string, work func(*site) error) (err error) {
	f, err := testbed.Start(ctx, testbed.Options{Regions: append([]string{home}, others...), Binary: s.binary, Settings: "profiling: true"})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	at := &site{Federation: f, first: f.Hubs(home)[0]}
	if at.admin, err = f.Connect(ctx, f.AdminDir(home), at.first); err != nil {
		return err
	}
	if at.caller, err = at.enrol(ctx, callerName); err != nil {
		return err
	}
	if at.provider, err = at.enrol(ctx, "provider", "*"); err != nil {
		return err
	}
	return work(at)
}

func (at *site) enrol(ctx context.Context, name string, provides ...string) (*reach.Client, error) {
	dir, err := at.Issue(ctx, home, name, wire.Grants{Provide: provides})
	if err != nil {
		return nil, err
	}
	return at.Connect(ctx, dir, at.first)
}

// echoDefinition is a service that the caller may call.
func echoDefinition(service, version string) reach.Definition {
	return reach.Definition{
		Service: service, Version: version, ACL: []string{callerName + "@*"},
		Capabilities: []wire.Capability{{Name: operation, Schema: fmt.Appendf(nil, payloadSchema, 200)}},
	}
}

func provide(ctx context.Context, client *reach.Client, definition reach.Definition) error {
	echo := func(_ context.Context, payload reach.JSON) (reach.JSON, error) { return payload, nil }
	var operations []reach.Operation
	for _, capability := range definition.Capabilities {
		operations = append(operations, reach.RawFunc(capability.Name, echo))
	}
	_, err := client.Provide(ctx, definition, operations...)
	return err
}

func callOf(service string) reach.Call {
	return reach.Call{Service: service, Operation: operation, Payload: reach.JSON(payload)}
}

// each does work for the numbers below count, several at once.
func each(ctx context.Context, count int, work func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(workers, count) {
		group.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < count && err == nil; i = int(next.Add(1)) - 1 {
				err = work(ctx, i)
			}
			return err
		})
	}
	return group.Wait()
}

// callCost is the first hub's CPU time for each of count calls.
func (at *site) callCost(ctx context.Context, count int, call func(i int) reach.Call) (time.Duration, error) {
	spent, err := costOf(func() error {
		return each(ctx, count, func(ctx context.Context, i int) error {
			_, err := at.caller.Invoke(ctx, call(i), nil)
			return err
		})
	}, at.first)
	return spent.cpu / time.Duration(count), err
}

// spreadTime registers a new service, and times how long it takes until each of callers has had an answer from it.
func (at *site) spreadTime(ctx context.Context, service string, callers []*reach.Client) (time.Duration, error) {
	const pause = 5 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, testbed.Patience)
	defer cancel()
	began := time.Now()
	if err := provide(ctx, at.provider, echoDefinition(service, "1")); err != nil {
		return 0, err
	}
	// One caller asks at a time, so that the asking does not slow what it waits for.
	for _, caller := range callers {
		for {
			_, err := caller.Invoke(ctx, callOf(service), nil)
			if err == nil {
				break
			}
			if rest(ctx, pause) != nil {
				return 0, err
			}
		}
	}
	return time.Since(began), nil
}

// spreadTimes makes some trials of [site.spreadTime] with a caller on each hub of the other regions.
func (at *site) spreadTimes(ctx context.Context, regions ...string) (times []time.Duration, err error) {
	const trials, pause = 7, 400 * time.Millisecond
	var callers []*reach.Client
	for _, hub := range at.Hubs(regions...) {
		caller, err := at.Connect(ctx, at.CredsDir(home, callerName), hub)
		if err != nil {
			return nil, err
		}
		callers = append(callers, caller)
	}
	for trial := range trials {
		took, err := at.spreadTime(ctx, fmt.Sprint("new-", trial), callers)
		if err = errors.Join(err, rest(ctx, pause)); err != nil {
			return nil, err
		}
		times = append(times, took)
	}
	return times, nil
}
