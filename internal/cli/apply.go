package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/apply"
	"github.com/agent-reach/reach/internal/cli/display"
)

func applyCommand() *cobra.Command {
	var (
		paths         []string
		prune, dryRun bool
	)
	cmd := &cobra.Command{
		Use:   "apply -f DIR",
		Short: "Make services, rules, grants and shifts equal to a folder of files",
		Long: `Make what operators have written into the hub's region equal to the files:
definitions, rule files, and documents of grants and shifts. All are checked
before anything is written. This needs the admin role.

What the files lack is left and listed, unless --prune is given. Services that
agents registered, and agents' instances, are left alone.

  grants:
    warehouse: {provide: ["stock*"], endpoints: ["*.wh.internal"]}
    ann: {roles: [approver]}
  shifts:
    shipping: {2.0.0: 90, 2.1.0: 10}`,
		Example: `  reach apply -f deploy/ --prune --dry-run
  reach apply -f shipping.yaml -f shipping.policy`,
		Args: arguments(0, 0),
	}
	cmd.Flags().StringArrayVarP(&paths, "file", "f", nil, "`path` of a file, or of a folder to read with its subfolders; repeatable")
	cmd.Flags().BoolVar(&prune, "prune", false, "remove what operators wrote and the files lack")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "print the plan and change nothing")
	require(cmd, "file")
	return clientCommand(cmd, func(s *session, _ []string) error {
		files, err := apply.Read(paths...)
		if err != nil {
			return err
		}
		plan, err := display.Busy(cmd.ErrOrStderr(), "Comparing", func() (*apply.Plan, error) { return files.Plan(cmd.Context(), s, prune) })
		if err != nil {
			return err
		}
		if !wantsJSON(cmd) {
			printPlan(cmd.OutOrStdout(), plan)
		}
		if !dryRun {
			if err := s.busy("Applying", func() error { return plan.Run(cmd.Context(), s) }); err != nil {
				return err
			}
		}
		outcome := map[string]any{"region": plan.Region, "items": plan.Items, "changes": plan.Changes(), "dry_run": dryRun}
		return show(cmd, outcome, func(w io.Writer) { summarizePlan(w, plan, dryRun) })
	})
}

func printPlan(w io.Writer, plan *apply.Plan) {
	table := display.NewTable("ACTION", "KIND", "NAME", "DETAIL")
	for _, item := range plan.Items {
		table.Add(string(item.Action), item.Kind, item.Name, item.Detail)
	}
	table.Print(w)
}

func summarizePlan(w io.Writer, plan *apply.Plan, dryRun bool) {
	format := "Applied to region %s: %d created, %d changed, %d removed."
	switch {
	case plan.Changes() == 0:
		say(w, "Nothing to do in region %s.", plan.Region)
		return
	case dryRun:
		format = "Dry run for region %s: %d to create, %d to change, %d to remove. Nothing was written."
	}
	say(w, format, plan.Region, plan.Count(apply.Create), plan.Count(apply.Change), plan.Count(apply.Remove))
}
