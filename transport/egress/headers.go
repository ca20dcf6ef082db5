package egress

import "github.com/agent-reach/reach/transport/wire"

// CallHeaders gives set each header that goes to a provider with call. A value
// is built in scratch, which is returned, and is valid only during set.
func CallHeaders(call *wire.Call, scratch []byte, set func(name string, value []byte)) []byte {
	header := func(name, text string, plain func(byte) bool) {
		if text != "" {
			scratch = AppendEscaped(scratch[:0], text, plain)
			set(name, scratch)
		}
	}
	header("Reach-Request-Id", call.RequestID, inID)
	header("Reach-From", call.From, inID)
	// A context is a header's text already, and means the same when it comes back in params.
	header("Reach-Context", call.Context, InHeader)
	header("Traceparent", call.Traceparent, InHeader)
	header("Tracestate", call.Tracestate, InHeader)
	return scratch
}

// AppendEscaped percent-encodes the bytes of text that are not plain.
func AppendEscaped(b []byte, text string, plain func(c byte) bool) []byte {
	const digits = "0123456789ABCDEF"
	for i := range len(text) {
		if c := text[i]; plain(c) {
			b = append(b, c)
		} else {
			b = append(b, '%', digits[c>>4], digits[c&0xf])
		}
	}
	return b
}

// InHeader keeps all that a header can carry.
func InHeader(c byte) bool { return ' ' <= c && c <= '~' }

// inID makes an encoding that can be undone, even after a server has trimmed spaces.
func inID(c byte) bool { return InHeader(c) && c != ' ' && c != '%' }
