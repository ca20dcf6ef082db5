package wire

import (
	"cmp"
	"net/url"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// AgentTimeout is the timeout of an agent form that gives none.
const AgentTimeout = Duration(2 * time.Second)

// AgentForm is a short way to write a [Definition] whose operations share one
// address and one pair of schemas. The key agent_id tells it from the full form.
type AgentForm struct {
	AgentID string `json:"agent_id"`
	Name    string `json:"name,omitempty"`
	// Endpoint is an HTTP URL or nats://host/subject. With none, the instance is the connection that registers.
	Endpoint string `json:"endpoint,omitempty"`
	Protocol string `json:"protocol,omitempty"`
	// Capabilities are shared ids. Each becomes an operation of that name.
	Capabilities []string `json:"capabilities"`
	// InputSchema and OutputSchema are JSON Schemas, or bare maps of properties.
	InputSchema  jsontext.Value `json:"input_schema,omitzero"`
	OutputSchema jsontext.Value `json:"output_schema,omitzero"`

	// These apply to every operation, as in [Capability].
	Idempotent bool   `json:"idempotent,omitzero"`
	Once       bool   `json:"once,omitzero"`
	Sensitive  bool   `json:"sensitive,omitzero"`
	Intent     string `json:"intent,omitempty"`

	// These describe the endpoint, as in [Endpoint] and [Transport].
	CAID           string     `json:"ca_id,omitempty"`
	Auth           *Auth      `json:"auth,omitzero"`
	Heartbeat      *Heartbeat `json:"heartbeat,omitzero"`
	ConnectionPool *Pool      `json:"connection_pool,omitzero"`

	// The rest are as in [Definition].
	Version     string   `json:"version,omitempty"`
	Description string   `json:"description,omitempty"`
	Namespace   string   `json:"namespace,omitempty"`
	SchemaURL   string   `json:"schema_url,omitempty"`
	ACL         []string `json:"acl,omitzero"`
	Policy      *RuleSet `json:"policy,omitzero"`
	Stateful    bool     `json:"stateful,omitzero"`
	Timeout     Duration `json:"timeout,omitzero"`
	MaxDuration Duration `json:"max_duration,omitzero"`
	Breaker     *Breaker `json:"breaker,omitzero"`
	Adapter     *Adapter `json:"adapter,omitzero"`
	Samples     *Samples `json:"samples,omitzero"`
	Export      *bool    `json:"export,omitzero"`
	Failover    []string `json:"failover,omitzero"`
}

// Definition spells the form out. It checks nothing, and takes the schemas as they are.
func (a *AgentForm) Definition() Definition {
	d := Definition{
		Service: a.AgentID, Version: a.Version, Description: a.Name, Namespace: a.Namespace,
		Endpoint:  Endpoint{Auth: a.Auth, Heartbeat: a.Heartbeat, ConnectionPool: a.ConnectionPool},
		SchemaURL: a.SchemaURL, ACL: a.ACL, Policy: a.Policy, Stateful: a.Stateful,
		Timeout: cmp.Or(a.Timeout, AgentTimeout), MaxDuration: a.MaxDuration, Breaker: a.Breaker,
		Adapter: a.Adapter, Samples: a.Samples, Export: a.Export, Failover: a.Failover,
	}
	if a.Name != "" && a.Description != "" {
		d.Description += ": "
	}
	d.Description += a.Description
	if a.Endpoint != "" {
		d.Transport, d.Protocol = &Transport{BaseURL: a.Endpoint, CAID: a.CAID}, AgentProtocol
		if address, err := url.Parse(a.Endpoint); err == nil {
			d.Transport.Type = address.Scheme
		}
	}
	for _, id := range a.Capabilities {
		d.Capabilities = append(d.Capabilities, Capability{
			Name: id, SharedID: id, Schema: a.InputSchema, OutputSchema: a.OutputSchema,
			Idempotent: a.Idempotent, Once: a.Once, Sensitive: a.Sensitive, Intent: a.Intent,
		})
	}
	return d
}
