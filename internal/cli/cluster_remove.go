package cli

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/transport/wire"
)

// leavingPatience is the default drain_timeout, and time to close.
const leavingPatience = 5*time.Minute + 30*time.Second

func clusterRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove HUB",
		Short: "Take a hub out of the region for good",
		Long: `Take a hub out of the region, so that it no longer counts towards the majority or
holds a share of quotas. A running hub, the leader too, first finishes its calls and
then exits. It is refused if the other hubs would have no running majority.

To bring the hub back, empty its data folder and start it.`,
		Example: "  reach cluster remove us-3 --creds fed/admin/us",
		Args:    arguments(1, 1),
	}
	return orFlags(clientCommand(cmd, func(s *session, args []string) error {
		removal := wire.HubRemoval{Node: args[0]}
		removed, err := ask[wire.HubRemoved](s, wire.MethodClusterRemove, removal)
		if err != nil {
			return err
		}
		if removed.Leaving {
			_, err := s.awaitCluster("Waiting for its calls to finish", leavingPatience, func(status wire.ClusterStatus) error {
				if slices.ContainsFunc(status.Hubs, func(h wire.HubStatus) bool { return h.Node == removal.Node }) {
					return fmt.Errorf("hub %s has not left yet; see its log, and if it has stopped, repeat this command", removal.Node)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return show(cmd, removal, func(w io.Writer) { say(w, "Removed hub %s.", removal.Node) })
	}), "node")
}
