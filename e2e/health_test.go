package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// healthRig is one service of the shared region us, with a caller on each hub.
type healthRig struct {
	t                  *testing.T
	f                  *testbed.Federation
	service, callerDir string
	admin              *reach.Client
	callers            []*reach.Client
}

func newHealthRig(t *testing.T, service string) *healthRig {
	f := shared(t)
	r := &healthRig{t: t, f: f, service: service, admin: connect(t, f, f.AdminDir("us")), callerDir: issue(t, f, "us", service+"-user", wire.Grants{})}
	for _, hub := range f.Hubs("us") {
		r.callers = append(r.callers, connect(t, f, r.callerDir, hub))
	}
	t.Cleanup(func() {
		check(t, r.admin.Request(context.Background(), wire.MethodDeregister, wire.Deregistration{Service: service}, nil))
	})
	return r
}

func (r *healthRig) definition(url string, members ...string) reach.JSON {
	return fmt.Appendf(nil, `{"service":%q,"acl":["%[1]s-user"],"transport":{"base_url":%q},%s}`, r.service, url,
		strings.Join(append(members, `"capabilities":[{"name":"echo","capability":"`+r.service+`.id","idempotent":true,"timeout":"1s"}]`), ","))
}

func (r *healthRig) register(as *reach.Client, url string, members ...string) (instance string) {
	r.t.Helper()
	var registration wire.Registration
	check(r.t, as.Request(r.t.Context(), wire.MethodRegister, r.definition(url, members...), &registration))
	return registration.Instance
}

func (r *healthRig) tool(handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	return server
}

func (r *healthRig) call(hub int, payload string) (reach.Result, error) {
	return r.callers[hub].Invoke(r.t.Context(), reach.Call{Service: r.service, Operation: "echo", Payload: reach.JSON(payload)}, nil)
}

// everywhere reports whether all hubs show an instance in one state.
func (r *healthRig) everywhere(instance string, state wire.InstanceState) bool {
	r.t.Helper()
	return !slices.ContainsFunc(r.callers, func(caller *reach.Client) bool {
		var detail wire.ServiceDetail
		check(r.t, caller.Request(r.t.Context(), wire.MethodGet, wire.ServiceQuery{Service: r.service}, &detail))
		return !slices.ContainsFunc(detail.Instances, func(i wire.InstanceStatus) bool { return i.ID == instance && i.State == state })
	})
}

func (r *healthRig) becomes(instance string, state wire.InstanceState) {
	r.t.Helper()
	eventually(r.t, "the state "+string(state), func() bool { return r.everywhere(instance, state) })
}

func echoBody(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	_, _ = w.Write(body)
}

func TestOneSickInstanceOfThreeFailsNoCall(t *testing.T) {
	for name, sickness := range map[string]struct {
		handler http.HandlerFunc
		state   wire.InstanceState
	}{
		"killed": {nil, wire.Degraded},
		"hanging": {func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.ReadAll(r.Body)
			<-r.Context().Done()
		}, wire.Degraded},
		"500": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusInternalServerError) }, wire.Degraded},
		"429": {func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }, wire.Online},
	} {
		t.Run(name, func(t *testing.T) {
			r := newHealthRig(t, "sick-"+name)
			var sick atomic.Bool
			var visits atomic.Int32
			patient := r.tool(func(w http.ResponseWriter, request *http.Request) {
				if sick.Load() && sickness.handler != nil {
					visits.Add(1)
					sickness.handler(w, request)
				} else {
					echoBody(w, request)
				}
			})
			r.register(r.admin, r.tool(echoBody).URL)
			r.register(r.admin, r.tool(echoBody).URL)
			instance := r.register(r.admin, patient.URL, `"heartbeat":{"interval":"1h"}`)
			wave := func() {
				var calling sync.WaitGroup
				for i := range 60 {
					calling.Go(func() {
						if _, err := r.call(i%3, "{}"); err != nil {
							t.Error(err)
						}
					})
				}
				calling.Wait()
			}
			wave()
			if sick.Store(true); sickness.handler == nil {
				patient.Close()
			}
			eventually(t, "calls to meet the sick instance", func() bool {
				wave()
				return r.everywhere(instance, sickness.state) && (sickness.state == wire.Degraded || visits.Load() > 60)
			})
		})
	}
}

func TestFullPoolNamesItsSetting(t *testing.T) {
	r := newHealthRig(t, "pooled")
	entered, leave := make(chan struct{}), make(chan struct{})
	r.register(r.admin, r.tool(func(http.ResponseWriter, *http.Request) {
		close(entered)
		<-leave
	}).URL, `"connection_pool":{"max_size":1}`)
	var first sync.WaitGroup
	first.Go(func() {
		if _, err := r.callers[0].Invoke(t.Context(), reach.Call{Service: r.service, Operation: "echo", Timeout: patience}, nil); err != nil {
			t.Error(err)
		}
	})
	defer first.Wait()
	defer close(leave)
	<-entered
	_, err := r.call(0, "{}")
	if !errors.Is(err, wire.Overloaded) {
		t.Fatalf("got %v", err)
	}
	wantText(t, err.Error(), "connection_pool.max_size")
}

