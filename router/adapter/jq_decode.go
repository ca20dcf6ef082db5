package adapter

import (
	stdjson "encoding/json" // only for Number, the type in which gojq keeps a number as written
	"fmt"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// maxNumberBytes keeps one step of jq short: it cannot be stopped while it reads a number.
	maxNumberBytes = 10_000
	// maxExpected bounds the room that one large object wastes in the next.
	maxExpected = 64
)

// decode gives the tree that gojq works on. Value is valid JSON, or empty.
func decode(value jsontext.Value) (any, error) {
	if len(value) == 0 {
		return nil, nil
	}
	d := decoder{data: value, text: string(value)}
	tree := d.value(0)
	return tree, d.err
}

// decoder cuts names, strings and numbers from one copy of the data.
type decoder struct {
	data []byte
	text string
	at   int
	err  error
	// sizes holds the number of members of the latest object at each depth, which records repeat.
	sizes [8]int
}

func (d *decoder) value(depth int) any {
	switch d.next() {
	case '{':
		d.at++
		size := &d.sizes[depth%len(d.sizes)]
		members := make(map[string]any, min(*size, maxExpected))
		for d.more() {
			name := d.string()
			members[name] = d.value(depth + 1)
		}
		*size = len(members)
		return members
	case '[':
		d.at++
		items := []any{}
		for d.more() {
			items = append(items, d.value(depth+1))
		}
		return items
	case '"':
		return d.string()
	}
	switch token := d.token(); token {
	case "null":
		return nil
	case "true", "false":
		return token == "true"
	default:
		if len(token) > maxNumberBytes {
			d.err = fmt.Errorf("a number has more than %d digits, too many for jq; use a string", maxNumberBytes)
		}
		return stdjson.Number(token)
	}
}

// next returns the start of the next name or value, or a closing bracket. It is zero at the end.
func (d *decoder) next() byte {
	for ; d.at < len(d.data); d.at++ {
		if c := d.data[d.at]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
	return 0
}

// more reports whether the open object or array goes on, and closes it if not.
func (d *decoder) more() bool {
	if c := d.next(); c == '}' || c == ']' {
		d.at++
		return false
	}
	return d.err == nil
}

func (d *decoder) token() string {
	size := wire.ValueSize(d.data[d.at:])
	if size == 0 {
		d.err = io.ErrUnexpectedEOF
	}
	d.at += size
	return d.text[d.at-size : d.at]
}

func (d *decoder) string() string {
	quoted := d.token()
	if len(quoted) < len(`""`) || strings.IndexByte(quoted, '\\') >= 0 {
		return string(wire.Text(d.data[d.at-len(quoted) : d.at]))
	}
	return quoted[1 : len(quoted)-1]
}
