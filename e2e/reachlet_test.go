package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/coder/websocket"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/agent-reach/reach/transport/ws"
)

// reachletProgram is built once, beside the reach program.
var reachletProgram = sync.OnceValues(func() (string, error) {
	return testbed.BuildReachlet(context.Background(), filepath.Dir(binary))
})

func launchReachlet(t *testing.T, config string, env ...string) *testbed.Reachlet {
	t.Helper()
	program, err := reachletProgram()
	check(t, err)
	r, err := testbed.StartReachlet(t.Context(), testbed.ReachletOptions{Binary: program, Dir: t.TempDir(), Config: config, Env: env})
	check(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(r.Log())
		}
		_ = r.Kill() // Tests that care how it ended have asked.
	})
	return r
}

func readyReachlet(t *testing.T, credsDir, config string) *testbed.Reachlet {
	t.Helper()
	r := launchReachlet(t, config, "REACH_CREDS="+credsDir)
	check(t, r.WaitReady(t.Context()))
	return r
}

// reachletConfig provides one service to everyone. keys are further members of its entry.
func reachletConfig(service, url, operations string, keys ...string) string {
	return fmt.Sprintf("policy: {default: allow}\nregistry:\n  services:\n    - {name: %s, base_url: %q, capabilities: [%s], %s}\n",
		service, url, operations, strings.Join(keys, ", "))
}

func besideReachlet(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func answerWithTheBody(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

func askReachlet(t *testing.T, r *testbed.Reachlet, status int, path, body string, header map[string]string) string {
	t.Helper()
	got, answer, err := r.Do(t.Context(), http.MethodPost, path, body, header)
	check(t, err)
	if got != status {
		t.Fatalf("POST %s gave %d, want %d: %s", path, got, status, answer)
	}
	return answer
}

func dialReachlet(t *testing.T, r *testbed.Reachlet, token string) *rawSocket {
	t.Helper()
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}
	conn, _, err := websocket.Dial(t.Context(), r.URL+"/ws", options) //nolint:bodyclose // Dial closes it
	check(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return &rawSocket{t: t, conn: conn}
}

func reachletLogs(t *testing.T, r *testbed.Reachlet, text string) {
	t.Helper()
	eventually(t, "the reachlet to log "+text, func() bool { return strings.Contains(r.Log(), text) })
}

func TestReachletCarriesProgressAndCancellationAcrossRegions(t *testing.T) {
	t.Parallel()
	f, seen, cancelled := shared(t), make(chan struct{}), make(chan struct{})
	url := besideReachlet(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, "event: progress\ndata: {\"step\":1}\n\n")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-seen:
			fmt.Fprintf(w, "data: %q\n\n", r.Header.Get("Reach-From"))
		case <-r.Context().Done():
			close(cancelled)
		}
	})
	readyReachlet(t, issue(t, f, "eu", "rl-slow", wire.Grants{}), reachletConfig("rl-slow", url, "echo"))
	callerDir := issue(t, f, "us", "rl-watcher", wire.Grants{})
	check(t, f.WaitForService(t.Context(), callerDir, "rl-slow"))
	caller := readyReachlet(t, callerDir, "")
	socket := dialReachlet(t, caller, caller.Secret)

	wantText(t, string(socket.ask(invokeEcho("rl-slow", "{}")).Params.Data), `{"step":1}`)
	seen <- struct{}{}
	wantResponse(t, socket.receive(), `"rl-watcher@us"`)

	wantText(t, socket.ask(invokeEcho("rl-slow", "{}")).Method, "reach.call.progress")
	socket.send(notification("reach.call.cancel", `{"id":7}`))
	<-cancelled
}

