package testbed

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// Build compiles the reach program into dir and returns its path. It must run inside the module.
func Build(ctx context.Context, dir string) (binary string, err error) {
	return build(ctx, dir, "reach")
}

// BuildReachlet is [Build] for the reachlet program.
func BuildReachlet(ctx context.Context, dir string) (binary string, err error) {
	return build(ctx, dir, "reachlet")
}

func build(ctx context.Context, dir, program string, flags ...string) (binary string, err error) {
	build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", dir+string(filepath.Separator))
	build.Args = append(append(build.Args, flags...), "github.com/agent-reach/reach/cmd/"+program)
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return exec.LookPath(filepath.Join(dir, program))
}

// Command is [exec.Command] without the REACH_ and OTEL_ variables of whoever runs the tests.
func Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "REACH_") || strings.HasPrefix(variable, "OTEL_")
	})
	return cmd
}

// Process is a child program. On Linux it dies with this one, even after a panic or kill -9.
type Process struct {
	cmd   *exec.Cmd
	ended chan struct{}
	err   error // set before ended is closed
}

// StartProcess starts cmd.
func StartProcess(cmd *exec.Cmd) (*Process, error) {
	p := &Process{cmd: cmd, ended: make(chan struct{})}
	dieWithParent(cmd)
	started := make(chan error)
	go func() {
		defer close(p.ended)
		// The parent that Linux watches is the thread, so it must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.err = cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Wait returns how the process ended. If ctx ends first, it kills the process.
func (p *Process) Wait(ctx context.Context) error {
	select {
	case <-p.ended:
		return p.err
	case <-ctx.Done():
		return errors.Join(fmt.Errorf("the process did not end: %w", ctx.Err()), p.Kill())
	}
}

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) error { return p.cmd.Process.Signal(signal) }

// Stop sends SIGTERM and waits.
func (p *Process) Stop(ctx context.Context) error {
	return errors.Join(p.Signal(syscall.SIGTERM), p.Wait(ctx))
}

// Kill sends SIGKILL and waits. It fails if the process had already failed by itself.
func (p *Process) Kill() error {
	if p.exited() {
		return p.err
	}
	_ = p.cmd.Process.Kill() // fails only if it has just ended
	<-p.ended
	return nil
}

func (p *Process) exited() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}
