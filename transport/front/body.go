package front

import (
	"bytes"
	"errors"
	"io"
	"os"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// trustedLength is the longest declared length that is allocated before its bytes have come.
const trustedLength = 256 << 10

// readBody returns the request's body as UTF-8. With a refusal it returns the
// part that it read.
func (x *exchange) readBody() ([]byte, *wire.Error) {
	var body []byte
	var err error
	limit, length := x.config.Limits.MessageBytes, x.request.ContentLength
	switch {
	case length > int64(limit):
		return nil, wire.MessageTooLarge(limit)
	case length >= 0 && length <= trustedLength:
		body = make([]byte, length)
		var n int
		n, err = io.ReadFull(x.request.Body, body)
		body = body[:n]
	default:
		body, err = io.ReadAll(io.LimitReader(x.request.Body, int64(limit)+1))
	}
	switch {
	case len(body) > limit:
		return body, wire.MessageTooLarge(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return body, wire.Refuse(wire.Timeout, "the request's body did not arrive within %s", x.config.TransferTimeout)
	case err != nil:
		return body, wire.Refuse(wire.InvalidPayload, "the request's body broke off: %v", err)
	}
	x.bodyUnread = false
	_ = x.control.SetReadDeadline(time.Time{})
	return withoutBOM(body), nil
}

func withoutBOM(body []byte) []byte {
	if bytes.HasPrefix(body, []byte("\xff\xfe")) || bytes.HasPrefix(body, []byte("\xfe\xff")) {
		if converted, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body); err == nil {
			return converted
		}
	}
	return bytes.TrimPrefix(body, []byte("\uFEFF"))
}
