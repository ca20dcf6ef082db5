package strictfile

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// yamlSource is a YAML document.
type yamlSource struct {
	name string
	root *yaml.Node
	// budget is what the whole file may expand to.
	budget int
}

func yamlDocuments(name string, text []byte) ([]*Document, error) {
	var docs []*Document
	budget := baseBudget + budgetPerByte*len(text)
	// One converter checks all documents, so that they share the budget.
	check := &converter{name: name, budget: budget}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, yamlSyntaxError(name, text, err)
		}
		if len(doc.Content) == 0 || doc.Content[0].ShortTag() == "!!null" {
			continue
		}
		check.out = check.out[:0]
		if err := check.value(doc.Content[0], nil, 0); err != nil {
			return nil, err
		}
		docs = append(docs, &Document{name: name, source: yamlSource{name: name, root: doc.Content[0], budget: budget}})
	}
}

var (
	// The YAML library gives the line of a syntax error only inside its message.
	yamlMessage = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	tabIndent   = regexp.MustCompile(`(?m)^ *\t+ *[^\s#]`)
)

func yamlSyntaxError(name string, text []byte, err error) error {
	parts := yamlMessage.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // absent: 0
	if tab := tabIndent.FindIndex(text); tab != nil {
		return errorAt(name, line, "invalid YAML: %s; line %d is indented with a tab, but YAML needs spaces", parts[2], 1+newlines(text[:tab[0]]))
	}
	return errorAt(name, line, "invalid YAML: %s", parts[2])
}

func (s yamlSource) json(target reflect.Type) ([]byte, error) {
	c := &converter{name: s.name, budget: s.budget}
	err := c.value(s.root, target, 0)
	return c.out, err
}

func (s yamlSource) find(path []string) (line int, found bool) {
	c := &converter{name: s.name, budget: s.budget}
	node, line := s.root, s.root.Line
	for _, step := range path {
		switch node = resolve(node); node.Kind {
		case yaml.MappingNode:
			members, _ := c.members(node, 0) // checked when the file was read
			i := slices.IndexFunc(members, func(m member) bool { return m.key == step })
			if i < 0 {
				return line, false
			}
			node, line = members[i].value, members[i].line
		case yaml.SequenceNode:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(node.Content) {
				return line, false
			}
			node, line = node.Content[i], node.Content[i].Line
		default:
			return line, false
		}
	}
	return line, true
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
