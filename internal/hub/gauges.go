package hub

import (
	"slices"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/federation/gossip"
	"github.com/agent-reach/reach/internal/telemetry"
	"github.com/agent-reach/reach/internal/version"
	"github.com/agent-reach/reach/transport/peer"
	"github.com/agent-reach/reach/transport/wire"
)

func (h *Hub) addGauges() {
	m, p, release := h.metrics, &h.parts, version.Current()
	m.GaugeVec("hub_info", "Always 1; the labels say which hub this is.", []string{"node", "region", "version"},
		func(emit func(float64, ...string)) { emit(1, p.Node, p.Region, release) })
	m.Gauge("ready", "1 if the hub takes clients.", func() float64 { return flag(h.api.Ready() == nil) })
	m.Gauge("connections", "Connected clients.", func() float64 { return float64(h.api.Connections()) })
	m.Gauge("services", "Services in the region's registry.", func() float64 { return float64(p.View().ServiceCount()) })
	m.GaugeVec("service_instances", "Instances of a service in this region, by their state as this hub sees it.", []string{"service", "state"}, h.countInstances)
	m.Gauge("audit_writable", "1 if the audit log can be written.", func() float64 { return flag(p.Audit.Err() == nil) })
	m.GaugeVec("disk_free_bytes", "Free space on the disk of the audit log.", nil, func(emit func(float64, ...string)) {
		if free, err := p.Audit.FreeSpace(); err == nil {
			emit(float64(free))
		}
	})
	h.addRaftGauges()
	h.addFederationGauges()
}

func (h *Hub) countInstances(emit func(float64, ...string)) {
	shown := 0
	for service := range h.parts.View().Services("") {
		if shown++; shown > telemetry.MaxServices {
			return
		}
		counts := map[wire.InstanceState]float64{wire.Online: 0, wire.Degraded: 0, wire.Offline: 0}
		for _, instance := range h.instances.Of(service.Name) {
			counts[instance.State()]++
		}
		for state, count := range counts {
			emit(count, service.Name, string(state))
		}
	}
}

func (h *Hub) addRaftGauges() {
	m, raft := h.metrics, h.parts.Cluster
	m.Gauge("raft_leader", "1 if this hub leads its region.", func() float64 { return flag(raft.IsLeader()) })
	m.Gauge("raft_has_leader", "1 if this hub knows of a leader.", func() float64 { return flag(raft.Status().Leader != "") })
	m.Gauge("raft_term", "The Raft term, which rises with each election.", func() float64 { return float64(raft.Status().Term) })
	m.Gauge("raft_applied_index", "The last log entry applied.", func() float64 { return float64(raft.Status().AppliedIndex) })
	m.Gauge("raft_voters", "Hubs that have a vote in this region.", func() float64 {
		return float64(len(slices.DeleteFunc(raft.Status().Members, func(member cluster.MemberStatus) bool { return !member.Voter })))
	})
}

func (h *Hub) addFederationGauges() {
	h.linkGauge("peer_up", "1 if the link to that hub carries calls.", func(link *peer.Link) float64 { return flag(link.Healthy()) })
	h.linkGauge("peer_rtt_seconds", "The round trip to that hub.", func(link *peer.Link) float64 { return link.RTT().Seconds() })
	h.regionGauge("gossip_members", "Hubs of that region that gossip takes to be alive.",
		func(region gossip.RegionStatus) float64 { return float64(len(region.Alive)) })
	h.regionGauge("summary_index", "Which summary of that region's catalog this hub holds. It rises with each change.",
		func(region gossip.RegionStatus) float64 { return float64(region.Summary.Counter) })
}

// regions lists the federation's regions, this one included.
func (h *Hub) regions() []string { return append(h.parts.Federation.Names(), h.parts.Region) }

func (h *Hub) linkGauge(name, help string, read func(*peer.Link) float64) {
	h.metrics.GaugeVec(name, help, []string{"region", "peer"}, func(emit func(float64, ...string)) {
		for _, region := range h.regions() {
			for _, link := range h.parts.Mesh.Links(region) {
				emit(read(link), region, link.Hub().Node)
			}
		}
	})
}

func (h *Hub) regionGauge(name, help string, read func(gossip.RegionStatus) float64) {
	h.metrics.GaugeVec(name, help, []string{"region"}, func(emit func(float64, ...string)) {
		current := h.regions()
		for _, region := range h.parts.Gossip.Regions() {
			if region.Summary != nil && slices.Contains(current, region.Region) {
				emit(read(region), region.Region)
			}
		}
	})
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
