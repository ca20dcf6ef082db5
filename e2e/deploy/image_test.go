//go:build outside && linux

package deploy

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/e2e/testbed"
)

const (
	dockerfile = repository + "/deploy/Dockerfile"
	stamp      = "v9.8.7"
	// lastStage is what docker build makes when it is given no target.
	lastStage = ""
)

// image is a stage of the Dockerfile.
type image struct {
	root, dir                       string
	uid, gid                        int
	env                             map[string]string
	entrypoint, command, healthTest []string
}

var (
	building sync.Once
	stages   map[string]image
)

// buildImage follows the Dockerfile, once for all tests. This machine stands in for the golang image.
func buildImage(t *testing.T, target string) image {
	building.Do(func() {
		b := builder{t: t, stages: map[string]image{}}
		for line := range strings.Lines(strings.ReplaceAll(readFile(t, dockerfile), "\\\n", "")) {
			if instruction, rest, _ := strings.Cut(strings.TrimSpace(line), " "); instruction != "" && instruction != "#" {
				b.follow(instruction, rest)
				b.stages[b.name] = b.image
			}
		}
		stages = b.stages
	})
	built, ok := stages[target]
	if !ok {
		t.Fatalf("the Dockerfile gave no stage %q", target)
	}
	built.env = maps.Clone(built.env)
	return built
}

type builder struct {
	t      *testing.T
	stages map[string]image
	name   string
	image
}

func (b *builder) follow(instruction, rest string) {
	flags, words := map[string]string{}, strings.Fields(rest)
	for strings.HasPrefix(words[0], "--") {
		name, value, _ := strings.Cut(words[0], "=")
		flags[name], words = value, words[1:]
	}
	switch instruction {
	case "FROM":
		b.from(words)
	case "WORKDIR":
		b.dir = rest
		check(b.t, os.MkdirAll(b.root+rest, 0o755))
	case "COPY":
		for _, source := range words[:len(words)-1] {
			b.copy(flags["--from"], source, words[len(words)-1], flags["--chown"])
		}
	case "ARG":
		b.env[rest] = map[string]string{"VERSION": stamp}[rest]
	case "ENV":
		name, value, _ := strings.Cut(rest, "=")
		b.env[name] = value
	case "RUN":
		b.run(rest)
	case "USER":
		_, err := fmt.Sscanf(rest, "%d:%d", &b.uid, &b.gid)
		check(b.t, err)
	case "ENTRYPOINT":
		b.entrypoint = b.execForm(rest)
	case "CMD":
		b.command = b.execForm(rest)
	case "HEALTHCHECK":
		b.healthTest = b.execForm(strings.Join(words[1:], " "))
	case "EXPOSE":
	default:
		b.t.Fatalf("this test cannot follow %s", instruction)
	}
}

func (b *builder) from(words []string) {
	parent, derived := b.stages[words[0]]
	b.name, b.image = lastStage, parent
	if len(words) == 3 {
		b.name = words[2]
	}
	b.root, b.env = scratch(b.t), map[string]string{}
	maps.Copy(b.env, parent.env)
	if derived {
		tool(b.t, "cp", "-al", parent.root+"/.", b.root)
	} else if words[0] != "scratch" {
		const roots = "/etc/ssl/certs/ca-certificates.crt"
		writeFile(b.t, b.root+roots, readFile(b.t, roots), 0o644)
	}
}

// execForm fails on the other form, which needs a shell.
func (b *builder) execForm(text string) (words []string) {
	check(b.t, json.Unmarshal([]byte(text), &words))
	return words
}

func (b *builder) copy(stage, source, target, owner string) {
	if !filepath.IsAbs(target) {
		target = filepath.Join(b.dir, target)
	}
	target = b.root + target
	check(b.t, os.MkdirAll(target, 0o755))
	if stage == "" {
		cmd := testbed.Command("cp", slices.Concat([]string{"-r", "--parents", "-t", target}, b.context(source))...)
		cmd.Dir = repository
		output(b.t, cmd)
		return
	}
	sources := []string{b.stages[stage].root + source}
	if strings.HasSuffix(source, "/") {
		sources, _ = filepath.Glob(sources[0] + "*") // The pattern is well formed.
	}
	for _, source := range sources {
		tool(b.t, "cp", "-r", source, target)
		if owner != "" {
			tool(b.t, "chown", "-R", owner, filepath.Join(target, filepath.Base(source)))
		}
	}
}

// context lists what .dockerignore lets through of source.
func (b *builder) context(source string) (paths []string) {
	rules := readFile(b.t, repository, ".dockerignore")
	wantText(b.t, rules, "\n*\n")
	for line := range strings.Lines(rules) {
		if path, allowed := strings.CutPrefix(strings.TrimSpace(line), "!"); allowed && (source == "." || source == path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (b *builder) run(script string) {
	if script == "go mod download" {
		return // There is no network here, and the modules that built this test are at hand.
	}
	cmd := testbed.Command("sh", "-c", strings.ReplaceAll(script, " /out/", " "+b.root+"/out/"))
	cmd.Dir = b.root + b.dir
	for name, value := range b.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	output(b.t, cmd)
}

// volume makes an empty folder that belongs to the image's user.
func (i image) volume(t *testing.T) string {
	dir := scratch(t)
	check(t, os.Chown(dir, i.uid, i.gid))
	return dir
}

func TestOutsideImage(t *testing.T) {
	t.Parallel()
	linter := filepath.Join(os.Getenv("REACH_NODE_MODULES"), ".bin/dockerfile-utils")
	if findings := tool(t, linter, "lint", dockerfile); findings != "" {
		t.Errorf("the Dockerfile's linter says:\n%s", findings)
	}
	built := buildImage(t, lastStage)
	machine := newNetwork(t, 1, "").addHost("hub-1")
	state := built.volume(t)
	setup := newContainer(t, "setup", built, machine, mount{source: state, target: built.dir})
	wantText(t, setup.run("reach", "version")+setup.run("reachlet", "version"), "reach "+stamp, "reachlet "+stamp)
	setup.run("reach", "init", "--dir", "fed", "--region", "us=hub-1")

	hub := newContainer(t, "hub", built, machine, mount{source: state + "/fed/us-1", target: built.dir})
	if out, err := hub.try(built.healthTest...); err == nil {
		t.Fatalf("the health check passes with no hub: %s", out)
	}
	running := hub.start(slices.Concat(built.entrypoint, built.command)...)
	hub.await(built.healthTest...)
	running.stop()
}
