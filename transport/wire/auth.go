package wire

import "time"

// The methods that manage identities, with their params and results.
const (
	MethodIssue      = "reach.auth.issue"  // IssueRequest; Enrolment
	MethodInvite     = "reach.auth.invite" // InviteRequest; Invitation
	MethodJoin       = "reach.auth.join"   // JoinRequest; Enrolment
	MethodGrant      = "reach.auth.grant"  // GrantRequest; IdentityStatus
	MethodRevoke     = "reach.auth.revoke" // RevokeRequest; Revoked
	MethodIdentities = "reach.auth.list"   // IdentityQuery; IdentityPage
)

// Grants are what an identity may do in one region, besides calling.
type Grants struct {
	Roles []string `json:"roles,omitempty"`
	// Provide holds patterns of the service names and shared ids it may register.
	Provide []string `json:"provide,omitempty"`
	// Endpoints holds patterns of the hosts that hubs may dial for it.
	Endpoints []string `json:"endpoints,omitempty"`
	// JQ lets it register jq adapters, whose memory cannot be capped.
	JQ bool `json:"jq,omitzero"`
}

// Count is the number of roles, patterns and other rights.
func (g Grants) Count() int {
	count := len(g.Roles) + len(g.Provide) + len(g.Endpoints)
	if g.JQ {
		count++
	}
	return count
}

// IssueRequest asks for an identity's credentials. The private key stays with the asker.
type IssueRequest struct {
	Name string `json:"name"`
	Grants
	PublicKey string `json:"public_key,omitempty"`
	// Bearer asks for a token that works alone, in place of a certificate.
	Bearer bool     `json:"bearer,omitzero"`
	TTL    Duration `json:"ttl,omitzero"`
}

// Enrolment is new credentials, with all that their identity is now granted.
type Enrolment struct {
	Issued
	Grants Grants `json:"grants"`
	// Replica says that the name already had credentials, which stay valid.
	Replica bool `json:"replica,omitzero"`
	// ValidUntil is the end of the certificate, or of a bearer token.
	ValidUntil time.Time `json:"valid_until"`
}

// InviteRequest asks for a code with which one machine enrols itself.
type InviteRequest struct {
	Name string `json:"name"`
	Grants
	TTL Duration `json:"ttl,omitzero"`
}

// Invitation is an invite that has not been used. Only its maker is shown the code.
type Invitation struct {
	Name string `json:"name"`
	Grants
	By      string    `json:"by"`
	Expires time.Time `json:"expires"`
	Code    string    `json:"code,omitempty"`
}

// JoinRequest spends an invite.
type JoinRequest struct {
	// Secret is the secret part of the code.
	Secret    string `json:"secret"`
	PublicKey string `json:"public_key"`
}

// GrantRequest changes the grants of NAME, or of the visitor NAME@HOME.
type GrantRequest struct {
	Name string `json:"name"`
	Grants
	Remove bool `json:"remove,omitzero"`
	// Unban lets a banned visitor in again.
	Unban bool `json:"unban,omitzero"`
}

// RevokeRequest revokes NAME, or bans the visitor NAME@HOME.
type RevokeRequest struct {
	Name string `json:"name"`
}

// Revoked says how far a revocation has come.
type Revoked struct {
	IdentityStatus
	// Reached lists the other regions that enforce it now.
	Reached []string `json:"reached"`
	// Unreached lists those that will once they hear from this region again.
	Unreached []string `json:"unreached"`
}

// The states of an identity.
const (
	IdentityActive  = "active"
	IdentityRevoked = "revoked"
	IdentityVisitor = "visitor"
	IdentityBanned  = "banned"
)

// IdentityStatus is what a region holds about one name.
type IdentityStatus struct {
	Name  string `json:"name"`
	State string `json:"state"`
	Grants
	Generation uint64 `json:"generation"`
}

// IdentityQuery asks for a page of identities.
type IdentityQuery struct {
	Cursor string `json:"cursor,omitempty"`
}

// IdentityPage is identities in order of name. The first page also has the open invites.
type IdentityPage struct {
	Identities []IdentityStatus `json:"identities"`
	Invites    []Invitation     `json:"invites"`
	NextCursor string           `json:"next_cursor,omitempty"`
}
