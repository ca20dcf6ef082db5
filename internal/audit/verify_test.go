package audit

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func editLines(t *testing.T, s segment, edit func([][]byte) [][]byte) {
	t.Helper()
	editFile(t, s.path, func(b []byte) []byte { return bytes.Join(edit(slices.Collect(bytes.Lines(b))), nil) })
}

func wantFault(t *testing.T, dir string, want Fault) {
	t.Helper()
	report, err := Verify(dir)
	must(t, err)
	if len(report.Faults) != 1 {
		t.Fatalf("got %v, want one fault", report.Faults)
	}
	got := report.Faults[0]
	if got.File != want.File || got.Line != want.Line || got.Kind != want.Kind {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestVerifyNamesTheLine(t *testing.T) {
	type lines = [][]byte
	for name, c := range map[string]struct {
		edit func(lines) lines
		line int
		kind FaultKind
	}{
		"edited": {func(l lines) lines {
			l[2] = bytes.Replace(l[2], []byte("checkout"), []byte("somebody"), 1)
			return l
		}, 3, FaultEdited},
		"overwritten":   {func(l lines) lines { l[2] = []byte("{}\n"); return l }, 3, FaultEdited},
		"removed":       {func(l lines) lines { return slices.Delete(l, 1, 3) }, 2, FaultRemoved},
		"first removed": {func(l lines) lines { return l[1:] }, 1, FaultRemoved},
		"repeated":      {func(l lines) lines { return slices.Insert(l, 3, l[0]) }, 4, FaultInserted},
		"inserted":      {func(l lines) lines { return slices.Insert(l, 3, []byte("{}\n")) }, 4, FaultInserted},
		"swapped":       {func(l lines) lines { l[1], l[2] = l[2], l[1]; return l }, 2, FaultReordered},
	} {
		t.Run(name, func(t *testing.T) {
			dir, segments := writeRuns(t, 3, 5)
			editLines(t, segments[1], c.edit)
			wantFault(t, dir, Fault{File: segmentName(6), Line: c.line, Kind: c.kind})
		})
	}
}

func TestVerifyFindsARemovedSegment(t *testing.T) {
	for i, want := range []Fault{
		{File: segmentName(6), Kind: FaultSegmentRemoved},
		{File: segmentName(11), Kind: FaultSegmentRemoved},
		{File: segmentName(6), Line: 6, Kind: FaultTruncated},
	} {
		dir, segments := writeRuns(t, 3, 5)
		must(t, segments[i].remove())
		wantFault(t, dir, want)
	}
}

func TestRestartDoesNotHideATruncatedTail(t *testing.T) {
	dir, segments := writeRuns(t, 1, 5)
	editLines(t, segments[0], func(l [][]byte) [][]byte { return l[:3] })
	wantFault(t, dir, Fault{File: segmentName(1), Line: 4, Kind: FaultTruncated})

	l := open(t, Config{Dir: dir})
	l.Write(call("t"))
	must(t, l.Close())
	wantFault(t, dir, Fault{File: segmentName(6), Kind: FaultSegmentRemoved})
}

func TestVerifyFindsARewrittenChain(t *testing.T) {
	dir, segments := writeRuns(t, 1, 1)
	forged, _ := newChainer().appendLine(nil, trimNewline(appendRecord(nil, call("forged"), nil)), link{})
	must(t, os.WriteFile(segments[0].path, forged, fileMode))
	wantFault(t, dir, Fault{File: segmentName(1), Line: 1, Kind: FaultEdited})
}

func TestLostHeadIsReportedThenRecorded(t *testing.T) {
	dir, _ := writeRuns(t, 1, 2)
	must(t, os.Remove(filepath.Join(dir, headName)))
	wantFault(t, dir, Fault{File: headName, Kind: FaultHead})
	if got := readAll(t, open(t, Config{Dir: dir}), Filter{}, "", 0); len(got) != 3 || got[2].Action != "audit.head_lost" {
		t.Errorf("got %+v", got)
	}
}

func TestVerifyRefusesAFolderWithNoLog(t *testing.T) {
	if _, err := Verify(t.TempDir()); err == nil {
		t.Error("an empty folder passed")
	}
}
