package egress

import (
	"bufio"
	"bytes"
	"io"
	"slices"
	"strconv"
	"time"
)

// Events reads server-sent events, and keeps what is needed to ask for the rest of a stream.
type Events struct {
	// LastID is the id of the last complete event that had one.
	LastID string
	// Retry is how long the server wants to be left alone after a stream ends, or zero.
	Retry time.Duration
}

// Scan hands each event that has data to deliver, which may keep it. Data over limit is [bufio.ErrTooLong].
func (e *Events) Scan(stream io.Reader, limit int, deliver func(name string, data []byte) error) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(make([]byte, bytes.MinRead), limit+len("data: \r\n"))
	lines.Split(splitLines())
	var data []byte
	name, id := "", e.LastID
	dispatch := func() (err error) {
		if len(bytes.TrimSpace(data)) > 0 {
			err = deliver(name, data[:len(data)-1])
		}
		name, data = "", nil
		return err
	}
	for lines.Scan() {
		line := bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch value = bytes.TrimPrefix(value, []byte(" ")); {
		case len(line) == 0:
			e.LastID = id
			if err := dispatch(); err != nil {
				return err
			}
		case string(field) == "event":
			name = string(value)
		case string(field) == "id":
			id = string(value)
		case string(field) == "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				e.Retry = time.Duration(ms) * time.Millisecond
			}
		case string(field) == "data" && len(data)+len(value) > limit:
			return bufio.ErrTooLong
		case string(field) == "data":
			data = append(append(slices.Grow(data, len(value)+1), value...), '\n')
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	return dispatch()
}

// splitLines ends lines at LF, CR or CRLF, and does not wait to see what follows a CR.
func splitLines() bufio.SplitFunc {
	afterCR := false
	searched := 0 // A long line comes in many reads, and is searched only once.
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			start = 1
		}
		from := max(start, searched)
		searched = 0
		if end := from + lineLength(data[from:]); end < len(data) {
			afterCR = data[end] == '\r'
			return end + 1, data[start:end], nil
		}
		if atEOF && len(data) > start {
			return len(data), data[start:], nil
		}
		searched = len(data)
		return 0, nil, nil
	}
}

// lineLength counts the bytes before the first CR or LF, much faster than [bytes.IndexAny].
func lineLength(data []byte) (length int) {
	const blockBytes = 512 // bounds the search for one kind of ending where lines have the other
	for block := range slices.Chunk(data, blockBytes) {
		line, _, _ := bytes.Cut(block, []byte("\n"))
		line, _, _ = bytes.Cut(line, []byte("\r"))
		if length += len(line); len(line) < len(block) {
			break
		}
	}
	return length
}
