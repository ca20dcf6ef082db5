package once

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

// rig is a ledger whose home is in another region, with a log that can fail.
// Every question arrives twice.
type rig struct {
	*Ledger
	t       *testing.T
	machine *Machine
	home    *Home
	// While down, nothing is written. While deaf, writes succeed and seem to fail.
	down, deaf atomic.Bool

	mu      sync.Mutex
	written [][]byte
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, machine: NewMachine()}
	var err error
	if r.home, err = NewHome("us", r.machine, r, r); err != nil {
		t.Fatal(err)
	}
	r.Ledger = NewLedger("eu", r, slog.New(slog.DiscardHandler))
	t.Cleanup(r.Close)
	return r
}

func (r *rig) Derive(purpose string) []byte {
	key := sha256.Sum256([]byte(purpose))
	return key[:]
}

func (r *rig) Ask(ctx context.Context, q *Question) (Answer, error) {
	if q.Step != stepLook {
		_, _ = r.home.Ask(ctx, q)
	}
	return r.home.Ask(ctx, q)
}

func (r *rig) Commit(_ context.Context, command []byte) ([]byte, error) {
	if r.down.Load() {
		return nil, wire.Refuse(wire.NoQuorum, "no leader")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.written = append(r.written, command)
	result, err := r.machine.Apply(uint64(len(r.written)), command)
	if r.deaf.Load() {
		return nil, wire.Fail(wire.NoQuorum, wire.Unknown, "the leader was lost")
	}
	return result, err
}

func (r *rig) writes() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.written)
}

func payment(key string) *Request {
	return &Request{
		Caller: &wire.Caller{Name: "shop", Region: "us", Generation: 1}, Service: "bank", Operation: "pay", Key: key,
		Payload: jsontext.Value(`{"sum":9007199254740993,"to":"李"}`), Patience: 5 * time.Second,
	}
}

func reply(response string) Outcome {
	return Outcome{Reply: wire.Reply{Response: jsontext.Value(response)}}
}

func (r *rig) ticket(request *Request) *Ticket {
	r.t.Helper()
	ticket, outcome := r.Claim(r.t.Context(), request)
	if ticket == nil {
		r.t.Fatalf("no ticket: %v, %s", outcome.Err, outcome.Reply.Response)
	}
	return ticket
}

func (r *rig) run(request *Request, outcome Outcome) {
	r.t.Helper()
	r.Settle(r.t.Context(), r.ticket(request), outcome)
}

func (r *rig) wantResponse(request *Request, want string) {
	r.t.Helper()
	if ticket, got := r.Claim(r.t.Context(), request); ticket != nil || string(got.Reply.Response) != want {
		r.t.Fatalf("got ticket %v, error %v and response %.80s, want %.80s", ticket, got.Err, got.Reply.Response, want)
	}
}

func (r *rig) wantError(request *Request, reason wire.Reason, executed wire.Executed) Outcome {
	r.t.Helper()
	ticket, got := r.Claim(r.t.Context(), request)
	if ticket != nil || got.Err == nil || got.Err.Reason != reason || got.Err.Executed != executed {
		r.t.Fatalf("got ticket %v and %#v, want %s with executed %s", ticket, got.Err, reason, executed)
	}
	return got
}

// quoted is a JSON string of size bytes.
func quoted(size int) string { return `"` + strings.Repeat("x", size-2) + `"` }
