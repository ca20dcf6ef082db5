package inbound

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/agent-reach/reach/transport/wire"
)

// MaxContextBytes is the limit of a call's context.
const MaxContextBytes = 8 * wire.MaxIDBytes

// Inherit fills the context, request id and trace context that a call lacks from
// a request's headers. A Reach- header over its limit becomes the call's refusal.
func Inherit(call *wire.Call, header http.Header) {
	inherit(call, &call.Context, "Reach-Context", header.Get("Reach-Context"), MaxContextBytes)
	inherit(call, &call.RequestID, "Reach-Request-Id", unescape(header.Get("Reach-Request-Id")), wire.MaxIDBytes)
	InheritTrace(call, header)
}

// InheritTrace gives a call that has no traceparent the W3C trace context in a request's headers.
func InheritTrace(call *wire.Call, header http.Header) {
	if parents := header["Traceparent"]; len(parents) == 1 && call.Traceparent == "" {
		SetTrace(call, parents[0], strings.Join(header["Tracestate"], ","))
	}
}

// SetTrace sets a call's trace context. What is too long is left out, and never fails the call.
func SetTrace(call *wire.Call, traceparent, tracestate string) {
	if len(traceparent) > wire.MaxIDBytes || !utf8.ValidString(traceparent) {
		return
	}
	if call.Traceparent = traceparent; len(tracestate) <= wire.MaxTracestateBytes && utf8.ValidString(tracestate) {
		call.Tracestate = tracestate
	}
}

func inherit(call *wire.Call, field *string, header, value string, limit int) {
	switch {
	case value == "" || *field != "":
	case len(value) <= limit:
		*field = strings.ToValidUTF8(value, "\uFFFD")
	case call.Refusal == nil:
		call.Refusal = wire.Refuse(wire.InvalidPayload, "the header %s is over the limit of %d bytes", header, limit)
	}
}

// Explain sets the headers that go with the HTTP status of e.
func Explain(header http.Header, e *wire.Error) {
	if e.RetryAfterMS > 0 {
		header.Set("Retry-After", strconv.FormatInt((e.RetryAfterMS+999)/1000, 10))
	}
	if e.Reason == wire.Unauthenticated {
		header.Set("WWW-Authenticate", "Bearer")
	}
	if e.Declined {
		header.Set("Connection", "close") // The client is to go elsewhere.
	}
}

// unescape undoes the percent-encoding with which an id reached an HTTP
// provider. An id that a client made up, such as "50%", stays as it is.
func unescape(id string) string {
	if plain, err := url.PathUnescape(id); err == nil {
		return plain
	}
	return id
}
