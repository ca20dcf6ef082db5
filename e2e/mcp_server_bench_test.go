package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// benchBearer adds a token to each request.
type benchBearer struct {
	http.Transport
	token string
}

func (b *benchBearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.Transport.RoundTrip(r)
}

// newMCPEcho serves a tool that answers with its arguments as text.
func newMCPEcho() http.Handler {
	server := mcp.NewServer(&mcp.Implementation{Name: "echo", Version: "1"}, nil)
	server.AddTool(&mcp.Tool{Name: "echo", InputSchema: map[string]any{"type": "object"}}, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(r.Params.Arguments)}}}, nil
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true})
}

// BenchmarkMCPServer calls one MCP server directly and through a hub, and lists 5,000 tools.
func BenchmarkMCPServer(b *testing.B) {
	ctx, upstream := b.Context(), httptest.NewServer(newMCPEcho())
	defer upstream.Close()
	f := orStop(testbed.Start(ctx, testbed.Options{Binary: binary, Regions: []string{"us"}, HubsPerRegion: 1}))(b)
	defer f.Close()
	dir, definition := orStop(f.Issue(ctx, "us", "bench", wire.Grants{Provide: []string{"*"}}))(b), filepath.Join(b.TempDir(), "library.yaml")
	orStop(0, os.WriteFile(definition, fmt.Appendf(nil, "service: library\ntransport: {type: mcp, url: %s}\nacl: [bench]\n", upstream.URL), 0o600))(b)
	if output := f.CLI(ctx, "", "registry", "register", "-f", definition, "--creds", f.AdminDir("us")); output.Status != 0 {
		b.Fatal(output.Stderr)
	}
	provider := orStop(f.Connect(ctx, dir))(b)
	for i := range 100 {
		orStop(provider.Provide(ctx, reach.Definition{Service: fmt.Sprint("many-", i), ACL: []string{"bench"}}, numberedOperations(0, 50)...))(b)
	}
	credentials := orStop(creds.Load(dir))(b)
	client := &http.Client{Transport: &benchBearer{http.Transport{TLSClientConfig: credentials.TLS(), MaxIdleConnsPerHost: 64}, credentials.Token()}}
	url := "https://" + f.Hub("us-1").API + "/mcp"

	for _, way := range [][2]string{{"call/direct", upstream.URL}, {"call/hub", url + "/library"}} {
		user := mcp.NewClient(&mcp.Implementation{Name: "bench", Version: "1"}, nil)
		session := orStop(user.Connect(ctx, &mcp.StreamableClientTransport{Endpoint: way[1], HTTPClient: client}, nil))(b)
		for _, size := range []int{200, 64 << 10} {
			b.Run(fmt.Sprintf("%s/bytes=%d", way[0], size), func(b *testing.B) { benchmarkMCPEcho(b, session, size) })
		}
		orStop(0, session.Close())(b)
	}
	b.Run("list-5000", func(b *testing.B) {
		for b.Loop() {
			if listed := countMCPTools(b, client, url); listed < 5000 {
				b.Fatalf("%d tools", listed)
			}
		}
	})
}

func benchmarkMCPEcho(b *testing.B, session *mcp.ClientSession, size int) {
	arguments := map[string]string{"text": strings.Repeat("x", size)}
	b.SetParallelism(16)
	b.RunParallel(func(pb *testing.PB) {
		for pb.Next() {
			if result, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: "echo", Arguments: arguments}); err != nil || result.IsError {
				b.Error(result, err)
				return
			}
		}
	})
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}

var nextMCPCursor = regexp.MustCompile(`"nextCursor":("[^"]*")`)

// countMCPTools reads every page, and decodes none, so that the time is the hub's.
func countMCPTools(b *testing.B, client *http.Client, url string) (count int) {
	for params := "{}"; ; {
		response, err := client.Post(url, "application/json", strings.NewReader(request("tools/list", params)))
		if err != nil {
			b.Fatal(err)
		}
		page := string(orStop(io.ReadAll(response.Body))(b))
		orStop(0, response.Body.Close())(b)
		count += strings.Count(page, `"inputSchema"`)
		cursor := nextMCPCursor.FindStringSubmatch(page)
		if cursor == nil {
			return count
		}
		params = `{"cursor":` + cursor[1] + `}`
	}
}
