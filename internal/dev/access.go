package dev

import (
	"context"
	"fmt"

	"github.com/agent-reach/reach/internal/provision"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	userAtHome = userName + "@" + homeRegion

	userRules = `# Applied each time that reach dev starts.
policy dev-calls-anything {
  match  { policy_hint.from == "` + userAtHome + `" }
  action { effect = "allow" }
}
`
)

func userGrants() wire.Grants { return wire.Grants{Roles: []string{"admin"}, Provide: []string{"*"}} }

// empower lets the dev identity call, provide and manage anything in a region.
func (s *sandbox) empower(ctx context.Context, region string) error {
	admin, err := s.connect(ctx, region, provision.AdminDir(s.federationDir(), region))
	if err != nil {
		return err
	}
	defer admin.Close()
	err = admin.Request(ctx, wire.MethodGrant, wire.GrantRequest{Name: userAtHome, Grants: userGrants()}, nil)
	if err == nil {
		err = admin.Request(ctx, wire.MethodPolicyApply, wire.RuleFile{Name: "reach-dev", Source: userRules}, nil)
	}
	if err != nil {
		return fmt.Errorf("giving %s its rights in %s: %w", userAtHome, region, err)
	}
	return nil
}
