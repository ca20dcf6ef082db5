package export

import (
	"bytes"
	"regexp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"

	"github.com/agent-reach/reach/transport/wire"
)

// A string goes without quotes only if no version of YAML could take it for anything else.
var (
	wordy   = regexp.MustCompile(`^[\pL/$][\pL\pN\pP $]*$`)
	keyword = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|true|false|null)$`)
)

func asYAML(definitions []*wire.Definition) ([]byte, error) {
	if len(definitions) == 0 {
		return nil, nil
	}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	for _, d := range definitions {
		encoded, err := json.Marshal(d, json.Deterministic(true))
		if err != nil {
			return nil, err
		}
		document, err := yamlNode(jsontext.NewDecoder(bytes.NewBuffer(encoded)))
		if err != nil {
			return nil, err
		}
		if err := encoder.Encode(document); err != nil {
			return nil, err
		}
	}
	err := encoder.Close()
	return out.Bytes(), err
}

// yamlNode goes token by token, which keeps key order and every digit.
func yamlNode(decoder *jsontext.Decoder) (*yaml.Node, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.SequenceNode}
	switch token.Kind() {
	case '{':
		node.Kind = yaml.MappingNode
	case '[':
	default:
		node.Kind, node.Value = yaml.ScalarNode, token.String()
		if token.Kind() == '"' && (!wordy.MatchString(node.Value) || keyword.MatchString(node.Value)) {
			node.Style = yaml.DoubleQuotedStyle
		}
		return node, nil
	}
	for decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
		child, err := yamlNode(decoder)
		if err != nil {
			return nil, err
		}
		node.Content = append(node.Content, child)
	}
	_, err = decoder.ReadToken()
	return node, err
}
