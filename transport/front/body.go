package front

import (
	"bytes"
	"errors"
	"os"

	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readBody returns the request's body as UTF-8. With a refusal it returns the
// part that it read.
func (x *exchange) readBody() ([]byte, *wire.Error) {
	body, err := inbound.ReadBody(x.writer, x.request, x.config.Limits.MessageBytes, &x.visit.Hold)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return body, wire.Refuse(wire.Timeout, "the request's body did not arrive within %s", x.config.TransferTimeout)
	case err != nil:
		return body, inbound.BodyRefusal(err)
	}
	x.bodyUnread = false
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
