// Package balance keeps the instances of each service with their load and
// health as this hub sees them, and picks one for a call.
package balance

import (
	"sync/atomic"

	"github.com/agent-reach/reach/transport/wire"
)

// Condition is whether a call sent now would reach an instance.
type Condition int

// A wavering instance is one whose way has just gone quiet: in a moment it
// will be ready again, or gone.
const (
	Gone Condition = iota
	Wavering
	Ready
)

// Provider is the way to one instance.
type Provider interface {
	wire.Handler
	// Condition is on the call path and must not block.
	Condition() Condition
}

// Instance is one place where a version of a service runs.
type Instance struct {
	ID, Service, Version string
	// Hub holds the agent's connection. It is empty for an endpoint, which every hub dials.
	Hub string
	// Address is an endpoint's URL.
	Address  string
	Provider Provider

	busy     atomic.Int32
	lastPick atomic.Uint64
	streak   streak
	breaker  breaker
	history  history
}

// State sums up the instance's condition and its breaker.
func (i *Instance) State() wire.InstanceState {
	switch {
	case i.Provider.Condition() == Gone:
		return wire.Offline
	case i.breaker.isOpen():
		return wire.Degraded
	default:
		return wire.Online
	}
}

// Finish ends the attempt that [Choice.Take] began.
func (i *Instance) Finish(outcome Outcome, settings *wire.Breaker) {
	i.busy.Add(-1)
	i.breaker.record(outcome, settings)
}

// Recovered closes the breaker of an instance that has come back from being offline.
func (i *Instance) Recovered() { i.breaker.record(Healthy, nil) }
