package audit

import (
	"errors"
	"fmt"
	"path/filepath"
)

// maxFaults bounds a report on a log that is damaged throughout.
const maxFaults = 100

// FaultKind says how a log differs from what was written.
type FaultKind string

// The kinds of fault.
const (
	FaultEdited         FaultKind = "edited"
	FaultRemoved        FaultKind = "removed"
	FaultInserted       FaultKind = "inserted"
	FaultReordered      FaultKind = "reordered"
	FaultSegmentRemoved FaultKind = "segment_removed"
	FaultTruncated      FaultKind = "truncated"
	FaultHead           FaultKind = "head"
)

// Fault is one place where the chain is broken.
type Fault struct {
	// File is a name in the log's folder. Line counts from 1, and is 0 for a whole file.
	File   string    `json:"file"`
	Line   int       `json:"line,omitzero"`
	Kind   FaultKind `json:"kind"`
	Detail string    `json:"detail"`
}

// String gives the fault as FILE:LINE: KIND: DETAIL.
func (f Fault) String() string {
	if f.Line == 0 {
		return fmt.Sprintf("%s: %s: %s", f.File, f.Kind, f.Detail)
	}
	return fmt.Sprintf("%s:%d: %s: %s", f.File, f.Line, f.Kind, f.Detail)
}

// Report is the outcome of verifying a log.
type Report struct {
	Segments int    `json:"segments"`
	Records  uint64 `json:"records"`
	// Retired is how many earlier records retention has removed.
	Retired uint64 `json:"retired"`
	// Chain is the last record's. Kept elsewhere, it shows later whether the
	// whole log up to that record was rewritten.
	Chain string `json:"chain"`
	// Faults holds the first 100 faults.
	Faults []Fault `json:"faults,omitempty"`
}

// OK reports whether the log is intact.
func (r Report) OK() bool { return len(r.Faults) == 0 }

// Verify checks the log, including every record written before the call.
func (l *Log) Verify() (Report, error) {
	l.withStore(func(*store) {})
	return Verify(l.cfg.Dir)
}

// Verify checks the log in dir, which a hub may be writing. It changes nothing.
// An error means that the check could not be made; damage is in the report.
func Verify(dir string) (Report, error) {
	// The head is read first, so all that it promises is in the listing.
	h, headErr := readHead(dir)
	if errors.Is(headErr, ErrFormat) {
		return Report{}, headErr
	}
	segments, err := listSegments(dir)
	if err != nil {
		return Report{}, fmt.Errorf("verify the audit log: %w", err)
	}
	if headErr != nil && len(segments) == 0 {
		return Report{}, fmt.Errorf("no audit log in %s: %w", dir, headErr)
	}
	v := verifier{dir: dir, head: h, previous: h.Retired, chainer: newChainer(), file: headName}
	v.report.Retired = h.Retired.Seq
	if headErr != nil {
		v.fault(FaultHead, "missing or damaged, so a loss at either end of the log would not show")
	}
	for i, seg := range segments {
		if err := v.checkSegment(seg, i == len(segments)-1); err != nil {
			return Report{}, fmt.Errorf("verify the audit log: %w", err)
		}
	}
	if v.previous.Seq < h.Flushed.Seq && !v.followRetention(h.Flushed.Seq) {
		v.line++
		v.fault(FaultTruncated, "the log ends too soon: "+missing(v.previous.Seq+1, h.Flushed.Seq))
	}
	v.report.Chain = fmt.Sprintf("%x", v.previous.Chain[:])
	return v.report, nil
}

// verifier walks the chain. After a fault it goes on from the line at hand, so
// that one change is reported once.
type verifier struct {
	dir     string
	head    head
	chainer *chainer
	report  Report

	file     string
	line     int
	previous link
	// unreadable counts the lines since previous that had no link. The next
	// link shows whether they were records or were put between records.
	unreadable uint64
	gaps       []gap
}

// gap is a run of sequence numbers reported as removed, which may yet turn up.
type gap struct {
	first, last uint64
	fault       int
}

