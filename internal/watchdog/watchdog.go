// Package watchdog notices work that does not end, as on a disk that hangs.
// Such work cannot be cancelled, so all that is left is to go on without it.
package watchdog

import (
	"sync"
	"time"
)

// steps is how many waits make up a limit.
const steps = 10

// Watch calls overrun if done is not called within limit. It counts its own
// waits rather than read the clock, so that a process which was frozen does
// not blame its work.
func Watch(limit time.Duration, overrun func()) (done func()) {
	w := &watch{step: limit / steps, left: steps, overrun: overrun}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer = time.AfterFunc(w.step, w.tick)
	return w.stop
}

type watch struct {
	step    time.Duration
	overrun func()

	mu    sync.Mutex
	timer *time.Timer
	left  int // negative once stopped
}

func (w *watch) tick() {
	w.mu.Lock()
	w.left--
	left := w.left
	if left > 0 {
		w.timer.Reset(w.step)
	}
	w.mu.Unlock()
	if left == 0 {
		w.overrun()
	}
}

func (w *watch) stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.left = -1
	w.timer.Stop()
}
