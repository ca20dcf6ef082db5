package wire

import (
	"strings"
	"time"
)

// The methods that a hub offers besides calls, with their params and results.
const (
	MethodHello            = "reach.session.hello"       // none; Hello
	MethodRegister         = "reach.registry.register"   // Definition; Registration
	MethodDefine           = "reach.registry.define"     // Definition; Registration. Like register, but the connection is never the instance.
	MethodDeregister       = "reach.registry.deregister" // Deregistration; none
	MethodList             = "reach.registry.list"       // ListQuery; ServicePage
	MethodGet              = "reach.registry.get"        // ServiceQuery; ServiceDetail
	MethodClusterStatus    = "reach.cluster.status"      // none; ClusterStatus
	MethodClusterRemove    = "reach.cluster.remove"      // HubRemoval; HubRemoved
	MethodFederationStatus = "reach.federation.status"   // none; FederationStatus
)

// MethodDrain asks the other end to send no more calls on this connection.
// Its answer follows the last call. Hubs ask it of clients that sent [HeaderClient].
const MethodDrain = "reach.session.drain"

// HeaderClient names the client process behind a connection, as ID.N, where N
// rises with each connection it opens. Its instances then keep their ids
// across connections, and a newer connection displaces an older one.
const HeaderClient = "Reach-Client"

// Hello tells a client who it is and where it has connected.
type Hello struct {
	Identity string `json:"identity"`
	Node     string `json:"node"`
	Region   string `json:"region"`
	// Hubs are the API addresses of the region's hubs.
	Hubs   []string  `json:"hubs"`
	Limits Limits    `json:"limits"`
	Time   time.Time `json:"time"`
	// CutOff is set by a hub that reaches no majority of its region. Another hub may serve better.
	CutOff bool `json:"cut_off,omitzero"`
	// Connections is how many clients the hub has, all of whom will look for another if it fails.
	Connections int `json:"connections,omitzero"`
	// Roots and Retiring are as in an [AuthStatus]. A hub of an earlier release leaves them out.
	Roots    []string `json:"roots,omitempty"`
	Retiring bool     `json:"retiring,omitzero"`
}

// Registration is the result of registering.
type Registration struct {
	Service  string `json:"service"`
	Version  string `json:"version"`
	Instance string `json:"instance"`
	// Notes say what could not be taken as the endpoint described it.
	Notes []string `json:"notes,omitempty"`
}

// Deregistration removes one instance, one version or a whole service.
type Deregistration struct {
	Service  string `json:"service,omitempty"`
	Version  string `json:"version,omitempty"`
	Instance string `json:"instance,omitempty"`
}

// String names what is removed.
func (d Deregistration) String() string {
	return strings.Join(strings.Fields(d.Service+" "+d.Version+" "+d.Instance), " ")
}

// ListQuery asks for one page of the services in all regions.
type ListQuery struct {
	// Capability keeps the services with this shared id, operation or SERVICE.OPERATION.
	Capability string `json:"capability,omitempty"`
	Region     string `json:"region,omitempty"`
	Cursor     string `json:"cursor,omitempty"`
	Limit      int    `json:"limit,omitzero"`
}

// ServicePage is one page of a list.
type ServicePage struct {
	Services   []ServiceEntry `json:"services"`
	NextCursor string         `json:"next_cursor,omitempty"`
	// Unreachable names the regions that could not be asked.
	Unreachable []string `json:"unreachable,omitempty"`
}

// ServiceEntry is one version of a service in one region.
type ServiceEntry struct {
	Service     string   `json:"service"`
	Version     string   `json:"version"`
	Region      string   `json:"region"`
	Namespace   string   `json:"namespace,omitempty"`
	Description string   `json:"description,omitempty"`
	Operations  []string `json:"operations"`
	Instances   int      `json:"instances"`
	Online      int      `json:"online"`
}

// ServiceQuery names a service. With no version it means the newest, and with
// no region the nearest that has it.
type ServiceQuery struct {
	Service string `json:"service"`
	Version string `json:"version,omitempty"`
	Region  string `json:"region,omitempty"`
}

// ServiceDetail is a definition with the instances of the service.
type ServiceDetail struct {
	Definition
	Region    string           `json:"region"`
	Versions  []string         `json:"versions"`
	Instances []InstanceStatus `json:"instances"`
	Shift     []Share          `json:"shift,omitempty"`
}

// InstanceState is how usable an instance is.
type InstanceState string

// An instance is degraded while its breaker is open.
const (
	Online   InstanceState = "online"
	Degraded InstanceState = "degraded"
	Offline  InstanceState = "offline"
)

// InstanceStatus is an instance as one hub sees it.
type InstanceStatus struct {
	ID      string        `json:"instance"`
	Version string        `json:"version"`
	State   InstanceState `json:"state"`
	Hub     string        `json:"hub,omitempty"`
	// Endpoint is shown to admins and to the service's providers.
	Endpoint string `json:"endpoint,omitempty"`

	// The rest describe its recent attempts, through all hubs of its region.
	Calls              int     `json:"calls"`
	ErrorRate          float64 `json:"error_rate"`
	P95MS              float64 `json:"p95_ms"`
	SuggestedTimeoutMS int64   `json:"suggested_timeout_ms,omitzero"`
}
