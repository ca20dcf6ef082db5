// Package trail reads the audit logs of a region's hubs as one, through a
// client's connection to any of them.
package trail

import (
	"context"
	"fmt"
	"slices"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// Client asks a hub to run a method.
type Client interface {
	Request(ctx context.Context, method string, params, result any) error
}

// Sink takes records in batches. It must not keep the slice.
type Sink func(entries []audit.Entry) error

// Hubs names the hubs of the client's region.
func Hubs(ctx context.Context, client Client) ([]string, error) {
	var region wire.AuditHubs
	err := client.Request(ctx, wire.MethodAuditHubs, nil, &region)
	return region.Hubs, err
}

func read(ctx context.Context, client Client, query wire.AuditQuery) (entries []audit.Entry, page wire.AuditPage, err error) {
	if err := client.Request(ctx, wire.MethodAuditRead, query, &page); err != nil {
		return nil, page, err
	}
	entries = make([]audit.Entry, len(page.Lines))
	for i, line := range page.Lines {
		if entries[i], err = audit.ParseEntry([]byte(line)); err != nil {
			return nil, page, fmt.Errorf("it sent a line that is not a record: %w", err)
		}
	}
	return entries, page, nil
}

func sortByTime(entries []audit.Entry) {
	slices.SortStableFunc(entries, func(a, b audit.Entry) int { return a.Time.Compare(b.Time) })
}

func problem(err error) string { return wire.Classify(err).Message }
