package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// field is a part of a call that a condition can read.
type field uint8

const (
	// These name the caller and the operation.
	fieldService field = iota
	fieldOperation
	fieldFrom
	fieldCapability
	fieldNamespace
	// These are fixed for one candidate.
	fieldVersion
	fieldRegion
	// These differ from call to call.
	fieldIntent
	fieldTraceID
	fieldTimeout
	fieldRisk
	fieldHint
	fieldPayload
)

func (f field) isSubject() bool { return f <= fieldNamespace }
func (f field) varies() bool    { return f >= fieldIntent }

// fieldNames is indexed by field.
var fieldNames = []string{
	"service", "operation", "policy_hint.from", "capability", "namespace", "version", "region",
	"policy_hint.intent", "policy_hint.trace_id", "timeout_ms", "risk", "policy_hint.NAME", "payload.NAME",
}

// parseField returns a field, and the path inside a hint or the payload.
func parseField(name string) (field, []string, error) {
	for _, spelling := range []string{name, "policy_hint." + name} {
		if i := slices.Index(fieldNames[:fieldHint], spelling); i >= 0 {
			return field(i), nil, nil
		}
	}
	// items[0] is another way to write items.0.
	path := strings.Split(strings.NewReplacer("[", ".", "]", "").Replace(name), ".")
	root, path := path[0], path[1:]
	switch {
	case root != "payload" && root != "policy_hint":
		return 0, nil, unknownField(name)
	case len(path) == 0 || slices.Contains(path, "") || strings.Contains(name, "*"):
		return 0, nil, fmt.Errorf("%.80q names no single member; write %s.NAME, with dots for what is inside it", name, root)
	case root == "payload":
		return fieldPayload, path, nil
	}
	for _, own := range []string{"from", "intent", "trace_id"} {
		// A free hint of such a name would be whatever the caller says.
		if strings.EqualFold(path[0], own) {
			return 0, nil, fmt.Errorf("unknown field %.80q; did you mean %q?", name, "policy_hint."+own)
		}
	}
	return fieldHint, path, nil
}

func unknownField(name string) error {
	name = fmt.Sprintf("%.80s", name)
	candidates := slices.Concat(fieldNames[:fieldHint], []string{"from", "intent"})
	if root, rest, dotted := strings.Cut(name, "."); dotted {
		candidates = append(candidates, "payload."+rest, "policy_hint."+rest)
		if slices.Contains(candidates, root) {
			return fmt.Errorf("unknown field %q; did you mean %q, or an operator: == != < <= > >= in prefix?", name, root)
		}
	}
	return fmt.Errorf("unknown field %q; did you mean %q? The fields are %s", name, Nearest(name, candidates), strings.Join(fieldNames, ", "))
}

// Nearest returns the candidate that is spelled most like word. There must be one.
func Nearest(word string, candidates []string) string {
	word = strings.ToLower(fmt.Sprintf("%.80s", word))
	distance := func(candidate string) int {
		if len(word) > 1 && strings.HasPrefix(candidate, word) {
			return 1
		}
		return levenshtein.ComputeDistance(word, candidate)
	}
	return slices.MinFunc(candidates, func(a, b string) int { return distance(a) - distance(b) })
}

// text returns a field that is one string.
func (r *Request) text(f field) string {
	switch f {
	case fieldService:
		return r.Service
	case fieldOperation:
		return r.Operation
	case fieldFrom:
		return r.Caller.Name
	case fieldCapability:
		return r.Capability
	case fieldNamespace:
		return r.Namespace
	case fieldVersion:
		return r.Version
	case fieldRegion:
		return r.Region
	case fieldIntent:
		return r.Intent
	default:
		return r.TraceID
	}
}
