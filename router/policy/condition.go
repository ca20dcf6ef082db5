package policy

import (
	"fmt"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// condition is a compiled wire.Condition.
type condition struct {
	field field
	// operator is never OpPrefix: that becomes a pattern.
	operator wire.Operator
	fold     bool
	values   []operand
	path     []string
	// region is the one whose rule this is.
	region string
}

type operand struct {
	// pattern is the value, or for a caller its name.
	pattern string
	// home is what follows a caller's @.
	home   string
	typed  bool
	number *decimal
}

func (c *condition) orders() bool { return c.operator != wire.OpIs && c.operator != wire.OpNot }

func compileCondition(region string, written wire.Condition, ignoreCase bool) (c condition, err error) {
	if c.field, c.path, err = parseField(written.Field); err != nil {
		return c, err
	}
	c.region, c.fold, c.operator = region, ignoreCase || c.field == fieldOperation, wire.OperatorNamed(string(written.Operator))
	anyEnding := ""
	if c.operator == wire.OpPrefix {
		c.operator, anyEnding = wire.OpIs, "*"
	}
	numeric := c.field == fieldTimeout || c.field == fieldRisk
	switch {
	case c.operator == "":
		return c, fmt.Errorf("unknown operator %.20q; use == != < <= > >= in or prefix", written.Operator)
	case len(written.Values) == 0:
		return c, fmt.Errorf("%s is compared with an empty list; give a value", written.Field)
	case c.orders() && len(written.Values) > 1:
		return c, fmt.Errorf("%s takes one value, not a list", c.operator)
	case c.orders() && !numeric && c.field != fieldVersion && c.path == nil:
		return c, fmt.Errorf("%s is text, which %s cannot compare; use == != in or prefix", written.Field, c.operator)
	}
	for _, value := range written.Values {
		o := operand{pattern: value.Text + anyEnding, typed: value.Typed && anyEnding == ""}
		if number, ok := parseDecimal([]byte(o.pattern)); ok && number.modest() {
			o.number = &number
		}
		switch {
		case c.field == fieldFrom:
			var hasHome bool
			o.pattern, o.home, hasHome = strings.Cut(o.pattern, "@")
			if o.pattern == "" || hasHome && o.home == "" || strings.ContainsAny(o.home, "@") || strings.ContainsAny(value.Text, " ,") {
				return c, fmt.Errorf("%.80q is not a caller; write NAME, NAME@REGION or NAME@*, and several as [a, b]", value.Text)
			}
		case c.field == fieldVersion && c.orders():
			if _, ok := compareVersions(o.pattern, o.pattern); !ok {
				return c, fmt.Errorf("%s needs a version of numbers and dots, such as 2.1, not %.40q", c.operator, o.pattern)
			}
		case (numeric || c.orders()) && o.number == nil:
			return c, fmt.Errorf("%s %s needs a number, such as 30 or 0.5, not %.40q", written.Field, written.Operator, value.Text)
		}
		c.values = append(c.values, o)
	}
	return c, nil
}
