// Package provision writes the folder that a federation starts from:
//
//	ca/            the root's key and each region's authority; stays with the operator
//	us-1/          one hub's hub.yaml and keys; goes to that hub's machine
//	admin/us/      the credentials of a region's first admin
//	hubs.json      where each hub is
package provision

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/identity"
)

// Plan says what Init is to write. It has Regions or Local, not both.
type Plan struct {
	Dir     string
	Regions []Region
	// Local names regions whose hubs get free loopback ports.
	Local []string
	// HubsPerRegion is for Local. It defaults to 3, or to 1 when adding to a region.
	HubsPerRegion int
	// SANs are further names for the hubs' certificates, such as a load
	// balancer's. Hubs added later get them too.
	SANs []string
	// Add extends the federation in Dir with new regions, or a region with new hubs.
	Add bool
}

// Region is a region and a host for each of its hubs.
//
// A host may be host:port, which sets the API port. Hubs that share a host take
// the next ports after the defaults: 8081, 7001 and so on.
type Region struct {
	Name  string
	Hosts []string
}

// ParseRegion reads NAME=HOST,HOST,HOST.
func ParseRegion(text string) (Region, error) {
	name, hosts, _ := strings.Cut(text, "=")
	region := Region{Name: strings.TrimSpace(name)}
	for host := range strings.SplitSeq(hosts, ",") {
		if host = strings.TrimSpace(host); host == "" {
			return Region{}, fmt.Errorf("region %q lacks a host; write it as us=host1,host2,host3", text)
		}
		region.Hosts = append(region.Hosts, host)
	}
	return region, nil
}

func (p Plan) check() error {
	switch {
	case p.Dir == "":
		return errors.New("no folder to write to; pass --dir")
	case len(p.Regions) == 0 && len(p.Local) == 0:
		return errors.New("no region given; pass --region us=host1,host2,host3, or --local us,eu for this machine")
	case len(p.Regions) > 0 && len(p.Local) > 0:
		return errors.New("hubs on loopback cannot be reached from other hosts; pass --region or --local, not both")
	case p.HubsPerRegion < 0 || p.HubsPerRegion > maxFounders:
		return fmt.Errorf("cannot make %d hubs per region; choose 1, 3 or 5", p.HubsPerRegion)
	}
	names := slices.Clone(p.Local)
	for _, region := range p.Regions {
		names = append(names, region.Name)
	}
	for i, name := range names {
		if err := identity.CheckLabel(name); err != nil {
			return fmt.Errorf("region %w", err)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("region %s is given twice; list all its hosts at once", name)
		}
	}
	for _, san := range p.SANs {
		name := strings.TrimPrefix(san, "*.")
		host, _, err := hubconfig.SplitAddress(name, hubconfig.APIPort)
		if err != nil || host != name || hubconfig.AnyHost(host) || (name != san && net.ParseIP(name) != nil) {
			return fmt.Errorf("--san %q must be a DNS name or an IP address, without scheme or port", san)
		}
	}
	return nil
}
