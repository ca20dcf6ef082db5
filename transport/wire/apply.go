package wire

// The methods with which an admin compares files with a region. Neither changes anything.
const (
	// MethodApplyState takes a [StateQuery] and gives a [StatePage].
	MethodApplyState = "reach.apply.state"
	// MethodApplyCheckGrant takes a [GrantRequest], and refuses it if it is malformed.
	MethodApplyCheckGrant = "reach.apply.check_grant"
)

// StateQuery asks for one page of a region's state.
type StateQuery struct {
	Cursor string `json:"cursor,omitempty"`
}

// StatePage is a region's services in order of name. The first page also has its rule sets.
type StatePage struct {
	Services []ServiceState `json:"services"`
	// RuleSets maps the name of each set in force to the digest of its rules.
	RuleSets   map[string]string `json:"rule_sets,omitempty"`
	NextCursor string            `json:"next_cursor,omitempty"`
}

// ServiceState is one service, whoever registered it.
type ServiceState struct {
	Service  string         `json:"service"`
	Versions []VersionState `json:"versions"`
	Shift    []Share        `json:"shift,omitempty"`
}

// VersionState is one definition with its instances.
type VersionState struct {
	Version string `json:"version"`
	// Operator is false for a definition that an agent registered.
	Operator bool   `json:"operator,omitzero"`
	Digest   string `json:"digest"`
	// Schemas has the digests of a definition's schemas if it has a schema_url. Digest then leaves them out.
	Schemas   []string        `json:"schemas,omitempty"`
	Instances []InstanceEntry `json:"instances,omitempty"`
}

// InstanceEntry is an endpoint, or without Address a connected agent.
type InstanceEntry struct {
	ID       string `json:"instance"`
	Address  string `json:"address,omitempty"`
	Operator bool   `json:"operator,omitzero"`
	Digest   string `json:"digest,omitempty"`
}
