package provision_test

import (
	"encoding/base64"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/provision"
)

// secretKeys loads the keys in a hub's Secret.
func secretKeys(t *testing.T, dir, region, node string) *identity.Keyring {
	t.Helper()
	_, secrets := provision.HelmPaths(dir, region)
	var secret struct{ Data map[string]string }
	if err := yaml.Unmarshal(must(os.ReadFile(filepath.Join(secrets, node+".yaml"))), &secret); err != nil {
		t.Fatal(err)
	}
	files, keys := pki.Files{}, t.TempDir()
	for name, text := range secret.Data {
		files[name] = must(base64.StdEncoding.DecodeString(text))
	}
	must(files.Create(keys))
	return must(identity.LoadKeyring(keys))
}

func TestHelmSecretsLastThroughAddingUntilRefreshed(t *testing.T) {
	dir := t.TempDir()
	plan := provision.Plan{Dir: dir, Regions: []provision.Region{{Name: "us"}}, SANs: []string{"lb.example"}}
	must(provision.InitHelm(plan, provision.Cluster{Namespace: "agents"}))
	first := secretKeys(t, dir, "us", "us-1").Certificate()
	for _, name := range []string{"reach-us.agents.svc", "reach-us-1.reach-us-hubs.agents.svc.cluster.local", "lb.example"} {
		if err := first.VerifyHostname(name); err != nil {
			t.Error(err)
		}
	}

	plan.Add, plan.Regions = true, append(plan.Regions, regions("eu=2001:db8::1")...)
	added := must(provision.InitHelm(plan, provision.Cluster{}))
	if len(added) != 2 || added[0].API != "reach-us-4.reach-us-hubs.agents.svc.cluster.local:8080" {
		t.Fatalf("added %+v", added)
	}
	if self := secretKeys(t, dir, "us", "us-4").Self(); self.Name != "us-4" {
		t.Errorf("the new Secret holds the keys of %s", self)
	}
	path, _ := provision.HelmPaths(dir, "us")
	if values := string(must(os.ReadFile(path))); !strings.Contains(values, `{node: "us-4", join: true, host: ""`) || !strings.Contains(values, "[2001:db8::1]:7946") {
		t.Errorf("the values lack a new hub:\n%s", values)
	}
	if !secretKeys(t, dir, "us", "us-1").Certificate().Equal(first) {
		t.Error("adding replaced an earlier Secret")
	}
	if err := provision.RefreshHelm(dir); err != nil || secretKeys(t, dir, "us", "us-1").Certificate().Equal(first) {
		t.Errorf("refreshing kept the old Secret (%v)", err)
	}
}

func TestHelmRefusesWhatKubernetesCannotRun(t *testing.T) {
	dir := t.TempDir()
	must(provision.InitHelm(provision.Plan{Dir: dir, Regions: []provision.Region{{Name: "us"}}}, provision.Cluster{}))
	must(provision.Init(provision.Plan{Dir: dir, Add: true, Regions: regions("metal=h1")}))
	before := snapshot(t, dir)
	for want, c := range map[string]struct {
		region  provision.Region
		cluster provision.Cluster
	}{
		"40 characters":    {region: provision.Region{Name: strings.Repeat("a", 41)}},
		"no pod can reach": {region: regions("eu=localhost")[0]},
		"leave out --helm": {region: provision.Region{Name: "metal"}},
		"namespace reach":  {provision.Region{Name: "us"}, provision.Cluster{Namespace: "other"}},
		`"Agents"`:         {provision.Region{Name: "eu"}, provision.Cluster{Namespace: "Agents"}},
	} {
		_, err := provision.InitHelm(provision.Plan{Dir: dir, Add: true, Regions: []provision.Region{c.region}}, c.cluster)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if !maps.Equal(before, snapshot(t, dir)) {
		t.Error("a refusal changed the folder")
	}
}

func TestRetiredRegionLeavesNoSecretToItsSuccessor(t *testing.T) {
	dir := t.TempDir()
	plan := provision.Plan{Dir: dir, Regions: []provision.Region{{Name: "us"}, {Name: "eu"}}}
	must(provision.InitHelm(plan, provision.Cluster{}))
	retired := secretKeys(t, dir, "eu", "eu-1").Authority()
	must(provision.RetireRegion(dir, "eu"))
	plan.Add, plan.Regions = true, plan.Regions[1:]
	must(provision.InitHelm(plan, provision.Cluster{Namespace: "elsewhere"}))
	if secretKeys(t, dir, "eu", "eu-1").Authority().Equal(retired) {
		t.Error("the new region has the old one's keys")
	}
}
