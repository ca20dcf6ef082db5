package openapi

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strings"
)

// flatten returns a schema in modern keywords, with its $ref or its only allOf
// merged into it wherever that keeps the meaning.
func flatten(schema *node) (*node, error) {
	if err := checkIsSchema(schema); err != nil {
		return nil, err
	}
	s := modern(schema)
	for range maxHops {
		var inner *node
		if ref := s.get("$ref"); ref != nil {
			var err error
			if inner, err = resolve(ref); err != nil {
				return nil, err
			}
			s.set("$ref", nil)
		} else if all := s.get("allOf").elements(); len(all) == 1 {
			inner = all[0]
			s.set("allOf", nil)
		} else {
			return s, nil
		}
		merged := modern(inner)
		for keyword, value := range s.members() {
			if other := merged.get(keyword); other != nil && clash(keyword, other, value) {
				return s.set("allOf", array(append(s.get("allOf").elements(), inner)...)), nil
			}
			merged.set(keyword, value)
		}
		s = merged
	}
	return nil, endless(schema)
}

// clash reports whether two values of a keyword must both stay. Subschemas
// always must: their text does not show whether they mean the same.
func clash(keyword string, a, b *node) bool {
	role := roleOf(keyword)
	return role > constraint || role == constraint && canonical(a) != canonical(b)
}

// constraints returns what a flat schema itself demands, by keyword, written
// so that equal demands are equal text.
func constraints(s *node) map[string]string {
	demands := make(map[string]string)
	for keyword, value := range s.members() {
		if roleOf(keyword) != constraint {
			continue
		}
		demand := canonical(value)
		switch keyword {
		case "const":
			keyword, demand = "enum", "["+demand+"]"
		case "enum", "required":
			demand = "[" + canonicalSet(value) + "]"
		case "type":
			demand = canonicalSet(value)
		}
		if _, twice := demands[keyword]; twice {
			keyword, demands["enum"] = "const", "["+canonicalSet(s.get("enum"))+"]"
			demand = canonical(s.get("const"))
		}
		if !demandsNothing(keyword, demand) {
			demands[keyword] = demand
		}
	}
	return demands
}

func demandsNothing(keyword, demand string) bool {
	switch keyword {
	case "required":
		return demand == "[]"
	case "uniqueItems":
		return demand == "false"
	case "minLength", "minItems", "minProperties":
		return demand == "0"
	case "format": // These only tell code generators which type to use.
		return slices.Contains([]string{`"int32"`, `"int64"`, `"float"`, `"double"`}, demand)
	}
	return false
}

func canonicalSet(n *node) string {
	if !n.is('[') {
		return canonical(n)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(canonicalEach(n.items)))), ", ")
}

func canonicalEach(items []*node) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = canonical(item)
	}
	return texts
}

func canonical(n *node) string {
	switch {
	case n.is('{'):
		var members []string
		for name, value := range n.members() {
			members = append(members, fmt.Sprintf("%q: %s", name, canonical(value)))
		}
		slices.Sort(members)
		return "{" + strings.Join(members, ", ") + "}"
	case n.is('['):
		return "[" + strings.Join(canonicalEach(n.items), ", ") + "]"
	case n.is('"'):
		return string(text(n.string()).raw)
	case n.is('0'):
		return canonicalNumber(string(n.raw))
	}
	return string(n.json())
}

// canonicalNumber gives 10, 10.0 and 1e1 one spelling, and rounds nothing.
// A number too long to be worth expanding stays as it was written.
func canonicalNumber(number string) string {
	_, exponent, _ := strings.Cut(strings.ToLower(number), "e")
	if len(number) > 400 || len(strings.TrimLeft(exponent, "+-0")) > 3 {
		return number
	}
	exact, ok := new(big.Rat).SetString(number)
	if !ok {
		return number
	}
	places, _ := exact.FloatPrec()
	return exact.FloatString(places)
}

// inFixedOrder sorts alternatives by what each demands at its top, since their order means nothing.
func inFixedOrder(schemas []*node, within *budget) ([]*node, error) {
	keys := make(map[*node]string, len(schemas))
	for _, schema := range schemas {
		s, err := flatten(schema)
		if err != nil {
			return nil, err
		}
		parts := map[string]*node{"": s.get("items")}
		for name, property := range s.get("properties").members() {
			parts["."+name] = property
		}
		outline := make(map[string]map[string]string, len(parts))
		for name, part := range parts {
			if part, err = flatten(part); err != nil {
				return nil, err
			}
			outline[name] = constraints(part)
			if err := within.spend(schemaCost+len(outline[name]["enum"]), s); err != nil {
				return nil, err
			}
		}
		keys[schema] = fmt.Sprint(constraints(s), outline) // Maps print in order of key.
	}
	return slices.SortedStableFunc(slices.Values(schemas), func(a, b *node) int { return cmp.Compare(keys[a], keys[b]) }), nil
}
