package budget_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
	"pgregory.net/rapid"
)

func account(b *budget.Budget, name any) *budget.Account {
	return b.Account(budget.Identity{Name: fmt.Sprint(name)})
}

func usage(b *budget.Budget, key string) (found budget.Usage) {
	for _, u := range b.Usage() {
		if u.Key == key {
			found = u
		}
	}
	return found
}

func wantRefusal(t *testing.T, e *wire.Error, limit string) {
	t.Helper()
	if e == nil || e.Reason != wire.Overloaded || e.Executed != wire.No || !strings.Contains(e.Message, "limits."+limit) {
		t.Fatalf("got %+v, want a refusal that names %s", e, limit)
	}
}

func TestGreedyIdentitiesLeaveRoomForAnOrdinaryOne(t *testing.T) {
	b := budget.New(wire.Limits{})
	for greedy := range 20 {
		a, refusal := account(b, greedy), (*wire.Error)(nil)
		for refusal == nil {
			refusal = a.Take(wire.CallBytes)
		}
		if greedy < 2 {
			wantRefusal(t, refusal, "identity_bytes")
		} else {
			wantRefusal(t, refusal, "hub_bytes")
		}
	}
	if refusal := account(b, "ordinary").Take(10 * wire.CallBytes); refusal != nil {
		t.Fatal(refusal)
	}
	if got := usage(b, "hub_bytes").Refusals; got != 18 {
		t.Errorf("%d refusals were counted", got)
	}
}

func TestDefaultsAdmitTenThousandReplicas(t *testing.T) {
	a := account(budget.New(wire.Limits{}), "replica")
	for range 10_000 {
		if refusal := a.Connect(); refusal != nil {
			t.Fatal(refusal)
		}
		if refusal := a.Take(wire.CallBytes + 1000); refusal != nil {
			t.Fatal(refusal)
		}
	}
}

func TestHoldsKeepWithinTheLimitsAndAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const identityBytes, hubBytes = 100 << 10, 250 << 10
		b := budget.New(wire.Limits{IdentityBytes: identityBytes, HubBytes: hubBytes})
		holds := make([]budget.Hold, 8)
		for i := range holds {
			holds[i].Account = account(b, i/2)
		}
		for range rapid.IntRange(1, 100).Draw(t, "steps") {
			h, size := &holds[rapid.IntRange(0, 7).Draw(t, "hold")], rapid.IntRange(0, 64<<10).Draw(t, "size")
			[]func(){
				func() { _ = h.Add(size) }, func() { _ = h.Cover(size) }, func() { h.TryAdd(size) }, func() { h.Account.Release(h.Pass(size)) },
			}[rapid.IntRange(0, 3).Draw(t, "step")]()
			if usage(b, "identity_bytes").Used > identityBytes || usage(b, "hub_bytes").Used > hubBytes {
				t.Fatalf("over a limit: %+v", b.Usage())
			}
		}
		for i := range holds {
			holds[i].Release()
		}
		if left := usage(b, "hub_bytes").Used; left != 0 {
			t.Fatalf("%d bytes are left", left)
		}
	})
}

func TestCountingACallAllocatesNothing(t *testing.T) {
	a := account(budget.New(wire.Limits{}), "a")
	if n := testing.AllocsPerRun(100, func() {
		hold := budget.Hold{Account: a}
		_ = hold.Add(wire.CallBytes)
		_ = hold.Cover(300)
		a.Release(hold.Pass(300))
	}); n != 0 {
		t.Fatalf("%v allocations", n)
	}
}

func TestArrivalsWaitOnlyForTheirOwnIdentity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := budget.New(wire.Limits{})
		a, size := account(b, "a"), 4<<20
		for a.Take(size) == nil { // Calls in flight must not keep replies out.
		}
		for range 4 {
			a.Expect(size, nil)
		}
		admitted := make(chan bool, 1)
		go func() { admitted <- a.Expect(size, nil) }()
		account(b, "other").Expect(size, nil)
		if time.Sleep(time.Second); len(admitted) > 0 {
			t.Fatal("a fifth message was admitted")
		}
		a.Arrived(size)
		<-admitted
	})
}

func TestTurnsPutOneWaiterOfEachIdentityInFront(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns budget.Turns
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		leave, _ := turns.Wait(ctx, budget.Identity{Name: "a"})
		if _, err := turns.Wait(ctx, budget.Identity{Name: "b"}); err != nil {
			t.Fatal(err)
		}
		if _, err := turns.Wait(ctx, budget.Identity{Name: "a"}); err == nil {
			t.Fatal("two of one identity were in front")
		}
		leave()
		if _, err := turns.Wait(t.Context(), budget.Identity{Name: "a"}); err != nil {
			t.Fatal(err)
		}
	})
}

func TestSocketsCountAsUnauthenticatedAndThenForTheirIdentity(t *testing.T) {
	b := budget.New(wire.Limits{UnauthenticatedConnections: 2, HubConnections: 5})
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	listener := b.Listener(tcp)
	defer listener.Close()
	open := func() (client, server net.Conn) {
		if client, err = net.Dial("tcp", tcp.Addr().String()); err == nil {
			server, err = listener.Accept()
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = client.Close(), server.Close() })
		return client, server
	}
	enter := func(conn net.Conn, name string) *wire.Error {
		_, refusal := budget.Enter(budget.ConnContext(t.Context(), conn), budget.Identity{Name: name}, func() bool { return name == "admin" })
		return refusal
	}

	silent, _ := open()
	var last net.Conn
	for i := range 5 {
		_, last = open()
		for request := range 2 {
			if enter(last, fmt.Sprint(i)) != nil {
				t.Fatalf("request %d of connection %d was refused", request, i)
			}
		}
	}
	_, sixth := open()
	wantRefusal(t, enter(sixth, "late"), "hub_connections")
	_, admin := open()
	if _, err := io.ReadAll(silent); err != nil || usage(b, "unauthenticated_connections").Refusals != 1 {
		t.Fatalf("the oldest silent socket did not make way: %v, %+v", err, b.Usage())
	}
	if refusal := enter(admin, "admin"); refusal != nil {
		t.Fatal(refusal)
	}
	_, _, _ = admin.Close(), last.Close(), last.Close()
	if refusal := enter(sixth, "late"); refusal != nil || usage(b, "hub_connections").Used != 5 {
		t.Fatalf("after two have left: %v, %+v", refusal, b.Usage())
	}
}
