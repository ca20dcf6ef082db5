package gossip

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	// dialTimeout is short so that an attempt begun during a partition does not
	// delay the first one after it.
	dialTimeout    = 2 * time.Second
	resolveTimeout = 3 * time.Second
	streamTimeout  = 10 * time.Second
	bindAttempts   = 10
)

// transport adds to memberlist's own what it lacks: streams that end at
// shutdown, a deadline on writes to a frozen peer, and reports of strangers.
type transport struct {
	*memberlist.NetTransport
	ctx       context.Context
	log       *quietLog
	label     string
	addr      netip.AddrPort // as advertised
	streams   chan net.Conn
	closed    chan struct{}
	accepting sync.WaitGroup
	shutdown  func() error
}

func listen(ctx context.Context, cfg *Config, log *quietLog) (*transport, error) {
	bind, err := resolve(ctx, cfg.Listen)
	if err != nil {
		return nil, fmt.Errorf("listen address: %w", err)
	}
	var advertise netip.AddrPort
	if cfg.Advertise != "" {
		addrs, err := resolve(ctx, cfg.Advertise)
		if err != nil {
			return nil, fmt.Errorf("advertise address: %w", err)
		}
		advertise = addrs[0]
	}
	t := &transport{ctx: ctx, log: log, label: cfg.label(), streams: make(chan net.Conn), closed: make(chan struct{})}
	for range bindAttempts {
		t.NetTransport, err = memberlist.NewNetTransport(&memberlist.NetTransportConfig{
			BindAddrs: []string{bind[0].Addr().String()}, BindPort: int(bind[0].Port()), Logger: log.forMemberlist(),
		})
		// A port that the kernel picked for TCP may be taken for UDP.
		if err == nil || bind[0].Port() != 0 {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	t.shutdown = sync.OnceValue(t.stop)
	t.accepting.Go(t.accept)
	if t.addr, err = t.advertised(advertise); err != nil {
		return nil, errors.Join(err, t.Shutdown())
	}
	return t, nil
}

// advertised fills in what addr leaves open from the listening socket.
func (t *transport) advertised(addr netip.AddrPort) (netip.AddrPort, error) {
	ip, port := addr.Addr(), addr.Port()
	if port == 0 {
		port = uint16(t.GetAutoBindPort())
	}
	if !ip.IsValid() || ip.IsUnspecified() {
		own, _, err := t.NetTransport.FinalAdvertiseAddr("", 0)
		if err != nil || own.IsUnspecified() {
			return addr, errors.New("cannot tell which address other hubs should dial; set the gossip advertise address")
		}
		ip, _ = netip.AddrFromSlice(own)
	}
	return netip.AddrPortFrom(ip.Unmap(), port), nil
}

// resolve returns at least one address, IPv4 first.
func resolve(ctx context.Context, hostport string) ([]netip.AddrPort, error) {
	host, service, err := net.SplitHostPort(hostport)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, resolveTimeout)
	defer cancel()
	port, err := net.DefaultResolver.LookupPort(ctx, "tcp", service)
	if err != nil {
		return nil, err
	}
	ips := []netip.Addr{netip.IPv4Unspecified()}
	if host != "" {
		if ips, err = net.DefaultResolver.LookupNetIP(ctx, "ip", host); err != nil {
			return nil, err
		}
	}
	addrs := make([]netip.AddrPort, len(ips))
	for i, ip := range ips {
		addrs[i] = netip.AddrPortFrom(ip.Unmap(), uint16(port))
	}
	slices.SortFunc(addrs, netip.AddrPort.Compare)
	return addrs, nil
}

func (t *transport) FinalAdvertiseAddr(string, int) (net.IP, int, error) {
	return t.addr.Addr().AsSlice(), int(t.addr.Port()), nil
}

func (t *transport) StreamCh() <-chan net.Conn { return t.streams }

// accept drains the listener until it has closed, since closing waits for that.
func (t *transport) accept() {
	for {
		select {
		case conn := <-t.NetTransport.StreamCh():
			s := &inbound{stream: t.track(conn)}
			select {
			case t.streams <- s:
			case <-t.ctx.Done():
				_ = s.Close()
			}
		case <-t.closed:
			return
		}
	}
}

func (t *transport) DialAddressTimeout(to memberlist.Address, timeout time.Duration) (net.Conn, error) {
	dialer := net.Dialer{Timeout: min(timeout, dialTimeout)}
	conn, err := dialer.DialContext(t.ctx, "tcp", to.Addr)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(time.Now().Add(streamTimeout)) // fails only if closed
	return &outbound{stream: t.track(conn)}, nil
}

func (t *transport) Shutdown() error { return t.shutdown() }

func (t *transport) stop() error {
	// Likewise for packets, which nobody reads if memberlist never started.
	t.accepting.Go(func() {
		for {
			select {
			case <-t.PacketCh():
			case <-t.closed:
				return
			}
		}
	})
	err := t.NetTransport.Shutdown()
	close(t.closed)
	t.accepting.Wait()
	return err
}

func (t *transport) track(conn net.Conn) stream {
	return stream{conn, t, context.AfterFunc(t.ctx, func() { _ = conn.Close() })}
}
