package command

import (
	"context"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/reachlet"
	"github.com/agent-reach/reach/internal/reachlet/config"
)

func startCommand() *cobra.Command {
	var source config.Source
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Run the reachlet",
		Long: `Run the reachlet, logging to standard error. With no --config it only makes calls.

Its identity is the first of --creds, the file's creds or token_file, REACH_CREDS,
REACH_TOKEN_FILE and that of reach dev. REACH_HUB_ADDR and REACH_NODE_ID override
hub.addr and node.id.

It reloads when its files change, and on SIGHUP. On SIGTERM or Ctrl-C it finishes
the running calls, for up to drain_timeout. A second signal stops it at once.`,
		Example: `  reachlet start --config reach.yaml
  reachlet start --creds creds/checkout --listen 127.0.0.1:7071`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			level := new(slog.LevelVar)
			log := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
			return run(cmd.Context(), reachlet.Options{Source: withEnvironment(source), Logger: log, Level: level})
		},
	}
	addConfigFlag(cmd, &source.File, "")
	cmd.Flags().StringVar(&source.Creds, "creds", "", "the credentials `folder`")
	cmd.Flags().StringVar(&source.Hub, "hub", "", "the hubs, as `ADDR[,ADDR]`")
	cmd.Flags().StringVar(&source.Listen, "listen", "", "the local API's `host:port` (default 127.0.0.1:7070)")
	cobra.CheckErr(cmd.MarkFlagDirname("creds"))
	return cmd
}

func run(ctx context.Context, options reachlet.Options) error {
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	defer signal.Stop(hangups)
	stop, release := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer release()

	r, err := reachlet.Start(options)
	if err != nil {
		return err
	}
	for {
		select {
		case <-hangups:
			r.Reload()
		case <-stop.Done():
			release() // The next signal ends the process as usual.
			options.Logger.Info("finishing the running calls; signal again to stop at once")
			return r.Shutdown(ctx)
		}
	}
}
