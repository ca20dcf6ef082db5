package reach

import (
	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

type (
	// JSON is encoded JSON, which travels byte for byte.
	JSON = jsontext.Value
	// Result tells who served a call, and holds the response as it came.
	Result = wire.Reply
	// Hello tells a client who it is and where it has connected.
	Hello = wire.Hello
	// Limits bound what a client may send to its hub.
	Limits = wire.Limits
	// WireCall is a call as a program that relays calls holds it.
	WireCall = wire.Call

	// Definition describes one version of a service.
	Definition = wire.Definition
	// Capability describes one operation of a service.
	Capability = wire.Capability
	// Breaker says how many failures in a row degrade an instance, and for how long.
	Breaker = wire.Breaker
	// Duration is a time.Duration in a [Definition].
	Duration = wire.Duration
	// Registration names a provided instance.
	Registration = wire.Registration
	// Samples has payloads recorded in the audit log, less what it redacts.
	Samples = wire.Samples
	// Adapter turns the callers' payloads into the provider's, and its responses back.
	Adapter = wire.Adapter
	// Transform is one direction of an [Adapter].
	Transform = wire.Transform
	// RuleSet is a provider's own policy.
	RuleSet = wire.RuleSet
	// Rule is one rule of a [RuleSet].
	Rule = wire.Rule
	// Action is what a [Rule] does with the calls that it matches.
	Action = wire.Action
	// Conditions are what a [Rule] matches.
	Conditions = wire.Conditions
	// Condition is one of a rule's [Conditions].
	Condition = wire.Condition
	// Operator is how a [Condition] compares.
	Operator = wire.Operator
	// Operand is what a [Condition] compares with.
	Operand = wire.Operand
	// Scalar is a string, number, boolean or null in a rule.
	Scalar = wire.Scalar
)

type (
	// ServiceEntry is one version of a service in one region.
	ServiceEntry = wire.ServiceEntry
	// ServiceQuery names a service: by default its newest version, in the nearest region that has it.
	ServiceQuery = wire.ServiceQuery
	// ServiceDetail is a definition with the instances of the service.
	ServiceDetail = wire.ServiceDetail
	// InstanceStatus is an instance as one hub sees it.
	InstanceStatus = wire.InstanceStatus
	// InstanceState is how usable an instance is.
	InstanceState = wire.InstanceState
	// Share is one version's part of a service's traffic.
	Share = wire.Share

	// SearchQuery asks for operations in plain language.
	SearchQuery = wire.SearchQuery
	// SearchResult lists hits, best first.
	SearchResult = wire.SearchResult
	// SearchHit is one operation of a service in one region.
	SearchHit = wire.SearchHit

	// CatalogEvent is one piece of the catalog, or of what has changed in it.
	CatalogEvent = wire.CatalogEvent
	// CatalogEntry is a [ServiceEntry] that tells when its definition has changed.
	CatalogEntry = wire.CatalogEntry
	// CatalogKey names a [CatalogEntry].
	CatalogKey = wire.CatalogKey
)

// An instance is degraded while its breaker is open.
const (
	Online   = wire.Online
	Degraded = wire.Degraded
	Offline  = wire.Offline
)
