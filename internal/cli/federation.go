package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func federationCommand() *cobra.Command {
	return group("federation", "See how the regions are joined, and remove one", federationRemoveCommand(), federationStatusCommand())
}

func federationStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show each region and the links to its hubs, as one hub sees them",
		Example: "  reach federation status --creds fed/admin/us",
		Args:    arguments(0, 0),
	}
	return clientCommand(cmd, func(s *session, _ []string) error {
		status, err := ask[wire.FederationStatus](s, wire.MethodFederationStatus, nil)
		if err != nil {
			return err
		}
		return show(cmd, status, func(w io.Writer) { describeFederation(w, status) })
	})
}

func describeFederation(w io.Writer, status wire.FederationStatus) {
	regions := display.NewTable("REGION", "LOCAL", "REACHABLE", "SERVICES", "SUMMARY", "AGE")
	links := display.NewTable("LINK TO", "REGION", "ADDRESS", "UP", "RTT", "PROBLEM")
	for _, r := range status.Regions {
		regions.Add(r.Region, r.Local, r.Reachable, r.Services, fmt.Sprintf("%d.%d", r.Epoch, r.Counter), time.Duration(r.SummaryAge).Round(time.Second))
		for _, link := range r.Links {
			rtt := ""
			if link.Up {
				rtt = display.Milliseconds(time.Duration(link.RTTMS * float64(time.Millisecond)))
			}
			links.Add(link.Node, r.Region, link.Address, link.Up, rtt, link.Problem)
		}
	}
	say(w, "As seen from %s:", status.Node)
	regions.Print(w)
	say(w, "")
	links.Print(w)
}
