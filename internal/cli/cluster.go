package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func clusterCommand() *cobra.Command {
	return group("cluster", "Operate the hubs of one region", clusterRemoveCommand(), clusterStatusCommand())
}

func clusterRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove HUB",
		Short: "Take a stopped hub out of the region for good",
		Long: `Take a stopped hub out of the region, so that it no longer counts towards the
majority or holds a share of quotas. To bring it back, empty its data folder and start it.`,
		Example: "  reach cluster remove us-3 --creds fed/admin/us",
		Args:    arguments(1, 1),
	}
	return clientCommand(cmd, func(s *session, args []string) error {
		removal := wire.HubRemoval{Node: args[0]}
		if err := s.Request(s.Context(), wire.MethodClusterRemove, removal, nil); err != nil {
			return err
		}
		return show(cmd, removal, func(w io.Writer) { say(w, "Removed hub %s.", removal.Node) })
	})
}

func clusterStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show each hub of the region, and its leader",
		Long:    "Show each hub of the region. Hubs at the same INDEX must have the same HASH.",
		Example: "  reach cluster status --creds fed/admin/us",
		Args:    arguments(0, 0),
	}
	return clientCommand(cmd, func(s *session, _ []string) error {
		status, err := ask[wire.ClusterStatus](s, wire.MethodClusterStatus, nil)
		if err != nil {
			return err
		}
		return show(cmd, status, func(w io.Writer) { describeCluster(w, status) })
	})
}

func describeCluster(w io.Writer, status wire.ClusterStatus) {
	if status.Leader == "" {
		say(w, "Region %s has no leader, says %s. Calls go on; writes wait for a majority of hubs.", status.Region, status.Node)
	} else {
		say(w, "Region %s is led by %s, says %s.", status.Region, status.Leader, status.Node)
	}
	table := display.NewTable("HUB", "API", "STATE", "VOTER", "TERM", "INDEX", "HASH", "SERVICES", "CONNECTIONS")
	for _, h := range status.Hubs {
		if h.State == wire.HubUnreachable {
			table.Add(h.Node, h.API, h.State, h.Voter, "", "", "", "", "")
			continue
		}
		table.Add(h.Node, h.API, h.State, h.Voter, h.Term, h.Index, fmt.Sprintf("%.12s", h.StateHash), h.Services, h.Connections)
	}
	table.Print(w)
}
