package a2a

import "github.com/go-json-experiment/json/jsontext"

const (
	// CardPath is where a card is found, below an agent's address or origin.
	CardPath = "/.well-known/agent-card.json"
	// OldCardPath is where it was before 0.3.
	OldCardPath = "/.well-known/agent.json"
	// BindingJSONRPC is the binding that is spoken.
	BindingJSONRPC = "JSONRPC"
)

// Card is what an agent's card says in both versions, without any address or way to authenticate.
type Card struct {
	Name         string       `json:"name"`
	Description  string       `json:"description"`
	Version      string       `json:"version"`
	Capabilities Capabilities `json:"capabilities"`
	InputModes   []string     `json:"defaultInputModes"`
	OutputModes  []string     `json:"defaultOutputModes"`
	Skills       []Skill      `json:"skills"`
}

// Capabilities are the optional parts of the protocol that an agent offers.
type Capabilities struct {
	Streaming         bool             `json:"streaming"`
	PushNotifications bool             `json:"pushNotifications"`
	Extensions        []jsontext.Value `json:"extensions,omitempty"`
}

// Skill is something that an agent can do.
type Skill struct {
	ID          string   `json:"id"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags"`
	Examples    []string `json:"examples,omitempty"`
	InputModes  []string `json:"inputModes,omitempty"`
	OutputModes []string `json:"outputModes,omitempty"`
}

// Interface is an address of an agent, and what is spoken there.
type Interface struct {
	URL     string `json:"url"`
	Binding string `json:"protocolBinding"`
	Version string `json:"protocolVersion"`
	Tenant  string `json:"tenant,omitempty"`
}
