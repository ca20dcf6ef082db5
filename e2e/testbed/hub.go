package testbed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/agent-reach/reach/internal/hub"
	"github.com/agent-reach/reach/internal/localnet"
	"github.com/agent-reach/reach/internal/provision"
)

// Hub is one hub, which can be ended and started again with its data and ports.
type Hub struct {
	provision.Hub
	// Launcher is a command that the hub's own is appended to, such as one that enters a namespace.
	// It must replace itself with the hub, so that signals arrive.
	Launcher []string

	binary string
	log    *os.File

	mu  sync.Mutex
	run runner // nil while the hub is down
}

// runner is one life of a hub.
type runner interface {
	// Kill reports an error only if the hub had already ended by itself.
	Kill() error
	Stop(ctx context.Context) error
	PID() int
}

func newHub(entry provision.Hub, options Options) (*Hub, error) {
	config, err := os.ReadFile(entry.Config)
	if err != nil {
		return nil, err
	}
	if options.Host != nil {
		// Probes come from another machine, so the metrics port cannot stay on loopback.
		config = bytes.Replace(config, []byte(`{listen: "127.0.0.1:`), []byte(`{listen: ":`), 1)
		entry.Metrics = strings.Replace(entry.Metrics, "127.0.0.1", options.Host(entry.Node), 1)
	}
	if err := os.WriteFile(entry.Config, append(config, options.Settings...), 0o600); err != nil {
		return nil, err
	}
	log, err := os.OpenFile(filepath.Join(filepath.Dir(entry.Config), "hub.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return &Hub{Hub: entry, binary: options.Binary, log: log}, err
}

// Start starts a hub that is down, without waiting for it. See [Federation.Restart].
func (h *Hub) Start() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.run != nil {
		return fmt.Errorf("hub %s is already running", h.Node)
	}
	run, err := h.launch(h.log)
	if err == nil {
		h.run = run
	}
	return err
}

func (h *Hub) launch(log io.Writer) (runner, error) {
	if h.binary == "" {
		started, err := localnet.Start(h.Hub, log)
		return inProcess{started}, err
	}
	line := append(slices.Clone(h.Launcher), h.binary, "hub", "--config", h.Config)
	cmd := Command(line[0], line[1:]...)
	cmd.Stdout, cmd.Stderr = log, log
	return StartProcess(cmd)
}

// Kill ends the hub as kill -9 does. It fails if the hub had ended unasked.
func (h *Hub) Kill() error { return h.end(runner.Kill) }

// Stop ends the hub as SIGTERM does, and waits until it has drained.
func (h *Hub) Stop(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	return h.end(func(run runner) error { return run.Stop(ctx) })
}

func (h *Hub) end(how func(runner) error) error {
	run := h.running()
	if run == nil {
		return nil
	}
	err := how(run)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.run == run {
		h.run = nil
	}
	if err != nil {
		return fmt.Errorf("hub %s: %w", h.Node, err)
	}
	return nil
}

func (h *Hub) running() runner {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.run
}

// PID returns the id of the process that the hub runs in, or 0 while it is down.
func (h *Hub) PID() int {
	if run := h.running(); run != nil {
		return run.PID()
	}
	return 0
}

// Exited reports whether the hub's process has ended unasked. [Hub.Kill] then says how.
func (h *Hub) Exited() bool {
	process, ok := h.running().(*Process)
	return ok && process.exited()
}

// Get fetches /metrics, /healthz or /readyz. Any status but 200 is an error.
func (h *Hub) Get(ctx context.Context, path string) (string, error) {
	return localnet.Get(ctx, h.Hub, path)
}

// Log returns all that the hub has logged, in all its lives.
func (h *Hub) Log() string {
	data, err := os.ReadFile(h.log.Name())
	if err != nil {
		return err.Error()
	}
	return string(data)
}

type inProcess struct{ hub *hub.Hub }

func (p inProcess) Kill() error {
	defer p.hub.Kill()
	select {
	case err := <-p.hub.Failed():
		return err
	default:
		return nil
	}
}

func (p inProcess) Stop(ctx context.Context) error {
	return errors.Join(p.hub.Shutdown(ctx), p.hub.Close())
}

func (inProcess) PID() int { return os.Getpid() }
