package provision

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/atomicfile"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/strictfile"
)

const (
	// clusterFile, beside a region's authority, says that it runs from the chart.
	clusterFile    = "cluster.json"
	clusterVersion = 1
	// maxChartRegion keeps reach-REGION-N-external, the chart's longest name, a DNS label.
	maxChartRegion = 40
)

// Cluster is where in Kubernetes a region runs. The zero value means the defaults
// for a new region, and no change for one that exists.
type Cluster struct {
	Namespace string `json:"namespace"`
	Domain    string `json:"domain"`
}

type clusterRecord struct {
	Version int     `json:"version"`
	Cluster Cluster `json:"cluster"`
}

// InitHelm is [Init] for regions that run from the Helm chart: it also writes their
// values and Secrets. A region with no hosts is reached only from inside its cluster.
func InitHelm(plan Plan, cluster Cluster) ([]Hub, error) {
	charted, err := HelmRegions(plan.Dir)
	if err != nil {
		return nil, err
	}
	earlier, _ := Hubs(plan.Dir) // Init says what is wrong with a folder that should have some.
	plan.Regions = slices.Clone(plan.Regions)
	for i := range plan.Regions {
		region := &plan.Regions[i]
		present := slices.DeleteFunc(slices.Clone(earlier), func(h Hub) bool { return h.Region != region.Name })
		if charted[region.Name], err = charted[region.Name].admit(region, cluster, len(present), plan.HubsPerRegion); err != nil {
			return nil, fmt.Errorf("region %s: %w", region.Name, err)
		}
	}
	hubs, err := Init(plan)
	if err != nil {
		return nil, err
	}
	for _, region := range plan.Regions {
		record, err := encode(clusterRecord{clusterVersion, charted[region.Name]})
		if err == nil {
			err = atomicfile.Write(filepath.Join(plan.Dir, regionsDir, region.Name, clusterFile), record)
		}
		if err != nil {
			return nil, err
		}
	}
	return hubs, writeHelm(plan.Dir, false)
}

// admit returns the cluster of a region that so far has c, and names its pods if it has no hosts.
func (c Cluster) admit(region *Region, asked Cluster, present, count int) (Cluster, error) {
	charted := c != Cluster{}
	cluster := Cluster{cmp.Or(asked.Namespace, c.Namespace, "reach"), cmp.Or(asked.Domain, c.Domain, "cluster.local")}
	switch {
	case len(region.Name) > maxChartRegion:
		return c, fmt.Errorf("its name goes into Kubernetes names, so it may have %d characters at most", maxChartRegion)
	case present > 0 && !charted:
		return c, errors.New("it does not run from the chart; leave out --helm")
	case charted && cluster != c:
		return c, fmt.Errorf("it runs in the namespace %s of %s; leave out --namespace and --cluster-domain", c.Namespace, c.Domain)
	}
	for _, label := range append(strings.Split(cluster.Domain, "."), cluster.Namespace) {
		if err := identity.CheckLabel(label); err != nil {
			return c, fmt.Errorf("in --namespace or --cluster-domain, the %w", err)
		}
	}
	for _, address := range region.Hosts {
		if host, _, err := parseHost(address); err == nil && net.ParseIP(host).IsLoopback() {
			return c, fmt.Errorf("no pod can reach %s; give names that other clusters can reach, or no hosts at all", address)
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
	return cluster, nil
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

// HelmRegions returns the cluster of each region in dir that runs from the chart.
func HelmRegions(dir string) (map[string]Cluster, error) {
	names, err := fs.Glob(os.DirFS(dir), path.Join(regionsDir, "*", clusterFile))
	if err != nil {
		return nil, err
	}
	regions := map[string]Cluster{}
	for _, name := range names {
		file := filepath.Join(dir, name)
		data, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		var record clusterRecord
		if err := strictfile.Decode(file, data, &record); err != nil {
			return nil, err
		}
		if record.Version != clusterVersion {
			return nil, fmt.Errorf("%s has version %d; use the release that wrote it, or a later one", file, record.Version)
		}
		regions[path.Base(path.Dir(name))] = record.Cluster
	}
	return regions, nil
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
		if err := atomicfile.Write(s.path(name), s.files[name]); err != nil {
			return err
		}
	}
	return nil
}