func TestReachletReportsOutcomesAsADirectToolDoes(t *testing.T) {
	t.Parallel()
	f := shared(t)
	var hits atomic.Int32
	url := besideReachlet(t, func(w http.ResponseWriter, r *http.Request) {
		hits.Add(1)
		switch r.URL.Path {
		case "/missing":
			http.Error(w, `{"why":"gone"}`, http.StatusNotFound)
		case "/busy":
			w.WriteHeader(http.StatusTooManyRequests)
		case "/later":
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusServiceUnavailable)
		case "/cut":
			panic(http.ErrAbortHandler)
		default:
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	dir := issue(t, f, "us", "rl-faulty", wire.Grants{})
	readyReachlet(t, dir, reachletConfig("rl-faulty", url, "missing, busy, later, cut, crash, {operation: again, idempotent: true}", "breaker: {failures: 100}"))
	client := connect(t, f, dir)
	for _, want := range []struct {
		operation    string
		reason       wire.Reason
		executed     wire.Executed
		status, hits int
	}{
		{"missing", wire.AgentError, wire.Yes, 404, 1},
		{"busy", wire.RateLimited, wire.No, 429, 3},
		{"later", wire.Overloaded, wire.No, 503, 3},
		{"cut", wire.AllAgentsFailed, wire.Unknown, 0, 1},
		{"crash", wire.AllAgentsFailed, wire.Unknown, 500, 1},
		{"again", wire.AllAgentsFailed, wire.Unknown, 500, 2},
	} {
		_, err := client.Invoke(t.Context(), reach.Call{Service: "rl-faulty", Operation: want.operation}, nil)
		got, _ := errors.AsType[*wire.Error](err)
		if n := int(hits.Swap(0)); got == nil || got.Reason != want.reason || got.Executed != want.executed || got.Status != want.status || got.Code != 0 || n != want.hits {
			t.Errorf("got %#v after %d requests, want %+v", got, n, want)
		}
	}
}

func TestReachletLeavesADeadServiceAndBringsItBack(t *testing.T) {
	t.Parallel()
	f := shared(t)
	var sick atomic.Bool
	url := besideReachlet(t, func(w http.ResponseWriter, _ *http.Request) {
		if sick.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	dying := httptest.NewServer(http.HandlerFunc(answerWithTheBody))
	defer dying.Close()
	dir := issue(t, f, "us", "rl-pair", wire.Grants{})
	readyReachlet(t, dir, reachletConfig("rl-pair", url, "echo", "heartbeat: {path: /health, interval: 50ms}"))
	unchecked := readyReachlet(t, dir, reachletConfig("rl-pair", dying.URL, "echo", "heartbeat: {interval: 1h}"))
	dying.Close()
	client := connect(t, f, dir)
	call := func() error {
		_, err := client.Invoke(t.Context(), reach.Call{Service: "rl-pair", Operation: "echo"}, nil)
		return err
	}
	for range 20 {
		check(t, call()) // A refused connection sends the call to the other replica.
	}
	check(t, unchecked.Stop(t.Context()))

	sick.Store(true)
	eventually(t, "the instance to leave", func() bool {
		var detail wire.ServiceDetail
		check(t, client.Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: "rl-pair"}, &detail))
		return len(detail.Instances) == 0
	})
	sick.Store(false)
	eventually(t, "the instance to return", func() bool { return call() == nil })
}

func TestReachletGuardsItsLocalAPI(t *testing.T) {
	t.Parallel()
	f := shared(t)
	url := besideReachlet(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Method, " ", r.URL.Path, " ", r.Header.Get("X-Key"))
	})
	dir := issue(t, f, "us", "rl-guarded", wire.Grants{Roles: []string{"admin"}})
	r := launchReachlet(t, fmt.Sprintf(`node: {namespace: shop}
registry:
  auto_register: false
  services:
    - name: rl-guarded
      base_url: %s
      auth: {mode: basic, username: ada, secret_env: STOCK_KEY}
      capabilities: [{operation: echo, http: {method: GET, path: "/items/{id}", headers: {X-Key: local-only}}}]
policy:
  default: allow
  rules: [{match: {policy_hint.intent: purge}, action: {effect: deny}}]
`, url), "REACH_TOKEN_FILE="+filepath.Join(dir, "token"), "REACH_NODE_ID=shelf-1", "STOCK_KEY=hunter2")
	check(t, r.WaitReady(t.Context()))
	if info, err := os.Stat(filepath.Join(r.Dir, "local.secret")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the local secret is %v, %v", info, err)
	}
	route := func(from string) string {
		return fmt.Sprintf(`{"from":%q,"target_capability":"rl-guarded.echo","payload":{"id":4}}`, from)
	}
	askReachlet(t, r, 503, "/route", route(""), nil)
	wantText(t, askReachlet(t, r, 200, "/register", "", nil), "registered")
	wantText(t, askReachlet(t, r, 200, "/route", route("shelf-1"), nil), "GET /items/4 local-only")
	askReachlet(t, r, 200, "/route", route("rl-guarded"), nil)
	askReachlet(t, r, 403, "/route", route("someone"), nil)
	askReachlet(t, r, 401, "/route", route(""), map[string]string{"Authorization": "Bearer wrong"})
	askReachlet(t, r, 403, "/route", route(""), map[string]string{"Origin": "https://example.com"})
	askReachlet(t, r, 403, "/route", route(""), map[string]string{"Host": "example.com"})

	socket := dialReachlet(t, r, r.Secret)
	for _, method := range []string{"reach.auth.renew", "reach.auth.issue", "reach.registry.register", "reach.cluster.status"} {
		wantError(t, socket.ask(request(method, "{}")), 403, "permission_denied", "no")
	}
	shown := askReachlet(t, r, 200, "/rpc", request("reach.registry.get", `{"service":"rl-guarded"}`), nil)
	if wantText(t, shown, `"namespace":"shop"`); strings.Contains(shown, "local-only") || strings.Contains(shown, "basic") || strings.Contains(shown, url) {
		t.Errorf("the hub knows how the service is reached: %s", shown)
	}
	batch := request("reach.call.batch_invoke", `{"calls":[{"capability":"rl-guarded.echo","payload":{"id":1}},{"capability":"rl-none.echo"}]}`)
	wantText(t, askReachlet(t, r, 200, "/rpc", batch, nil), "/items/1", "service_not_found")

	session := func(body string) map[string]string {
		return map[string]string{"Authorization": "Bearer " + parse[struct{ Token string }](t, []byte(askReachlet(t, r, 200, "/session", body, nil))).Token}
	}
	wantText(t, askReachlet(t, r, 403, "/route", route(""), session(`{"intent":"purge","trace_id":"rl-trace"}`)), `"trace_id":"rl-trace"`)
	askReachlet(t, r, 200, "/route", route(""), session(""))
	askReachlet(t, r, 403, "/session", "", session(""))
	wantText(t, askReachlet(t, r, 401, "/route", route(""), session(`{"ttl":"1ns"}`)), "expired")
	askReachlet(t, r, 422, "/session", `{"ttl":"2h"}`, nil)
}

