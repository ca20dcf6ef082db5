package e2e

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/uplink"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// pollBalancer ends TLS and hands each request to the next hub, with a limit of 1 MiB.
type pollBalancer struct {
	address string
	ca      []byte
	// upgrades answers WebSocket handshakes in place of the hubs, unless it is nil.
	upgrades atomic.Pointer[http.HandlerFunc]
	polls    atomic.Int64 // in progress
}

func startPollBalancer(t *testing.T, upgrades http.HandlerFunc, hubs ...*testbed.Hub) *pollBalancer {
	b, turn := new(pollBalancer), new(atomic.Int64)
	b.upgrades.Store(&upgrades)
	quiet := slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, MaxIdleConnsPerHost: 16}
	proxy := &httputil.ReverseProxy{Transport: transport, ErrorLog: quiet, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL.Scheme, r.Out.URL.Host = "https", hubs[int(turn.Add(1))%len(hubs)].API
	}}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch upgrades := *b.upgrades.Load(); {
		case r.URL.Path == "/ws" && upgrades != nil:
			upgrades(w, r)
		case r.ContentLength > 1<<20:
			w.WriteHeader(http.StatusRequestEntityTooLarge)
		case r.URL.Path == "/ws":
			proxy.ServeHTTP(w, r)
		default:
			b.polls.Add(1)
			defer b.polls.Add(-1)
			proxy.ServeHTTP(w, r)
		}
	}))
	server.Config.ErrorLog = quiet
	server.StartTLS()
	t.Cleanup(transport.CloseIdleConnections)
	t.Cleanup(server.Close)
	b.address, b.ca = server.Listener.Addr().String(), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	return b
}

func forbidUpgrade(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }

func connectVia(t *testing.T, dir, address string) *reach.Client {
	t.Helper()
	client, err := reach.Connect(t.Context(), reach.Options{Creds: dir, Hubs: []string{address}, Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	t.Cleanup(func() { check(t, client.Close()) })
	return client
}

func bearerFor(t *testing.T, f *testbed.Federation, name string, ca []byte) string {
	t.Helper()
	dir, err := f.IssueBearer(t.Context(), "us", name, ca)
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(dir)) })
	return dir
}

// selfCaller connects through address, and provides a service of its own name that it may call.
func selfCaller(t *testing.T, dir, name, address string, more ...reach.Operation) *reach.Client {
	t.Helper()
	client := connectVia(t, dir, address)
	_, err := client.Provide(t.Context(), reach.Definition{Service: name, ACL: []string{name, "poll-caller"}}, append(more, echo())...)
	check(t, err)
	return client
}

func echoText(ctx context.Context, client *reach.Client, service string, size int) error {
	sent, got := strings.Repeat("x", size), ""
	_, err := client.Invoke(ctx, reach.Call{Service: service, Operation: "echo", Payload: sent}, &got)
	if err == nil && got != sent {
		err = fmt.Errorf("sent %d bytes and got %d", size, len(got))
	}
	return err
}

func wantOnlyLargeCallsFail(t *testing.T, client *reach.Client, service string) {
	t.Helper()
	if err := echoText(t.Context(), client, service, 2<<20); !errors.Is(err, wire.TooLarge) {
		t.Fatalf("past the proxy's limit: %v", err)
	}
	check(t, echoText(t.Context(), client, service, 900<<10))
}

func TestPollingStandsInForABlockedWebSocket(t *testing.T) {
	t.Parallel()
	for name, upgrades := range map[string]http.HandlerFunc{
		"refused": forbidUpgrade,
		"mangled": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Welcome</h1>") },
		"hanging": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, service := shared(t), "poll-"+name
			proxy := startPollBalancer(t, upgrades, f.Hubs("us")...)
			client, calls := selfCaller(t, bearerFor(t, f, service, proxy.ca), service, proxy.address), &traffic{t: t}
			calls.add(client, service)
			wantOnlyLargeCallsFail(t, client, service)
			calls.flow()

			proxy.upgrades.Store(new(http.HandlerFunc))
			eventually(t, "the return to WebSocket", func() bool { return echoText(t.Context(), client, service, 2<<20) == nil })
			eventually(t, "the end of polling", func() bool { return proxy.polls.Load() == 0 })
			calls.flow()
		})
	}
}

