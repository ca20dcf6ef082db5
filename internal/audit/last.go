package audit

import (
	"fmt"
	"slices"
)

const (
	// MaxLastEntries is the most entries that [Log.Last] returns.
	MaxLastEntries = 1000
	// lastBudget is how far back Last searches, in steps of lastStep.
	lastBudget = 64 << 20
	lastStep   = 256 << 10
)

// Last returns up to n of the newest matching entries, in the order written,
// and the cursor after them. It searches the newest 64 MiB of the log.
func (l *Log) Last(f Filter, n int) (entries []Entry, next string, err error) {
	segments := l.view(0).segments
	if len(segments) == 0 {
		return nil, position{}.String(), nil
	}
	n, budget := min(max(n, 0), MaxLastEntries), lastBudget
	for _, seg := range slices.Backward(segments) {
		for from, to := seg.size, seg.size; from > 0 && len(entries) < n && budget > 0; budget -= lastStep {
			var found []Entry
			from = max(from-lastStep, 0)
			err := seg.scan(from, to, func(offset int64, line []byte) bool {
				if offset == from && from > 0 {
					to = offset + int64(len(line)) // the next step reads this line from its start
				} else if e, err := ParseEntry(line); err == nil && f.matches(&e) {
					found = append(found, e)
				}
				return true
			})
			if ignoreMissing(err) != nil {
				return nil, "", fmt.Errorf("read the audit log: %w", err)
			}
			entries = append(found, entries...)
		}
	}
	newest := segments[len(segments)-1]
	return entries[max(len(entries)-n, 0):], position{newest.first, newest.size}.String(), nil
}
