package peer

import (
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"os"
	"time"

	"github.com/quic-go/quic-go"
)

const (
	// The protocol changes whenever streams or pings change their form. The second adds attachments.
	plainProtocol, attachingProtocol = "reach-peer/1", "reach-peer/2"
	// maxStreams bounds the large calls and streamed requests on one connection.
	maxStreams = 4096
	// handshakeTimeout leaves room for lost packets on the longest paths.
	handshakeTimeout = 3 * time.Second
)

// socket is the UDP port that carries every connection, in and out.
type socket struct {
	udp       *net.UDPConn
	transport *quic.Transport
}

func openSocket(listen string, resetKey []byte) (*socket, error) {
	var key quic.StatelessResetKey
	if len(resetKey) != len(key) {
		return nil, fmt.Errorf("the peer link's reset key must be %d bytes, not %d", len(key), len(resetKey))
	}
	copy(key[:], resetKey)
	// quic-go takes the largest buffers that the kernel allows, then complains
	// on stderr about any stock kernel. This is its only switch.
	_ = os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true")
	conn, err := net.ListenPacket("udp", listen)
	if err != nil {
		return nil, fmt.Errorf("listening for peers: %w", err)
	}
	udp := conn.(*net.UDPConn)
	return &socket{udp: udp, transport: &quic.Transport{Conn: withOffload(udp), StatelessResetKey: &key}}, nil
}

// quicConfig leaves the idle timeout long: pings decide whether a peer is alive.
func quicConfig() *quic.Config {
	return &quic.Config{
		HandshakeIdleTimeout:           handshakeTimeout,
		InitialPacketSize:              1200, // fits any tunnel
		InitialStreamReceiveWindow:     2 << 20,
		MaxStreamReceiveWindow:         16 << 20,
		InitialConnectionReceiveWindow: 8 << 20,
		MaxConnectionReceiveWindow:     64 << 20,
		MaxIncomingStreams:             maxStreams,
		MaxIncomingUniStreams:          -1,
		EnableDatagrams:                true,
	}
}

func withProtocol(config *tls.Config) *tls.Config {
	config = config.Clone()
	config.NextProtos = []string{attachingProtocol, plainProtocol}
	return config
}

func attaches(conn *quic.Conn) bool {
	return conn.ConnectionState().TLS.NegotiatedProtocol == attachingProtocol
}

// dial resolves address afresh. Successive attempts take turns among its IP addresses.
func (s *socket) dial(ctx context.Context, address string, attempt int, config *tls.Config) (*quic.Conn, error) {
	host, service, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	port, err := net.DefaultResolver.LookupPort(ctx, "udp", service)
	if err != nil {
		return nil, err
	}
	ips, err := net.DefaultResolver.LookupNetIP(ctx, s.family(), host)
	if err != nil {
		return nil, err
	}
	target := netip.AddrPortFrom(ips[attempt%len(ips)].Unmap(), uint16(port))
	return s.transport.Dial(ctx, net.UDPAddrFromAddrPort(target), withProtocol(config), quicConfig())
}

// family names the addresses that the socket can send to.
func (s *socket) family() string {
	switch ip := s.udp.LocalAddr().(*net.UDPAddr).IP; {
	case ip.To4() != nil:
		return "ip4"
	case ip.IsUnspecified():
		return "ip"
	default:
		return "ip6"
	}
}

// close drops the remaining connections silently. It may be repeated.
func (s *socket) close() {
	_ = s.udp.Close()
	_ = s.transport.Close()
}

// hangUp ends a connection at once, dropping whatever is unsent.
func hangUp(conn *quic.Conn, reason string) { _ = conn.CloseWithError(0, reason) }
