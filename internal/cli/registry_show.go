package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func registryShowCommand() *cobra.Command {
	var query wire.ServiceQuery
	cmd := &cobra.Command{
		Use:   "show SERVICE",
		Short: "Show a service's operations, and how its instances are doing",
		Long: `Show a service's operations and instances. The figures cover each instance's last
thousand or two attempts through each hub. The suggested timeout is 2 x p95 + 200 ms.
--json gives the whole definition, with its schemas.`,
		Example: "  reach registry show shipping\n  reach registry show shipping --region eu --version 2.1.0 --json",
		Args:    arguments(1, 1),
	}
	cmd.Flags().StringVar(&query.Version, "version", "", "the version whose definition is shown (default the newest)")
	cmd.Flags().StringVar(&query.Region, "region", "", "the region to ask (default the nearest that has the service)")
	return orFlags(clientCommand(cmd, func(s *session, args []string) error {
		query.Service = args[0]
		detail, err := ask[wire.ServiceDetail](s, wire.MethodGet, query)
		if err != nil {
			return err
		}
		return show(cmd, detail, func(w io.Writer) { describeService(w, detail) })
	}), "service")
}

func describeService(w io.Writer, d wire.ServiceDetail) {
	say(w, "%s %s in %s", d.Service, d.Version, d.Region)
	if d.Description != "" {
		say(w, "%s", d.Description)
	}
	if len(d.Versions) > 1 {
		say(w, "Versions: %s", strings.Join(d.Versions, ", "))
	}
	if d.ACL != nil {
		say(w, "ACL: %s", cmp.Or(strings.Join(d.ACL, ", "), "nobody"))
	}
	if len(d.Shift) > 0 {
		say(w, "Shift: %s", describeShares(d.Shift))
	}

	fmt.Fprintln(w)
	operations := display.NewTable("OPERATION", "CAPABILITY", "TRAITS", "DESCRIPTION")
	for _, c := range d.Capabilities {
		operations.Add(c.Name, c.SharedID, traits(c), display.Shorten(c.Description, 60))
	}
	operations.Print(w)

	fmt.Fprintln(w)
	if len(d.Instances) == 0 {
		say(w, "No instance. Start an agent that provides it, or register an endpoint.")
		return
	}
	instances := display.NewTable("INSTANCE", "VERSION", "STATE", "WHERE", "CALLS", "ERRORS", "P95", "SUGGESTED TIMEOUT")
	for _, i := range d.Instances {
		where := cmp.Or(i.Endpoint, i.Hub, "an endpoint")
		if i.Calls == 0 {
			instances.Add(i.ID, i.Version, i.State, where, 0, "", "", "")
			continue
		}
		instances.Add(i.ID, i.Version, i.State, where, i.Calls,
			fmt.Sprintf("%.1f%%", 100*i.ErrorRate), fmt.Sprintf("%.1f ms", i.P95MS), time.Duration(i.SuggestedTimeoutMS)*time.Millisecond)
	}
	instances.Print(w)
}

func traits(c wire.Capability) (names []string) {
	for _, trait := range []struct {
		name string
		has  bool
	}{{"idempotent", c.Idempotent}, {"once", c.Once}, {"sensitive", c.Sensitive}} {
		if trait.has {
			names = append(names, trait.name)
		}
	}
	return names
}
