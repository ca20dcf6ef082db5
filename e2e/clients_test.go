package e2e

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// exactMessage has numbers that a float would round.
const exactMessage = `{"n":9007199254740993,"text":"你好，世界 🌏","extra":[123456789012345678901234567890,-18446744073709551617]}`

func TestClientsBehaveAlike(t *testing.T) {
	t.Parallel()
	eachClient(t, testClientDirectly, goClient, reachletClient)
}

func TestClientsBehindAnIdleCutter(t *testing.T) {
	t.Parallel()
	eachClient(t, testClientBehindAnIdleCutter, goClient, reachletClient)
}

func TestClientsOutliveTheirHubs(t *testing.T) {
	testClientsOutliveTheirHubs(t, goClient, reachletClient)
}

// eachClient runs the kinds side by side however few cores there are, since they mostly wait.
func eachClient(t *testing.T, test func(*testing.T, clientKind), kinds ...clientKind) {
	var running sync.WaitGroup
	for _, kind := range kinds {
		running.Go(func() { t.Run(kind.name, func(t *testing.T) { test(t, kind) }) })
	}
	running.Wait()
}

func testClientDirectly(t *testing.T, kind clientKind) {
	f, name := shared(t), "alike-"+kind.name
	testClientBehaviour(t, kind.launch(t, name, issue(t, f, "us", name, wire.Grants{}), f.Hub("us-1").API))
}

// testClientBehindAnIdleCutter leaves the agent without calls for longer than the proxy allows.
func testClientBehindAnIdleCutter(t *testing.T, kind clientKind) {
	f, name := shared(t), "idle-"+kind.name
	proxy, err := testbed.StartIdleCutter(f.Hub("us-1").API, 3*time.Second)
	check(t, err)
	t.Cleanup(proxy.Close)
	p := newClientProbe(t, kind.launch(t, name, issue(t, f, "us", name, wire.Grants{}), proxy.Address))
	cuts := proxy.Cuts.Load()
	silent, err := new(net.Dialer).DialContext(t.Context(), "tcp", proxy.Address)
	check(t, err)
	defer silent.Close()
	eventually(t, "the proxy to cut a silent connection", func() bool { return proxy.Cuts.Load() > cuts })
	p.providesExactValues(t)
	p.calls(t)
	if hub := p.agent.await(t, p.client).Hub; hub != "us-1" {
		t.Errorf("the agent went round the proxy, to %s", hub)
	}
}

// testClientBehaviour is what every client does, by whatever way it reaches the region us. It ends the agent.
func testClientBehaviour(t *testing.T, agent *clientAgent) {
	p := newClientProbe(t, agent)
	t.Run("provides exact values", p.providesExactValues)
	t.Run("fails by reason", p.failsByReason)
	t.Run("reports progress", p.reportsProgress)
	t.Run("is cancelled", p.isCancelled)
	t.Run("calls", p.calls)
	t.Run("cancels", p.cancels)
	t.Run("passes the chain on", p.passesTheChainOn)
	t.Run("drains", p.drains)
}

// clientProbe calls an agent from another hub, and is what the agent calls.
type clientProbe struct {
	agent   *clientAgent
	client  *reach.Client
	service string
	// Its nest sends to nested and then waits for release. Its wait closes cancelled.
	nested             chan reach.CallInfo
	release, cancelled chan struct{}
}

