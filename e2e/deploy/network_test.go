//go:build outside && linux

package deploy

import (
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/agent-reach/reach/e2e/testbed"
)

// network is a bridge with a name server, as a Compose project or a cluster has. The test is its gateway.
type network struct {
	t      *testing.T
	number int
	hosts  int
	resolv string   // its resolv.conf
	names  sync.Map // netip.Addr by name
}

// host is a network namespace on a network.
type host struct {
	name    string
	address netip.Addr
	// files are its /etc/hosts and /etc/resolv.conf.
	files []mount
}

// newNetwork makes 10.NUMBER.0.0/24. Each test has numbers of its own.
func newNetwork(t *testing.T, number int, resolvOptions string) *network {
	n := &network{t: t, number: number, resolv: filepath.Join(scratch(t), "resolv.conf")}
	ip(t, "", "link add name %[1]s address 02:00:00:00:00:%02[2]x up type bridge\naddress add %[3]s/24 dev %[1]s", n.bridge(), number, n.gateway())
	t.Cleanup(func() { ip(t, "", "link delete %s", n.bridge()) })
	writeFile(t, n.resolv, fmt.Sprintf("nameserver %s\n%s\n", n.gateway(), resolvOptions), 0o644)
	socket, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.AddrPortFrom(n.gateway(), 53)))
	check(t, err)
	var serving sync.WaitGroup
	serving.Go(func() { n.serveNames(socket) })
	t.Cleanup(func() {
		socket.Close()
		serving.Wait()
	})
	return n
}

func (n *network) bridge() string { return fmt.Sprintf("net%d", n.number) }

func (n *network) address(last int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(n.number), 0, byte(last)})
}

func (n *network) gateway() netip.Addr { return n.address(254) }

func ip(t *testing.T, namespace, format string, args ...any) {
	t.Helper()
	cmd := testbed.Command("ip", "-batch", "-")
	if namespace != "" {
		cmd = testbed.Command("ip", "-netns", namespace, "-batch", "-")
	}
	cmd.Stdin = strings.NewReader(fmt.Sprintf(format+"\n", args...))
	output(t, cmd)
}

// addHost makes a host with a new address. Only it knows its own names, until they are published.
func (n *network) addHost(ownNames ...string) *host {
	n.hosts++
	h := &host{name: fmt.Sprintf("n%dh%d", n.number, n.hosts), address: n.address(n.hosts)}
	ip(n.t, "", "netns add %[1]s\nlink add name %[1]s type veth peer name eth0 netns %[1]s\nlink set %[1]s master %[2]s up", h.name, n.bridge())
	n.t.Cleanup(func() { ip(n.t, "", "link delete %[1]s\nnetns delete %[1]s", h.name) })
	ip(n.t, h.name, "address add %s/24 dev eth0\nlink set eth0 up\nlink set lo up\nroute add default via %s", h.address, n.gateway())
	hosts := filepath.Join(scratch(n.t), "hosts")
	writeFile(n.t, hosts, fmt.Sprintf("127.0.0.1 localhost\n%s %s\n", h.address, strings.Join(ownNames, " ")), 0o644)
	h.files = []mount{{hosts, "/etc/hosts", true}, {n.resolv, "/etc/resolv.conf", true}}
	return h
}

func (n *network) unplug(h *host) { ip(n.t, "", "link set %s down", h.name) }

func (n *network) publish(name string, address netip.Addr) { n.names.Store(name+".", address) }

func (n *network) serveNames(socket *net.UDPConn) {
	packet := make([]byte, 1500)
	for {
		size, asker, err := socket.ReadFromUDPAddrPort(packet)
		if err != nil {
			return
		}
		var m dnsmessage.Message
		if m.Unpack(packet[:size]) != nil || len(m.Questions) != 1 {
			continue
		}
		question := m.Questions[0]
		m.Response, m.Authoritative, m.RecursionAvailable, m.Additionals = true, true, true, nil
		if address, known := n.names.Load(question.Name.String()); !known {
			m.RCode = dnsmessage.RCodeNameError
		} else if question.Type == dnsmessage.TypeA {
			m.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body:   &dnsmessage.AResource{A: address.(netip.Addr).As4()},
			}}
		}
		if answer, err := m.Pack(); err == nil {
			_, _ = socket.WriteToUDPAddrPort(answer, asker) // The asker repeats a lost question.
		}
	}
}
