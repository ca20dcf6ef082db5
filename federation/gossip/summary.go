// Package gossip lets regions exchange signed catalog summaries over encrypted
// memberlist. Every hub of every region is a member.
//
// Hubs announce which versions they hold in small unsigned packets: at once
// when they publish, and every second for repair. A hub that hears of a newer
// version fetches the body from one announcer, and believes it only if the
// region it describes has signed it. Bodies are relayed with their signature,
// so any hub can serve any region's summary.
package gossip

import (
	"cmp"
	"time"
)

// Summary is what a region tells the others about itself. The highest
// (Epoch, Counter) wins, so any change of content needs a higher version.
// A Summary passed to or received from this package must not be modified.
type Summary struct {
	Region      string    `json:"region"`
	Epoch       uint64    `json:"epoch"`
	Counter     uint64    `json:"counter"`
	Hubs        []Hub     `json:"hubs,omitempty"`
	Services    []Service `json:"services,omitempty"`
	Revocations string    `json:"revocations,omitempty"` // an opaque digest
}

// Hub names one hub of a region and its addresses, each as host:port.
type Hub struct {
	Node   string `json:"node"`
	API    string `json:"api,omitempty"`
	Peer   string `json:"peer,omitempty"`
	Gossip string `json:"gossip,omitempty"`
}

// Service names a service, the digest of its details and its capabilities.
type Service struct {
	Name         string   `json:"name"`
	Digest       string   `json:"digest,omitempty"`
	Capabilities []string `json:"capabilities,omitempty"`
}

// Signer signs this region's summaries and says which region signed another.
// Sign and Verify may run at the same time.
type Signer interface {
	Sign(body []byte) ([]byte, error)
	Verify(body, signature []byte) (region string, err error)
}

// RegionStatus is what a hub knows of one region.
type RegionStatus struct {
	Region   string
	Summary  *Summary  // nil until one arrives
	Received time.Time // when this version arrived, or was published here
	Alive    []string  // sorted nodes that memberlist has not declared dead
}

// stamp identifies one version of a region's summary. The zero version stands
// for "nothing yet" and is never exchanged.
type stamp struct {
	Region  string `json:"region"`
	Epoch   uint64 `json:"epoch"`
	Counter uint64 `json:"counter"`
}

func (s *Summary) stamp() stamp { return stamp{s.Region, s.Epoch, s.Counter} }

func (s stamp) after(other stamp) bool {
	return cmp.Or(cmp.Compare(s.Epoch, other.Epoch), cmp.Compare(s.Counter, other.Counter)) > 0
}
