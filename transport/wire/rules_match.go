package wire

import (
	"errors"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Operator says how a field is compared.
type Operator string

// The operators. The first three take a list, of which one value must fit, or for OpNot none.
const (
	OpIs      Operator = "=="
	OpNot     Operator = "!="
	OpPrefix  Operator = "prefix"
	OpLess    Operator = "<"
	OpAtMost  Operator = "<="
	OpMore    Operator = ">"
	OpAtLeast Operator = ">="
)

// OperatorNamed returns the operator with this spelling, or "".
func OperatorNamed(spelling string) Operator {
	switch spelling {
	case "==", "=", "eq", "in":
		return OpIs
	case "!=", "ne", "not", "not in", "not_in":
		return OpNot
	case "prefix":
		return OpPrefix
	case "<", "lt":
		return OpLess
	case "<=", "le", "lte":
		return OpAtMost
	case ">", "gt":
		return OpMore
	case ">=", "ge", "gte":
		return OpAtLeast
	}
	return ""
}

// Condition compares one field of a call.
type Condition struct {
	Field    string
	Operator Operator
	Values   []Operand
}

// Operand is a value in a condition.
type Operand struct {
	Text string
	// Typed marks a number, true, false or null that was written without quotes.
	Typed bool
}

// Word is the operand that text is when it has no quotes.
func Word(text string) Operand {
	value := jsontext.Value(text)
	return Operand{Text: text, Typed: !strings.ContainsAny(text, "\"[{ \t\r\n") && value.IsValid()}
}

// MarshalJSONTo writes a JSON scalar.
func (o Operand) MarshalJSONTo(encoder *jsontext.Encoder) error {
	if o.Typed {
		return encoder.WriteValue(jsontext.Value(o.Text))
	}
	return encoder.WriteToken(jsontext.String(o.Text))
}

// UnmarshalJSONFrom reads a JSON scalar, and keeps every digit of a number.
func (o *Operand) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if kind := token.Kind(); kind == '{' || kind == '[' {
		return errors.New("expected text, a number, true or false")
	}
	*o = Operand{Text: token.String(), Typed: token.Kind() != '"'}
	return nil
}

// Scalar is text that may also be written as a number, true or false.
type Scalar string

// UnmarshalJSONFrom reads a JSON scalar.
func (s *Scalar) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var operand Operand
	err := operand.UnmarshalJSONFrom(decoder)
	if operand != (Operand{Text: "null", Typed: true}) {
		*s = Scalar(operand.Text)
	}
	return err
}

var (
	leadingOperator = regexp.MustCompile(`^\s*(?:([<>!=]=|[<>=]|prefix\s)\s*(\S.*?)|(in|not in)\s*(\[.*\]))\s*$`)
	listItem        = regexp.MustCompile(`"[^"]*"|'[^']*'|[^\s,]+`)
)

// shorthand reads "<= 30", "prefix label_" and "in [a, b]". Other text stands for itself.
func shorthand(field, text string) Condition {
	parts := leadingOperator.FindStringSubmatch(text)
	if parts == nil {
		return Condition{field, OpIs, []Operand{{Text: text}}}
	}
	condition := Condition{Field: field, Operator: OperatorNamed(strings.TrimSpace(parts[1] + parts[3]))}
	items := []string{parts[2] + parts[4]}
	if inside, ok := between(items[0], "[", "]"); ok {
		items = listItem.FindAllString(inside, -1)
	}
	for _, item := range items {
		operand := Word(item)
		for _, quote := range []string{`"`, `'`} {
			if inside, ok := between(item, quote, quote); ok {
				operand = Operand{Text: inside}
			}
		}
		condition.Values = append(condition.Values, operand)
	}
	return condition
}

func between(text, first, last string) (string, bool) {
	text, opened := strings.CutPrefix(text, first)
	text, closed := strings.CutSuffix(text, last)
	return text, opened && closed
}
