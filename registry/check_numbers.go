package registry

import (
	"fmt"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// Beyond these bounds, a number is a slip of the unit or of the keyboard.
const (
	minDuration = time.Millisecond
	maxDuration = 365 * 24 * time.Hour
	maxCount    = 1 << 20
)

// numbers keeps the first refusal of those that it checks. Zero always means the default.
type numbers struct{ err error }

func (n *numbers) duration(pointer string, value wire.Duration) {
	if d := time.Duration(value); n.err == nil && d != 0 && (d < minDuration || d > maxDuration) {
		n.err = Invalid(pointer, "%v is not between %v and a year; check the unit", d, minDuration)
	}
}

func (n *numbers) count(pointer string, value int) {
	if n.err == nil && (value < 0 || value > maxCount) {
		n.err = Invalid(pointer, "%d is not between 0 and %d; leave the key out for the default", value, maxCount)
	}
}

func checkNumbers(d *wire.Definition) error {
	var n numbers
	n.duration("/timeout", d.Timeout)
	n.duration("/max_duration", d.MaxDuration)
	for i, capability := range d.Capabilities {
		n.duration(fmt.Sprintf("/capabilities/%d/timeout", i), capability.Timeout)
	}
	if b := d.Breaker; b != nil {
		n.count("/breaker/failures", b.Failures)
		n.duration("/breaker/window", b.Window)
	}
	if h := d.Heartbeat; h != nil {
		n.duration("/heartbeat/interval", h.Interval)
		n.duration("/heartbeat/timeout", h.Timeout)
	}
	if p := d.ConnectionPool; p != nil {
		n.count("/connection_pool/min_idle", p.MinIdle)
		n.count("/connection_pool/max_size", p.MaxSize)
		n.count("/connection_pool/max_overflow", p.MaxOverflow)
		n.duration("/connection_pool/idle_timeout", p.IdleTimeout)
		n.duration("/connection_pool/max_lifetime", p.MaxLifetime)
		if n.err == nil && p.MaxSize > 0 && p.MinIdle > p.MaxSize {
			return Invalid("/connection_pool/min_idle", "%d is more than max_size, which is %d; lower it", p.MinIdle, p.MaxSize)
		}
	}
	return n.err
}
