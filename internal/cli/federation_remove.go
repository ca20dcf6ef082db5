package cli

import (
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/provision"
	"github.com/agent-reach/reach/transport/wire"
)

type regionRemoved struct {
	wire.RegionRemoved
	// MovedTo is where --dir now has the region's files.
	MovedTo string `json:"moved_to,omitempty"`
}

func federationRemoveCommand() *cobra.Command {
	var (
		force bool
		dir   string
	)
	cmd := &cobra.Command{
		Use:   "remove REGION",
		Short: "Make this region forget another for good",
		Long: `Make the region of these credentials forget another: its catalog, links and
addresses, and its identities with their grants. Its keys are refused from then on.
Stop its hubs first, and repeat this in each region that stays.

With --dir, the region's files move to DIR/removed. After that, reach init --add
can make a new region of the same name.`,
		Example: "  reach federation remove ap --creds fed/admin/us\n  reach federation remove ap --creds fed/admin/eu --dir fed",
		Args:    arguments(1, 1),
	}
	cmd.Flags().BoolVar(&force, "force", false, "remove a region that is still running")
	cmd.Flags().StringVar(&dir, "dir", "", "the `folder` that reach init wrote, to take the region out of that too")
	return orFlags(clientCommand(cmd, func(s *session, args []string) (err error) {
		if dir != "" {
			if _, err := provision.Hubs(dir); err != nil {
				return err
			}
		}
		var removed regionRemoved
		if removed.RegionRemoved, err = ask[wire.RegionRemoved](s, wire.MethodFederationRemove, wire.RegionRemoval{Region: args[0], Force: force}); err != nil {
			return err
		}
		if dir != "" {
			if removed.MovedTo, err = provision.RetireRegion(dir, removed.Region); err != nil {
				return fmt.Errorf("region %s is removed, but is still in %s; repeat this command: %w", removed.Region, dir, err)
			}
		}
		return show(cmd, removed, func(w io.Writer) { removed.describe(w, dir) })
	}), "region")
}

func (r regionRemoved) describe(w io.Writer, dir string) {
	say(w, "Region %s is removed in %s.", r.Region, strings.Join(r.RemovedIn, ", "))
	if len(r.StillIn) > 0 {
		say(w, "Still known in %s: repeat this with the admin credentials of each.", strings.Join(r.StillIn, ", "))
	}
	if len(r.Unreached) > 0 {
		say(w, "Not reached: %s. Repeat this with the admin credentials of each.", strings.Join(r.Unreached, ", "))
	}
	switch {
	case r.MovedTo != "":
		say(w, "Its keys and folders are now in %s.", r.MovedTo)
	case dir == "":
		say(w, "To use its name again, or to rotate the CA without it, run this once with --dir and the folder that reach init wrote.")
	}
}