func TestReachletReloadsWithoutDroppingCalls(t *testing.T) {
	t.Parallel()
	f := shared(t)
	url := besideReachlet(t, answerWithTheBody)
	dir := issue(t, f, "us", "rl-reloaded", wire.Grants{})
	r := readyReachlet(t, dir, reachletConfig("rl-reloaded", url, "echo"))
	calling, stop := context.WithCancel(t.Context())
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	callers.Go(func() {
		for calling.Err() == nil {
			status, answer, err := r.Do(context.Background(), http.MethodPost, "/route", `{"target_capability":"rl-reloaded.echo"}`, nil)
			if status != http.StatusOK {
				t.Errorf("a call failed during a reload: %s %v", answer, err)
				return
			}
		}
	})
	instance := func() string {
		answer := askReachlet(t, r, 200, "/rpc", invokeEcho("rl-reloaded", "{}"), nil)
		return parse[message](t, []byte(answer)).Result.Instance
	}
	first := instance()
	good := reachletConfig("rl-reloaded", url, "echo, added")
	check(t, r.WriteConfig(good))
	reachletLogs(t, r, "reloaded the configuration")
	added := `{"target_capability":"rl-reloaded.added"}`
	askReachlet(t, r, 200, "/route", added, nil)

	check(t, r.WriteConfig(good+"lisen: 1\n"))
	reachletLogs(t, r, `reach.yaml:5: unknown key \"lisen\"`)
	check(t, r.WriteConfig(reachletConfig("rl-reloaded", url, "echo")+fmt.Sprintf("    - {name: rl-ungranted, base_url: %q, capabilities: [echo]}\n", url)))
	reachletLogs(t, r, `keeping the previous configuration" error="reach.yaml:5: service rl-ungranted: rl-reloaded may not provide`)
	askReachlet(t, r, 200, "/route", added, nil)
	if now := instance(); now != first || now == "" {
		t.Errorf("the instance %q became %q, so sessions would move", first, now)
	}

	// Another identity takes over, and the first is revoked.
	successor := issue(t, f, "us", "rl-successor", wire.Grants{Provide: []string{"rl-reloaded"}})
	before := strings.Count(r.Log(), "reloaded the configuration")
	check(t, r.WriteConfig(good+fmt.Sprintf("creds: %q\n", successor)))
	check(t, r.Signal(syscall.SIGHUP))
	eventually(t, "the new credentials", func() bool { return strings.Count(r.Log(), "reloaded the configuration") > before })
	succeed(t, f.CLI(t.Context(), "", "auth", "revoke", "rl-reloaded", "--creds", f.AdminDir("us")))
	askReachlet(t, r, 200, "/route", `{"from":"rl-successor","target_capability":"rl-reloaded.echo"}`, nil)
}

