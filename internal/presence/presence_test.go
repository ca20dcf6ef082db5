package presence_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/internal/presence"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"pgregory.net/rapid"
)

type hub struct {
	*presence.Presence
	name      string
	directory *balance.Directory
	links     map[string]*link
}

// link carries updates in one direction.
type link struct {
	from string
	to   atomic.Pointer[presence.Presence]
	cut  atomic.Bool
}

func (l *link) Connected() bool { return !l.cut.Load() }
func (l *link) Healthy() bool   { return !l.cut.Load() }

func (l *link) Call(context.Context, string, *wire.Call) (wire.Reply, error) {
	return wire.Reply{}, wire.Unreachable("these tests make no calls")
}

func (l *link) Request(_ context.Context, _ string, params, _ any) error {
	return l.to.Load().Receive(l.from, params.(presence.Update))
}

type trio []*hub

func newTrio() (hubs trio) {
	for i := range 3 {
		hubs = append(hubs, &hub{name: fmt.Sprint("h", i), links: map[string]*link{}})
	}
	for _, h := range hubs {
		for _, other := range hubs {
			if other != h {
				h.links[other.name] = &link{from: h.name}
			}
		}
	}
	for _, h := range hubs {
		hubs.boot(h)
	}
	for _, h := range hubs {
		hubs.connect(h)
	}
	return hubs
}

func (hubs trio) boot(h *hub) {
	h.directory = new(balance.Directory)
	h.Presence = presence.New(h.name, h.directory, slog.New(slog.DiscardHandler))
	for _, other := range hubs {
		if other != h {
			other.links[h.name].to.Store(h.Presence)
		}
	}
}

func (hubs trio) connect(h *hub) {
	links := map[string]presence.Link{}
	for name, l := range h.links {
		links[name] = l
	}
	h.SetSiblings(links)
	for _, other := range hubs {
		other.Resync(h.name)
	}
}

func (hubs trio) close() {
	for _, h := range hubs {
		h.Close()
	}
}

func (h *hub) sees() (listed []string) {
	for _, instance := range h.directory.Of("s") {
		listed = append(listed, instance.ID+" on "+instance.Hub)
	}
	slices.Sort(listed)
	return listed
}

func (hubs trio) mustSee(t rapid.TB, want ...string) {
	t.Helper()
	for _, h := range hubs {
		if got := h.sees(); !slices.Equal(got, want) {
			t.Fatalf("%s sees %q, want %q", h.name, got, want)
		}
	}
}

func entry(id string, fence uint64) presence.Entry {
	return presence.Entry{ID: id, Service: "s", Version: "1", Fence: fence}
}

func TestAHalfOpenConnectionDoesNotTakeItsSuccessorWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hubs, old, next := newTrio(), new(rpc.Conn), new(rpc.Conn)
		defer hubs.close()
		hubs[0].Attach(t.Context(), entry("a", 1), old)
		hubs.mustSee(t, "a on h0")
		hubs[1].Attach(t.Context(), entry("a", 2), next)
		hubs.mustSee(t, "a on h1")
		hubs[0].Detach(t.Context(), "a", old)
		hubs.mustSee(t, "a on h1")
		hubs[1].Detach(t.Context(), "a", next)
		hubs.mustSee(t)
	})
}

func TestASiblingThatIsListedAgainHearsOfChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hubs, conn := newTrio(), new(rpc.Conn)
		defer hubs.close()
		for range 3 {
			hubs[0].Attach(t.Context(), entry("a", 1), conn)
		}
		hubs[0].SetSiblings(nil)
		synctest.Wait()
		hubs.connect(hubs[0])
		hubs[0].Detach(t.Context(), "a", conn)
		hubs.mustSee(t)
	})
}

func TestHubsAgreeAfterAnyCutsAndRestarts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			hubs, conn, held := newTrio(), new(rpc.Conn), map[string]*hub{}
			defer hubs.close()
			for step := range rapid.IntRange(1, 30).Draw(t, "steps") {
				h, other := rapid.SampledFrom(hubs).Draw(t, "hub"), rapid.SampledFrom(hubs).Draw(t, "other")
				switch action := rapid.IntRange(0, 4).Draw(t, "action"); {
				case action < 2:
					held[fmt.Sprint(step)] = h
					h.Attach(t.Context(), entry(fmt.Sprint(step), 1), conn)
				case action == 2:
					id := fmt.Sprint(rapid.IntRange(0, step).Draw(t, "id"))
					if h := held[id]; h != nil {
						h.Detach(t.Context(), id, conn)
						delete(held, id)
					}
				case action == 3 && h != other:
					h.links[other.name].cut.Store(true)
				case action == 4:
					h.Close()
					hubs.boot(h)
					hubs.connect(h)
					for id, holder := range held {
						if holder == h {
							delete(held, id)
						}
					}
				}
			}
			for _, h := range hubs {
				for name, l := range h.links {
					if l.cut.Swap(false) {
						h.Resync(name)
					}
				}
			}
			time.Sleep(time.Second)
			var want []string
			for id, h := range held {
				want = append(want, id+" on "+h.name)
			}
			slices.Sort(want)
			hubs.mustSee(t, want...)
		})
	})
}
