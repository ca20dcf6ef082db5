package cli

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestInitFlagsForDeployments(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []struct {
		line   string
		status int
		want   string
	}{
		{"--dir a --region us=h1 --if-missing", 0, "Start each hub"},
		{"--dir a --region us=h1 --if-missing", 0, "Kept"},
		{"--dir a --region eu=h2 --if-missing", exitFailure, "no region eu"},
		{"--dir a --helm --refresh", exitFailure, "reach init --helm"},
		{"--dir b --region us", exitFailure, "lacks a host"},
		{"--dir b --region us=h1 --namespace n", exitUsage, "need --helm"},
		{"--dir b --helm --local us", exitUsage, "loopback"},
		{"--dir b --helm --region us --hubs 2", exitFailure, "1, 3 or 5"},
		{"--dir b --helm --region us --namespace agents", 0, "--namespace agents"},
		{"--dir b --add --region us=h4", exitFailure, "pass --helm"},
		{"--dir b --helm --refresh --region us", exitUsage, "only --dir"},
		{"--dir b --helm --refresh", 0, "kubectl apply"},
	} {
		status, stdout, stderr := run(t, "", strings.Fields("init "+c.line)...)
		if status != c.status || !strings.Contains(stdout+stderr, c.want) {
			t.Errorf("reach init %s: status %d, want %d and %q in:\n%s%s", c.line, status, c.status, c.want, stdout, stderr)
		}
	}
}

func TestProbePassesOnlyOn200(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" {
			http.Error(w, "catching up", http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	if status, _, stderr := run(t, "", "probe", server.URL+"/healthz"); status != 0 {
		t.Errorf("a healthy server: status %d, %s", status, stderr)
	}
	if status, _, stderr := run(t, "", "probe", server.URL+"/readyz"); status != exitFailure || !strings.Contains(stderr, "catching up") {
		t.Errorf("an unready server: status %d, %s", status, stderr)
	}
}
