package wire

import (
	"cmp"
	"maps"
	"net/url"
	"strings"
)

// HTTPBinding says which request an operation becomes. In the path and in
// query and header values, {name} stands for that member of the payload.
type HTTPBinding struct {
	Method  string            `json:"method,omitempty"`
	Path    string            `json:"path,omitempty"`
	Query   map[string]string `json:"query,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
	// Parameters take members out of the payload. The rest is the body, or with GET, HEAD and DELETE the query.
	Parameters []HTTPParameter `json:"parameters,omitempty"`
	// Body says how the body is written, whatever the method.
	Body *HTTPBody `json:"body,omitzero"`
	// Key says where the secret of the auth mode header goes for this operation.
	Key *HTTPKey `json:"key,omitzero"`
	// BinaryAnswer makes an answer that is neither JSON nor text a base64 string.
	BinaryAnswer bool `json:"binary_answer,omitzero"`
}

// LiftQuery moves a query that was written into the path, as in /find?q={q}, to
// Query. One that Query cannot hold stays where it is, for Check to refuse.
func (binding *HTTPBinding) LiftQuery() {
	if binding == nil {
		return
	}
	path, written, _ := strings.Cut(binding.Path, "?")
	values, err := url.ParseQuery(written)
	if err != nil || len(values) == 0 || strings.Contains(written, "#") {
		return
	}
	query := map[string]string{}
	maps.Copy(query, binding.Query)
	for name, list := range values {
		if _, taken := query[name]; taken || len(list) > 1 {
			return
		}
		query[name] = list[0]
	}
	binding.Path, binding.Query = path, query
}

// The places of a parameter.
const (
	InPath   = "path"
	InQuery  = "query"
	InHeader = "header"
	InCookie = "cookie"
)

// The styles in which a value is written: those of OpenAPI, and two more.
const (
	StyleSimple = "simple"
	StyleLabel  = "label"
	StyleMatrix = "matrix"
	StyleForm   = "form"
	StyleSpaces = "spaceDelimited"
	StylePipes  = "pipeDelimited"
	StyleTabs   = "tabDelimited"
	StyleDeep   = "deepObject"
	StyleJSON   = "json"
)

// The media types of a body that are not simply written out.
const (
	BodyNone      = "none"
	BodyJSON      = "application/json"
	BodyForm      = "application/x-www-form-urlencoded"
	BodyMultipart = "multipart/form-data"
)

// HTTPParameter is a member of the payload that travels outside the body.
type HTTPParameter struct {
	Name string `json:"name"`
	In   string `json:"in"`
	// From is the member, if it has another name.
	From     string `json:"from,omitempty"`
	Required bool   `json:"required,omitzero"`
	HTTPStyle
}

// Member is the name of the parameter in the payload.
func (p *HTTPParameter) Member() string { return cmp.Or(p.From, p.Name) }

// HTTPStyle says how a value becomes text, with OpenAPI's meanings and defaults.
type HTTPStyle struct {
	Style   string `json:"style,omitempty"`
	Explode *bool  `json:"explode,omitzero"`
	// AllowReserved leaves the characters of a URL unescaped, except those that would end the value.
	AllowReserved bool `json:"allow_reserved,omitzero"`
}

// HTTPBody describes a request's body.
type HTTPBody struct {
	// Type is a media type, or none. The default is JSON.
	Type string `json:"type,omitempty"`
	// From is the member that holds the whole body. By default it is all that no parameter takes.
	From string `json:"from,omitempty"`
	// Optional sends no body in place of one without members.
	Optional bool `json:"optional,omitzero"`
	// Raw sends text or a file as it is, even under a JSON or form type.
	Raw    bool                 `json:"raw,omitzero"`
	Fields map[string]HTTPField `json:"fields,omitempty"`
}

// HTTPField describes one field of a form.
type HTTPField struct {
	File bool `json:"file,omitzero"`
	// Type is the media type of the field's part.
	Type string `json:"type,omitempty"`
	HTTPStyle
}

// HTTPKey is the header, query parameter or cookie that carries an API key.
type HTTPKey struct {
	Name string `json:"name"`
	In   string `json:"in"`
}

// MediaType is a Content-Type in lower case, without its parameters.
func MediaType(contentType string) string {
	name, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(name))
}

// IsJSONType reports whether a Content-Type stands for one JSON value.
func IsJSONType(contentType string) bool {
	name := MediaType(contentType)
	return strings.HasSuffix(name, "/json") || strings.HasSuffix(name, "+json") || strings.HasPrefix(name, "application/x-amz-json")
}

// IsTextType reports whether a Content-Type stands for text, JSON included.
func IsTextType(contentType string) bool {
	name := MediaType(contentType)
	for _, syntax := range [...]string{"json", "yaml", "javascript", "graphql", "/jwt", "/sql", "/xml", "+xml"} {
		if strings.Contains(name, syntax) {
			return true
		}
	}
	return strings.HasPrefix(name, "text/") || name == BodyForm
}
