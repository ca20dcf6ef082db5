package localnet

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/agent-reach/reach/internal/provision"
	"github.com/agent-reach/reach/sdk/reach"
	"github.com/agent-reach/reach/transport/wire"
)

// WaitReady waits until each of these hubs of the federation in dir is ready,
// and has a link to all the others.
func WaitReady(ctx context.Context, dir string, hubs []provision.Hub) error {
	for _, entry := range hubs {
		err := Until(ctx, func() error {
			if _, err := Get(ctx, entry, "/readyz"); err != nil {
				return err
			}
			return checkLinks(ctx, dir, entry, hubs)
		})
		if err != nil {
			return fmt.Errorf("hub %s is not ready: %w", entry.Node, err)
		}
	}
	return nil
}

func checkLinks(ctx context.Context, dir string, from provision.Hub, hubs []provision.Hub) error {
	var status wire.FederationStatus
	if err := Ask(ctx, provision.AdminDir(dir, from.Region), from, wire.MethodFederationStatus, nil, &status); err != nil {
		return err
	}
	linked := []string{from.Node}
	for _, region := range status.Regions {
		for _, link := range region.Links {
			if link.Up {
				linked = append(linked, link.Node)
			}
		}
	}
	for _, to := range hubs {
		if !slices.Contains(linked, to.Node) {
			return fmt.Errorf("it has no link to %s", to.Node)
		}
	}
	return nil
}

// Ask sends one request to one hub, on a connection of its own.
func Ask(ctx context.Context, credsDir string, entry provision.Hub, method string, params, result any) error {
	client, err := reach.Connect(ctx, reach.Options{Creds: credsDir, Hubs: []string{entry.API}, Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer client.Close()
	return client.Request(ctx, method, params, result)
}
