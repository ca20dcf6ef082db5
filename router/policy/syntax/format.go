package syntax

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// Format writes a rule so that [Parse] reads it back the same.
func Format(rule wire.Rule) string {
	var match, action []string
	for _, c := range rule.Match {
		match = append(match, formatCondition(c))
	}
	a := rule.Action
	for _, setting := range [][2]string{
		{"effect", a.Effect}, {"quota", string(a.Quota)}, {"rate_limit", string(a.RateLimit)}, {"risk", string(a.Risk)}, {"reason", a.Reason},
	} {
		if setting[1] != "" {
			action = append(action, fmt.Sprintf("%s = %q", setting[0], setting[1]))
		}
	}
	if a.RequireMFA {
		action = append(action, "require_mfa = true")
	}
	option := ""
	if rule.IgnoreCase {
		option = "  ignore_case = true\n"
	}
	return fmt.Sprintf("policy %q {\n%s  match  { %s }\n  action { %s }\n}\n", rule.Name, option, strings.Join(match, "  "), strings.Join(action, "  "))
}

func formatCondition(c wire.Condition) string {
	field := c.Field
	if strings.Trim(field, "abcdefghijklmnopqrstuvwxyz0123456789_.") != "" {
		field = strconv.Quote(field)
	}
	values := make([]string, len(c.Values))
	for i, value := range c.Values {
		if values[i] = value.Text; !value.Typed {
			values[i] = strconv.Quote(value.Text)
		}
	}
	if len(values) == 1 {
		return fmt.Sprintf("%s %s %s", field, c.Operator, values[0])
	}
	return fmt.Sprintf("%s %s [%s]", field, strings.Replace(string(c.Operator), "==", "in", 1), strings.Join(values, ", "))
}
