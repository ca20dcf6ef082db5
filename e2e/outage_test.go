//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// inBackground runs step at a pace until stop, or the end of the test.
func inBackground(t *testing.T, pace time.Duration, step func(ctx context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(pace) {
			step(ctx)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	t.Cleanup(stop)
	return stop
}

func wantOneOnline(t *testing.T, client *reach.Client, services ...string) {
	t.Helper()
	for _, service := range services {
		var detail wire.ServiceDetail
		check(t, client.Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: service}, &detail))
		if len(detail.Instances) != 1 || detail.Instances[0].State != wire.Online {
			t.Fatalf("%s shows %s with %+v", client.Hello().Node, service, detail.Instances)
		}
	}
}

func TestFrozenLeaderTakesNoAgentOffline(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Binary: binary, Regions: []string{"us"}})
	frozen := leader(t, f, "us")
	awake, caller := others(f.Hubs(), frozen), issue(t, f, "us", "caller", wire.Grants{})
	provide(t, f, awake[0], open("connected"), echo())
	tool := httptest.NewServer(http.HandlerFunc(echoBody))
	t.Cleanup(tool.Close)
	agent := connect(t, f, issue(t, f, "us", "beating", wire.Grants{Endpoints: []string{tool.Listener.Addr().String()}}), awake[1])
	var registration wire.Registration
	check(t, agent.Request(t.Context(), wire.MethodRegister, reach.JSON(fmt.Appendf(nil,
		`{"service":"beating","acl":["caller"],"transport":{"base_url":%q},"heartbeat":{"interval":"1s"},"capabilities":[{"name":"echo"}]}`, tool.URL)), &registration))
	inBackground(t, 200*time.Millisecond, func(ctx context.Context) {
		_ = agent.Request(ctx, wire.MethodHeartbeat, map[string]string{"instance": registration.Instance}, nil) // One that is lost shows as offline.
	})
	// The leader is likely to be caught in a write to its disk, which it must not take for a hung one.
	admin, writes := connect(t, f, f.AdminDir("us"), awake[0]), new(atomic.Int64)
	inBackground(t, time.Millisecond, func(ctx context.Context) { _ = register(ctx, admin, fmt.Sprint("s", writes.Add(1))) })
	calls, watchers := &traffic{t: t}, []*reach.Client{connect(t, f, caller, awake[0]), connect(t, f, caller, awake[1])}
	calls.add(watchers[1], "connected")
	calls.add(watchers[0], "beating")
	calls.flow()
	watch := func(period time.Duration) {
		t.Helper()
		for began := time.Now(); time.Since(began) < period; calls.flow() {
			for _, watcher := range watchers {
				wantOneOnline(t, watcher, "connected", "beating")
			}
		}
	}

	check(t, syscall.Kill(frozen.PID(), syscall.SIGSTOP))
	watch(5500 * time.Millisecond) // longer than three heartbeats, and than a write may take
	check(t, syscall.Kill(frozen.PID(), syscall.SIGCONT))
	watch(time.Second)
	for _, service := range []string{"connected", "beating"} {
		check(t, f.WaitForService(t.Context(), caller, service))
	}
	check(t, register(t.Context(), connect(t, f, f.AdminDir("us"), frozen), "resumed"))
}

// halfOpener carries one connection to a hub. Once cut it carries nothing, but the hub's end stays open.
type halfOpener struct {
	net.Listener
	hubEnd net.Conn
	cut    atomic.Bool
}

func startHalfOpener(t *testing.T, hub *testbed.Hub) *halfOpener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	hubEnd, err := net.Dial("tcp", hub.API)
	check(t, err)
	p := &halfOpener{Listener: listener, hubEnd: hubEnd}
	var running sync.WaitGroup
	running.Go(func() {
		client, err := listener.Accept()
		if listener.Close(); err != nil {
			return
		}
		defer client.Close()
		running.Go(func() { _, _ = io.Copy(untilCut{hubEnd, &p.cut}, client) })
		_, _ = io.Copy(untilCut{client, &p.cut}, hubEnd)
	})
	t.Cleanup(func() {
		listener.Close()
		hubEnd.Close()
		running.Wait()
	})
	return p
}

type untilCut struct {
	io.Writer
	cut *atomic.Bool
}

func (w untilCut) Write(p []byte) (int, error) {
	if w.cut.Load() {
		return len(p), nil
	}
	return w.Writer.Write(p)
}

