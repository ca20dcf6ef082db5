package budget

import (
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/time/rate"
)

const (
	// SmallBytes is the largest message that a connection may read without asking.
	SmallBytes = 16 << 10

	arrivalPoll = time.Millisecond
	// reconnectAfter is how long a client that was refused a connection should stay away.
	reconnectAfter = time.Second
)

// TransferTime is how long bytes take at 100 kB/s, the slowest link that a large message is given time for.
func TransferTime(bytes int) time.Duration { return time.Duration(bytes) * 10 * time.Microsecond }

// Account is what one identity holds. A nil account has no limits.
type Account struct {
	budget   *Budget
	identity Identity
	admin    atomic.Bool

	bytes, arriving, connections atomic.Int64
	// arrival is full while a message waits for room, and the others line up behind it.
	arrival chan struct{}
	// yielding is the same for [Account.Yield].
	yielding chan struct{}
	refusals *rate.Limiter
}

// Room is the account as a call carries it.
func (a *Account) Room() wire.Room {
	if a == nil {
		return nil
	}
	return a
}

// Take counts bytes as in flight, or refuses them. It never waits, so calls that depend on each other cannot deadlock.
func (a *Account) Take(bytes int) *wire.Error {
	if a == nil {
		return nil
	}
	if full := a.budget.bytes.take(&a.bytes, int64(bytes), a.admin.Load()); full != nil {
		return a.refuse(full, "bytes in flight", "make fewer or smaller calls at once, and read their answers")
	}
	return nil
}

// Release undoes [Account.Take].
func (a *Account) Release(bytes int) {
	if a != nil && bytes != 0 {
		a.budget.bytes.release(&a.bytes, int64(bytes))
	}
}

// Connect counts a connection, or declines it.
func (a *Account) Connect() *wire.Error {
	if a == nil {
		return nil
	}
	if full := a.budget.connections.take(&a.connections, 1, a.admin.Load()); full != nil {
		refusal := a.refuse(full, "connections", "close some, or use another hub")
		refusal.Declined, refusal.RetryAfterMS = true, reconnectAfter.Milliseconds()
		return refusal
	}
	return nil
}

// Disconnect undoes [Account.Connect].
func (a *Account) Disconnect() {
	if a != nil {
		a.budget.connections.release(&a.connections, 1)
	}
}

func (a *Account) refuse(full *limit, what, advice string) *wire.Error {
	full.refusals.Add(1)
	return wire.Refuse(wire.Overloaded, "there is no room for %s within the limit of %d %s (limits.%s); %s", a.identity.Name, full.max, what, full.key, advice)
}

// Expect waits for room to read a message into, and reports false if stop was
// closed first. The caller must bound the time until [Account.Arrived].
func (a *Account) Expect(bytes int, stop <-chan struct{}) bool {
	if a == nil {
		return true
	}
	select {
	case a.arrival <- struct{}{}:
		defer func() { <-a.arrival }()
	case <-stop:
		return false
	}
	for first := true; ; first = false {
		full := a.budget.arriving.take(&a.arriving, int64(bytes), a.admin.Load())
		if full == nil {
			return true
		}
		if first {
			full.refusals.Add(1)
		}
		select {
		case <-time.After(arrivalPoll):
		case <-stop:
			return false
		}
	}
}

// Arrived undoes [Account.Expect].
func (a *Account) Arrived(bytes int) {
	if a != nil {
		a.budget.arriving.release(&a.arriving, int64(bytes))
	}
}
