package wire

// The methods by which credentials are renewed and the CA is rotated, with their params and results.
const (
	MethodRenew      = "reach.auth.renew"     // RenewRequest; Issued
	MethodRenewNow   = "reach.auth.renew_now" // from the hub; answered once the client has renewed
	MethodAuthStatus = "reach.auth.status"    // AuthStatus
	MethodCAAdvance  = "reach.ca.advance"     // CAStep
	MethodCAStatus   = "reach.ca.status"      // CAQuery; CAStatus
)

// RenewRequest asks for a new token, and for a new certificate if one is due.
type RenewRequest struct {
	// Certificate is the client's cert.pem, which may be newer than the one that opened the connection.
	Certificate string `json:"certificate,omitempty"`
	// ReadOnly says that the client cannot store what it gets.
	ReadOnly bool `json:"read_only,omitzero"`
}

// Issued holds credentials, with certificates as PEM.
type Issued struct {
	Name        string   `json:"name"`
	Region      string   `json:"region"`
	Token       string   `json:"token"`
	Certificate string   `json:"certificate,omitempty"`
	Roots       string   `json:"roots"`
	Hubs        []string `json:"hubs"`
}

// AuthStatus is what a hub makes of the asker's credentials.
type AuthStatus struct {
	// Identity is the asker's name in Region, and Grants are what it holds there.
	Identity string `json:"identity"`
	Node     string `json:"node"`
	Region   string `json:"region"`
	Grants
	// Roots are the fingerprints of the roots that the hub trusts, oldest first.
	Roots []string `json:"roots"`
	// Retiring is set if the connection was opened under a root that is being retired.
	Retiring bool `json:"retiring"`
}

// CAPhase is how far a rotation has come. Every region reaches one before any enters the next.
type CAPhase int

// The phases, in order.
const (
	CAUnchanged CAPhase = iota
	CATrusting          // hubs trust both roots
	CAIssuing           // agents get credentials under the new root
	CAServing           // hubs show certificates under the new root
	CAFinished          // the old root is refused
)

// CAStep takes a region to a phase of the rotation to Root. Certificates and the key are PEM.
type CAStep struct {
	Phase CAPhase `json:"phase"`
	Root  string  `json:"root"`
	// Endorsement is the old root's signature on Root.
	Endorsement  []byte `json:"endorsement"`
	Authority    string `json:"authority"`
	AuthorityKey string `json:"authority_key"`
}

// CAQuery asks how far the rotation to a root has come.
type CAQuery struct {
	// Root is the new root's fingerprint.
	Root string `json:"root"`
	// Prompt has each hub first ask its clients to renew.
	Prompt bool `json:"prompt,omitzero"`
}

// CAStatus is one region's progress in a rotation.
type CAStatus struct {
	Phase CAPhase `json:"phase"`
	Hubs  []CAHub `json:"hubs"`
	// Behind are the identities that have stored no credentials under the new root.
	Behind []string `json:"behind"`
	// Regions are the other regions that this one knows of.
	Regions []string `json:"regions"`
}

// CAHub is one hub's progress in a rotation.
type CAHub struct {
	Node string `json:"node"`
	// Phase is that of its keys folder, and Problem says what holds it back.
	Phase   CAPhase `json:"phase"`
	Problem string  `json:"problem,omitempty"`
	Silent  bool    `json:"silent,omitzero"`
}