func newClientProbe(t *testing.T, agent *clientAgent) *clientProbe {
	f := shared(t)
	p := &clientProbe{
		agent: agent, service: agent.service + "-probe",
		nested: make(chan reach.CallInfo, 1), release: make(chan struct{}, 1), cancelled: make(chan struct{}),
	}
	p.client = provide(t, f, f.Hub("us-2"), reach.Definition{Service: p.service, ACL: []string{agent.service}}, echo(),
		reach.Func("fail", func(context.Context, struct{}) (any, error) { return nil, errors.New("no") }),
		reach.Func("count", func(ctx context.Context, _ struct{}) (string, error) {
			return "done", errors.Join(reach.Progress(ctx, 1), reach.Progress(ctx, "二"))
		}),
		reach.Func("wait", func(ctx context.Context, _ struct{}) (any, error) {
			defer close(p.cancelled)
			err := reach.Progress(ctx, 0)
			<-ctx.Done()
			return nil, err
		}, reach.WithTimeout(2*patience)),
		reach.Func("nest", func(ctx context.Context, _ struct{}) ([]string, error) {
			p.nested <- reach.Info(ctx)
			select {
			case <-p.release:
			case <-ctx.Done():
			}
			return []string{"probe"}, nil
		}))
	provide(t, f, f.Hub("us-2"), reach.Definition{Service: agent.service + "-closed"}, echo())
	agent.await(t, p.client)
	return p
}

func fromProbe[T any](t *testing.T, channel <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-channel:
	case <-time.After(patience):
		t.Fatal("nothing reached the probe")
	}
	return value
}

// wantResponse compares text, so that no digit is lost on the way.
func (p *clientProbe) wantResponse(t *testing.T, call reach.Call, want string) {
	t.Helper()
	response, err := reach.Invoke[reach.JSON](t.Context(), p.client, call)
	check(t, errors.Join(err, response.Format()))
	if string(response) != want {
		t.Errorf("%s %s\n gave %s\n want %s", call.Operation, call.Payload, response, want)
	}
}

func (p *clientProbe) relay(service, operation, payload string, cancel bool) reach.Call {
	return p.agent.call("relay", fmt.Sprintf(`{"service":%q,"operation":%q,"payload":%s,"cancel":%t}`, service, operation, payload, cancel))
}

func (p *clientProbe) nest() reach.Call { return p.agent.call("nest", `{"route":["`+p.service+`"]}`) }

func (p *clientProbe) providesExactValues(t *testing.T) {
	p.wantResponse(t, p.agent.call("echo", exactMessage), exactMessage)
}

func (p *clientProbe) failsByReason(t *testing.T) {
	for _, c := range []struct {
		call     reach.Call
		reason   reach.Reason
		executed reach.Executed
		mention  string
	}{
		{p.agent.call("fail", `{}`), reach.AgentError, reach.ExecutedYes, "库存不足"},
		{p.agent.call("echo", `{"n":"one","text":"","extra":0}`), reach.InvalidPayload, reach.ExecutedNo, "/n"},
	} {
		_, err := p.client.Invoke(t.Context(), c.call, nil)
		failure, ok := errors.AsType[*reach.Error](err)
		if !ok || failure.Reason != c.reason || failure.Executed != c.executed || !strings.Contains(failure.Message+string(failure.Agent), c.mention) {
			t.Errorf("%s gave %#v", c.call.Operation, err)
		}
	}
}

func (p *clientProbe) reportsProgress(t *testing.T) {
	var reports []string
	call := p.agent.call("count", `{}`)
	call.OnProgress = func(data reach.JSON) { reports = append(reports, string(data)) }
	if p.wantResponse(t, call, `"done"`); !slices.Equal(reports, []string{"1", "2", "3"}) {
		t.Errorf("the progress was %q", reports)
	}
}

func (p *clientProbe) isCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	call := p.agent.call("wait", `{}`)
	call.OnProgress = func(reach.JSON) { cancel() }
	if _, err := p.client.Invoke(ctx, call, nil); !errors.Is(err, reach.Cancelled) {
		t.Fatalf("the call gave %v", err)
	}
	eventually(t, "the handler to be cancelled", func() bool { return slices.Contains(strings.Split(p.agent.printed(t), "\n"), "cancelled") })
}

