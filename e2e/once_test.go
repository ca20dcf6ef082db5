package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// till is a service that counts its runs for each order. Its operation pay is once, and note is plain.
type till struct {
	name string

	mu     sync.Mutex
	serial int
	runs   map[string]int
}

type tillOrder struct {
	ID string `json:"id"`
}

func openTill(t *testing.T, f *testbed.Federation, name, caller string, hubs ...*testbed.Hub) *till {
	s := &till{name: name, runs: map[string]int{}}
	for _, hub := range hubs {
		provide(t, f, hub, reach.Definition{
			Service: name, ACL: []string{caller}, Capabilities: []reach.Capability{{Name: "pay", Once: true}, {Name: "note"}},
		}, reach.Func("pay", s.run), reach.Func("note", s.run))
	}
	return s
}

// run returns a number that no other run does.
func (s *till) run(_ context.Context, order tillOrder) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs[order.ID]++
	s.serial++
	return s.serial, nil
}

func (s *till) call(ctx context.Context, client *reach.Client, operation, key, order string) (serial int, err error) {
	_, err = client.Invoke(ctx, reach.Call{
		Service: s.name, Operation: operation, IdempotencyKey: key, Payload: tillOrder{order}, Timeout: 2 * time.Second,
	}, &serial)
	return serial, err
}

func (s *till) wantRuns(t *testing.T, order string, want int) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if got := s.runs[order]; got != want {
		t.Fatalf("order %s ran %d times, want %d", order, got, want)
	}
}

// onceStorm has callers on all hubs pay the same orders at the same time.
type onceStorm struct {
	t                   *testing.T
	till                *till
	turn, paid, repeats atomic.Int64
	answers             sync.Map
}

func (s *onceStorm) pay(ctx context.Context, client *reach.Client, order string) error {
	serial, err := s.till.call(ctx, client, "pay", order, order)
	if err != nil {
		return err
	}
	if first, repeated := s.answers.LoadOrStore(order, serial); !repeated {
		s.paid.Add(1)
	} else if s.repeats.Add(1); first != serial {
		s.t.Errorf("order %s was answered with %v and with %d", order, first, serial)
	}
	return nil
}

func (s *onceStorm) blow(ctx context.Context, client *reach.Client) {
	for ctx.Err() == nil {
		turn := s.turn.Add(1)
		if err := s.pay(ctx, client, fmt.Sprint("pay-", turn/6)); errors.Is(err, wire.Conflict) {
			s.t.Error(err)
		}
		_, _ = s.till.call(ctx, client, "note", "", fmt.Sprint("note-", turn)) // Only its runs count.
	}
}

func (s *onceStorm) awaitProgress() {
	fresh, repeats := s.paid.Load()+20, s.repeats.Load()+20
	eventually(s.t, "new payments and repeats", func() bool { return s.paid.Load() >= fresh && s.repeats.Load() >= repeats })
}

