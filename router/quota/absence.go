package quota

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const reclaimPause = 50 * time.Millisecond

// bequeath leaves a closed ledger with the next hub, which then lends this
// one's share. The file names that heir first, so that the next start spends
// nothing before it has asked for the share back.
func (l *Ledger) bequeath(state saved) error {
	hubs := l.region.Load()
	marked := state
	marked.Heir, marked.Token = hubs.heir(hubs.self), rand.Text()
	if err := write(l.config.Store, marked); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	_, err := l.config.Siblings.AskHeir(ctx, marked.Heir, Errand{Bequest: &marked, Now: l.now()})
	if err != nil && wire.Classify(err).Executed == wire.No {
		return write(l.config.Store, state)
	}
	return nil
}

// Reclaim takes back the share that this hub left with its heir, if it did, and
// returns once it has or ctx ends. [Ledger.SetHubs] must have named today's hubs.
func (l *Ledger) Reclaim(ctx context.Context) {
	defer l.reclaimed()
	defer time.AfterFunc(askTimeout, l.reclaimed).Stop()
	for l.region.Load().away && ctx.Err() == nil {
		state, err := l.fetchBequest(ctx)
		if err == nil {
			err = l.resume(state)
		}
		if err != nil {
			l.config.Logger.Debug("this hub's share of quotas is not back yet", "heir", l.bequest.Heir, "error", err)
			if !l.pause(reclaimPause, ctx.Done()) {
				return
			}
		}
	}
}

// fetchBequest returns the ledger as the heir has it, or as it was left if the heir is gone or never got it.
func (l *Ledger) fetchBequest(ctx context.Context) (saved, error) {
	if !slices.Contains(l.region.Load().nodes, l.bequest.Heir) {
		return l.bequest, nil
	}
	var file []byte
	for {
		asking, cancel := context.WithTimeout(ctx, askTimeout)
		report, err := l.config.Siblings.AskHeir(asking, l.bequest.Heir, Errand{Reclaim: true, Offset: len(file)})
		cancel()
		if err != nil && wire.Classify(err).Code == wire.CodeMethodNotFound {
			return l.bequest, nil
		} else if err != nil {
			return saved{}, err
		}
		if file = append(file, report.Part...); report.More {
			continue
		}
		if state, err := parse(file); err == nil && state.Token == l.bequest.Token {
			return state.shifted(l.now() - report.Now), nil
		}
		return l.bequest, nil
	}
}

// resume makes state this ledger's own: on disk first, as the heir's copy is stale from the next call on.
func (l *Ledger) resume(state saved) error {
	l.resuming.Lock()
	defer l.resuming.Unlock()
	if err := l.life.Err(); err != nil {
		return err
	}
	state.Heir, state.Token = "", ""
	if err := write(l.config.Store, state); err != nil {
		return err
	}
	l.adopt(state)
	l.mu.Lock()
	defer l.mu.Unlock()
	hubs := *l.region.Load()
	hubs.away = false
	l.region.Store(&hubs)
	return nil
}

// awaitShare keeps the first calls after a start from being refused for a share that is on its way back.
func (l *Ledger) awaitShare(ctx context.Context) {
	if l.region.Load().away {
		select {
		case <-l.reclaiming.Done():
		case <-ctx.Done():
		}
	}
}
