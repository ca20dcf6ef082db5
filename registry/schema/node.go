package schema

import (
	"cmp"
	"math"
	"math/big"
	"regexp"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// typeSet has a bit for each of JSON Schema's types.
type typeSet uint8

const (
	nullType typeSet = 1 << iota
	booleanType
	integerType
	fractionType
	stringType
	arrayType
	objectType
	anyType = objectType<<1 - 1
)

var typesByName = map[string]typeSet{
	"null": nullType, "boolean": booleanType, "integer": integerType, "number": integerType | fractionType,
	"string": stringType, "array": arrayType, "object": objectType,
}

// maxRequired is how many required properties a word has bits for.
const maxRequired = 64

// node is one part of a schema as the quick walk reads it. Nil accepts
// everything. The zero node accepts nothing, which leaves the value to the library.
type node struct {
	types typeSet
	// texts and literals are the enum, if there is one: strings by content, the rest as written.
	texts, literals map[string]bool
	allOf, anyOf    []*node
	// combines marks a node with allOf or anyOf. Its other keywords have then moved to a last part of allOf.
	combines bool

	properties map[string]property
	spellings  spellings
	required   uint64
	additional *node
	items      *node
	pattern    *regexp.Regexp
	bounds     []bound

	members, elements, characters span
}

type span struct{ least, most int }

func spanOf(least, most *int) span {
	return span{*cmp.Or(least, new(0)), *cmp.Or(most, new(math.MaxInt))}
}

func (s span) holds(n int) bool { return s.least <= n && n <= s.most }

// bound is a minimum (side 1) or a maximum (side -1). Rounding keeps order, so
// a float beyond near is a number beyond the bound.
type bound struct {
	near float64
	side int
	// exact is the bound as written, if a value may equal it.
	exact string
}

// nodes holds the parts translated so far, so that a schema may contain itself.
type nodes map[*jsonschema.Schema]*node

func (made nodes) of(s *jsonschema.Schema) *node {
	if s == nil || s.Bool != nil && *s.Bool {
		return nil
	}
	if n, ok := made[s]; ok {
		return n
	}
	n := &node{}
	made[s] = n
	if s.Bool != nil || needsLibrary(s) {
		return n
	}
	n.types = anyType
	if s.Types != nil && !s.Types.IsEmpty() {
		n.types = 0
		for _, name := range s.Types.ToStrings() {
			n.types |= typesByName[name]
		}
	}
	for _, values := range enumsOf(s) {
		n.setEnum(values)
	}
	if s.Ref != nil {
		n.allOf = append(n.allOf, made.of(s.Ref))
	}
	for _, part := range s.AllOf {
		n.allOf = append(n.allOf, made.of(part))
	}
	for _, part := range s.AnyOf {
		n.anyOf = append(n.anyOf, made.of(part))
	}
	made.setProperties(n, s)
	n.items = made.of(itemsOf(s))
	n.pattern, _ = s.Pattern.(*regexp.Regexp)
	n.addBound(s.Minimum, 1, true)
	n.addBound(s.ExclusiveMinimum, 1, false)
	n.addBound(s.Maximum, -1, true)
	n.addBound(s.ExclusiveMaximum, -1, false)
	n.members = spanOf(s.MinProperties, s.MaxProperties)
	n.elements = spanOf(s.MinItems, s.MaxItems)
	n.characters = spanOf(s.MinLength, s.MaxLength)
	if s.UniqueItems {
		n.elements.most = min(n.elements.most, 1)
	}
	if len(n.allOf)+len(n.anyOf) > 0 {
		n.combine()
	}
	return n
}

// combine moves n's own keywords into a part of their own.
func (n *node) combine() {
	own := *n
	own.allOf, own.anyOf = nil, nil
	*n = node{allOf: n.allOf, anyOf: n.anyOf, combines: true}
	if !own.isOpen() {
		n.allOf = append(n.allOf, &own)
	}
}

// isOpen reports whether n says nothing, as beside most references.
func (n *node) isOpen() bool {
	open := spanOf(nil, nil)
	return n.types == anyType && len(n.properties)+len(n.bounds) == 0 &&
		cmp.Or(n.additional, n.items) == nil && n.pattern == nil && n.members == open && n.elements == open && n.characters == open
}

// needsLibrary reports whether s has a keyword that a node cannot express.
func needsLibrary(s *jsonschema.Schema) bool {
	_, tuple := s.Items.([]*jsonschema.Schema)
	_, slowPattern := s.Pattern.(backtracking)
	return tuple || slowPattern || s.DynamicRef != nil || s.MultipleOf != nil ||
		s.Const != nil && s.Enum != nil || len(s.Required) > maxRequired ||
		cmp.Or(s.RecursiveRef, s.Not, s.If, s.PropertyNames, s.Contains, s.UnevaluatedProperties, s.UnevaluatedItems) != nil ||
		len(s.OneOf)+len(s.PrefixItems)+len(s.PatternProperties)+len(s.Dependencies)+len(s.DependentRequired)+len(s.DependentSchemas) > 0
}

func (n *node) setEnum(values []any) {
	n.types &^= arrayType | objectType
	n.texts, n.literals = map[string]bool{}, map[string]bool{}
	for _, value := range values {
		switch value := value.(type) {
		case string:
			n.texts[value] = true
		case []any, map[string]any:
		default:
			n.literals[literal(value)] = true
		}
	}
}

func (made nodes) setProperties(n *node, s *jsonschema.Schema) {
	switch additional := s.AdditionalProperties.(type) {
	case *jsonschema.Schema:
		n.additional = made.of(additional)
	case bool:
		if !additional {
			n.additional = &node{}
		}
	}
	n.properties = make(map[string]property, len(s.Properties))
	for name, part := range s.Properties {
		n.properties[name] = property{node: made.of(part)}
	}
	for i, name := range s.Required {
		p, declared := n.properties[name]
		if !declared {
			p.node = n.additional
		}
		p.bit |= 1 << i
		n.properties[name], n.required = p, n.required|p.bit
	}
	n.spellings = spellingsOf(n.properties)
}

func (n *node) addBound(limit *big.Rat, side int, inclusive bool) {
	if limit == nil {
		return
	}
	b := bound{side: side}
	b.near, _ = limit.Float64()
	if inclusive {
		b.exact = decimal(limit)
	}
	n.bounds = append(n.bounds, b)
}

func (n *node) withinBounds(number []byte) bool {
	// A longer one would be copied to the heap.
	if len(number) > 32 {
		return false
	}
	value, err := approximate(number)
	for _, b := range n.bounds {
		if cmp.Compare(value, b.near) != b.side && string(number) != b.exact {
			return false
		}
	}
	return err == nil
}

// approximate is ParseFloat, but quicker for the usual count or id.
func approximate(number []byte) (float64, error) {
	const exactDigits = 15
	var whole int64
	for _, c := range number {
		if c-'0' > 9 || len(number) > exactDigits {
			return strconv.ParseFloat(string(number), 64)
		}
		whole = 10*whole + int64(c-'0')
	}
	return float64(whole), nil
}
