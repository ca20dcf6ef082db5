package router_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/wire"
)

var (
	errBroken    = wire.Fail(wire.AllAgentsFailed, wire.Unknown, "broken connection")
	errRefused   = wire.Refuse(wire.AllAgentsFailed, "connection refused")
	errThrottled = &wire.Error{Reason: wire.RateLimited, Executed: wire.No, Status: 429}
	errBarred    = wire.Refuse(wire.PermissionDenied, "the secret is not set")
	errTimeout   = wire.Fail(wire.Timeout, wire.Unknown, "no answer")
	errAgent     = wire.Fail(wire.AgentError, wire.Yes, "no such parcel")
)

func TestHowOftenAFailingCallIsSent(t *testing.T) {
	for _, c := range []struct {
		err             *wire.Error
		idempotent      bool
		retry           *int
		instances, sent int
	}{
		{errBroken, false, nil, 3, 1},
		{errTimeout, false, nil, 3, 1},
		{errBroken, true, nil, 3, 2},
		{errBroken, true, new(0), 3, 1},
		{errBroken, false, new(4), 3, 5},
		{errTimeout, false, new(4), 1, 2},
		{errAgent, true, new(4), 3, 1},
		{errThrottled, false, nil, 1, 3},
		{errRefused, false, new(0), 2, 6},
		{errBarred, false, nil, 1, 1},
		{errBarred, false, nil, 3, 3},
	} {
		synctest.Test(t, func(t *testing.T) {
			us := newRegion(t, "us")
			us.define(func(d *wire.Definition) { d.Capabilities[0].Idempotent = c.idempotent })
			for i := range c.instances {
				us.provide(fmt.Sprint(i), "1", failing(c.err))
			}
			us.mustFail(c.err.Reason, c.err.Executed, func(call *wire.Call) { call.Retry = c.retry })
			if sent := len(us.records[0].Attempts); sent != c.sent {
				t.Errorf("%+v: sent %d times", c, sent)
			}
		})
	}
}

func TestAnAttemptThatMayHaveRunIsNeverReportedAsNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := newRegion(t, "us")
		us.define(idempotent)
		first := us.provide("a", "1", failing(errBroken))
		us.provide("b", "1", failing(errRefused))
		if _, err := us.call(); err == nil || err.Executed != wire.Unknown || first.calls.Load() == 0 {
			t.Fatalf("got %#v", err)
		}
	})
}

func TestBreaker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := newRegion(t, "us")
		us.define(idempotent)
		bad := us.provide("bad", "1", failing(errBroken))
		us.provide("good", "1", echo)
		burst := func() {
			for range 50 {
				us.mustCall()
			}
		}
		if burst(); bad.calls.Load() != 3 || bad.instance.State() != wire.Degraded {
			t.Fatalf("%d calls, %s", bad.calls.Load(), bad.instance.State())
		}
		time.Sleep(time.Second)
		if burst(); bad.calls.Load() != 4 {
			t.Fatalf("%d calls; want one probe", bad.calls.Load())
		}
		bad.answer = echo
		time.Sleep(time.Second)
		if burst(); bad.calls.Load() < 25 || bad.instance.State() != wire.Online {
			t.Fatalf("after a good probe: %d calls, %s", bad.calls.Load(), bad.instance.State())
		}
	})
}

func TestWhatTheBreakerDoesNotCount(t *testing.T) {
	unavailable := &wire.Error{Reason: wire.AllAgentsFailed, Executed: wire.Unknown, Status: 503}
	for _, err := range []*wire.Error{errThrottled, errAgent, unavailable, errTimeout, wire.Fail(wire.Cancelled, wire.Unknown, "")} {
		synctest.Test(t, func(t *testing.T) {
			us := newRegion(t, "us")
			us.define()
			p := us.provide("i", "1", failing(err))
			for range 10 {
				us.mustFail(err.Reason, err.Executed, func(c *wire.Call) { c.Timeout = time.Millisecond })
			}
			if state := p.instance.State(); state != wire.Online {
				t.Errorf("%v made the instance %s", err, state)
			}
		})
	}
}

func TestACallWaitsOutAHiccupButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := newRegion(t, "us")
		us.define()
		p := us.provide("i", "1", echo)
		p.condition.Store(int32(balance.Wavering))
		us.mustFail(wire.NoAvailableAgent, wire.No)
		time.AfterFunc(time.Second, func() { p.condition.Store(int32(balance.Ready)) })
		if reply := us.mustCall(); reply.Attempts != 1 {
			t.Fatalf("%d attempts", reply.Attempts)
		}
	})
}

func TestACallWaitsForAnAgentThatIsMoving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		us := newRegion(t, "us")
		us.define()
		old := us.provide("i", "1", failing(wire.Unreachable("moved")))
		time.AfterFunc(time.Second, func() {
			us.Instances.Swap(old.instance, nil)
			us.provide("i", "1", echo)
		})
		us.mustCall()
	})
}

func TestOnlyTheSessionsOfALeavingInstanceMove(t *testing.T) {
	us := newRegion(t, "us")
	us.define(func(d *wire.Definition) { d.Stateful = true })
	leaver := us.provide("a", "1", echo)
	us.provide("b", "1", echo)
	us.provide("c", "1", echo)
	place := func(session int) string {
		return us.mustCall(func(c *wire.Call) { c.SessionID = fmt.Sprint("user-", session) }).Instance
	}
	var before [900]string
	for i := range before {
		before[i] = place(i)
	}
	if share := leaver.calls.Load(); share < 240 || share > 360 {
		t.Errorf("one of three instances holds %d of 900 sessions", share)
	}
	us.Instances.Swap(leaver.instance, nil)
	for i, was := range before {
		if now := place(i); was != "a" && now != was {
			t.Fatalf("session %d moved from %s to %s", i, was, now)
		}
	}
}
