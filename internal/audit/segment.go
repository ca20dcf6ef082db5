package audit

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	segmentExt = ".jsonl"
	indexExt   = ".idx"
	fileMode   = 0o600
	dirMode    = 0o700
	endOfFile  = math.MaxInt64
)

// segment describes one file of records.
type segment struct {
	path    string
	first   uint64 // sequence number of its first record
	size    int64
	written time.Time // when it last grew
}

func segmentName(first uint64) string {
	return fmt.Sprintf("v%d-%020d%s", formatVersion, first, segmentExt)
}

func (s segment) indexPath() string { return strings.TrimSuffix(s.path, segmentExt) + indexExt }

// listSegments returns the segments in dir, oldest first.
func listSegments(dir string) ([]segment, error) {
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var segments []segment
	for _, file := range files {
		s := segment{path: filepath.Join(dir, file.Name())}
		var version int
		if _, err := fmt.Sscanf(file.Name(), "v%d-%d"+segmentExt, &version, &s.first); err != nil {
			continue
		}
		if version != formatVersion {
			return nil, fmt.Errorf("%s: %w", s.path, ErrFormat)
		}
		info, err := file.Info()
		if errors.Is(err, fs.ErrNotExist) || file.Name() != segmentName(s.first) {
			continue
		}
		if err != nil {
			return nil, err
		}
		s.size, s.written = info.Size(), info.ModTime()
		segments = append(segments, s)
	}
	return segments, nil
}

// scan visits the lines between two offsets until visit returns false.
// A line includes its newline, if it has one, and is valid only during the visit.
func (s segment) scan(from, to int64, visit func(offset int64, line []byte) bool) error {
	f, err := os.Open(s.path)
	if err != nil {
		return err
	}
	defer f.Close()
	r := bufio.NewReaderSize(io.NewSectionReader(f, from, to-from), 32<<10)
	for {
		line, err := r.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			start := append([]byte(nil), line...)
			line, err = r.ReadBytes('\n')
			line = append(start, line...)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		if len(line) == 0 || !visit(from, line) || err != nil {
			return nil
		}
		from += int64(len(line))
	}
}

// lastLink returns the link of the segment's last record, or zero if it has none.
func (s segment) lastLink() (last link, err error) {
	const tailSize = 256 // holds a link, unless the last line is damaged
	for _, from := range []int64{max(s.size-tailSize, 0), 0} {
		err = s.scan(from, s.size, func(_ int64, line []byte) bool {
			if l, _, ok := parseLink(line); ok {
				last = l
			}
			return true
		})
		if err != nil || last.Seq > 0 {
			break
		}
	}
	return last, err
}

// remove deletes the segment and its index.
func (s segment) remove() error {
	if err := ignoreMissing(os.Remove(s.indexPath())); err != nil {
		return err
	}
	return ignoreMissing(os.Remove(s.path))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// isTorn reports whether a line was cut short by a crash.
func isTorn(line []byte) bool {
	if line[len(line)-1] == '\n' {
		return false
	}
	_, _, whole := parseLink(line)
	return !whole
}
