package api

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
)

// Enter counts the request's socket as a connection of the session's identity.
func (s *session) Enter(r *http.Request) (*budget.Account, *wire.Error) {
	return s.enter(r, s.caller.Load())
}

func (s *Server) enter(r *http.Request, caller *wire.Caller) (*budget.Account, *wire.Error) {
	account, refusal := budget.Enter(r.Context(), budget.Identity{Name: caller.Name, Region: caller.Region}, func() bool {
		return s.View().Identity(caller.NameIn(s.Region)).HasRole(registry.RoleAdmin)
	})
	if refusal != nil {
		return nil, s.refuse(r.URL.Path, r.RemoteAddr, refusal)
	}
	return account, nil
}

// accountOf charges a call that another hub has passed on to the identity that
// made it, so that callers who share a link do not share a limit.
func (s *Server) accountOf(call *wire.Call) *budget.Account {
	if call.Caller != nil {
		return s.Budget.Account(budget.Identity{Name: call.Caller.Name, Region: call.Caller.Region})
	}
	name, home, _ := strings.Cut(call.From, "@")
	return s.Budget.Account(budget.Identity{Name: name, Region: cmp.Or(home, s.Region)})
}
