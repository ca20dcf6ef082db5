package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/cluster"
	"github.com/agent-reach/reach/internal/heap"
	"github.com/agent-reach/reach/internal/hub"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/watchdog"
)

func hubCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "hub --config FILE",
		Short: "Run one hub",
		Long: `Run one hub, logging to standard error.

On SIGTERM or Ctrl-C it takes no new calls and finishes the running ones, for up
to drain_timeout. A second signal stops it at once. REACH_HUB_NODE_ID and
REACH_LOG_LEVEL override node and log_level.`,
		Example: "  reach hub --config fed/us-1/hub.yaml",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := hubconfig.Load(path)
			if err != nil {
				return err
			}
			cmd.Root().SetErr(watchdog.LogWriter(cmd.ErrOrStderr())) // A log that hangs must not hang the hub.
			logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: config.LogLevel}))
			heap.Fit(logger)
			return runHub(cmd.Context(), config, logger)
		},
	}
	cmd.Flags().StringVar(&path, "config", "", "the hub.yaml `file` that reach init wrote")
	require(cmd, "config")
	return cmd
}

func runHub(ctx context.Context, config *hubconfig.Config, logger *slog.Logger) error {
	var pacer sync.WaitGroup
	defer pacer.Wait()
	pacing, endPacing := context.WithCancel(context.Background())
	defer endPacing()
	pacer.Go(func() { heap.Pace(pacing) })
	stop, stopNow, release := interrupts(ctx)
	defer release()
	h, err := hub.Start(config, logger)
	if err != nil {
		return err
	}
	select {
	case err := <-h.Failed():
		if errors.Is(err, cluster.ErrRemoved) && h.Retiring() {
			logger.Info("the hub has left its region", "node", config.Node)
			return h.Close()
		}
		return errors.Join(fmt.Errorf("hub %s cannot go on: %w", config.Node, err), h.Close())
	case <-stop.Done():
	}
	logger.Info("finishing the running calls; signal again to stop at once", "drain_timeout", config.DrainTimeout)
	if err := h.Shutdown(stopNow); err != nil {
		return fmt.Errorf("hub %s stopped before its calls had finished: %w", config.Node, err)
	}
	return nil
}
