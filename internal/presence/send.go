package presence

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/agent-reach/reach/internal/sleep"
)

const (
	sendTimeout = 2 * time.Second
	resendPause = 50 * time.Millisecond
)

// telling is a change on its way to the siblings.
type telling []awaited

type awaited struct {
	link Link
	told <-chan struct{}
}

// tell queues a local instance's change for every sibling. The caller holds mu.
func (p *Presence) tell(id string) (t telling) {
	for _, s := range p.siblings {
		if !s.needsAll {
			s.changed[id] = true
		}
		s.signal()
		t = append(t, awaited{s.link, s.told})
	}
	return t
}

// wait returns when each sibling has been told or has turned out unhealthy.
func (t telling) wait(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	poll := time.NewTicker(resendPause)
	defer poll.Stop()
	for len(t) > 0 {
		if !t[0].link.Healthy() {
			t = t[1:]
			continue
		}
		select {
		case <-t[0].told:
			t = t[1:]
		case <-poll.C:
		case <-ctx.Done():
			return
		}
	}
}

func (s *sibling) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// send keeps one sibling informed, one update at a time, so that changes batch under load.
func (p *Presence) send(ctx context.Context, node string, s *sibling) {
	// A sibling that is listed anew still knows the last sender's count, and would take this one's updates for old.
	boot := rand.Uint64()
	var waiting []chan struct{}
	for sequence := uint64(1); ; {
		select {
		case <-s.wake:
		case <-ctx.Done():
			return
		}
		if !s.link.Connected() {
			p.discard(s) // Resync follows when the link returns.
			waiting = nil
			continue
		}
		update, told := p.nextUpdate(s, boot, sequence)
		sequence++
		waiting = append(waiting[max(0, len(waiting)-maxWaiting):], told)

		attempt, cancel := context.WithTimeout(ctx, sendTimeout)
		err := s.link.Request(attempt, Method, update, nil)
		cancel()
		if err == nil {
			for _, told := range waiting {
				close(told)
			}
			waiting = nil
			continue
		}
		p.logger.Debug("a sibling did not take a presence update", "sibling", node, "error", err)
		if !sleep.For(ctx, resendPause) {
			return
		}
		p.Resync(node)
	}
}

// maxWaiting is how many failed updates are remembered. Whoever waits for an older one has given up.
const maxWaiting = int(sendTimeout / resendPause)

func (p *Presence) discard(s *sibling) {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.needsAll = true
	clear(s.changed)
}

func (p *Presence) nextUpdate(s *sibling, boot, sequence uint64) (Update, chan struct{}) {
	p.mu.Lock()
	defer p.mu.Unlock()
	update := Update{Boot: boot, Sequence: sequence, Full: s.needsAll}
	if update.Full {
		for _, r := range p.local {
			update.Present = append(update.Present, r.Entry)
		}
	} else {
		for id := range s.changed {
			if r := p.local[id]; r != nil {
				update.Present = append(update.Present, r.Entry)
			} else {
				update.Gone = append(update.Gone, id)
			}
		}
	}
	told := s.told
	s.changed, s.needsAll, s.told = map[string]bool{}, false, make(chan struct{})
	return update, told
}
