package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/mcpserver"
	"github.com/agent-reach/reach/transport/wire"
)

func mcpCommand() *cobra.Command {
	var (
		view        mcpserver.View
		printConfig bool
	)
	cmd := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the catalog to an MCP client on standard input and output",
		Long: `Show an MCP client everything that this identity may call, in all regions, as
tools. The client starts this command; --print-config prints the settings for that.`,
		Example: `  reach mcp --print-config --creds ./creds/assistant
  reach mcp --service github
  reach mcp --search`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&view.Service, "service", "", "show one `service` under its own names, with its resources and prompts")
	cmd.Flags().BoolVar(&view.Search, "search", false, "show two tools, search and call, for a large catalog")
	cmd.Flags().BoolVar(&printConfig, "print-config", false, "print an MCP client's settings for this command, and exit")
	return clientCommand(cmd, func(s *session, _ []string) (err error) {
		if view.Search && view.Service != "" {
			return misuse("--search covers all services; leave out either it or --service")
		}
		if printConfig {
			return printMCPConfig(s, view)
		}
		// It does not wait for a hub: clients start their servers once, and give up on those that exit.
		options := reach.Options{Creds: s.credsDir, Hubs: []string{s.namedHubs()}, Logger: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil))}
		if s.client, err = reach.New(options); err != nil {
			return err
		}
		server := mcpserver.New(mcpserver.Config{})
		defer server.Close()
		if err = server.ServeStdio(s.Context(), mcpBackend{s.client}, view, cmd.InOrStdin(), cmd.OutOrStdout()); errors.Is(err, context.Canceled) {
			return nil
		}
		return err
	})
}

// printMCPConfig spells everything out, since a client starts its servers in a folder and environment of its own.
func printMCPConfig(s *session, view mcpserver.View) error {
	credentials, err := creds.Find(s.credsDir)
	if err != nil {
		return err
	}
	program, programErr := os.Executable()
	dir, dirErr := filepath.Abs(credentials.Dir())
	if err := errors.Join(programErr, dirErr); err != nil {
		return err
	}
	name, args := "reach", []string{"mcp", "--creds", dir}
	if hubs := s.namedHubs(); hubs != "" {
		args = append(args, "--hub", hubs)
	}
	if view.Search {
		args = append(args, "--search")
	}
	if view.Service != "" {
		name, args = view.Service, append(args, "--service", view.Service)
	}
	type server struct {
		Command string   `json:"command"`
		Args    []string `json:"args"`
	}
	settings, err := json.Marshal(map[string]map[string]server{"mcpServers": {name: {program, args}}}, jsontext.WithIndent("  "))
	if err == nil {
		_, err = fmt.Fprintf(s.OutOrStdout(), "%s\n", settings)
	}
	return err
}

// mcpBackend serves an MCP client over an SDK client's connection.
type mcpBackend struct{ *reach.Client }

func (b mcpBackend) Serve(ctx context.Context, request *wire.Request) (any, error) {
	if request.Method == wire.MethodWatch {
		// Unlike the bare method, this outlasts a change of hub.
		return nil, b.Watch(ctx, func(event wire.CatalogEvent) {
			encoded, _ := json.Marshal(event) // Its text has been through JSON already.
			request.Progress.Report(encoded)
		})
	}
	var result jsontext.Value
	err := b.Request(ctx, request.Method, request.Params, &result)
	return result, err
}
