package beats

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

var nodes = []string{"a", "b", "c"}

// region is three tables that track one instance, which beats every second.
type region struct {
	t *testing.T

	mu   sync.Mutex
	hubs map[string]*hub
	cut  map[[2]string]bool
}

type hub struct {
	*Table
	pulse *Pulse
	stop  context.CancelFunc
}

type link struct {
	r        *region
	from, to string
}

func (l link) Request(_ context.Context, _ string, params, result any) (err error) {
	l.r.mu.Lock()
	to, cut := l.r.hubs[l.to], l.r.cut[[2]string{l.from, l.to}]
	l.r.mu.Unlock()
	if to == nil || cut {
		return errors.New("cut off")
	}
	*result.(*Receipt), err = to.Receive(l.from, params.(Report))
	return err
}

func inRegion(t *testing.T, test func(r *region)) {
	synctest.Test(t, func(t *testing.T) {
		r := &region{t: t, hubs: map[string]*hub{}, cut: map[[2]string]bool{}}
		for _, node := range nodes {
			r.start(node)
		}
		time.Sleep(time.Second)
		test(r)
	})
}

func (r *region) start(node string) {
	h, links := &hub{Table: New()}, map[string]Link{}
	for _, other := range nodes {
		links[other] = link{r, node, other}
	}
	delete(links, node)
	h.SetSiblings(links)
	h.pulse = h.Track("i", &wire.Heartbeat{Interval: wire.Duration(time.Second)})
	r.run(h)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.hubs[node] = h
}

func (r *region) run(h *hub) {
	ctx, stop := context.WithCancel(r.t.Context())
	h.stop = stop
	go h.Run(ctx)
}

func (r *region) setCut(cut bool, node string, others ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range others {
		r.cut[[2]string{node, other}], r.cut[[2]string{other, node}] = cut, cut
	}
}

func (r *region) beat(node string) { r.hubs[node].Hear(r.t.Context(), r.hubs[node].pulse) }

func (r *region) want(stopped bool) {
	r.t.Helper()
	for node, h := range r.hubs {
		if h.pulse.Stopped() != stopped {
			r.t.Fatalf("on hub %s, stopped is %v", node, !stopped)
		}
	}
}

// staysAlive lets time pass, with beats to node unless that is empty.
func (r *region) staysAlive(seconds int, node string) {
	r.t.Helper()
	for i := range seconds * 20 {
		if i%20 == 0 && node != "" {
			r.beat(node)
		}
		time.Sleep(time.Second / 20)
		r.want(false)
	}
}

func (r *region) expires() {
	r.t.Helper()
	time.Sleep(4 * time.Second)
	r.want(true)
}

func TestThreeMissedBeatsExpireAndOneRevivesEverywhere(t *testing.T) {
	inRegion(t, func(r *region) {
		for _, node := range nodes {
			r.staysAlive(5, node)
		}
		r.staysAlive(2, "")
		r.expires()
		r.beat("a")
		r.want(false)
	})
}

func TestPartitionExpiresNothing(t *testing.T) {
	inRegion(t, func(r *region) {
		r.staysAlive(2, "a")
		r.setCut(true, "a", "b", "c")
		r.staysAlive(20, "a")
		if !r.hubs["b"].pulse.InDoubt() {
			r.t.Error("a hub that cannot hear the beats has no doubt")
		}
		r.staysAlive(20, "b")
		r.setCut(false, "a", "b", "c")
		r.staysAlive(5, "b")
		r.expires()
	})
}

func TestBeatsGoRoundOneBrokenLink(t *testing.T) {
	inRegion(t, func(r *region) {
		r.staysAlive(2, "a")
		r.setCut(true, "a", "b")
		r.staysAlive(20, "b")
		r.expires()
	})
}

func TestFrozenHubExpiresNothing(t *testing.T) {
	inRegion(t, func(r *region) {
		r.staysAlive(2, "a")
		r.hubs["a"].stop()
		r.staysAlive(60, "")
		r.run(r.hubs["a"])
		r.staysAlive(1, "")
		r.staysAlive(5, "a")
	})
}

func TestMajorityStillExpires(t *testing.T) {
	inRegion(t, func(r *region) {
		r.hubs["c"].stop()
		r.setCut(true, "c", "a", "b")
		r.staysAlive(5, "a")
		time.Sleep(4 * time.Second)
		if !r.hubs["a"].pulse.Stopped() || !r.hubs["b"].pulse.Stopped() {
			r.t.Error("the instance has not expired")
		}
	})
}

func TestRestartedHubLearnsWhoIsAliveAndWhoIsNot(t *testing.T) {
	inRegion(t, func(r *region) {
		r.staysAlive(2, "a")
		r.hubs["b"].stop()
		r.setCut(true, "b", "a", "c")
		r.start("b")
		r.staysAlive(10, "a")
		r.setCut(false, "b", "a", "c")
		r.staysAlive(5, "a")
		r.expires()
		r.hubs["a"].stop()
		r.start("a")
		time.Sleep(time.Second)
		r.want(true)
	})
}
