// Package adapter turns JSON of one shape into another, by a field map or a jq
// program, so that a caller need not know a provider's dialect.
package adapter

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const maxErrorBytes = 300

// Transform is a compiled rule, safe for concurrent use. Nil changes nothing.
type Transform struct {
	fields fieldMap
	jq     *program
}

// Compile checks and prepares a rule. Nil gives nil. A fault at a known place in a jq program is a [*SyntaxError].
func Compile(rule *wire.Transform) (*Transform, error) {
	var t Transform
	var err error
	switch {
	case rule == nil:
		return nil, nil
	case rule.JQFile != "":
		err = errors.New("jq_file is read by the reach command, never by a hub; register the file with that, or send the program as jq")
	case len(rule.Fields) > 0 && rule.JQ != "":
		err = errors.New("a rule has either fields or jq; remove one")
	case len(rule.Fields) > 0:
		t.fields, err = compileFields(rule.Fields)
	case strings.TrimSpace(rule.JQ) != "":
		t.jq, err = compileProgram(rule.JQ)
	default:
		err = errors.New("the rule is empty; give it fields, jq or jq_file")
	}
	if err != nil {
		return nil, err
	}
	return &t, nil
}

// Apply returns the new shape of value, which it leaves untouched. Value must be
// valid JSON within the limits, or empty, which jq reads as null. The result keeps
// within them too. If ctx ends first, the error is ctx's.
func (t *Transform) Apply(ctx context.Context, value jsontext.Value, limits wire.Limits) (jsontext.Value, error) {
	switch {
	case t == nil:
		return value, nil
	case t.jq != nil:
		return t.jq.run(ctx, value, limits)
	}
	result, err := t.fields.apply(value)
	switch {
	case err != nil:
		return nil, err
	case limits.MessageBytes > 0 && len(result) > limits.MessageBytes:
		return nil, tooLarge(limits.MessageBytes)
	case t.fields.deepens() && wire.CheckDepth(result, limits.JSONDepth) != nil:
		return nil, tooDeep(limits.JSONDepth)
	}
	return result, nil
}

func tooLarge(limit int) error {
	return fmt.Errorf("the result is larger than %d bytes (limits.message_bytes)", limit)
}

func tooDeep(limit int) error {
	return fmt.Errorf("the result nests deeper than %d levels (limits.json_depth)", limit)
}

func clip(text string) string {
	if len(text) > maxErrorBytes {
		text = text[:maxErrorBytes] + "…"
	}
	return strings.ToValidUTF8(text, "")
}
