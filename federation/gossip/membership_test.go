package gossip

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// remembered counts the members that memberlist knows, dead ones included, which it offers no way to ask.
func (h *testHub) remembered() uint32 {
	return atomic.LoadUint32((*uint32)(reflect.ValueOf(h.list).Elem().FieldByName("numNodes").Addr().UnsafePointer()))
}

func TestPartitionHealsUnaided(t *testing.T) {
	t.Parallel()
	dir := func(c *Config) { c.Dir, c.rememberDead = t.TempDir(), time.Millisecond }
	gone := startHub(t, "xx-1")
	us, eu := startHub(t, "us-1", seed(gone), dir), startHub(t, "eu-1", seed(gone), dir)
	for _, h := range []*testHub{us, eu} {
		eventually(t, "the peers are remembered", func() bool { return len(h.peers.missing(nil)) == 3 })
		h.link.cut.Store(gone.Addr(), nil)
	}
	if err := gone.Close(); err != nil {
		t.Fatal(err)
	}
	us.link.cut.Store(eu.Addr(), nil)
	eu.link.cut.Store(us.Addr(), nil)
	publish(Summary{Counter: 2}, us, eu)
	awaitMembers(t, 1, us, eu)
	eventually(t, "memberlist has forgotten the other side", func() bool { return us.remembered() == 1 && eu.remembered() == 1 })

	us.link.cut.Delete(eu.Addr())
	eu.link.cut.Delete(us.Addr())
	awaitVersion(t, stamp{"us", 0, 2}, eu)
	awaitVersion(t, stamp{"eu", 0, 2}, us)
	awaitMembers(t, 2, us, eu)
}

func TestRestartOnANewAddressWithoutSeeds(t *testing.T) {
	t.Parallel()
	us, path := startHub(t, "us-1"), t.TempDir()
	dir := func(c *Config) { c.Dir = path }
	eu := startHub(t, "eu-1", seed(us), dir)
	eventually(t, "the peer is saved", func() bool {
		text, _ := os.ReadFile(filepath.Join(path, peersFileName))
		return bytes.Contains(text, []byte(us.Addr()))
	})
	eu.Kill()

	eu = startHub(t, "eu-1", dir, func(c *Config) { c.Advertise = "localhost:0" })
	publish(Summary{Counter: 1}, us, eu)
	awaitVersion(t, stamp{"eu", 0, 1}, us)
	awaitVersion(t, stamp{"us", 0, 1}, eu)
	if got := us.status("eu").Alive; !us.members.aliveAt(eu.addr) || !slices.Equal(got, []string{"eu-1"}) {
		t.Fatalf("alive in eu: %v", got)
	}
}

func TestHubsNamedInSummariesAreJoined(t *testing.T) {
	t.Parallel()
	hubs, lost := startFederation(t, "us-1", "eu-1"), startHub(t, "us-2")
	hubs[0].Publish(Summary{Counter: 1, Hubs: []Hub{{Node: "us-1"}, {Node: "us-2", Gossip: lost.Addr()}}})
	awaitMembers(t, 3, lost, hubs[1])
}

func TestCloseSaysGoodbye(t *testing.T) {
	t.Parallel()
	hubs := startFederation(t, "us-1", "eu-1")
	for range 2 {
		if err := hubs[1].Close(); err != nil {
			t.Fatal(err)
		}
	}
	awaitMembers(t, 1, hubs[0])
	hubs[1].Publish(Summary{Counter: 1})
}

func TestAnotherFederationIsRefused(t *testing.T) {
	t.Parallel()
	for name, differ := range map[string]func(*Config){
		"name": func(c *Config) { c.Federation = "other" },
		"key":  func(c *Config) { c.Key = bytes.Repeat([]byte{2}, 32) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stranger := startHub(t, "eu-1", differ)
			us := startHub(t, "us-1", seed(stranger))
			publish(Summary{Counter: 1}, us, stranger)
			eventually(t, "both sides log it", func() bool {
				return stranger.logged("another federation") > 0 && us.logged("another federation") > 0
			})
			if _, err := us.list.Join([]string{stranger.Addr()}); err == nil {
				t.Fatal("the join succeeded")
			}
			if stranger.logged("\n") != 1 || us.logged("\n") != 1 {
				t.Error("the refusal was logged more than once")
			}
			if us.status("eu").Region != "" || stranger.status("us").Region != "" {
				t.Error("something crossed between federations")
			}
		})
	}
}

func TestUnreadablePeersFileIsReported(t *testing.T) {
	t.Parallel()
	for _, text := range []string{"{", `{"version":2}`} {
		dir := t.TempDir()
		if err := os.WriteFile(filepath.Join(dir, peersFileName), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if h := startHub(t, "us-1", func(c *Config) { c.Dir = dir }); h.logged("ignoring remembered") != 1 {
			t.Errorf("no warning for %s", text)
		}
	}
}

func TestStartNamesWhatIsWrong(t *testing.T) {
	t.Parallel()
	taken := startHub(t, "us-1").Addr()
	for want, spoil := range map[string]func(*Config){
		"node name":         func(c *Config) { c.Node = "" },
		"region name":       func(c *Config) { c.Region = "a/b" },
		"federation name":   func(c *Config) { c.Federation = "" },
		"key has 0 bytes":   func(c *Config) { c.Key = nil },
		"signer":            func(c *Config) { c.Signer = nil },
		"must be host:port": func(c *Config) { c.Seeds = []string{"hub"} },
		"listen address":    func(c *Config) { c.Listen = "7946" },
		"advertise address": func(c *Config) { c.Advertise = "7946" },
		"listener":          func(c *Config) { c.Listen = taken },
	} {
		cfg := testConfig("us-2")
		spoil(&cfg)
		if _, err := Start(cfg); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}
