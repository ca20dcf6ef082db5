package provision

import (
	"fmt"
	"math/rand/v2"
	"net"

	"github.com/agent-reach/reach/internal/hubconfig"
)

// Local ports lie below the range that systems hand to outgoing connections, so
// none is taken from a hub while it is down.
const (
	firstLocalPort = 10000
	localPorts     = 22000
)

var defaultPorts = [...]int{hubconfig.APIPort, hubconfig.RaftPort, hubconfig.GossipPort, hubconfig.QUICPort, hubconfig.MetricsPort}

// ports is in the order of defaultPorts.
func (h *placement) ports() [len(defaultPorts)]*int {
	return [...]*int{&h.API, &h.Raft, &h.Gossip, &h.QUIC, &h.Metrics}
}

// portBook holds the node that has each port of each machine.
type portBook map[machinePort]string

type machinePort struct {
	machine string
	port    int
}

// assignPorts chooses every port that is still zero: free ones on this machine if
// local, else the defaults or the next after them.
func assignPorts(hubs []placement, local bool) error {
	book := portBook{}
	for _, hub := range hubs {
		for _, port := range hub.ports() {
			key := machinePort{hub.machine(), *port}
			if other := book[key]; other != "" && *port != 0 {
				return fmt.Errorf("%s and %s would both use %s; give each its own port", other, hub.Node, hub.address(*port))
			}
			book[key] = hub.Node
		}
	}
	// One run of ports from a random start overlaps another process's far less
	// often than ports drawn one by one.
	start := rand.IntN(localPorts)
	for i := range hubs {
		hub := &hubs[i]
		for j, port := range hub.ports() {
			if *port != 0 {
				continue
			}
			if !local {
				*port = book.next(hub.machine(), defaultPorts[j])
			} else if free, err := book.freeLocal(start); err == nil {
				*port = free
			} else {
				return err
			}
			book[machinePort{hub.machine(), *port}] = hub.Node
		}
	}
	return nil
}

func (b portBook) next(machine string, port int) int {
	for b[machinePort{machine, port}] != "" {
		port++
	}
	return port
}

func (b portBook) freeLocal(start int) (port int, err error) {
	for i := range localPorts {
		port = firstLocalPort + (start+i)%localPorts
		if b[machinePort{loopback, port}] != "" {
			continue
		}
		if err = tryListen(hubconfig.JoinAddress(loopback, port)); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("found no free loopback port: %w", err)
}

func tryListen(address string) error {
	tcp, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	defer tcp.Close()
	udp, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	return udp.Close()
}
