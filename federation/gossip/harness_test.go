package gossip

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/memberlist"
	"go.uber.org/goleak"
)

const testDeadline = 30 * time.Second

func TestMain(m *testing.M) {
	code := m.Run()
	// Memberlist's last probes outlive Close by longer than goleak waits.
	deadline := time.Now().Add(5 * time.Second)
	for code == 0 {
		err := goleak.Find(goleak.IgnoreAnyFunction("os/signal.NotifyContext.func1"))
		if err == nil {
			break
		}
		if time.Now().After(deadline) {
			fmt.Fprintln(os.Stderr, err)
			code = 1
		}
	}
	os.Exit(code)
}

// signedBy signs as the named region.
type signedBy string

func (r signedBy) Sign(body []byte) ([]byte, error) {
	sum := sha256.Sum256(body)
	return append(sum[:], r...), nil
}

func (signedBy) Verify(body, signature []byte) (string, error) {
	sum := sha256.Sum256(body)
	region, ok := bytes.CutPrefix(signature, sum[:])
	if !ok {
		return "", errors.New("bad signature")
	}
	return string(region), nil
}

// link counts what a hub sends, and can cut it off.
type link struct {
	memberlist.NodeAwareTransport
	cut   sync.Map // addresses
	bytes atomic.Int64
}

func (l *link) WriteToAddress(p []byte, to memberlist.Address) (time.Time, error) {
	if _, cut := l.cut.Load(to.Addr); cut {
		return time.Now(), nil
	}
	l.bytes.Add(int64(len(p)))
	return l.NodeAwareTransport.WriteToAddress(p, to)
}

func (l *link) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	if _, cut := l.cut.Load(to.Addr); cut {
		return nil, os.ErrDeadlineExceeded
	}
	conn, err := l.NodeAwareTransport.DialAddressTimeout(to, timeout)
	if err != nil {
		return nil, err
	}
	return countedConn{conn, &l.bytes}, nil
}

type countedConn struct {
	net.Conn
	bytes *atomic.Int64
}

func (c countedConn) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.Conn.Write(p)
}

type testHub struct {
	*Node
	link link

	mu       sync.Mutex
	logs     strings.Builder
	reported map[string]stamp
}

// startHub starts a hub whose name, such as "us-1", begins with its region.
func startHub(t *testing.T, name string, options ...func(*Config)) *testHub {
	t.Helper()
	h := &testHub{reported: map[string]stamp{}}
	cfg := testConfig(name)
	cfg.Federation = t.Name() // another test may inherit the port of a killed hub
	cfg.Logger = slog.New(slog.NewTextHandler(h, nil))
	cfg.OnChange = func(s *Summary) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if s.Region == cfg.Region || !s.stamp().after(h.reported[s.Region]) {
			t.Errorf("%s was told of %v after %v", name, s.stamp(), h.reported[s.Region])
		}
		h.reported[s.Region] = s.stamp()
	}
	cfg.wrapTransport = func(inner memberlist.NodeAwareTransport) memberlist.NodeAwareTransport {
		h.link.NodeAwareTransport = inner
		return &h.link
	}
	for _, option := range options {
		option(&cfg)
	}
	var err error
	if h.Node, err = Start(cfg); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(h.Kill)
	return h
}

func testConfig(name string) Config {
	region, _, _ := strings.Cut(name, "-")
	return Config{
		Node: name, Region: region, Federation: "acme", Listen: "127.0.0.1:0",
		Key: bytes.Repeat([]byte{1}, 32), Signer: signedBy(region),
	}
}

func seed(h *testHub) func(*Config) {
	return func(c *Config) { c.Seeds = append(c.Seeds, h.Addr()) }
}

// startFederation starts the hubs with the first as their only seed.
func startFederation(t *testing.T, names ...string) []*testHub {
	t.Helper()
	hubs := []*testHub{startHub(t, names[0])}
	for _, name := range names[1:] {
		hubs = append(hubs, startHub(t, name, seed(hubs[0])))
	}
	awaitMembers(t, len(hubs), hubs...)
	return hubs
}

func (h *testHub) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.logs.Write(p)
}

func (h *testHub) logged(text string) int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Count(h.logs.String(), text)
}

func (h *testHub) status(region string) RegionStatus {
	regions := h.Regions()
	if i := slices.IndexFunc(regions, func(r RegionStatus) bool { return r.Region == region }); i >= 0 {
		return regions[i]
	}
	return RegionStatus{}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(testDeadline); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func awaitMembers(t *testing.T, count int, hubs ...*testHub) {
	t.Helper()
	for _, h := range hubs {
		eventually(t, fmt.Sprintf("%s sees %d members", h.cfg.Node, count), func() bool { return len(h.members.alive()) == count })
	}
}

func awaitVersion(t *testing.T, want stamp, hubs ...*testHub) {
	t.Helper()
	for _, h := range hubs {
		eventually(t, fmt.Sprintf("%s is told of %v", h.cfg.Node, want), func() bool {
			h.mu.Lock()
			defer h.mu.Unlock()
			return h.reported[want.Region] == want
		})
	}
}

func publish(s Summary, hubs ...*testHub) {
	for _, h := range hubs {
		h.Publish(s)
	}
}

func bytesSent(hubs ...*testHub) (total int64) {
	for _, h := range hubs {
		total += h.link.bytes.Load()
	}
	return total
}

func catalog(capabilities int) []Service {
	services := make([]Service, capabilities/10)
	for i := range services {
		name := fmt.Sprintf("service-%d", i)
		services[i] = Service{Name: name, Digest: fmt.Sprintf("%x", sha256.Sum256([]byte(name)))}
		for j := range 10 {
			services[i].Capabilities = append(services[i].Capabilities, fmt.Sprintf("%s.action-%d", name, j))
		}
	}
	return services
}
