package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"github.com/agent-reach/reach/internal/cli/display"
	"github.com/agent-reach/reach/internal/cli/enroll"
	"github.com/agent-reach/reach/internal/console"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/hub"
	"github.com/agent-reach/reach/internal/localnet"
	"github.com/agent-reach/reach/internal/provision"
	"github.com/agent-reach/reach/internal/reachlet"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	homeRegion = "us"
	farRegion  = "eu"
	userName   = "dev"

	logFile      = "hubs.log"
	startTimeout = time.Minute
)

// sandbox is everything that one run has started.
type sandbox struct {
	dir     string
	log     *os.File
	entries []provision.Hub
	hubs    []*hub.Hub
	clients []*reach.Client
	user    *reach.Client // of the dev identity; one of clients
	sidecar *reachlet.Reachlet
	console *console.Console
	traceID string // of the demo call

	// broken ends when a hub fails, with the cause, or at close.
	broken   context.Context
	fail     context.CancelCauseFunc
	watchers sync.WaitGroup
}

func (s *sandbox) federationDir() string { return filepath.Join(s.dir, "federation") }
func (s *sandbox) credsDir() string      { return filepath.Join(s.dir, "creds") }

// start brings up the hubs, the demo agents, a reachlet and the console in dir, and shows one call.
func start(ctx context.Context, dir string, out io.Writer) (*sandbox, error) {
	log, err := os.Create(filepath.Join(dir, logFile))
	if err != nil {
		return nil, err
	}
	s := &sandbox{dir: dir, log: log}
	s.broken, s.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	defer context.AfterFunc(s.broken, cancel)()

	if err = s.startHubs(ctx, out); err == nil {
		err = s.demonstrate(ctx, out)
	}
	if err == nil {
		err = s.startReachlet()
	}
	if err == nil {
		s.console, err = console.Start(console.Config{Hub: s.user, Logger: s.logger().With("program", "console")})
	}
	if err != nil {
		err = errors.Join(context.Cause(s.broken), err)
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *sandbox) startHubs(ctx context.Context, out io.Writer) (err error) {
	fmt.Fprintln(out, "Starting two regions of three hubs on loopback...")
	if s.entries, err = provision.Hubs(s.federationDir()); errors.Is(err, fs.ErrNotExist) {
		s.entries, err = provision.Init(provision.Plan{Dir: s.federationDir(), Local: []string{homeRegion, farRegion}})
	}
	if err != nil {
		return err
	}
	table := display.NewTable("HUB", "API", "METRICS")
	for _, entry := range s.entries {
		h, err := localnet.Start(entry, s.log)
		if errors.Is(err, syscall.EADDRINUSE) {
			return fmt.Errorf("%w; `reach dev` keeps its ports between runs, so stop the program that has taken this one", err)
		} else if err != nil {
			return err
		}
		s.hubs = append(s.hubs, h)
		s.watchers.Go(func() {
			select {
			case err := <-h.Failed():
				s.fail(fmt.Errorf("hub %s cannot go on: %w", entry.Node, err))
			case <-s.broken.Done():
			}
		})
		table.Add(entry.Node, entry.API, "http://"+entry.Metrics+"/metrics")
	}
	if err := localnet.WaitReady(ctx, s.federationDir(), s.entries); err != nil {
		return err
	}
	fmt.Fprintln(out)
	table.Indent = indent
	table.Print(out)
	return nil
}

// join connects an identity, which it issues first unless dir holds working
// credentials. While a client is connected, it keeps the token in dir fresh.
func (s *sandbox) join(ctx context.Context, region, dir string, request wire.IssueRequest) (*reach.Client, error) {
	if _, err := creds.Load(dir); err != nil {
		if err := s.issue(ctx, region, dir, request); err != nil {
			return nil, fmt.Errorf("issuing %s@%s: %w", request.Name, region, err)
		}
	}
	client, err := s.connect(ctx, region, dir)
	if err == nil {
		s.clients = append(s.clients, client)
	}
	return client, err
}

func (s *sandbox) issue(ctx context.Context, region, dir string, request wire.IssueRequest) error {
	admin, err := s.connect(ctx, region, provision.AdminDir(s.federationDir(), region))
	if err != nil {
		return err
	}
	defer admin.Close()
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	_, err = enroll.Issue(ctx, admin, request, dir)
	return err
}

// connect names the hubs, so that REACH_HUB_ADDR cannot send the demo elsewhere.
func (s *sandbox) connect(ctx context.Context, region, dir string) (*reach.Client, error) {
	return reach.Connect(ctx, reach.Options{Creds: dir, Hubs: s.addresses(region), Logger: s.logger()})
}

func (s *sandbox) logger() *slog.Logger { return slog.New(slog.NewTextHandler(s.log, nil)) }

func (s *sandbox) addresses(region string) (addresses []string) {
	for _, entry := range s.entries {
		if entry.Region == region {
			addresses = append(addresses, entry.API)
		}
	}
	return addresses
}

func (s *sandbox) close() {
	s.fail(nil)
	s.watchers.Wait()
	if s.console != nil {
		s.console.Close()
	}
	if s.sidecar != nil {
		s.sidecar.Close()
	}
	for _, client := range s.clients {
		client.Close()
	}
	var closing sync.WaitGroup
	for _, h := range s.hubs {
		closing.Go(func() {
			if err := h.Close(); err != nil {
				fmt.Fprintln(s.log, "closing a hub:", err)
			}
		})
	}
	closing.Wait()
	_ = s.log.Close() // it is unbuffered, so nothing can be lost here
}
