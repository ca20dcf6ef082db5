// Package registry is a region's replicated catalog: a deterministic state
// machine, and the immutable [View] of it that calls read. It has no clock and
// does no I/O.
package registry

import (
	"iter"
	"strings"
)

// View is the registry at one moment. Neither it nor anything in it changes.
type View struct {
	// Index is the log index of the last change.
	Index uint64
	// Epoch tells this life of the region from one before a restore. It is zero until the region is founded.
	Epoch uint64
	// SummaryIndex is the index of the last change that other regions must hear of.
	SummaryIndex uint64

	services   table[*Service]
	identities table[*Identity]
	hubs       table[*Hub]
	invites    table[*Invite]
	removed    table[*RemoveRegion]
	// revocations are by region. This region's own, under "", are derived from identities.
	revocations table[Revocations]
	// banned is derived from identities too. Its keys are name@home.
	banned table[bool]
	// sharedIDs is derived from services. Its keys are "ID\x00SERVICE".
	sharedIDs table[struct{}]
	// endpoints is derived from services too. It maps an endpoint's id to its service.
	endpoints table[string]

	hashed *hashMemo
}

// Hub says where one of the region's hubs is reached.
type Hub struct {
	Node   string `json:"node"`
	API    string `json:"api"`
	Peer   string `json:"peer"`
	Gossip string `json:"gossip"`
	Raft   string `json:"raft"`
	// Metrics is recorded so that no hub can be made to dial it.
	Metrics string `json:"metrics"`
}

// Service returns the service of that name, or nil.
func (v *View) Service(name string) *Service { return v.services.get(name) }

// ServiceCount is the number of services.
func (v *View) ServiceCount() int { return v.services.len() }

// Services yields the services in order of name, starting at from.
func (v *View) Services(from string) iter.Seq[*Service] { return v.services.values(from) }

// Declaring returns the services with an operation of this shared id.
func (v *View) Declaring(sharedID string) (services []*Service) {
	prefix := sharedKey(sharedID, "")
	for key := range v.sharedIDs.entries(prefix) {
		name, ok := strings.CutPrefix(key, prefix)
		if !ok {
			break
		}
		services = append(services, v.Service(name))
	}
	return services
}

// ServiceOf names the service that has the endpoint with this id, if any.
func (v *View) ServiceOf(endpoint string) string { return v.endpoints.get(endpoint) }

func sharedKey(sharedID, service string) string { return sharedID + "\x00" + service }

// Hub returns the hub of that name, or nil.
func (v *View) Hub(node string) *Hub { return v.hubs.get(node) }

// Hubs yields the region's hubs in order of name.
func (v *View) Hubs() iter.Seq[*Hub] { return v.hubs.values("") }

// APIAddresses lists where clients reach the region's hubs.
func (v *View) APIAddresses() (addresses []string) {
	for hub := range v.Hubs() {
		addresses = append(addresses, hub.API)
	}
	return addresses
}
