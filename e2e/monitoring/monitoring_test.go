// Package monitoring_test checks deploy/monitoring and docs/monitoring.md against running hubs.
package monitoring_test

import (
	"context"
	"errors"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	root   = "../../"
	folder = root + "deploy/monitoring/"
	page   = root + "docs/monitoring.md"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

func readYAML[T any](t *testing.T, name string) (value T) {
	t.Helper()
	check(t, yaml.Unmarshal([]byte(readFile(t, folder+name)), &value))
	return value
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// startHubs starts two regions. Each use of call makes one call that succeeds and one that fails.
func startHubs(t *testing.T) (f *testbed.Federation, call func()) {
	t.Helper()
	f, err := testbed.Start(t.Context(), testbed.Options{HubsPerRegion: 1})
	check(t, err)
	t.Cleanup(func() { check(t, f.Close()) })
	dir, err := f.Issue(t.Context(), "us", "stock", wire.Grants{})
	check(t, err)
	client, err := f.Connect(t.Context(), dir)
	check(t, err)
	_, err = client.Provide(t.Context(), reach.Definition{Service: "stock", ACL: []string{"stock"}},
		reach.Func("check", func(context.Context, struct{}) (bool, error) { return true, nil }))
	check(t, err)
	gone, err := f.Connect(t.Context(), dir)
	check(t, err)
	_, err = gone.Provide(t.Context(), reach.Definition{Service: "stock", Version: "gone", ACL: []string{"stock"}},
		reach.Func("check", func(context.Context, struct{}) (bool, error) { return true, nil }))
	check(t, errors.Join(err, gone.Shutdown(t.Context())))
	return f, func() {
		for _, version := range []string{"", "gone"} {
			_, err := client.Invoke(t.Context(), reach.Call{Service: "stock", Operation: "check", Version: version}, nil)
			if (err == nil) != (version == "") {
				t.Fatalf("a call of version %q gave %v", version, err)
			}
		}
	}
}

type alert struct {
	Alert, Expr, For    string
	Labels, Annotations map[string]string
}

func alerts(t *testing.T) (all []alert) {
	t.Helper()
	for _, group := range readYAML[struct{ Groups []struct{ Rules []alert } }](t, "alerts.yaml").Groups {
		all = append(all, group.Rules...)
	}
	if len(all) == 0 {
		t.Fatal("there are no alerts")
	}
	return all
}

func TestThePageListsEveryMetric(t *testing.T) {
	f, call := startHubs(t)
	call()
	scraped, err := f.Hub("us-1").Get(t.Context(), "/metrics")
	check(t, err)
	served := map[string]string{}
	for _, name := range captures(`(?m)^# TYPE (reach_\w+)`, scraped) {
		labels := captures(`(?m)^`+name+`(?:_count)?(\{.*\}| )`, scraped)[0]
		served[name] = strings.Join(captures(`(\w+)="`, labels), " ")
	}
	listed := map[string]string{}
	for _, row := range captures(`(?m)^\| (.reach_.*)`, readFile(t, page)) {
		cells := strings.Split(row, "|")
		for _, name := range captures("`(.*?)`", cells[0]) {
			listed[name] = strings.Join(slices.Sorted(slices.Values(captures("`(.*?)`", cells[1]))), " ")
		}
	}
	if !maps.Equal(served, listed) {
		t.Errorf("a hub serves\n%q\nbut the page lists\n%q", served, listed)
	}
}

func TestThePageListsEveryAlert(t *testing.T) {
	var want []string
	for _, a := range alerts(t) {
		want = append(want, "`"+a.Alert+"` | "+a.Labels["severity"]+" | "+a.For)
	}
	if got := captures(`(?m)^\| (.Reach\w+. \| \w+ \| \w+)`, readFile(t, page)); !slices.Equal(got, want) {
		t.Errorf("the page lists\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestEachAlertLinksToASectionOfTheManual(t *testing.T) {
	toAnchor := strings.NewReplacer(" ", "-", "`", "", ".", "")
	for _, a := range alerts(t) {
		path, anchor, _ := strings.Cut(a.Annotations["runbook_url"], "#")
		headings := captures(`(?m)^#+ (.*)`, strings.ToLower(readFile(t, root+path)))
		if !slices.ContainsFunc(headings, func(heading string) bool { return toAnchor.Replace(heading) == anchor }) {
			t.Errorf("%s links to %q, which %s lacks", a.Alert, anchor, path)
		}
	}
}

func TestEachAlertHasACaseThatFiresAndOneThatDoesNot(t *testing.T) {
	type expectation struct {
		Alertname string
		Alerts    []any `yaml:"exp_alerts"`
	}
	type test struct {
		Expectations []expectation `yaml:"alert_rule_test"`
	}
	firing, quiet := map[string]bool{}, map[string]bool{}
	for _, test := range readYAML[struct{ Tests []test }](t, "alerts_test.yaml").Tests {
		for _, e := range test.Expectations {
			if len(e.Alerts) > 0 {
				firing[e.Alertname] = true
			} else {
				quiet[e.Alertname] = true
			}
		}
	}
	for _, a := range alerts(t) {
		if !firing[a.Alert] || !quiet[a.Alert] {
			t.Errorf("alerts_test.yaml lacks a case of %s", a.Alert)
		}
	}
}
