package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

func traceFrom(t *testing.T, credsDir, id string, flags ...string) (tree wire.Trace) {
	t.Helper()
	printed := succeed(t, as(t, credsDir)("", append(flags, "trace_view", "--trace-id", id)...))
	check(t, json.Unmarshal([]byte(printed), &tree))
	return tree
}

func freshTraceID() string { return fmt.Sprint("trace-", time.Now().UnixNano()) }

func auditDirOf(hub *testbed.Hub) string {
	return filepath.Join(filepath.Dir(hub.Config), "data", "audit")
}

func newestSegment(t *testing.T, hub *testbed.Hub) (path string, lines [][]byte) {
	t.Helper()
	segments, err := filepath.Glob(filepath.Join(auditDirOf(hub), "*.jsonl"))
	check(t, err)
	path = slices.Max(segments)
	data, err := os.ReadFile(path)
	check(t, err)
	return path, slices.Collect(bytes.Lines(data))
}

func TestTraceViewShowsANestedCrossRegionCall(t *testing.T) {
	f, id := shared(t), freshTraceID()
	buyer := issue(t, f, "us", "tv-buyer", wire.Grants{})
	auditor := issue(t, f, "eu", "tv-auditor", wire.Grants{Roles: []string{"auditor"}})
	provide(t, f, f.Hub("eu-2"), reach.Definition{Service: "tv-card", Samples: &wire.Samples{Redact: []string{"pin"}}}, echo())
	rules := `policy tv-tills { match { service tv-card  policy_hint.from "tv-till@us" } action { effect allow } }`
	succeed(t, as(t, f.AdminDir("eu"))("", "policy", "apply", "-f", writeFile(t, "tv-cards.policy", rules)))
	till := connect(t, f, issue(t, f, "us", "tv-till", wire.Grants{}), f.Hub("us-2"))
	_, err := till.Provide(t.Context(), reach.Definition{Service: "tv-till", ACL: []string{"tv-buyer"}},
		reach.RawFunc("pay", func(ctx context.Context, payload reach.JSON) (reach.JSON, error) {
			result, err := till.Invoke(ctx, reach.Call{Service: "tv-card", Operation: "echo", Payload: payload}, nil)
			return result.Response, err
		}))
	check(t, err)
	check(t, f.WaitForService(t.Context(), f.CredsDir("us", "tv-till"), "tv-card"))
	check(t, f.WaitForService(t.Context(), buyer, "tv-till"))

	client := connect(t, f, buyer, f.Hub("us-1"))
	_, err = client.Invoke(t.Context(), reach.Call{Service: "tv-till", Operation: "pay", TraceID: id, Payload: reach.JSON(`{"pin":"open sesame","cents":12345678901234567890}`)}, nil)
	check(t, err)
	if _, err := client.Invoke(t.Context(), reach.Call{Service: "tv-nothing", Operation: "x", TraceID: id}, nil); !errors.Is(err, reach.ServiceNotFound) {
		t.Fatalf("an unknown service gave %v", err)
	}

	shape := regexp.MustCompile(`(?m)^tv-buyer → tv-till\.pay +us +us-1 +ok +\+0\.00 ms +[\d.]+ ms .*
├ attempt 1: \S+ +us +us-2 +ok .*
└ tv-till → tv-card\.echo +us +us-2 +ok .*
  ├ attempt 1: forward to eu +eu .*
  └ received in eu +eu +eu-\d +ok .*tv-tills
    └ attempt 1: \S+ +eu +eu-2 +ok .*
tv-buyer → tv-nothing\.x \[1\] +us +us-1 +service_not_found `)
	for _, creds := range []string{f.AdminDir("us"), auditor} {
		if printed := succeed(t, as(t, creds)("", "trace", id)); !shape.MatchString(printed) || strings.Contains(printed, "cents") {
			t.Errorf("as %s:\n%s", creds, printed)
		}
	}
	if tree := traceFrom(t, auditor, id, "--json"); len(tree.Calls) != 2 || len(tree.Calls[0].Calls) != 1 || len(tree.Calls[0].Calls[0].Hops) != 2 {
		t.Errorf("the tree is %+v", tree)
	}
	const sample = `{"pin":"[redacted]","cents":12345678901234567890}`
	wantText(t, succeed(t, as(t, f.AdminDir("us"))("", "trace", id, "--payloads")), "payload: "+sample, "response: "+sample)
	for _, region := range []string{"us", "eu"} {
		if exported := succeed(t, as(t, f.AdminDir(region))("", "audit", "export", "--service", "tv-card")); !strings.Contains(exported, id) || strings.Contains(exported, "sesame") {
			t.Errorf("%s recorded:\n%s", region, exported)
		}
	}

	for _, command := range [][]string{{"trace", id}, {"audit", "export"}, {"audit", "tail"}, {"audit", "verify"}} {
		fail(t, as(t, buyer)("", command...), "admin or auditor")
	}
	fail(t, as(t, auditor)("", "trace", "never-"+id), "no call with the trace id")
	actions := succeed(t, as(t, auditor)("", "audit", "export", "--from", "admin", "--since", "10m"))
	wantText(t, actions, `"action":"auth.issue","target":"tv-auditor`, `"action":"policy.apply","target":"tv-cards`)
}

