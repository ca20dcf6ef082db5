package audit

import (
	"errors"
	"fmt"
	"time"

	"github.com/agent-reach/reach/internal/watchdog"
)

const (
	// stallAfter is how long one write may keep calls waiting before new ones are refused.
	stallAfter = time.Second
	// hungAfter is how long one write may take before the log is given up.
	hungAfter = 10 * time.Second
)

// ErrStalled means that the queue is full and the disk does not answer.
var ErrStalled = errors.New("the disk does not answer")

// lock takes l.mu in order to use the disk, and watches that use until unlock.
func (l *Log) lock() (unlock func()) {
	l.mu.Lock()
	stalled := watchdog.Watch(stallAfter, func() { l.queue.setStalled(true) })
	hung := watchdog.Watch(hungAfter, l.giveUp)
	return func() {
		hung()
		stalled()
		if l.queue.stalled.Load() {
			l.queue.setStalled(false)
		}
		l.mu.Unlock()
	}
}

// giveUp releases the calls that wait for the disk, so that their hub can stop.
func (l *Log) giveUp() {
	if l.cfg.OnHang != nil {
		l.cfg.OnHang(fmt.Errorf("a write to the audit log has hung for %s: check the disk", hungAfter))
		l.queue.close()
	}
}
