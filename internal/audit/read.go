package audit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	// MaxPageEntries is the most entries that one [Log.Read] returns.
	MaxPageEntries = 5000
	// pageBudget is how many bytes one Read examines, give or take a line.
	pageBudget = 2 << 20
	// indexCost is what consulting one index is charged to that budget.
	indexCost = 4 << 10
)

// ErrCursor means that a cursor did not come from Read or End.
var ErrCursor = errors.New("invalid audit cursor: pass one that the hub returned, or none to start at the oldest record")

// Filter selects entries. A zero field selects everything.
type Filter struct {
	// Since is inclusive and Until exclusive.
	Since, Until time.Time
	// From and Service without "@region" match that name in any region.
	From, Service string
	Status        string
	// Traced keeps only the calls that have a trace: no admin actions, and no counts of refusals.
	Traced bool
	// Stop is a cursor to read no further than. An export sets it to End(), or
	// on a busy hub it would never finish.
	Stop string
}

func (f Filter) overlaps(earliest, latest time.Time) bool {
	return (f.Since.IsZero() || !latest.Before(f.Since)) && (f.Until.IsZero() || earliest.Before(f.Until))
}

func (f Filter) matches(e *Entry) bool {
	return f.overlaps(e.Time, e.Time) && (f.Status == "" || f.Status == e.Status) && (!f.Traced || e.TraceID != "") &&
		matchesName(f.From, e.From, e.Region) && matchesName(f.Service, e.To, e.Region)
}

// matchesName takes a stored name without a region to be of the record's region.
func matchesName(want, stored, home string) bool {
	name, region, _ := strings.Cut(stored, "@")
	return want == "" || want == name || want == name+"@"+cmp.Or(region, home)
}

// position is a parsed cursor: a segment's first sequence number and an offset in it.
type position struct {
	segment uint64
	offset  int64
}

func (p position) String() string { return fmt.Sprintf("%d.%d", p.segment, p.offset) }

func parseCursor(cursor string, ifEmpty position) (position, error) {
	if cursor == "" {
		return ifEmpty, nil
	}
	before, after, _ := strings.Cut(cursor, ".")
	segment, err1 := strconv.ParseUint(before, 10, 64)
	offset, err2 := strconv.ParseUint(after, 10, 63)
	if err1 != nil || err2 != nil {
		return position{}, ErrCursor
	}
	return position{segment, int64(offset)}, nil
}

// End returns the cursor after the newest record.
func (l *Log) End() string {
	var end position
	l.withStore(func(s *store) {
		end.segment = s.last.Seq + 1
		if s.active != nil {
			end = position{s.active.first, s.active.size}
		}
	})
	return end.String()
}

// Read returns up to limit matching entries after cursor, in the order written.
// An empty cursor means the oldest record, and limit 0 means MaxPageEntries.
//
// The work per page is bounded, so a page can be empty with more to come: the
// log is exhausted when next equals cursor. Cursors outlive restarts. Lines that
// do not parse are passed over; Verify names them.
func (l *Log) Read(f Filter, cursor string, limit int) (entries []Entry, next string, err error) {
	start, err1 := parseCursor(cursor, position{})
	stop, err2 := parseCursor(f.Stop, position{segment: math.MaxUint64})
	if err := cmp.Or(err1, err2); err != nil {
		return nil, cursor, err
	}
	if limit <= 0 || limit > MaxPageEntries {
		limit = MaxPageEntries
	}
	p := page{filter: f, limit: limit, budget: pageBudget, at: start}
	if err := l.fill(&p, stop); err != nil {
		return nil, cursor, fmt.Errorf("read the audit log: %w", err)
	}
	if p.at == start {
		return nil, cursor, nil
	}
	return p.entries, p.at.String(), nil
}

// page is one Read in progress.
type page struct {
	filter        Filter
	limit, budget int
	at            position
	entries       []Entry
}

func (p *page) full() bool { return len(p.entries) >= p.limit || p.budget <= 0 }

func (p *page) visit(offset int64, line []byte) (more bool) {
	if e, err := ParseEntry(line); err == nil && p.filter.matches(&e) {
		p.entries = append(p.entries, e)
	}
	p.at.offset = offset + int64(len(line))
	p.budget -= len(line)
	return !p.full()
}

func (l *Log) fill(p *page, stop position) error {
	v := l.view(0)
	for i, seg := range v.segments {
		if p.full() || seg.first > stop.segment {
			break
		}
		from, to := int64(0), seg.size
		if seg.first == p.at.segment {
			from = p.at.offset
		}
		if seg.first == stop.segment {
			to = min(to, stop.offset)
		}
		if seg.first < p.at.segment || from >= to {
			continue
		}
		p.at = position{seg.first, to} // stands if the segment is skipped or gone
		if !p.filter.Since.IsZero() || !p.filter.Until.IsZero() {
			covered, _, err := l.lookUp(v, i)
			if err != nil {
				return err
			}
			p.budget -= indexCost
			if covered.excludes(p.filter) {
				continue
			}
		}
		if err := ignoreMissing(seg.scan(from, to, p.visit)); err != nil {
			return err
		}
	}
	return nil
}
