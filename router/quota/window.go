package quota

import (
	"slices"
	"time"
)

// slots is about the most entries that a window holds.
const slots = 256

// instant is a time on one ledger's clock, in Unix nanoseconds.
type instant int64

func (t instant) add(d time.Duration) instant { return t + instant(d) }

// booking is a number of spent calls, and when they return.
type booking struct {
	Due   instant `json:"due"`
	Calls int64   `json:"calls"`
}

// window holds the calls that were spent and have not yet returned.
type window struct {
	bookings []booking // soonest first, none empty
	total    int64
}

// rounded delays due to the end of its slot, unless the count is so small that each call can have its own entry.
func rounded(due instant, count int64, period time.Duration) instant {
	if count <= slots {
		return due
	}
	slot := instant(period/slots) + 1
	return due - due%slot + slot
}

func (w *window) book(b booking) {
	w.total += b.Calls
	i := len(w.bookings)
	for i > 0 && w.bookings[i-1].Due > b.Due {
		i--
	}
	if i > 0 && w.bookings[i-1].Due == b.Due {
		w.bookings[i-1].Calls += b.Calls
	} else {
		w.bookings = slices.Insert(w.bookings, i, b)
	}
}

// cancel takes back as much of b as is still booked.
func (w *window) cancel(b booking) {
	for i, held := range slices.Backward(w.bookings) {
		if held.Due != b.Due {
			continue
		}
		w.total -= min(b.Calls, held.Calls)
		if w.bookings[i].Calls -= b.Calls; b.Calls >= held.Calls {
			w.bookings = slices.Delete(w.bookings, i, i+1)
		}
		return
	}
}

func (w *window) expire(now instant) {
	for len(w.bookings) > 0 && w.bookings[0].Due <= now {
		w.total -= w.bookings[0].Calls
		w.bookings = w.bookings[1:]
	}
}

// wait is how long until less than share is booked. It is zero if that is so now, or never will be.
func (w *window) wait(share int64, now instant) time.Duration {
	booked := w.total
	for _, b := range w.bookings {
		if booked < share {
			break
		}
		if booked -= b.Calls; booked < share {
			return time.Duration(b.Due - now)
		}
	}
	return 0
}
