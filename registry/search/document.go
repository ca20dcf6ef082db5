package search

import (
	"bytes"
	"math"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// fieldBytes is how much of one field is indexed.
	fieldBytes = 4096
	// saturation and lengthBias are BM25's k1 and b.
	saturation = 1.2
	lengthBias = 0.5
)

// field is one kind of text about a capability. Its usual length is fixed, not
// the catalog's average, so that a posting never changes and means the same in every region.
type field struct {
	text          string
	weight, usual float32
	isName        bool
}

func fields(definition *wire.Definition, operation *wire.Capability) []field {
	return []field{
		{operation.Name, 3, 2.5, true},
		{operation.SharedID, 1.5, 2.5, true},
		{operation.Description, 1.5, 10, false},
		{definition.Service, 1.5, 2, true},
		{definition.Description, 0.6, 10, false},
		{schemaText(operation.Schema), 0.5, 15, false},
		{schemaText(operation.OutputSchema), 0.3, 15, false},
	}
}

// impacts says how strongly each term describes a capability, from 1 to 255: BM25F without the term's rarity.
func (l *language) impacts(definition *wire.Definition, operation *wire.Capability, found func(term string, impact uint8)) {
	frequencies, counts := make(map[string]float32, 32), make(map[string]float32, 32)
	count := func(term string, share float32) { counts[term] += share }
	for _, f := range fields(definition, operation) {
		clear(counts)
		length := l.terms(cut(f.text, fieldBytes), f.isName, count)
		for term, n := range counts {
			frequencies[term] += f.weight * n / (1 - lengthBias + lengthBias*length/f.usual)
		}
	}
	for term, frequency := range frequencies {
		found(term, uint8(math.Ceil(float64(math.MaxUint8*frequency/(frequency+saturation)))))
	}
}

// schemaText gathers a schema's property names, titles, descriptions and enumerated strings, at any depth.
func schemaText(schema jsontext.Value) string {
	if len(schema) == 0 {
		return ""
	}
	var text strings.Builder
	decoder := jsontext.NewDecoder(bytes.NewBuffer(schema))
	// names holds the latest member name at each depth, and "" for arrays.
	names := []string{""}
	for text.Len() < fieldBytes {
		token, err := decoder.ReadToken()
		if err != nil {
			break
		}
		depth := decoder.StackDepth()
		if token.Kind() == '{' || token.Kind() == '[' {
			names = append(names[:depth], "")
		}
		if token.Kind() != '"' || depth == 0 {
			continue
		}
		wanted := names[depth] == "description" || names[depth] == "title" || names[depth-1] == "enum"
		if kind, read := decoder.StackIndex(depth); kind == '{' && read%2 == 1 {
			names[depth], wanted = token.String(), names[depth-1] == "properties"
		}
		if wanted {
			text.WriteString(token.String() + " ")
		}
	}
	return text.String()
}

// cut shortens text to at most size bytes of whole characters.
func cut(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size], "")
}