func TestAGuessedTraceIDOpensNothingInAnotherRegion(t *testing.T) {
	f, id := shared(t), freshTraceID()
	payroll := provide(t, f, f.Hub("eu-1"), reach.Definition{Service: "tv-payroll", ACL: []string{"tv-payroll"}}, echo())
	call := reach.Call{Service: "tv-payroll", Operation: "echo", TraceID: id}
	_, err := payroll.Invoke(t.Context(), call, nil)
	check(t, err)
	fail(t, as(t, f.AdminDir("us"))("", "trace", id), "no call with the trace id")

	guesser := connect(t, f, f.AdminDir("us"))
	eventually(t, "eu's refusal", func() bool {
		_, err := guesser.Invoke(t.Context(), call, nil)
		return errors.Is(err, reach.PermissionDenied)
	})
	tree := traceFrom(t, f.AdminDir("us"), id, "--json")
	if slices.ContainsFunc(tree.Calls, func(c *wire.TraceCall) bool { return c.From != "admin" }) || !slices.Equal(tree.Withheld, []string{"eu"}) {
		t.Errorf("us was shown %+v", tree)
	}
}

func TestAuditThroughACrashAndTampering(t *testing.T) {
	f := private(t, testbed.Options{Binary: binary, Regions: []string{"us"}})
	steady, victim := f.Hub("us-1"), f.Hub("us-3")
	flags := []string{"--creds", f.AdminDir("us"), "--hub", steady.API}
	admin := func(args ...string) testbed.Output { return f.CLI(t.Context(), "", append(args, flags...)...) }
	provide(t, f, steady, reach.Definition{Service: "ledger", ACL: []string{"admin"}}, echo())
	check(t, f.WaitForService(t.Context(), f.AdminDir("us"), "ledger"))
	callAt := func(hub *testbed.Hub, requestID string) {
		client := connect(t, f, f.AdminDir("us"), hub)
		defer client.Close()
		_, err := client.Invoke(t.Context(), reach.Call{Service: "ledger", Operation: "echo", TraceID: "books", RequestID: requestID}, nil)
		check(t, err)
	}
	for i, hub := range []*testbed.Hub{victim, steady, victim, victim, victim} {
		callAt(hub, fmt.Sprint("=step", i))
	}

	csv := filepath.Join(t.TempDir(), "books.csv")
	wantText(t, succeed(t, admin("audit", "export", "--service", "ledger", "--status", "ok", "-o", csv)), ": 5.")
	exported, err := os.ReadFile(csv)
	check(t, err)
	if !regexp.MustCompile(`^ts,.*\n.*,'=step0,.*us-3.*\n.*,'=step1,.*us-1.*\n.*,'=step2,`).Match(exported) {
		t.Errorf("exported:\n%s", exported)
	}

	tail := testbed.Command(binary, append([]string{"audit", "tail", "-n", "2", "--service", "ledger", "--json"}, flags...)...)
	tailing, _ := startUntil(t, tail, "=step4")
	tailed := func() string {
		data, err := os.ReadFile(tail.Stdout.(*os.File).Name())
		check(t, err)
		return string(data)
	}

	check(t, victim.Kill())
	wantText(t, succeed(t, admin("trace", "books")), "admin → ledger.echo", "Could not ask hub us-3")
	partial := admin("audit", "export")
	fail(t, partial, "lacks records of hub us-3")
	wantText(t, partial.Stdout, "=step1")
	fail(t, admin("audit", "verify"), "could not check hub us-3")

	// A kill seldom lands inside a write, so the test leaves what one would.
	path, lines := newestSegment(t, victim)
	check(t, os.WriteFile(path, append(bytes.Join(lines, nil), lines[0][:90]...), 0o600))
	succeed(t, admin("audit", "verify", "--dir", filepath.Dir(victim.Config)))
	check(t, f.Restart(t.Context(), victim))
	callAt(victim, "=step5")
	succeed(t, admin("audit", "verify"))
	if printed := succeed(t, admin("trace", "books")); strings.Count(printed, "→") != 6 || strings.Contains(printed, "Could not") {
		t.Errorf("after the restart:\n%s", printed)
	}
	eventually(t, "the tail to go on", func() bool { return strings.Contains(tailed(), "=step5") })
	check(t, tailing.Stop(t.Context()))
	if got := regexp.MustCompile(`=step\d`).FindAllString(tailed(), -1); !slices.Equal(got, []string{"=step3", "=step4", "=step5"}) {
		t.Errorf("tailed:\n%s", tailed())
	}

	lines[0] = bytes.Replace(lines[0], []byte(`"admin"`), []byte(`"alice"`), 1)
	check(t, os.WriteFile(path, bytes.Join(slices.Delete(lines, 2, 3), nil), 0o600))
	name := filepath.Base(path)
	for _, output := range []testbed.Output{admin("audit", "verify"), admin("audit", "verify", "--dir", auditDirOf(victim))} {
		fail(t, output, "us-3", "not as it was written")
		wantText(t, output.Stdout, name+":1: edited", name+":3: removed")
	}
	var verdict struct {
		OK *bool `json:"ok"`
	}
	if check(t, json.Unmarshal([]byte(admin("audit", "verify", "--json").Stdout), &verdict)); verdict.OK == nil || *verdict.OK {
		t.Error("--json does not give the verdict")
	}
}

