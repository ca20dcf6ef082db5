// Package catalog is how the registry is written and browsed: it checks what
// is asked against the asker's grants, proposes the change, and lists what a
// caller may see.
package catalog

import (
	"context"
	"errors"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/router"
	"github.com/agent-reach/reach/router/balance"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

// Machine is the registry's name in the Raft log.
const Machine = "registry"

// Log is the region's replicated log.
type Log interface {
	Propose(ctx context.Context, machine string, command []byte) ([]byte, error)
}

// Catalog is one region's catalog.
type Catalog struct {
	Region    string
	View      func() *registry.View
	Log       Log
	Router    *router.Router
	Instances *balance.Directory
	Endpoints Endpoints
	Limits    wire.Limits
	// Guard watches over the fetching of schema_url.
	Guard egress.Guard
	// Secrets returns the secrets that one service may use.
	Secrets func(service string) egress.Secrets

	incoming budget
	uploads  uploads
}

// Apply makes a change, and returns once every healthy hub of the region shows it.
func (c *Catalog) Apply(ctx context.Context, command registry.Command) error {
	encoded, err := command.Encode()
	if err != nil {
		return wire.Refuse(wire.InvalidPayload, "the change cannot be stored: %v", err)
	}
	result, err := c.Log.Propose(ctx, Machine, encoded)
	if err != nil {
		return WriteError(err)
	}
	return registry.Outcome(result)
}

// WriteError tells a client why the log did not take a write, and whether it may have.
func WriteError(err error) *wire.Error {
	switch {
	case errors.Is(err, cluster.ErrTooLarge):
		return wire.Refuse(wire.TooLarge, "%v", err)
	case errors.Is(err, cluster.ErrNotUnderstood):
		return wire.Refuse(wire.Conflict, "%v", err)
	case errors.Is(err, cluster.ErrOutcomeUnknown):
		return wire.Fail(wire.NoQuorum, wire.Unknown, "%v; see `reach cluster status`", err)
	default:
		return wire.Refuse(wire.NoQuorum, "%v; see `reach cluster status`", err)
	}
}

// provides reports whether caller may provide a service name or shared id here.
func (c *Catalog) provides(caller *wire.Caller, name string) bool {
	return caller.Region == c.Region && caller.Name == name || c.identity(caller).MayProvide(name)
}

func (c *Catalog) identity(caller *wire.Caller) *registry.Identity {
	return c.View().Identity(caller.NameIn(c.Region))
}

func (c *Catalog) isAdmin(caller *wire.Caller) bool {
	return c.identity(caller).HasRole(registry.RoleAdmin)
}
