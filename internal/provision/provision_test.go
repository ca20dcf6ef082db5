package provision_test

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/provision"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func regions(texts ...string) (all []provision.Region) {
	for _, text := range texts {
		all = append(all, must(provision.ParseRegion(text)))
	}
	return all
}

func open(hub provision.Hub) (*hubconfig.Config, *identity.Keyring) {
	config := must(hubconfig.LoadEnv(hub.Config, func(string) string { return "" }))
	return config, must(identity.LoadKeyring(config.KeysDir))
}

func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && !entry.IsDir() {
			files[path] = string(must(os.ReadFile(path)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestLocalFederationFitsTogether(t *testing.T) {
	t.Chdir(t.TempDir())
	hubs := must(provision.Init(provision.Plan{Dir: "a dir/联邦", Local: []string{"us", "eu"}}))
	dir := must(filepath.Abs("a dir/联邦"))
	t.Chdir(t.TempDir())
	if listed := must(provision.Hubs(dir)); len(hubs) != 6 || !slices.Equal(hubs, listed) {
		t.Fatalf("made %v, listed %v", hubs, listed)
	}
	admin := must(creds.Load(provision.AdminDir(dir, "eu")))
	if want := []string{hubs[3].API, hubs[4].API, hubs[5].API}; !slices.Equal(admin.Hubs(), want) {
		t.Errorf("admin's hubs = %v, want %v", admin.Hubs(), want)
	}
	chain := must(pki.ParseCertificates(must(os.ReadFile(filepath.Join(admin.Dir(), "cert.pem")))))
	rootKey := string(must(os.ReadFile(filepath.Join(dir, "ca", "ca-key.pem"))))
	addresses := map[string]bool{}
	for _, hub := range hubs {
		c, keys := open(hub)
		if keys.Self().String() != hub.Node+"@"+hub.Region || c.API.Advertise != hub.API || c.Metrics.Listen != hub.Metrics ||
			len(c.Members) != 3 || len(c.Seeds) != 6 || c.Join {
			t.Errorf("%v has keys of %v and config %+v", hub, keys.Self(), c)
		}
		for _, port := range []hubconfig.Port{c.API, c.Raft, c.Gossip, c.QUIC, c.Metrics} {
			host, number, _ := hubconfig.SplitAddress(port.Listen, 0)
			if host != "127.0.0.1" || number >= 32768 || addresses[port.Listen] {
				t.Errorf("%s listens on %s", hub.Node, port.Listen)
			}
			addresses[port.Listen] = true
		}
		session := must(keys.Authenticate(chain, admin.Token(), time.Now()))
		if session.Principal != (identity.Principal{Region: "eu", Name: "admin", Generation: 1}) {
			t.Errorf("%s sees the admin as %+v", hub.Node, session.Principal)
		}
		if slices.Contains(slices.Collect(maps.Values(snapshot(t, filepath.Dir(hub.Config)))), rootKey) {
			t.Errorf("%s holds the root's key", hub.Node)
		}
	}
}

func TestHostsGetDefaultPortsAndSharedHostsTheNext(t *testing.T) {
	hubs := must(provision.Init(provision.Plan{
		Dir: t.TempDir(), Regions: regions("us=a.test, a.test ,b.test:8443", "eu=[2001:db8::1]"), SANs: []string{"*.lb.test", "192.0.2.1"},
	}))
	for i, want := range []string{
		":8080 a.test:8080 a.test:7000 127.0.0.1:9090",
		":8081 a.test:8081 a.test:7001 127.0.0.1:9091",
		":8443 b.test:8443 b.test:7000 127.0.0.1:9090",
		":8080 [2001:db8::1]:8080 [2001:db8::1]:7000 127.0.0.1:9090",
	} {
		c, keys := open(hubs[i])
		if got := strings.Join([]string{c.API.Listen, c.API.Advertise, c.Raft.Advertise, c.Metrics.Listen}, " "); got != want {
			t.Errorf("%s: %s, want %s", c.Node, got, want)
		}
		host, _, _ := hubconfig.SplitAddress(hubs[i].API, 0)
		for _, name := range []string{host, c.Node, "x.lb.test", "192.0.2.1", "localhost", "127.0.0.1", "::1"} {
			if err := keys.Certificate().VerifyHostname(name); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestAddToAMovedFolder(t *testing.T) {
	first, dir := filepath.Join(t.TempDir(), "first"), filepath.Join(t.TempDir(), "moved")
	_, old := open(must(provision.Init(provision.Plan{Dir: first, Regions: regions("us=a,b,c"), SANs: []string{"lb.test"}}))[0])
	if err := errors.Join(os.Rename(first, dir), os.RemoveAll(filepath.Join(dir, "us-1"))); err != nil {
		t.Fatal(err)
	}
	if _, keys := open(must(provision.Hubs(dir))[1]); keys.Self().Name != "us-2" {
		t.Errorf("second hub is %v", keys.Self())
	}
	added := must(provision.Init(provision.Plan{Dir: dir, Regions: regions("us=d", "ap=a"), Add: true}))
	joiner, joinerKeys := open(added[0])
	founder, founderKeys := open(added[1])
	if joiner.Node != "us-4" || !joiner.Join || len(joiner.Members) != 3 || !bytes.Equal(joinerKeys.Derive("x"), old.Derive("x")) {
		t.Errorf("added hub: %+v", joiner)
	}
	if founder.Join || founder.API.Advertise != "a:8081" || len(founder.Seeds) != 5 || !bytes.Equal(founderKeys.GossipKey(), old.GossipKey()) {
		t.Errorf("added region: %+v", founder)
	}
	if region := must(old.Verify(nil, must(founderKeys.Sign(nil)))); region != "ap" {
		t.Errorf("an old hub takes the new region for %q", region)
	}
	if err := founderKeys.Certificate().VerifyHostname("lb.test"); err != nil {
		t.Error(err)
	}
	if got := len(must(provision.Hubs(dir))); got != 5 || must(creds.Load(provision.AdminDir(dir, "ap"))).Region() != "ap" {
		t.Errorf("%d hubs listed", got)
	}
}

func TestRefusalsLeaveTheFolderAsItWas(t *testing.T) {
	for want, c := range map[string]struct {
		plan     provision.Plan
		existing bool
		obstacle string
	}{
		"no region given":   {},
		"1, 3 or 5":         {plan: provision.Plan{Regions: regions("us=a,b")}},
		"lower-case":        {plan: provision.Plan{Local: []string{"../US"}}},
		"too long":          {plan: provision.Plan{Local: []string{strings.Repeat("a", 63)}}},
		"given twice":       {plan: provision.Plan{Local: []string{"us", "us"}}},
		"not both":          {plan: provision.Plan{Local: []string{"us"}, Regions: regions("eu=a")}},
		"cannot reach them": {plan: provision.Plan{Regions: regions("us=a,b,localhost")}},
		"both use a:1":      {plan: provision.Plan{Regions: regions("us=a:1,A:1,b")}},
		"not an address":    {plan: provision.Plan{Regions: regions("us=https://a")}},
		"names no host":     {plan: provision.Plan{Regions: regions("us=0.0.0.0")}},
		"without scheme":    {plan: provision.Plan{Local: []string{"us"}, SANs: []string{"lb:443"}}},
		"--add needs":       {plan: provision.Plan{Local: []string{"us"}, Add: true}},
		"hubs.json: file":   {plan: provision.Plan{Local: []string{"us"}}, obstacle: "hubs.json"},
		"us-2: file":        {plan: provision.Plan{Local: []string{"us"}}, obstacle: "us-2/data/raft.db"},
		"pass --add":        {plan: provision.Plan{Local: []string{"eu"}}, existing: true},
		"already runs us-1": {plan: provision.Plan{Regions: regions("us=a,b"), Add: true}, existing: true},
		"token: file":       {plan: provision.Plan{Regions: regions("eu=b"), Add: true}, existing: true, obstacle: "admin/eu/token"},
		"is at work":        {plan: provision.Plan{Regions: regions("eu=b"), Add: true}, existing: true, obstacle: "ca/add.lock"},
	} {
		t.Run(want, func(t *testing.T) {
			c.plan.Dir = t.TempDir()
			if c.existing {
				must(provision.Init(provision.Plan{Dir: c.plan.Dir, Regions: regions("us=a")}))
			}
			if c.obstacle != "" {
				must(pki.Files{c.obstacle: []byte("mine")}.Create(c.plan.Dir))
			}
			before := snapshot(t, c.plan.Dir)
			if _, err := provision.Init(c.plan); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("error = %v", err)
			}
			if after := snapshot(t, c.plan.Dir); !maps.Equal(before, after) {
				t.Errorf("the folder now holds %v", slices.Sorted(maps.Keys(after)))
			}
		})
	}
}

func TestParseRegionNeedsHosts(t *testing.T) {
	for _, text := range []string{"us", "us=", "us=a,,b"} {
		if region, err := provision.ParseRegion(text); err == nil {
			t.Errorf("%q parsed as %v", text, region)
		}
	}
}
