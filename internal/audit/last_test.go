package audit

import (
	"strconv"
	"strings"
	"testing"
)

func TestLastReadsBackAcrossStepsAndSegments(t *testing.T) {
	l := open(t, Config{MaxBytes: 8 << 20})
	_, start, err := l.Last(Filter{}, 5)
	must(t, err)
	const total = 600
	for i := range total {
		size := 3000
		if i == total/2 {
			size = 3 * lastStep
		}
		l.Write(&Record{TraceID: strconv.Itoa(i), Status: strconv.Itoa(i % 2), Sample: &Sample{}, Payload: []byte(`"` + strings.Repeat("x", size) + `"`)})
	}
	if first, _, err := l.Read(Filter{}, start, 1); err != nil || traceIDs(first) != "0" {
		t.Errorf("after the end of an empty log came %q, %v", traceIDs(first), err)
	}
	all, next, err := l.Last(Filter{}, MaxLastEntries)
	if err != nil || len(all) != total {
		t.Fatalf("%d entries, %v", len(all), err)
	}
	for i, e := range all {
		if e.TraceID != strconv.Itoa(i) {
			t.Fatalf("entry %d is %s", i, e.TraceID)
		}
	}
	if even, _, err := l.Last(Filter{Status: "0"}, 1); err != nil || traceIDs(even) != "598" {
		t.Errorf("the last match is %q, %v", traceIDs(even), err)
	}
	l.Write(call("later"))
	if later, _, err := l.Read(Filter{}, next, 0); err != nil || traceIDs(later) != "later" {
		t.Errorf("after the cursor came %q, %v", traceIDs(later), err)
	}
}
