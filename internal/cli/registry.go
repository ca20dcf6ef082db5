package cli

import (
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/transport/wire"
)

func registryCommand() *cobra.Command {
	return group("registry", "Read and change the catalog of services",
		registryAdaptCommand(),
		registryDeregisterCommand(),
		registryExportCommand(),
		registryImportCommand(),
		registryListCommand(),
		registryRefreshCommand(),
		registryRegisterCommand(),
		registrySearchCommand(),
		registryShiftCommand(),
		registryShowCommand(),
		registryValidateCommand(),
	)
}

func registryListCommand() *cobra.Command {
	var query wire.ListQuery
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the services of all regions",
		Long:  "List the services that this identity may call or provides. An admin sees all of its own region's.",
		Example: `  reach registry list
  reach registry list --capability parcel.quote --json`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&query.Capability, "capability", "", "only services with this shared id, operation or SERVICE.OPERATION")
	cmd.Flags().StringVar(&query.Region, "region", "", "only this region's services")
	return clientCommand(cmd, func(s *session, _ []string) error {
		all, err := listServices(s, query)
		if err != nil {
			return err
		}
		warnUnreachable(cmd, all.Unreachable)
		return show(cmd, all, func(w io.Writer) { describeServices(w, all.Services) })
	})
}

// listServices gathers every page into one.
func listServices(s *session, query wire.ListQuery) (wire.ServicePage, error) {
	var all wire.ServicePage
	for {
		page, err := ask[wire.ServicePage](s, wire.MethodList, query)
		if err != nil {
			return all, err
		}
		all.Services = append(all.Services, page.Services...)
		all.Unreachable = slices.Compact(slices.Sorted(slices.Values(append(all.Unreachable, page.Unreachable...))))
		if query.Cursor = page.NextCursor; query.Cursor == "" {
			return all, nil
		}
	}
}

func describeServices(w io.Writer, services []wire.ServiceEntry) {
	if len(services) == 0 {
		say(w, "No services. Add one with `reach registry register -f FILE`, or start an agent.")
		return
	}
	table := display.NewTable("SERVICE", "VERSION", "REGION", "ONLINE", "OPERATIONS", "DESCRIPTION")
	for _, s := range services {
		table.Add(s.Service, s.Version, s.Region, fmt.Sprintf("%d/%d", s.Online, s.Instances), firstFew(s.Operations), display.Shorten(s.Description, 60))
	}
	table.Print(w)
}

func firstFew(names []string) []string {
	const few = 4
	if len(names) <= few+1 {
		return names
	}
	return append(names[:few:few], fmt.Sprintf("%d more", len(names)-few))
}
