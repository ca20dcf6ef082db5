package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"log/slog"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-reach/reach/internal/sleep"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// journal records every command, and answers with its place in the record.
type journal struct {
	mu       sync.Mutex
	lines    []string
	restores int
	rejects  string
}

func lineFor(command []byte) string {
	if len(command) > 64 {
		return fmt.Sprintf("%d:%x", len(command), crc32.ChecksumIEEE(command))
	}
	return string(command)
}

func (j *journal) Apply(_ uint64, command []byte) ([]byte, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.rejects != "" && lineFor(command) == j.rejects {
		return nil, errUnknownCommand
	}
	j.lines = append(j.lines, lineFor(command))
	return strconv.AppendInt(nil, int64(len(j.lines)-1), 10), nil
}

var errUnknownCommand = errors.New("unknown command")

func (j *journal) Snapshot() func(io.Writer) error {
	lines := j.all()
	return func(w io.Writer) error {
		_, err := io.WriteString(w, strings.Join(lines, "\n"))
		return err
	}
}

func (j *journal) Restore(r io.Reader) error {
	data, err := io.ReadAll(r)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lines = strings.Fields(string(data))
	j.restores++
	return err
}

func (j *journal) all() []string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.lines)
}

// hub is one member of a test region.
type hub struct {
	*Node
	id, dir  string
	listener net.Listener // bound for the next start
	address  string
	journal  *journal
	disk     atomic.Pointer[func() error] // runs before each write
}

// region is a cluster on loopback whose members can be cut off.
type region struct {
	t        testing.TB
	hubs     []*hub
	founders int
	cert     tls.Certificate
	isolated atomic.Value // the id of the member that is cut off
	adjust   func(*Config)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newCertificate() tls.Certificate {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{DNSNames: []string{"*.test"}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private, Leaf: must(x509.ParseCertificate(der))}
}

func newRegion(t testing.TB, founders int) *region {
	r := &region{t: t, founders: founders, cert: newCertificate(), adjust: func(*Config) {}}
	r.isolated.Store("")
	for range founders {
		r.add()
	}
	return r
}

func startRegion(t testing.TB, founders int) *region {
	r := newRegion(t, founders)
	r.start(r.hubs...)
	r.ready(r.hubs...)
	return r
}

func (r *region) add() *hub {
	h := &hub{id: fmt.Sprint("hub", len(r.hubs)), dir: r.t.TempDir()}
	r.move(h)
	r.hubs = append(r.hubs, h)
	return h
}

// move gives a stopped hub a new address.
func (r *region) move(h *hub) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.t.Cleanup(func() { listener.Close() })
	h.listener, h.address = listener, listener.Addr().String()
}

func (r *region) config(h *hub) Config {
	listener := h.listener
	if h.listener = nil; listener == nil {
		listener = must(net.Listen("tcp", h.address))
	}
	roots := x509.NewCertPool()
	roots.AddCert(r.cert.Leaf)
	certs := []tls.Certificate{r.cert}
	h.journal = &journal{}
	cfg := Config{
		ID: h.id, Dir: h.dir, Advertise: h.address,
		Listener: cuttableListener{listener, r, h.id},
		Join:     slices.Index(r.hubs, h) >= r.founders,
		ServerTLS: &tls.Config{
			Certificates: certs, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert,
			// The client's ALPN offer tells the harness who is calling.
			GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
				hello.Conn.(*cuttableConn).from = hello.SupportedProtos[0]
				return nil, nil
			},
		},
		ClientTLS: func(id string) *tls.Config {
			return &tls.Config{Certificates: certs, RootCAs: roots, ServerName: id + ".test", NextProtos: []string{h.id}}
		},
		Machines:     map[string]StateMachine{"journal": h.journal},
		Logger:       slog.New(slog.NewTextHandler(r.t.Output(), nil)).With("hub", h.id),
		trailingLogs: 4,
		beforeWrite: func() error {
			if fault := h.disk.Load(); fault != nil {
				return (*fault)()
			}
			return nil
		},
	}
	if _, benchmark := r.t.(*testing.B); benchmark {
		cfg.Logger = nil
	}
	for _, founder := range r.hubs[:r.founders] {
		cfg.Members = append(cfg.Members, Member{founder.id, founder.address})
	}
	r.adjust(&cfg)
	return cfg
}

func (r *region) start(hubs ...*hub) {
	for _, h := range hubs {
		h.Node = must(Start(r.config(h)))
		r.t.Cleanup(h.Kill)
	}
}

func (r *region) ready(hubs ...*hub) {
	r.t.Helper()
	for _, h := range hubs {
		r.eventually(h.id+" is ready", h.isReady)
	}
}

func (h *hub) isReady() bool {
	select {
	case <-h.Ready():
		return true
	default:
		return false
	}
}

func (r *region) eventually(what string, holds func() bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), 30*time.Second)
	defer cancel()
	for !holds() {
		if !sleep.For(ctx, 2*time.Millisecond) {
			r.t.Fatalf("timed out waiting until %s", what)
		}
	}
}

// roles waits for a leader that is not cut off.
func (r *region) roles() (leader *hub, others []*hub) {
	r.t.Helper()
	r.eventually("there is a leader", func() bool {
		i := slices.IndexFunc(r.hubs, func(h *hub) bool { return h.IsLeader() && r.isolated.Load() != h.id })
		if i >= 0 {
			leader, others = r.hubs[i], slices.Delete(slices.Clone(r.hubs), i, i+1)
		}
		return i >= 0
	})
	return leader, others
}

// write proposes a command and checks that the given hubs hold it when that returns.
func (r *region) write(through *hub, command string, visibleOn ...*hub) {
	r.t.Helper()
	result, err := through.Propose(r.t.Context(), "journal", []byte(command))
	if err != nil {
		r.t.Fatalf("write through %s: %v", through.id, err)
	}
	place := must(strconv.Atoi(string(result)))
	for _, h := range append([]*hub{through}, visibleOn...) {
		if lines := h.journal.all(); len(lines) <= place || lines[place] != lineFor([]byte(command)) {
			r.t.Fatalf("%s lacks acknowledged write %d", h.id, place)
		}
	}
}

func (r *region) converge(hubs ...*hub) []string {
	r.t.Helper()
	var lines []string
	r.eventually("the journals are equal", func() bool {
		lines = hubs[0].journal.all()
		return !slices.ContainsFunc(hubs, func(h *hub) bool { return !slices.Equal(h.journal.all(), lines) })
	})
	return lines
}

type cuttableListener struct {
	net.Listener
	region *region
	id     string
}

func (l cuttableListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &cuttableConn{Conn: conn, region: l.region, from: l.id, to: l.id}, nil
}

// cuttableConn holds bytes back during a partition and delivers them late, as TCP does.
type cuttableConn struct {
	net.Conn
	region   *region
	from, to string
	closed   atomic.Bool
}

func (c *cuttableConn) awaitHealing() {
	for !c.closed.Load() && (c.region.isolated.Load() == c.from || c.region.isolated.Load() == c.to) {
		time.Sleep(2 * time.Millisecond)
	}
}

func (c *cuttableConn) Read(p []byte) (int, error) {
	defer c.awaitHealing()
	return c.Conn.Read(p)
}

func (c *cuttableConn) Write(p []byte) (int, error) {
	c.awaitHealing()
	return c.Conn.Write(p)
}

func (c *cuttableConn) Close() error {
	c.closed.Store(true)
	return c.Conn.Close()
}
