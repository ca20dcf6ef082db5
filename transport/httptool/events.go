package httptool

import (
	"context"
	"io"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// readEvents reports the events named progress, and returns the last other one.
func (x *exchange) readEvents(ctx context.Context, body io.Reader) (jsontext.Value, *wire.Error) {
	var last []byte
	err := new(egress.Events).Scan(body, x.tool.config.Limits.MessageBytes, func(name string, data []byte) error {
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
