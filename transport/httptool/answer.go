package httptool

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"io"
	"strings"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// trustedLength is the longest declared length that is allocated before its bytes have come.
const trustedLength = 256 << 10

// readAnswer turns the body of a success into the response.
func (x *exchange) readAnswer(ctx context.Context) (jsontext.Value, *wire.Error) {
	body, err := x.decodedBody()
	if err != nil {
		return nil, x.unreadable(ctx, err)
	}
	const eventStream = "text/event-stream"
	contentType := x.response.Header.ContentType()
	if len(contentType) >= len(eventStream) && bytes.EqualFold(contentType[:len(eventStream)], []byte(eventStream)) {
		return x.readEvents(ctx, body)
	}
	length, limit := x.response.Header.ContentLength(), x.tool.config.Limits.MessageBytes
	if x.response.BodyStream() == nil {
		length = 0
	}
	if length > limit {
		return nil, x.tooLarge()
	}
	content, err := readUpTo(body, limit+1, length)
	switch {
	case len(content) > limit:
		return nil, x.tooLarge()
	case err != nil:
		return nil, x.unreadable(ctx, err)
	case x.binaryAnswer && len(content) > 0 && !wire.IsTextType(string(contentType)):
		return x.toBase64(content)
	default:
		return x.toJSON(content, contentType)
	}
}

func (x *exchange) toBase64(content []byte) (jsontext.Value, *wire.Error) {
	content, _ = x.proof.Redactor.Answer(content)
	text := append(base64.StdEncoding.AppendEncode([]byte{'"'}, content), '"')
	if len(text) > x.tool.config.Limits.MessageBytes {
		return nil, x.tooLarge()
	}
	return text, nil
}

// decodedBody undoes the answer's Content-Encoding.
func (x *exchange) decodedBody() (io.Reader, error) {
	switch strings.ToLower(string(x.response.Header.ContentEncoding())) {
	case "", "identity":
		return x, nil
	case "gzip", "x-gzip":
		body, err := gzip.NewReader(x)
		if errors.Is(err, io.EOF) {
			return x, nil // There is no body.
		}
		return body, err
	default:
		return nil, wire.Fail(wire.InvalidResponse, wire.Yes, "the endpoint answered in the encoding %.32q; only gzip is understood",
			x.redact(x.response.Header.ContentEncoding()))
	}
}

// readUpTo reads at most limit bytes, in one allocation if there are as many as expected.
func readUpTo(body io.Reader, limit, expected int) ([]byte, error) {
	content := make([]byte, 0, min(max(expected, 0), trustedLength, limit)+1)
	for len(content) < limit {
		if len(content) == cap(content) {
			content = append(content, make([]byte, max(len(content), bytes.MinRead))...)[:len(content)]
		}
		n, err := body.Read(content[len(content):min(cap(content), limit)])
		if content = content[:len(content)+n]; err == io.EOF {
			break
		} else if err != nil {
			return content, err
		}
	}
	return content, nil
}

func (x *exchange) toJSON(content, contentType []byte) (jsontext.Value, *wire.Error) {
	return egress.AnswerJSON(content, x.tool.base.redactor.Failure(contentType), x.proof.Redactor, x.tool.config.Limits)
}

func (x *exchange) tooLarge() *wire.Error { return egress.AnswerTooLarge(x.tool.config.Limits) }

// unreadable classifies a failure in the body of a success.
func (x *exchange) unreadable(ctx context.Context, err error) *wire.Error {
	if e, ok := errors.AsType[*wire.Error](err); ok {
		return e
	}
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return x.tooLarge()
	case errors.Is(err, gzip.ErrHeader) || errors.Is(err, gzip.ErrChecksum):
		return wire.Fail(wire.InvalidResponse, wire.Yes, "the endpoint's answer is damaged: %v", err)
	default:
		return x.broken(ctx, err)
	}
}
