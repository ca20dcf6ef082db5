package uplink

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// stagger is the head start of each dial over the next.
	stagger = 250 * time.Millisecond
	// patience is how long slow dials may hold back the news that the others failed.
	patience = time.Second
	// minPause separates rounds, however many callers wait.
	minPause = 100 * time.Millisecond
	// proxyTries lets a load balancer get past hubs that are down or stopping.
	proxyTries = 3
)

// race dials hubs side by side until one answers. A dial outlives its round,
// so that a frozen hub delays neither the others nor their next turn.
type race struct {
	link     *Link
	ctx      context.Context
	results  chan dialResult
	dialing  map[string]bool
	failures failures
	winner   *session
	// fallback is a hub that is cut off from its region. It wins only if the round finds no other.
	fallback *session
}

type dialResult struct {
	hub     string
	session *session
	err     error
}

// search returns a new session, or nil once the link is closed.
func (l *Link) search() *session {
	ctx, cancel := context.WithCancel(l.ctx)
	defer cancel()
	r := &race{link: l, ctx: ctx, results: make(chan dialResult), dialing: map[string]bool{}, failures: failures{}}
	l.publish(&state{failures: unanswered(l.hubs.order(l.creds.Hubs()))})
	pauses := backoff(l.firstStep)
	for due := time.Now(); r.open(); {
		r.round()
		// A round that a caller asked for neither lengthens the backoff nor fills the log.
		scheduled := !time.Now().Before(due)
		if scheduled {
			due = time.Now().Add(pauses.next())
		}
		r.wait(max(minPause, r.failures.retryAfter()), nil, nil)
		if scheduled && r.open() {
			l.log.Warn("not connected; still trying", "error", r.failures.explain())
		}
		r.wait(time.Until(due), func() bool { return r.fallback != nil }, l.wanted)
		r.settle()
	}
	return r.winner
}

func (r *race) open() bool { return r.winner == nil && r.ctx.Err() == nil }

// round starts a dial to each hub that has none, and tells callers if none won.
func (r *race) round() {
	l := r.link
	hubs := l.hubs.order(l.creds.Hubs())
	for _, hub := range hubs {
		if r.open() && !r.dialing[hub] {
			r.start(hub)
			r.wait(stagger+l.crowd.slack(), func() bool { return !r.dialing[hub] }, nil)
		}
	}
	r.wait(patience, func() bool { return len(r.dialing) == 0 || len(r.failures) > 0 && r.failures.refusal() == nil }, nil)
	if r.settle(); !r.open() {
		return
	}
	known := unanswered(hubs)
	maps.Copy(known, r.failures)
	l.publish(&state{failures: known, triedAll: len(r.failures) == len(known)})
	if known.refusal() != nil {
		// Someone may have put new credentials in place of the refused ones.
		if err := l.creds.Reload(); err != nil {
			l.log.Debug("the credentials on disk are unusable", "error", err)
		}
	}
}

func (r *race) note(result dialResult) {
	switch s := result.session; {
	case s == nil || !s.hello.CutOff:
		r.winner, r.failures[result.hub] = s, result.err
	case r.fallback == nil:
		r.fallback = s
	default:
		s.conn.Close()
	}
}

// settle takes the fallback, or closes it if there is a winner.
func (r *race) settle() {
	if r.winner == nil {
		r.winner = r.fallback
	} else if r.fallback != nil {
		r.fallback.conn.Close()
	}
	r.fallback = nil
}

func (r *race) start(hub string) {
	r.dialing[hub] = true
	l, tries := r.link, 1
	if slices.Contains(l.hubs.proxies(), hub) {
		tries = proxyTries
	}
	l.attempt(r.ctx, hub, r.results, func() (s *session, err error) {
		for range tries {
			if s, err = l.connect(r.ctx, Route{hub, l.allowed(hub)}); !hubUnavailable(err) {
				break
			}
		}
		return s, err
	})
}

// retryAfter is how long to stay away if every hub has asked for that, spread so that clients do not return together.
func (f failures) retryAfter() time.Duration {
	var pauses []time.Duration
	for _, err := range f {
		refusal, ok := errors.AsType[*wire.Error](err)
		if !ok {
			return 0
		}
		pauses = append(pauses, min(time.Duration(refusal.RetryAfterMS)*time.Millisecond, maxBackoff))
	}
	if len(pauses) == 0 {
		return 0
	}
	pause := max(0, slices.Min(pauses))
	return pause + rand.N(pause/2+1)
}

// hubUnavailable reports whether a proxy works, but chose a hub that does not.
func hubUnavailable(err error) bool {
	status, _ := errors.AsType[unexpectedStatus](err)
	return status >= http.StatusInternalServerError || wire.IsDeclined(err)
}

// attempt runs open in the background and hands over the result. A session that comes after ctx has ended is closed.
func (l *Link) attempt(ctx context.Context, hub string, results chan<- dialResult, open func() (*session, error)) {
	l.running.Go(func() {
		s, err := open()
		select {
		case results <- dialResult{hub, s, err}:
		case <-ctx.Done():
			if s != nil {
				s.conn.Close()
			}
		}
	})
}

// wait collects results for up to d, until the race is over, enough holds or wake is ready.
func (r *race) wait(d time.Duration, enough func() bool, wake <-chan struct{}) {
	timeout := time.After(d)
	for r.open() && (enough == nil || !enough()) {
		select {
		case result := <-r.results:
			delete(r.dialing, result.hub)
			r.note(result)
		case <-r.ctx.Done():
		case <-wake:
			return
		case <-timeout:
			return
		}
	}
}
