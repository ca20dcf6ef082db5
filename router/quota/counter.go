package quota

import (
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// counterID names one caller's count under one allowance.
type counterID struct {
	Caller   string `json:"caller"`
	Home     string `json:"home"`
	Key      string `json:"key"`
	PeriodMS int64  `json:"period_ms"`
}

func idOf(caller *wire.Caller, a *wire.Allowance) counterID {
	return counterID{caller.Name, caller.Region, a.Key, a.Per.Milliseconds()}
}

// clone lets go of whatever larger text the names were cut from.
func (id counterID) clone() counterID {
	return counterID{strings.Clone(id.Caller), strings.Clone(id.Home), strings.Clone(id.Key), id.PeriodMS}
}

func (id counterID) period() time.Duration { return time.Duration(id.PeriodMS) * time.Millisecond }

// lasting reports whether spent calls matter for long enough to be saved, or to outlive a change of count.
func (id counterID) lasting() bool { return id.period() > time.Second }

// loanLife is how long calls that were borrowed ahead of need may be used.
func (id counterID) loanLife() time.Duration { return min(id.period()/100, time.Second) }

// counter is this hub's part of one count.
type counter struct {
	ledger *Ledger
	id     counterID

	mu    sync.Mutex
	swept bool
	seen  instant
	// count and region are those of the latest call here, and share follows from them.
	count, share int64
	region       *region
	// unsure says that a hub may have spent more than its present share, so that this one must ask before it spends.
	unsure bool
	// spent holds what was used here or lent.
	spent   window
	unsaved int64

	borrower
}

// follow brings the counter up to date for a call.
func (c *counter) follow(count int64, hubs *region, now instant) {
	c.seen = now
	c.expire(now)
	if count != c.count || hubs != c.region {
		c.count, c.region, c.share = count, hubs, hubs.share(count, hubs.self)
		c.unsure = len(hubs.nodes) > 1 && c.id.lasting()
		c.askAt, c.backoff = 0, 0
	}
}

func (c *counter) expire(now instant) {
	c.spent.expire(now)
	for len(c.stock) > 0 && c.stock[0].expires <= now {
		c.returns = append(c.returns, c.stock[0].loan)
		c.stock = slices.Delete(c.stock, 0, 1)
	}
}

// free is how many calls the hub has at hand. It is negative if more than share was spent.
func (c *counter) free(share int64) int64 {
	free := share - c.spent.total
	for i := range c.stock {
		free += c.stock[i].Calls
	}
	return free
}

// spend uses one call that is at hand. Borrowed ones go first, because they expire.
func (c *counter) spend(now instant) bool {
	if c.useStock(1) == 1 {
		return true
	}
	if c.spent.total >= c.share {
		return false
	}
	c.book(1, c.count, now)
	return true
}

// useStock uses up to want borrowed calls, and says how many.
func (c *counter) useStock(want int64) (used int64) {
	for used < want && len(c.stock) > 0 {
		n := min(want-used, c.stock[0].Calls)
		used += n
		if c.stock[0].Calls -= n; c.stock[0].Calls == 0 {
			c.stock = slices.Delete(c.stock, 0, 1)
		}
	}
	return used
}

// book spends calls of this hub's share, which are used by lastUse at the latest.
func (c *counter) book(calls, count int64, lastUse instant) booking {
	if calls <= 0 {
		return booking{}
	}
	b := booking{rounded(lastUse.add(c.id.period()), count, c.id.period()), calls}
	c.spent.book(b)
	c.changed()
	if c.unsaved += calls; c.unsaved > count/100 && c.id.lasting() {
		notify(c.ledger.urgent)
	}
	return b
}

func (c *counter) cancel(b booking) {
	c.spent.cancel(b)
	c.changed()
}

func (c *counter) changed() {
	if c.id.lasting() {
		notify(c.ledger.behind)
	}
}

// refund frees one call. Calls are all alike, so it frees one here if it can, wherever the refunded one was booked.
func (c *counter) refund() {
	if n := len(c.spent.bookings); n > 0 {
		c.cancel(booking{c.spent.bookings[n-1].Due, 1})
	} else if n := len(c.receipts); n > 0 {
		c.returns, c.receipts = append(c.returns, c.receipts[n-1]), c.receipts[:n-1]
		c.askAt = 0
		c.wakeBorrower()
	}
}

// dry reports whether asking the siblings is pointless for now.
func (c *counter) dry(now instant) bool { return now < c.askAt || len(c.region.nodes) == 1 }

// retryAfter is how long until a call is expected to return, on any hub.
func (c *counter) retryAfter(now instant) time.Duration {
	if wait := sooner(c.spent.wait(c.share, now), time.Duration(c.returnsAt-now)); wait > 0 {
		return wait
	}
	return maxBackoff
}

// sooner returns the shorter of two waits, of which one that is not positive is unknown.
func sooner(a, b time.Duration) time.Duration {
	if a <= 0 || b > 0 && b < a {
		return b
	}
	return a
}
