package express

import (
	"errors"
	"os"
	"sync"
	"time"
)

// watchAfter is how long a request runs before its connection is watched, and
// so how late a disconnect may be noticed. Most are answered sooner.
const watchAfter = 50 * time.Millisecond

// watch cancels a request whose client has gone. It owns the connection's reader from start to stop.
type watch struct {
	conn    *conn
	timer   *time.Timer
	started bool
	ended   chan struct{}

	mu       sync.Mutex // orders the read deadlines of run and stop
	stopping bool
}

func (w *watch) start() {
	if w.started = true; w.timer == nil {
		w.ended = make(chan struct{}, 1)
		w.timer = time.AfterFunc(watchAfter, w.run)
		return
	}
	w.timer.Reset(watchAfter)
}

func (w *watch) run() {
	w.mu.Lock()
	if !w.stopping {
		w.conn.limitReads(0)
	}
	w.mu.Unlock()
	if _, err := w.conn.reader.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
		w.conn.cancel()
	}
	w.ended <- struct{}{}
}

func (w *watch) stop() {
	running := w.started && !w.timer.Stop()
	if w.started = false; !running {
		return
	}
	w.mu.Lock()
	w.stopping = true
	w.conn.interruptRead()
	w.mu.Unlock()
	<-w.ended
	w.stopping = false
}
