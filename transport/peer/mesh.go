// Package peer is the one link between hubs, within a region and across
// regions: JSON-RPC over QUIC with mutual TLS, on a single UDP socket.
//
// A hub dials every peer it is told of and keeps that [Link] up for ever. It
// asks only on connections it dialled, and serves only on those it accepted.
package peer

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/rpc"
)

// Hub names one hub of the federation.
type Hub struct{ Region, Node string }

// String is node@region.
func (h Hub) String() string { return h.Node + "@" + h.Region }

// Config describes one hub's end of the mesh.
type Config struct {
	// Region is this hub's own. What its hubs relay, they have checked, so it is not read again.
	Region string
	// Listen is the UDP host:port, which is also used for dialling.
	Listen    string
	ServerTLS *tls.Config
	ClientTLS func(region, node string) *tls.Config
	// Identify names the hub at the other end of a handshake.
	Identify func(tls.ConnectionState) (Hub, error)
	// ResetKey is 32 secret bytes that outlive a restart, so that a restarted
	// hub can tell its peers at once that their connections are gone.
	ResetKey []byte
	// Serve says what a hub may ask, once per connection that it opens.
	// The mesh sets the service's Limits, Backlog, Trusting and Attachments.
	Serve func(from Hub) rpc.Service
	// OnUp, if set, hears that a link has connected or reconnected, so the
	// other hub may have lost what it was told. It must not block.
	OnUp   func(*Link)
	Logger *slog.Logger
}

// Mesh is a hub's links to its peers, and the port on which it serves theirs.
type Mesh struct {
	config Config
	socket *socket
	server *server

	// regions is replaced, never changed. Each slice is sorted by node.
	regions atomic.Pointer[map[string][]*Link]

	mu        sync.Mutex // orders changes to regions, and closing
	open      context.Context
	stopLinks context.CancelFunc
	links     sync.WaitGroup
}

// Start opens the port and serves on it. There are no links until [Mesh.SetPeers].
func Start(config Config) (*Mesh, error) {
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	socket, err := openSocket(config.Listen, config.ResetKey)
	if err != nil {
		return nil, err
	}
	m := &Mesh{config: config, socket: socket}
	if m.server, err = startServer(&m.config, socket); err != nil {
		socket.close()
		return nil, fmt.Errorf("listening for peers on %s: %w", config.Listen, err)
	}
	m.regions.Store(&map[string][]*Link{})
	m.open, m.stopLinks = context.WithCancel(context.Background())
	return m, nil
}

// Addr is the address that the mesh listens on.
func (m *Mesh) Addr() net.Addr { return m.socket.udp.LocalAddr() }

// SetPeers lists a region's hubs, other than this one, as node to host:port.
// A node keeps its [Link] while it is listed, and a connection that still
// answers outlives a change of address.
func (m *Mesh) SetPeers(region string, addresses map[string]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.open.Err() != nil {
		return
	}
	var links, added []*Link
	for _, node := range slices.Sorted(maps.Keys(addresses)) {
		link := m.Link(region, node)
		if link == nil {
			link = newLink(m, Hub{Region: region, Node: node})
			added = append(added, link)
		}
		link.address.Store(new(addresses[node]))
		links = append(links, link)
	}
	for _, link := range m.Links(region) {
		if _, listed := addresses[link.hub.Node]; !listed {
			link.stop()
		}
	}
	regions := maps.Clone(*m.regions.Load())
	if regions[region] = links; links == nil {
		delete(regions, region)
	}
	m.regions.Store(&regions)
	for _, link := range added {
		m.links.Go(link.keepUp)
	}
}

// Link returns the link to one hub, or nil if it is not listed.
func (m *Mesh) Link(region, node string) *Link {
	for _, link := range m.Links(region) {
		if link.hub.Node == node {
			return link
		}
	}
	return nil
}

// Links returns the links to a region, sorted by node. The slice is shared: do not change it.
func (m *Mesh) Links(region string) []*Link { return (*m.regions.Load())[region] }

// Review ends the connections of hubs that [Config.Identify] no longer accepts.
func (m *Mesh) Review() { m.server.review() }

// Drain refuses new connections, asks peers for no more calls, and waits for
// those that are running. It does not wait for a [Link.Stream], which may never
// end. This hub's own links go on working.
func (m *Mesh) Drain(ctx context.Context) error { return m.server.drain(ctx) }

// Close delivers the answers that are ready, cancels what still runs, and ends every connection.
func (m *Mesh) Close() error {
	m.server.stop()
	m.mu.Lock()
	m.stopLinks()
	m.mu.Unlock()
	m.links.Wait()
	m.server.wait()
	m.socket.close()
	return nil
}

// Kill stops the mesh without a word to its peers, as a crash would.
func (m *Mesh) Kill() {
	m.socket.close()
	_ = m.Close() // Never fails.
}
