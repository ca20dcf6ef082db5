package gossip

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/memberlist"
)

type hubID struct{ region, node string }

// member is a hub at one address. The address is part of its memberlist name,
// so a hub that moves is admitted at once, not after its old self is declared dead.
type member struct {
	hubID
	addr netip.AddrPort
}

func (m member) name() string { return m.region + "/" + m.node + "@" + m.addr.String() }

func parseMember(name string) (member, bool) {
	region, rest, _ := strings.Cut(name, "/")
	at := strings.LastIndexByte(rest, '@')
	if at < 1 || !validRegion(region) {
		return member{}, false
	}
	addr, err := netip.ParseAddrPort(rest[at+1:])
	return member{hubID{region, rest[:at]}, addr}, err == nil
}

// members mirrors memberlist's living nodes, whose own records may be read only
// in its callbacks. Those run under its lock, so they do nothing but take note.
type members struct {
	changed signal

	mu     sync.Mutex
	living map[member]struct{}
}

func (ms *members) NotifyJoin(node *memberlist.Node) {
	if m, ok := parseMember(node.Name); ok {
		ms.mu.Lock()
		defer ms.mu.Unlock()
		ms.living[m] = struct{}{}
		ms.changed.raise()
	}
}

func (ms *members) NotifyLeave(node *memberlist.Node) {
	if m, ok := parseMember(node.Name); ok {
		ms.mu.Lock()
		defer ms.mu.Unlock()
		delete(ms.living, m)
	}
}

func (*members) NotifyUpdate(*memberlist.Node) {}

// alive lists the living members, this hub included, by address.
func (ms *members) alive() []member {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	return slices.SortedFunc(maps.Keys(ms.living), func(a, b member) int { return a.addr.Compare(b.addr) })
}

func (ms *members) aliveAt(addr netip.AddrPort) bool {
	return slices.ContainsFunc(ms.alive(), func(m member) bool { return m.addr == addr })
}