func (v *verifier) fault(kind FaultKind, detail string) (added bool) {
	if len(v.report.Faults) >= maxFaults {
		return false
	}
	v.report.Faults = append(v.report.Faults, Fault{File: v.file, Line: v.line, Kind: kind, Detail: detail})
	return true
}

func missing(first, last uint64) string {
	if first == last {
		return fmt.Sprintf("record %d is missing", first)
	}
	return fmt.Sprintf("records %d to %d are missing", first, last)
}

// followRetention reports whether a running hub has by now retired the records
// up to seq, and if so moves past them.
func (v *verifier) followRetention(seq uint64) bool {
	h, err := readHead(v.dir)
	if err != nil || h.Retired.Seq < seq {
		return false
	}
	v.previous, v.report.Retired = h.Retired, h.Retired.Seq
	return true
}

func (v *verifier) checkSegment(seg segment, newest bool) error {
	expected := v.previous.Seq + v.unreadable + 1
	gapBefore := seg.first > expected && !v.followRetention(seg.first-1)
	if seg.first <= v.report.Retired {
		return nil // retired, and about to be deleted
	}
	before := fmt.Sprintf("%s:%d", v.file, v.line)
	v.file, v.line = filepath.Base(seg.path), 0
	if gapBefore {
		detail := missing(expected, seg.first-1) + " before this file, and not by retention"
		if v.report.Segments > 0 {
			detail += ": a segment, or the end of one, is gone after " + before
		}
		v.fault(FaultSegmentRemoved, detail)
		v.previous, v.unreadable = link{Seq: seg.first - 1}, 0
	}
	v.report.Segments++
	return ignoreMissing(seg.scan(0, endOfFile, func(_ int64, line []byte) bool {
		if !newest || !isTorn(line) {
			v.line++
			v.checkLine(line, gapBefore && v.line == 1)
		}
		return true
	}))
}

// checkLine checks one line. With previousUnknown, its chain is taken on trust.
func (v *verifier) checkLine(line []byte, previousUnknown bool) {
	l, hashed, ok := parseLink(line)
	if !ok {
		v.fault(FaultEdited, "this line is not an audit record")
		v.unreadable++
		return
	}
	v.report.Records++
	expected := v.previous.Seq + 1
	chained := v.chainer.next(v.previous.Chain, hashed) == l.Chain
	if chained && len(v.report.Faults) < maxFaults {
		// The chain runs past the unreadable lines, so they were never records.
		for i := range int(v.unreadable) {
			v.report.Faults[len(v.report.Faults)-1-i].Kind = FaultInserted
		}
	}
	switch {
	case l.Seq < expected:
		v.reportMisplaced(l.Seq)
		return
	case l.Seq > expected+v.unreadable:
		if v.fault(FaultRemoved, missing(expected+v.unreadable, l.Seq-1)+" before this line") {
			v.gaps = append(v.gaps, gap{expected, l.Seq - 1, len(v.report.Faults) - 1})
		}
	case l.Seq == expected && !chained && !previousUnknown:
		v.fault(FaultEdited, fmt.Sprintf("record %d does not match its hash", l.Seq))
	case l.Seq == v.head.Flushed.Seq && l != v.head.Flushed:
		v.fault(FaultEdited, fmt.Sprintf("record %d is not the one in %s: the log up to here was rewritten", l.Seq, headName))
	}
	v.previous, v.unreadable = l, 0
}

// reportMisplaced reports a record that comes after its turn.
func (v *verifier) reportMisplaced(seq uint64) {
	for _, g := range v.gaps {
		if g.first <= seq && seq <= g.last {
			f := &v.report.Faults[g.fault]
			if f.Kind != FaultReordered {
				f.Kind = FaultReordered
				f.Detail = fmt.Sprintf("record %d belongs before this line, but is at %s:%d", seq, v.file, v.line)
			}
			return
		}
	}
	v.fault(FaultInserted, fmt.Sprintf("record %d appears again", seq))
}
