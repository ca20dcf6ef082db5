// Package derive writes the JSON Schema of a Go type, by the rules with which
// the SDK encodes it. Those are encoding/json/v2's, which differ from what
// schema libraries assume: a nil slice is [], and any member may be absent or null.
//
// Where a type does not show its JSON, as with a MarshalJSON method, the schema allows anything.
package derive

import (
	"encoding"
	stdjson "encoding/json" // for its Number type only
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Input describes the JSON that decodes into t. It is nil if that is anything.
func Input(t reflect.Type) (jsontext.Value, error) {
	d := &deriver{
		decoding: true,
		ownJSON:  []reflect.Type{reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[json.UnmarshalerFrom]()},
		ownText:  []reflect.Type{reflect.TypeFor[encoding.TextUnmarshaler]()},
	}
	return d.document(t)
}

// Output describes the JSON that t encodes as. It is nil if that is anything.
func Output(t reflect.Type) (jsontext.Value, error) {
	d := &deriver{
		ownJSON: []reflect.Type{reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.MarshalerTo]()},
		ownText: []reflect.Type{reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextAppender]()},
	}
	return d.document(t)
}

type deriver struct {
	decoding bool
	// ownJSON and ownText are the interfaces by which a type chooses its own form.
	ownJSON, ownText []reflect.Type
	// open are the types being described, and recursive those that were met inside themselves.
	open, recursive []reflect.Type
	definitions     map[string]schema
}

func (d *deriver) document(t reflect.Type) (jsontext.Value, error) {
	d.definitions = map[string]schema{}
	s, nullable := d.value(t)
	if s.Ref != "" {
		s = d.definitions[s.Ref[len(definitionsPath):]]
	}
	if len(s.Type) == 0 {
		return nil, nil
	}
	// Model APIs take only a plain object as arguments, so such a payload cannot be null.
	if nullable && (!d.decoding || s.Type[0] != "object") {
		s = s.orNull()
	}
	s.Definitions = d.definitions
	// The same bytes each time, so that registering again changes nothing.
	return json.Marshal(s, json.Deterministic(true))
}

// value describes t apart from null, and says whether null can stand for it too.
func (d *deriver) value(t reflect.Type) (s schema, nullable bool) {
	nullable = d.decoding || t.Kind() == reflect.Pointer
	if t.Name() != "" && slices.Contains(d.open, t) && !slices.Contains(d.recursive, t) {
		d.recursive = append(d.recursive, t)
	}
	if i := slices.Index(d.recursive, t); i >= 0 {
		return schema{Ref: definitionsPath + definitionName(i)}, nullable
	}
	d.open = append(d.open, t)
	s = d.shape(t)
	d.open = d.open[:len(d.open)-1]
	if i := slices.Index(d.recursive, t); i >= 0 {
		d.definitions[definitionName(i)], s = s, schema{Ref: definitionsPath + definitionName(i)}
	}
	return s, nullable
}

// definitionName avoids Go's names, which repeat across packages and may hold slashes.
func definitionName(i int) string { return "type" + strconv.Itoa(i+1) }

// element is the whole schema of a value inside another.
func (d *deriver) element(t reflect.Type) *schema {
	s, nullable := d.value(t)
	if nullable {
		s = s.orNull()
	}
	return &s
}

func (d *deriver) shape(t reflect.Type) schema {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return schema{Type: types{"string"}, Format: "date-time"}
	case t == reflect.TypeFor[stdjson.Number]() && d.decoding:
		return schema{Type: types{"number", "string"}}
	case t == reflect.TypeFor[stdjson.Number]():
		return schema{Type: types{"number"}}
	case slices.ContainsFunc(d.ownJSON, reflect.PointerTo(t).Implements):
		return schema{}
	case slices.ContainsFunc(d.ownText, reflect.PointerTo(t).Implements):
		return schema{Type: types{"string"}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		s, _ := d.value(t.Elem())
		return s
	case reflect.Slice, reflect.Array:
		if t.Elem() == reflect.TypeFor[byte]() {
			return schema{Type: types{"string"}, ContentEncoding: "base64"}
		}
		return schema{Type: types{"array"}, Items: d.element(t.Elem())}
	case reflect.Map:
		return schema{Type: types{"object"}, AdditionalProperties: d.element(t.Elem())}
	case reflect.Struct:
		return d.object(t)
	default:
		return scalar(t)
	}
}

func (d *deriver) object(t reflect.Type) schema {
	object := schema{Type: types{"object"}}
	for _, f := range fieldsOf(t) {
		s, nullable := d.value(f.Type)
		if f.has("string") || f.has("format") {
			s = reformatted(s, f)
		}
		required := !f.optional
		if d.decoding {
			required = f.Tag.Get("reach") == "required"
			nullable = !required || f.Type.Kind() == reflect.Pointer
		}
		if nullable {
			s = s.orNull()
		}
		if required {
			object.Required = append(object.Required, f.name)
		}
		s.Description = f.Tag.Get("description")
		object.Properties = append(object.Properties, property{f.name, s})
	}
	return object
}

// reformatted describes a field whose tag changes the form of its type.
func reformatted(s schema, f field) schema {
	if slices.Equal(s.Type, types{"integer"}) && !f.has("format") {
		return schema{Type: types{"string"}}
	}
	return schema{}
}

func scalar(t reflect.Type) schema {
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		return schema{Type: types{"boolean"}}
	case t.Kind() == reflect.String:
		return schema{Type: types{"string"}}
	case zero.CanInt():
		return schema{Type: types{"integer"}}
	case zero.CanUint():
		return schema{Type: types{"integer"}, Minimum: new(0)}
	case zero.CanFloat():
		return schema{Type: types{"number"}}
	default:
		return schema{}
	}
}
