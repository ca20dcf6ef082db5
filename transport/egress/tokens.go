package egress

import (
	"context"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// fetchPause is how long a failed fetch answers for further calls.
	fetchPause = time.Second
	// expiryMargin is the most that is taken off a token's life, so that it does not expire on its way.
	expiryMargin = 10 * time.Second
)

// tokens keeps an endpoint's access token. It fetches one at a time, and ahead
// of expiry, so that calls in steady traffic never wait.
type tokens struct {
	client   *oauth2Client
	lifetime context.Context
	end      context.CancelFunc
	fetching sync.WaitGroup

	mu      sync.Mutex
	secrets oauth2Secrets
	// held is the last good fetch with those secrets, and latest the last one begun. Either may be nil.
	held, latest *fetch
}

// fetch is one request for a token. The rest is set, under the lock, before done is closed.
type fetch struct {
	done             chan struct{}
	proof            Proof
	err              error
	renewAt, expires time.Time
}

func newTokens(client *oauth2Client) *tokens {
	t := &tokens{client: client}
	t.lifetime, t.end = context.WithCancel(context.Background())
	return t
}

func (t *tokens) proof(ctx context.Context, deadline time.Time) (Proof, error) {
	secrets, err := t.client.secrets()
	if err != nil {
		return Proof{}, err
	}
	f, valid := t.current(secrets)
	if valid {
		return f.proof, nil
	}
	if f != nil {
		ctx, cancel := WithDeadline(ctx, deadline)
		defer cancel()
		select {
		case <-f.done:
		case <-ctx.Done():
			return Proof{}, interrupted(ctx.Err())
		}
	}
	if t.lifetime.Err() != nil {
		return Proof{}, wire.Unreachable("the endpoint has been withdrawn")
	}
	return f.proof, f.err
}

// current returns a valid token, or else the fetch to wait for, which is nil only after close.
func (t *tokens) current(secrets oauth2Secrets) (f *fetch, valid bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if secrets != t.secrets {
		t.secrets, t.held, t.latest = secrets, nil, nil
	}
	now := time.Now()
	due := t.latest == nil || !t.latest.renewAt.IsZero() && !now.Before(t.latest.renewAt)
	if due && t.lifetime.Err() == nil {
		next := &fetch{done: make(chan struct{})}
		t.latest = next
		t.fetching.Go(func() { t.run(next, secrets) })
	}
	if t.held != nil && now.Before(t.held.expires) {
		return t.held, true
	}
	return t.latest, false
}

// run belongs to no call, so that an impatient caller does not fail the others.
func (t *tokens) run(f *fetch, secrets oauth2Secrets) {
	proof, lifetime, err := t.client.fetch(t.lifetime, secrets)
	t.mu.Lock()
	defer t.mu.Unlock()
	defer close(f.done)
	now := time.Now()
	if f.proof, f.err = proof, err; err != nil {
		f.renewAt = now.Add(fetchPause)
		return
	}
	f.renewAt, f.expires = now.Add(lifetime/4*3), now.Add(lifetime-min(lifetime/10, expiryMargin))
	if t.latest == f {
		t.held = f
	}
}

// drop forgets a token, unless a newer one has replaced it.
func (t *tokens) drop(proof Proof) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.held == nil || t.held.proof != proof {
		return
	}
	if t.latest == t.held {
		t.latest = nil
	}
	t.held = nil
}

func (t *tokens) close() {
	t.mu.Lock()
	t.end()
	t.mu.Unlock()
	t.fetching.Wait()
}
