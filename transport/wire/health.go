package wire

import "time"

// The methods that keep instances alive and test the way to them.
const (
	MethodHeartbeat = "reach.registry.heartbeat" // Beat; none
	MethodPing      = "reach.registry.ping"      // ServiceQuery; PingReport
	// MethodAlive goes to clients that sent [HeaderClient]. Any answer will do, an error too.
	MethodAlive = "reach.session.alive"
)

const (
	defaultHeartbeatInterval = 10 * time.Second
	defaultHeartbeatTimeout  = 5 * time.Second
	// MissesToOffline is how many heartbeats or checks in a row an instance must miss to be offline.
	MissesToOffline = 3
)

// Heartbeat says how an endpoint's health is judged. Nil stands for the defaults.
type Heartbeat struct {
	Interval Duration `json:"interval,omitzero"`
	Timeout  Duration `json:"timeout,omitzero"`
	// Path is fetched by the check; for a queue it is a subject to ask. With none, the check only connects.
	Path string `json:"path,omitempty"`
}

// Filled returns h with its defaults.
func (h *Heartbeat) Filled() (filled Heartbeat) {
	if h != nil {
		filled = *h
	}
	filled.Interval = Duration(filled.Interval.Or(defaultHeartbeatInterval))
	filled.Timeout = Duration(filled.Timeout.Or(defaultHeartbeatTimeout))
	return filled
}

// Beat says that an instance is alive.
type Beat struct {
	Instance string `json:"instance"`
}

// LegKind names one stretch of the way to an instance.
type LegKind string

// The legs, in the order in which a call meets them.
const (
	LegHub       LegKind = "hub"       // client to hub
	LegRegion    LegKind = "region"    // hub to a hub of another region
	LegSibling   LegKind = "sibling"   // hub to the sibling that holds the agent's connection
	LegAgent     LegKind = "agent"     // a request that the agent answers
	LegWebSocket LegKind = "websocket" // the connection of an agent that is sent no such request
	LegDNS       LegKind = "dns"
	LegGuard     LegKind = "guard"
	LegConnect   LegKind = "connect"
	LegTLS       LegKind = "tls"
	LegLogin     LegKind = "login"  // the secrets, and a NATS server's handshake
	LegHealth    LegKind = "health" // heartbeat.path, or a round trip to a NATS server
	LegHeartbeat LegKind = "heartbeat"
)

// Leg is the outcome of testing one leg.
type Leg struct {
	Kind LegKind `json:"leg"`
	From string  `json:"from"`
	To   string  `json:"to"`
	MS   float64 `json:"ms"`
	// Error is empty if the leg works.
	Error string `json:"error,omitempty"`
}

// NewLeg describes a leg that took a time, and failed unless err is nil.
func NewLeg(kind LegKind, from, to string, took time.Duration, err error) Leg {
	leg := Leg{Kind: kind, From: from, To: to, MS: float64(took.Microseconds()) / 1000}
	if err != nil {
		leg.Error = Classify(err).Message
	}
	return leg
}

// PingReport is the way to every instance of a service.
type PingReport struct {
	Service string `json:"service"`
	// OK says that there is an instance, and that no leg failed.
	OK bool `json:"ok"`
	// Client is the leg that only the client can time.
	Client  *Leg         `json:"client,omitzero"`
	Regions []RegionPing `json:"regions"`
}

// RegionPing is one region's part of a [PingReport].
type RegionPing struct {
	Region string `json:"region"`
	// Link is the leg to the region, unless it is the hub's own.
	Link      *Leg           `json:"link,omitzero"`
	Instances []InstancePing `json:"instances"`
}

// InstancePing is an instance with the legs that lead to it from a hub of its region.
type InstancePing struct {
	ID      string        `json:"instance"`
	Version string        `json:"version"`
	State   InstanceState `json:"state"`
	// Endpoint is shown to admins and to the service's providers.
	Endpoint string `json:"endpoint,omitempty"`
	// Legs end with the first that fails.
	Legs []Leg `json:"legs"`
}

// Failures lists the legs that failed, and counts the instances.
func (r *PingReport) Failures() (failed []Leg, instances int) {
	for _, region := range r.Regions {
		if region.Link != nil && region.Link.Error != "" {
			failed = append(failed, *region.Link)
		}
		for _, instance := range region.Instances {
			instances++
			if n := len(instance.Legs); n > 0 && instance.Legs[n-1].Error != "" {
				failed = append(failed, instance.Legs[n-1])
			}
		}
	}
	return failed, instances
}
