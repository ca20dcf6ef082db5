package registry

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"unicode"

	"github.com/agent-reach/reach/transport/wire"
)

// DefaultVersion is the version of a definition that names none.
const DefaultVersion = "1"

const maxNameBytes = 200

// Invalid refuses a definition because of the value at a JSON pointer.
func Invalid(pointer, format string, args ...any) *wire.Error {
	e := wire.Refuse(wire.InvalidPayload, "%s: %s", strings.TrimPrefix(pointer, "/"), fmt.Sprintf(format, args...))
	e.Pointer = pointer
	return e
}

// Repoint returns a refusal as it reads with its value at another pointer.
func Repoint(refusal *wire.Error, pointer string) *wire.Error {
	moved := *refusal
	if cause, ok := strings.CutPrefix(moved.Message, strings.TrimPrefix(moved.Pointer, "/")+": "); ok {
		moved.Message = strings.TrimPrefix(pointer, "/") + ": " + cause
	}
	moved.Pointer = pointer
	return &moved
}

// Check fills in a definition's defaults and refuses one that is malformed.
func Check(d *wire.Definition) error {
	if d.Version == "" {
		d.Version = DefaultVersion
	}
	if err := checkName(d.Service, "@*/"); err != nil {
		return Invalid("/service", "%v", err)
	}
	if err := checkName(d.Version, "*="); err != nil {
		return Invalid("/version", "%v", err)
	}
	for i, entry := range d.ACL {
		name, region, hasRegion := strings.Cut(entry, "@")
		if checkName(name, "") != nil || hasRegion && checkName(region, "@") != nil {
			return Invalid(fmt.Sprintf("/acl/%d", i), "%q is not a caller; write NAME, NAME@REGION or NAME@*", entry)
		}
	}
	if len(d.Command) > 0 {
		return Invalid("/command", "a hub never runs a command; list it under registry.services in the reach.yaml of a reachlet")
	}
	if err := checkCapabilities(d); err != nil {
		return err
	}
	if err := cmp.Or(checkSchemaURL(d.SchemaURL), checkFailover(d.Failover), checkNumbers(d)); err != nil {
		return err
	}
	return checkEndpoint(&d.Endpoint)
}

func checkSchemaURL(written string) error {
	switch address, err := url.Parse(written); {
	case written == "":
		return nil
	case err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https":
		return Invalid("/schema_url", "give an http or https URL, such as https://tool.internal/schema.json")
	case address.User != nil:
		return Invalid("/schema_url", "a URL must not hold credentials, since definitions are shown to others")
	}
	return nil
}

func checkFailover(regions []string) error {
	for i, region := range regions {
		if err := checkName(region, "@*"); err != nil {
			return Invalid(fmt.Sprintf("/failover/%d", i), "%v; list regions, or leave failover out for any", err)
		}
	}
	return nil
}

// CheckOperationName says why an operation cannot have a name.
func CheckOperationName(name string) error { return checkName(name, "*") }

func checkCapabilities(d *wire.Definition) error {
	switch discovered := d.Transport.DescribesItself(); {
	case discovered && d.SchemaURL != "":
		return Invalid("/schema_url", "an %s endpoint gives its own schemas; leave schema_url out", d.Transport.Type)
	case !discovered && d.Discovery == nil && len(d.Capabilities) == 0:
		return Invalid("/capabilities", "list at least one operation, as {name: …}")
	}
	seen := make(map[string]string, len(d.Capabilities))
	for i, capability := range d.Capabilities {
		at := func(key string) string { return fmt.Sprintf("/capabilities/%d/%s", i, key) }
		if err := CheckOperationName(capability.Name); err != nil {
			return Invalid(at("name"), "%v", err)
		}
		folded := wire.FoldOperation(capability.Name)
		if earlier, taken := seen[folded]; taken {
			return Invalid(at("name"), "%q is the same operation as %q, since case is ignored; rename one", capability.Name, earlier)
		}
		seen[folded] = capability.Name
		if err := checkName(capability.SharedID, "*"); err != nil && capability.SharedID != "" {
			return Invalid(at("capability"), "%v", err)
		}
	}
	return nil
}

func checkName(name, forbidden string) error {
	if name == "" {
		return errors.New("a name is needed")
	}
	if len(name) > maxNameBytes {
		return fmt.Errorf("the name is over %d bytes; shorten it", maxNameBytes)
	}
	for _, r := range name {
		if unicode.IsSpace(r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(forbidden, r) {
			return fmt.Errorf("%q must not contain %q", name, r)
		}
	}
	return nil
}
