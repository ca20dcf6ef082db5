package audit

import (
	"errors"
	"os"
)

// openStore picks up the chain where the last run left it. headLost reports
// that records were found without a readable head.
func openStore(cfg Config) (s *store, headLost bool, err error) {
	if err := os.MkdirAll(cfg.Dir, dirMode); err != nil {
		return nil, false, err
	}
	s = &store{cfg: cfg, chainer: newChainer()}
	if s.finished, err = listSegments(cfg.Dir); err != nil {
		return nil, false, err
	}
	if s.head, err = readHead(cfg.Dir); errors.Is(err, ErrFormat) {
		return nil, false, err
	}
	headLost = err != nil && len(s.finished) > 0

	// If the head is ahead of the files, records are gone. Going on from the
	// head leaves the gap for Verify to find.
	s.last = s.head.Flushed
	if s.head.Retired.Seq > s.last.Seq {
		s.last = s.head.Retired
	}
	if err := s.recoverTail(); err != nil {
		return nil, false, err
	}
	return s, headLost, s.saveHead(s.head, true)
}

// recoverTail repairs the newest segment and moves s.last up to its last record.
func (s *store) recoverTail() error {
	for n := len(s.finished); n > 0; n-- {
		newest := &s.finished[n-1]
		if err := newest.repair(); err != nil {
			return err
		}
		if newest.size > 0 {
			last, err := newest.lastLink()
			// Even a segment with no readable record keeps its name.
			if last.Seq = max(last.Seq, newest.first); last.Seq > s.last.Seq {
				s.last = last
			}
			return err
		}
		if err := newest.remove(); err != nil {
			return err
		}
		s.finished = s.finished[:n-1]
	}
	return nil
}

// repair drops a torn last line, or ends one that lacks only its newline, and
// syncs what a killed hub may have left in the page cache.
func (s *segment) repair() error {
	var unended bool
	err := s.scan(0, s.size, func(offset int64, line []byte) bool {
		if isTorn(line) {
			s.size = offset
		} else {
			unended = line[len(line)-1] != '\n'
		}
		return true
	})
	if err != nil {
		return err
	}
	f, err := os.OpenFile(s.path, os.O_WRONLY, fileMode)
	if err != nil {
		return err
	}
	if unended {
		_, err = f.WriteAt([]byte{'\n'}, s.size)
		s.size++
	}
	if err == nil {
		err = errors.Join(f.Truncate(s.size), f.Sync())
	}
	// Retention reads a segment's age from its modification time.
	return errors.Join(err, f.Close(), os.Chtimes(s.path, s.written, s.written))
}
