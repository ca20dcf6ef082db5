package syntax

import (
	"fmt"

	"github.com/agent-reach/reach/router/policy"
	"github.com/agent-reach/reach/transport/wire"
)

// CheckReport is a check's result with the allow rules that would let the call in.
type CheckReport struct {
	wire.CheckResult
	Missing []string `json:"missing,omitempty"`
}

// Report adds the missing allow rules to a result.
func Report(result wire.CheckResult) CheckReport {
	report := CheckReport{CheckResult: result}
	for _, verdict := range result.Verdicts {
		if rule := MissingAllow(verdict); rule != "" {
			report.Missing = append(report.Missing, rule)
		}
	}
	return report
}

// MissingAllow writes the rule that a call lacks. It is empty unless that lack alone denies the call.
func MissingAllow(v wire.Verdict) string {
	if v.Effect != string(policy.Deny) || v.Rule != policy.DefaultRule {
		return ""
	}
	is := func(field, value string) wire.Condition {
		return wire.Condition{Field: field, Operator: wire.OpIs, Values: []wire.Operand{{Text: value}}}
	}
	return Format(wire.Rule{
		Name:   fmt.Sprintf("%.48s", v.From+"-"+v.Service+"-"+v.Operation),
		Match:  wire.Conditions{is("service", v.Service), is("operation", v.Operation), is("policy_hint.from", v.From)},
		Action: wire.Action{Effect: string(policy.Allow)},
	})
}
