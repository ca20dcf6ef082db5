// Package localnet starts and watches the hubs of a federation on this machine,
// for `reach dev` and for the end-to-end harness.
package localnet

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/agent-reach/reach/internal/hub"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/internal/provision"
	"github.com/agent-reach/reach/internal/sleep"
)

const pollInterval = 20 * time.Millisecond

// Start runs a hub in this process, from its hub.yaml, as `reach hub` does.
func Start(entry provision.Hub, log io.Writer) (*hub.Hub, error) {
	// REACH_HUB_NODE_ID would give all hubs of the process one name.
	config, err := hubconfig.LoadEnv(entry.Config, func(string) string { return "" })
	if err != nil {
		return nil, err
	}
	h, err := hub.Start(config, slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: config.LogLevel})))
	if err != nil {
		return nil, fmt.Errorf("hub %s: %w", entry.Node, err)
	}
	return h, nil
}

// Until repeats try until it succeeds. If ctx ends first, the error says why try was failing.
func Until(ctx context.Context, try func() error) error {
	var last error
	for {
		err := try()
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil {
			last = err
		}
		if !sleep.For(ctx, pollInterval) {
			return fmt.Errorf("%w (%w)", last, context.Cause(ctx))
		}
	}
}

// Get fetches /metrics, /healthz or /readyz. Any status but 200 is an error.
func Get(ctx context.Context, entry provision.Hub, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+entry.Metrics+path, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s of %s answers %d: %s", path, entry.Node, response.StatusCode, strings.TrimSpace(string(body)))
	}
	return string(body), err
}