// BenchmarkTraceViewOfAMillionRecords times the whole command, from the start of its process.
func BenchmarkTraceViewOfAMillionRecords(b *testing.B) {
	const records, traces = 1_000_000, 250_000
	must := func(err error) {
		if b.Helper(); err != nil {
			b.Fatal(err)
		}
	}
	f, err := testbed.Start(b.Context(), testbed.Options{Binary: binary})
	must(err)
	defer f.Close()
	hub := f.Hub("us-1")
	must(hub.Kill())
	log, err := audit.Open(audit.Config{Dir: auditDirOf(hub), Hub: hub.Node, Region: hub.Region})
	must(err)
	for i := range records {
		log.Write(&audit.Record{
			TraceID: fmt.Sprintf("%032x", i%traces), RequestID: fmt.Sprintf("%032x", i), Span: uint64(i + 1),
			From: "checkout", To: "shipping", Operation: "quote", Status: "ok", Payload: []byte(`{"kg":2}`), Response: []byte(`{"eur":9}`),
			Rules: []string{"quotes"}, Attempts: []audit.Attempt{{Region: "us", Hub: "us-2", Instance: "shipping-1", Status: "ok"}},
		})
	}
	must(log.Close())
	// A killed hub has not saved the index of the segment that it was writing.
	indexes, err := filepath.Glob(filepath.Join(auditDirOf(hub), "*.idx"))
	must(errors.Join(err, os.Remove(slices.Max(indexes)), f.Restart(b.Context(), hub)))

	view := func(n int) {
		output := f.CLI(b.Context(), "", "trace", fmt.Sprintf("%032x", n*7919%traces), "--creds", f.AdminDir("us"))
		if strings.Count(output.Stdout, "→") != records/traces {
			b.Fatalf("%+v", output)
		}
	}
	began := time.Now()
	view(0)
	first := time.Since(began)
	for n := 1; b.Loop(); n++ {
		view(n)
	}
	b.ReportMetric(first.Seconds()*1000, "ms-first-after-kill")
}
