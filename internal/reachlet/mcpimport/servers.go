// Package mcpimport turns the servers in an MCP client's settings into services of a reach.yaml.
package mcpimport

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/jsonc"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/agent-reach/reach/transport/wire"
)

// editorVariable matches the variables that editors fill in, and a reachlet spells otherwise.
var editorVariable = regexp.MustCompile(`\$\{(env:[^}]+|input:[^}]+|workspaceFolder|userHome)\}`)

// server is one entry of a client's settings, in any client's spelling.
type server struct {
	Command   string                    `json:"command"`
	Args      []jsontext.Value          `json:"args"`
	Env       map[string]jsontext.Value `json:"env"`
	EnvFile   string                    `json:"envFile"`
	Cwd       string                    `json:"cwd"`
	URL       string                    `json:"url"`
	ServerURL string                    `json:"serverUrl"`
	HTTPURL   string                    `json:"httpUrl"`
	Headers   map[string]jsontext.Value `json:"headers"`
	Disabled  bool                      `json:"disabled"`
}

// service is an entry of registry.services.
type service struct {
	Name      string            `yaml:"name"`
	Command   []string          `yaml:"command,omitempty,flow"`
	Env       map[string]string `yaml:"env,omitempty"`
	Cwd       string            `yaml:"cwd,omitempty"`
	Transport map[string]string `yaml:"transport,omitempty,flow"`
	Headers   map[string]string `yaml:"headers,omitempty"`
}

// Outcome says what an import did.
type Outcome struct {
	// Config is the whole new reach.yaml.
	Config []byte
	Added  []string
	// Notes say what was left out, or is left to do.
	Notes []string
}

type importer struct {
	Outcome
	// workspace is the folder that the client's settings belong to.
	workspace string
}

func (i *importer) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(i.Notes, note) {
		i.Notes = append(i.Notes, note)
	}
}

// Import adds the servers in settings, a file in the folder dir, to config, which may be empty.
func Import(settings []byte, dir string, config []byte) (Outcome, error) {
	servers, err := readServers(settings)
	if err != nil {
		return Outcome{}, err
	}
	file, err := openConfig(config)
	if err != nil {
		return Outcome{}, err
	}
	i := importer{workspace: dir}
	if base := filepath.Base(dir); base == ".vscode" || base == ".cursor" {
		i.workspace = filepath.Dir(dir)
	}
	for _, name := range slices.Sorted(maps.Keys(servers)) {
		s, err := i.convert(name, servers[name])
		if err == nil {
			err = file.add(s)
		}
		if err != nil {
			i.note("%q is left out: %v.", name, err)
		} else {
			i.Added = append(i.Added, s.Name)
		}
	}
	i.Config, err = file.text()
	return i.Outcome, err
}

func readServers(settings []byte) (map[string]jsontext.Value, error) {
	type servers = map[string]jsontext.Value
	var file struct {
		MCPServers servers `json:"mcpServers"`
		Servers    servers `json:"servers"`
		MCP        struct {
			Servers servers `json:"servers"`
		} `json:"mcp"`
	}
	text, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), settings)
	if err == nil {
		err = json.Unmarshal(jsonc.ToJSON(text), &file, jsontext.AllowDuplicateNames(true))
	}
	if err != nil {
		return nil, fmt.Errorf("the file is not an MCP client's settings in JSON: %w", err)
	}
	all := servers{}
	for _, some := range []servers{file.MCP.Servers, file.Servers, file.MCPServers} {
		maps.Copy(all, some)
	}
	if len(all) == 0 {
		return nil, errors.New("the file lists nothing under mcpServers or servers; give the file in which your MCP client keeps its servers")
	}
	return all, nil
}

func (i *importer) convert(name string, written jsontext.Value) (service, error) {
	var from server
	if err := json.Unmarshal(written, &from, jsontext.AllowDuplicateNames(true)); err != nil {
		return service{}, fmt.Errorf("its entry cannot be read: %w", err)
	}
	s := service{Name: strings.Trim(strings.Map(fitForService, name), "-")}
	switch url := cmp.Or(from.URL, from.ServerURL, from.HTTPURL); {
	case from.Disabled:
		return s, errors.New("it is disabled")
	case s.Name == "":
		return s, errors.New("it has no name")
	case from.Command != "":
		s.Command, s.Env, s.Cwd = []string{i.respell(from.Command)}, i.texts(from.Env), i.respell(from.Cwd)
		for _, argument := range from.Args {
			s.Command = append(s.Command, i.text(argument))
		}
	case strings.HasPrefix(url, "http") || strings.HasPrefix(url, "${"):
		s.Transport, s.Headers = map[string]string{"type": wire.TransportMCP, "url": i.respell(url)}, i.texts(from.Headers)
	default:
		return s, errors.New("it has neither a command nor an http or https url")
	}
	if from.EnvFile != "" {
		i.note("The envFile of %q is not read; list its variables under env.", name)
	}
	return s, nil
}

func fitForService(r rune) rune {
	if unicode.IsSpace(r) || !unicode.IsPrint(r) || strings.ContainsRune("@*/\uFFFD", r) {
		return '-'
	}
	return r
}

func (i *importer) texts(values map[string]jsontext.Value) map[string]string {
	texts := map[string]string{}
	for name, value := range values {
		if value.Kind() != 'n' {
			texts[name] = i.text(value)
		}
	}
	return texts
}

// text takes a number or a boolean as it is written.
func (i *importer) text(value jsontext.Value) string {
	if text, err := jsontext.AppendUnquote(nil, value); err == nil {
		return i.respell(string(text))
	}
	return string(value)
}

func (i *importer) respell(text string) string {
	return editorVariable.ReplaceAllStringFunc(text, func(reference string) string {
		switch kind, name, _ := strings.Cut(strings.Trim(reference, "${}"), ":"); kind {
		case "workspaceFolder":
			return i.workspace
		case "userHome":
			return "${HOME}"
		case "input":
			name = strings.ToUpper(strings.NewReplacer("-", "_", ".", "_", " ", "_").Replace(name))
			i.note("Set the environment variable %s for the reachlet, in place of %s.", name, reference)
			return "${" + name + "}"
		default:
			return "${" + name + "}"
		}
	})
}