func TestReachletDrainsWithItsNestedCalls(t *testing.T) {
	t.Parallel()
	f := shared(t)
	provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "rl-inner", ACL: []string{"rl-outer@us"}}, echo())
	arrived, proceed := make(chan struct{}), make(chan *testbed.Reachlet)
	url := besideReachlet(t, func(w http.ResponseWriter, r *http.Request) {
		close(arrived)
		select {
		case sidecar := <-proceed:
			_, answer, _ := sidecar.Do(r.Context(), http.MethodPost, "/rpc", invokeEcho("rl-inner", `"nested"`), map[string]string{"Reach-Context": r.Header.Get("Reach-Context")})
			fmt.Fprint(w, answer)
		case <-t.Context().Done():
		}
	})
	dir := issue(t, f, "us", "rl-outer", wire.Grants{})
	r := readyReachlet(t, dir, reachletConfig("rl-outer", url, "echo"))
	check(t, f.WaitForService(t.Context(), dir, "rl-inner"))
	socket := dialReachlet(t, r, r.Secret)
	socket.send(invokeEcho("rl-outer", "{}", `"policy_hint":{"trace_id":"rl-chain"}`))
	<-arrived
	check(t, r.Signal(syscall.SIGTERM))
	eventually(t, "the drain", func() bool {
		_, answer, _ := r.Do(t.Context(), http.MethodGet, "/readyz", "", nil)
		return strings.Contains(answer, "draining")
	})
	proceed <- r
	wantText(t, string(socket.receive().Result.Response), `"response":"nested"`, `"trace_id":"rl-chain"`)
	check(t, socket.conn.CloseNow())
	check(t, r.Wait(t.Context()))
}

func TestReachletGivesUpAtDrainTimeout(t *testing.T) {
	t.Parallel()
	arrived := make(chan struct{})
	url := besideReachlet(t, func(http.ResponseWriter, *http.Request) {
		close(arrived)
		<-t.Context().Done()
	})
	r := readyReachlet(t, issue(t, shared(t), "us", "rl-stuck", wire.Grants{}), reachletConfig("rl-stuck", url, "echo")+"drain_timeout: 50ms\nlocal_auth: none\n")
	dialReachlet(t, r, "").send(invokeEcho("rl-stuck", "{}"))
	<-arrived
	if err := r.Stop(t.Context()); err == nil {
		t.Error("the reachlet cancelled a call and reported success")
	}
	wantText(t, r.Log(), "drain_timeout has passed")
}

func TestReachletOutlivesItsHubs(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Regions: []string{"us"}, HubsPerRegion: 1})
	hub, dir := f.Hub("us-1"), issue(t, f, "us", "rl-early", wire.Grants{})
	check(t, hub.Kill())
	config := fmt.Sprintf("hub: {reconnect_interval: 50ms}\nregistry:\n  services:\n    - {agent_id: rl-early, endpoint: %q, capabilities: [rl-early], acl: [rl-early]}\n",
		besideReachlet(t, answerWithTheBody))
	r := launchReachlet(t, config, "REACH_CREDS="+dir, "REACH_HUB_ADDR=wss://"+hub.API+"/ws")
	if status, answer, err := r.Do(t.Context(), http.MethodGet, "/readyz", "", nil); status != http.StatusServiceUnavailable {
		t.Errorf("with no hub, /readyz gave %d %s %v", status, answer, err)
	}
	check(t, f.Restart(t.Context(), hub))
	check(t, r.WaitReady(t.Context()))
	wantText(t, askReachlet(t, r, 200, "/route", `{"target_capability":"rl-early","request_id":"r-1","payload":7}`, nil), `"from":"rl-early"`, `"payload":7`)

	watch := dialReachlet(t, r, r.Secret)
	watch.send(request("reach.registry.watch", "{}"))
	awaitEvent := func(part string) {
		for !strings.Contains(string(watch.receive().Params.Data), part) {
			t.Log("an event without", part)
		}
	}
	awaitEvent(`"service":"rl-early"`)
	listed := func(parts ...string) bool {
		answer := askReachlet(t, r, 200, "/rpc", request("reach.registry.list", "{}"), nil)
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(answer, part) })
	}
	check(t, hub.Kill())
	eventually(t, "a stale list", func() bool { return listed(`"service":"rl-early"`, `"stale":true`) })

	check(t, f.Restart(t.Context(), hub))
	provide(t, f, hub, reach.Definition{Service: "rl-late", ACL: []string{"rl-early"}}, echo())
	eventually(t, "a fresh list", func() bool { return listed("rl-late") && !listed("stale") })
	awaitEvent(`"service":"rl-late"`)
}

