package quota

import "time"

// demand estimates how many calls arrive in the life of a loan.
type demand struct {
	until          instant
	current, prior int64
}

func (d *demand) note(now instant, span time.Duration) {
	if now >= d.until {
		if now >= d.until.add(span) {
			d.current = 0
		}
		*d = demand{until: now.add(span), prior: d.current}
	}
	d.current++
}

// batch is how many calls are worth borrowing ahead of need: none at a low rate or under a small count.
func (c *counter) batch(now instant) int64 {
	batch := min(max(c.demand.current, c.demand.prior)/2, c.count/100)
	if batch < 2 || c.unsure || now >= c.demand.until {
		return 0
	}
	return batch
}

func (c *counter) wantsAhead(now instant) bool {
	batch := c.batch(now)
	return batch > 0 && c.free(c.share) <= batch/2 && now >= c.aheadAt && !c.dry(now)
}
