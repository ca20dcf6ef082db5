package gossip

import (
	"errors"
	"math"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
)

func TestSummariesReachEveryHub(t *testing.T) {
	t.Parallel()
	hubs := startFederation(t, "us-1", "us-2", "us-3", "eu-1", "eu-2", "eu-3")
	us, eu := hubs[:3], hubs[3:]
	if got := eu[0].status("us"); got.Summary != nil || !slices.Equal(got.Alive, []string{"us-1", "us-2", "us-3"}) {
		t.Fatalf("before any Publish: %+v", got)
	}
	want := Summary{
		Region: "us", Epoch: 1, Counter: math.MaxUint64, Revocations: "r1",
		Hubs:     []Hub{{Node: "us-1", API: "us-1:8080", Peer: "us-1:7443", Gossip: us[0].Addr()}},
		Services: []Service{{Name: "订单", Digest: "d1", Capabilities: []string{"订单.创建"}}},
	}
	publish(want, us...)
	awaitVersion(t, want.stamp(), eu...)
	if got := eu[2].status("us"); !reflect.DeepEqual(*got.Summary, want) || got.Received.IsZero() {
		t.Fatalf("got %+v, want %+v", got, want)
	}

	us[0].Kill()
	eu[0].Kill()
	us[1].Publish(Summary{Epoch: 2, Counter: 1})
	us[1].Publish(want)
	awaitVersion(t, stamp{"us", 2, 1}, eu[1:]...)
}

func TestNewcomerLearnsOfADeadRegion(t *testing.T) {
	t.Parallel()
	hubs := startFederation(t, "us-1", "eu-1")
	hubs[0].Publish(Summary{Counter: 4})
	awaitVersion(t, stamp{"us", 0, 4}, hubs[1])
	hubs[0].Kill()
	awaitVersion(t, stamp{"us", 0, 4}, startHub(t, "ap-1", seed(hubs[1])))
}

func TestLargeCatalogInConstantChange(t *testing.T) {
	t.Parallel()
	hubs := startFederation(t, "us-1", "us-2", "us-3", "eu-1")
	us, eu := hubs[:3], hubs[3]
	s := Summary{Region: "us", Services: catalog(100_000)}
	versions := map[*Summary]bool{}
	eventually(t, "versions arrive while the changes go on", func() bool {
		s.Counter++
		publish(s, us...)
		versions[eu.status("us").Summary] = true
		return len(versions) > 3
	})
	awaitVersion(t, s.stamp(), eu)
	if got := eu.status("us").Summary; !reflect.DeepEqual(got.Services, s.Services) {
		t.Fatal("the catalog changed on its way")
	}
}

func TestBodiesCrossOnceAndNotAtRest(t *testing.T) {
	t.Parallel()
	hubs := startFederation(t, "us-1", "us-2", "us-3", "eu-1")
	us, eu := hubs[:3], hubs[3]
	const rounds = 5
	s := Summary{Region: "us", Services: catalog(20_000)}
	for range rounds {
		s.Counter++
		publish(s, us...)
		awaitVersion(t, s.stamp(), eu)
	}
	size := int64(len(eu.store.get("us").raw))
	quiet := bytesSent(eu)
	eventually(t, "some repair rounds have passed", func() bool { return bytesSent(eu) > quiet+1500 })
	if sent := bytesSent(hubs...); sent > 2*rounds*size {
		t.Fatalf("%d bytes were sent for %d bodies of %d", sent, rounds, size)
	}
}

// slowChecker takes longer over a body than a source is given to deliver it.
type slowChecker struct{ Signer }

func (s slowChecker) Verify(body, signature []byte) (string, error) {
	time.Sleep(3 * basePatience)
	return s.Signer.Verify(body, signature)
}

func TestASlowHubDoesNotBlameItsSource(t *testing.T) {
	t.Parallel()
	us := startFederation(t, "us-1", "us-2", "us-3")
	eu := startHub(t, "eu-1", seed(us[0]), func(c *Config) { c.Signer = slowChecker{c.Signer} })
	awaitMembers(t, 4, append(us, eu)...)
	s := Summary{Region: "us", Counter: 1, Services: catalog(20_000)}
	publish(s, us...)
	awaitVersion(t, s.stamp(), eu)
	if sent, size := bytesSent(us...), int64(len(eu.store.get("us").raw)); sent >= 3*size {
		t.Fatalf("%d bytes were sent for a body of %d", sent, size)
	}
}

