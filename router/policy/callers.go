package policy

import (
	"cmp"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// ACL is a service's list of the only callers that may call it.
type ACL struct {
	exact    map[callerName]bool
	patterns []callerName
}

type callerName struct{ name, region string }

// NewACL compiles the acl of a service in region, where a name without @
// means that region's identity. No list gives nil.
func NewACL(entries []string, region string) *ACL {
	if entries == nil {
		return nil
	}
	acl := &ACL{exact: map[callerName]bool{}}
	for _, entry := range entries {
		name, home, _ := strings.Cut(entry, "@")
		if parsed := (callerName{name, cmp.Or(home, region)}); strings.Contains(entry, "*") {
			acl.patterns = append(acl.patterns, parsed)
		} else {
			acl.exact[parsed] = true
		}
	}
	return acl
}

// Lists reports whether the acl, which may be nil, names caller.
func (a *ACL) Lists(caller *wire.Caller) bool {
	if a == nil {
		return false
	}
	if a.exact[callerName{caller.Name, caller.Region}] {
		return true
	}
	for _, pattern := range a.patterns {
		if wire.Match(pattern.name, caller.Name) && wire.Match(pattern.region, caller.Region) {
			return true
		}
	}
	return false
}