func TestAgentOutlivesItsHalfOpenSocket(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Regions: []string{"us"}})
	old, caller := f.Hub("us-1"), issue(t, f, "us", "caller", wire.Grants{})
	way := startHalfOpener(t, old)
	agent, err := reach.Connect(t.Context(), reach.Options{Creds: issue(t, f, "us", "mover", wire.Grants{}), Hubs: []string{way.Addr().String(), f.Hub("us-2").API}})
	check(t, err)
	t.Cleanup(func() { check(t, agent.Close()) })
	_, err = agent.Provide(t.Context(), open("mover"), echo())
	check(t, err)
	clients := clientsOnEachHub(t, f, caller, "us")
	connections := func() float64 { return metricOf(t, old, "reach_connections") }
	eventually(t, "the old hub to hold the agent and a caller", func() bool { return connections() == 2 })

	way.cut.Store(true)
	calls := &traffic{t: t}
	for _, client := range clients {
		eventually(t, "the agent to be found on its new hub", func() bool {
			var detail wire.ServiceDetail
			check(t, client.Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: "mover"}, &detail))
			return len(detail.Instances) == 1 && detail.Instances[0].Hub == "us-2"
		})
		calls.add(client, "mover")
	}
	calls.flow()
	if connections() != 2 {
		t.Fatal("the old socket was not left half open")
	}
	check(t, way.hubEnd.Close()) // as the hub's own timeout would, half a minute later
	eventually(t, "the old hub to drop the socket", func() bool { return connections() == 1 })
	calls.flow()
	for _, client := range clients {
		wantOneOnline(t, client, "mover")
	}
}

func TestWipedHubWaitsToBeLetBackIn(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Regions: []string{"us"}})
	wiped, stale, witness := f.Hub("us-1"), f.Hub("us-2"), f.Hub("us-3")
	check(t, stale.Kill())
	admin := connect(t, f, f.AdminDir("us"), witness)
	eventually(t, "a write on two hubs", func() bool { return register(t.Context(), admin, "precious") == nil })
	check(t, errors.Join(wiped.Kill(), witness.Kill(), os.RemoveAll(filepath.Join(filepath.Dir(wiped.Config), "data"))))

	// With the wiped hub's vote, these two would elect a leader that lacks the write.
	check(t, errors.Join(wiped.Start(), stale.Start()))
	eventually(t, "the wiped hub to say why it waits", func() bool { return strings.Contains(wiped.Log(), "waiting to found or join") })
	for _, hub := range f.Running() {
		if _, err := hub.Get(t.Context(), "/readyz"); err == nil || metricOf(t, hub, "reach_raft_has_leader") != 0 {
			t.Fatalf("%s has a leader, or is ready", hub.Node)
		}
	}
	check(t, f.Restart(t.Context(), witness))
	for _, client := range clientsOnEachHub(t, f, f.AdminDir("us"), "us") {
		check(t, client.Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: "precious"}, nil))
	}
}

func TestRestartedHubNeverAdmitsWhomItMissedBeingRevoked(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{HubsPerRegion: 1})
	eu, revoked := f.Hub("eu-1"), newRawClient(t, issue(t, f, "us", "gone", wire.Grants{}))
	check(t, eu.Kill())
	succeed(t, authAs(t, f, f.AdminDir("us"))("revoke", "gone"))
	check(t, eu.Start())
	// It knocks without pause, so that the first answer of the open hub is its own.
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); {
		status, answer := revoked.post(eu.API, "/rpc", request(wire.MethodHello, "{}"))
		if status != http.StatusServiceUnavailable {
			wantText(t, string(answer), "revoked")
			return
		}
	}
	t.Fatal("the hub did not open")
}

func TestBreakerClosesWhenAnEndpointReturns(t *testing.T) {
	r := newHealthRig(t, "returning")
	var down atomic.Bool
	tool := r.tool(func(w http.ResponseWriter, request *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusInternalServerError)
		}
		echoBody(w, request)
	})
	// Neither a health check nor the end of the window can be what brings it back.
	instance := r.register(r.admin, tool.URL, `"heartbeat":{"interval":"1h"}`, `"breaker":{"window":"1h"}`)
	failures := func() (count int) {
		for hub := range r.callers {
			if _, err := r.call(hub, "{}"); err != nil {
				count++
			}
		}
		return count
	}
	down.Store(true)
	eventually(t, "the breaker to open", func() bool { return failures() == 3 && r.everywhere(instance, wire.Degraded) })
	down.Store(false)
	eventually(t, "the breaker to close", func() bool { return failures() == 0 && r.everywhere(instance, wire.Online) })
	for range 10 {
		if failures() > 0 {
			t.Fatal("a call failed after the breaker had closed")
		}
	}
}
