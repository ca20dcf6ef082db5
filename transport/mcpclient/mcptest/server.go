// Package mcptest is an MCP server for tests, built on the official SDK.
package mcptest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Server has a tool for each thing that a gateway must carry.
type Server struct {
	*mcp.Server
	// Cancelled receives a value when a call of the tool hang is cancelled.
	Cancelled chan struct{}
}

// New returns a server that lists its tools in pages of two.
func New() *Server {
	s := &Server{
		Server:    mcp.NewServer(&mcp.Implementation{Name: "fixture", Version: "1"}, &mcp.ServerOptions{PageSize: 2, Instructions: "A server for tests."}),
		Cancelled: make(chan struct{}, 16),
	}
	s.AddTool(&mcp.Tool{
		Name: "echo", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		InputSchema: map[string]any{"type": "object", "properties": map[string]any{
			"n": map[string]any{"type": "integer"}, "place": map[string]any{"type": "string", "x-mcp-header": "Place"},
		}},
	}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{StructuredContent: r.Params.Arguments}, nil
	})
	s.Add("fail", func(context.Context, *mcp.CallToolRequest) (string, error) { return "", errors.New("out of stock") })
	s.Add("meta", func(_ context.Context, r *mcp.CallToolRequest) (string, error) {
		return fmt.Sprint(r.Params.Meta["team"]), nil
	})
	s.Add("work", func(ctx context.Context, r *mcp.CallToolRequest) (string, error) {
		return "done", errors.Join(halfway(ctx, r), r.Session.Log(ctx, &mcp.LoggingMessageParams{Level: "info", Data: "nearly"})) //nolint:staticcheck // Servers still log.
	})
	s.Add("hang", func(ctx context.Context, r *mcp.CallToolRequest) (string, error) {
		err := halfway(ctx, r)
		<-ctx.Done()
		s.Cancelled <- struct{}{}
		return "", err
	})
	s.Add("ask", func(ctx context.Context, r *mcp.CallToolRequest) (string, error) {
		_, refusal := r.Session.ListRoots(ctx, nil) //nolint:staticcheck // Older servers still ask.
		return fmt.Sprint(refusal), r.Session.Ping(ctx, nil)
	})
	s.Add("grow", func(context.Context, *mcp.CallToolRequest) (string, error) {
		s.Add("grown", func(context.Context, *mcp.CallToolRequest) (string, error) { return "new", nil })
		return "", nil
	})
	s.Add("large", func(_ context.Context, r *mcp.CallToolRequest) (string, error) {
		var size struct {
			Bytes int `json:"bytes"`
		}
		err := json.Unmarshal(r.Params.Arguments, &size)
		return strings.Repeat("x", size.Bytes), err
	})
	s.AddResource(&mcp.Resource{URI: "test://note", Name: "note"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: "test://note", Text: "a note"}}}, nil
	})
	return s
}

func halfway(ctx context.Context, r *mcp.CallToolRequest) error {
	return r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken(), Progress: 1, Total: 2})
}

// Add adds a tool that answers with text. Its error becomes a result with isError.
func (s *Server) Add(name string, run func(context.Context, *mcp.CallToolRequest) (string, error)) {
	s.AddTool(&mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text, err := run(ctx, r)
		if err != nil {
			text = err.Error()
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: err != nil}, nil
	})
}

// ServeStdio serves on the standard streams, with two more tools: env, which shows its environment, and crash.
func ServeStdio() {
	s := New()
	s.Add("env", func(context.Context, *mcp.CallToolRequest) (string, error) {
		return strings.Join(os.Environ(), " "), nil
	})
	s.Add("crash", func(context.Context, *mcp.CallToolRequest) (string, error) {
		os.Exit(3)
		return "", nil
	})
	fmt.Fprintln(os.Stderr, "the fixture is up")
	fmt.Println("a banner that is not JSON")
	if err := s.Run(context.Background(), &mcp.StdioTransport{}); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
}
