package e2e

import (
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/doctor"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/transport/wire"
)

// diagnose runs reach doctor, and returns a line for each check that starts with its grade, name and subject.
func diagnose(t *testing.T, f *testbed.Federation, args ...string) string {
	t.Helper()
	output := f.CLI(t.Context(), "", slices.Concat([]string{"doctor", "--json", "--timeout", "20s"}, args)...)
	report := parse[struct {
		Checks doctor.Report `json:"checks"`
	}](t, []byte(output.Stdout)).Checks
	if (output.Status != 0) != (report.Count(doctor.Fail) > 0) {
		t.Fatalf("exit status %d:\n%s", output.Status, output.Stdout)
	}
	var lines strings.Builder
	for _, c := range report {
		lines.WriteString("\n" + strings.Join([]string{string(c.Grade), c.Name, c.Subject, c.Detail, c.Next}, " "))
	}
	return lines.String()
}

func TestDoctorOnASoundFederation(t *testing.T) {
	f := shared(t)
	api := f.Hub("us-2").API
	found := diagnose(t, f, "--creds", issue(t, f, "us", "patient", wire.Grants{}))
	wantText(t, found, "ok accepted patient@us by us-1, us-2, us-3", "ok tls "+api, "ok websocket "+api, "ok long polling "+api, "ok clock "+api,
		"ok quorum us", "ok raft us-3", "ok gossip us-3", "ok quic us-3", "ok state us", "ok hub clocks us", "ok audit us", "ok root certificate", "ok region eu")
	if strings.Contains(found, "\nwarn") || strings.Contains(found, "\nfail") {
		t.Error(found)
	}
	wantText(t, diagnose(t, f, "--creds", f.AdminDir("us"), "--hub", f.Hub("us-1").Metrics), "ok tcp", "fail tls", "API port")
	wantText(t, diagnose(t, f, "--creds", t.TempDir(), "--hub", api), "fail credentials", "ok tcp")
}

func TestDoctorBehindAProxyThatRefusesWebSocket(t *testing.T) {
	f := shared(t)
	hub, dir := f.Hub("us-1"), filepath.Join(t.TempDir(), "creds")
	succeed(t, as(t, f.AdminDir("us"))("", "auth", "issue", "proxied-patient", "--bearer", "--out", dir))
	credentials, err := creds.Load(dir)
	check(t, err)
	keys, err := identity.LoadKeyring(filepath.Join(filepath.Dir(hub.Config), "keys"))
	check(t, err)
	upstream := &http.Transport{TLSClientConfig: credentials.TLS()}
	defer upstream.CloseIdleConnections()
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: hub.API})
	forward.Transport = upstream
	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Upgrade")
		forward.ServeHTTP(w, r)
	}))
	proxy.Listener = tls.NewListener(proxy.Listener, keys.APIServerTLS())
	proxy.Start()
	defer proxy.Close()
	wantText(t, diagnose(t, f, "--creds", dir, "--hub", proxy.Listener.Addr().String()), "warn websocket", "rely on long polling", "ok long polling", "ok quorum")
}

func TestDoctorAsHubsGoDown(t *testing.T) {
	f := private(t, testbed.Options{Regions: []string{"us"}})
	eventuallyFinds := func(findings ...string) {
		t.Helper()
		eventually(t, strings.Join(findings, ", "), func() bool {
			found := diagnose(t, f, "--creds", f.AdminDir("us"))
			return !slices.ContainsFunc(findings, func(finding string) bool { return !strings.Contains(found, finding) })
		})
	}
	hub := f.Hub("us-3")
	wantText(t, diagnose(t, f, "--config", hub.Config), "warn data us-3 a hub is running")
	check(t, hub.Kill())
	eventuallyFinds("fail tcp "+hub.API, "warn quorum us 2 of 3", "fail raft us-3", "fail quic us-1 no link to us-3")
	check(t, f.Hub("us-2").Kill())
	eventuallyFinds("fail quorum us", "fail raft us-1 it hears no leader")
	check(t, f.Hub("us-1").Kill())
	eventuallyFinds("ok certificate admin@us", "fail tcp "+f.Hub("us-1").API)

	wantText(t, diagnose(t, f, "--config", hub.Config), "ok keys", "ok data", "ok api port", "ok quic port", "warn member us-1")
	squatter, err := net.Listen("tcp", hub.API)
	check(t, err)
	defer squatter.Close()
	check(t, os.Remove(filepath.Join(filepath.Dir(hub.Config), "keys", "gossip.key")))
	wantText(t, diagnose(t, f, "--config", hub.Config), "fail api port", "api.listen", "fail keys", "gossip.key")
	// The squatter takes connections and says nothing.
	wantText(t, diagnose(t, f, "--creds", f.AdminDir("us"), "--hub", hub.API, "--timeout", "500ms"), "fail ", "no answer within 500ms")
}
