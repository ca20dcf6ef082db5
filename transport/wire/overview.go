package wire

import "time"

// The methods that give an overview, with their params and results.
const (
	MethodMap         = "reach.federation.map" // none; FederationMap
	MethodTraffic     = "reach.audit.traffic"  // TrafficQuery; Traffic
	MethodRecentCalls = "reach.audit.recent"   // AuditFilter; RecentCalls
)

// FederationMap is every hub's own account of itself and of its links.
type FederationMap struct {
	// Node is the hub that asked the others.
	Node string   `json:"node"`
	Hubs []MapHub `json:"hubs"`
}

// HubUp is the state of a hub that has a working link but gave no account of itself.
const HubUp = "up"

// MapHub is one hub of a [FederationMap].
type MapHub struct {
	Node   string `json:"node"`
	Region string `json:"region"`
	// State is that of [HubStatus], or HubUp.
	State       string    `json:"state"`
	Unready     bool      `json:"unready,omitzero"`
	Version     string    `json:"version,omitempty"`
	Services    int       `json:"services"`
	Connections int       `json:"connections"`
	Links       []MapLink `json:"links"`
}

// MapLink is a hub's link to another.
type MapLink struct {
	Region string `json:"region"`
	LinkStatus
}

// TrafficQuery says how far to look back. The default is a minute.
type TrafficQuery struct {
	Window Duration `json:"window,omitzero"`
}

// Traffic counts the calls that ended in a region within a window.
type Traffic struct {
	Total CallCounts `json:"total"`
	// Flows are the busiest, in order.
	Flows []Flow `json:"flows"`
	// Sampled is set if the counts are estimates from a part of the records.
	Sampled bool `json:"sampled,omitzero"`
	// Truncated is set if there are more flows. Total covers them.
	Truncated   bool             `json:"truncated,omitzero"`
	Unreachable []UnreachableHub `json:"unreachable,omitempty"`
}

// Flow is the calls from one caller to one service.
type Flow struct {
	From string `json:"from"`
	To   string `json:"to"`
	CallCounts
}

// CallCounts sums up calls. Estimates need not be whole numbers.
type CallCounts struct {
	Calls float64 `json:"calls"`
	// Errors counts those that did not succeed, by reason.
	Errors map[string]float64 `json:"errors"`
	// CostMS is the time of all the calls that succeeded, together.
	CostMS float64 `json:"cost_ms"`
}

// RecentCalls are the latest calls of a region, newest first.
type RecentCalls struct {
	Calls       []RecentCall     `json:"calls"`
	Unreachable []UnreachableHub `json:"unreachable,omitempty"`
}

// RecentCall is the gist of a call's audit record.
type RecentCall struct {
	Time       time.Time `json:"ts"`
	TraceID    string    `json:"trace_id"`
	From       string    `json:"from"`
	Capability string    `json:"capability"`
	Status     string    `json:"status"`
	CostMS     float64   `json:"cost_ms"`
	Hub        string    `json:"hub"`
}
