package spans

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/telemetry/spans/spanstest"
	"github.com/agent-reach/reach/internal/tracecontext"
)

// start starts an exporter with none but the given OTEL_ variables, and returns it with its log.
func start(t *testing.T, config Config, variables ...string) (*Exporter, *strings.Builder) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OTEL_") {
			t.Setenv(name, "")
		}
	}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv("OTEL_"+name, value)
	}
	log := new(strings.Builder)
	config.Node, config.Region, config.Logger = "us-1", "us", slog.New(slog.NewTextHandler(log, nil))
	e, err := Start(config)
	if err != nil {
		t.Fatal(err)
	}
	return e, log
}

func retriedCall() *audit.Record {
	return &audit.Record{
		Time: time.Unix(100, 0), Cost: 5 * time.Second, Span: 0x11, To: "stock", Operation: "check", Intent: "库\xff",
		Traceparent: tracecontext.Parent{Trace: [16]byte{1}, Span: 7, Flags: tracecontext.Sampled},
		Status:      "timeout", Detail: "private", Payload: []byte(`"private"`), Response: []byte(`"private"`), Sample: new(audit.Sample),
		Attempts: []audit.Attempt{{Hub: "us-2", Status: "timeout", Cost: time.Second}, {Region: "eu", Status: "ok", Start: 2 * time.Second, Cost: time.Second}},
	}
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "headers")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestACallAndItsAttemptsArrive(t *testing.T) {
	receiver := spanstest.Start(t)
	e, _ := start(t, Config{Endpoint: receiver.URL, HeadersFile: writeFile(t, "\uFEFF# key\r\n\r\nAuthorization: Basic a:b==\r\n")})
	unsampled := retriedCall()
	unsampled.Traceparent.Flags = 0
	e.Write(unsampled)
	record := retriedCall()
	e.Write(record)
	clear(record.Attempts) // The router reuses them.
	e.Close()

	var got strings.Builder
	for _, s := range receiver.Spans("") {
		fmt.Fprintln(&got, s.Name, s.Parent[14:], s.ID[14:], s.StartTimeUnixNano/1e9, s.EndTimeUnixNano/1e9,
			s.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR, s.Values["reach.intent"]+s.Values["reach.to.hub"]+s.Values["reach.to.region"])
		if strings.Contains(s.String(), "private") || s.Header.Get("Authorization") != "Basic a:b==" || s.Values["service.instance.id"] != "us-1" {
			t.Errorf("%v came with %v and %v", s.Span, s.Values, s.Header)
		}
	}
	want := "stock.check 07 11 100 105 true 库\uFFFD\nattempt stock.check 11 13 100 101 true us-2\nforward stock.check 11 15 102 103 false eu\n"
	if got.String() != want || e.Counts() != (Counts{Sent: 3}) {
		t.Errorf("got %+v and\n%swant\n%s", e.Counts(), &got, want)
	}
}

func TestTheStandardVariablesConfigure(t *testing.T) {
	receiver := spanstest.Start(t)
	e, _ := start(t, Config{}, "EXPORTER_OTLP_ENDPOINT="+receiver.URL, "EXPORTER_OTLP_HEADERS=x-key=a%20b", "SERVICE_NAME=edge",
		"TRACES_SAMPLER=parentbased_traceidratio", "TRACES_SAMPLER_ARG=0.25")
	sampled := 0
	for i := range 1000 {
		if e.Samples(tracecontext.TraceOf(fmt.Sprint("t-", i))) {
			sampled++
		}
	}
	e.Write(retriedCall())
	e.Close()
	if got := receiver.Spans(""); len(got) != 3 || got[0].Header.Get("X-Key") != "a b" || got[0].Values["service.name"] != "edge" {
		t.Errorf("got %v", got)
	}
	if sampled < 200 || sampled > 300 {
		t.Errorf("a ratio of 0.25 sampled %d of 1000", sampled)
	}
}

func TestWithoutAUsableReceiverThereIsNoExporter(t *testing.T) {
	endpoint := "EXPORTER_OTLP_ENDPOINT=" + spanstest.Start(t).URL
	for _, c := range []struct {
		logged    string
		variables []string
	}{
		{"", nil},
		{"", []string{endpoint, "SDK_DISABLED=true"}},
		{"", []string{endpoint, "TRACES_EXPORTER=none"}},
		{"use http/protobuf", []string{endpoint, "EXPORTER_OTLP_PROTOCOL=grpc"}},
		{"must be an http or https URL", []string{"EXPORTER_OTLP_ENDPOINT=no URL"}},
	} {
		if e, log := start(t, Config{}, c.variables...); e != nil || !strings.Contains(log.String(), c.logged) {
			t.Errorf("%v gave %v, and logged %q", c.variables, e, log)
		}
	}
}

func TestABadHeaderIsNotQuoted(t *testing.T) {
	_, err := Start(Config{Endpoint: spanstest.Start(t).URL, HeadersFile: writeFile(t, "A: b\nBearer private\n")})
	if err == nil || !strings.Contains(err.Error(), "headers:2") || strings.Contains(err.Error(), "Bearer") {
		t.Errorf("got %v", err)
	}
}

func TestAReceiverThatHangsHoldsUpNeitherCallsNorClose(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer server.Close()
	e, log := start(t, Config{Endpoint: server.URL})
	for range queueCalls + batchCalls + 10 {
		e.Write(retriedCall())
	}
	e.Close()
	if n := e.Counts(); n.Sent != 0 || n.Dropped < 30 || n.Failed == 0 || strings.Count(log.String(), "spans are lost") != 1 {
		t.Errorf("got %+v, and logged %q", n, log)
	}
}
