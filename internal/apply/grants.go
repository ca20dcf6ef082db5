package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/wire"
)

func (p *planner) planGrants(ctx context.Context, hub wire.Requester) error {
	named := map[string]*grant{}
	for _, written := range sortedKeys(p.files.grants) {
		g, name := p.files.grants[written], strings.TrimSuffix(written, "@"+p.Region)
		if earlier := named[name]; earlier != nil {
			p.faults = append(p.faults, g.clash(name, earlier))
			continue
		}
		named[name] = g
		if err := p.planGrant(ctx, hub, name, g); err != nil {
			return err
		}
	}
	for _, name := range sortedKeys(p.live.identities) {
		// The roles that an identity starts with are no operator's grant.
		basic := wire.Grants{Roles: []string{registry.RoleAgent}}
		if name == registry.Founder {
			basic.Roles = append(basic.Roles, registry.RoleAdmin)
		}
		switch extra := without(p.live.identities[name].Grants, basic); {
		case named[name] != nil || extra.Count() == 0:
		case name == p.live.Identity:
			p.list(Leave, kindGrants, name, "not in the files, but yours")
		default:
			p.absent(kindGrants, name, inWords("-", extra), withdrawGrants, withdraw(name, extra))
		}
	}
	return nil
}

// planGrant adds to p.faults what is the file's fault, and returns other errors.
func (p *planner) planGrant(ctx context.Context, hub wire.Requester, name string, g *grant) error {
	live, wanted, visitor := p.live.identities[name], g.Grants, strings.Contains(name, "@")
	if wanted.Roles == nil && !visitor {
		wanted.Roles = []string{registry.RoleAgent}
	}
	given, taken := without(wanted, live.Grants), without(live.Grants, wanted)
	var refusal error
	switch {
	case !visitor && live.State != wire.IdentityActive:
		refusal = g.errorf("nobody holds the name %s in region %s; first run `reach auth issue %[1]s` or `invite`, or write NAME@HOME for a visitor", name, p.Region)
	case live.State == wire.IdentityBanned && given.Count() > 0:
		refusal = g.errorf("%s is banned from region %s; remove it here, or run `reach auth grant %[1]s --unban`", name, p.Region)
	case name == p.live.Identity && slices.Contains(taken.Roles, registry.RoleAdmin):
		refusal = g.errorf("this would take the admin role from you, %s; add roles: [admin], or apply it as another admin", name)
	case given.Count() > 0:
		err := hub.Request(ctx, wire.MethodApplyCheckGrant, wire.GrantRequest{Name: name, Grants: wanted}, nil)
		if errors.Is(err, wire.InvalidPayload) || errors.Is(err, wire.ServiceNotFound) || errors.Is(err, wire.TooLarge) {
			refusal = g.errorf("%s", wire.Classify(err).Message)
		} else if err != nil {
			return err
		}
	}
	if refusal != nil {
		p.faults = append(p.faults, refusal)
		return nil
	}
	action, when := Change, withdrawGrants
	if given.Count()+taken.Count() == 0 {
		action = Unchanged
	} else if live.Count() == 0 {
		action = Create
	}
	what := p.list(action, kindGrants, name, strings.TrimSpace(inWords("+", given)+" "+inWords("-", taken)))
	if given.Count() > 0 {
		p.do(giveGrants, what, request(wire.MethodGrant, wire.GrantRequest{Name: name, Grants: given}))
		// Withdrawing a pattern before its replacement is there would remove the agent's endpoints.
		when = giveGrants
	}
	if taken.Count() > 0 {
		p.do(when, what, withdraw(name, taken))
	}
	return nil
}

func withdraw(name string, grants wire.Grants) write {
	return request(wire.MethodGrant, wire.GrantRequest{Name: name, Grants: grants, Remove: true})
}

func without(a, b wire.Grants) wire.Grants {
	return wire.Grants{
		Roles: difference(a.Roles, b.Roles), Provide: difference(a.Provide, b.Provide), Endpoints: difference(a.Endpoints, b.Endpoints),
		JQ: a.JQ && !b.JQ,
	}
}

func difference[T comparable](a, b []T) []T {
	return slices.DeleteFunc(slices.Clone(a), func(item T) bool { return slices.Contains(b, item) })
}

// inWords writes grants as "+role:admin +provide:stock*".
func inWords(sign string, grants wire.Grants) string {
	var words []string
	for i, values := range [][]string{grants.Roles, grants.Provide, grants.Endpoints} {
		if len(values) > 0 {
			words = append(words, sign+[]string{"role:", "provide:", "endpoint:"}[i]+strings.Join(values, ","))
		}
	}
	if grants.JQ {
		words = append(words, sign+"jq")
	}
	return strings.Join(words, " ")
}