func TestPollingEndsWithRevocation(t *testing.T) {
	t.Parallel()
	f := shared(t)
	proxy := startPollBalancer(t, forbidUpgrade, f.Hubs("us")...)
	client := selfCaller(t, bearerFor(t, f, "poll-revoked", proxy.ca), "poll-revoked", proxy.address)
	succeed(t, f.CLI(t.Context(), "", "auth", "revoke", "poll-revoked", "--creds", f.AdminDir("us")))
	eventually(t, "the refusal", func() bool { return errors.Is(echoText(t.Context(), client, "poll-revoked", 1), wire.Unauthenticated) })
}

func TestPollingOutlivesHubsBehindABalancer(t *testing.T) {
	f := private(t, testbed.Options{Binary: binary, Regions: []string{"us"}})
	proxy := startPollBalancer(t, forbidUpgrade, f.Hubs()...)
	client, calls := selfCaller(t, bearerFor(t, f, "polled", proxy.ca), "polled", proxy.address), &traffic{t: t}
	calls.add(client, "polled")
	calls.flow()
	stopped := f.Hub(client.Hello().Node)
	check(t, stopped.Stop(t.Context()))
	calls.flow()
	calls.stop()
	check(t, f.Restart(t.Context(), stopped))

	victim := f.Hub(client.Hello().Node)
	caller := connect(t, f, issue(t, f, "us", "poll-caller", wire.Grants{}), others(f.Hubs(), victim)[0])
	check(t, victim.Kill())
	killed := time.Now()
	eventually(t, "a call", func() bool {
		// A call that went to the dead hub would hide the recovery.
		ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
		defer cancel()
		return echoText(ctx, caller, "polled", 1) == nil
	})
	t.Logf("callable again after %s", time.Since(killed))
}

func pollingLink(t *testing.T, dir string, hub *testbed.Hub) *uplink.Link {
	t.Helper()
	credentials, err := creds.Find(dir)
	check(t, err)
	link, err := uplink.New(uplink.Config{Credentials: credentials, Hubs: []string{hub.API}, Transport: uplink.Polling, Logger: slog.New(slog.DiscardHandler)})
	check(t, err)
	t.Cleanup(link.Close)
	return link
}

func TestPollingRenewsItsToken(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Regions: []string{"us"}, HubsPerRegion: 1, Settings: "token_ttl: 2s\n"})
	dir := issue(t, f, "us", "renewer", wire.Grants{})
	link, tokens := pollingLink(t, dir, f.Hubs()[0]), map[string]bool{}
	eventually(t, "renewals", func() bool {
		check(t, link.Request(t.Context(), wire.MethodHello, nil, nil))
		current, err := creds.Find(dir)
		check(t, err)
		tokens[current.Token()] = true
		return len(tokens) >= 4
	})
	if route := link.Route(); route.Transport != uplink.Polling {
		t.Errorf("the route is %+v", route)
	}
}

// BenchmarkPolling has both the caller and the provider poll one hub.
func BenchmarkPolling(b *testing.B) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	f, err := testbed.Start(b.Context(), testbed.Options{Binary: binary, Regions: []string{"us"}, HubsPerRegion: 1})
	must(err)
	defer f.Close()
	dir, err := f.Issue(b.Context(), "us", "polled", wire.Grants{})
	must(err)
	b.Setenv("REACH_TRANSPORT", string(uplink.Polling))
	provider, err := f.Connect(b.Context(), dir)
	must(err)
	_, err = provider.Provide(b.Context(), reach.Definition{Service: "polled", ACL: []string{"polled"}}, echo())
	must(err)
	caller, err := f.Connect(b.Context(), dir)
	must(err)
	for _, load := range []struct{ bytes, callers int }{{100, 1}, {100, 256}, {256 << 10, 8}} {
		b.Run(fmt.Sprintf("bytes=%d/callers=%d", load.bytes, load.callers), func(b *testing.B) {
			var callers sync.WaitGroup
			var started atomic.Int64
			for range load.callers {
				callers.Go(func() {
					for started.Add(1) <= int64(b.N) && !b.Failed() {
						if err := echoText(b.Context(), caller, "polled", load.bytes); err != nil {
							b.Error(err)
						}
					}
				})
			}
			callers.Wait()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
		})
	}
}

func TestPollingLeavesAStoppingHubDirectly(t *testing.T) {
	t.Setenv("REACH_TRANSPORT", string(uplink.Polling))
	f := private(t, testbed.Options{Regions: []string{"us"}})
	client, calls := selfCaller(t, issue(t, f, "us", "polled", wire.Grants{}), "polled", f.Hub("us-1").API), &traffic{t: t}
	calls.add(client, "polled")
	calls.flow()
	check(t, f.Hub("us-1").Stop(t.Context()))
	calls.flow()
}
