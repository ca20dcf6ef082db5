package provision

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/identity"
)

const (
	layoutVersion = 1
	loopback      = "127.0.0.1"
	maxFounders   = 5
)

// layout records every hub placed so far. It is kept in ca/, so that adding
// still works once the hubs' folders have left for their machines.
type layout struct {
	Version int         `json:"version"`
	SANs    []string    `json:"sans"`
	Hubs    []placement `json:"hubs"`
}

// placement is where one hub runs. A port is zero until it is chosen.
type placement struct {
	Node    string `json:"node"`
	Region  string `json:"region"`
	Join    bool   `json:"join"`
	Host    string `json:"host"`
	API     int    `json:"api"`
	Raft    int    `json:"raft"`
	Gossip  int    `json:"gossip"`
	QUIC    int    `json:"quic"`
	Metrics int    `json:"metrics"`
}

func (h placement) address(port int) string { return hubconfig.JoinAddress(h.Host, port) }

func (h placement) local() bool { return net.ParseIP(h.Host).IsLoopback() }

// machine is the same for hubs that must not share a port.
func (h placement) machine() string {
	if h.local() {
		return loopback
	}
	return h.Host
}

func (l *layout) region(name string) []placement {
	return slices.DeleteFunc(slices.Clone(l.Hubs), func(h placement) bool { return h.Region != name })
}

// extend places the plan's hubs and returns them.
func (l *layout) extend(plan Plan) ([]placement, error) {
	before := len(l.Hubs)
	regions := slices.Clone(plan.Regions)
	for _, name := range plan.Local {
		count := 3
		if len(l.region(name)) > 0 {
			count = 1
		}
		regions = append(regions, Region{Name: name, Hosts: slices.Repeat([]string{loopback}, cmp.Or(plan.HubsPerRegion, count))})
	}
	for _, region := range regions {
		if err := l.place(region); err != nil {
			return nil, fmt.Errorf("region %s: %w", region.Name, err)
		}
	}
	if slices.ContainsFunc(l.Hubs, func(h placement) bool { return h.local() != l.Hubs[0].local() }) {
		return nil, errors.New("some hubs would be on loopback, where the others cannot reach them; give every hub an address that all can reach")
	}
	for _, san := range plan.SANs {
		if !slices.Contains(l.SANs, san) {
			l.SANs = append(l.SANs, san)
		}
	}
	return l.Hubs[before:], assignPorts(l.Hubs, len(plan.Local) > 0)
}

func (l *layout) place(region Region) error {
	earlier := l.region(region.Name)
	join, count := len(earlier) > 0, len(region.Hosts)
	if count == 0 || (!join && (count%2 == 0 || count > maxFounders)) {
		return fmt.Errorf("%d hubs given; a region starts with 1, 3 or 5, so that a majority can decide", count)
	}
	for i, address := range region.Hosts {
		hub := placement{Node: fmt.Sprintf("%s-%d", region.Name, len(earlier)+i+1), Region: region.Name, Join: join}
		if err := identity.CheckLabel(hub.Node); err != nil {
			return fmt.Errorf("its name is too long to name hubs after: %w", err)
		}
		var err error
		if hub.Host, hub.API, err = parseHost(address); err != nil {
			return err
		}
		// Most likely the old hosts were listed again, or the command was repeated.
		if j := slices.IndexFunc(earlier, func(h placement) bool { return h.Host == hub.Host }); j >= 0 && hub.API == 0 && !hub.local() {
			return fmt.Errorf("%s already runs %s; list only the new hosts, or write %s:PORT for a second hub there", address, earlier[j].Node, address)
		}
		l.Hubs = append(l.Hubs, hub)
	}
	return nil
}

// parseHost reads host or host:port. The port is zero when it is left out.
func parseHost(address string) (host string, apiPort int, err error) {
	host, apiPort, err = hubconfig.SplitAddress(address, hubconfig.APIPort)
	if err != nil {
		return "", 0, err
	}
	if hubconfig.AnyHost(host) {
		return "", 0, fmt.Errorf("%q names no host; give a name or an address that the other hubs can dial", address)
	}
	if _, _, err := net.SplitHostPort(address); err != nil {
		apiPort = 0
	}
	if host = strings.ToLower(strings.TrimSuffix(host, ".")); host == "localhost" {
		host = loopback
	}
	return host, apiPort, nil
}
