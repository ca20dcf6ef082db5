package wire

import "github.com/go-json-experiment/json/jsontext"

// Comparable returns a copy of payload in which white space, the order of
// members and the escaping of text make no difference. Numbers stay as written,
// since canonical JSON would round them. So does a payload that does not parse.
func Comparable(payload jsontext.Value) jsontext.Value {
	payload = payload.Clone()
	_ = payload.Format(jsontext.ReorderRawObjects(true), jsontext.AllowDuplicateNames(true)) // They were looked for on arrival.
	return payload
}
