package e2e

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func TestHTTPToolInAnotherRegion(t *testing.T) {
	f := shared(t)
	var drops atomic.Int64
	tool := http.NewServeMux()
	tool.HandleFunc("POST /v2/echo", func(w http.ResponseWriter, r *http.Request) {
		if h := r.Header; h.Get("Reach-From") != "tool-user@us" || h.Get("Reach-Request-Id") != "r-2" || h.Get("Authorization") != "" {
			t.Errorf("the tool got the headers %v", h)
		}
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	})
	tool.HandleFunc("POST /drop", func(http.ResponseWriter, *http.Request) {
		drops.Add(1)
		panic(http.ErrAbortHandler)
	})
	server := httptest.NewServer(tool)
	defer server.Close()

	definition := fmt.Sprintf(`service: tool
version: 1.10
transport: {type: http, base_url: %q}
acl: [tool-user@us]
capabilities:
  - {name: echo, http: {method: POST, path: /v2/echo}}
  - {name: drop}
  - {name: missing}
`, server.URL)
	registered := succeed(t, f.CLI(t.Context(), definition, "registry", "register", "-f", "-", "--json", "--creds", f.AdminDir("eu")))
	defer func() {
		instance := parse[[]wire.Registration](t, []byte(registered))[0].Instance
		check(t, connect(t, f, f.AdminDir("eu")).Request(t.Context(), wire.MethodDeregister, wire.Deregistration{Service: "tool", Instance: instance}, nil))
	}()
	dir := issue(t, f, "us", "tool-user", wire.Grants{})
	check(t, f.WaitForService(t.Context(), dir, "tool"))

	for _, hub := range f.Hubs() {
		answer := newRawClient(t, dir).rpc(hub.API, invokeEcho("tool", awkward, `"request_id":"r-2"`))
		if wantResponse(t, answer, awkward); answer.Result.Version != "1.10" {
			t.Errorf("the version is %q", answer.Result.Version)
		}
	}
	client := connect(t, f, dir)
	_, err := client.Invoke(t.Context(), reach.Call{Service: "tool", Operation: "missing"}, nil)
	if e, _ := errors.AsType[*reach.Error](err); e == nil || e.Reason != reach.AgentError || e.Status != http.StatusNotFound {
		t.Errorf("a 404 gave %+v", err)
	}
	_, err = client.Invoke(t.Context(), reach.Call{Service: "tool", Operation: "drop"}, nil)
	if e, _ := errors.AsType[*reach.Error](err); e == nil || e.Executed != reach.ExecutedUnknown || drops.Load() != 1 {
		t.Errorf("a dropped connection gave %+v after %d runs", err, drops.Load())
	}
}
