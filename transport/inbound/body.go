// Package inbound holds what every HTTP way in does alike: it reads a bounded
// body, completes a call from the headers, and writes refusals and server-sent events.
package inbound

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
)

// ReadBody reads a body of up to limit bytes, which it adds to hold before it
// allocates them, and then lifts the read deadline. With an error, which is for
// [BodyRefusal], it returns the part that it read.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int, hold *budget.Hold) (body []byte, err error) {
	switch length := r.ContentLength; {
	case length > int64(limit):
		return nil, &http.MaxBytesError{Limit: int64(limit)}
	case length >= 0:
		if refusal := hold.Add(int(length)); refusal != nil {
			return nil, passOver(r, hold.Account, refusal)
		}
		body = make([]byte, length)
		var n int
		n, err = io.ReadFull(r.Body, body)
		body = body[:n]
	default:
		body, err = io.ReadAll(counted{http.MaxBytesReader(w, r.Body, int64(limit)), hold})
	}
	if err == nil {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	}
	return body, err
}

// passOver discards a refused body, since many clients read no answer until they have sent theirs.
func passOver(r *http.Request, account *budget.Account, refusal *wire.Error) error {
	account.Pace(int(r.ContentLength), r.Context().Done())
	if r.Header.Get("Expect") == "" {
		_, _ = io.Copy(io.Discard, r.Body) // The refusal stands either way.
	}
	return refusal
}

// counted adds a body of unknown length to a hold as it comes.
type counted struct {
	io.Reader
	hold *budget.Hold
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if refusal := c.hold.Add(n); refusal != nil {
		return n, refusal
	}
	return n, err
}

// BodyRefusal tells a client why [ReadBody] failed.
func BodyRefusal(err error) *wire.Error {
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return wire.MessageTooLarge(int(over.Limit))
	}
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		return refusal
	}
	return wire.Refuse(wire.InvalidPayload, "the request's body broke off: %v", err)
}
