package derive

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
)

// field is a struct's field that is a member of its JSON.
type field struct {
	reflect.StructField
	name    string
	options []string
	// named is set if the tag gives the name, and optional if encoding may leave the member out.
	named, optional bool
	// depth counts the structs that it is embedded through.
	depth int
}

func (f field) has(option string) bool {
	return slices.ContainsFunc(f.options, func(o string) bool { return o == option || strings.HasPrefix(o, option+":") })
}

// fieldsOf lists the members of a struct, less those that another of their name hides.
func fieldsOf(t reflect.Type) (visible []field) {
	all := collect([]reflect.Type{t}, false)
	for i, f := range all {
		hides := func(other field) bool {
			return other.name == f.name && (other.depth < f.depth || other.depth == f.depth && (other.named || !f.named))
		}
		if !slices.ContainsFunc(all[:i], hides) && !slices.ContainsFunc(all[i+1:], hides) {
			visible = append(visible, f)
		}
	}
	return visible
}

// collect lists the fields of the last struct in path, which each of the others embeds.
func collect(path []reflect.Type, behindPointer bool) (fields []field) {
	for declared := range path[len(path)-1].Fields() {
		tag := declared.Tag.Get("json")
		if tag == "-" || !declared.IsExported() && !declared.Anonymous {
			continue
		}
		parts := strings.Split(tag, ",")
		f := field{StructField: declared, name: cmp.Or(parts[0], declared.Name), named: parts[0] != "", options: parts[1:], depth: len(path)}
		if f.has("embed") || f.Anonymous && !f.named {
			inner, pointer := f.Type, f.Type.Kind() == reflect.Pointer
			if pointer {
				inner = inner.Elem()
			}
			// An embedded map takes the other members, which a schema allows anyway.
			if inner.Kind() == reflect.Struct && !slices.Contains(path, inner) {
				fields = append(fields, collect(append(path, inner), behindPointer || pointer)...)
			}
			continue
		}
		f.optional = behindPointer || f.has("omitempty") || f.has("omitzero")
		fields = append(fields, f)
	}
	return fields
}
