package trail

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/transport/wire"
)

// windowBytes is how much of the log is sorted at a time. A record is written
// when its call ends but is stamped with its start, so a log is only nearly in order.
const windowBytes = 16 << 20

// Export sends what the hubs have recorded so far to sink, in order of time.
// It goes on without a hub that fails, and names it in the error.
func Export(ctx context.Context, client Client, hubs []string, filter wire.AuditFilter, sink Sink) error {
	var sources []*source
	for _, hub := range hubs {
		sources = append(sources, &source{query: wire.AuditQuery{AuditHub: wire.AuditHub{Hub: hub}, AuditFilter: filter}})
	}
	var window []audit.Entry
	size := 0
	for {
		var first *source
		for _, s := range sources {
			if s.fill(ctx, client) && (first == nil || s.entries[0].End().Before(first.entries[0].End())) {
				first = s
			}
		}
		if first == nil {
			break
		}
		window, size = append(window, first.entries[0]), size+len(first.entries[0].Raw)
		if first.entries = first.entries[1:]; size < windowBytes {
			continue
		}
		sortByTime(window)
		older := 0
		for ; size > windowBytes/2; older++ {
			size -= len(window[older].Raw)
		}
		if err := sink(window[:older]); err != nil {
			return err
		}
		window = slices.Delete(window, 0, older)
	}
	sortByTime(window)
	err := sink(window)
	for _, s := range sources {
		err = errors.Join(err, s.err)
	}
	return err
}

// source is one hub's log, a page at a time.
type source struct {
	query   wire.AuditQuery
	entries []audit.Entry
	done    bool
	err     error
}

// fill reports whether the hub has another record, and if so has it in entries.
func (s *source) fill(ctx context.Context, client Client) bool {
	for len(s.entries) == 0 && !s.done {
		entries, page, err := read(ctx, client, s.query)
		if err != nil {
			s.err = fmt.Errorf("the export lacks records of hub %s: %s", s.query.Hub, problem(err))
		}
		s.entries, s.done = entries, err != nil || page.Next == s.query.Cursor
		if s.query.Cursor = page.Next; s.query.Stop == "" {
			s.query.Stop = page.End // Or it would never catch up with a busy hub.
		}
	}
	return len(s.entries) > 0
}
