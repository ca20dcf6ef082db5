package audit

import (
	"errors"
	"fmt"
	"time"
)

const (
	// flushInterval leaves most of the promised 100 ms to the disk.
	flushInterval = 40 * time.Millisecond
	// idleAfter is how long a quiet log keeps the buffers that a burst needed.
	idleAfter = 5 * time.Second
)

// run moves records from the queue to the disk until the log is closed.
func (l *Log) run() {
	flush, window := time.NewTicker(flushInterval), time.NewTicker(floodWindow)
	defer flush.Stop()
	defer window.Stop()
	for {
		select {
		case <-l.stop:
			return
		case <-l.queue.wake:
			l.withStore(func(*store) {})
		case now := <-flush.C:
			l.flush(now)
		case now := <-window.C:
			l.tidy(now)
		}
	}
}

// withStore calls use once the queued records are in the store. If they cannot
// be written they stay queued, and the next flush reports why.
func (l *Log) withStore(use func(*store)) {
	defer l.lock()()
	if !errors.Is(l.Err(), ErrClosed) {
		_ = l.drain()
	}
	use(l.store)
}

// drain writes what an earlier failure left over, then the queue.
func (l *Log) drain() (err error) {
	if l.unwritten, err = l.store.append(l.unwritten); err != nil {
		return err
	}
	l.batch = l.queue.take(l.batch)
	l.unwritten, err = l.store.append(l.batch)
	return err
}

func (l *Log) flush(now time.Time) {
	defer l.lock()()
	err := errors.Join(l.drain(), l.store.flush(), l.store.finishIfStale(now))
	if err != nil {
		err = fmt.Errorf("cannot write the audit log: %w", err)
	}
	l.queue.setStuck(err != nil)
	if err == nil {
		err = l.checkReserve()
	}
	l.setFault(err)
}

// tidy writes the counts of refusals, frees idle buffers and applies retention.
func (l *Log) tidy(now time.Time) {
	l.withStore(func(s *store) {
		// Counts wait out a fault, so that refusals cannot eat the reserve.
		if l.Err() == nil && len(l.unwritten) == 0 {
			l.unwritten = l.flood.endWindow(nil, l.origin)
		}
		if s.active == nil || now.Sub(s.active.written) > idleAfter {
			l.batch = nil
			l.queue.shrink()
		}
		if err := s.retire(now); err != nil {
			l.cfg.Logger.Warn("cannot remove an old audit segment", "error", err)
		}
	})
}

func (l *Log) checkReserve() error {
	// Where free space is unknown, a failing write is the only signal left.
	if free, err := l.cfg.freeSpace(l.cfg.Dir); err == nil && free < uint64(l.cfg.Reserve) {
		return fmt.Errorf("%w of %d MiB: free some space, or keep less audit history", ErrLowDisk, l.cfg.Reserve>>20)
	}
	return nil
}

func (l *Log) setFault(err error) {
	if err == nil {
		if l.fault.Swap(nil) != nil {
			l.cfg.Logger.Info("the audit log has recovered")
		}
	} else if l.fault.Swap(&err) == nil {
		l.cfg.Logger.Error("calls are refused until the audit log recovers", "dir", l.cfg.Dir, "error", err)
	}
}

// shutDown writes all that is left, after run has returned.
func (l *Log) shutDown() error {
	defer l.lock()()
	l.fault.Store(new(ErrClosed))
	err := l.drain()
	if err == nil {
		_, err = l.store.append(l.flood.endWindow(nil, l.origin))
	}
	if err = errors.Join(err, l.store.retire(time.Now()), l.store.close()); err != nil {
		return fmt.Errorf("close the audit log: %w", err)
	}
	return nil
}
