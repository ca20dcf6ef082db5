package registry

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Service is all that is registered under one name.
type Service struct {
	Name string `json:"name"`
	// Versions are in order of first registration. There is at least one.
	Versions []*Version `json:"versions"`
	// Shift divides the calls. With none, every version takes traffic.
	Shift []wire.Share `json:"shift,omitempty"`
}

// Version is one definition with the endpoints that serve it. Agents that
// serve it over their own connections are not stored.
type Version struct {
	// Definition has no Endpoint of its own.
	Definition *wire.Definition `json:"definition"`
	Digest     string           `json:"digest"`
	// Operator marks a definition that an agent cannot replace.
	Operator  bool        `json:"operator,omitzero"`
	Endpoints []*Endpoint `json:"endpoints,omitempty"`
}

// Endpoint is an instance that hubs dial.
type Endpoint struct {
	ID string `json:"id"`
	wire.Endpoint
	// Owner is the agent that registered it, and empty for an operator.
	Owner string `json:"owner,omitempty"`
}

// Version returns the version of that name, or nil.
func (s *Service) Version(name string) *Version {
	if i := s.versionIndex(name); i >= 0 {
		return s.Versions[i]
	}
	return nil
}

func (s *Service) versionIndex(name string) int {
	if s == nil {
		return -1
	}
	return slices.IndexFunc(s.Versions, func(v *Version) bool { return v.Definition.Version == name })
}

// Exported returns the service as other regions may know it, or nil if they may not.
func (s *Service) Exported() *Service {
	if s == nil {
		return nil
	}
	exported := *s
	exported.Versions = slices.DeleteFunc(slices.Clone(s.Versions), func(v *Version) bool { return !v.Definition.Exported() })
	if len(exported.Versions) == 0 {
		return nil
	}
	return &exported
}

// Digest changes whenever one of the service's definitions does.
func (s *Service) Digest() string {
	if s == nil {
		return ""
	}
	return digest(s.versionDigests())
}

func (s *Service) versionDigests() []string {
	if s == nil {
		return nil
	}
	digests := make([]string, len(s.Versions))
	for i, version := range s.Versions {
		digests[i] = version.Digest
	}
	return digests
}

// checkedNames spares JSON that has been read before the search for duplicate names.
var checkedNames = jsontext.AllowDuplicateNames(true)

// digest names a value by its content.
func digest(value any) string {
	hash := sha256.New()
	_ = json.MarshalWrite(hash, value, json.Deterministic(true), checkedNames) // Check has refused what cannot be encoded.
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

// sharedKeys lists the service's entries in View.sharedIDs.
func (s *Service) sharedKeys() (keys []string) {
	if s == nil {
		return nil
	}
	for _, version := range s.Versions {
		for _, capability := range version.Definition.Capabilities {
			if capability.SharedID != "" {
				keys = append(keys, sharedKey(capability.SharedID, s.Name))
			}
		}
	}
	return keys
}

func (s *Service) endpointIDs() (ids []string) {
	if s == nil {
		return nil
	}
	for _, version := range s.Versions {
		for _, endpoint := range version.Endpoints {
			ids = append(ids, endpoint.ID)
		}
	}
	return ids
}

// putService stores service, or removes it if it has no version left.
func (d *draft) putService(service *Service) {
	name, old := service.Name, d.Service(service.Name)
	if len(service.Versions) == 0 {
		d.services, service = d.services.without(name), nil
	} else {
		service.Shift = service.remainingShift(old)
		d.services = d.services.with(name, service)
	}
	d.sharedIDs = d.sharedIDs.rekeyed(old.sharedKeys(), service.sharedKeys(), struct{}{})
	d.endpoints = d.endpoints.rekeyed(old.endpointIDs(), service.endpointIDs(), name)
	d.changedServices = append(d.changedServices, name)
	d.touch(!slices.Equal(old.Exported().versionDigests(), service.Exported().versionDigests()))
}
