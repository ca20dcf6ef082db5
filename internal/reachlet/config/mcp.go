package config

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/agent-reach/reach/registry"
	"github.com/agent-reach/reach/transport/mcpclient"
	"github.com/agent-reach/reach/transport/wire"
)

// standardStreams stands for the address of a command, so that its definition is checked like any other.
const standardStreams = "http://stdio.invalid"

// variable matches ${NAME} and ${NAME:-default}.
var variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)(:-[^}]*)?\}`)

// mcpKeys are those of an entry that only an MCP server beside a reachlet has.
type mcpKeys struct {
	Env     map[string]scalar `json:"env,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	Headers map[string]scalar `json:"headers,omitempty"`
}

// transport is [wire.Transport], where a command may stand in place of the URL.
type transport struct {
	wire.Transport
	Args []scalar `json:"command,omitzero"`
}

// liftCommand reads `transport: {type: mcp, command: […]}`, and a command beside `transport: {type: mcp}`, as the command alone.
func (e *entry) liftCommand() error {
	t := e.Transport
	if t == nil || t.Args == nil && e.Args == nil {
		return nil
	}
	if t.Args != nil && e.Args != nil {
		return registry.Invalid("/command", "the transport has a command too; keep one of them")
	}
	if t.Args != nil {
		e.Args, t.Args = t.Args, nil
	}
	if t.Transport == (wire.Transport{Type: wire.TransportMCP}) || t.Transport == (wire.Transport{}) {
		e.Transport = nil
	}
	return nil
}

// scalar is text that may be written as a number or a boolean, as in `PORT: 8080`.
type scalar string

func (s *scalar) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	if kind := decoder.PeekKind(); kind != '0' && kind != 't' && kind != 'f' {
		return json.UnmarshalDecode(decoder, (*string)(s))
	}
	written, err := decoder.ReadValue()
	*s = scalar(written)
	return err
}

// Address says where the service is, for people.
func (s *Service) Address() string {
	if s.Process != nil {
		return "the command " + s.Process.Args[0]
	}
	address, _, _ := strings.Cut(s.Transport.BaseURL, "?") // A query may hold a key.
	return address
}

// readMCP gives s the command or the headers of an entry.
func (l *loader) readMCP(s *Service, e *entry) (err error) {
	switch {
	case e.Args == nil && (e.Env != nil || e.Cwd != ""):
		return registry.Invalid("/command", "env and cwd are for a command; add one, or remove them")
	case e.Headers != nil && (s.Transport == nil || s.Transport.Type != wire.TransportMCP):
		return registry.Invalid("/headers", "headers are for transport: {type: mcp, url: …}; others take auth")
	case e.Args != nil:
		return l.readCommand(s, e)
	case s.Transport.DescribesItself():
		if s.Transport.URL, err = expandAll("/transport/url", s.Transport.URL); err != nil {
			return err
		}
	}
	s.Headers, err = expandValues("/headers/", e.Headers)
	for name, value := range s.Headers {
		if !httpguts.ValidHeaderFieldName(name) || wire.ReservedHeader(name) || !httpguts.ValidHeaderFieldValue(value) {
			return registry.Invalid("/headers", "%.64q cannot be sent as a header; check its name, and that its value is one line", name)
		}
	}
	return err
}

func (l *loader) readCommand(s *Service, e *entry) error {
	switch {
	case len(e.Args) == 0 || e.Args[0] == "":
		return registry.Invalid("/command", "list the program and its arguments, such as [npx, -y, some-mcp-server]")
	case s.Transport != nil || e.LocalAuth != nil || e.CAFile != "":
		return registry.Invalid("/command", "a command is spoken to on its standard input; remove its address, auth and ca_file, and pass it secrets in env")
	}
	env, err := expandValues("/env/", e.Env)
	for name := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return registry.Invalid("/env", "%.64q cannot be the name of a variable", name)
		}
	}
	cwd, _ := expand(e.Cwd)
	s.Process = &mcpclient.Command{Env: env, Dir: cmp.Or(l.path(cwd), l.dir)}
	for _, written := range e.Args {
		argument, _ := expand(string(written)) // A variable that is not set may be meant for a shell.
		s.Process.Args = append(s.Process.Args, argument)
	}
	s.Transport = &wire.Transport{Type: wire.TransportMCP, BaseURL: standardStreams}
	return err
}

// expand puts in the reachlet's environment variables, and names one that is not set.
func expand(text string) (expanded, missing string) {
	expanded = variable.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		value, set := os.LookupEnv(parts[1])
		if !set && parts[2] == "" {
			missing = parts[1]
			return reference
		}
		return cmp.Or(value, strings.TrimPrefix(parts[2], ":-"))
	})
	return expanded, missing
}

func expandAll(pointer, text string) (string, error) {
	expanded, missing := expand(text)
	if missing != "" {
		return "", registry.Invalid(pointer, "the environment variable %s is not set; set it before the reachlet starts", missing)
	}
	return expanded, nil
}

func expandValues(pointer string, written map[string]scalar) (values map[string]string, err error) {
	values = map[string]string{}
	for name, value := range written {
		if values[name], err = expandAll(pointer+name, string(value)); err != nil {
			return nil, err
		}
	}
	return values, nil
}
