package httptool_test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/agent-reach/reach/transport/httptool"
	"github.com/agent-reach/reach/transport/wire"
)

func bind(binding wire.HTTPBinding) func(*httptool.Config) {
	return func(c *httptool.Config) {
		c.Capabilities = func(string) *wire.Capability { return &wire.Capability{Name: "查询", HTTP: &binding} }
	}
}

func TestBindings(t *testing.T) {
	const refused = "invalid_payload/no/0"
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%q", fmt.Sprint(r.Method, " ", r.RequestURI, " ", r.Header["X-Id"], " ", len(body)))
	})
	item := wire.HTTPBinding{Method: "get", Path: "/items/{id}"}
	search := wire.HTTPBinding{Method: "GET", Path: "/s", Query: map[string]string{"q": "name:{id}", "v": "2"}}
	for _, c := range []struct {
		binding       wire.HTTPBinding
		payload, want string
	}{
		{wire.HTTPBinding{}, `{}`, `"POST /api/%E6%9F%A5%E8%AF%A2 [] 2"`},
		{item, `{"id":"a/b c?x#y"}`, `"GET /api/items/a%2Fb%20c%3Fx%23y [] 0"`},
		{item, `{"id":9007199254740993,"t":["a&b",2],"no":null,"on":true}`, `"GET /api/items/9007199254740993?on=true&t=a%26b&t=2 [] 0"`},
		{item, `{"id":".."}`, refused},
		{item, `{"id":"../admin"}`, refused},
		{item, `{"id":""}`, refused},
		{item, `{"id":null}`, refused},
		{item, `{}`, refused},
		{item, `[1]`, refused},
		{search, `{"id":"a=b"}`, `"GET /api/s?q=name%3Aa%3Db&v=2 [] 0"`},
		{search, `{"id":"a","v":3}`, refused},
		{wire.HTTPBinding{Method: "PUT", Path: "/", Headers: map[string]string{"X-Id": "id {id}"}}, `{"id":"a\r\nB: c"}`, `"PUT /api/ [id a%0D%0AB: c] 18"`},
		{wire.HTTPBinding{Method: "HEAD"}, `{}`, `null`},
	} {
		before := m.requests.Load()
		tool := m.tool(t, bind(c.binding), func(c *httptool.Config) { c.Endpoint.Transport.BaseURL += "/api/" })
		if expect(t, tool, newCall(c.payload), c.want).Reason != "" && m.requests.Load() != before {
			t.Errorf("%s was sent", c.payload)
		}
	}
}

func TestCheckBindingRefuses(t *testing.T) {
	for _, binding := range []wire.HTTPBinding{
		{Method: "CONNECT"}, {Path: "items"}, {Path: "/a?b=1"}, {Path: "/a/../b"}, {Path: "/{id"}, {Path: "/{}"},
		{Query: map[string]string{"q": "}"}},
		{Headers: map[string]string{"Reach-From": "admin"}},
		{Headers: map[string]string{"content-length": "0"}},
		{Headers: map[string]string{"A B": "c"}},
	} {
		if binding.Check() == nil {
			t.Errorf("%+v was accepted", binding)
		}
	}
}

func TestHeaders(t *testing.T) {
	m := serve(t, func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Accept")
		fmt.Fprint(w, r.Header)
	})
	call := newCall("1")
	call.RequestID, call.From, call.Context, call.Traceparent = "库 5%\n", "a@us", "c%20d", "00-1"
	call.IdempotencyKey, call.Caller = "key", &wire.Caller{Token: "token"}
	expect(t, m.tool(t), call, `"map[Content-Length:[1] Content-Type:[application/json] Reach-Context:[c%20d] `+
		`Reach-From:[a@us] Reach-Request-Id:[%E5%BA%93%205%25%0A] Traceparent:[00-1]]"`)
}
