package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/provision"
)

// initOptions are the flags of reach init.
type initOptions struct {
	plan                     provision.Plan
	cluster                  provision.Cluster
	regions                  []string
	helm, refresh, ifMissing bool
}

func initCommand() *cobra.Command {
	var o initOptions
	cmd := &cobra.Command{
		Use:   "init --dir DIR (--region NAME=HOST,HOST,HOST ... | --local NAME,NAME)",
		Short: "Write the keys and configuration of a federation",
		Long: `Write a federation's keys, one folder for each hub, admin credentials for each
region, and hubs.json. Nothing is ever overwritten.

--helm also writes each region's values and Secrets for the Helm chart. The hosts are
then the names by which other clusters reach each hub, and may be left out if all
regions share one cluster.`,
		Example: `  reach init --dir fed --region us=h1,h2,h3 --region eu=h4,h5,h6
  reach init --dir fed --local us,eu
  reach init --dir fed --add --region ap=h7,h8,h9
  reach init --dir fed --helm --region us
  reach init --dir fed --helm --refresh`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.parse(); err != nil {
				return err
			}
			hubs, kept, err := o.carryOut()
			if err != nil {
				return err
			}
			charted, err := provision.HelmRegions(o.plan.Dir)
			if err != nil {
				return err
			}
			return show(cmd, hubs, func(w io.Writer) {
				listHubs(w, hubs)
				switch {
				case kept:
					say(w, "Kept the federation in %s.", o.plan.Dir)
				case o.helm:
					describeHelm(w, o.plan.Dir, hubs, charted)
				default:
					describeInit(w, o.plan, hubs)
				}
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.plan.Dir, "dir", "", "the federation's `folder`")
	flags.StringArrayVar(&o.regions, "region", nil, "a region and the hosts of its hubs, as `NAME=HOST,HOST,HOST`; repeatable")
	flags.StringSliceVar(&o.plan.Local, "local", nil, "`regions` whose hubs run on free loopback ports")
	flags.IntVar(&o.plan.HubsPerRegion, "hubs", 0, "hubs in each --local region, or --helm region without hosts (default 3)")
	flags.StringSliceVar(&o.plan.SANs, "san", nil, "further `names` for the hubs' certificates, such as a load balancer's")
	flags.BoolVar(&o.plan.Add, "add", false, "add regions or hubs to the federation in --dir")
	flags.BoolVar(&o.ifMissing, "if-missing", false, "succeed and change nothing if --dir has these regions already")
	flags.BoolVar(&o.helm, "helm", false, "also write Secrets and values for the Helm chart")
	flags.StringVar(&o.cluster.Namespace, "namespace", "", "with --helm, the regions' Kubernetes `namespace` (default reach)")
	flags.StringVar(&o.cluster.Domain, "cluster-domain", "", "with --helm, their cluster's DNS `domain` (default cluster.local)")
	flags.BoolVar(&o.refresh, "refresh", false, "with --helm, replace the Secrets in --dir with ones that are valid from now")
	addJSONFlag(cmd)
	require(cmd, "dir")
	return cmd
}

func (o *initOptions) parse() error {
	placed, local := o.cluster != provision.Cluster{}, len(o.plan.Local) > 0
	switch {
	case !o.helm && (placed || o.refresh):
		return misuse("--namespace, --cluster-domain and --refresh need --helm")
	case o.helm && local:
		return misuse("pods do not share a loopback; with --helm, give --region NAME instead of --local")
	case o.refresh && (placed || o.plan.Add || o.ifMissing || len(o.regions)+len(o.plan.SANs)+o.plan.HubsPerRegion > 0):
		return misuse("--refresh covers the regions in --dir as they are; give it only --dir and --helm")
	case !o.refresh && (len(o.regions) > 0) == local:
		return misuse("give either --region NAME=HOST,HOST,HOST for each region, or --local NAME,NAME")
	case o.ifMissing && o.plan.Add:
		return misuse("--if-missing is for a first start; leave it out with --add")
	}
	for _, text := range o.regions {
		region, err := provision.ParseRegion(text)
		if o.helm && !strings.Contains(text, "=") {
			region, err = provision.Region{Name: text}, nil
		}
		if err != nil {
			return err
		}
		o.plan.Regions = append(o.plan.Regions, region)
	}
	return nil
}

// carryOut returns the hubs concerned, and whether the folder was left as it was.
func (o *initOptions) carryOut() (hubs []provision.Hub, kept bool, err error) {
	if o.ifMissing {
		if hubs, err = provision.Hubs(o.plan.Dir); err == nil {
			return hubs, true, o.checkKept(hubs)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, false, err
		}
	}
	switch {
	case o.refresh:
		if err = provision.RefreshHelm(o.plan.Dir); err == nil {
			hubs, err = provision.Hubs(o.plan.Dir)
		}
	case o.helm:
		hubs, err = provision.InitHelm(o.plan, o.cluster)
	default:
		if err = o.checkUncharted(); err == nil {
			hubs, err = provision.Init(o.plan)
		}
	}
	return hubs, false, err
}

func (o *initOptions) regionNames() []string {
	return append(pluck(o.plan.Regions, func(r provision.Region) string { return r.Name }), o.plan.Local...)
}

func (o *initOptions) checkKept(hubs []provision.Hub) error {
	for _, name := range o.regionNames() {
		if !slices.ContainsFunc(hubs, func(h provision.Hub) bool { return h.Region == name }) {
			return fmt.Errorf("the federation in %s has no region %s; add it with --add, or choose another folder", o.plan.Dir, name)
		}
	}
	return nil
}

func (o *initOptions) checkUncharted() error {
	charted, err := provision.HelmRegions(o.plan.Dir)
	for _, name := range o.regionNames() {
		if _, found := charted[name]; found && o.plan.Add {
			return fmt.Errorf("region %s runs from the Helm chart; pass --helm", name)
		}
	}
	return err
}

func listHubs(w io.Writer, hubs []provision.Hub) {
	table := display.NewTable("HUB", "REGION", "API", "METRICS")
	for _, hub := range hubs {
		table.Add(hub.Node, hub.Region, hub.API, hub.Metrics)
	}
	table.Print(w)
	say(w, "")
}

func describeInit(w io.Writer, plan provision.Plan, hubs []provision.Hub) {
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

func describeHelm(w io.Writer, dir string, hubs []provision.Hub, charted map[string]provision.Cluster) {
	say(w, "Keep %s to yourself: it holds the root key and the Secrets.", dir)
	for _, region := range slices.Sorted(maps.Keys(charted)) {
		if !slices.ContainsFunc(hubs, func(h provision.Hub) bool { return h.Region == region }) {
			continue
		}
		values, secrets := provision.HelmPaths(dir, region)
		namespace := charted[region].Namespace
		say(w, "In the cluster of %s, once it has the namespace %s:", region, namespace)
		say(w, "  %s", shellquote.Join("kubectl", "apply", "-f", secrets))
		say(w, "  %s", shellquote.Join("helm", "upgrade", "--install", "reach-"+region, "deploy/helm/reach", "--namespace", namespace, "-f", values, "--set", "image=IMAGE"))
	}
}
