//go:build outside && linux

package deploy

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/hubconfig"
)

// service is a service of the model that Compose renders.
type service struct {
	Build               struct{ Context, Dockerfile, Target string }
	Entrypoint, Command []string
	Environment         map[string]string
	Profiles            []string
	DependsOn           map[string]struct{ Condition string }
	Healthcheck         struct{ Test []string }
	ReadOnly            bool
	StopGracePeriod     string
	Ports               []struct{ Target int }
	Volumes             []struct {
		Type, Source, Target string
		ReadOnly             bool
	}
}

// project plays the engine for one Compose file.
type project struct {
	t        *testing.T
	network  *network
	services map[string]service
	volumes  string
	// created and running are emptied by down. The volumes stay.
	created map[string]*container
	running []*process
}

func loadProject(t *testing.T, name string, number int) *project {
	var model struct{ Services map[string]service }
	rendered := tool(t, "docker-compose", "-f", filepath.Join(repository, "deploy/compose", name, "compose.yaml"), "--profile", "*", "config", "--format", "json")
	check(t, json.Unmarshal([]byte(rendered), &model, json.MatchCaseInsensitiveNames(true)))
	return &project{t: t, network: newNetwork(t, number, ""), services: model.Services, volumes: scratch(t), created: map[string]*container{}}
}

func (p *project) create(name string) *container {
	s := p.services[name]
	want, err := filepath.Abs(dockerfile)
	check(p.t, err)
	if filepath.Join(s.Build.Context, s.Build.Dockerfile) != want || !s.ReadOnly {
		p.t.Fatalf("%s is not a read-only container of our Dockerfile: %+v", name, s)
	}
	built := buildImage(p.t, s.Build.Target)
	maps.Copy(built.env, s.Environment)
	if built.command = s.Command; s.Entrypoint != nil {
		built.entrypoint = s.Entrypoint
	}
	var mounts []mount
	for _, v := range s.Volumes {
		if v.Type == "volume" {
			v.Source = p.volume(v.Source, built.root+v.Target)
		}
		mounts = append(mounts, mount{v.Source, v.Target, v.ReadOnly})
	}
	machine := p.network.addHost()
	p.network.publish(name, machine.address)
	return newContainer(p.t, name, built, machine, mounts...)
}

// volume starts as a copy of the image's folder, owner included. If the image has none, it is root's.
func (p *project) volume(name, inImage string) string {
	dir := filepath.Join(p.volumes, name)
	if _, err := os.Stat(dir); err == nil {
		return dir
	}
	if _, err := os.Stat(inImage); err == nil {
		tool(p.t, "cp", "-a", inImage, dir)
	}
	check(p.t, os.MkdirAll(dir, 0o755))
	return dir
}

// up is docker compose up --wait.
func (p *project) up() {
	waiting := maps.Clone(p.services)
	maps.DeleteFunc(waiting, func(_ string, s service) bool { return len(s.Profiles) > 0 })
	for len(waiting) > 0 {
		wave := slices.DeleteFunc(slices.Sorted(maps.Keys(waiting)), func(name string) bool {
			return slices.ContainsFunc(slices.Collect(maps.Keys(waiting[name].DependsOn)), func(other string) bool { return p.created[other] == nil })
		})
		if len(wave) == 0 {
			p.t.Fatalf("these can never start: %v", slices.Sorted(maps.Keys(waiting)))
		}
		for _, name := range wave {
			p.start(name)
			delete(waiting, name)
		}
	}
	for name := range p.created {
		p.awaitHealth(name)
	}
}

func (p *project) start(name string) {
	s := p.services[name]
	for other, need := range s.DependsOn {
		if (need.Condition == "service_healthy") != (p.services[other].Healthcheck.Test != nil) {
			p.t.Fatalf("%s waits for %s of %s, which never comes", name, need.Condition, other)
		}
		p.awaitHealth(other)
	}
	c := p.create(name)
	p.created[name] = c
	if words := slices.Concat(c.entrypoint, c.command); s.Healthcheck.Test == nil {
		c.run(words...)
	} else {
		p.running = append(p.running, c.start(words...))
	}
}

func (p *project) awaitHealth(name string) {
	if test := p.services[name].Healthcheck.Test; test != nil {
		p.created[name].await(test[1:]...)
	}
}

func (p *project) down() {
	for _, running := range slices.Backward(p.running) {
		running.stop()
	}
	p.created, p.running = map[string]*container{}, nil
}

// firstCall makes the manual's call from the cli service.
func (p *project) firstCall(flags ...string) string {
	words := documented(p.t, "docker compose run --rm cli call")
	cli := p.create(words[4])
	return cli.await(slices.Concat(cli.entrypoint, words[5:], flags)...)
}

func TestOutsideComposeOneHub(t *testing.T) {
	t.Parallel()
	p := loadProject(t, "one-hub", 2)
	p.up()
	wantText(t, p.firstCall(), "hello")

	// The manual's curl line, sent where the published port leads.
	reachlet, dir := p.created["reachlet"], scratch(t)
	_, secret, _ := strings.Cut(documented(t, "docker compose cp")[3], ":")
	tool(t, "cp", reachlet.root+secret, dir)
	curl := documented(t, "curl http://127.0.0.1:7070")
	for i := range curl {
		curl[i] = strings.ReplaceAll(curl[i], "$(cat local.secret)", strings.TrimSpace(readFile(t, dir, "local.secret")))
	}
	route := fmt.Sprintf("::%s:%d", reachlet.host.address, p.services["reachlet"].Ports[0].Target)
	wantText(t, output(t, testbed.Command("curl", append(curl[1:], "--noproxy", "*", "--connect-to", route)...)), `"ok":true`, "hello")

	config, err := hubconfig.Load(filepath.Join(p.volumes, "us-1/hub.yaml"))
	check(t, err)
	for _, name := range []string{"us-1", "reachlet"} {
		if grace, _ := time.ParseDuration(p.services[name].StopGracePeriod); grace <= config.DrainTimeout {
			t.Errorf("%s is killed after %s, before its drain of %s has ended", name, grace, config.DrainTimeout)
		}
	}

	keys := func() string {
		return readFile(t, p.volumes, "us-1/keys/key.pem") + readFile(t, p.volumes, "echo/creds/key.pem")
	}
	before := keys()
	p.down()
	p.up()
	wantText(t, p.firstCall(), "hello")
	if keys() != before {
		t.Error("the second start made new keys")
	}
}

func TestOutsideComposeTwoRegions(t *testing.T) {
	t.Parallel()
	p := loadProject(t, "two-regions", 3)
	p.up()
	wantText(t, p.firstCall("--json"), "hello", `"region": "eu"`)
	for name, c := range p.created {
		if found := tool(t, "find", c.root, "-path", c.root+"/proc", "-prune", "-o", "-name", "ca-key.pem", "-print"); (found != "") != (name == "init") {
			t.Errorf("only init should see the root key, but %s sees %q", name, found)
		}
	}
}
