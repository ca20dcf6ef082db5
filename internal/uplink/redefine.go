package uplink

import (
	"context"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// Redefine registers another definition of the same service and version, with
// no moment at which the instance is missing. After an error the last one stands.
func (p *Provision) Redefine(ctx context.Context, definition wire.Definition) error {
	encoded, err := rpc.Encode(&definition)
	if err != nil {
		return wire.Refuse(wire.InvalidPayload, "the definition of %s is not JSON: %v", definition.Service, err)
	}
	ctx, cancel := context.WithTimeout(ctx, registerTimeout)
	defer cancel()
	s, err := p.link.await(ctx, nil)
	if err != nil {
		return err
	}
	if _, err = wire.SendDefinition(ctx, s.conn, s.hello.Limits, wire.MethodRegister, encoded); err == nil {
		p.definition.Store(&encoded)
	}
	return err
}
