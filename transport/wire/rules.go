package wire

import (
	"time"
)

// The methods that change and show a region's rules.
const (
	// MethodPolicyApply takes a [RuleFile] and gives a [RuleChange].
	MethodPolicyApply = "reach.policy.apply"
	// MethodPolicyShow takes a [RuleQuery] and gives [RuleSets].
	MethodPolicyShow = "reach.policy.show"
	// MethodPolicyLint takes a [LintQuery] and gives a [LintResult].
	MethodPolicyLint = "reach.policy.lint"
	// MethodPolicyDelete takes a [RuleQuery] and gives a [RuleChange].
	MethodPolicyDelete = "reach.policy.delete"
	// MethodPolicyRollback takes a [RuleQuery] and gives a [RuleChange].
	MethodPolicyRollback = "reach.policy.rollback"
)

// RuleSet is the rules of one file or one provider. Stored ones are never changed.
type RuleSet struct {
	Name string `json:"name,omitempty"`
	// Default is allow, deny, or empty if the set does not say.
	Default string `json:"default,omitempty"`
	Rules   []Rule `json:"rules,omitempty"`
}

// Rule says what happens to the calls that meet all of its conditions.
type Rule struct {
	Name  string     `json:"name,omitempty"`
	Match Conditions `json:"match,omitempty"`
	// IgnoreCase compares every value without case, as operations always are.
	IgnoreCase bool   `json:"ignore_case,omitzero"`
	Action     Action `json:"action"`
}

// Action is what a rule does. One without an effect only limits calls that others let in.
type Action struct {
	Effect     string `json:"effect,omitempty"`
	Quota      Scalar `json:"quota,omitempty"`
	RateLimit  Scalar `json:"rate_limit,omitempty"`
	RequireMFA bool   `json:"require_mfa,omitzero"`
	Reason     string `json:"reason,omitempty"`
	Risk       Scalar `json:"risk,omitempty"`
}

// RuleFile is a rule set as it was written, in either form.
type RuleFile struct {
	Name string `json:"name"`
	// File is what errors call the source. Its extension may tell the form.
	File   string `json:"file,omitempty"`
	Source string `json:"source"`
}

// RuleQuery names a rule set, and perhaps one of its revisions.
type RuleQuery struct {
	Name     string `json:"name,omitempty"`
	Revision int    `json:"revision,omitzero"`
}

// RuleChange is the outcome of a write to a rule set.
type RuleChange struct {
	RuleRevision
	// Changed is false if the set was already so, and nothing was written.
	Changed bool `json:"changed"`
}

// RuleRevision describes one state of a rule set.
type RuleRevision struct {
	Name     string    `json:"name"`
	Revision int       `json:"revision"`
	Author   string    `json:"author"`
	Time     time.Time `json:"time"`
	Rules    int       `json:"rules"`
	Default  string    `json:"default,omitempty"`
	Deleted  bool      `json:"deleted,omitzero"`
}

// RuleSets is what a region holds, in order of name.
type RuleSets struct {
	Sets []ShownRules `json:"sets"`
}

// ShownRules is a revision with its text, and the set's other revisions, newest first.
type ShownRules struct {
	RuleRevision
	File    string         `json:"file,omitempty"`
	Source  string         `json:"source,omitempty"`
	History []RuleRevision `json:"history,omitempty"`
}

// LintQuery asks about files as if they were applied, or without any about the rules in force.
type LintQuery struct {
	Files []RuleFile `json:"files,omitempty"`
}

// LintResult lists what was found, in the order of the rules.
type LintResult struct {
	Findings []Finding `json:"findings"`
}

// Finding is a rule that probably does not do what its author meant.
type Finding struct {
	Set  string `json:"set"`
	Rule string `json:"rule"`
	// Kind is never_matches, shadowed, unknown or broad.
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// Admits names the identities known to the region that a broad rule covers.
	Admits []string `json:"admits,omitempty"`
}
