package httptool

import (
	"fmt"
	"net/http"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/net/http/httpguts"
)

// CheckBinding says why an operation's http binding cannot work. Nil is the default binding.
func CheckBinding(binding *wire.HTTPBinding) error {
	if binding == nil {
		return nil
	}
	switch strings.ToUpper(binding.Method) {
	case "", http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
	default:
		return fmt.Errorf("http.method %.32q is not one of GET, HEAD, POST, PUT, PATCH, DELETE and OPTIONS", binding.Method)
	}
	if path := binding.Path; path != "" && (path[0] != '/' || strings.ContainsAny(path, "?#") || hasDotSegment(path)) {
		return fmt.Errorf("http.path %.128q must begin with / and hold no ?, # or dot segment; parameters go in http.query", path)
	}
	if !wellFormed(binding.Path) {
		return malformed("http.path")
	}
	for name, template := range binding.Query {
		if !wellFormed(template) {
			return malformed("http.query." + name)
		}
	}
	for name, template := range binding.Headers {
		if !httpguts.ValidHeaderFieldName(name) || wire.ReservedHeader(name) {
			return fmt.Errorf("http.headers cannot set %.64q: it is no header name, or one that the hub sets itself", name)
		}
		if !wellFormed(template) {
			return malformed("http.headers." + name)
		}
	}
	return nil
}

func malformed(key string) error {
	return fmt.Errorf("%s has a brace that is not part of a {name}", key)
}

// cutPlaceholder splits template around its first {name}. The name is empty if it has none.
func cutPlaceholder(template string) (literal, name, rest string) {
	literal, rest, _ = strings.Cut(template, "{")
	if name, rest, closed := strings.Cut(rest, "}"); closed && name != "" {
		return literal, name, rest
	}
	return template, "", ""
}

func wellFormed(template string) bool {
	for template != "" {
		var literal, name string
		if literal, name, template = cutPlaceholder(template); strings.ContainsAny(literal, "{}") || strings.Contains(name, "{") {
			return false
		}
	}
	return true
}

// hasDotSegment also looks inside what will be one escaped segment, because
// some servers unescape a path before they resolve it.
func hasDotSegment(path string) bool {
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if segment == "." || segment == ".." {
			return true
		}
	}
	return false
}
