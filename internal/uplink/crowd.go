package uplink

import (
	"math/rand/v2"
	"sync/atomic"
	"time"
)

const (
	// spreadEach is about what a hub spends on taking in one client.
	spreadEach    = 800 * time.Microsecond
	longestSpread = 6 * time.Second
	slackEach     = 4 * time.Millisecond
	longestSlack  = 15 * time.Second
	// restEach holds a hub's idle clients to some 2,000 pings a second.
	restEach    = 500 * time.Microsecond
	longestRest = 6 * time.Second
)

// crowd is the clients of a link's last hub. When that is lost they all turn to
// the others at once. If each took a slow answer for a fault and dialled again,
// the hubs would do little but shake hands with clients that have given up.
type crowd struct {
	size atomic.Int32
	// rushEnds is when the crowd will have settled elsewhere. Only the supervisor uses it.
	rushEnds time.Time
}

// join takes in the session that the link now uses.
func (c *crowd) join(s *session) {
	// A polling link has to find out soon that the next hub's WebSocket hangs too.
	if s.transport == Polling || time.Now().After(c.rushEnds) {
		c.size.Store(0)
	}
	c.grow(s, s.hello.Connections)
}

// grow takes a hub's word for how many clients it has, unless there were more.
func (c *crowd) grow(s *session, connections int) {
	if size := int32(min(connections, 1<<20)); s.transport != Polling && size > c.size.Load() {
		c.size.Store(size)
	}
}

// scatter notes that the hub is lost, and returns how long to wait before the first dial.
func (c *crowd) scatter() time.Duration {
	c.rushEnds = time.Now().Add(2 * c.slack())
	return rand.N(min(time.Duration(c.size.Load())*spreadEach, longestSpread) + 1)
}

// slack is how much longer than usual a hub may take to answer a dial.
func (c *crowd) slack() time.Duration {
	return min(time.Duration(c.size.Load())*slackEach, longestSlack)
}

// rest is how much longer than usual an idle link may go without a ping.
func (c *crowd) rest() time.Duration { return min(time.Duration(c.size.Load())*restEach, longestRest) }

// silenceLimit is how long a hub may be quiet before the link leaves it.
func (c *crowd) silenceLimit() time.Duration {
	if time.Now().Before(c.rushEnds) {
		return silenceLimit + c.slack()
	}
	return silenceLimit
}
