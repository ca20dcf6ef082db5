package upstream

import (
	"context"

	"github.com/agent-reach/reach/transport/wire"
)

// Describer is a [Client] whose endpoint says itself what it offers.
type Describer interface {
	// Describe returns the endpoint's Description and Capabilities, and its A2ACard if it has one.
	Describe(ctx context.Context) (wire.Definition, error)
}
