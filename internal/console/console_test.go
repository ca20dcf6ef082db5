package console

import (
	"context"
	"io"
	"io/fs"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

// mirror is a hub that answers with what it was sent.
type mirror struct{ asked atomic.Int64 }

func (m *mirror) Handle(_ context.Context, call *wire.Call) (wire.Reply, error) {
	if call.Refusal != nil {
		return wire.Reply{}, call.Refusal
	}
	m.asked.Add(1)
	return wire.Reply{Response: call.Payload}, nil
}

func (m *mirror) Request(_ context.Context, _ string, params, result any) error {
	m.asked.Add(1)
	encoded, err := rpc.Encode(params)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, result)
}

type visitor struct {
	*testing.T
	hub           *mirror
	origin, token string
}

func visit(t *testing.T) visitor {
	t.Helper()
	v := visitor{T: t, hub: new(mirror)}
	c, err := Start(Config{Hub: v.hub})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	v.origin, v.token, _ = strings.Cut(c.URL(), "/#token=")
	return v
}

type answer struct {
	status int
	header http.Header
	body   string
}

func (v visitor) send(method, path, body string, headers map[string]string) answer {
	v.Helper()
	request, err := http.NewRequestWithContext(v.Context(), method, v.origin+path, strings.NewReader(body))
	if err != nil {
		v.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+v.token)
	for name, value := range headers {
		request.Header.Set(name, value)
	}
	request.Host = headers["Host"]
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		v.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		v.Fatal(err)
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

func (v visitor) ask(method, params string, headers map[string]string) answer {
	v.Helper()
	return v.send(http.MethodPost, "/rpc", `{"jsonrpc":"2.0","id":1,"method":"`+method+`","params":`+params+`}`, headers)
}

func TestOnlyTheOperatorsOwnPageIsAnswered(t *testing.T) {
	v, other := visit(t), visit(t)
	for name, c := range map[string]struct {
		headers map[string]string
		want    int
	}{
		"own page":               {map[string]string{"Origin": v.origin, "Sec-Fetch-Site": "same-origin"}, http.StatusOK},
		"forwarded port":         {map[string]string{"Host": "localhost:7080", "Origin": "http://localhost:7080"}, http.StatusOK},
		"no token":               {map[string]string{"Authorization": ""}, http.StatusUnauthorized},
		"another run's token":    {map[string]string{"Authorization": "Bearer " + other.token}, http.StatusUnauthorized},
		"token in a cookie":      {map[string]string{"Authorization": "", "Cookie": "token=" + v.token}, http.StatusUnauthorized},
		"foreign page":           {map[string]string{"Origin": "https://page.example"}, http.StatusForbidden},
		"page on another port":   {map[string]string{"Origin": other.origin}, http.StatusForbidden},
		"sandboxed page":         {map[string]string{"Origin": "null"}, http.StatusForbidden},
		"page without an Origin": {map[string]string{"Sec-Fetch-Site": "same-site"}, http.StatusForbidden},
		"name that leads here":   {map[string]string{"Host": "page.example", "Origin": "http://page.example"}, http.StatusForbidden},
	} {
		before := v.hub.asked.Load()
		got := v.ask(wire.MethodHello, "{}", c.headers)
		if relayed := v.hub.asked.Load() > before; got.status != c.want || relayed != (c.want == http.StatusOK) {
			t.Errorf("%s: status %d, relayed %t: %s", name, got.status, relayed, got.body)
		}
	}
}

func TestOnlyWhatThePagesNeedIsRelayed(t *testing.T) {
	v := visit(t)
	for _, method := range []string{wire.MethodGrant, wire.MethodEnrolTOTP, wire.MethodPolicyApply, wire.MethodRegister, wire.MethodAuditRead} {
		if got := v.ask(method, "{}", nil); !strings.Contains(got.body, "does not relay") {
			t.Errorf("%s: %s", method, got.body)
		}
	}
	for _, path := range []string{"/ws", "/js/", "/console.go"} {
		if got := v.send(http.MethodGet, path, "", nil); got.status != http.StatusNotFound {
			t.Errorf("%s: status %d", path, got.status)
		}
	}
	if asked := v.hub.asked.Load(); asked != 0 {
		t.Errorf("the hub was asked %d times", asked)
	}
}

func TestNumbersKeepEveryDigit(t *testing.T) {
	const payload = `{"n":9007199254740993,"x":1.10}`
	v := visit(t)
	for _, method := range []string{wire.MethodInvoke, wire.MethodGet} {
		if got := v.ask(method, `{"service":"s","operation":"o","payload":`+payload+`}`, nil); !strings.Contains(got.body, payload) {
			t.Errorf("%s: %s", method, got.body)
		}
	}
}

func TestPagesAreSealedAndSelfContained(t *testing.T) {
	v := visit(t)
	const svgNamespace = "http://www.w3.org/2000/svg"
	outside := regexp.MustCompile(`https?://|innerHTML|insertAdjacentHTML`)
	err := fs.WalkDir(embedded, "web", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		got := v.send(http.MethodGet, strings.TrimSuffix(strings.TrimPrefix(file, "web"), "index.html"), "", map[string]string{"Authorization": ""})
		policy := got.header.Get("Content-Security-Policy")
		if got.status != http.StatusOK || !strings.Contains(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") {
			t.Errorf("%s: status %d, policy %q", file, got.status, policy)
		}
		if strings.Contains(got.body, v.token) || got.header.Get("Set-Cookie") != "" || outside.MatchString(strings.ReplaceAll(got.body, svgNamespace, "")) {
			t.Errorf("%s gives away the token, sets a cookie, loads from elsewhere or writes HTML", file)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestListensOnLoopbackOnly(t *testing.T) {
	for address, allowed := range map[string]bool{
		"127.0.0.1:0": true, "localhost:7080": true, "[::1]:7080": true,
		":7080": false, "0.0.0.0:7080": false, "[::]:7080": false, "hub.example:7080": false, "7080": false,
	} {
		if err := CheckListen(address); (err == nil) != allowed {
			t.Errorf("%s: %v", address, err)
		}
	}
}
