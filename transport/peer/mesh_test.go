package peer_test

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/internal/identity/identitytest"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

func TestSetPeersAddsMovesAndRemoves(t *testing.T) {
	p := startPair(t)
	c := startHub(t, p.federation, "c", anyPort)
	moved := startHub(t, p.federation, "b", anyPort)
	p.b.Kill()
	p.a.SetPeers(region, map[string]string{"c": c.address(), "b": moved.address()})

	links := p.a.Links(region)
	if len(links) != 2 || links[0] != p.link || links[1].Hub() != (peer.Hub{Region: region, Node: "c"}) || p.link.Address() != moved.address() {
		t.Fatalf("links are %v", links)
	}
	waitFor(t, "both to connect", func() bool { return p.a.ups.Load() == 3 })
	must(t, echo(t.Context(), p.link, small))
	if allocations := testing.AllocsPerRun(1000, func() { p.a.Link(region, "c").Healthy() }); allocations != 0 {
		t.Errorf("finding a link allocates %v times", allocations)
	}

	p.a.SetPeers(region, nil)
	if p.a.Link(region, "b") != nil || len(p.a.Links(region)) != 0 {
		t.Error("a removed link is still listed")
	}
	waitFor(t, "the removed link to close", func() bool { return !p.link.Connected() })
	wantError(t, p.link.Request(t.Context(), "who", nil, nil), wire.NoAvailableAgent, wire.No)
}

func TestDrainLetsRunningCallsFinish(t *testing.T) {
	p := startPair(t)
	outcomes := []<-chan error{hold(t, p.link, p.b, small), hold(t, p.link, p.b, large)}
	stopped := make(chan error, 1)
	go func() { stopped <- errors.Join(p.b.Drain(t.Context()), p.b.Close()) }()

	waitFor(t, "the link to hear of the drain", func() bool { return strings.Contains(p.link.Problem(), "draining") })
	waitFor(t, "the link to be unhealthy", func() bool { return !p.link.Healthy() })
	_, err := p.link.Call(t.Context(), wire.MethodDeliver, &wire.Call{Payload: small})
	wantError(t, err, wire.NoAvailableAgent, wire.No)
	must(t, p.link.Request(t.Context(), "who", nil, nil))

	close(p.b.release)
	for _, outcome := range outcomes {
		must(t, <-outcome)
	}
	must(t, <-stopped)
}

func TestDrainUnderTrafficLeavesNoCallInDoubt(t *testing.T) {
	p := startPair(t)
	var answered atomic.Int64
	const callers = 16
	outcomes := make(chan error, callers)
	for i := range callers {
		call := &wire.Call{Payload: small}
		if i%4 == 0 {
			call.Payload = large
		}
		go func() {
			for {
				if _, err := send(t.Context(), p.link, call); err != nil {
					outcomes <- err
					return
				}
				answered.Add(1)
			}
		}()
	}
	waitFor(t, "traffic", func() bool { return answered.Load() > 200 })
	must(t, p.b.Drain(t.Context()))
	must(t, p.b.Close())
	for range callers {
		if e := wire.Classify(<-outcomes); e.Executed != wire.No || !e.Declined {
			t.Errorf("a call ended with %#v", e)
		}
	}
}

func TestDrainGivesUpAndCloseCancels(t *testing.T) {
	p := startPair(t)
	outcome := hold(t, p.link, p.b, small)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := p.b.Drain(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("Drain returned %v", err)
	}
	must(t, p.b.Close())
	wantError(t, <-outcome, wire.AllAgentsFailed, wire.Unknown)
}

func TestStrangersAreRefused(t *testing.T) {
	ours, theirs := identitytest.New(t, region), identitytest.New(t, region)
	trustAnyNode := func(config *peer.Config) {
		clientTLS := config.ClientTLS
		config.ClientTLS = func(string, string) *tls.Config { return clientTLS("", "") }
	}
	for name, test := range map[string]struct {
		dialler, listener *hub
		problem           string
	}{
		"another federation":      {startHub(t, ours, "a", anyPort), startHub(t, theirs, "b", anyPort), "peer refused"},
		"another node":            {startHub(t, ours, "a", anyPort), startHub(t, ours, "c", anyPort), "in place of b"},
		"another node, loose TLS": {startHub(t, ours, "a", anyPort, trustAnyNode), startHub(t, ours, "c", anyPort), "in place of b"},
	} {
		t.Run(name, func(t *testing.T) {
			link := test.dialler.linkTo("b", test.listener.address())
			waitFor(t, "the refusal", func() bool { return strings.Contains(link.Problem(), test.problem) })
			if link.Connected() || test.dialler.ups.Load() != 0 || test.dialler.log.count(test.problem) != 1 {
				t.Error("the link was used, or its refusal was not logged once")
			}
		})
	}
}

func TestListenerRefusesAForeignDiallerAndLogsItOnce(t *testing.T) {
	var handshakes atomic.Int64
	listener := startHub(t, identitytest.New(t, region), "b", anyPort)
	dialler := startHub(t, identitytest.New(t, region), "a", anyPort, func(config *peer.Config) {
		clientTLS := config.ClientTLS
		config.ClientTLS = func(region, node string) *tls.Config {
			handshakes.Add(1)
			trusting := clientTLS(region, node)
			trusting.VerifyConnection = nil
			return trusting
		}
		config.Identify = func(tls.ConnectionState) (peer.Hub, error) { return peer.Hub{Region: region, Node: "b"}, nil }
	})
	dialler.linkTo("b", listener.address())
	waitFor(t, "several refusals", func() bool { return handshakes.Load() >= 3 && listener.log.count("refused a connection") > 0 })
	if ups, logged := dialler.ups.Load(), listener.log.count("refused a connection"); ups != 0 || logged != 1 {
		t.Errorf("connected %d times, logged %d times", ups, logged)
	}
}

func TestStartExplainsBadConfiguration(t *testing.T) {
	taken := startHub(t, identitytest.New(t, region), "a", anyPort).address()
	for want, config := range map[string]peer.Config{
		"reset key": {Listen: anyPort},
		taken:       {Listen: taken, ResetKey: make([]byte, 32)},
	} {
		if _, err := peer.Start(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want mention of %s", err, want)
		}
	}
}
