package feed

import (
	"slices"
	"testing"
)

func TestAReaderThatFallsBehindListsEverything(t *testing.T) {
	j := newJournal()
	var cursor Cursor
	if stale, _ := j.read(&cursor); stale != nil {
		t.Fatalf("a new reader got %v", stale)
	}
	_, more := j.read(&cursor)
	j.note("us", "stock")
	<-more
	if stale, _ := j.read(&cursor); !slices.Equal(stale["us"], []string{"stock"}) {
		t.Fatalf("got %v", stale)
	}
	for range journalLength + 1 {
		j.note("us", "stock")
	}
	if stale, _ := j.read(&cursor); stale != nil {
		t.Fatal("a reader was not told that it had missed changes")
	}
}
