package provision

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/strictfile"
)

const (
	clustersFile    = caDir + "/helm.json"
	clustersVersion = 1
	// maxChartRegion keeps reach-REGION-N-external, the chart's longest name, a DNS label.
	maxChartRegion = 40
)

// Cluster is where in Kubernetes a region runs. The zero value means the defaults
// for a new region, and no change for one that exists.
type Cluster struct {
	Namespace string `json:"namespace"`
	Domain    string `json:"domain"`
}

// clusters records the regions that run from the chart.
type clusters struct {
	Version int                `json:"version"`
	Regions map[string]Cluster `json:"regions"`
}

// InitHelm is [Init] for regions that run from the Helm chart: it also writes their
// values and Secrets. A region with no hosts is reached only from inside its cluster.
func InitHelm(plan Plan, cluster Cluster) ([]Hub, error) {
	known, err := loadClusters(plan.Dir)
	if err != nil {
		return nil, err
	}
	earlier, _ := Hubs(plan.Dir) // Init says what is wrong with a folder that should have some.
	plan.Regions = slices.Clone(plan.Regions)
	for i := range plan.Regions {
		region := &plan.Regions[i]
		present := slices.DeleteFunc(slices.Clone(earlier), func(h Hub) bool { return h.Region != region.Name })
		if err := known.admit(region, cluster, len(present), plan.HubsPerRegion); err != nil {
			return nil, fmt.Errorf("region %s: %w", region.Name, err)
		}
	}
	hubs, err := Init(plan)
	if err != nil {
		return nil, err
	}
	record, err := encode(known)
	if err == nil {
		err = pki.ReplaceFile(filepath.Join(plan.Dir, clustersFile), record)
	}
	if err == nil {
		err = writeHelm(plan.Dir, false)
	}
	return hubs, err
}

// admit records a region's cluster, and names its pods if it has no hosts.
func (c *clusters) admit(region *Region, asked Cluster, present, count int) error {
	known, charted := c.Regions[region.Name]
	cluster := Cluster{cmp.Or(asked.Namespace, known.Namespace, "reach"), cmp.Or(asked.Domain, known.Domain, "cluster.local")}
	switch {
	case len(region.Name) > maxChartRegion:
		return fmt.Errorf("its name goes into Kubernetes names, so it may have %d characters at most", maxChartRegion)
	case present > 0 && !charted:
		return errors.New("it does not run from the chart; leave out --helm")
	case charted && cluster != known:
		return fmt.Errorf("it runs in the namespace %s of %s; leave out --namespace and --cluster-domain", known.Namespace, known.Domain)
	}
	for _, label := range append(strings.Split(cluster.Domain, "."), cluster.Namespace) {
		if err := identity.CheckLabel(label); err != nil {
			return fmt.Errorf("in --namespace or --cluster-domain, the %w", err)
		}
	}
	for _, address := range region.Hosts {
		if host, _, err := parseHost(address); err == nil && net.ParseIP(host).IsLoopback() {
			return fmt.Errorf("no pod can reach %s; give names that other clusters can reach, or no hosts at all", address)
		}
	}
	if len(region.Hosts) == 0 {
		usual := 3
		if present > 0 {
			usual = 1
		}
		for i := range cmp.Or(count, usual) {
			region.Hosts = append(region.Hosts, cluster.pod(region.Name, fmt.Sprintf("%s-%d", region.Name, present+i+1)))
		}
	}
	c.Regions[region.Name] = cluster
	return nil
}

// pod is the name that the chart's headless Service gives a hub.
func (c Cluster) pod(region, node string) string {
	return fmt.Sprintf("reach-%s.reach-%s-hubs.%s.svc.%s", node, region, c.Namespace, c.Domain)
}

// serviceNames are those of the chart's Service for clients.
func (c Cluster) serviceNames(region string) []string {
	name := "reach-" + region
	inNamespace := name + "." + c.Namespace
	return []string{name, inNamespace, inNamespace + ".svc", inNamespace + ".svc." + c.Domain}
}

func loadClusters(dir string) (*clusters, error) {
	c := &clusters{Version: clustersVersion, Regions: map[string]Cluster{}}
	path := filepath.Join(dir, clustersFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return c, nil
	} else if err != nil {
		return nil, err
	}
	if err := strictfile.Decode(path, data, c); err != nil {
		return nil, err
	}
	if c.Version != clustersVersion {
		return nil, fmt.Errorf("%s has version %d; use the release that wrote it, or a later one", path, c.Version)
	}
	return c, nil
}

// HelmRegions returns the cluster of each region in dir that runs from the chart.
func HelmRegions(dir string) (map[string]Cluster, error) {
	c, err := loadClusters(dir)
	if err != nil {
		return nil, err
	}
	return c.Regions, nil
}

// RefreshHelm writes every Secret anew, with certificates that start now under the present root.
func RefreshHelm(dir string) error { return writeHelm(dir, true) }

// writeHelm brings the values up to date, and writes the Secrets that are missing or, if refresh, all.
func writeHelm(dir string, refresh bool) error {
	regions, err := HelmRegions(dir)
	if err != nil {
		return err
	}
	if len(regions) == 0 {
		return fmt.Errorf("no region in %s runs from the chart; name a folder that `reach init --helm` wrote", dir)
	}
	s := &site{dir: dir, files: pki.Files{}}
	unlock, err := s.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if s.exists(nextDir) {
		return errors.New("the CA is being rotated; refresh the Secrets after `reach ca rotate --finish`")
	}
	if _, err := s.load(); err != nil {
		return err
	}
	for region, cluster := range regions {
		if err := s.prepareChart(region, cluster, refresh); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.files)) {
		if err := os.MkdirAll(filepath.Dir(s.path(name)), 0o700); err != nil {
			return err
		}
		if err := pki.ReplaceFile(s.path(name), s.files[name]); err != nil {
			return err
		}
	}
	return nil
}