func (p *clientProbe) calls(t *testing.T) {
	p.wantResponse(t, p.relay(p.service, "echo", exactMessage, false), `{"progress":[],"response":`+exactMessage+`}`)
	p.wantResponse(t, p.relay(p.service, "count", `{}`, false), `{"progress":[1,"二"],"response":"done"}`)
	failure := func(reason reach.Reason, executed reach.Executed) string {
		return fmt.Sprintf(`{"progress":[],"reason":%q,"executed":%q}`, reason, executed)
	}
	p.wantResponse(t, p.relay(p.service, "fail", `{}`, false), failure(reach.AgentError, reach.ExecutedYes))
	p.wantResponse(t, p.relay(p.service, "count", `[]`, false), failure(reach.InvalidPayload, reach.ExecutedNo))
	p.wantResponse(t, p.relay(p.agent.service+"-closed", "echo", `{}`, false), failure(reach.PermissionDenied, reach.ExecutedNo))
	p.wantResponse(t, p.relay(p.agent.service+"-absent", "echo", `{}`, false), failure(reach.ServiceNotFound, reach.ExecutedNo))
}

func (p *clientProbe) cancels(t *testing.T) {
	p.wantResponse(t, p.relay(p.service, "wait", `{}`, true), `{"progress":[0],"reason":"cancelled","executed":"unknown"}`)
	fromProbe(t, p.cancelled)
}

func (p *clientProbe) passesTheChainOn(t *testing.T) {
	call := p.nest()
	call.TraceID, call.RequestID, call.Timeout = freshTraceID(), "请求-1", 20*time.Second
	p.release <- struct{}{}
	p.wantResponse(t, call, `["`+p.agent.service+`","probe"]`)
	if seen := fromProbe(t, p.nested); seen.From != p.agent.service || seen.TraceID != call.TraceID || seen.RequestID != call.RequestID || seen.Timeout > call.Timeout {
		t.Errorf("the nested call was %+v", seen)
	}
	endless := `{"route":[` + strings.Repeat(`"`+p.agent.service+`",`, 20) + `"` + p.agent.service + `"]}`
	_, err := p.client.Invoke(t.Context(), p.agent.call("nest", endless), nil)
	if failure, ok := errors.AsType[*reach.Error](err); !ok || !strings.Contains(failure.Message+string(failure.Agent), "agent_error") {
		t.Errorf("a chain past the greatest depth gave %v", err)
	}
}

func (p *clientProbe) drains(t *testing.T) {
	finished := make(chan error, 1)
	go func() {
		_, err := p.client.Invoke(t.Context(), p.nest(), nil)
		finished <- err
	}()
	fromProbe(t, p.nested)
	check(t, p.agent.Signal(syscall.SIGTERM))
	eventually(t, "new calls to be refused", func() bool {
		_, err := p.client.Invoke(t.Context(), p.agent.call("echo", exactMessage), nil)
		if err != nil && wire.Classify(err).Executed != reach.ExecutedNo {
			t.Errorf("a call was lost: %v", err)
		}
		return err != nil
	})
	p.release <- struct{}{}
	check(t, fromProbe(t, finished))
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	check(t, p.agent.Wait(ctx))
}

// testClientsOutliveTheirHubs starts agents before any hub, and then kills the only hub that they were told of.
func testClientsOutliveTheirHubs(t *testing.T, kinds ...clientKind) {
	f := private(t, testbed.Options{Regions: []string{"us"}, Binary: binary})
	callerCreds, first := issue(t, f, "us", "caller", wire.Grants{}), f.Hub("us-1")
	for _, kind := range kinds {
		issue(t, f, "us", kind.name, wire.Grants{})
	}
	for _, hub := range f.Hubs() {
		check(t, hub.Kill())
	}
	var agents []*clientAgent
	for _, kind := range kinds {
		agents = append(agents, kind.launch(t, kind.name, f.CredsDir("us", kind.name), first.API))
	}
	check(t, f.Restart(t.Context(), f.Hubs()...))
	caller := connect(t, f, callerCreds, f.Hub("us-2"))
	for _, agent := range agents {
		if hub := agent.await(t, caller).Hub; hub != first.Node {
			t.Fatalf("%s is on %s, of which it was not told", agent.service, hub)
		}
	}
	killed := time.Now()
	check(t, first.Kill())
	for _, agent := range agents {
		hub := agent.await(t, caller).Hub
		t.Logf("%s is callable on %s, %s after the kill", agent.service, hub, time.Since(killed).Round(time.Millisecond))
	}
}
