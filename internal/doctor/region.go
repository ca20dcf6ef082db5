package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// regionsOf joins the checkups of each region, since a hub that its siblings cannot reach may have answered for itself.
func regionsOf(visits []*visit) (regions []*wire.Checkup) {
	for _, v := range visits {
		if v.checkup == nil {
			continue
		}
		i := slices.IndexFunc(regions, func(r *wire.Checkup) bool { return r.Region == v.checkup.Region })
		if i < 0 {
			regions = append(regions, v.checkup)
			continue
		}
		for j, known := range regions[i].Hubs {
			for _, hub := range v.checkup.Hubs {
				if hub.Node == known.Node && silent(known) {
					regions[i].Hubs[j] = hub
				}
			}
		}
	}
	return regions
}

func silent(hub wire.HubCheckup) bool { return hub.State == wire.HubUnreachable }

func (r *Report) region(c *wire.Checkup, now time.Time) {
	heard := slices.DeleteFunc(slices.Clone(c.Hubs), silent)
	if len(heard) == 0 {
		return
	}
	r.quorum(c)
	for _, hub := range c.Hubs {
		r.raft(hub)
	}
	for _, hub := range heard {
		r.gossip(hub)
	}
	for _, hub := range heard {
		r.quic(hub)
	}
	r.state(c.Region, heard)
	r.hubClocks(c.Region, c.Clocks)
	r.audit(c.Region, heard)
	r.certificates(heard, now)
	r.regions(heard)
}

func (r *Report) quorum(c *wire.Checkup) {
	voters, following, leader := 0, 0, ""
	var term uint64
	for _, hub := range c.Hubs {
		if hub.Leader != "" && hub.Term >= term {
			leader, term = hub.Leader, hub.Term
		}
	}
	for _, hub := range c.Hubs {
		if hub.Voter {
			if voters++; hub.Leader != "" && hub.Leader == leader {
				following++
			}
		}
	}
	detail := fmt.Sprintf("%d of %d voters follow %s", following, voters, cmp.Or(leader, "a leader"))
	switch {
	case following == voters:
		r.ok("quorum", c.Region, "%s", detail)
	case following > voters/2:
		r.add(Warn, "quorum", c.Region, detail, "bring the others back before another hub is lost")
	default:
		r.add(Fail, "quorum", c.Region, detail+", so calls go on but writes fail", "bring back a majority of the region's hubs")
	}
}

func (r *Report) raft(hub wire.HubCheckup) {
	switch {
	case silent(hub):
		r.add(Fail, "raft", hub.Node, "it gives no account of itself", "start it, or read its log")
	case hub.Leader == "":
		r.add(Fail, "raft", hub.Node, "it hears no leader", "start its siblings, and open the Raft port (7000/TCP by default) between them")
	default:
		r.ok("raft", hub.Node, "%s in term %d", hub.State, hub.Term)
	}
}

func (r *Report) gossip(hub wire.HubCheckup) {
	var missing []string
	for _, region := range hub.Regions {
		for _, link := range region.Links {
			if link.Up && !slices.Contains(hub.Gossiping, link.Node) { // One that is down altogether is reported under quic.
				missing = append(missing, link.Node)
			}
		}
	}
	if len(missing) > 0 {
		r.add(Fail, "gossip", hub.Node, "it does not hear "+list(missing), "open the gossip port (7946/TCP and UDP by default) between them, and check seeds")
	} else {
		r.ok("gossip", hub.Node, "members: %d", len(hub.Gossiping))
	}
}

func (r *Report) quic(hub wire.HubCheckup) {
	var down []string
	links, slowest := 0, 0.0
	for _, region := range hub.Regions {
		for _, link := range region.Links {
			if links, slowest = links+1, max(slowest, link.RTTMS); !link.Up {
				down = append(down, fmt.Sprintf("%s at %s (%s)", link.Node, link.Address, cmp.Or(link.Problem, "no answer")))
			}
		}
	}
	if len(down) > 0 {
		r.add(Fail, "quic", hub.Node, "no link to "+strings.Join(down, ", "), "start that hub, or let UDP through to that address")
	} else {
		r.ok("quic", hub.Node, "links: %d, the slowest %.1f ms", links, slowest)
	}
}

// state compares hashes only at equal indexes: under writes, hubs answer at different ones.
func (r *Report) state(region string, hubs []wire.HubCheckup) {
	first := map[uint64]wire.HubCheckup{}
	for _, hub := range hubs {
		if other, seen := first[hub.Index]; !seen {
			first[hub.Index] = hub
		} else if other.StateHash != hub.StateHash {
			r.add(Fail, "state", region, fmt.Sprintf("%s and %s hold different registries at index %d", other.Node, hub.Node, hub.Index),
				"find the odd one with `reach cluster status`, stop it, move its data_dir aside and start it again")
			return
		}
	}
	if indexes := slices.Sorted(maps.Keys(first)); len(indexes) > 1 {
		r.ok("state", region, "no hashes disagree; the hubs answered at indexes %d to %d", indexes[0], indexes[len(indexes)-1])
	} else {
		r.ok("state", region, "one hash, %.12s, at index %d", hubs[0].StateHash, hubs[0].Index)
	}
}

func (r *Report) audit(region string, hubs []wire.HubCheckup) {
	before := len(*r)
	for _, hub := range hubs {
		if hub.AuditProblem != "" {
			r.add(Fail, "audit", hub.Node, "it refuses calls, since it cannot write its log: "+hub.AuditProblem, "free space in its data_dir, or lower audit.max_bytes")
		}
	}
	if len(*r) == before {
		r.ok("audit", region, "writable on each hub that answered")
	}
}

// certificates reports, of each kind, the one that ends first.
func (r *Report) certificates(hubs []wire.HubCheckup, now time.Time) {
	for _, kind := range hubCertificates {
		holders := slices.DeleteFunc(slices.Clone(hubs), func(hub wire.HubCheckup) bool { return hub.Expiries[kind.name].IsZero() })
		if len(holders) > 0 {
			hub := slices.MinFunc(holders, func(a, b wire.HubCheckup) int { return a.Expiries[kind.name].Compare(b.Expiries[kind.name]) })
			r.expiry(kind.name+" certificate", hub.Node, hub.Expiries[kind.name], now, notice, kind.next)
		}
	}
}

// regions reports each region as the hubs of this one see it.
func (r *Report) regions(hubs []wire.HubCheckup) {
	newest := map[string]wire.RegionStatus{}
	for _, hub := range hubs {
		for _, region := range hub.Regions {
			if known := newest[region.Region]; cmp.Or(cmp.Compare(region.Epoch, known.Epoch), cmp.Compare(region.Counter, known.Counter)) >= 0 {
				newest[region.Region] = region
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(newest)) {
		var cutOff []string
		for _, hub := range hubs {
			if !slices.ContainsFunc(hub.Regions, func(seen wire.RegionStatus) bool { return seen.Region == name && seen.Reachable }) {
				cutOff = append(cutOff, hub.Node)
			}
		}
		switch region := newest[name]; {
		case region.Epoch == 0:
			r.add(Fail, "region", name, "it has published no summary", "start a majority of its hubs")
		case len(cutOff) > 0:
			r.add(Fail, "region", name, "not reachable from "+list(cutOff), "run `reach doctor --hub` with one of its hubs")
		default:
			r.ok("region", name, "reachable; services: %d, in a summary that last changed %s ago", region.Services, time.Duration(region.SummaryAge).Round(time.Second))
		}
	}
}
