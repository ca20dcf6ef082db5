package trail

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/audit"
	"github.com/agent-reach/reach/internal/sleep"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	pollInterval = 200 * time.Millisecond
	// pollTimeout is how long a silent hub may hold up the others' records.
	pollTimeout = 3 * time.Second
)

// Tail follows the logs of a region.
type Tail struct {
	Client Client
	Filter wire.AuditFilter
	// Last is how many earlier records come first.
	Last int
	Sink Sink
	// Notify hears, in a sentence, that a hub is lost or back.
	Notify func(news string)
}

// follower is the place in one hub's log. Cursors outlive the hub's restarts.
type follower struct {
	query   wire.AuditQuery
	entries []audit.Entry
	behind  bool
	err     error
	lost    bool
}

// Run follows until ctx ends, the sink fails or the client loses its right to read.
func (t Tail) Run(ctx context.Context) error {
	began := time.Now()
	hubs, err := Hubs(ctx, t.Client)
	if err != nil {
		return err
	}
	followers := make([]*follower, len(hubs))
	for i, hub := range hubs {
		followers[i] = &follower{query: wire.AuditQuery{AuditHub: wire.AuditHub{Hub: hub}, AuditFilter: t.Filter, Last: &t.Last}}
	}
	for first := true; ; first = false {
		entries, err := t.poll(ctx, followers)
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		if first {
			entries = entries[max(len(entries)-t.Last, 0):]
			for _, f := range followers {
				f.missedStart(began)
			}
		}
		if err := t.Sink(entries); err != nil {
			return err
		}
		if !slices.ContainsFunc(followers, func(f *follower) bool { return f.behind }) {
			sleep.For(ctx, pollInterval)
		}
	}
}

// poll reads a page from every hub at once.
func (t Tail) poll(ctx context.Context, followers []*follower) (entries []audit.Entry, err error) {
	var reading sync.WaitGroup
	for _, f := range followers {
		reading.Go(func() { f.advance(ctx, t.Client) })
	}
	reading.Wait()
	for _, f := range followers {
		switch {
		case ctx.Err() != nil || errors.Is(f.err, wire.PermissionDenied) || errors.Is(f.err, wire.Unauthenticated):
			return nil, f.err
		case f.err != nil && !f.lost:
			t.Notify(fmt.Sprintf("Cannot read hub %s; still trying: %s", f.query.Hub, problem(f.err)))
		case f.err == nil && f.lost:
			t.Notify(fmt.Sprintf("Hub %s is back.", f.query.Hub))
		}
		f.lost, entries = f.err != nil, append(entries, f.entries...)
	}
	sortByTime(entries)
	return entries, nil
}

func (f *follower) advance(ctx context.Context, client Client) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var page wire.AuditPage
	f.entries, page, f.err = read(ctx, client, f.query)
	if f.behind = f.err == nil && page.Next != f.query.Cursor && page.Next != page.End; f.err == nil {
		f.query.Cursor, f.query.Last = page.Next, nil
	}
}

// missedStart has a hub that was down when the tail began give, once it is
// back, all that it has recorded since then.
func (f *follower) missedStart(began time.Time) {
	if f.lost {
		if f.query.Last = nil; f.query.Since.Before(began) {
			f.query.Since = began
		}
	}
}
