package reach

import (
	"reflect"
	"testing"
)

func TestAResumedWatchReportsOnlyWhatItMissed(t *testing.T) {
	entry := func(service, digest string) CatalogEntry {
		return CatalogEntry{ServiceEntry: ServiceEntry{Service: service}, Digest: digest}
	}
	w := &watcher{entries: map[CatalogKey]CatalogEntry{}, unreachable: map[string]bool{}}
	expect := func(event, want CatalogEvent) {
		t.Helper()
		if got := w.news(event); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	w.resume()
	first := CatalogEvent{Added: []CatalogEntry{entry("same", "1"), entry("changed", "1"), entry("gone", "1")}, Unreachable: []string{"ap", "eu"}, Synced: true}
	expect(first, first)

	w.resume()
	expect(CatalogEvent{Added: []CatalogEntry{entry("same", "1"), entry("changed", "2"), entry("new", "1")}, Unreachable: []string{"ap"}},
		CatalogEvent{Added: []CatalogEntry{entry("new", "1")}, Changed: []CatalogEntry{entry("changed", "2")}})
	expect(CatalogEvent{Synced: true}, CatalogEvent{Removed: []CatalogKey{{Service: "gone"}}, Reachable: []string{"eu"}})
}
