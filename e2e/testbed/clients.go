package testbed

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"slices"
	"strings"

	"github.com/agent-reach/reach/internal/cli"
	"github.com/agent-reach/reach/internal/cli/enroll"
	"github.com/agent-reach/reach/internal/localnet"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// Issue makes an identity in a region and returns its credentials folder.
func (f *Federation) Issue(ctx context.Context, region, name string, grants wire.Grants) (dir string, err error) {
	admin, err := f.Connect(ctx, f.AdminDir(region))
	if err != nil {
		return "", err
	}
	defer admin.Close()
	identity, err := enroll.Issue(ctx, admin, wire.IssueRequest{Name: name, Grants: grants}, f.CredsDir(region, name))
	return identity.Dir, err
}

// Connect returns an SDK client that starts on one of hubs, or on any at home.
// It is closed with the federation at the latest.
func (f *Federation) Connect(ctx context.Context, credsDir string, hubs ...*Hub) (*reach.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	options := reach.Options{Creds: credsDir, Logger: slog.New(slog.DiscardHandler)}
	for _, h := range hubs {
		options.Hubs = append(options.Hubs, h.API)
	}
	client, err := reach.Connect(ctx, options)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.clients = append(f.clients, client)
	return client, nil
}

// WaitForService waits until every running hub shows a caller an online instance of a service.
func (f *Federation) WaitForService(ctx context.Context, callerDir, service string) error {
	for _, h := range f.Running() {
		err := Until(ctx, func(ctx context.Context) error {
			var detail wire.ServiceDetail
			err := localnet.Ask(ctx, callerDir, h.Hub, wire.MethodGet, wire.ServiceQuery{Service: service}, &detail)
			if err == nil && !slices.ContainsFunc(detail.Instances, func(i wire.InstanceStatus) bool { return i.State == wire.Online }) {
				err = errors.New("no instance is online")
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s through %s: %w", service, h.Node, err)
		}
	}
	return nil
}

// Output is what a command printed, and its exit status: -1 if it did not start or had to be killed.
type Output struct {
	Stdout, Stderr string
	Status         int
}

// CLI runs `reach ARGS...` with the given standard input.
func (f *Federation) CLI(ctx context.Context, stdin string, args ...string) Output {
	if f.binary != "" {
		cmd := Command(f.binary, args...)
		cmd.Stdin = strings.NewReader(stdin)
		return Run(ctx, cmd)
	}
	var stdout, stderr strings.Builder
	status := cli.Run(ctx, args, strings.NewReader(stdin), &stdout, &stderr)
	return Output{stdout.String(), stderr.String(), status}
}

// Run runs cmd to its end, for up to [Patience].
func Run(ctx context.Context, cmd *exec.Cmd) Output {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	process, err := StartProcess(cmd)
	if err == nil {
		err = process.Wait(ctx)
	}
	status := cmd.ProcessState.ExitCode()
	if status < 0 {
		fmt.Fprintln(&stderr, err)
	}
	return Output{stdout.String(), stderr.String(), status}
}
