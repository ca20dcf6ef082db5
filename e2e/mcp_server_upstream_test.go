package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-reach/reach/transport/wire"
)

// newMCPLibrary is a server on the official SDK.
func newMCPLibrary() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "library", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{
		Name: "lend", Title: "Lend a book", Meta: mcp.Meta{"example.com/shelf": 7}, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false)},
		InputSchema:  json.RawMessage(`{"type":"object","$defs":{"isbn":{"type":"string"}},"properties":{"book":{"oneOf":[{"$ref":"#/$defs/isbn"},{"type":"integer"}]}}}`),
		OutputSchema: json.RawMessage(`{"type":"object","properties":{"days":{"type":"integer"}}}`),
	}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: map[string]int{"days": 14}, Content: []mcp.Content{
			&mcp.TextContent{Text: "Lent"}, &mcp.ImageContent{MIMEType: "image/png", Data: []byte("cover")},
			&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte("sample")}, &mcp.ResourceLink{URI: "book://rules", Name: "rules"},
		}}, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "enrol"}, func(ctx context.Context, r *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		if answer, ok := r.Params.InputResponses["who"].(*mcp.ElicitResult); ok {
			err := r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "warning", Data: "enrolled"}) //nolint:staticcheck // Deprecated, but servers still log.
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: fmt.Sprint("Welcome, ", answer.Content["name"])}}}, nil, err
		}
		form := json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"}}}`)
		return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"who": &mcp.ElicitParams{Message: "Who are you?", RequestedSchema: form}}}, nil, nil
	})
	server.AddResource(&mcp.Resource{URI: "book://rules", Name: "rules"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "Be quiet"}}}, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

func TestMCPServerPassesAnUpstreamOnAsItIs(t *testing.T) {
	f, upstream := shared(t), httptest.NewServer(newMCPLibrary())
	dir, admin := issue(t, f, "us", "mcps-reader", wire.Grants{}), as(t, f.AdminDir("eu"))
	succeed(t, admin("", "registry", "register", "-f", writeFile(t, "library.yaml",
		fmt.Sprintf("service: mcps-library\ntransport: {type: mcp, url: %s}\nacl: [mcps-reader@us]\n", upstream.URL))))
	t.Cleanup(func() {
		_ = upstream.Listener.Close() // Or a hub might open its stream again, and Close would wait for that.
		upstream.CloseClientConnections()
		upstream.Close()
	})
	defer admin("", "registry", "deregister", "mcps-library")
	check(t, f.WaitForService(t.Context(), dir, "mcps-library"))

	for _, revision := range mcpRevisions[:2] {
		t.Run(revision, func(t *testing.T) {
			direct := newMCPUser(t, &mcp.StreamableClientTransport{Endpoint: upstream.URL}, revision)
			all := newMCPUser(t, mcpViaHubs(t, dir, "/mcp", revision), revision)
			one := newMCPUser(t, mcpViaHubs(t, dir, "/mcp/mcps-library", revision), revision)
			listed, lent := direct.tools("lend")["lend"], direct.call("lend", `{"book":1}`, nil)
			if got := strings.Replace(all.tools("mcps-library")["mcps-library__lend"], "mcps-library__", "", 1); got != listed || len(one.tools("")) != 2 {
				t.Fatalf("listed as %s, want %s; the service has %v", got, listed, one.tools(""))
			}
			if got := all.call("mcps-library__lend", `{"book":1}`, nil); got != lent {
				t.Fatalf("got %s, want %s", got, lent)
			}
			wantText(t, one.call("enrol", `{}`, mcp.Meta{"io.modelcontextprotocol/logLevel": "info"}), "Welcome, Ada")
			eventually(t, "the log message", func() bool { return one.logs.Load() == 1 })

			rules, err := one.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "book://rules"})
			check(t, err)
			wantText(t, one.json(rules), "Be quiet")
			if can := one.InitializeResult().Capabilities; can.Resources == nil || can.Prompts != nil {
				t.Fatalf("the capabilities are %s", one.json(can))
			}
		})
	}
}