func TestSilentPeersHoldNothingUp(t *testing.T) {
	t.Parallel()
	hubs := startFederation(t, "us-1", "eu-1", "xx-1")
	us, eu, liar := hubs[0], hubs[1], hubs[2]
	frozen, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer frozen.Close()
	frozenAddr := netip.MustParseAddrPort(frozen.Addr().String())
	for counter := range uint64(3) {
		liar.tell(eu.addr, kindAnnounce, stamp{"us", math.MaxUint64, math.MaxUint64})
		us.requested(frozenAddr, stamp{Region: "us"})
		us.Publish(Summary{Counter: counter + 1})
		awaitVersion(t, stamp{"us", 0, counter + 1}, eu)
	}
}

func TestOnlyARegionSpeaksForItself(t *testing.T) {
	t.Parallel()
	hubs := startFederation(t, "us-1", "eu-1", "xx-1")
	us, eu, other := hubs[0], hubs[1], hubs[2]
	forged, err := other.codec.seal(&Summary{Region: "us", Epoch: 9})
	if err != nil {
		t.Fatal(err)
	}
	if err := other.list.SendReliable(&memberlist.Node{Addr: eu.addr.Addr().AsSlice(), Port: eu.addr.Port()}, forged); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the forgery is refused", func() bool { return eu.logged("signed by another region") == 1 })
	us.Publish(Summary{Epoch: 1})
	awaitVersion(t, stamp{"us", 1, 0}, eu)

	genuine, err := us.codec.seal(&Summary{Region: "us", Epoch: 9})
	if err != nil {
		t.Fatal(err)
	}
	us.receive(genuine)
	if got := us.status("us").Summary.Epoch; got != 1 {
		t.Fatalf("a foreign copy of its own summary moved the hub to epoch %d", got)
	}
}

func TestBlockedOnChangeHoldsNothingUp(t *testing.T) {
	t.Parallel()
	us := startHub(t, "us-1")
	release := make(chan struct{})
	defer close(release)
	eu := startHub(t, "eu-1", seed(us), func(c *Config) { c.OnChange = func(*Summary) { <-release } })
	for counter := uint64(1); counter <= 3; counter++ {
		us.Publish(Summary{Counter: counter})
		eventually(t, "the version arrives", func() bool { return eu.store.get("us").stamp.Counter == counter })
	}
}

type failsOnce struct {
	Signer
	failed atomic.Bool
}

func (s *failsOnce) Sign(body []byte) ([]byte, error) {
	if !s.failed.Swap(true) {
		return nil, errors.New("no certificate yet")
	}
	return s.Signer.Sign(body)
}

func TestPublishOutlastsASigningFailure(t *testing.T) {
	t.Parallel()
	us := startHub(t, "us-1", func(c *Config) { c.Signer = &failsOnce{Signer: c.Signer} })
	us.Publish(Summary{Counter: 1})
	awaitVersion(t, stamp{"us", 0, 1}, startHub(t, "eu-1", seed(us)))
}

func BenchmarkChangeReachesARegion(b *testing.B) {
	arrived := make(chan struct{}, 3)
	var us []*Node
	var seeds []string
	for _, name := range []string{"us-1", "us-2", "us-3", "eu-1", "eu-2", "eu-3"} {
		cfg := testConfig(name)
		cfg.Seeds, cfg.OnChange = seeds, func(*Summary) { arrived <- struct{}{} }
		n, err := Start(cfg)
		if err != nil {
			b.Fatal(err)
		}
		defer n.Kill()
		seeds = append(seeds, n.Addr())
		if cfg.Region == "us" {
			us = append(us, n)
		}
	}
	s := Summary{Services: catalog(1000)}
	for b.Loop() {
		b.StopTimer()
		time.Sleep(2 * minRest) // measure a lone change, not the pacing of a burst
		b.StartTimer()
		s.Counter++
		for _, n := range us {
			n.Publish(s)
		}
		for range cap(arrived) {
			<-arrived
		}
	}
}
