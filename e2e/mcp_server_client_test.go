package e2e

import (
	"context"
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-reach/reach/e2e/testbed"
)

var mcpRevisions = []string{"2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"}

// roundRobin is the worst of load balancers: it sends each request to another hub.
type roundRobin struct {
	client *rawClient
	hubs   []*testbed.Hub
	sent   atomic.Int64
}

func (b *roundRobin) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Host = b.hubs[int(b.sent.Add(1))%len(b.hubs)].API
	r.Header.Set("Authorization", "Bearer "+b.client.token)
	return b.client.http.Transport.RoundTrip(r)
}

// mcpViaHubs reaches a path on the hubs of us. 2024-11-05 has a transport of its own.
func mcpViaHubs(t *testing.T, credsDir, path, revision string) mcp.Transport {
	hubs := shared(t).Hubs("us")
	url, client := "https://"+hubs[0].API+path, &http.Client{Transport: &roundRobin{client: newRawClient(t, credsDir), hubs: hubs}}
	if revision == "2024-11-05" {
		return &mcp.SSEClientTransport{Endpoint: url, HTTPClient: client}
	}
	return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: client}
}

// mcpUser is the official Go client.
type mcpUser struct {
	*mcp.ClientSession
	t                       *testing.T
	changes, progress, logs atomic.Int32
}

func newMCPUser(t *testing.T, transport mcp.Transport, revision string) *mcpUser {
	t.Helper()
	u := &mcpUser{t: t}
	client := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ClientOptions{
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { u.changes.Add(1) },
		ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) { u.progress.Add(1) },
		LoggingMessageHandler:       func(context.Context, *mcp.LoggingMessageRequest) { u.logs.Add(1) },
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"name": "Ada"}}, nil
		},
	})
	var err error
	u.ClientSession, err = client.Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: revision})
	check(t, err)
	t.Cleanup(func() { _ = u.Close() }) // The test's context has ended it already.
	if got := u.InitializeResult().ProtocolVersion; got != revision {
		t.Fatalf("asked for %s and got %s", revision, got)
	}
	return u
}

// tools returns the JSON of each listed tool whose name starts with prefix.
func (u *mcpUser) tools(prefix string) map[string]string {
	u.t.Helper()
	tools := map[string]string{}
	for tool, err := range u.Tools(u.t.Context(), nil) {
		if check(u.t, err); tools[tool.Name] != "" {
			u.t.Fatalf("%s is listed twice", tool.Name)
		}
		if strings.HasPrefix(tool.Name, prefix) {
			tools[tool.Name] = u.json(tool)
		}
	}
	return tools
}

// call returns a result's JSON.
func (u *mcpUser) call(name, arguments string, meta mcp.Meta) string {
	u.t.Helper()
	result, err := u.CallTool(u.t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments), Meta: meta})
	check(u.t, err)
	return u.json(result)
}

func (u *mcpUser) json(value any) string {
	encoded, err := json.Marshal(value)
	check(u.t, err)
	return string(encoded)
}