func TestReachletCommands(t *testing.T) {
	t.Parallel()
	program, err := reachletProgram()
	check(t, err)
	dir := t.TempDir()
	run := func(config string, args ...string) testbed.Output {
		check(t, os.WriteFile(filepath.Join(dir, "reach.yaml"), []byte(config), 0o600))
		cmd := testbed.Command(program, args...)
		cmd.Dir, cmd.Env = dir, append(cmd.Env, "REACH_DEV_DIR="+dir)
		return testbed.Run(t.Context(), cmd)
	}
	wantText(t, succeed(t, run(reachletConfig("stock", "http://127.0.0.1:9000", "check"), "validate")), "stock 1")
	wantText(t, succeed(t, run("", "version")), "reachlet ")
	wantText(t, succeed(t, run("", "completion", "bash")), "reachlet")
	fail(t, run("node: {}\nhub: {adr: x}\n", "validate"), "reach.yaml:2", `did you mean "addr"`)
	fail(t, run("", "start", "--listen", "127.0.0.1:0"), "no credentials found")
}

func orStop[T any](value T, err error) func(*testing.B) T {
	return func(b *testing.B) T {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
		return value
	}
}

// BenchmarkReachlet makes the same calls over WebSocket to a hub, and to a reachlet in front of it.
func BenchmarkReachlet(b *testing.B) {
	ctx := b.Context()
	f := orStop(testbed.Start(ctx, testbed.Options{Binary: binary, Regions: []string{"us"}, HubsPerRegion: 1}))(b)
	defer f.Close()
	dir := orStop(f.Issue(ctx, "us", "echo", wire.Grants{}))(b)
	orStop(orStop(f.Connect(ctx, dir))(b).Provide(ctx, reach.Definition{Service: "echo", ACL: []string{"echo"}}, echo()))(b)
	direct := orStop(f.Connect(ctx, dir))(b)
	r := orStop(testbed.StartReachlet(ctx, testbed.ReachletOptions{Binary: orStop(reachletProgram())(b), Dir: b.TempDir(), Env: []string{"REACH_CREDS=" + dir}}))(b)
	options := ws.Options{MessageBytes: 1 << 20, PingInterval: time.Minute, Timeout: time.Minute}
	socket := orStop(ws.Dial(ctx, "ws"+strings.TrimPrefix(r.URL, "http")+"/ws", nil, http.Header{"Authorization": {"Bearer " + r.Secret}}, options))(b)
	local := rpc.New(socket, rpc.Service{Limits: wire.TrustedLimits()})
	var running sync.WaitGroup
	running.Go(func() { _ = local.Run() })
	b.Cleanup(func() {
		local.Close()
		running.Wait()
		_ = r.Kill()
	})

	payload := reach.JSON(`{"text":"` + strings.Repeat("x", 200) + `"}`)
	measure := func(name string, call func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetParallelism(64)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					if err := call(); err != nil {
						b.Error(err)
						return
					}
				}
			})
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
		})
	}
	measure("direct", func() error {
		_, err := direct.Invoke(ctx, reach.Call{Service: "echo", Operation: "echo", Payload: payload}, nil)
		return err
	})
	measure("reachlet", func() error {
		_, err := local.Call(ctx, wire.MethodInvoke, &wire.Call{Service: "echo", Operation: "echo", Payload: payload})
		return err
	})
}
