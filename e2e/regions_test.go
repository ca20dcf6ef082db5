package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// metricOf reads a metric that has no labels.
func metricOf(t *testing.T, hub *testbed.Hub, name string) float64 {
	t.Helper()
	page, err := hub.Get(t.Context(), "/metrics")
	check(t, err)
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	check(t, err)
	return value
}

func regionsSeenBy(t *testing.T, admin *reach.Client) map[string]wire.RegionStatus {
	t.Helper()
	var status wire.FederationStatus
	check(t, admin.Request(t.Context(), wire.MethodFederationStatus, nil, &status))
	regions := map[string]wire.RegionStatus{}
	for _, region := range status.Regions {
		regions[region.Region] = region
	}
	return regions
}

func TestAnotherFederationOnADeadHubsPortsIsRefused(t *testing.T) {
	t.Parallel()
	theirs := private(t, testbed.Options{Binary: binary, Regions: []string{"eu"}})
	check(t, register(t.Context(), connect(t, theirs, theirs.AdminDir("eu")), "foreign"))
	for _, hub := range theirs.Hubs() {
		check(t, hub.Kill())
	}
	ours := private(t, testbed.Options{Binary: binary})
	dead, caller := ours.Hub("eu-1"), issue(t, ours, "us", "caller", wire.Grants{})
	provide(t, ours, ours.Hub("eu-2"), open("steady"), echo())
	check(t, ours.WaitForService(t.Context(), caller, "steady"))

	// It has the dead hub's name, ports, siblings and seeds, and only its keys and data are its own.
	stranger := theirs.Hub("eu-1")
	check(t, dead.Kill())
	config, err := os.ReadFile(dead.Config)
	check(t, err)
	check(t, os.WriteFile(stranger.Config, config, 0o600))
	check(t, stranger.Start())

	calls := &traffic{t: t}
	for _, hub := range ours.Running() {
		calls.add(connect(t, ours, caller, hub), "steady")
	}
	for _, refusal := range []string{"refused a connection to the Raft port", "refused a hub of another federation", "peer refused"} {
		eventually(t, "a log to say: "+refusal, func() bool {
			return strings.Contains(ours.Hub("eu-2").Log()+ours.Hub("eu-3").Log(), refusal)
		})
	}
	calls.flow()
	for _, hub := range ours.Running() {
		admin := connect(t, ours, ours.AdminDir(hub.Region), hub)
		if err := admin.Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: "foreign"}, nil); !errors.Is(err, reach.ServiceNotFound) {
			t.Errorf("%s, asked for the stranger's service: %v", hub.Node, err)
		}
		for _, link := range regionsSeenBy(t, admin)["eu"].Links {
			if link.Node == dead.Node && link.Up {
				t.Errorf("%s has a link to the stranger", hub.Node)
			}
		}
	}
	if _, err := dead.Get(t.Context(), "/readyz"); err == nil || metricOf(t, dead, "reach_raft_has_leader")+metricOf(t, dead, "reach_services") != 0 {
		t.Error("the stranger is ready, follows our leader or holds services")
	}
	fail(t, ours.CLI(t.Context(), "", "call", "steady", "echo", "--creds", caller, "--hub", dead.API), "not a trusted hub")
}

