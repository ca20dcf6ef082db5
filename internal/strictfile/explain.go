package strictfile

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// explain rewords a decoding error for someone who sees the file, not the Go types.
func (d *Document) explain(err error) error {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return d.Errorf("", "%w", err)
	}
	pointer := semantic.JSONPointer
	at := func(subject jsontext.Pointer, cause error) error {
		if subject == "" {
			return d.Errorf(string(pointer), "%w", cause)
		}
		return d.Errorf(string(pointer), "%s: %w", dotted(subject), cause)
	}
	switch cause := semantic.Err; {
	case errors.Is(cause, json.ErrUnknownName):
		valid := slices.Sorted(maps.Keys(fieldsOf(semantic.GoType).named))
		return at(pointer.Parent(), unknownKey(pointer.LastToken(), valid))
	case cause == nil:
		return at(pointer, fmt.Errorf("expected %s, not %s", describeType(semantic.GoType), describeKind(semantic.JSONKind)))
	case len(semantic.JSONValue) > 0 && errors.Is(cause, strconv.ErrSyntax):
		return at(pointer, fmt.Errorf("expected %s, not %.40s", describeType(semantic.GoType), semantic.JSONValue))
	default:
		return at(pointer, cause)
	}
}

func unknownKey(key string, valid []string) error {
	key = fmt.Sprintf("%.80s", key)
	if len(valid) == 0 {
		return fmt.Errorf("unknown key %q; remove it", key)
	}
	// A key that contains the other, like timeout and drain_timeout, is a near miss too.
	distance := func(candidate string) int {
		a, b := strings.ToLower(key), strings.ToLower(candidate)
		edits := levenshtein.ComputeDistance(a, b)
		if min(len(a), len(b)) > 2 && (strings.Contains(a, b) || strings.Contains(b, a)) {
			return min(edits, 2)
		}
		return edits
	}
	nearest := slices.MinFunc(valid, func(a, b string) int { return distance(a) - distance(b) })
	if distance(nearest) <= max(2, len(key)/3) {
		return fmt.Errorf("unknown key %q; did you mean %q?", key, nearest)
	}
	return fmt.Errorf("unknown key %q; the nearest is %q (valid keys: %s)", key, nearest, strings.Join(valid, ", "))
}

// dotted turns /rules/0/match into rules[0].match.
func dotted(pointer jsontext.Pointer) string {
	var path strings.Builder
	for token := range pointer.Tokens() {
		if _, err := strconv.ParseUint(token, 10, 32); err == nil {
			path.WriteString("[" + token + "]")
		} else if strconv.CanBackquote(token) {
			path.WriteString("." + token)
		} else {
			path.WriteString("." + strconv.Quote(token))
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

func describeKind(kind jsontext.Kind) string {
	switch kind {
	case '"':
		return "text"
	case '0':
		return "a number"
	case 't', 'f':
		return "true or false"
	case '[':
		return "a list"
	case '{':
		return "keys and values"
	}
	return "this"
}
