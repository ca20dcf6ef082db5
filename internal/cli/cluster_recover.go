package cli

import (
	"io"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/hub"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/transport/wire"
)

func clusterRecoverCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "recover --config FILE",
		Short: "Revive a region from one hub, after a majority is lost for good",
		Long: `Make one stopped hub the whole of its region, with all that its disk holds. Run it
on that hub's machine, as the user that the hub runs as. Then start the hub, and
start the others with empty data folders.

Writes that only the lost hubs had are lost, and invites and approvals are voided.
It refuses while the hubs that answer could still form a majority with this one.`,
		Example: "  reach cluster recover --config fed/us-1/hub.yaml",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := hubconfig.Load(path)
			if err != nil {
				return err
			}
			logger := slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn}))
			recovered, err := hub.Recover(cmd.Context(), config, logger)
			if err != nil {
				return err
			}
			return show(cmd, recovered, func(w io.Writer) { describeRecovered(w, recovered, config) })
		},
	}
	cmd.Flags().StringVar(&path, "config", "", "the hub.yaml `file` of the surviving hub")
	require(cmd, "config")
	addJSONFlag(cmd)
	return cmd
}

func describeRecovered(w io.Writer, r wire.Recovered, config *hubconfig.Config) {
	say(w, "Recovered region %s on %s, now its only hub. Services: %d.", r.Region, r.Node, r.Services)
	end := ""
	if !r.LastWrite.IsZero() {
		end = ", written " + r.LastWrite.Format(time.RFC3339)
	}
	say(w, "Its log ended at index %d%s. Later writes may have been lost, and the last ones that were never confirmed now hold.", r.Index, end)
	sayVoided(w, r.Voided)
	say(w, "Revocations that other regions know are fetched back when the hub starts.")
	say(w, "The log as it was is kept in %s.", r.Kept)
	say(w, "Next: start %s. Then start %s with empty data folders; a hub that has its old data stops by itself.", r.Node, strings.Join(r.Dropped, ", "))
	if config.Join {
		say(w, "%s is not a founder, so first put it under `members` in their hub.yaml, with `join: true`. Otherwise they found an empty region.", r.Node)
	}
}
