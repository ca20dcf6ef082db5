package wire

import "time"

// Clock times one attempt: the call's Timeout, which progress restarts, within
// its MaxDuration. The zero Clock has no limit.
type Clock struct {
	timeout, maxDuration time.Duration
	started              time.Time
	deadline             time.Duration // since started
}

// StartClock starts timing an attempt at call.
func StartClock(call *Call) Clock {
	if call.Timeout <= 0 {
		return Clock{}
	}
	return Clock{timeout: call.Timeout, maxDuration: max(call.MaxDuration, call.Timeout), started: time.Now(), deadline: call.Timeout}
}

// Limited reports whether the attempt can run out of time.
func (c *Clock) Limited() bool { return c.timeout > 0 }

// Left is the time that remains.
func (c *Clock) Left() time.Duration { return c.deadline - time.Since(c.started) }

// Deadline is when the time runs out, unless there is progress first.
func (c *Clock) Deadline() time.Time { return c.started.Add(c.deadline) }

// Restart notes that the provider has made progress.
func (c *Clock) Restart() { c.deadline = min(time.Since(c.started)+c.timeout, c.maxDuration) }

// Expired is the error of an attempt that was sent and ran out of time.
func (c *Clock) Expired() *Error {
	if c.deadline == c.maxDuration && c.maxDuration > c.timeout {
		return Fail(Timeout, Unknown, "the call reached its max_duration of %s", c.maxDuration)
	}
	return Fail(Timeout, Unknown, "no answer within %s; set timeout_ms or the operation's timeout if it needs longer", c.timeout.Round(time.Millisecond))
}
