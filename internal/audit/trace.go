package audit

import (
	"bytes"
	"fmt"
	"slices"
)

const (
	// MaxTraceEntries is the most entries that [Log.Trace] returns.
	MaxTraceEntries = 2000
	// maxTraceBytes bounds a trace whose records carry large samples.
	maxTraceBytes = 16 << 20
)

// view is the log at one moment, as a reader needs it.
type view struct {
	segments []segment
	// Whether the last segment was still being written, and what its index held.
	hasActive     bool
	activePeriod  period
	activeOffsets []int64
	hash          uint32
}

// view includes every record written before the call, and prepares lookups of
// one trace hash.
func (l *Log) view(hash uint32) *view {
	v := &view{hash: hash}
	l.withStore(func(s *store) {
		v.segments = slices.Clone(s.finished)
		if a := s.active; a != nil {
			v.segments = append(v.segments, a.segment)
			v.hasActive, v.activePeriod, v.activeOffsets = true, a.index.period, a.index.find(hash)
		}
	})
	return v
}

// lookUp consults the index of the view's i-th segment, rebuilding it if need be.
func (l *Log) lookUp(v *view, i int) (period, []int64, error) {
	if v.hasActive && i == len(v.segments)-1 {
		return v.activePeriod, v.activeOffsets, nil
	}
	seg := v.segments[i]
	l.rebuilding.Lock()
	defer l.rebuilding.Unlock()
	if p, offsets, err := readIndex(seg, v.hash); err == nil {
		return p, offsets, nil
	}
	x, err := buildIndex(seg)
	if err != nil {
		return period{}, nil, ignoreMissing(err) // retired since the view was taken
	}
	if err := x.save(seg); err != nil {
		l.cfg.Logger.Warn("cannot save a rebuilt audit index", "error", err)
	}
	return x.period, x.find(v.hash), nil
}

// Trace returns this hub's records of one trace, in the order written. Of a
// trace beyond MaxTraceEntries or 16 MiB it returns the newest part, which is
// where the outermost call is.
func (l *Log) Trace(traceID string) ([]Entry, error) {
	if traceID == "" {
		return nil, nil
	}
	t := traceSearch{quotedID: appendText(nil, traceID)}
	v := l.view(traceHash(t.quotedID))
	for i := len(v.segments) - 1; i >= 0 && !t.full(); i-- {
		_, offsets, err := l.lookUp(v, i)
		if err == nil {
			err = t.collect(v.segments[i], offsets)
		}
		if err != nil {
			return nil, fmt.Errorf("read the audit log: %w", err)
		}
	}
	slices.Reverse(t.entries)
	return t.entries, nil
}

// ReachesTraceLimit reports whether [Log.Trace] stopped at a limit when it
// returned entries, so that there may be older ones.
func ReachesTraceLimit(entries []Entry) bool {
	t := traceSearch{entries: entries}
	for i := range entries {
		t.size += len(entries[i].Raw)
	}
	return t.full()
}

// traceSearch gathers a trace's entries, newest first.
type traceSearch struct {
	quotedID []byte
	entries  []Entry
	size     int
}

func (t *traceSearch) full() bool {
	return len(t.entries) >= MaxTraceEntries || t.size >= maxTraceBytes
}

func (t *traceSearch) collect(seg segment, offsets []int64) error {
	for i := len(offsets) - 1; i >= 0 && !t.full(); i-- {
		if err := seg.scan(offsets[i], seg.size, t.visit); err != nil {
			return ignoreMissing(err)
		}
	}
	return nil
}

func (t *traceSearch) visit(_ int64, line []byte) (more bool) {
	if _, id, _ := lineKeys(line); bytes.Equal(id, t.quotedID) {
		if e, err := ParseEntry(line); err == nil {
			t.entries, t.size = append(t.entries, e), t.size+len(e.Raw)
		}
	}
	return false
}
