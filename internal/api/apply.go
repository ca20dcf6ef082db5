package api

import (
	"cmp"
	"context"

	"github.com/agent-reach/reach/internal/apply"
	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func addApplyMethods(t *table) {
	t.clients[wire.MethodApplyState] = answer(operatorState).needs(registry.RoleAdmin)
	t.clients[wire.MethodApplyCheckGrant] = answer(tryGrant).needs(registry.RoleAdmin)
}

func operatorState(_ context.Context, s *session, query wire.StateQuery) (wire.StatePage, error) {
	return apply.State(s.View(), s.Catalog.Instances, s.Rules.InForce(), query), nil
}

func tryGrant(_ context.Context, s *session, request wire.GrantRequest) (none, error) {
	_, _, err := s.localName(request.Name)
	return none{}, cmp.Or(err, checkGrants(request.Grants))
}
