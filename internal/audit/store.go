package audit

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	minSegmentSize = 4 << 10
	maxSegmentSize = 32 << 20
	maxSegmentAge  = 24 * time.Hour
	// Retention removes whole segments, so each holds at most this fraction of a limit.
	segmentsPerLimit = 8
	writeSize        = 256 << 10
)

// store owns the files of a log. It is not safe for concurrent use.
type store struct {
	cfg      Config
	head     head
	last     link      // the last record written
	finished []segment // oldest first; these never change again
	active   *activeSegment
	chainer  *chainer
	lines    []byte // scratch for one write
}

// activeSegment is the segment being written. One is started only when there
// is a record to put in it.
type activeSegment struct {
	segment
	file    *os.File
	started time.Time
	index   index
}

func (s *store) segmentSize() int64 {
	return min(max(s.cfg.MaxBytes/segmentsPerLimit, minSegmentSize), maxSegmentSize)
}

// append chains and writes the records in batch. After an error it returns
// those still to be written.
func (s *store) append(batch []byte) (rest []byte, err error) {
	for len(batch) > 0 && err == nil {
		if err = s.makeRoom(); err == nil {
			batch, err = s.appendSome(batch)
		}
	}
	return batch, err
}

func (s *store) appendSome(batch []byte) (rest []byte, err error) {
	a := s.active
	room := int(min(s.segmentSize()-a.size, writeSize))
	lines, last, rest := s.lines[:0], s.last, batch
	for len(rest) > 0 && len(lines) < room {
		var record []byte
		record, rest, _ = bytes.Cut(rest, []byte{'\n'})
		lines, last = s.chainer.appendLine(lines, record, last)
	}
	if cap(lines) <= 2*writeSize {
		s.lines = lines
	}
	if _, err := a.file.WriteAt(lines, a.size); err != nil {
		// Should this fail too, the retry writes the same bytes to the same place.
		_ = a.file.Truncate(a.size)
		return batch, err
	}
	for line := range bytes.Lines(lines) {
		a.index.add(a.size, line)
		a.size += int64(len(line))
	}
	s.last, a.written = last, time.Now()
	return rest, nil
}

// makeRoom leaves an active segment that is not full.
func (s *store) makeRoom() error {
	if s.active != nil {
		if s.active.size < s.segmentSize() {
			return nil
		}
		if err := s.finish(); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(s.cfg.Dir, dirMode); err != nil {
		return err
	}
	next := segment{first: s.last.Seq + 1}
	next.path = filepath.Join(s.cfg.Dir, segmentName(next.first))
	file, err := os.OpenFile(next.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	syncDir(s.cfg.Dir)
	s.active = &activeSegment{segment: next, file: file, started: time.Now()}
	return nil
}

// finish closes the active segment for good.
func (s *store) finish() error {
	a := s.active
	if a == nil {
		return nil
	}
	s.active = nil
	err := errors.Join(a.file.Sync(), a.file.Close())
	if a.size == 0 {
		return errors.Join(err, a.remove())
	}
	s.finished = append(s.finished, a.segment)
	_ = a.index.save(a.segment) // the first reader to miss it rebuilds it
	return err
}

// finishIfStale ends a segment that is old enough for retention to need it
// closed, or that someone has deleted from under the hub.
func (s *store) finishIfStale(now time.Time) error {
	a := s.active
	if a == nil || a.size == 0 {
		return nil
	}
	_, err := os.Stat(a.path)
	if errors.Is(err, fs.ErrNotExist) || now.Sub(a.started) > min(s.cfg.MaxAge/segmentsPerLimit, maxSegmentAge) {
		return s.finish()
	}
	return nil
}

// flush makes what has been written durable, and only then says so in the head.
func (s *store) flush() error {
	if s.head.Flushed == s.last {
		return nil
	}
	if s.active != nil {
		if err := s.active.file.Sync(); err != nil {
			return err
		}
	}
	return s.saveHead(head{Retired: s.head.Retired, Flushed: s.last}, false)
}

func (s *store) saveHead(h head, durable bool) error {
	if err := os.MkdirAll(s.cfg.Dir, dirMode); err != nil {
		return err
	}
	if err := h.save(s.cfg.Dir, durable); err != nil {
		return err
	}
	s.head = h
	return nil
}

// retire removes the oldest segments while the log is over its age or size.
func (s *store) retire(now time.Time) error {
	var total int64
	if s.active != nil {
		total = s.active.size
	}
	for _, seg := range s.finished {
		total += seg.size
	}
	for len(s.finished) > 0 {
		oldest := s.finished[0]
		if total <= s.cfg.MaxBytes && now.Sub(oldest.written) <= s.cfg.MaxAge {
			break
		}
		// The head goes first, so that a crash never looks like a removed segment.
		last, err := oldest.lastLink()
		if err == nil && last.Seq > s.head.Retired.Seq {
			err = s.saveHead(head{Retired: last, Flushed: s.head.Flushed}, true)
		}
		if ignoreMissing(err) != nil {
			return err
		}
		if err := oldest.remove(); err != nil {
			return err
		}
		s.finished, total = s.finished[1:], total-oldest.size
	}
	return nil
}

func (s *store) close() error {
	if err := s.finish(); err != nil {
		return err
	}
	return s.saveHead(head{Retired: s.head.Retired, Flushed: s.last}, true)
}

// syncDir makes a new file's name durable where the system can: Windows and
// some network file systems refuse.
func syncDir(dir string) {
	if d, err := os.Open(dir); err == nil {
		_ = d.Sync()
		_ = d.Close()
	}
}
