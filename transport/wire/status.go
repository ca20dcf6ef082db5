package wire

// ClusterStatus is the state of one region's hubs.
type ClusterStatus struct {
	Region string `json:"region"`
	// Node is the hub that answered.
	Node   string      `json:"node"`
	Leader string      `json:"leader"`
	Hubs   []HubStatus `json:"hubs"`
}

// HubRemoval names a hub that is to leave its region for good.
type HubRemoval struct {
	Node string `json:"node"`
}

// HubStatus is one hub's own account of itself.
type HubStatus struct {
	Node string `json:"node"`
	API  string `json:"api"`
	// State is leader, follower, candidate or unreachable.
	State string `json:"state"`
	Voter bool   `json:"voter"`
	Term  uint64 `json:"term"`
	// Index is the last change to the registry; hubs at one index have one StateHash.
	Index       uint64 `json:"index"`
	StateHash   string `json:"state_hash"`
	Services    int    `json:"services"`
	Connections int    `json:"connections"`
	// Version is empty if the hub is unreachable, or of the first release, which does not tell.
	Version string `json:"version,omitempty"`
	// Unready is set while the hub takes no clients, because it is starting or draining.
	Unready bool `json:"unready,omitzero"`
	// Leaving is set from `reach cluster remove` until the hub has drained.
	Leaving bool `json:"leaving,omitzero"`
}

// FederationStatus is what one hub knows of all regions.
type FederationStatus struct {
	Node    string         `json:"node"`
	Regions []RegionStatus `json:"regions"`
}

// RegionStatus is one region as seen from a hub.
type RegionStatus struct {
	Region    string `json:"region"`
	Local     bool   `json:"local"`
	Reachable bool   `json:"reachable"`
	Services  int    `json:"services"`
	Epoch     uint64 `json:"epoch"`
	Counter   uint64 `json:"counter"`
	// SummaryAge is how long ago the current summary arrived.
	SummaryAge Duration     `json:"summary_age"`
	Links      []LinkStatus `json:"links"`
}

// LinkStatus is the peer link to one hub.
type LinkStatus struct {
	Node    string  `json:"node"`
	Address string  `json:"address"`
	Up      bool    `json:"up"`
	RTTMS   float64 `json:"rtt_ms"`
	// Problem says why the link is down.
	Problem string `json:"problem,omitempty"`
}
