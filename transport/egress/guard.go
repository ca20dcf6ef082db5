package egress

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
)

var (
	// metadata holds the cloud metadata services that are not link-local.
	metadata = []netip.Prefix{
		netip.MustParsePrefix("100.100.100.200/32"),     // Alibaba
		netip.MustParsePrefix("168.63.129.16/32"),       // Azure
		netip.MustParsePrefix("192.0.0.192/32"),         // Oracle
		netip.MustParsePrefix("fd00:c1::a9fe:a9fe/128"), // Oracle
		netip.MustParsePrefix("fd00:ec2::/64"),          // AWS
		netip.MustParsePrefix("fd20:ce::254/128"),       // Google
	}
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	nat64       = netip.MustParsePrefix("64:ff9b::/96")
)

// Guard knows the addresses that are never dialled, whoever asks. All its fields may be nil.
type Guard struct {
	// OwnPorts lists the hubs' listeners as host:port. One on this machine
	// stands for that port on loopback and on every local interface.
	OwnPorts func() []string
	// Dial stands in for [net.Dialer.DialContext]. It is given IP addresses only.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Resolve stands in for the system's resolver.
	Resolve func(ctx context.Context, host string) ([]netip.Addr, error)
}

// targets returns those of host's addresses that may be dialled: at least one, or an error.
func (g Guard) targets(ctx context.Context, host string, port int) ([]netip.AddrPort, error) {
	end := Leg(ctx, wire.LegDNS)
	addresses, err := g.resolve(ctx, host)
	if end(err); err != nil {
		return nil, err
	}
	end = Leg(ctx, wire.LegGuard)
	own := g.ownAddresses(ctx, port)
	var targets []netip.AddrPort
	err = fmt.Errorf("the name %s has no address", host)
	for _, address := range addresses {
		if kind := forbiddenKind(canonical(address), own); kind != "" {
			err = wire.Refuse(wire.PermissionDenied, "the endpoint is at %s, which is never dialled; register another address", kind)
		} else {
			targets = append(targets, netip.AddrPortFrom(address.Unmap(), uint16(port)))
		}
	}
	if targets != nil {
		err = nil
	}
	end(err)
	return targets, err
}

func (g Guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{address}, nil
	}
	switch {
	case host == "":
		return []netip.Addr{netip.IPv4Unspecified()}, nil
	case g.Resolve != nil:
		return g.Resolve(ctx, host)
	default:
		return net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	}
}

// ownAddresses returns the addresses at which a hub listens on port.
func (g Guard) ownAddresses(ctx context.Context, port int) (own []netip.Addr) {
	if g.OwnPorts == nil {
		return nil
	}
	for _, listener := range g.OwnPorts() {
		if host, ownPort, err := splitAddress(listener); err == nil && ownPort == port {
			// A hub that is down may have no address; that must not close its port number to all tools.
			addresses, _ := g.resolve(ctx, host)
			for _, address := range addresses {
				own = append(own, canonical(address))
			}
		}
	}
	return own
}

// forbiddenKind says what is wrong with a canonical address, or nothing.
func forbiddenKind(address netip.Addr, own []netip.Addr) string {
	switch {
	case address.IsLinkLocalUnicast():
		return "a link-local address"
	case slices.ContainsFunc(metadata, func(p netip.Prefix) bool { return p.Contains(address) }):
		return "a cloud metadata address"
	case thisNetwork.Contains(address) || !address.IsGlobalUnicast() && !address.IsLoopback():
		return "an unspecified, multicast or broadcast address"
	case slices.Contains(own, address) || slices.ContainsFunc(own, isLocal) && isLocal(address):
		return "a hub's own port"
	default:
		return ""
	}
}

// canonical undoes the ways to write one address as another.
func canonical(address netip.Addr) netip.Addr {
	if address = address.WithZone("").Unmap(); nat64.Contains(address) {
		return netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	return address
}

// isLocal reports whether address leads to this machine, and says yes when it cannot tell.
func isLocal(address netip.Addr) bool {
	if address.IsLoopback() || address.IsUnspecified() {
		return true
	}
	interfaces, err := net.InterfaceAddrs()
	return err != nil || slices.ContainsFunc(interfaces, func(local net.Addr) bool {
		network, ok := local.(*net.IPNet)
		return ok && network.IP.Equal(address.AsSlice())
	})
}