func TestHubsCheckAnOperatorsEndpoint(t *testing.T) {
	r := newHealthRig(t, "checked")
	var down atomic.Bool
	tool := r.tool(func(w http.ResponseWriter, request *http.Request) {
		if request.URL.Path == "/v1/health" && down.Load() {
			http.Error(w, "the database is away", http.StatusServiceUnavailable)
		}
	})
	instance := r.register(r.admin, tool.URL+"/v1", `"heartbeat":{"interval":"50ms","path":"/health"}`)
	wantText(t, succeed(t, as(t, r.f.AdminDir("us"))("", "ping", r.service)), "dns", "guard", "connect", "health", tool.URL)

	down.Store(true)
	r.becomes(instance, wire.Offline)
	if _, err := r.call(0, "{}"); !errors.Is(err, wire.NoAvailableAgent) {
		t.Errorf("a call to an offline endpoint gave %v", err)
	}
	fail(t, as(t, r.f.AdminDir("us"))("", "ping", r.service), "the health leg", "the database is away")
	outside := as(t, r.callerDir)("", "ping", r.service, "--json")
	fail(t, outside, "the health leg")
	if all := outside.Stdout + outside.Stderr; parse[wire.PingReport](t, []byte(outside.Stdout)).OK || strings.Contains(all, "127.0.0.1") || strings.Contains(all, "database") {
		t.Errorf("a mere caller was shown:\n%s", all)
	}
	down.Store(false)
	r.becomes(instance, wire.Online)
	tool.Close()
	fail(t, as(t, r.f.AdminDir("us"))("", "ping", r.service), "the connect leg", "refused")
}

func TestHeartbeatsThroughAnyHub(t *testing.T) {
	r := newHealthRig(t, "beating")
	tool := r.tool(func(w http.ResponseWriter, request *http.Request) {
		if request.Method != http.MethodPost || request.RequestURI != "/run/?k=1" || request.Header.Get("Reach-From") != "beating-user" {
			t.Errorf("the agent got %s %s with %v", request.Method, request.RequestURI, request.Header)
		}
		echoBody(w, request)
	})
	dir := issue(t, r.f, "us", r.service, wire.Grants{Provide: []string{"beating.*"}, Endpoints: []string{tool.Listener.Addr().String()}})
	agent, raw := connect(t, r.f, dir), newRawClient(t, dir)
	register := func() string {
		return r.register(agent, tool.URL+"/run/?k=1", `"protocol":"agent-reach/json-v1"`, `"heartbeat":{"interval":"400ms"}`)
	}
	instance := register()
	beat := request(wire.MethodHeartbeat, fmt.Sprintf(`{"instance":%q}`, instance))
	answer := newRawClient(t, r.callerDir).rpc(r.f.Hubs("us")[1].API, invokeEcho(r.service, awkward, `"request_id":"r-7"`))
	wantResponse(t, answer, `{"request_id":"r-7","from":"beating-user","capability":"beating.id","payload":`+awkward+`}`)

	r.becomes(instance, wire.Offline)
	fail(t, as(t, r.callerDir)("", "ping", r.service), "the heartbeat leg")
	wantError(t, newRawClient(t, r.callerDir).rpc(r.f.Hubs("us")[0].API, beat), 403, "permission_denied", "no")
	wantError(t, raw.rpc(r.f.Hubs("us")[0].API, request(wire.MethodHeartbeat, `{"instance":"gone"}`)), 404, "service_not_found", "no")
	for i, until := 0, time.Now().Add(2*time.Second); i < 6 || time.Now().Before(until); i++ {
		hub := r.f.Hubs()[i%6]
		if answer := raw.rpc(hub.API, beat); answer.Error != nil || !r.everywhere(instance, wire.Online) {
			t.Fatalf("after a beat to %s, which answered %+v, the instance is not online everywhere", hub.Node, answer.Error)
		}
	}
	r.becomes(instance, wire.Offline)
	if register(); !r.everywhere(instance, wire.Online) {
		t.Error("registering again did not bring the instance back")
	}
}

func TestPingFollowsTheWayToAnAgent(t *testing.T) {
	f := shared(t)
	dir, holder := issue(t, f, "us", "ping-user", wire.Grants{}), f.Hubs("eu")[2]
	agent := provide(t, f, holder, reach.Definition{Service: "pinged", ACL: []string{"ping-user@us"}},
		reach.RawFunc("echo", func(context.Context, reach.JSON) (reach.JSON, error) {
			t.Error("ping ran an operation")
			return nil, nil
		}))
	check(t, f.WaitForService(t.Context(), dir, "pinged"))
	wantText(t, succeed(t, as(t, dir)("", "ping", "pinged")), "client", "region", "agent", holder.Node)

	report := parse[wire.PingReport](t, []byte(succeed(t, as(t, dir)("", "ping", "pinged", "--json", "--hub", f.Hubs("eu")[0].API))))
	instance := report.Regions[0].Instances[0]
	if legs := instance.Legs; !report.OK || len(legs) != 2 || legs[0].Kind != wire.LegSibling || legs[1].Kind != wire.LegAgent {
		t.Errorf("got %+v", report)
	}
	check(t, agent.Request(t.Context(), wire.MethodHeartbeat, wire.Beat{Instance: instance.ID}, nil))
	fail(t, as(t, issue(t, f, "us", "ping-stranger", wire.Grants{}))("", "ping", "pinged"), "service_not_found")

	check(t, agent.Close())
	eventually(t, "the agent to be missed", func() bool { return strings.Contains(as(t, dir)("", "ping", "pinged").Stderr, "has no instance") })
	plain := newRawClient(t, issue(t, f, "eu", "plain-pinged", wire.Grants{Provide: []string{"plain-pinged.*"}})).dial(holder.API)
	plain.register("plain-pinged", "ping-user@us")
	check(t, f.WaitForService(t.Context(), dir, "plain-pinged"))
	wantText(t, succeed(t, as(t, dir)("", "ping", "plain-pinged")), "websocket")
}
