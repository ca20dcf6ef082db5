package load

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

const (
	idStart = `{"id":"`
	idBytes = 16
	head    = idStart + `0000000000000000","text":"`

	// MinDocumentBytes is the size of the smallest [Document].
	MinDocumentBytes = len(head) + len(`"}`)

	// DocumentSchema is the JSON Schema of every [Document]. It checks each member.
	DocumentSchema = `{"type":"object","required":["id","text"],"additionalProperties":false,"properties":{` +
		`"id":{"type":"string","minLength":16,"maxLength":16},"text":{"type":"string"},` +
		`"items":{"type":"array","items":{"type":"object","required":["sku","quantity","price"],"properties":{` +
		`"sku":{"type":"string"},"name":{"type":"string","maxLength":200},"quantity":{"type":"integer","minimum":1},"price":{"type":"number"},` +
		`"in_stock":{"type":"boolean"},"tags":{"type":"array","items":{"type":"string"}},` +
		`"origin":{"type":"object","properties":{"city":{"type":"string"},"depot":{"type":"integer"}}},"note":{"type":"string"}}}}}}`
)

// Source returns the next payload, which is valid until it is asked again.
type Source func() []byte

// Fixed gives every call the same payload.
func Fixed(payload []byte) func() Source {
	return func() Source { return func() []byte { return payload } }
}

// Numbered gives each call a [Document] or [Prose] with an id of its own, so that a reply to another call is noticed.
func Numbered(template []byte) func() Source {
	return func() Source {
		document, n := bytes.Clone(template), rand.Uint64()
		return func() []byte {
			n++
			var id [idBytes / 2]byte
			binary.BigEndian.PutUint64(id[:], n)
			hex.Encode(ID(document), id[:])
			return document
		}
	}
}

// Document returns an order as JSON of exactly size bytes, which must be at
// least [MinDocumentBytes]: an id, as many items as fit, and text for the rest.
func Document(size int) []byte {
	room := size - MinDocumentBytes
	var items []byte
	for n, before := 0, `,"items":[`; ; n, before = n+1, "," {
		next := before + item(n)
		if len(items)+len(next)+len("]") > room {
			break
		}
		items = append(items, next...)
	}
	if items != nil {
		items = append(items, ']')
	}
	return slices.Concat([]byte(head+text(room-len(items))+`"`), items, []byte("}"))
}

// Prose is a [Document] that is all text, as prompts are.
func Prose(size int) []byte { return []byte(head + text(size-MinDocumentBytes) + `"}`) }

// text is size bytes of a JSON string: paragraphs of sentences.
func text(size int) string {
	const sentence = "Leave the parcel with the neighbour if nobody answers. "
	sentences := strings.Repeat(sentence, 6)
	paragraph := sentences + `\n`
	return strings.Repeat(paragraph, size/len(paragraph)) + (sentences + " ")[:size%len(paragraph)]
}

func item(n int) string {
	cities := []string{"Rotterdam", "São Paulo", "深圳", "Chicago"}
	return fmt.Sprintf(`{"sku":"SKU-%06d","name":"Steel bracket, %d mm","quantity":%d,"price":%d.%02d,"in_stock":%t,"tags":["hardware","bulk"],`+
		`"origin":{"city":"%s","depot":%d},"note":"Packed in boxes of twelve.\nKeep dry, and stack no more than four high."}`,
		n*7919%1e6, 20+n%80, 1+n%12, 3+n*31%200, n*17%100, n%5 > 0, cities[n%len(cities)], n%40)
}

// ID returns the part of a [Document] that tells it from the others.
func ID(document []byte) []byte { return document[len(idStart):][:idBytes] }

// Echoed says how a reply differs from its call's payload, if it does.
func Echoed(payload, reply []byte) error {
	if !bytes.Equal(payload, reply) {
		return fmt.Errorf("sent %.80s, but got %.80s", payload, reply)
	}
	return nil
}
