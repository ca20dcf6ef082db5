// Package testbed runs a federation on this machine for tests and benchmarks, with
// its hubs in this process or as real programs, behind one interface. It
// returns errors and does not import testing, so a main package can use it.
package testbed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/localnet"
	"github.com/agent-reach/reach/internal/provision"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// Patience bounds every wait. It is generous: speed is for benchmarks to judge.
const Patience = 30 * time.Second

// Options describe a federation. The zero value is us and eu, three hubs each, in this process.
type Options struct {
	Regions       []string
	HubsPerRegion int
	// Binary is a program from [Build]. With it, hubs and commands are real processes.
	Binary string
	// Settings is YAML added to each hub.yaml, such as "drain_timeout: 1s".
	Settings string
	// Host names the machine of a hub such as "us-1". Without it, hubs take free loopback ports.
	Host func(node string) string
	// Prepare sees each hub before its first start.
	Prepare func(*Hub) error
}

// layout returns the arguments of `reach init` that place the hubs.
func (o Options) layout() (args []string) {
	regions, count := o.Regions, cmp.Or(o.HubsPerRegion, 3)
	if len(regions) == 0 {
		regions = []string{"us", "eu"}
	}
	if o.Host == nil {
		return []string{"--local", strings.Join(regions, ","), "--hubs", fmt.Sprint(count)}
	}
	for _, region := range regions {
		hosts := make([]string, count)
		for i := range hosts {
			hosts[i] = o.Host(fmt.Sprintf("%s-%d", region, i+1))
		}
		args = append(args, "--region", region+"="+strings.Join(hosts, ","))
	}
	return args
}

// Federation is a set of running hubs, in a temporary folder that Close removes.
type Federation struct {
	// Dir is what `reach init --dir` was given.
	Dir    string
	binary string
	hubs   []*Hub

	mu      sync.Mutex
	clients []*reach.Client
}

// Start runs `reach init`, starts every hub, and waits until all are ready and linked.
func Start(ctx context.Context, options Options) (*Federation, error) {
	dir, err := os.MkdirTemp("", "reach-testbed-")
	if err != nil {
		return nil, err
	}
	f := &Federation{Dir: dir, binary: options.Binary}
	if err := f.start(ctx, options); err != nil {
		return nil, errors.Join(fmt.Errorf("%w\n%s", err, f.Logs()), f.Close())
	}
	return f, nil
}

func (f *Federation) start(ctx context.Context, options Options) error {
	made := f.CLI(ctx, "", append([]string{"init", "--dir", f.Dir}, options.layout()...)...)
	if made.Status != 0 {
		return fmt.Errorf("reach init: %s", made.Stderr)
	}
	entries, err := provision.Hubs(f.Dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		h, err := newHub(entry, options)
		if err != nil {
			return err
		}
		f.hubs = append(f.hubs, h)
		if options.Prepare != nil {
			if err := options.Prepare(h); err != nil {
				return err
			}
		}
	}
	return f.Restart(ctx, f.hubs...)
}

// Restart starts hubs that were killed or stopped, with their data, and waits until all is ready.
func (f *Federation) Restart(ctx context.Context, hubs ...*Hub) error {
	for _, h := range hubs {
		if err := h.Start(); err != nil {
			return err
		}
	}
	return f.WaitReady(ctx)
}

// WaitReady waits until each running hub is ready and has a link to all the others.
func (f *Federation) WaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	var entries []provision.Hub
	for _, h := range f.Running() {
		entries = append(entries, h.Hub)
	}
	return localnet.WaitReady(ctx, f.Dir, entries)
}

// Until repeats try until it succeeds, for up to [Patience].
func Until(ctx context.Context, try func(ctx context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return localnet.Until(ctx, func() error { return try(ctx) })
}

// Hubs lists the hubs of the given regions, or of all.
func (f *Federation) Hubs(regions ...string) []*Hub {
	return slices.DeleteFunc(slices.Clone(f.hubs), func(h *Hub) bool {
		return len(regions) > 0 && !slices.Contains(regions, h.Region)
	})
}

// Running is [Federation.Hubs] without those that were killed or stopped.
func (f *Federation) Running(regions ...string) []*Hub {
	return slices.DeleteFunc(f.Hubs(regions...), func(h *Hub) bool { return h.running() == nil })
}

// Hub returns the hub with a name such as "us-1". It panics if there is none.
func (f *Federation) Hub(node string) *Hub {
	return f.hubs[slices.IndexFunc(f.hubs, func(h *Hub) bool { return h.Node == node })]
}

// Leader waits until one of a region's running hubs leads it.
func (f *Federation) Leader(ctx context.Context, region string) (leader *Hub, err error) {
	err = Until(ctx, func(ctx context.Context) error {
		for _, h := range f.Running(region) {
			var status wire.ClusterStatus
			if err := localnet.Ask(ctx, f.AdminDir(region), h.Hub, wire.MethodClusterStatus, nil, &status); err != nil {
				return err
			}
			if status.Leader == h.Node {
				leader = h
				return nil
			}
		}
		return fmt.Errorf("region %s has no leader", region)
	})
	return leader, err
}

// Logs returns the end of each hub's log, to show after a failure.
func (f *Federation) Logs() string {
	const lastLines = 25
	var all strings.Builder
	for _, h := range f.hubs {
		lines := slices.Collect(strings.Lines(h.Log()))
		fmt.Fprintf(&all, "--- %s\n%s", h.Node, strings.Join(lines[max(0, len(lines)-lastLines):], ""))
	}
	return all.String()
}

// Close ends every client and hub, and removes the folder. It reports a hub that ended unasked.
func (f *Federation) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, client := range f.clients {
		client.Close()
	}
	var problems []error
	for _, h := range f.hubs {
		problems = append(problems, h.Kill(), h.log.Close())
	}
	return errors.Join(append(problems, os.RemoveAll(f.Dir))...)
}

// AdminDir returns the credentials folder of a region's admin.
func (f *Federation) AdminDir(region string) string { return provision.AdminDir(f.Dir, region) }

// CredsDir returns the folder in which [Federation.Issue] writes an identity's credentials.
func (f *Federation) CredsDir(region, name string) string {
	return filepath.Join(f.Dir, "creds", region, name)
}
