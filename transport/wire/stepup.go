package wire

import "time"

// The methods for approvals, with their params and results.
const (
	MethodApprovals = "reach.approvals.list"    // ApprovalQuery; ApprovalList
	MethodApprove   = "reach.approvals.approve" // ApprovalVerdict; Approval
	MethodDeny      = "reach.approvals.deny"    // ApprovalVerdict; Approval
	MethodEnrolTOTP = "reach.auth.totp"         // TOTPRequest; TOTPSecret
)

// ApprovalState says how far an approval has come. One that is spent or expired is gone.
type ApprovalState string

// The states of an approval.
const (
	Pending ApprovalState = "pending"
	Granted ApprovalState = "granted"
	Denied  ApprovalState = "denied"
)

// Approval is a call that needs a person's consent.
type Approval struct {
	ID    string        `json:"id"`
	State ApprovalState `json:"state"`
	// Caller and Approver are written name@home.
	Caller    string `json:"caller"`
	Approver  string `json:"approver,omitempty"`
	Service   string `json:"service"`
	Operation string `json:"operation"`
	Rule      string `json:"rule,omitempty"`
	Reason    string `json:"reason,omitempty"`
	TraceID   string `json:"trace_id,omitempty"`
	// MFA says that a TOTP code is needed to grant it, or was given.
	MFA     bool      `json:"mfa"`
	Opened  time.Time `json:"opened"`
	Expires time.Time `json:"expires"`
	// Preview is the start of the redacted payload. Omitted counts the bytes that follow it.
	Preview string `json:"preview,omitempty"`
	Omitted int    `json:"omitted_bytes,omitzero"`
}

// ApprovalQuery asks for a region's approvals.
type ApprovalQuery struct {
	// Caller limits the list to one identity.
	Caller string `json:"caller,omitempty"`
}

// ApprovalList holds approvals: pending ones first, then oldest first.
type ApprovalList struct {
	Approvals []Approval `json:"approvals"`
	// More counts those that did not fit.
	More int `json:"more,omitzero"`
}

// ApprovalVerdict names the approval to grant or deny.
type ApprovalVerdict struct {
	ID string `json:"id"`
	// Code is the approver's current TOTP code. A denial needs none.
	Code string `json:"code,omitempty"`
}

// TOTPRequest asks for a new TOTP secret for an identity.
type TOTPRequest struct {
	Name string `json:"name"`
}

// TOTPSecret is what an authenticator app needs. It is shown once.
type TOTPSecret struct {
	Name   string `json:"name"`
	URI    string `json:"uri"`
	Secret string `json:"secret"`
}
