package policy

import (
	"bytes"
	"strconv"

	"github.com/agent-reach/reach/transport/wire"
)

// outcome is how a condition fares. Those of a rule's conditions are joined with |.
type outcome uint8

const (
	holds outcome = 0
	// doubtful cannot be evaluated. It fails an allow, and satisfies any other rule.
	doubtful outcome = 1 << iota
	// foreign is a name without @ that fits another region's identity. It lets
	// nobody in, but whatever restricts a call applies.
	foreign
	// open is up to the call, and occurs in listings only.
	open
	fails
)

func holdsIf(truth bool) outcome {
	if truth {
		return holds
	}
	return fails
}

// test evaluates the condition.
func (c *condition) test(r *Request) outcome {
	var result outcome
	switch c.field {
	case fieldFrom:
		result = c.isCaller(r.Caller)
	case fieldIntent:
		result = c.isIntent(r.Intent, r.OwnIntent)
	case fieldTimeout:
		result = c.isInteger(r.Timeout.Milliseconds())
	case fieldRisk:
		result = c.isInteger(int64(r.Risk))
	case fieldHint:
		// A caller need not give a hint, so one that is left out equals nothing.
		result = fails
		if hint, given := r.Hints[c.path[0]]; given {
			result = c.isValue(lookUp(hint, c.path[1:]))
		}
	case fieldPayload:
		result = c.isValue(r.inPayload(c.path))
	default:
		result = c.isText(r.text(c.field))
	}
	if c.operator == wire.OpNot && (result == holds || result == fails) {
		return result ^ fails
	}
	return result
}

// foresee evaluates a condition for all calls to an operation at once.
func (c *condition) foresee(r *Request) outcome {
	if c.field != fieldIntent || r.OwnIntent == "" {
		return open
	}
	switch fits, negated := c.fits(r.OwnIntent), c.operator == wire.OpNot; {
	case fits && !negated:
		return holds
	case fits:
		return open | doubtful
	case negated:
		return holds
	}
	return open
}

func (c *condition) fits(text string) bool {
	for i := range c.values {
		if match(c.values[i].pattern, text, c.fold) {
			return true
		}
	}
	return false
}

func (c *condition) isText(text string) outcome {
	if !c.orders() {
		return holdsIf(c.fits(text))
	}
	if order, ok := compareVersions(text, c.values[0].pattern); ok {
		return holdsIf(accepts(c.operator, order))
	}
	return doubtful
}

func (c *condition) isCaller(caller *wire.Caller) outcome {
	result := fails
	for i := range c.values {
		switch o := &c.values[i]; {
		case !match(o.pattern, caller.Name, c.fold):
		case o.home == "" && caller.Region != c.region:
			result = foreign
		case o.home == "" || match(o.home, caller.Region, c.fold):
			return holds
		}
	}
	return result
}

// isIntent holds if either intent fits. Under != they must agree, so that
// neither can hide the other.
func (c *condition) isIntent(word, own string) outcome {
	wordFits, ownFits := word != "" && c.fits(word), own != "" && c.fits(own)
	if c.operator == wire.OpNot && word != "" && own != "" && wordFits != ownFits {
		return doubtful
	}
	return holdsIf(wordFits || ownFits)
}

func (c *condition) isInteger(n int64) outcome {
	var room [20]byte
	return c.isNumber(strconv.AppendInt(room[:0], n, 10))
}

func (c *condition) isNumber(literal []byte) outcome {
	number, ok := parseDecimal(literal)
	result := doubtful
	for i := range c.values {
		if o := &c.values[i]; ok && o.number != nil {
			if accepts(c.operator, number.compare(o.number)) {
				return holds
			}
			result = fails
		}
	}
	return result
}

// isValue compares a JSON value. One of a type that no operand has is doubtful.
func (c *condition) isValue(value []byte) outcome {
	switch {
	case len(value) == 0 || value[0] == '{' || value[0] == '[':
		return doubtful
	case value[0] == '-' || isDigit(value[0]):
		return c.isNumber(value)
	case c.orders():
		return doubtful
	case value[0] == '"':
		return c.isString(wire.Text(value))
	}
	result := doubtful
	for i := range c.values {
		switch word := c.values[i].pattern; {
		case bytes.EqualFold(value, []byte(word)):
			return holds
		case value[0] != 'n' && (match("true", word, true) || match("false", word, true)):
			result = fails
		}
	}
	return result
}

func (c *condition) isString(text []byte) outcome {
	result := doubtful
	for i := range c.values {
		o := &c.values[i]
		if match(o.pattern, text, c.fold) {
			return holds
		}
		if !o.typed || o.pattern == "null" {
			result = fails
		}
	}
	return result
}

// accepts reports whether operator takes a value in this order to its operand.
// != is evaluated as ==, and then turned round.
func accepts(operator wire.Operator, order int) bool {
	switch operator {
	case wire.OpLess:
		return order < 0
	case wire.OpAtMost:
		return order <= 0
	case wire.OpMore:
		return order > 0
	case wire.OpAtLeast:
		return order >= 0
	default:
		return order == 0
	}
}
