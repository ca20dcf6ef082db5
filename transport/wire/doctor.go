package wire

import "time"

// MethodCheckup asks each hub of the region how it is doing.
const MethodCheckup = "reach.cluster.checkup" // none; Checkup

// Checkup is what one hub has gathered for `reach doctor`.
type Checkup struct {
	Region string `json:"region"`
	// Hubs are the region's members. One that did not answer is [HubUnreachable].
	Hubs []HubCheckup `json:"hubs"`
	// Clocks are those of the hubs of all regions that answered.
	Clocks []ClockReading `json:"clocks"`
}

// HubUnreachable is the state of a hub that gave no account of itself.
const HubUnreachable = "unreachable"

// HubCheckup is one hub's own account of its health.
type HubCheckup struct {
	HubStatus
	// Leader is the hub that it follows over Raft, if any.
	Leader string `json:"leader"`
	// Gossiping are the hubs of all regions that its gossip holds to be alive.
	Gossiping []string       `json:"gossiping"`
	Regions   []RegionStatus `json:"regions"`
	// AuditProblem says why its audit log cannot be written.
	AuditProblem string `json:"audit_problem,omitempty"`
	// Expiries say when its certificates end: hub, authority, root and public.
	Expiries map[string]time.Time `json:"expiries"`
}

// ClockReading compares a hub's clock with that of whoever asked it.
type ClockReading struct {
	Node    string `json:"node"`
	AheadMS int64  `json:"ahead_ms"`
	// MarginMS is how far off the reading can be.
	MarginMS int64 `json:"margin_ms"`
}

// ReadClock takes a hub's time from the answer, just received, to a request sent at asked.
func ReadClock(node string, asked, told time.Time) ClockReading {
	half := time.Since(asked) / 2
	return ClockReading{Node: node, AheadMS: told.Sub(asked.Add(half)).Milliseconds(), MarginMS: half.Milliseconds()}
}
