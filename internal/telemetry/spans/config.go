package spans

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	"golang.org/x/net/http/httpguts"

	"github.com/agent-reach/reach/internal/version"
)

// Config describes a hub and its receiver. The standard OTEL_ variables say what it leaves out.
type Config struct {
	Node, Region string
	// Endpoint is an http or https URL. One without a path gains /v1/traces.
	Endpoint string
	// HeadersFile holds lines of "Name: value".
	HeadersFile string
	// SampleRatio is the share of the traces that start here to record.
	SampleRatio *float64
	Logger      *slog.Logger
}

// isWanted reports whether there is a receiver to send to. Variables that do
// not fit are logged and stop no hub: a platform may set them for all that it runs.
func (c Config) isWanted() bool {
	if c.Endpoint != "" {
		return true
	}
	endpoint := exporterVariable("ENDPOINT")
	if endpoint == "" || strings.EqualFold(os.Getenv("OTEL_SDK_DISABLED"), "true") || os.Getenv("OTEL_TRACES_EXPORTER") == "none" {
		return false
	}
	if address, err := url.Parse(endpoint); err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		c.Logger.Error("no spans are sent: OTEL_EXPORTER_OTLP_ENDPOINT must be an http or https URL, such as http://localhost:4318")
		return false
	}
	if exporterVariable("PROTOCOL") == "grpc" {
		c.Logger.Error("no spans are sent: OTEL_EXPORTER_OTLP_PROTOCOL is grpc; use http/protobuf, usually on port 4318")
		return false
	}
	return true
}

func exporterVariable(name string) string {
	return strings.TrimSpace(cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name)))
}

func (c Config) client() (otlptrace.Client, error) {
	var options []otlptracehttp.Option
	if c.Endpoint != "" {
		address, err := url.Parse(c.Endpoint)
		if err != nil {
			return nil, err
		}
		if strings.Trim(address.Path, "/") == "" {
			address.Path = "/v1/traces"
		}
		options = append(options, otlptracehttp.WithEndpointURL(address.String()))
	}
	if c.HeadersFile != "" {
		headers, err := readHeaders(c.HeadersFile)
		if err != nil {
			return nil, fmt.Errorf("headers_file: %w", err)
		}
		options = append(options, otlptracehttp.WithHeaders(headers))
	}
	client := otlptracehttp.NewClient(options...)
	return client, client.Start(context.Background())
}

// readHeaders quotes nothing of the file in its errors, since it holds secrets.
func readHeaders(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	headers := map[string]string{}
	for i, line := range strings.Split(strings.TrimPrefix(string(data), "\uFEFF"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(line, ":")
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); !found || !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, fmt.Errorf("%s:%d is not a header; write each as Name: value", path, i+1)
		}
		headers[name] = value
	}
	return headers, nil
}

func (c Config) ratio() float64 {
	if c.SampleRatio != nil {
		return *c.SampleRatio
	}
	switch strings.TrimPrefix(os.Getenv("OTEL_TRACES_SAMPLER"), "parentbased_") {
	case "", "always_on":
		return 1
	case "always_off":
		return 0
	case "traceidratio":
		if ratio, err := strconv.ParseFloat(cmp.Or(os.Getenv("OTEL_TRACES_SAMPLER_ARG"), "1"), 64); err == nil && ratio >= 0 && ratio <= 1 {
			return ratio
		}
	}
	c.Logger.Warn("every trace is recorded: OTEL_TRACES_SAMPLER must be always_on, always_off, or traceidratio with an OTEL_TRACES_SAMPLER_ARG from 0 to 1")
	return 1
}

// resource describes the hub. OTEL_SERVICE_NAME and OTEL_RESOURCE_ATTRIBUTES add to that, or overrule it.
func (c Config) resource() *resourcepb.Resource {
	values := map[string]string{
		"service.name": "reach-hub", "service.instance.id": c.Node, "service.version": version.Current(), "reach.region": c.Region,
	}
	for _, given := range resource.Environment().Attributes() {
		values[string(given.Key)] = given.Value.AsString()
	}
	var described attributes
	for key, value := range values {
		described = described.with(key, value)
	}
	return &resourcepb.Resource{Attributes: described}
}
