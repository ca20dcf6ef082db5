package strictfile

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

func (c *converter) scalar(node *yaml.Node, target reflect.Type) error {
	tag, plain := node.ShortTag(), node.Style == 0
	literal := ""
	switch {
	case tag == "!!null":
		literal = "null"
	case wantsText(target):
	case tag == "!!bool" || (plain && target != nil && target.Kind() == reflect.Bool):
		literal = boolLiteral(node.Value)
	case tag == "!!int" || tag == "!!float":
		if literal = numberLiteral(node.Value); literal == "" && target != nil {
			return errorAt(c.name, node.Line, "%s is not a number that JSON can hold; if it is text, put it in quotes", node.Value)
		}
	case plain && jsonNumber.MatchString(node.Value):
		literal = node.Value // beyond float64, which the YAML library takes for text
	}
	if literal == "" {
		return c.quote(node.Value, node.Line)
	}
	c.out = append(c.out, literal...)
	return nil
}

// boolLiteral also knows the words of YAML 1.1, which count only where a bool is wanted.
func boolLiteral(text string) string {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return "true"
	case "false", "no", "off":
		return "false"
	}
	return ""
}

var (
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	yamlNumber = regexp.MustCompile(`^(?:\+|(-))?0*(\d*)(?:(\.\d+)|\.)?([eE][-+]?\d+)?$`)
)

// numberLiteral respells a YAML number as JSON without rounding it, or returns "".
// As in YAML 1.2, a leading zero does not mean octal.
func numberLiteral(text string) string {
	text = strings.ReplaceAll(text, "_", "")
	if parts := yamlNumber.FindStringSubmatch(text); parts != nil && strings.ContainsAny(text, "0123456789") {
		return parts[1] + cmp.Or(parts[2], "0") + parts[3] + parts[4]
	}
	if n, err := strconv.ParseInt(text, 0, 64); err == nil {
		return strconv.FormatInt(n, 10)
	}
	if n, err := strconv.ParseUint(text, 0, 64); err == nil {
		return strconv.FormatUint(n, 10)
	}
	return ""
}

func unmarshalDuration(decoder *jsontext.Decoder, d *time.Duration) error {
	token, err := decoder.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	const expected = "expected a duration such as 500ms, 30s, 1h30m or 7d"
	if token.Kind() != '"' {
		return errors.New(expected)
	}
	text := token.String()
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			*d = time.Duration(n) * 24 * time.Hour
			return nil
		}
	}
	if *d, err = time.ParseDuration(text); err != nil {
		return fmt.Errorf("%s, not %.40q", expected, text)
	}
	return nil
}
