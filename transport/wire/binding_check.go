package wire

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
)

// Check says why an operation's http binding cannot work. Nil is the default binding.
func (binding *HTTPBinding) Check() error {
	if binding == nil {
		return nil
	}
	switch strings.ToUpper(binding.Method) {
	case "", http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete, http.MethodOptions:
	default:
		return fmt.Errorf("http.method %.32q is not one of GET, HEAD, POST, PUT, PATCH, DELETE and OPTIONS", binding.Method)
	}
	if path := binding.Path; path != "" && (path[0] != '/' || strings.ContainsAny(path, "?#") || HasDotSegment(path)) {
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
		if !settable(name) {
			return fmt.Errorf("http.headers cannot set %.64q: it is no header name, or one that the hub sets itself", name)
		}
		if !wellFormed(template) {
			return malformed("http.headers." + name)
		}
	}
	for i := range binding.Parameters {
		if err := checkParameter(&binding.Parameters[i], binding.Path); err != nil {
			return fmt.Errorf("http.parameters.%d: %w", i, err)
		}
	}
	if key := binding.Key; key != nil {
		if err := checkParameter(&HTTPParameter{Name: key.Name, In: key.In}, ""); err != nil {
			return fmt.Errorf("http.key: %w", err)
		}
	}
	return checkBody(binding.Body)
}

func settable(header string) bool {
	return httpguts.ValidHeaderFieldName(header) && !ReservedHeader(header)
}

func checkParameter(p *HTTPParameter, path string) error {
	switch {
	case p.Name == "" || !slices.Contains([]string{InPath, InQuery, InHeader, InCookie}, p.In):
		return errors.New("give a name, and an in of path, query, header or cookie")
	case p.In == InPath && !strings.Contains(path, "{"+p.Name+"}"):
		return fmt.Errorf("the path has no {%.64s}", p.Name)
	case p.In == InHeader && !settable(p.Name), p.In == InCookie && !httpguts.ValidHeaderFieldName(p.Name):
		return fmt.Errorf("%.64q is no %s name, or one that the hub sets itself", p.Name, p.In)
	}
	return checkStyle(p.Style)
}

func checkStyle(style string) error {
	switch style {
	case "", StyleSimple, StyleLabel, StyleMatrix, StyleForm,
		StyleSpaces, StylePipes, StyleTabs, StyleDeep, StyleJSON:
		return nil
	}
	return fmt.Errorf("the style %.32q is not one of simple, label, matrix, form, spaceDelimited, pipeDelimited, tabDelimited, deepObject and json", style)
}

func checkBody(body *HTTPBody) error {
	if body == nil {
		return nil
	}
	if err := checkMediaType(body.Type); err != nil && body.Type != BodyNone {
		return fmt.Errorf("http.body: %w", err)
	}
	for name, field := range body.Fields {
		if err := cmp.Or(checkMediaType(field.Type), checkStyle(field.Style)); err != nil {
			return fmt.Errorf("http.body.fields.%.64s: %w", name, err)
		}
	}
	return nil
}

func checkMediaType(name string) error {
	if name != "" && (!strings.Contains(name, "/") || !httpguts.ValidHeaderFieldValue(name)) {
		return fmt.Errorf("the type %.64q is no media type, such as text/csv", name)
	}
	return nil
}

func malformed(key string) error {
	return fmt.Errorf("%s has a brace that is not part of a {name}", key)
}

// CutPlaceholder splits template around its first {name}. The name is empty if it has none.
func CutPlaceholder(template string) (literal, name, rest string) {
	literal, rest, _ = strings.Cut(template, "{")
	if name, rest, closed := strings.Cut(rest, "}"); closed && name != "" {
		return literal, name, rest
	}
	return template, "", ""
}

func wellFormed(template string) bool {
	for template != "" {
		var literal, name string
		if literal, name, template = CutPlaceholder(template); strings.ContainsAny(literal, "{}") || strings.Contains(name, "{") {
			return false
		}
	}
	return true
}

// HasDotSegment also looks inside what will be one escaped segment, because
// some servers unescape a path before they resolve it.
func HasDotSegment(path string) bool {
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' }) {
		if segment == "." || segment == ".." {
			return true
		}
	}
	return false
}
