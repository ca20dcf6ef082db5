//go:build linux

package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-reach/reach/e2e/testbed"
)

// backbone is the number of the bridge that joins those of the regions.
const backbone = 0

func (l *Lab) bridge(region int) string { return fmt.Sprintf("l%dnet%d", l.number, region) }

func (l *Lab) addBridge(region int) error {
	// A bridge without an address of its own borrows a port's, and changes it as ports come.
	err := ip("link add name %s address 02:00:00:00:%02x:%02x up type bridge", l.bridge(region), l.number, region)
	if err == nil {
		l.fixtures = append(l.fixtures, func() error { return ip("link delete %s", l.bridge(region)) })
	}
	return err
}

// addRegion makes a region's bridge, puts this process on it, and joins it to the backbone.
func (l *Lab) addRegion(region int) error {
	if region == 1 {
		if err := l.addBridge(backbone); err != nil {
			return err
		}
	}
	if err := l.addBridge(region); err != nil {
		return err
	}
	near, far := l.bridge(region)+"a", l.bridge(region)+"b"
	uplink := "link add name %[1]s type veth peer name %[2]s"
	if l.options.RoundTrip > 0 {
		uplink = "tuntap add mode tap name %[1]s\ntuntap add mode tap name %[2]s"
	}
	err := ip(uplink+`
		link set %[1]s master %[3]s up
		link set %[2]s master %[4]s up
		address add 10.%[5]d.%[6]d.%[7]d/24 dev %[3]s`, near, far, l.bridge(region), l.bridge(backbone), l.number, region, clientHost)
	if err != nil || l.options.RoundTrip == 0 {
		return err
	}
	return l.delay(near, far)
}

// delay carries frames between two tap devices, late. It works on kernels without netem.
func (l *Lab) delay(near, far string) error {
	socket := filepath.Join(l.dir, near)
	if err := l.daemon("vde_switch", "--hub", "--tap", near, "--sock", socket); err != nil {
		return err
	}
	err := testbed.Until(context.Background(), func(context.Context) error {
		_, err := os.Stat(filepath.Join(socket, "ctl"))
		return err
	})
	if err != nil {
		return err
	}
	// A round trip passes the uplinks of both regions twice.
	return l.daemon("wirefilter", "-v", socket+":tap://"+far, "-d", fmt.Sprint(l.options.RoundTrip.Seconds()*1000/4))
}

// daemon runs a program until the lab closes. The VDE tools end when their input does, so it stays open.
func (l *Lab) daemon(program string, args ...string) error {
	cmd := testbed.Command(program, args...)
	if _, err := cmd.StdinPipe(); err != nil {
		return err
	}
	process, err := testbed.StartProcess(cmd)
	if err != nil {
		return err
	}
	l.fixtures = append(l.fixtures, func() error {
		if err := process.Kill(); err != nil {
			return fmt.Errorf("%s: %w", program, err)
		}
		return nil
	})
	return nil
}

// Others lists every hub but these.
func (l *Lab) Others(hubs ...*testbed.Hub) []*testbed.Hub {
	return slices.DeleteFunc(l.Hubs(), func(h *testbed.Hub) bool { return slices.Contains(hubs, h) })
}

// CutOff parts hubs from all other hubs. They still reach each other, and clients reach them.
func (l *Lab) CutOff(hubs ...*testbed.Hub) (Undo, error) {
	return l.Partition(hubs, l.Others(hubs...))
}

// Silence is [Lab.CutOff] for clients too, as when a cable is pulled: no connection is closed.
func (l *Lab) Silence(hubs ...*testbed.Hub) (Undo, error) {
	ports := l.set(hubs, func(m *machine) string { return m.name })
	return l.filter(l.bothWays(hubs, l.Others(hubs...), "")+
		fmt.Sprintf("oifname %s ip saddr & 0.0.0.255 == 0.0.0.%d drop\n", ports, clientHost), "iifname "+ports+" meta protocol ip drop")
}

// Partition drops every packet between two groups of hubs.
func (l *Lab) Partition(a, b []*testbed.Hub) (Undo, error) {
	return l.filter(l.bothWays(a, b, ""), "")
}

// OneWay drops every packet from one group to another, and none that goes back.
func (l *Lab) OneWay(from, to []*testbed.Hub) (Undo, error) {
	return l.filter(l.drop(from, to, ""), "")
}

// Lose drops a share of the packets between two groups, each way.
func (l *Lab) Lose(percent int, a, b []*testbed.Hub) (Undo, error) {
	return l.filter(l.bothWays(a, b, fmt.Sprintf("numgen random mod 100 < %d", percent)), "")
}

func (l *Lab) bothWays(a, b []*testbed.Hub, condition string) string {
	return l.drop(a, b, condition) + l.drop(b, a, condition)
}

func (l *Lab) drop(from, to []*testbed.Hub, condition string) string {
	if len(from) == 0 || len(to) == 0 {
		return ""
	}
	return fmt.Sprintf("oifname %s ip saddr %s %s drop\n",
		l.set(to, func(m *machine) string { return m.name }), l.set(from, func(m *machine) string { return m.address }), condition)
}

func (l *Lab) set(hubs []*testbed.Hub, element func(*machine) string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	var elements []string
	for _, h := range hubs {
		elements = append(elements, element(l.machines[h.Node]))
	}
	return "{" + strings.Join(elements, ",") + "}"
}

// filter puts rules on the bridges, in a table of their own so that faults can overlap.
func (l *Lab) filter(toHubs, toClients string) (Undo, error) {
	if toHubs == "" {
		return nil, errors.New("a network fault needs hubs on both sides")
	}
	l.mu.Lock()
	l.tables++
	table := fmt.Sprintf("table bridge lab%dfault%d", l.number, l.tables)
	l.mu.Unlock()
	rules := fmt.Sprintf(`%s {
		chain hubs {
			type filter hook postrouting priority 0
			%s
		}
		chain clients {
			type filter hook input priority 0
			%s
		}
	}
	`, table, toHubs, toClients)
	return l.fault(run(rules, "nft", "-f", "-"), func() error { return run("", "nft", "delete "+table) })
}
