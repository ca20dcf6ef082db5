package runbook_test

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/agent-reach/reach/e2e/testbed"
)

const (
	hubFolder  = "/var/lib/reach"
	hubProgram = "/usr/local/bin/reach"
)

// site is an operator's folder and the hosts that it manages, each a folder under hosts/.
type site struct {
	t   *testing.T
	dir string
	env []string
	// installed is the program that a new host comes with.
	installed string
	running   map[string]*testbed.Process
	// afterCommand, if set, runs after each command of a procedure.
	afterCommand func(line string)
}

// newSite founds regions, each given as NAME=HOST,HOST,HOST, with hubs of that program.
func newSite(t *testing.T, program string, regions ...string) *site {
	s := &site{t: t, dir: t.TempDir(), installed: program, running: map[string]*testbed.Process{}}
	t.Cleanup(s.close)
	s.follow("")
	add := ""
	for _, region := range regions {
		s.run("reach init --dir fed --region " + region + add)
		add = " --add"
		name, list, _ := strings.Cut(region, "=")
		hosts := strings.Split(list, ",")
		for _, host := range hosts {
			s.run("rsync fed/" + host + "/ " + host + ":" + hubFolder)
			s.start(host)
		}
		s.run("reach cluster status --creds fed/admin/" + name + " --wait " + strconv.Itoa(len(hosts)))
	}
	return s
}

func (s *site) close() {
	for host, hub := range s.running {
		if err := hub.Kill(); err != nil {
			s.t.Errorf("hub %s ended unasked: %v", host, err)
		}
	}
	if s.t.Failed() {
		logs, _ := filepath.Glob(s.path("hosts/*/log"))
		for _, log := range logs {
			lines := slices.Collect(strings.Lines(readFile(s.t, log)))
			s.t.Logf("%s\n%s", log, strings.Join(lines[max(0, len(lines)-20):], ""))
		}
	}
}

// path finds a file of the operator's, or one written HOST:PATH.
func (s *site) path(name string) string {
	if host, path, remote := strings.Cut(name, ":"); remote {
		return filepath.Join(s.dir, "hosts", host, path)
	}
	return filepath.Join(s.dir, name)
}

// follow runs a procedure of the page and returns what it printed. swaps are
// pairs of the example's words and this site's.
func (s *site) follow(heading string, swaps ...string) string {
	s.t.Helper()
	var printed strings.Builder
	for _, line := range procedure(s.t, heading) {
		line = strings.NewReplacer(swaps...).Replace(line)
		printed.WriteString(s.run(line))
		if s.afterCommand != nil {
			s.afterCommand(line)
		}
	}
	return printed.String()
}

var (
	appendLine = regexp.MustCompile(`^echo '(.*)' >> (\S+)$`)
	regionFlag = regexp.MustCompile(`--region (\w+)=(\S+)`)
)

// run carries out one command line, which must succeed.
func (s *site) run(line string) string {
	s.t.Helper()
	s.t.Log("$", line)
	switch words := strings.Fields(line); {
	case words[0] == "reach":
		return s.succeed(s.reach(line))
	case words[0] == "ssh":
		return s.ssh(words[1], strings.Join(words[2:], " "))
	case words[0] == "export":
		s.env = append(s.env, words[1])
	case words[0] == "rsync":
		s.copy(s.path(words[len(words)-2]), s.path(words[len(words)-1]))
	case appendLine.MatchString(line):
		parts := appendLine.FindStringSubmatch(line)
		s.write(parts[2], readFile(s.t, s.path(parts[2]))+parts[1]+"\n")
	default:
		s.t.Fatalf("these tests cannot run %q", line)
	}
	return ""
}

// reach runs today's program as the operator. Hosts become free loopback ports.
func (s *site) reach(line string) testbed.Output {
	if region := regionFlag.FindStringSubmatch(line); region != nil {
		line = strings.Replace(line, region[0], "--local "+region[1]+" --hubs "+strconv.Itoa(1+strings.Count(region[2], ",")), 1)
	}
	return testbed.Run(s.t.Context(), s.command(binary, strings.Fields(line)[1:]...))
}

func (s *site) command(program string, args ...string) *exec.Cmd {
	cmd := testbed.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, append(cmd.Env, s.env...)
	return cmd
}

func (s *site) succeed(output testbed.Output) string {
	s.t.Helper()
	if output.Status != 0 {
		s.t.Fatalf("status %d\n%s%s", output.Status, output.Stdout, output.Stderr)
	}
	return output.Stdout
}

// refused runs a command that must fail for these causes.
func (s *site) refused(line string, causes ...string) {
	s.t.Helper()
	output := s.reach(line)
	if output.Status <= 0 {
		s.t.Fatalf("%s: status %d\n%s%s", line, output.Status, output.Stdout, output.Stderr)
	}
	wantText(s.t, output.Stderr, causes...)
}

func (s *site) ssh(host, line string) string {
	s.t.Helper()
	switch line {
	case "systemctl start reach-hub", "systemctl enable --now reach-hub":
		s.start(host)
	case "systemctl stop reach-hub", "systemctl disable --now reach-hub":
		s.stop(host)
	case "systemctl restart reach-hub":
		s.stop(host)
		s.start(host)
	default:
		line = strings.ReplaceAll(line, hubFolder, filepath.Join("hosts", host, hubFolder))
		if folder, ok := strings.CutPrefix(line, "rm -rf hosts/"); ok {
			check(s.t, os.RemoveAll(s.path("hosts/"+folder)))
			break
		}
		return s.run(strings.TrimPrefix(line, "runuser -u reach -- "))
	}
	return ""
}

func (s *site) hubCommand(host string) *exec.Cmd {
	program := s.path(host + ":" + hubProgram)
	if _, err := os.Stat(program); err != nil {
		program = s.installed
	}
	return s.command(program, "hub", "--config", s.path(host+":"+hubFolder+"/hub.yaml"))
}

func (s *site) start(host string) {
	s.t.Helper()
	log, err := os.OpenFile(s.path(host+":log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	check(s.t, err)
	defer log.Close()
	cmd := s.hubCommand(host)
	cmd.Stderr = log
	if s.running[host] != nil {
		s.t.Fatalf("hub %s is running already", host)
	}
	hub, err := testbed.StartProcess(cmd)
	check(s.t, err)
	s.running[host] = hub
}

// stop ends a hub with SIGTERM, unless it has ended. Either way its status must be 0.
func (s *site) stop(host string) {
	s.t.Helper()
	if hub := s.running[host]; hub != nil {
		_ = hub.Signal(syscall.SIGTERM) // Fails if it has ended.
		s.awaitExit(host)
	}
}

func (s *site) awaitExit(host string) {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), testbed.Patience)
	defer cancel()
	check(s.t, s.running[host].Wait(ctx))
	delete(s.running, host)
}

func (s *site) kill(host string) {
	check(s.t, s.running[host].Kill())
	delete(s.running, host)
}

func (s *site) write(name, text string) {
	check(s.t, os.WriteFile(s.path(name), []byte(text), 0o600))
}

// copy is rsync. A link, which is how the programs are provided, is copied as a link.
func (s *site) copy(from, to string) {
	s.t.Helper()
	check(s.t, filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		target := to + strings.TrimPrefix(path, from)
		check(s.t, os.MkdirAll(filepath.Dir(target), 0o700))
		check(s.t, os.RemoveAll(target))
		if program, err := os.Readlink(path); err == nil {
			return os.Symlink(program, target)
		}
		return os.WriteFile(target, []byte(readFile(s.t, path)), 0o600)
	}))
}
