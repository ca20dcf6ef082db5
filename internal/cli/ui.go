package cli

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/console"
)

func uiCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the web console on this machine",
		Long: `Serve a console that shows the hubs, the traffic, the catalog, traces, policy and approvals.
It acts with your credentials, and shows what their roles allow.

The printed address holds a token that is new at each start. Whoever has it acts as you.`,
		Example: `  reach ui --creds fed/admin/us
  reach ui --listen 127.0.0.1:7080   # a fixed port, to forward with ssh -L`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&listen, "listen", console.DefaultListen, "loopback `address` to serve on; port 0 takes a free one")
	return clientCommand(cmd, func(s *session, _ []string) error {
		if err := console.CheckListen(listen); err != nil {
			return misuse("--listen: %v", err)
		}
		client, err := s.connect()
		if err != nil {
			return err
		}
		ctx, _, release := interrupts(cmd.Context())
		defer release()
		hello := client.Hello()
		served, err := console.Start(console.Config{
			Hub: client, Listen: listen, Limits: hello.Limits, Logger: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), nil)),
		})
		if err != nil {
			return err
		}
		defer served.Close()
		err = show(cmd, map[string]string{"url": served.URL()}, func(w io.Writer) {
			say(w, "The console for %s in region %s is at", hello.Identity, hello.Region)
			fmt.Fprintf(w, "\n  %s\n\nKeep the address to yourself: it acts with your credentials. Ctrl-C stops it.\n", served.URL())
		})
		if err == nil {
			<-ctx.Done()
		}
		return err
	})
}