func (s *onceStorm) killLeader(f *testbed.Federation, caller, region string) {
	ctx, calm := context.WithCancel(s.t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer calm()
	for _, hub := range f.Hubs() {
		client := connect(s.t, f, caller, hub)
		callers.Go(func() { s.blow(ctx, client) })
	}
	s.awaitProgress()
	victim := leader(s.t, f, region)
	check(s.t, victim.Kill())
	s.awaitProgress()
	check(s.t, f.Restart(s.t.Context(), victim))
}

func TestOnceNeverRunsTwiceWhileLeadersAreKilled(t *testing.T) {
	f := private(t, testbed.Options{Binary: binary})
	caller := issue(t, f, "us", "caller", wire.Grants{})
	s := &onceStorm{t: t, till: openTill(t, f, "till", "caller@us", leader(t, f, "us"), leader(t, f, "eu"))}
	check(t, f.WaitForService(t.Context(), caller, "till"))
	check(t, s.pay(t.Context(), connect(t, f, caller), "first"))
	for _, region := range []string{"us", "eu", "us"} {
		s.killLeader(f, caller, region)
	}

	for _, hub := range f.Hubs() {
		check(t, hub.Kill())
	}
	check(t, f.Restart(t.Context(), f.Hubs()...))
	check(t, f.WaitForService(t.Context(), caller, "till"))
	for _, hub := range f.Hubs() {
		check(t, s.pay(t.Context(), connect(t, f, caller, hub), "first"))
	}

	s.till.mu.Lock()
	defer s.till.mu.Unlock()
	t.Logf("%d turns, %d payments and %d repeats", s.turn.Load(), s.paid.Load(), s.repeats.Load())
	for order, runs := range s.till.runs {
		if runs > 1 {
			t.Errorf("order %s ran %d times", order, runs)
		}
	}
}

func TestOnceHoldsForAVisitorInEveryRegion(t *testing.T) {
	f := shared(t)
	caller := issue(t, f, "eu", "once-visitor", wire.Grants{})
	s := openTill(t, f, "once-till", "once-visitor@eu", f.Hub("us-1"), f.Hub("eu-1"))
	check(t, f.WaitForService(t.Context(), caller, s.name))
	for _, hub := range append(f.Hubs("us"), f.Hubs("eu")...) {
		client := connect(t, f, caller, hub)
		if serial, err := s.call(t.Context(), client, "pay", "k", "a"); err != nil || serial != 1 {
			t.Fatalf("through %s: got %d, %v", hub.Node, serial, err)
		}
		if _, err := s.call(t.Context(), client, "pay", "k", "b"); !errors.Is(err, wire.Conflict) {
			t.Fatalf("another payload through %s: got %v", hub.Node, err)
		}
	}
	wantText(t, succeed(t, as(t, caller)("", "call", s.name, "pay", `{ "id": "a" }`, "--idempotency-key", "k")), "1")
	fail(t, as(t, caller)("", "call", s.name, "pay", `{"id":"b"}`, "--idempotency-key", "k"), "another payload")
	s.wantRuns(t, "a", 1)
	s.wantRuns(t, "b", 0)
}

func TestOnceKeyIsTheRequestIDOfARouteAndIsNeverInherited(t *testing.T) {
	f := shared(t)
	caller := issue(t, f, "us", "once-buyer", wire.Grants{})
	s := openTill(t, f, "once-bank", "once-shop@us", f.Hub("us-2"))
	var shop atomic.Pointer[reach.Client]
	shop.Store(provide(t, f, f.Hub("us-1"), reach.Definition{
		Service: "once-shop", ACL: []string{"once-buyer@us"}, Capabilities: []reach.Capability{{Name: "buy", Once: true}},
	}, reach.Func("buy", func(ctx context.Context, order tillOrder) ([]int, error) {
		first, err := s.call(ctx, shop.Load(), "pay", "", order.ID)
		second, again := s.call(ctx, shop.Load(), "pay", "", order.ID)
		return []int{first, second}, errors.Join(err, again)
	})))
	check(t, f.WaitForService(t.Context(), caller, "once-shop"))
	check(t, f.WaitForService(t.Context(), f.CredsDir("us", "once-shop"), s.name))

	buyer := newRawClient(t, caller)
	buy := func(hub *testbed.Hub, members, want string) {
		t.Helper()
		status, answer := buyer.post(hub.API, "/route", `{"target_capability":"once-shop.buy","payload":{"id":"a"},`+members+`}`)
		if wantText(t, string(answer), want); status != http.StatusOK {
			t.Fatalf("status %d: %s", status, answer)
		}
	}
	for _, hub := range f.Hubs() {
		buy(hub, `"request_id":"r-1"`, `"response":[1,2]`)
	}
	buy(f.Hub("us-3"), `"request_id":"r-1","idempotency_key":"other"`, `"response":[3,4]`)
	s.wantRuns(t, "a", 4)
}

func TestOnceIsRefusedWithoutQuorumAtHome(t *testing.T) {
	f := private(t, testbed.Options{})
	last, caller := leader(t, f, "us"), issue(t, f, "us", "caller", wire.Grants{})
	s := openTill(t, f, "till", "caller@us", last, f.Hub("eu-1"))
	check(t, f.WaitForService(t.Context(), caller, s.name))
	home, abroad := connect(t, f, caller, last), connect(t, f, caller, f.Hub("eu-2"))
	_, err := s.call(t.Context(), home, "pay", "before", "before")
	check(t, err)
	for _, hub := range others(f.Hubs("us"), last) {
		check(t, hub.Kill())
	}

	var callers sync.WaitGroup
	for _, client := range []*reach.Client{home, abroad} {
		callers.Go(func() {
			_, err := s.call(t.Context(), client, "pay", "during", "during")
			if refusal, _ := errors.AsType[*wire.Error](err); !errors.Is(err, wire.NoQuorum) || refusal.Executed != wire.No {
				t.Errorf("a new key gave %#v", err)
			}
			if serial, err := s.call(t.Context(), client, "pay", "before", "before"); err != nil || serial != 1 {
				t.Errorf("a repeat gave %d, %v", serial, err)
			}
			if _, err := s.call(t.Context(), client, "note", "", "plain"); err != nil {
				t.Errorf("a plain call gave %v", err)
			}
		})
	}
	callers.Wait()
	s.wantRuns(t, "during", 0)

	check(t, f.Restart(t.Context(), others(f.Hubs("us"), last)...))
	check(t, testbed.Until(t.Context(), func(ctx context.Context) error {
		_, err := s.call(ctx, abroad, "pay", "during", "during")
		return err
	}))
	s.wantRuns(t, "during", 1)
}
