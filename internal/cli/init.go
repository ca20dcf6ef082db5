package cli

import (
	"io"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/provision"
)

func initCommand() *cobra.Command {
	var (
		plan    provision.Plan
		regions []string
	)
	cmd := &cobra.Command{
		Use:   "init --dir DIR (--region NAME=HOST,HOST,HOST ... | --local NAME,NAME)",
		Short: "Write the keys and configuration of a federation",
		Long: `Write a federation's keys, one folder for each hub, admin credentials for each
region, and hubs.json. Nothing is ever overwritten.`,
		Example: `  reach init --dir fed --region us=h1,h2,h3 --region eu=h4,h5,h6
  reach init --dir fed --local us,eu
  reach init --dir fed --add --region ap=h7,h8,h9`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if (len(regions) > 0) == (len(plan.Local) > 0) {
				return misuse("give either --region NAME=HOST,HOST,HOST for each region, or --local NAME,NAME")
			}
			for _, text := range regions {
				region, err := provision.ParseRegion(text)
				if err != nil {
					return err
				}
				plan.Regions = append(plan.Regions, region)
			}
			hubs, err := provision.Init(plan)
			if err != nil {
				return err
			}
			return show(cmd, hubs, func(w io.Writer) { describeInit(w, plan, hubs) })
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&plan.Dir, "dir", "", "the federation's `folder`")
	flags.StringArrayVar(&regions, "region", nil, "a region and the hosts of its hubs, as `NAME=HOST,HOST,HOST`; repeatable")
	flags.StringSliceVar(&plan.Local, "local", nil, "`regions` whose hubs run on free loopback ports")
	flags.IntVar(&plan.HubsPerRegion, "hubs", 0, "hubs in each --local region (default 3)")
	flags.StringSliceVar(&plan.SANs, "san", nil, "further `names` for the hubs' certificates, such as a load balancer's")
	flags.BoolVar(&plan.Add, "add", false, "add regions or hubs to the federation in --dir")
	addJSONFlag(cmd)
	require(cmd, "dir")
	return cmd
}

func describeInit(w io.Writer, plan provision.Plan, hubs []provision.Hub) {
	table := display.NewTable("HUB", "REGION", "API", "METRICS")
	for _, hub := range hubs {
		table.Add(hub.Node, hub.Region, hub.API, hub.Metrics)
	}
	table.Print(w)
	say(w, "")
	if len(plan.Local) == 0 {
		say(w, "Copy each hub's folder to its host. Keep the folder ca to yourself: it holds the root key.")
	}
	say(w, "Start each hub:")
	for _, hub := range hubs {
		say(w, "  %s", shellquote.Join("reach", "hub", "--config", hub.Config))
	}
	say(w, "Then check a region:")
	say(w, "  %s", shellquote.Join("reach", "cluster", "status", "--creds", provision.AdminDir(plan.Dir, hubs[0].Region)))
}
