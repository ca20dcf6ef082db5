package wire

import (
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Definition describes one version of a service. Stored ones are never changed.
type Definition struct {
	Service     string `json:"service"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description,omitempty"`
	// Namespace is a label for lists and policy.
	Namespace string `json:"namespace,omitempty"`

	Endpoint
	// Command is read only so that a hub can say why it refuses one.
	Command jsontext.Value `json:"command,omitzero"`

	Capabilities []Capability `json:"capabilities"`
	// SchemaURL is where the schemas were fetched, and are fetched again on refresh.
	SchemaURL string `json:"schema_url,omitempty"`
	// OpenAPI and Functions are descriptions that a provider may supply. Registering
	// checks them against each other, folds them into Capabilities and drops them.
	OpenAPI   jsontext.Value `json:"openapi,omitzero"`
	Functions jsontext.Value `json:"functions,omitzero"`
	// A2ACard is the card of an A2A agent, without its addresses and security schemes.
	A2ACard jsontext.Value `json:"a2a_card,omitzero"`
	// Discovery is set once the endpoint has been asked for the operations.
	Discovery *Discovery `json:"discovery,omitzero"`
	// ACL lists the only callers that may call. Nil leaves that to the rules.
	ACL []string `json:"acl,omitzero"`
	// Policy is the provider's own rules. They cover this service only, and cannot loosen an operator's.
	Policy *RuleSet `json:"policy,omitzero"`
	// Stateful keeps each session on one instance.
	Stateful    bool     `json:"stateful,omitzero"`
	Timeout     Duration `json:"timeout,omitzero"`
	MaxDuration Duration `json:"max_duration,omitzero"`
	Breaker     *Breaker `json:"breaker,omitzero"`
	// Adapter serves the operations that have none of their own.
	Adapter *Adapter `json:"adapter,omitzero"`
	// Samples has payloads and responses written to the audit log in full.
	Samples *Samples `json:"samples,omitzero"`
	// Export false hides the service from other regions.
	Export *bool `json:"export,omitzero"`
	// Failover lists the regions that may serve a call when this one cannot. Nil means any.
	Failover []string `json:"failover,omitzero"`
}

// Breaker says how many failures in a row degrade an instance, and for how long.
type Breaker struct {
	Failures int      `json:"failures,omitzero"`
	Window   Duration `json:"window,omitzero"`
}

// Samples says what is withheld from recorded payloads.
type Samples struct {
	// Redact lists keys or dotted paths, matched at any depth and without case.
	Redact []string `json:"redact,omitempty"`
}

// Capability is one operation of a service.
type Capability struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// SharedID lets callers ask for the operation without naming a service.
	SharedID     string         `json:"capability,omitempty"`
	Schema       jsontext.Value `json:"schema,omitzero"`
	OutputSchema jsontext.Value `json:"output_schema,omitzero"`
	HTTP         *HTTPBinding   `json:"http,omitzero"`
	Idempotent   bool           `json:"idempotent,omitzero"`
	// Once operations run at most once for each caller and idempotency key.
	Once    bool          `json:"once,omitzero"`
	Adapter *Adapter      `json:"adapter,omitzero"`
	MCP     *MCPOperation `json:"mcp,omitzero"`
	// Sensitive calls count towards their caller's risk score, and need approval when it is high.
	Sensitive bool     `json:"sensitive,omitzero"`
	Intent    string   `json:"intent,omitempty"`
	Timeout   Duration `json:"timeout,omitzero"`
}

// Exported reports whether other regions may hear of the service.
func (d *Definition) Exported() bool { return d.Export == nil || *d.Export }

// FoldOperation is the form in which operation names are compared: case never matters.
func FoldOperation(name string) string { return strings.ToLower(name) }

// Public returns the definition as a caller may see it: without who else may
// call, or how the hub talks to the provider.
func (d *Definition) Public() Definition {
	public := *d
	public.Endpoint, public.ACL, public.Policy = Endpoint{}, nil, nil
	public.Adapter, public.SchemaURL, public.Discovery = nil, "", nil
	public.Capabilities = make([]Capability, len(d.Capabilities))
	for i, capability := range d.Capabilities {
		capability.HTTP, capability.Adapter = nil, nil
		public.Capabilities[i] = capability
	}
	return public
}
