package main

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/agent-reach/reach/internal/load"
)

// imagined has every scenario's first side do some times better than the others, but for one stray run.
func imagined(t *testing.T, s settings, better float64) (outcomes []outcome) {
	t.Helper()
	chosen, err := s.choose(scenarios())
	if err != nil {
		t.Fatal(err)
	}
	run := func(speed float64) result {
		return result{Result: load.Result{Calls: 1, CallsPerSecond: 1000 * speed, P50MS: 1 / speed, P99MS: 2 / speed}}
	}
	for _, sc := range chosen {
		o := outcome{scenario: sc, results: map[string][]result{}}
		for _, sd := range sc.sides {
			o.results[sd.name] = []result{run(1)}
		}
		o.results[sc.sides[0].name] = []result{run(better), run(0.01), run(better)}
		outcomes = append(outcomes, o)
	}
	return outcomes
}

func TestOnlyAMissedFloorFails(t *testing.T) {
	if err := verdict(io.Discard, imagined(t, settings{}, 1.5)); err != nil {
		t.Error(err)
	}
	if err := verdict(io.Discard, imagined(t, settings{onlyOurs: true}, 0.1)); err != nil {
		t.Errorf("with no peer: %v", err)
	}
	err := verdict(io.Discard, imagined(t, settings{scenarios: []string{"sdk", "single", "rpc"}}, 0.9))
	if err == nil || err.Error() != "below the floor: sdk, single" {
		t.Errorf("got %v", err)
	}
}

func TestUnknownNamesAreRefused(t *testing.T) {
	for _, s := range []settings{{scenarios: []string{"sdk", "nope"}}, {scenarios: []string{"sdk"}, sides: []string{"nginx"}}} {
		if _, err := s.choose(scenarios()); err == nil || !strings.Contains(err.Error(), "choose from") {
			t.Errorf("%+v: %v", s, err)
		}
	}
}

func TestWritingThePageReplacesOnlyItsFigures(t *testing.T) {
	read := func(path string) string {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "page.md")
	if err := os.WriteFile(path, []byte(read("../../docs/performance.md")), 0o600); err != nil {
		t.Fatal(err)
	}
	var pages []string
	for _, better := range []float64{1.5, 0.9, 1.5} {
		if err := writePage(path, imagined(t, settings{}, better)); err != nil {
			t.Fatal(err)
		}
		pages = append(pages, read(path))
	}
	if pages[0] != pages[2] || !strings.Contains(pages[0], "| 1,500/s | 1,000/s | **1.50** | 1.3 | 2 |") ||
		!strings.Contains(pages[1], "**0.90** (below the floor)") || !strings.Contains(pages[2], "## Profiling a hub") {
		t.Errorf("the page became:\n%s", pages[2])
	}
	svg := read(filepath.Join(dir, "page.svg"))
	if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil || strings.Contains(svg, "%!") || !strings.Contains(svg, "1.50×") {
		t.Errorf("%v in the chart:\n%s", err, svg)
	}
}
