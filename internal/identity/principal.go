// Package identity issues and checks the certificates and tokens of a federation.
//
// A federation has one root, whose key stays with the operator. The root signs
// one authority per region, which that region's hubs hold. An authority signs
// the certificates and tokens of its own region only, and its certificate
// travels with all it signs, so any hub can check them with the roots alone.
package identity

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// Principal is an agent or a hub whose identity has been, or is to be, certified.
type Principal struct {
	Region, Name string
	Hub          bool
	// Generation tells credentials issued after a revocation from those before it.
	Generation uint64
}

// String returns name@region.
func (p Principal) String() string { return p.Name + "@" + p.Region }

func principalOf(s pki.Subject) Principal {
	return Principal{Region: s.Region, Name: s.Name, Hub: s.Kind == pki.Hub, Generation: s.Generation}
}

// maxNameLength is what X.509 allows in a common name.
const maxNameLength = 64

// CheckName says why name cannot be an identity's, or returns nil. Any script
// is fine; separators, wildcards and invisible characters are not.
func CheckName(name string) error {
	switch {
	case name == "":
		return errors.New("a name cannot be empty")
	case utf8.RuneCountInString(name) > maxNameLength:
		return fmt.Errorf("name %.20q… is longer than %d characters", name, maxNameLength)
	case !utf8.ValidString(name):
		return fmt.Errorf("name %q is not valid UTF-8", name)
	case name == "." || name == "..":
		return fmt.Errorf("name %q is reserved; choose another", name)
	}
	for _, r := range name {
		if strings.ContainsRune(`@*/\ `, r) || !unicode.IsPrint(r) {
			return fmt.Errorf(`name %q contains %q; leave out @, *, /, \, spaces and invisible characters`, name, r)
		}
	}
	return nil
}

var dnsLabel = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// CheckLabel says why name cannot be a region's or a hub's, or returns nil.
// These are DNS labels, which CheckName accepts too.
func CheckLabel(name string) error {
	if !dnsLabel.MatchString(name) {
		return fmt.Errorf("name %q must be 1 to 63 lower-case letters, digits or inner hyphens, such as eu-west", name)
	}
	return nil
}
