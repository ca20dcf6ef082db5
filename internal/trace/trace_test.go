package trace

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

var epoch = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)

// served is a call that hub REGION-1 delivered in its own region.
func served(region, from, to, span, parent string, startMS, costMS float64) audit.Entry {
	return audit.Entry{
		Time: epoch.Add(audit.Millis(startMS)), CostMS: costMS, Region: region, Hub: region + "-1", Status: "ok",
		From: from, To: to, Operation: "run", Span: span, Parent: parent, Forwarded: strings.Contains(from, "@"),
		Attempts: []audit.EntryAttempt{{CostMS: costMS, Region: region, Hub: region + "-2", Instance: to + "-a", Status: "ok"}},
	}
}

func sentTo(region string, e audit.Entry) audit.Entry {
	e.Attempts = []audit.EntryAttempt{{CostMS: e.CostMS, Region: region, Status: "ok"}}
	return e
}

func targets(p Part) string {
	var names []string
	for _, e := range p.Entries {
		names = append(names, e.To)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func TestTreeMergesHopsAndSurvivesASkewedClock(t *testing.T) {
	far := served("eu", "order@us", "profile", "c", "b", 0, 2) // eu's clock is behind
	far.Rules, far.Payload = []string{"lookups"}, []byte(`{"id":1}`)
	refused := served("us", "dev", "ledger\x1b[2J", "e", "", 30, 1)
	refused.Status, refused.Executed, refused.Attempts = "permission_denied", "no", nil
	var out strings.Builder
	Print(&out, Build("t-1", Join(Part{Entries: []audit.Entry{
		refused, far, served("eu", "profile", "db", "d", "c", 1, 1),
		sentTo("eu", served("us", "order", "profile", "b", "a", 11, 3)), served("us", "dev", "order", "a", "", 10, 5),
	}}, Missing("eu", wire.Unreachable("no answer"), "eu-3"))), "")
	want := `Trace t-1 began at 2026-05-01T12:00:00Z and took 31.00 ms.

CALL                         REGION  HUB   STATUS             START      TIME     RULES
dev → order.run              us      us-1  ok                 +10.00 ms  5.00 ms  -
├ attempt 1: order-a         us      us-2  ok                 +10.00 ms  5.00 ms  -
└ order → profile.run [1]    us      us-1  ok                 +11.00 ms  3.00 ms  -
  ├ attempt 1: forward to eu  eu      -     ok                 +11.00 ms  3.00 ms  -
  ├ received in eu           eu      eu-1  ok                 +0.00 ms   2.00 ms  lookups
  │ └ attempt 1: profile-a   eu      eu-2  ok                 +0.00 ms   2.00 ms  -
  └ profile → db.run         eu      eu-1  ok                 +1.00 ms   1.00 ms  -
    └ attempt 1: db-a        eu      eu-2  ok                 +1.00 ms   1.00 ms  -
dev → ledger\x1b[2J.run [2]  us      us-1  permission_denied  +30.00 ms  1.00 ms  -

[1] payload: {"id":1}
[2] executed: no

Could not ask hub eu-3 of region eu, so its records are missing: no answer
`
	if !slices.Equal(strings.Fields(out.String()), strings.Fields(want)) {
		t.Errorf("got\n%s", &out)
	}
}

func TestTreeShowsEveryCallOnceWhateverItsParent(t *testing.T) {
	entries := []audit.Entry{served("us", "a", "b", "x", "y", 0, 1), served("us", "a", "b", "y", "x", 1, 1), served("eu", "a@us", "b", "z", "gone", 2, 1)}
	for i := range 3 * maxDepth {
		entries = append(entries, served("us", "a", "b", fmt.Sprint(i+1), fmt.Sprint(i), float64(i), 1))
	}
	tree := Build("t", Part{Entries: entries})
	data, err := json.Marshal(tree)
	if n := strings.Count(string(data), `"hops"`); err != nil || n != len(entries) || len(tree.Calls) != 5 {
		t.Errorf("%d of %d calls under %d roots, %v", n, len(entries), len(tree.Calls), err)
	}
}

func TestDisclose(t *testing.T) {
	victim := []audit.Entry{served("eu", "payroll", "bank", "v1", "", 0, 9), served("eu", "bank", "vault", "v2", "", 1, 2)}
	refused := served("eu", "spy@us", "bank", "g2", "g", 900, 9)
	refused.Status, refused.Executed, refused.Attempts = "permission_denied", "no", nil
	for name, c := range map[string]struct {
		added []audit.Entry
		spans []string
		// whole are the calls that are shown with their content.
		shown, whole string
		withheld     bool
	}{
		"no part in it":                 {},
		"a guess in the asker's region": {spans: []string{"g", ""}, withheld: true},
		"a guess that was refused":      {added: []audit.Entry{refused}, spans: []string{"g"}, shown: "bank", whole: "bank", withheld: true},
		"another caller's call that ran": {
			added: []audit.Entry{served("eu", "clerk@us", "bank", "g2", "g", 900, 9), served("eu", "bank", "audit", "g3", "", 901, 2)},
			spans: []string{"g"}, shown: "audit bank bank vault", whole: "audit bank",
		},
		"a nested call that came to the asker": {
			added: []audit.Entry{sentTo("us", served("eu", "vault", "rates", "n", "v2", 1.5, 1))}, shown: "bank rates vault", whole: "bank rates vault",
		},
		"the same, with no context": {
			added: []audit.Entry{sentTo("us", served("eu", "vault", "rates", "n", "", 1.5, 1))}, shown: "bank rates vault", whole: "bank rates vault",
		},
		"the caller's next step": {
			added: []audit.Entry{sentTo("us", served("eu", "payroll", "mail", "n", "", 5000, 1))}, shown: "bank mail vault", whole: "bank mail vault",
		},
	} {
		entries := slices.Concat(victim, c.added)
		for i := range entries {
			entries[i].Payload, entries[i].ResponseDigest, entries[i].Detail = []byte("1"), "digest", "detail"
		}
		got := Disclose(Part{Entries: entries}, "eu", "us", c.spans)
		// Asking again with all that was shown opens no more.
		got = Disclose(Part{Entries: entries}, "eu", "us", append(got.spans(), c.spans...))
		whole := Part{Entries: slices.DeleteFunc(slices.Clone(got.Entries), func(e audit.Entry) bool {
			return string(e.Payload)+e.ResponseDigest+e.Detail == ""
		})}
		if targets(got) != c.shown || targets(whole) != c.whole || (got.Withheld != nil) != c.withheld {
			t.Errorf("%s: disclosed %q, with content %q, withheld %q", name, targets(got), targets(whole), got.Withheld)
		}
	}
}

func TestCompleteFollowsAChainThroughAThirdRegion(t *testing.T) {
	logs := map[string][]audit.Entry{
		"eu": {served("eu", "a@us", "b", "2", "1", 1, 8), sentTo("ap", served("eu", "b", "c", "3", "2", 2, 6))},
		"ap": {served("ap", "b@eu", "c", "4", "3", 3, 4), served("ap", "c", "d", "5", "4", 4, 2), served("ap", "x", "unrelated", "9", "", 900, 1)},
	}
	home := Part{Entries: []audit.Entry{sentTo("eu", served("us", "a", "b", "1", "", 0, 10))}}
	all := Complete(t.Context(), home, []string{"ap", "eu"}, func(_ context.Context, region string, spans []string) Part {
		return Disclose(Part{Entries: logs[region]}, region, "us", spans)
	})
	if targets(all) != "b b c c d unrelated" || all.Withheld != nil {
		t.Errorf("got %q, withheld %q", targets(all), all.Withheld)
	}
}

func TestReadGivesSamplesOnRequestAndOwnsUpToACut(t *testing.T) {
	log, err := audit.Open(audit.Config{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	for range audit.MaxTraceEntries + 1 {
		log.Write(&audit.Record{TraceID: "t", Status: "ok", Sample: &audit.Sample{}, Response: []byte(`{"twice":1,"twice":2}`)})
	}
	for _, payloads := range []bool{false, true} {
		part, err := Read(log, "us-1", wire.TraceQuery{TraceID: "t", Payloads: payloads})
		data, sendErr := json.Marshal(part)
		if err != nil || sendErr != nil || strings.Contains(string(data), "twice") != payloads || len(part.Truncated) != 1 {
			t.Errorf("payloads %v: truncated %q, %v, %v", payloads, part.Truncated, err, sendErr)
		}
	}
}
