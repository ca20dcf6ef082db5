package wire

// The methods that manage identities, with their params and results.
const (
	MethodIssue = "reach.auth.issue" // IssueRequest; Issued
)

// Grants are what an identity may do in one region, besides calling.
type Grants struct {
	Roles []string `json:"roles,omitempty"`
	// Provide holds patterns of the service names and shared ids it may register.
	Provide []string `json:"provide,omitempty"`
	// Endpoints holds patterns of the hosts that hubs may dial for it.
	Endpoints []string `json:"endpoints,omitempty"`
}

// IssueRequest asks for an identity's credentials. The private key stays with the asker.
type IssueRequest struct {
	Name string `json:"name"`
	Grants
	PublicKey string   `json:"public_key,omitempty"`
	TTL       Duration `json:"ttl,omitzero"`
}
