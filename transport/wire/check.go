package wire

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// MethodCheck asks the owning region how it would decide a call, which is not
// made. It takes a [CheckQuery] and gives a [CheckResult].
const MethodCheck = "reach.policy.check"

// Allowance is one quota or rate limit of a rule. It counts for each caller, across the region.
type Allowance struct {
	Rule string `json:"rule"`
	// Key names the count. It stays the same when the rule is applied again.
	Key   string        `json:"-"`
	Count int64         `json:"count"`
	Per   time.Duration `json:"-"`
	// Exceeded is QuotaExceeded or RateLimited.
	Exceeded Reason `json:"exceeded"`
}

// CheckQuery describes a call.
type CheckQuery struct {
	Service    string `json:"service,omitempty"`
	Operation  string `json:"operation,omitempty"`
	Capability string `json:"capability,omitempty"`
	Version    string `json:"version,omitempty"`
	Region     string `json:"region,omitempty"`
	// From is the asker unless set, which takes the admin or auditor role.
	From    string                    `json:"from,omitempty"`
	Intent  string                    `json:"intent,omitempty"`
	Hints   map[string]jsontext.Value `json:"policy_hint,omitempty"`
	Payload jsontext.Value            `json:"payload,omitzero"`
	Timeout Duration                  `json:"timeout,omitzero"`
}

// CheckResult holds a verdict for each operation that the call could mean.
type CheckResult struct {
	// Effect is the most lenient of the verdicts': allow, approve or deny.
	Effect   string    `json:"effect"`
	Verdicts []Verdict `json:"verdicts"`
}

// Verdict is one region's decision about one operation of one version.
type Verdict struct {
	// From is the caller as Region names it.
	From      string `json:"from"`
	Service   string `json:"service"`
	Operation string `json:"operation"`
	Version   string `json:"version"`
	Region    string `json:"region"`

	Effect string `json:"effect"`
	// Rule decided: a rule's name, or acl, default or risk.
	Rule    string          `json:"rule"`
	Reason  string          `json:"reason,omitempty"`
	MFA     bool            `json:"require_mfa,omitzero"`
	Matched []string        `json:"matched"`
	Risk    int             `json:"risk"`
	Left    []AllowanceLeft `json:"left,omitempty"`
}

// AllowanceLeft is how many calls an allowance still admits.
type AllowanceLeft struct {
	Allowance
	Period Duration `json:"per"`
	Left   int64    `json:"left"`
}
