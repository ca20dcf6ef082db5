package peer_test

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

func TestSilenceEndsCallsOnBothSides(t *testing.T) {
	t.Parallel()
	p, cut := startCuttablePair(t)
	outcome := hold(t, p.link, p.b, small)
	cut.Store(true)
	wantError(t, <-outcome, wire.AllAgentsFailed, wire.Unknown)
	if p.link.Connected() || p.link.Healthy() || p.link.Problem() == "" {
		t.Error("a silent link looks fine")
	}
	waitFor(t, "the handler to be cancelled", func() bool { return p.b.holding.Load() == 0 })

	cut.Store(false)
	waitFor(t, "the link to return", func() bool { return p.a.ups.Load() == 2 })
	must(t, echo(t.Context(), p.link, small))
}

func TestBriefOutageRefusesNewCallsAndSparesRunningOnes(t *testing.T) {
	p, cut := startCuttablePair(t)
	outcome := hold(t, p.link, p.b, small)
	cut.Store(true)
	waitFor(t, "an unhealthy link", func() bool { return !p.link.Healthy() })
	_, err := p.link.Call(t.Context(), wire.MethodDeliver, &wire.Call{Payload: small})
	wantError(t, err, wire.NoAvailableAgent, wire.No)

	cut.Store(false)
	waitFor(t, "a healthy link", p.link.Healthy)
	close(p.b.release)
	must(t, <-outcome)
	if ups := p.a.ups.Load(); ups != 1 {
		t.Errorf("the link connected %d times", ups)
	}
}

func TestADeadHubIsToldFromASilentOne(t *testing.T) {
	p := startPair(t)
	outcome := hold(t, p.link, p.b, small)
	p.b.Kill()
	wantError(t, <-outcome, wire.AllAgentsFailed, wire.Unknown)
	waitFor(t, "the cause to be logged", func() bool { return p.a.log.count("nothing listens on its port") == 1 })
}

func TestRestartedHubResetsItsOldConnections(t *testing.T) {
	p, _ := startCuttablePair(t) // Behind the relay, the port never looks closed.
	outcome := hold(t, p.link, p.b, small)
	p.b.Kill()
	startHub(t, p.federation, "b", p.b.address())
	wantError(t, <-outcome, wire.AllAgentsFailed, wire.Unknown)
	waitFor(t, "the link to return", func() bool { return p.a.ups.Load() == 2 })
	must(t, echo(t.Context(), p.link, small))
	if p.a.log.count("stateless reset") != 1 {
		t.Error("the restart was not noticed by a stateless reset")
	}
}

// startCuttablePair links its hubs through a relay that drops every packet while cut is set.
func startCuttablePair(t *testing.T) (pair, *atomic.Bool) {
	p, cut := startHubs(t), new(atomic.Bool)
	relay, err := net.ListenPacket("udp", anyPort)
	must(t, err)
	var relaying sync.WaitGroup
	relaying.Go(func() {
		other := map[string]net.Addr{p.a.address(): p.b.Addr(), p.b.address(): p.a.Addr()}
		for packet := make([]byte, 64<<10); ; {
			n, from, err := relay.ReadFrom(packet)
			if err != nil {
				return
			}
			if to := other[from.String()]; to != nil && !cut.Load() {
				_, _ = relay.WriteTo(packet[:n], to)
			}
		}
	})
	t.Cleanup(func() {
		p.a.Kill()
		p.b.Kill()
		_ = relay.Close()
		relaying.Wait()
	})
	return p.connect(t, relay.LocalAddr().String()), cut
}
