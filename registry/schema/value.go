package schema

import (
	stdjson "encoding/json" // only for Number, the type in which the library takes exact numbers
	"errors"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// The library computes with fractions, so 1e999999999 would take it for ever. A
// value's exponent is cut to one so far beyond any schema's that no bound or
// multipleOf can tell.
const (
	maxDigits         = 1000
	maxSchemaExponent = 400
	maxValueExponent  = 6000
)

var (
	schemaNumber = numberReader(false)
	valueNumber  = numberReader(true)
)

func numberReader(inValue bool) json.Options {
	return json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, into *any) error {
		if d.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		raw, err := d.ReadValue()
		if err != nil {
			return err
		}
		text := string(raw)
		digits, exponent := text, 0
		if e := strings.IndexAny(text, "eE"); e >= 0 {
			digits = text[:e]
			exponent, _ = strconv.Atoi(text[e+1:]) // Out of range gives the nearest int.
			if inValue {
				text = digits + "e" + strconv.Itoa(min(max(exponent, -maxValueExponent), maxValueExponent))
			}
		}
		if len(digits) > maxDigits {
			return fmt.Errorf("has more than %d digits, too many to check; use a string", maxDigits)
		}
		if !inValue && (exponent > maxSchemaExponent || exponent < -maxSchemaExponent) {
			return fmt.Errorf("must have an exponent within ±%d", maxSchemaExponent)
		}
		*into = stdjson.Number(text)
		return nil
	}))
}

// decode gives the tree that the library works on.
func decode(raw jsontext.Value, numbers json.Options) (value any, problem *Violation) {
	err := json.Unmarshal(raw, &value, numbers)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, newViolation(syntax.JSONPointer, fmt.Sprintf("is not valid JSON: %v", syntax.Err))
	}
	if number, ok := errors.AsType[*json.SemanticError](err); ok {
		return nil, newViolation(number.JSONPointer, fmt.Sprint(number.Err))
	}
	if err != nil {
		return nil, newViolation("", fmt.Sprintf("is not valid JSON: %v", err))
	}
	return value, nil
}

func typeName(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case string:
		return "string"
	case []any:
		return "array"
	case map[string]any:
		return "object"
	}
	return "number"
}

func fraction(n stdjson.Number) *big.Rat {
	exact, _ := new(big.Rat).SetString(string(n)) // decode has bounded it.
	return exact
}

func writtenAsInteger(n stdjson.Number) bool { return !strings.ContainsAny(string(n), ".eE") }

func isInteger(value any) bool {
	n, ok := value.(stdjson.Number)
	return ok && (writtenAsInteger(n) || fraction(n).IsInt())
}

// appendKey appends a text that two values share exactly if JSON Schema calls them equal.
func appendKey(key []byte, value any) []byte {
	switch value := value.(type) {
	case string:
		key = append(strconv.AppendInt(append(key, '"'), int64(len(value)), 10), ':')
		key = append(key, value...)
	case stdjson.Number:
		key = appendNumberKey(key, string(value))
	case []any:
		key = append(key, '[')
		for _, item := range value {
			key = appendKey(key, item)
		}
	case map[string]any:
		key = append(key, '{')
		for _, name := range slices.Sorted(maps.Keys(value)) {
			key = appendKey(appendKey(key, name), value[name])
		}
	default:
		key = fmt.Append(key, value)
	}
	return append(key, ';')
}

// appendNumberKey writes a number as its significant digits and a power of ten.
func appendNumberKey(key []byte, number string) []byte {
	unsigned, negative := strings.CutPrefix(strings.ToLower(number), "-")
	mantissa, power, scaled := strings.Cut(unsigned, "e")
	whole, decimals, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+decimals, "0")
	significant := strings.TrimRight(digits, "0")
	if significant == "" {
		return append(key, '0')
	}
	exponent := 0
	if scaled {
		exponent, _ = strconv.Atoi(power) // decode has bounded it.
	}
	if negative {
		key = append(key, '-')
	}
	key = append(append(key, significant...), 'e')
	return strconv.AppendInt(key, int64(exponent-len(decimals)+len(digits)-len(significant)), 10)
}
