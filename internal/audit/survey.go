package audit

import (
	"fmt"
	"sort"
	"time"
)

// A survey parses at most surveyBlocks blocks of surveyBlock bytes, give or take a line in each.
const (
	surveyBlock  = 16 << 10
	surveyBlocks = 128
)

// Survey visits the entries written since a time, at a cost that does not grow with their number.
// Beyond 2 MiB it reads evenly spaced blocks, and weight says how many entries each one stands for.
func (l *Log) Survey(since time.Time, visit func(e *Entry, weight float64)) error {
	t := tape(l.view(0).segments)
	start, end := t.blockOf(since), t.size()
	blocks := min((end-start+surveyBlock-1)/surveyBlock, surveyBlocks)
	for i := range blocks {
		from, next := start+(end-start)*i/blocks, start+(end-start)*(i+1)/blocks
		size := min(next-from, surveyBlock)
		err := t.read(from, from+size, func(e *Entry) bool {
			if !e.End().Before(since) {
				visit(e, float64(next-from)/float64(size))
			}
			return true
		})
		if err != nil {
			return fmt.Errorf("read the audit log: %w", err)
		}
	}
	return nil
}

// tape is the segments of a log, addressed as one run of bytes.
type tape []segment

func (t tape) size() (size int64) {
	for _, seg := range t {
		size += seg.size
	}
	return size
}

// blockOf returns an offset shortly before the first entry that ended at or after a time.
func (t tape) blockOf(since time.Time) int64 {
	end := t.size()
	later := sort.Search(int(end/surveyBlock)+1, func(block int) bool {
		reached := true
		// A segment that cannot be read is reported when it is surveyed.
		_ = t.read(int64(block)*surveyBlock, end, func(e *Entry) bool {
			reached = !e.End().Before(since)
			return false
		})
		return reached
	})
	return int64(max(later-1, 0)) * surveyBlock
}

// read visits the entries whose lines begin between two offsets, until visit returns false.
func (t tape) read(from, to int64, visit func(*Entry) bool) error {
	more := true
	for _, seg := range t {
		if more && from < seg.size && to > 0 {
			start, err := seg.lineAfter(from, min(to, seg.size))
			if err == nil && start < to {
				err = seg.scan(start, seg.size, func(offset int64, line []byte) bool {
					if e, err := ParseEntry(line); err == nil {
						more = visit(&e)
					}
					return more && offset+int64(len(line)) < to
				})
			}
			if ignoreMissing(err) != nil {
				return err
			}
		}
		from, to = from-seg.size, to-seg.size
	}
	return nil
}

// lineAfter returns where the first line at or after from begins, or to if none does before that.
func (s segment) lineAfter(from, to int64) (start int64, err error) {
	if from <= 0 {
		return 0, nil
	}
	start = to
	err = s.scan(from-1, to, func(offset int64, rest []byte) bool {
		start = offset + int64(len(rest))
		return false
	})
	return start, err
}
