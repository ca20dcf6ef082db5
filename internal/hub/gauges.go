package hub

import "github.com/agent-reach/reach/transport/peer"

func (h *Hub) addGauges() {
	m, p := h.metrics, &h.parts
	m.Gauge("ready", "1 if the hub takes clients.", func() float64 { return flag(h.api.Ready() == nil) })
	m.Gauge("connections", "Connected clients.", func() float64 { return float64(h.api.Connections()) })
	m.Gauge("services", "Services in the region's registry.", func() float64 { return float64(p.View().ServiceCount()) })
	m.Gauge("audit_writable", "1 if the audit log can be written.", func() float64 { return flag(p.Audit.Err() == nil) })
	m.Gauge("raft_leader", "1 if this hub leads its region.", func() float64 { return flag(p.Cluster.IsLeader()) })
	m.Gauge("raft_has_leader", "1 if this hub knows of a leader.", func() float64 { return flag(p.Cluster.Status().Leader != "") })
	m.Gauge("raft_term", "The Raft term, which rises with each election.", func() float64 { return float64(p.Cluster.Status().Term) })
	m.Gauge("raft_applied_index", "The last log entry applied.", func() float64 { return float64(p.Cluster.Status().AppliedIndex) })
	h.linkGauge("peer_up", "1 if the link to that hub carries calls.", func(link *peer.Link) float64 { return flag(link.Healthy()) })
	h.linkGauge("peer_rtt_seconds", "The round trip to that hub.", func(link *peer.Link) float64 { return link.RTT().Seconds() })
}

func (h *Hub) linkGauge(name, help string, read func(*peer.Link) float64) {
	p := &h.parts
	h.metrics.GaugeVec(name, help, []string{"region", "peer"}, func(emit func(float64, ...string)) {
		for _, region := range append(p.Federation.Names(), p.Region) {
			for _, link := range p.Mesh.Links(region) {
				emit(read(link), region, link.Hub().Node)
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