func TestThousandsOfChangingCapabilitiesConverge(t *testing.T) {
	t.Parallel()
	const services, each, rounds = 30, 100, 3
	f := private(t, testbed.Options{Binary: binary})
	admins := map[string]*reach.Client{}
	for _, hub := range f.Hubs() {
		admins[hub.Node] = connect(t, f, f.AdminDir(hub.Region), hub)
	}
	var writers sync.WaitGroup
	for _, hub := range []string{"us-1", "eu-2"} {
		writers.Go(func() {
			for n := range services * rounds {
				definition := reach.Definition{Service: fmt.Sprint(hub, "-", n%services), ACL: []string{"caller@us"}}
				for i := range each {
					definition.Capabilities = append(definition.Capabilities, reach.Capability{Name: fmt.Sprint("round", n/services, "_", i)})
				}
				if err := admins[hub].Request(t.Context(), wire.MethodDefine, definition, nil); err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()

	home := map[string]string{"us": "us-1", "eu": "eu-2"}
	for node, admin := range admins {
		for region, author := range home {
			eventually(t, node+" to hold the last summary of "+region, func() bool {
				var status wire.ClusterStatus
				check(t, admins[author].Request(t.Context(), wire.MethodClusterStatus, nil, &status))
				known := regionsSeenBy(t, admin)[region]
				return known.Services == services && known.Counter == status.Hubs[0].Index
			})
			var detail wire.ServiceDetail
			check(t, admin.Request(t.Context(), wire.MethodGet, wire.ServiceQuery{Service: fmt.Sprint(author, "-", services-1)}, &detail))
			wantText(t, detail.Capabilities[0].Name, fmt.Sprint("round", rounds-1))
		}
	}

	// Each summary has an age of its own, which starts again with a change.
	aged := regexp.MustCompile(`(?s)AGE\n.*eu +\S+ +\S+ +30 +\S+ +[1-9]\d*s\n.*us +\S+ +\S+ +30 +\S+ +[1-9]\d*s\n`)
	eventually(t, "status to show both ages", func() bool {
		return aged.MatchString(succeed(t, f.CLI(t.Context(), "", "federation", "status", "--creds", f.AdminDir("us"))))
	})
	check(t, register(t.Context(), admins["eu-1"], "fresh"))
	eventually(t, "the age of eu's summary to start again", func() bool {
		regions := regionsSeenBy(t, admins["us-2"])
		return regions["eu"].Services == services+1 && regions["eu"].SummaryAge+wire.Duration(400*time.Millisecond) < regions["us"].SummaryAge
	})
}

func TestProvidersInTwoFarRegionsLeaveInTurn(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Regions: []string{"us", "eu", "ap"}, HubsPerRegion: 1})
	caller := issue(t, f, "us", "caller", wire.Grants{})
	providers := map[string]*reach.Client{}
	client := connect(t, f, caller)
	for _, region := range []string{"eu", "ap"} {
		providers[region] = provide(t, f, f.Hubs(region)[0], open("far"), echo())
		eventually(t, "us to hear of "+region, func() bool {
			_, err := client.Invoke(t.Context(), reach.Call{Service: "far", Operation: "echo", Region: region}, nil)
			return err == nil
		})
	}
	calls := &traffic{t: t}
	calls.add(client, "far")
	calls.flow()
	nearest, err := client.Invoke(t.Context(), reach.Call{Service: "far", Operation: "echo"}, nil)
	check(t, err)
	check(t, providers[nearest.Region].Shutdown(t.Context()))
	delete(providers, nearest.Region)
	calls.flow()
	calls.stop()
	for _, last := range providers {
		check(t, last.Close())
	}

	// Each far region still lists the other as having the service, and must not pass the call on.
	eventually(t, "the last provider to be missed", func() bool {
		_, err := client.Invoke(t.Context(), reach.Call{Service: "far", Operation: "echo"}, nil)
		return errors.Is(err, reach.NoAvailableAgent)
	})
	if _, err = client.Invoke(t.Context(), reach.Call{Service: "far", Operation: "echo", TraceID: "nobody-left"}, nil); !errors.Is(err, reach.NoAvailableAgent) {
		t.Fatal(err)
	}
	eventually(t, "one audit line in each region", func() bool { return len(audited(t, f, "nobody-left")) == 3 })

	for _, region := range []string{"eu", "ap"} {
		succeed(t, f.CLI(t.Context(), "", "registry", "deregister", "--service", "far", "--creds", f.AdminDir(region)))
	}
	eventually(t, "the service to be withdrawn", func() bool {
		_, err := client.Invoke(t.Context(), reach.Call{Service: "far", Operation: "echo"}, nil)
		return errors.Is(err, reach.ServiceNotFound)
	})
}

func TestMixedCallsBetweenRegionsLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	f := private(t, testbed.Options{Binary: binary, HubsPerRegion: 1})
	var holding atomic.Int64
	provide(t, f, f.Hub("eu-1"), open("mixed"), echo(),
		reach.Func("fail", func(context.Context, any) (any, error) { return nil, errors.New("no") }),
		reach.Func("hold", func(ctx context.Context, _ any) (any, error) {
			defer holding.Add(-1)
			holding.Add(1)
			<-ctx.Done()
			return nil, ctx.Err()
		}))
	caller := issue(t, f, "us", "caller", wire.Grants{})
	check(t, f.WaitForService(t.Context(), caller, "mixed"))
	client, large := connect(t, f, caller), strings.Repeat("x", 100<<10)
	mixedCall := func(n int64) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		call, want := reach.Call{Service: "mixed", Operation: "hold"}, error(nil)
		switch n % 4 {
		case 0:
			call.Operation = "echo"
		case 1:
			call.Operation, want = "fail", reach.AgentError
		case 2:
			call.Timeout, want = 5*time.Millisecond, reach.Timeout
		case 3:
			defer time.AfterFunc(5*time.Millisecond, cancel).Stop()
			want = context.Canceled
		}
		if n%101 == 0 { // It takes a stream of its own.
			call.Payload = large
		}
		if _, err := client.Invoke(ctx, call, nil); !errors.Is(err, want) {
			t.Errorf("call %d gave %v, want %v", n, err, want)
		}
	}
	mixedCall(0)
	const slack = 15 // Lanes between hubs open with use, and stay.
	var baselines []float64
	for _, hub := range f.Hubs() {
		baselines = append(baselines, metricOf(t, hub, "go_goroutines")+slack)
	}

	var next atomic.Int64
	var callers sync.WaitGroup
	for range 64 {
		callers.Go(func() {
			for n := next.Add(1); n <= 10_000 && !t.Failed(); n = next.Add(1) {
				mixedCall(n)
			}
		})
	}
	callers.Wait()
	mixedCall(0)
	mixedCall(4)
	eventually(t, "the handlers to be cancelled", func() bool { return holding.Load() == 0 })
	for i, hub := range f.Hubs() {
		eventually(t, "the goroutines of "+hub.Node+" to end", func() bool { return metricOf(t, hub, "go_goroutines") <= baselines[i] })
	}
}
