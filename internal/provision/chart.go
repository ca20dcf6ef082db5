package provision

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"

	"github.com/agent-reach/reach/internal/identity/pki"
)

const (
	helmDir    = "helm"
	valuesFile = "values.yaml"
	secretsDir = "secrets"
)

// HelmPaths returns a region's values file and its folder of Secrets.
func HelmPaths(dir, region string) (values, secrets string) {
	return filepath.Join(dir, helmDir, region, valuesFile), filepath.Join(dir, helmDir, region, secretsDir)
}

// prepareChart makes what the chart needs for one region, in memory.
func (s *site) prepareChart(region string, cluster Cluster, refresh bool) error {
	authority, err := s.federation.LoadAuthority(s.path(regionsDir + "/" + region))
	if err != nil {
		return err
	}
	s.files[path.Join(helmDir, region, valuesFile)] = s.layout.chartValues(region, cluster)
	for _, hub := range s.layout.region(region) {
		name := path.Join(helmDir, region, secretsDir, hub.Node+".yaml")
		if s.exists(name) && !refresh {
			continue
		}
		hosts := slices.Compact(slices.Concat([]string{hub.Host, cluster.pod(region, hub.Node)}, cluster.serviceNames(region), s.layout.SANs))
		keys, err := s.federation.HubFiles(authority, hub.Node, hosts)
		if err != nil {
			return err
		}
		s.files[name] = chartSecret(hub.Node, cluster, keys)
	}
	return nil
}

func (l *layout) chartValues(region string, cluster Cluster) []byte {
	var out bytes.Buffer
	fmt.Fprintln(&out, "# `reach init` rewrites this file. Keep your own values in another.")
	fmt.Fprintf(&out, "region: %q\nnamespace: %q\nclusterDomain: %q\nhubs:\n", region, cluster.Namespace, cluster.Domain)
	for _, hub := range l.region(region) {
		host := hub.Host
		if host == cluster.pod(region, hub.Node) {
			host = ""
		}
		fmt.Fprintf(&out, "  - {node: %q, join: %t, host: %q, api: %d, gossip: %d, quic: %d}\n", hub.Node, hub.Join, host, hub.API, hub.Gossip, hub.QUIC)
	}
	fmt.Fprintln(&out, "seeds:")
	for _, seed := range l.Hubs {
		fmt.Fprintf(&out, "  - %q\n", seed.address(seed.Gossip))
	}
	return out.Bytes()
}

func chartSecret(node string, cluster Cluster, keys pki.Files) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, "apiVersion: v1\nkind: Secret\nmetadata:\n  name: reach-%s-keys\n  namespace: %q\ntype: Opaque\ndata:\n", node, cluster.Namespace)
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		fmt.Fprintf(&out, "  %s: %s\n", name, base64.StdEncoding.EncodeToString(keys[name]))
	}
	return out.Bytes()
}
