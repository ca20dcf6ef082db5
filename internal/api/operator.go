package api

import (
	"context"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func addOperatorMethods(t *table) {
	t.clients[wire.MethodShift] = action(shift, func(w wire.Shift) string { return w.Service }).needs(registry.RoleAdmin)
}

func shift(ctx context.Context, s *session, request wire.Shift) (wire.Shift, error) {
	return s.Catalog.Shift(ctx, request)
}
