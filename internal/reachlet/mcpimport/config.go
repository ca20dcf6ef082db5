package mcpimport

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/agent-reach/reach/internal/strictfile"
)

// configFile is a reach.yaml as a tree, which keeps its order and comments.
type configFile struct {
	document yaml.Node
	services *yaml.Node
	// preamble is the text of a file that has only comments.
	preamble []byte
	isJSON   bool
}

func openConfig(text []byte) (*configFile, error) {
	text = bytes.ReplaceAll(bytes.TrimPrefix(text, []byte("\uFEFF")), []byte("\r\n"), []byte("\n"))
	f := &configFile{isJSON: jsontext.Value(text).IsValid()}
	if err := yaml.Unmarshal(text, &f.document); err != nil {
		return nil, fmt.Errorf("the configuration cannot be read: %w", err)
	}
	if len(f.document.Content) == 0 {
		f.document = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
		if text = bytes.TrimSpace(text); len(text) > 0 {
			f.preamble = append(text, '\n')
		}
	} else if _, err := strictfile.Single("the configuration", text); err != nil {
		return nil, err
	}
	if f.services = member(member(f.document.Content[0], "registry", yaml.MappingNode), "services", yaml.SequenceNode); f.services == nil {
		return nil, errors.New("the configuration's registry.services is not a plain list; see `reachlet validate`")
	}
	return f, nil
}

// member returns the value of a key, which it adds if need be, or nil if that is of another kind.
func member(mapping *yaml.Node, key string, kind yaml.Kind) *yaml.Node {
	if mapping == nil || mapping.Kind != yaml.MappingNode {
		return nil
	}
	value := find(mapping, key)
	if value == nil {
		value = &yaml.Node{Kind: kind}
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	}
	if value.Tag == "!!null" {
		value.Kind, value.Tag, value.Value = kind, "", ""
	}
	if value.Kind != kind {
		return nil
	}
	if len(value.Content) == 0 {
		value.Style = 0
	}
	return value
}

func find(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

func (f *configFile) add(s service) error {
	for _, entry := range f.services.Content {
		if slices.ContainsFunc([]string{"name", "service", "agent_id"}, func(key string) bool {
			name := find(entry, key)
			return name != nil && strings.EqualFold(name.Value, s.Name)
		}) {
			return fmt.Errorf("there is a service %s already", s.Name)
		}
	}
	entry := new(yaml.Node)
	f.services.Content = append(f.services.Content, entry)
	return entry.Encode(s)
}

func (f *configFile) text() ([]byte, error) {
	text := bytes.NewBuffer(f.preamble)
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&f.document), encoder.Close()); err != nil || !f.isJSON {
		return text.Bytes(), err
	}
	var value jsontext.Value
	if err := strictfile.Decode("the configuration", text.Bytes(), &value); err != nil {
		return nil, err
	}
	indented, err := json.Marshal(value, jsontext.WithIndent("  "))
	return append(indented, '\n'), err
}
