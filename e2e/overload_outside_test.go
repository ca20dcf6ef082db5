//go:build outside

package e2e

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/agent-reach/reach/transport/ws"
	"golang.org/x/sync/errgroup"
)

var (
	overloadFor  = flag.Duration("overload.for", 10*time.Second, "how long TestOutsideOverload keeps up the load")
	overloadIdle = flag.Int("overload.idle", 500, "how many idle replicas of one identity stay connected meanwhile")
)

// overloadWork is how long each provider takes over a call, so that a flood piles up.
const overloadWork = 100 * time.Millisecond

// The services: an agent on the hub, an HTTP tool, and an agent on a sibling.
var overloadServices = []string{"near", "tool", "far"}

func TestOutsideOverload(t *testing.T) {
	cgroup := memoryCgroup(t, 1<<30)
	f := private(t, testbed.Options{Regions: []string{"us"}, Binary: confinedBinary(t, cgroup, "us-1")})
	hub := f.Hub("us-1")
	members, err := os.ReadFile(filepath.Join(cgroup, "cgroup.procs"))
	check(t, err)
	wantText(t, string(members), strconv.Itoa(hub.PID()))
	provideOverloaded(t, f)
	ordinaryDir := issue(t, f, "us", "ordinary", wire.Grants{})
	for _, service := range overloadServices {
		check(t, f.WaitForService(t.Context(), ordinaryDir, service))
	}
	ordinary := connect(t, f, ordinaryDir, hub)
	client := func(name string) *rawClient { return newRawClient(t, issue(t, f, "us", name, wire.Grants{})) }
	flooder, deaf, bulky := client("flooder"), client("deaf"), client("bulky")
	connectIdle(t, client("replica"), hub)
	t.Logf("with %d idle agents: RSS %d MiB", *overloadIdle, peakRSS(t, hub.PID()))

	ctx, cancel := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer cancel()
	for i, service := range slices.Repeat(overloadServices, 16) {
		load.Go(func() { pester(ctx, flooder, hub, invokeEcho(service, "{}"), 64, true) })
		if i < 12 {
			load.Go(func() { pester(ctx, deaf, hub, invokeEcho(service, `{"inflate":1}`), 4, false) })
			load.Go(func() { pester(ctx, bulky, hub, invokeEcho(service, `{"a":`+quotedBytes(4<<20-1024)+`}`), 1, true) })
		}
	}
	for _, service := range overloadServices {
		load.Go(func() { callThroughOverload(ctx, t, ordinary, service) })
	}
	load.Go(func() {
		for _, service := range slices.Repeat(overloadServices, 2) {
			newcomer := newRawClient(t, ordinaryDir)
			if answer := newcomer.rpc(hub.API, invokeEcho(service, "{}")); answer.Error != nil {
				t.Errorf("%s, on a new connection: %+v", service, answer.Error)
			}
		}
	})
	refusals := func() float64 {
		return limitMetric(t, hub, "refusals_total", "identity_bytes") + limitMetric(t, hub, "refusals_total", "hub_bytes")
	}
	<-time.After(*overloadFor)
	eventually(t, "the load to reach a limit", func() bool { return refusals() > 0 })
	cancel()
	load.Wait()

	_, err = hub.Get(t.Context(), "/readyz")
	check(t, err)
	t.Logf("peak RSS %d MiB; %.0f refusals for bytes", peakRSS(t, hub.PID()), refusals())
	if connected := limitMetric(t, hub, "used", "hub_connections"); connected < float64(*overloadIdle) {
		t.Errorf("only %.0f connections are left", connected)
	}
	eventually(t, "all bytes to be released", func() bool {
		return limitMetric(t, hub, "used", "hub_bytes")+limitMetric(t, hub, "used", "hub_arriving_bytes") == 0
	})
}

func provideOverloaded(t *testing.T, f *testbed.Federation) {
	inflated := []byte(quotedBytes(256 << 10))
	work := func(ctx context.Context, payload reach.JSON) (reach.JSON, error) {
		select {
		case <-time.After(overloadWork):
		case <-ctx.Done():
		}
		if string(payload) == `{"inflate":1}` {
			return inflated, nil
		}
		return payload, nil
	}
	for service, node := range map[string]string{"near": "us-1", "far": "us-2"} {
		provide(t, f, f.Hub(node), reach.Definition{Service: service, Version: "1", ACL: []string{"*"}}, reach.RawFunc("echo", work))
	}
	tool := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		body, _ = work(r.Context(), body)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(body)
	}))
	t.Cleanup(tool.Close)
	definition := fmt.Sprintf("service: tool\nversion: 1\nacl: ['*']\ncapabilities: [{name: echo}]\ntransport: {type: http, base_url: %q}\n", tool.URL)
	succeed(t, f.CLI(t.Context(), definition, "registry", "register", "-f", "-", "--creds", f.AdminDir("us")))
}

func (c *rawClient) dialFrames(ctx context.Context, hub *testbed.Hub) (*ws.Conn, error) {
	return ws.Dial(ctx, "wss://"+hub.API+"/ws", c.tls, c.header(), ws.Options{MessageBytes: 8 << 20, PingInterval: 10 * time.Second, Timeout: time.Hour})
}

func connectIdle(t *testing.T, client *rawClient, hub *testbed.Hub) {
	var dials errgroup.Group
	dials.SetLimit(32)
	for range *overloadIdle {
		dials.Go(func() error {
			conn, err := client.dialFrames(t.Context(), hub)
			if err == nil {
				t.Cleanup(func() { _ = conn.Close() })
			}
			return err
		})
	}
	check(t, dials.Wait())
}

// pester sends a message as fast as the hub takes it, and connects again when it is thrown out.
func pester(ctx context.Context, client *rawClient, hub *testbed.Hub, message string, atOnce int, reads bool) {
	frames := make([][]byte, atOnce)
	for ctx.Err() == nil {
		conn, err := client.dialFrames(ctx, hub)
		if err != nil {
			continue
		}
		stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
		var reading sync.WaitGroup
		reading.Go(func() {
			for open := reads; open; {
				_, err := conn.ReadFrame()
				open = err == nil
			}
		})
		for err == nil {
			for i := range frames {
				frames[i] = append(frames[i][:0], message...) // Writing masks them.
			}
			err = conn.WriteFrames(frames)
		}
		stop()
		_ = conn.Close()
		reading.Wait()
	}
}

func callThroughOverload(ctx context.Context, t *testing.T, client *reach.Client, service string) {
	var waits []time.Duration
	for ctx.Err() == nil {
		began := time.Now()
		if _, err := client.Invoke(t.Context(), reach.Call{Service: service, Operation: "echo"}, nil); err != nil {
			t.Errorf("the ordinary call to %s: %v", service, err)
			return
		}
		waits = append(waits, (time.Since(began) - overloadWork).Round(time.Millisecond))
	}
	slices.Sort(waits)
	t.Logf("%s: %d ordinary calls, delayed by %s (median) and %s (worst)", service, len(waits), waits[len(waits)/2], waits[len(waits)-1])
}
