package mcpserver

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	headerRevision = "Mcp-Protocol-Version"
	headerSession  = "Mcp-Session-Id"
)

// mirror is an argument that a client of 2026-07-28 repeats in a header, for proxies to act on.
type mirror struct {
	header string
	path   []string
}

// checkHeaders refuses a request whose headers would tell a proxy something other than its body does.
func (r *request) checkHeaders() *fault {
	if r.header == nil {
		return nil
	}
	if mismatch := r.checkHeader("Mcp-Method", quote(r.method)); mismatch != nil {
		return mismatch
	}
	switch r.method {
	case "tools/call", "prompts/get":
		return r.checkHeader("Mcp-Name", member(r.params, "name"))
	case "resources/read":
		return r.checkHeader("Mcp-Name", member(r.params, "uri"))
	default:
		return nil
	}
}

func (r *request) checkMirrors(mirrors []mirror, arguments jsontext.Value) *fault {
	if r.header == nil || !r.stateless || r.view.Search {
		return nil
	}
	for _, m := range mirrors {
		value := arguments
		for _, name := range m.path {
			value = member(value, name)
		}
		if mismatch := r.checkHeader(m.header, value); mismatch != nil {
			return mismatch
		}
	}
	return nil
}

func (r *request) checkHeader(name string, want jsontext.Value) *fault {
	if sent := r.header.Values(name); want == nil && len(sent) == 0 || want != nil && len(sent) == 1 && says(sent[0], want) {
		return nil
	}
	return faultf(codeHeaderMismatch, "the header %s must be sent once, and only with the value that the body has", name)
}

func says(header string, value jsontext.Value) bool {
	if encoded, ok := strings.CutPrefix(header, "=?base64?"); ok && strings.HasSuffix(encoded, "?=") {
		decoded, err := base64.StdEncoding.DecodeString(strings.TrimSuffix(encoded, "?="))
		if err != nil {
			return false
		}
		header = string(decoded)
	}
	if value.Kind() == '0' {
		sent, err := strconv.ParseFloat(header, 64)
		want, _ := strconv.ParseFloat(string(value), 64) // Past the range it is infinite.
		return err == nil && sent == want
	}
	return header == text(asText(value))
}

// mirrorsIn finds the properties of an input schema that have x-mcp-header.
func mirrorsIn(schema jsontext.Value, path []string) (mirrors []mirror) {
	for name, property := range wire.Members(member(schema, "properties")) {
		path := append(slices.Clip(path), string(name))
		if header := text(member(property, "x-mcp-header")); header != "" {
			mirrors = append(mirrors, mirror{"Mcp-Param-" + header, path})
		}
		mirrors = append(mirrors, mirrorsIn(property, path)...)
	}
	return mirrors
}
