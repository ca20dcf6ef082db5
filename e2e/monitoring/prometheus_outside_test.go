//go:build outside

package monitoring_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
)

func TestOutsidePromtoolFiresEachAlert(t *testing.T) {
	t.Parallel()
	for _, args := range [][]string{{"test", "rules", folder + "alerts_test.yaml"}, {"check", "config", folder + "prometheus.yaml"}} {
		if output := testbed.Run(t.Context(), testbed.Command("promtool", args...)); output.Status != 0 {
			t.Errorf("promtool %v:\n%s%s", args, output.Stdout, output.Stderr)
		}
	}
}

func TestOutsidePrometheusAnswersEveryQuery(t *testing.T) {
	t.Parallel()
	f, call := startHubs(t)
	prometheus := startPrometheus(t, f)
	for _, query := range slices.Concat(dashboardQueries(t), alertQueries(t)) {
		err := testbed.Until(t.Context(), func(ctx context.Context) error {
			call()
			return wantData(ctx, prometheus, query)
		})
		if err != nil {
			t.Fatalf("%s: %v", query, err)
		}
	}
}

// dashboardQueries returns the queries of variables and panels, as Grafana sends them for the region us.
func dashboardQueries(t *testing.T) (queries []string) {
	type dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct {
			Type, Title string
			Targets     []struct{ Expr string }
		}
	}
	var d dashboard
	check(t, json.Unmarshal([]byte(readFile(t, folder+"dashboard.json")), &d, json.MatchCaseInsensitiveNames(true)))
	// A fallback would hide a query that finds nothing.
	fill := strings.NewReplacer("$region", "us", "$hub", ".+", "$service", "stock", "$__rate_interval", "1m", " or vector(0)", "")
	for _, variable := range d.Templating.List {
		if variable.Type == "query" {
			selector, label := captures(`^label_values\((.*), `, variable.Query)[0], captures(`(\w+)\)$`, variable.Query)[0]
			queries = append(queries, fill.Replace(fmt.Sprintf(`count by (%s) (%s) unless on (%[1]s) vector(0)`, label, selector)))
		}
	}
	for _, panel := range d.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, fill.Replace(target.Expr))
		}
	}
	return queries
}

// alertQueries asks for each metric that an alert names, and for each with the labels that the alerts' cases give it.
func alertQueries(t *testing.T) (queries []string) {
	for _, a := range alerts(t) {
		queries = append(queries, captures(`\b(reach_\w+|up)\b`, a.Expr)...)
	}
	for _, series := range captures(`series: '(.*?)'`, readFile(t, folder+"alerts_test.yaml")) {
		name, labels, _ := strings.Cut(series, "{")
		queries = append(queries, name+"{"+strings.Join(captures(`(\w+)="`, labels), `!="",`)+`!=""}`)
	}
	slices.Sort(queries)
	return slices.Compact(queries)
}

// startPrometheus scrapes the hubs of f, and returns the URL of its API.
func startPrometheus(t *testing.T, f *testbed.Federation) (api string) {
	dir := t.TempDir()
	config := fmt.Sprintf("global: {scrape_interval: 500ms}\nscrape_configs: [{job_name: reach, static_configs: [{targets: [%q, %q]}]}]",
		f.Hub("us-1").Metrics, f.Hub("eu-1").Metrics)
	check(t, os.WriteFile(filepath.Join(dir, "prometheus.yaml"), []byte(config), 0o600))
	log, err := os.Create(filepath.Join(dir, "log"))
	check(t, err)
	defer log.Close()
	cmd := testbed.Command("prometheus", "--config.file=prometheus.yaml", "--storage.tsdb.path=data", "--web.listen-address=127.0.0.1:0")
	cmd.Dir, cmd.Stderr = dir, log
	process, err := testbed.StartProcess(cmd)
	check(t, err)
	t.Cleanup(func() { check(t, process.Kill()) })
	check(t, testbed.Until(t.Context(), func(context.Context) error {
		logged := readFile(t, log.Name())
		addresses := captures(`"Listening on".* address=(\S+)`, logged)
		if len(addresses) == 0 {
			return fmt.Errorf("prometheus does not listen:\n%s", logged)
		}
		api = "http://" + addresses[0] + "/api/v1"
		return nil
	}))
	return api
}

func wantData(ctx context.Context, api, query string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, api+"/query?query="+url.QueryEscape(query), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && (!strings.Contains(string(answer), `"value":`) || strings.Contains(string(answer), `"NaN"`)) {
		err = fmt.Errorf("no data in %s", answer)
	}
	return err
}
