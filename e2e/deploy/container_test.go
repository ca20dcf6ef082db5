//go:build outside && linux

package deploy

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/agent-reach/reach/e2e/testbed"
)

type mount struct {
	source, target string
	readOnly       bool
}

// container is a read-only root with mounts, on a host. Its programs run as the image's user, with no privileges.
type container struct {
	t    *testing.T
	name string
	host *host
	image
}

func newContainer(t *testing.T, name string, from image, on *host, mounts ...mount) *container {
	c := &container{t: t, name: name, host: on, image: from}
	if c.uid == 0 || c.gid == 0 {
		t.Fatalf("%s would run as root", name)
	}
	c.root = scratch(t)
	tool(t, "cp", "-al", from.root+"/.", c.root)
	bind(t, mount{source: c.root, target: c.root})
	mounts = slices.Concat(on.files, mounts, []mount{{source: "/proc", target: "/proc"}})
	slices.SortFunc(mounts, func(a, b mount) int { return strings.Compare(a.target, b.target) })
	for _, m := range mounts {
		m.target = filepath.Join(c.root, m.target)
		bind(t, m)
	}
	remountReadOnly(t, c.root)
	return c
}

func bind(t *testing.T, m mount) {
	source, err := os.Stat(m.source)
	check(t, err)
	if source.IsDir() {
		check(t, os.MkdirAll(m.target, 0o755))
	} else if _, err := os.Stat(m.target); err != nil {
		writeFile(t, m.target, "", 0o644)
	}
	check(t, unix.Mount(m.source, m.target, "", unix.MS_BIND|unix.MS_REC, ""))
	if m.readOnly {
		remountReadOnly(t, m.target)
	}
}

func remountReadOnly(t *testing.T, path string) {
	check(t, unix.Mount("", path, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""))
}

// process is a program in a container, where it is process 1.
type process struct {
	t     *testing.T
	name  string
	cmd   *exec.Cmd
	log   string
	ended chan struct{}
	err   error // set before ended is closed
}

// start runs a command until the test ends. If the test fails, it shows the output.
func (c *container) start(words ...string) *process {
	p := c.launch(words)
	c.t.Cleanup(func() {
		_ = p.cmd.Process.Kill() // It may have ended.
		<-p.ended
		if c.t.Failed() {
			c.t.Logf("%s (%v):\n%s", p.name, p.err, p.output())
		}
	})
	return p
}

// try runs a command to its end.
func (c *container) try(words ...string) (string, error) {
	p := c.launch(words)
	err := p.wait(testbed.Patience)
	return p.output(), err
}

func (c *container) run(words ...string) string {
	c.t.Helper()
	out, err := c.try(words...)
	check(c.t, err)
	return out
}

// await repeats a command until it succeeds.
func (c *container) await(words ...string) (out string) {
	c.t.Helper()
	eventually(c.t, c.name, func() (err error) {
		out, err = c.try(words...)
		return err
	})
	return out
}

func (c *container) launch(words []string) *process {
	log, err := os.CreateTemp("/run", "log")
	check(c.t, err)
	defer log.Close()
	program := words[0]
	if !filepath.IsAbs(program) {
		program = filepath.Join(c.env["PATH"], program)
	}
	cmd := &exec.Cmd{Path: program, Args: words, Dir: c.dir, Env: []string{}, Stdout: log, Stderr: log, SysProcAttr: &syscall.SysProcAttr{
		Chroot: c.root, Credential: &syscall.Credential{Uid: uint32(c.uid), Gid: uint32(c.gid)},
		Cloneflags: syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL,
	}}
	for name, value := range c.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	p := &process{t: c.t, name: c.name + ": " + strings.Join(words, " "), cmd: cmd, log: log.Name(), ended: make(chan struct{})}
	started := make(chan error)
	go func() {
		defer close(p.ended)
		runtime.LockOSThread() // for good: the thread is changed, and ends with the goroutine
		err := enter(c.host)
		if err == nil {
			err = cmd.Start()
		}
		if started <- err; err == nil {
			p.err = cmd.Wait()
		}
	}()
	check(c.t, <-started)
	return p
}

// enter puts this thread, and what it starts, on a host and beyond gaining privileges.
func enter(h *host) error {
	namespace, err := os.Open("/run/netns/" + h.name)
	if err != nil {
		return err
	}
	defer namespace.Close()
	return errors.Join(unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}

func (p *process) output() string { return readFile(p.t, p.log) }

func (p *process) wait(patience time.Duration) error {
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	if <-p.ended; p.err != nil {
		return fmt.Errorf("%s: %w\n%s", p.name, p.err, p.output())
	}
	return nil
}

// stop sends SIGTERM, and wants a clean exit.
func (p *process) stop() {
	p.t.Helper()
	check(p.t, p.cmd.Process.Signal(syscall.SIGTERM))
	check(p.t, p.wait(testbed.Patience))
}
