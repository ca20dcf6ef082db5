package egress

import (
	"bytes"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// quotedRunes is how much of a failure's body its message quotes.
	quotedRunes  = 256
	longestRetry = 24 * time.Hour
)

// AnswerJSON passes JSON through whatever its label, since many servers label it as
// text. Other text becomes a string, unless it is a damaged JSON document.
func AnswerJSON(content, contentType []byte, redactor *Redactor, limits wire.Limits) (jsontext.Value, *wire.Error) {
	content, redacted := redactor.Answer(bytes.TrimPrefix(content, []byte("\uFEFF")))
	value := jsontext.Value(bytes.Trim(content, " \t\r\n"))
	if len(value) == 0 {
		return jsontext.Value("null"), nil
	}
	fault := wire.CheckJSON(value, limits.JSONDepth)
	switch {
	case fault == nil:
		return value, nil
	case fault.Reason == wire.TooLarge:
		return nil, wire.Fail(wire.TooLarge, wire.Yes, "in the endpoint's answer, %s", fault.Message)
	case bytes.Contains(bytes.ToLower(contentType), []byte("json")) && bytes.ContainsAny(value[:1], `{["`):
		if redacted {
			return nil, wire.Fail(wire.InvalidResponse, wire.Yes, "the endpoint's answer quotes its credential, and is not JSON without it; have it leave that out")
		}
		e := wire.Fail(wire.InvalidResponse, wire.Yes, "in the endpoint's answer, %s", fault.Message)
		e.Pointer = fault.Pointer
		return nil, e
	}
	text, err := jsontext.AppendQuote(nil, content)
	if err != nil {
		return nil, wire.Fail(wire.InvalidResponse, wire.Yes, "the endpoint's answer (Content-Type %.64q) is neither JSON nor UTF-8 text", redactor.Failure(contentType))
	}
	if len(text) > limits.MessageBytes {
		return nil, AnswerTooLarge(limits)
	}
	return text, nil
}

// AnswerTooLarge is the error of an answer over the limit.
func AnswerTooLarge(limits wire.Limits) *wire.Error {
	return wire.Fail(wire.TooLarge, wire.Yes, "the endpoint's answer is over the limit of %d bytes (limits.message_bytes); "+
		"ask for less, or have it return a reference to the data", limits.MessageBytes)
}

// StatusError classifies an answer that is not a success by its HTTP status, or
// by a code that means the same. The excerpt of its body is already redacted.
func StatusError(kind string, status int, retryAfter string, excerpt []byte, limits wire.Limits) *wire.Error {
	e := wire.Fail(wire.AgentError, wire.Yes, "the endpoint answered %s %d", kind, status)
	e.Status = status
	switch {
	case status == http.StatusTooManyRequests:
		e.Reason, e.Executed, e.RetryAfterMS = wire.RateLimited, wire.No, retryDelay(retryAfter).Milliseconds()
	case status == http.StatusServiceUnavailable && retryAfter != "":
		e.Reason, e.Executed, e.RetryAfterMS = wire.Overloaded, wire.No, retryDelay(retryAfter).Milliseconds()
	case status >= 500:
		e.Reason, e.Executed = wire.AllAgentsFailed, wire.Unknown
	}
	if excerpt = bytes.TrimSpace(excerpt); len(excerpt) > 0 {
		e.Message += fmt.Sprintf(": %.*s", quotedRunes, strings.Join(strings.Fields(strings.ToValidUTF8(string(excerpt), "\uFFFD")), " "))
		if wire.CheckJSON(excerpt, limits.JSONDepth) == nil {
			e.Agent = excerpt
		}
	}
	return e
}

// retryDelay reads Retry-After, as seconds or a date. It is zero if it is neither.
func retryDelay(header string) time.Duration {
	if seconds, err := strconv.ParseFloat(header, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, longestRetry.Seconds()) * float64(time.Second))
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(time.Until(date), 0), longestRetry)
	}
	return 0
}
