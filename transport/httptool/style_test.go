package httptool_test

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/agent-reach/reach/transport/wire"
)

const invalid = "invalid_payload/no/0"

func TestParameterStyles(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "%q", r.RequestURI[1:]+r.Header.Get("V")+r.Header.Get("Cookie"))
	})
	payloads := [3]string{`{"v":"a b"}`, `{"v":["a,",2]}`, `{"v":{"x":1,"y":"b"}}`}
	for _, c := range []struct {
		in, style string
		explode   bool
		want      [3]string
	}{
		{"path", "simple", false, [3]string{"a%20b", "a%2C,2", "x,1,y,b"}},
		{"path", "simple", true, [3]string{"a%20b", "a%2C,2", "x=1,y=b"}},
		{"path", "label", false, [3]string{".a%20b", ".a%2C,2", ".x,1,y,b"}},
		{"path", "label", true, [3]string{".a%20b", ".a%2C.2", ".x=1.y=b"}},
		{"path", "matrix", false, [3]string{";v=a%20b", ";v=a%2C,2", ";v=x,1,y,b"}},
		{"path", "matrix", true, [3]string{";v=a%20b", ";v=a%2C;v=2", ";x=1;y=b"}},
		{"query", "form", false, [3]string{"?v=a%20b", "?v=a%2C,2", "?v=x,1,y,b"}},
		{"query", "form", true, [3]string{"?v=a%20b", "?v=a%2C&v=2", "?x=1&y=b"}},
		{"query", "spaceDelimited", false, [3]string{"?v=a%20b", "?v=a%2C%202", "?v=x%201%20y%20b"}},
		{"query", "pipeDelimited", false, [3]string{"?v=a%20b", "?v=a%2C%7C2", "?v=x%7C1%7Cy%7Cb"}},
		{"query", "deepObject", true, [3]string{"?v=a%20b", "?v%5B0%5D=a%2C&v%5B1%5D=2", "?v%5Bx%5D=1&v%5By%5D=b"}},
		{"header", "simple", true, [3]string{"a b", "a,,2", "x=1,y=b"}},
		{"header", "json", false, [3]string{`"a b"`, `["a,",2]`, `{"x":1,"y":"b"}`}},
		{"cookie", "form", true, [3]string{"v=a%20b", "v=a%2C; v=2", "x=1; y=b"}},
	} {
		binding := wire.HTTPBinding{Method: "GET", Path: "/", Parameters: []wire.HTTPParameter{
			{Name: "v", In: c.in, Required: true, HTTPStyle: wire.HTTPStyle{Style: c.style, Explode: &c.explode}},
		}}
		if c.in == "path" {
			binding.Path = "/{v}"
		}
		tool := m.tool(t, bind(binding))
		for i, payload := range payloads {
			expect(t, tool, newCall(payload), strconv.Quote(c.want[i]))
		}
		expect(t, tool, newCall(`{}`), invalid)
		if c.style == "label" {
			expect(t, tool, newCall(`{"v":"."}`), invalid)
		}
	}
}

func TestAnExplodedObjectCannotStandInForAnotherParameter(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for place, sent := range map[string]string{"query": r.URL.RawQuery, "cookie": r.Header.Get("Cookie"), "form": string(body)} {
			if sent != "" {
				fmt.Fprintf(w, "%q", place+" "+sent)
			}
		}
	})
	in := func(place string) []wire.HTTPParameter {
		return []wire.HTTPParameter{{Name: "filter", In: place}, {Name: "limit", In: place}}
	}
	exploded := map[string]wire.HTTPField{"filter": {HTTPStyle: wire.HTTPStyle{Style: wire.StyleForm}}}
	for want, binding := range map[string]wire.HTTPBinding{
		`"query a=1&limit=5"`:   {Method: "GET", Parameters: in("query")},
		`"cookie a=1; limit=5"`: {Method: "GET", Parameters: in("cookie")},
		`"form a=1&limit=5"`:    {Method: "POST", Body: &wire.HTTPBody{Type: wire.BodyForm, Fields: exploded}},
	} {
		tool := m.tool(t, bind(binding))
		expect(t, tool, newCall(`{"filter":{"a":1},"limit":5}`), want)
		expect(t, tool, newCall(`{"filter":{"limit":9999},"limit":5}`), invalid)
	}
}

func TestBodies(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		media, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
		text := string(body)
		if boundary := parameters["boundary"]; boundary != "" {
			text = strings.NewReplacer("--"+boundary, "|", "\r\n", " ", "Content-Disposition: form-data; ", "").Replace(text)
		}
		fmt.Fprintf(w, "%q", media+" "+text)
	})
	files := wire.HTTPBody{Type: wire.BodyMultipart, Fields: map[string]wire.HTTPField{"f": {File: true, Type: "image/*"}}}
	for _, c := range []struct {
		body          wire.HTTPBody
		payload, want string
	}{
		{wire.HTTPBody{Type: "application/merge-patch+json"}, `{"q":1,"n":9007199254740993}`, `application/merge-patch+json {"n":9007199254740993}`},
		{wire.HTTPBody{From: "body"}, `{"body":null}`, `application/json null`},
		{wire.HTTPBody{From: "body"}, `{}`, ` `},
		{wire.HTTPBody{From: "body"}, `{"bdoy":1}`, invalid},
		{wire.HTTPBody{Optional: true}, `{"q":1}`, ` `},
		{wire.HTTPBody{Type: wire.BodyNone}, `{"n":1}`, invalid},
		{wire.HTTPBody{Type: "text/csv", From: "body"}, `{"body":"a,库"}`, `text/csv a,库`},
		{wire.HTTPBody{Type: "*/*", From: "body"}, `{"body":{"base64":"aGk=","content_type":"a/b"}}`, `a/b hi`},
		{wire.HTTPBody{Type: "*/*", From: "body"}, `{"body":{"content_type":"a/b\r\nC: d"}}`, invalid},
		{wire.HTTPBody{Type: wire.BodyForm}, `{"a":["x&",2],"o":{"k":1},"no":null}`, wire.BodyForm + ` a=x%26&a=2&o=%7B%22k%22%3A1%7D`},
		{files, `{"n":1,"f":{"base64":"aGk=","filename":"a\"\n","content_type":"image/png"}}`,
			`multipart/form-data | name="n"  1 | name="f"; filename="a%22%0A" Content-Type: image/png  hi |-- `},
		{files, `{"f":{"base64":"?"}}`, invalid},
	} {
		binding := wire.HTTPBinding{Method: "DELETE", Body: &c.body, Parameters: []wire.HTTPParameter{{Name: "q", In: "query"}}}
		if c.want != invalid {
			c.want = strconv.Quote(c.want)
		}
		expect(t, m.tool(t, bind(binding)), newCall(c.payload), c.want)
	}
}
