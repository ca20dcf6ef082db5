package httptool

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// readEvents reports the events named progress, and returns the last other one.
func (x *exchange) readEvents(ctx context.Context, body io.Reader) (jsontext.Value, *wire.Error) {
	var last []byte
	err := scanEvents(body, x.tool.config.Limits.MessageBytes, func(name string, data []byte) error {
		if name != "progress" {
			last = data
			return nil
		}
		value, e := x.toJSON(data, nil)
		if e != nil {
			return e
		}
		if x.progress != nil {
			x.progress.Report(value)
		}
		x.clock.Restart()
		_ = x.conn.SetDeadline(x.deadline()) // A closed connection fails the next read too.
		return nil
	})
	switch {
	case err != nil:
		return nil, x.unreadable(ctx, err)
	case last == nil && x.response.Header.ContentLength() < -1:
		// Such a body ends by closing the connection, just as a crash does.
		return nil, x.broken(ctx, io.ErrUnexpectedEOF)
	default:
		return x.toJSON(last, nil)
	}
}

// scanEvents hands each server-sent event that has data to deliver, which may
// keep it. Data over limit is [bufio.ErrTooLong].
func scanEvents(stream io.Reader, limit int, deliver func(name string, data []byte) error) error {
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, limit+len("data: \r\n"))
	lines.Split(splitLines())
	var name string
	var data []byte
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
			if err := dispatch(); err != nil {
				return err
			}
		case string(field) == "event":
			name = string(value)
		case string(field) == "data" && len(data)+len(value) > limit:
			return bufio.ErrTooLong
		case string(field) == "data":
			data = append(append(data, value...), '\n')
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
	return func(data []byte, atEOF bool) (int, []byte, error) {
		start := 0
		if afterCR && bytes.HasPrefix(data, []byte("\n")) {
			start = 1
		}
		if i := bytes.IndexAny(data[start:], "\r\n"); i >= 0 {
			afterCR = data[start+i] == '\r'
			return start + i + 1, data[start : start+i], nil
		}
		if atEOF && len(data) > start {
			return len(data), data[start:], nil
		}
		return 0, nil, nil
	}
}
