package e2e

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/load"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func briefBench(t *testing.T, f *testbed.Federation, credsDir string, args ...string) testbed.Output {
	t.Helper()
	return f.CLI(t.Context(), "", slices.Concat([]string{"bench", "--creds", credsDir, "--duration", "200ms", "--connections", "2", "--in-flight", "2"}, args)...)
}

func TestBenchCallsItsOwnServiceAndRemovesIt(t *testing.T) {
	f := shared(t)
	for _, credsDir := range []string{
		issue(t, f, "us", "bench-admin", wire.Grants{Roles: []string{"admin"}}),
		issue(t, f, "us", "bench-plain", wire.Grants{}),
		issue(t, f, "us", "bench-granted", wire.Grants{Provide: []string{"reach-bench-*"}}),
	} {
		result := parse[load.Result](t, []byte(succeed(t, briefBench(t, f, credsDir, "--json", "--payload-bytes", "2000"))))
		if result.Calls == 0 || result.P50MS <= 0 || result.P99MS < result.P50MS || len(result.Errors) > 0 {
			t.Errorf("%s: %+v", credsDir, result)
		}
	}
	listed := succeed(t, f.CLI(t.Context(), "", "registry", "list", "--json", "--creds", f.AdminDir("us")))
	if strings.Contains(listed, "0.0.0-bench") {
		t.Errorf("an echo service is left:\n%s", listed)
	}
}

func TestBenchCallsARealServiceOnlyByName(t *testing.T) {
	f := shared(t)
	var calls atomic.Int64
	credsDir := issue(t, f, "us", "bench-real", wire.Grants{})
	_, err := connect(t, f, credsDir).Provide(t.Context(), reach.Definition{Service: "bench-real", ACL: []string{"bench-real"}},
		reach.RawFunc("work", func(_ context.Context, payload reach.JSON) (reach.JSON, error) {
			if string(payload) == `{"fail":true}` && calls.Add(1) > 1 {
				return nil, errors.New("out of order")
			}
			return payload, nil
		}))
	check(t, err)

	fail(t, briefBench(t, f, credsDir), "no free name", "--provide 'reach-bench-*'")
	paced := parse[load.Result](t, []byte(succeed(t, briefBench(t, f, credsDir, "bench-real", "work", "--rate", "20", "--json"))))
	if paced.Calls < 1 || paced.Calls > 5 {
		t.Errorf("20 calls/s for 200 ms made %d", paced.Calls)
	}
	failing := briefBench(t, f, credsDir, "bench-real", "work", `{"fail":true}`)
	fail(t, failing, "calls failed")
	wantText(t, failing.Stdout, "CALLS/S", "agent_error", "out of order")

	fail(t, briefBench(t, f, credsDir, "bench-real", "absent"), "service_not_found")
	fail(t, briefBench(t, f, credsDir, "bench-real"), "name the operation")
	fail(t, briefBench(t, f, credsDir, "--rate", "0"), "--rate must be at least 1")
	fail(t, briefBench(t, f, credsDir, "--payload-bytes", "999999999"), "256 MiB")
}
