//go:build linux && outside

package faults

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"
	"testing"

	"github.com/agent-reach/reach/e2e/lab"
	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

var binary string // the reach program, built once

func TestMain(m *testing.M) {
	if err := lab.Isolate(); err != nil {
		log.Fatal(err)
	}
	err := testbed.WithBinary(context.Background(), func(built string) error {
		binary = built
		m.Run()
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
}

// rig is a lab with one caller, whose home is us.
type rig struct {
	*lab.Lab
	t      *testing.T
	caller string // its credentials
}

func start(t *testing.T, options lab.Options) *rig {
	t.Helper()
	t.Parallel()
	options.Binary = cmp.Or(options.Binary, binary)
	l, err := lab.Start(t.Context(), options)
	r := &rig{Lab: l, t: t}
	r.check(err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(l.Logs())
		}
		r.check(l.Close())
	})
	r.caller = r.issue("us", "caller")
	return r
}

func oneRegion() testbed.Options { return testbed.Options{Regions: []string{"us"}} }

func (r *rig) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// harm checks that a fault was made, and returns what ends it.
func (r *rig) harm(undo lab.Undo, err error) (heal func()) {
	r.t.Helper()
	r.check(err)
	return func() { r.check(undo()) }
}

func (r *rig) until(what string, try func(ctx context.Context) error) {
	r.t.Helper()
	if err := testbed.Until(r.t.Context(), try); err != nil {
		r.t.Fatalf("waiting until %s: %v", what, err)
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	r.until(what, func(context.Context) error {
		if !holds() {
			return errors.New("not so")
		}
		return nil
	})
}

func (r *rig) issue(region, name string, roles ...string) string {
	r.t.Helper()
	dir, err := r.Issue(r.t.Context(), region, name, wire.Grants{Roles: roles})
	r.check(err)
	return dir
}

func (r *rig) connect(creds string, hub *testbed.Hub) *reach.Client {
	r.t.Helper()
	client, err := r.Connect(r.t.Context(), creds, hub)
	r.check(err)
	return client
}

func (r *rig) admin(hub *testbed.Hub) *reach.Client { return r.connect(r.AdminDir(hub.Region), hub) }

// roles returns the leader of us, and its other hubs.
func (r *rig) roles() (leader *testbed.Hub, followers []*testbed.Hub) {
	r.t.Helper()
	leader, err := r.Leader(r.t.Context(), "us")
	r.check(err)
	return leader, slices.DeleteFunc(r.Hubs("us"), func(h *testbed.Hub) bool { return h == leader })
}

// provide starts an agent on a hub. Its operation echo is not idempotent, so no retry hides a loss.
func (r *rig) provide(hub *testbed.Hub, service string) *reach.Client {
	r.t.Helper()
	agent := r.connect(r.issue(hub.Region, service), hub)
	_, err := agent.Provide(r.t.Context(), reach.Definition{Service: service, ACL: []string{"caller@us"}},
		reach.RawFunc("echo", func(_ context.Context, payload reach.JSON) (reach.JSON, error) { return payload, nil }))
	r.check(err)
	return agent
}

func call(ctx context.Context, client *reach.Client, service string) error {
	_, err := client.Invoke(ctx, reach.Call{Service: service, Operation: "echo"}, nil)
	return err
}

func (r *rig) becomesCallable(service string, clients ...*reach.Client) {
	r.t.Helper()
	for _, client := range clients {
		r.until(service+" is callable", func(ctx context.Context) error { return call(ctx, client, service) })
	}
}

// staysCallable makes enough calls to meet every hub that one might be sent to.
func (r *rig) staysCallable(service string, clients ...*reach.Client) {
	r.t.Helper()
	for _, client := range clients {
		for range 20 {
			if err := call(r.t.Context(), client, service); err != nil {
				r.t.Fatalf("calling %s through %s: %v", service, client.Hello().Node, err)
			}
		}
	}
}

// callers connects the caller to each of hubs.
func (r *rig) callers(hubs ...*testbed.Hub) (clients []*reach.Client) {
	for _, hub := range hubs {
		clients = append(clients, r.connect(r.caller, hub))
	}
	return clients
}

// repeat runs step again and again in the background, until stop or the end of the test.
func (r *rig) repeat(step func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			step(ctx)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	r.t.Cleanup(stop)
	return stop
}

func define(ctx context.Context, admin *reach.Client, service string) error {
	return admin.Request(ctx, wire.MethodDefine, reach.Definition{Service: service, Capabilities: []reach.Capability{{Name: "echo"}}}, nil)
}

func get(ctx context.Context, admin *reach.Client, service string) error {
	return admin.Request(ctx, wire.MethodGet, wire.ServiceQuery{Service: service}, nil)
}

// agree waits until all hubs of us answer, and have one state.
func (r *rig) agree() {
	r.t.Helper()
	admin := r.admin(r.Hub("us-1"))
	r.until("the hubs agree", func(ctx context.Context) error {
		var status wire.ClusterStatus
		if err := admin.Request(ctx, wire.MethodClusterStatus, nil, &status); err != nil {
			return err
		}
		for _, hub := range status.Hubs {
			if hub.StateHash == "" || hub.StateHash != status.Hubs[0].StateHash {
				return fmt.Errorf("%+v", status)
			}
		}
		return nil
	})
}
