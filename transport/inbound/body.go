// Package inbound holds what every HTTP way in does alike: it reads a bounded
// body, completes a call from the headers, and writes server-sent events.
package inbound

import (
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/agent-reach/reach/transport/wire"
)

// trustedLength is the longest declared length that is allocated before its bytes have come.
const trustedLength = 256 << 10

// ReadBody reads a body of up to limit bytes, and then lifts the read deadline.
// With an error, which is for [BodyRefusal], it returns the part that it read.
func ReadBody(w http.ResponseWriter, r *http.Request, limit int) (body []byte, err error) {
	switch length := r.ContentLength; {
	case length > int64(limit):
		return nil, &http.MaxBytesError{Limit: int64(limit)}
	case length >= 0 && length <= trustedLength:
		body = make([]byte, length)
		var n int
		n, err = io.ReadFull(r.Body, body)
		body = body[:n]
	default:
		body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, int64(limit)))
	}
	if err == nil {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{})
	}
	return body, err
}

// BodyRefusal tells a client why [ReadBody] failed.
func BodyRefusal(err error) *wire.Error {
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return wire.MessageTooLarge(int(over.Limit))
	}
	return wire.Refuse(wire.InvalidPayload, "the request's body broke off: %v", err)
}
