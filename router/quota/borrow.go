package quota

import (
	"slices"
	"time"
)

const (
	// A hub that found nothing to borrow waits before it asks again, twice as long each time.
	minBackoff = 20 * time.Millisecond
	maxBackoff = time.Second
	// maxReceipts is more than the count of any allowance that leaves a hub without a share.
	maxReceipts = 8
)

// borrower is the part of a counter that deals with siblings. One goroutine
// does so at a time, and only while there is something to do.
type borrower struct {
	wake    chan struct{} // nil unless that goroutine runs
	waiters []*waiter
	demand  demand

	stock    []stocked // borrowed ahead of need, oldest first
	returns  []loan    // unused, and not yet given back
	receipts []loan    // the latest borrowed calls, for refunds

	lender    int // the hub that is asked first
	backoff   time.Duration
	askAt     instant // no sibling is asked before this
	aheadAt   instant // nor asked ahead of need before this
	returnsAt instant // when a sibling expects a call to return
}

// loan is a booking in a sibling's window.
type loan struct {
	lender string
	booking
}

type stocked struct {
	loan
	expires instant
}

// waiter is a call that waits for the siblings' answer.
type waiter struct {
	done         chan struct{}
	served, left bool
}

// wakeBorrower reports false if the ledger is closed.
func (c *counter) wakeBorrower() bool {
	if c.wake != nil {
		notify(c.wake)
		return true
	}
	l := c.ledger
	l.mu.RLock()
	defer l.mu.RUnlock()
	if l.life.Err() != nil {
		return false
	}
	c.wake = make(chan struct{}, 1)
	l.workers.Go(c.borrow)
	return true
}

func (c *counter) borrow() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for open := true; open; {
		now := c.ledger.now()
		c.expire(now)
		switch {
		case len(c.returns) > 0:
			c.giveBack()
		case len(c.waiters) > 0 || c.wantsAhead(now):
			c.round()
		case len(c.stock) > 0:
			wait, wake := time.Duration(c.stock[0].expires-now), c.wake
			c.unlocked(func() { c.ledger.pause(wait, wake) })
		default:
			open = false
		}
		open = open && c.ledger.life.Err() == nil
	}
	c.release(c.waiters, 0)
	c.waiters, c.wake = nil, nil
}

// unlocked runs something slow without the counter's lock, and brings the counter up to date afterwards.
func (c *counter) unlocked(slow func()) {
	c.mu.Unlock()
	slow()
	c.mu.Lock()
	c.expire(c.ledger.now())
}

// giveBack returns unused calls. It never tries twice: a return that arrived twice would free calls that were used.
func (c *counter) giveBack() {
	returns := c.returns
	c.returns = nil
	c.unlocked(func() {
		for _, unused := range returns {
			c.ledger.ask(c.ledger.life, unused.lender, Ask{Counter: c.id, Unused: unused.booking})
		}
	})
}

// round serves or refuses the calls that wait now. Later ones wait for the next round.
func (c *counter) round() {
	waiters := slices.DeleteFunc(c.waiters, func(w *waiter) bool { return w.left })
	c.waiters = nil
	count, hubs := c.count, c.region
	admit := int64(len(waiters))
	if c.dry(c.ledger.now()) { // The round that they queued behind found nothing more.
		if c.unsure {
			admit = 0
		}
		c.release(waiters, c.spendAtHand(admit))
		return
	}
	c.returnsAt = 0
	if c.unsure {
		admit = min(admit, c.reconcile())
	}
	found := c.spendAtHand(admit)
	found += c.collect(admit-found, count, hubs)
	found += c.spendAtHand(admit - found) // Calls may have returned meanwhile.
	if found < int64(len(waiters)) && count == c.count {
		c.backoff = min(max(2*c.backoff, minBackoff), maxBackoff)
		now := c.ledger.now()
		c.askAt = now.add(sooner(c.backoff, time.Duration(c.returnsAt-now)))
	} else {
		c.backoff = 0
	}
	c.release(waiters, found)
}

func (c *counter) spendAtHand(want int64) (found int64) {
	for now := c.ledger.now(); found < want && c.spend(now); {
		found++
	}
	return found
}

// reconcile returns what the region has left, and notes whether any hub has spent more than its share.
func (c *counter) reconcile() (left int64) {
	count, hubs := c.count, c.region
	var answers []Answer
	c.unlocked(func() { answers = c.ledger.survey(c.ledger.life, hubs, Ask{Counter: c.id, Count: count}) })
	left = c.free(c.share)
	c.unsure = left < 0 || count != c.count || hubs != c.region
	for _, answer := range answers {
		left += answer.Free
		c.unsure = c.unsure || answer.Free < 0
		c.expect(answer)
	}
	return max(left, 0)
}

// collect asks one sibling after another for need calls, and for more if they will soon be needed.
func (c *counter) collect(need, count int64, hubs *region) (found int64) {
	for range hubs.nodes {
		asked := c.ledger.now()
		ask := Ask{Counter: c.id, Count: count, Need: need - found}
		if ask.Need == 0 && !c.wantsAhead(asked) {
			return found
		}
		if c.lender %= len(hubs.nodes); c.lender == hubs.self {
			c.lender++
			continue
		}
		ask.Share, ask.Ahead = hubs.share(count, c.lender), c.batch(asked)
		node := hubs.nodes[c.lender]
		var answer Answer
		c.unlocked(func() { answer = c.ledger.ask(c.ledger.life, node, ask) })
		found += answer.Lent.Calls + answer.Passed
		c.accept(node, answer, asked)
		if found == need && (need > 0 || answer.Ahead.Calls > 0) {
			return found
		}
		c.lender++
	}
	c.aheadAt = c.ledger.now().add(c.id.loanLife())
	return found
}

func (c *counter) accept(lender string, answer Answer, asked instant) {
	c.expect(answer)
	for range min(answer.Lent.Calls, maxReceipts) {
		c.receipts = append(c.receipts, loan{lender, booking{answer.Lent.Due, 1}})
	}
	c.receipts = slices.Delete(c.receipts, 0, max(0, len(c.receipts)-maxReceipts))
	if answer.Ahead.Calls > 0 {
		// Counted from before the lender booked it, the loan ends in time whatever the two clocks say.
		c.stock = append(c.stock, stocked{loan{lender, answer.Ahead}, asked.add(c.id.loanLife())})
	}
}

func (c *counter) expect(answer Answer) {
	now := c.ledger.now()
	c.returnsAt = now.add(sooner(time.Duration(c.returnsAt-now), time.Duration(answer.WaitNS)))
}

// release lets waiters go on, of which the first found have a call each.
func (c *counter) release(waiters []*waiter, found int64) {
	for _, w := range waiters {
		if w.served = found > 0 && !w.left; w.served {
			found--
		}
		close(w.done)
	}
	for range found {
		c.refund()
	}
}
