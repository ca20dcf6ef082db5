package runbook_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/provision"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func (s *site) hub(node string) provision.Hub {
	hubs, err := provision.Hubs(s.path("fed"))
	check(s.t, err)
	return hubs[slices.IndexFunc(hubs, func(h provision.Hub) bool { return h.Node == node })]
}

func (s *site) status() (status wire.ClusterStatus) {
	s.t.Helper()
	check(s.t, json.Unmarshal([]byte(s.run("reach cluster status --wait 1 --json")), &status))
	return status
}

func (s *site) wantHubs(nodes ...string) {
	s.t.Helper()
	var voters []string
	for _, hub := range s.status().Hubs {
		voters = append(voters, hub.Node)
	}
	if slices.Sort(voters); !slices.Equal(voters, nodes) {
		s.t.Fatalf("the hubs are %v, not %v", voters, nodes)
	}
}

// connect returns a client that starts on a hub, with an identity of that hub's region.
func (s *site) connect(name, node string) *reach.Client {
	s.t.Helper()
	hub := s.hub(node)
	creds := "creds/" + hub.Region + "/" + name
	if _, err := os.Stat(s.path(creds)); err != nil {
		s.run("reach auth issue " + name + " --out " + creds + " --creds fed/admin/" + hub.Region)
	}
	return s.dial(creds, node)
}

func (s *site) dial(creds, node string) *reach.Client {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), testbed.Patience)
	defer cancel()
	client, err := reach.Connect(ctx, reach.Options{Creds: s.path(creds), Hubs: []string{s.hub(node).API}, Logger: slog.New(slog.DiscardHandler)})
	check(s.t, err)
	s.t.Cleanup(func() { client.Close() })
	return client
}

// provide offers a service that anyone may call. Neither operation is idempotent, so no retry hides a loss.
func (s *site) provide(service, node string) *reach.Client {
	s.t.Helper()
	echo := func(_ context.Context, payload reach.JSON) (reach.JSON, error) { return payload, nil }
	client := s.connect(service, node)
	_, err := client.Provide(s.t.Context(), reach.Definition{Service: service, ACL: []string{"*@*"}},
		reach.RawFunc("echo", echo), reach.RawFunc("pay", echo, reach.Once()))
	check(s.t, err)
	return client
}

// call makes every other payload bulky, since hubs of different releases carry those differently.
func call(ctx context.Context, client *reach.Client, service, operation string, number int64) error {
	sent, got := fmt.Sprint(number, strings.Repeat("x", int(number&1)*4096)), ""
	_, err := client.Invoke(ctx, reach.Call{Service: service, Operation: operation, Payload: sent}, &got)
	if err == nil && got != sent {
		err = fmt.Errorf("sent %.20s and got %.20s", sent, got)
	}
	return err
}

// traffic calls services from a client that starts on a hub, until stop is called. A failed
// call fails the test. Each command of a procedure is followed by some more calls.
func (s *site) traffic(node string, services ...string) (stop func()) {
	s.t.Helper()
	var (
		client  = s.connect("checkout", node)
		ended   atomic.Bool
		workers sync.WaitGroup
		counts  []*atomic.Int64
	)
	for _, service := range services {
		eventually(s.t, func(ctx context.Context) error { return call(ctx, client, service, "echo", 0) })
		for operation, gap := range map[string]time.Duration{"echo": 4 * time.Millisecond, "pay": 20 * time.Millisecond} {
			count := new(atomic.Int64)
			counts = append(counts, count)
			workers.Go(func() {
				pace := time.NewTicker(gap)
				defer pace.Stop()
				for ; !ended.Load(); <-pace.C {
					if err := call(context.Background(), client, service, operation, count.Add(1)); err != nil {
						s.t.Errorf("%s.%s at %s: %+v", service, operation, time.Now().Format(time.StampMilli), err)
						ended.Store(true)
					}
				}
			})
		}
	}
	s.afterCommand = func(string) {
		for _, count := range counts {
			s.awaitCount(count, count.Load()+2, &ended)
		}
	}
	stop = func() {
		ended.Store(true)
		workers.Wait()
	}
	s.t.Cleanup(stop)
	return stop
}

func (s *site) awaitCount(count *atomic.Int64, target int64, ended *atomic.Bool) {
	eventually(s.t, func(context.Context) error {
		if count.Load() < target && !ended.Load() {
			return fmt.Errorf("calls have stalled at %d", count.Load())
		}
		return nil
	})
	if s.t.Failed() {
		s.t.FailNow()
	}
}
