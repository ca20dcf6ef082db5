package httptool

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/agent-reach/reach/transport/wire"
)

// formGrowth is how many times the largest payload a form may be: escapes and repeated names add to it.
const formGrowth = 4

// file is bytes in a payload: a string of text, or an object with these members.
type file struct {
	Text        string `json:"text"`
	Base64      []byte `json:"base64"`
	Filename    string `json:"filename"`
	ContentType string `json:"content_type"`
}

func (f *file) content() []byte { return append(f.Base64, f.Text...) }

// typeWithin is the declared media type. Where that is a range or a list, the file's own comes first.
func (f *file) typeWithin(declared string) string {
	if declared != "" && oneType(declared) == declared {
		return declared
	}
	return cmp.Or(f.ContentType, oneType(declared), "application/octet-stream")
}

// oneType is the first of a list of media types, or empty if that is a range.
func oneType(declared string) string {
	if first, _, _ := strings.Cut(declared, ","); !strings.Contains(first, "*") {
		return first
	}
	return ""
}

func (a *arguments) file(member string, value jsontext.Value) *file {
	f := new(file)
	if value.Kind() != '{' {
		f.Text = textOf(value)
	} else if json.Unmarshal(value, f, json.RejectUnknownMembers(true)) != nil || !httpguts.ValidHeaderFieldValue(f.ContentType) {
		a.refuse(member, `a file is a string of text, or {"base64": padded base64, "filename": a name, "content_type": a media type}`)
	}
	return f
}

// rest is the payload without the members that have gone elsewhere.
func (a *arguments) rest() jsontext.Value {
	if len(a.used) == 0 {
		return a.payload
	}
	b := append(make([]byte, 0, len(a.payload)), '{')
	for name, value := range wire.Members(a.payload) {
		if !slices.Contains(a.used, string(name)) {
			b, _ = jsontext.AppendQuote(b, name) // The payload is valid JSON.
			b = append(append(append(b, ':'), value...), ',')
		}
	}
	return append(bytes.TrimSuffix(b, []byte{','}), '}')
}

// refuseRest keeps a member that has no place in the request from being lost in silence.
func (a *arguments) refuseRest() {
	for name := range wire.Members(a.rest()) {
		a.refuse(string(name), "the operation takes no %.64q; leave it out of the payload", name)
	}
}

func hasMembers(value jsontext.Value) bool {
	for range wire.Members(value) {
		return true
	}
	return false
}

// placeBody writes what the parameters have left as the body.
func (x *exchange) placeBody(a *arguments, body *wire.HTTPBody) {
	var value jsontext.Value
	switch {
	case body.Type == wire.BodyNone:
		a.refuseRest()
	case body.From != "":
		value = a.read()[body.From]
		a.used = append(a.used, body.From)
		a.refuseRest()
	default:
		if value = a.rest(); body.Optional && !hasMembers(value) {
			value = nil
		}
	}
	contentType := cmp.Or(body.Type, wire.BodyJSON)
	switch media := wire.MediaType(contentType); {
	case !body.Raw && len(value) > 0 && wire.IsJSONType(media):
		x.setBody(value, contentType)
	case len(value) == 0 || value.Kind() == 'n':
		if !x.request.IsGet() && !x.request.IsHead() && !x.request.IsDelete() {
			x.request.SetContentLength(0)
		}
	case body.Raw || media != wire.BodyForm && !strings.HasPrefix(media, "multipart/"):
		f := a.file(body.From, value)
		x.setBody(f.content(), f.typeWithin(contentType))
	case value.Kind() != '{':
		a.refuse(body.From, "the body is a form, so it must be an object with a member for each field")
	default:
		form := form{arguments: a, body: body, limit: formGrowth * x.tool.config.Limits.MessageBytes, given: map[string]bool{}}
		for name := range wire.Members(value) {
			form.given[string(name)] = true
		}
		if media == wire.BodyForm {
			x.setBody(form.encoded(value), contentType)
		} else {
			x.setBody(form.multipart(value, media))
		}
		if len(x.body) > form.limit {
			a.refusal = wire.Refuse(wire.TooLarge, "the payload makes a form of over %d bytes; send less", form.limit)
		}
	}
}
