//go:build linux

package lab

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/agent-reach/reach/e2e/testbed"
)

// clientHost is the last byte of this process's address in each region.
const clientHost = 254

// machine is the host of one hub.
type machine struct {
	// name is that of its namespace, and of its port on the region's bridge.
	name    string
	region  int
	hostsAt int64 // where its line is in the hosts file
	address string
	clock   string
	dataDir string
	disk    string // where its disk is mounted, if it has one
}

func (l *Lab) host(node string) string { return fmt.Sprintf("%s.lab%d.test", node, l.number) }

// install makes the machine that a hub runs on.
func (l *Lab) install(h *testbed.Hub) error {
	if !slices.Contains(l.regions, h.Region) {
		l.regions = append(l.regions, h.Region)
		if err := l.addRegion(len(l.regions)); err != nil {
			return err
		}
	}
	m := &machine{
		name:    fmt.Sprintf("l%dhub%d", l.number, len(l.machines)+1),
		region:  slices.Index(l.regions, h.Region) + 1,
		clock:   filepath.Join(l.dir, h.Node+".clock"),
		dataDir: filepath.Join(filepath.Dir(h.Config), "data"),
	}
	l.machines[h.Node] = m
	h.Launcher = []string{"env", clockVariable + "=" + m.clock, "nsenter", "--net=/run/netns/" + m.name}
	err := ip(`netns add %[1]s
		link add name %[1]s type veth peer name eth0 netns %[1]s
		link set %[1]s master %[2]s up`, m.name, l.bridge(m.region))
	if err != nil {
		return err
	}
	l.fixtures = append(l.fixtures, func() error { return ip("netns delete %s", m.name) })
	if err := errors.Join(l.Move(h), m.setClock(0)); err != nil {
		return err
	}
	if l.options.Disks {
		if err := l.addDisk(m); err != nil {
			return err
		}
	}
	if l.options.Prepare != nil {
		return l.options.Prepare(h)
	}
	return nil
}

// Move gives a hub's machine a new IP address under the same name. Go programs that
// are running keep the old one for up to 5 s. Network faults made before do not follow it.
func (l *Lab) Move(h *testbed.Hub) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	m := l.machines[h.Node]
	m.address = l.unusedAddress(m.region)
	script := fmt.Sprintf("address flush dev eth0\naddress add %s/16 dev eth0\nlink set eth0 up\nlink set lo up\n", m.address)
	if err := run(script, "ip", "-netns", m.name, "-batch", "-"); err != nil {
		return err
	}
	// Once it is forgotten, a dial to the old address fails instead of hanging.
	return errors.Join(ip("neighbor flush dev %s", l.bridge(m.region)), m.publish(l.host(h.Node)))
}

// unusedAddress goes round a region's addresses, so that none comes back before neighbours have forgotten it.
func (l *Lab) unusedAddress(region int) string {
	for {
		l.addresses++
		address := fmt.Sprintf("10.%d.%d.%d", l.number, region, l.addresses%(clientHost-1)+1)
		if !slices.ContainsFunc(slices.Collect(maps.Values(l.machines)), func(m *machine) bool { return m.address == address }) {
			return address
		}
	}
}

// publish writes the machine's line of the hosts file. Lines keep their width and place, so a reader never sees half a file.
func (m *machine) publish(host string) error {
	line := fmt.Appendf(nil, "%-15s %s\n", m.address, host)
	flags := os.O_WRONLY
	if m.hostsAt == 0 {
		flags |= os.O_APPEND
	}
	hosts, err := os.OpenFile(hostsFile, flags, 0)
	if err != nil {
		return err
	}
	defer hosts.Close()
	if _, err := hosts.Seek(m.hostsAt, io.SeekStart); err != nil {
		return err
	}
	if _, err := hosts.Write(line); err != nil {
		return err
	}
	end, err := hosts.Seek(0, io.SeekCurrent)
	m.hostsAt = end - int64(len(line))
	return err
}

// Address returns the IP address that a hub's machine has now.
func (l *Lab) Address(h *testbed.Hub) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.machines[h.Node].address
}

// Command returns a command that runs on a hub's machine, and so shares its network faults.
func (l *Lab) Command(h *testbed.Hub, program string, args ...string) *exec.Cmd {
	return testbed.Command(h.Launcher[0], slices.Concat(h.Launcher[1:], []string{program}, args)...)
}
