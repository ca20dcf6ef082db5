package strictfile

import (
	"cmp"
	"encoding"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// fieldSet is the keys that a struct accepts.
type fieldSet struct {
	named map[string]reflect.Type
	// rest is the type of other keys' values, if an embedded map collects them.
	rest reflect.Type
}

func fieldsOf(t reflect.Type) fieldSet {
	set := fieldSet{named: map[string]reflect.Type{}}
	if t = deref(t); t == nil || t.Kind() != reflect.Struct {
		return set
	}
	own := map[string]reflect.Type{}
	for field := range t.Fields() {
		tag := field.Tag.Get("json")
		parts := strings.Split(tag, ",")
		name, options := strings.Trim(parts[0], "'"), parts[1:]
		switch inner := deref(field.Type); {
		case tag == "-" || (!field.IsExported() && !field.Anonymous):
		case !slices.Contains(options, "embed") && (name != "" || !field.Anonymous):
			own[cmp.Or(name, field.Name)] = field.Type
		case inner.Kind() == reflect.Map:
			set.rest = inner.Elem()
		case inner != t:
			embedded := fieldsOf(inner)
			maps.Copy(set.named, embedded.named)
			set.rest = cmp.Or(set.rest, embedded.rest)
		}
	}
	maps.Copy(set.named, own)
	return set
}

func deref(t reflect.Type) reflect.Type {
	for t != nil && t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// wantsText reports whether t is decoded from a JSON string and nothing else.
func wantsText(t reflect.Type) bool {
	if t == nil {
		return false
	}
	pointer := reflect.PointerTo(t)
	if pointer.Implements(reflect.TypeFor[json.Unmarshaler]()) || pointer.Implements(reflect.TypeFor[json.UnmarshalerFrom]()) {
		return false
	}
	return t.Kind() == reflect.String || t == reflect.TypeFor[time.Duration]() ||
		pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

// describeType says in a user's words what t is written as.
func describeType(t reflect.Type) string {
	switch t = deref(t); {
	case t == nil:
		return "something else"
	case wantsText(t):
		return "text"
	case t.Kind() == reflect.Bool:
		return "true or false"
	case t.Kind() >= reflect.Int && t.Kind() <= reflect.Int64:
		return "a whole number"
	case t.Kind() >= reflect.Uint && t.Kind() <= reflect.Uint64:
		return "a whole number from 0"
	case t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64:
		return "a number"
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		return "a list"
	}
	return "keys and values"
}
