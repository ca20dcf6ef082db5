// Package poll carries JSON-RPC messages over plain HTTPS requests, for
// networks that block WebSocket. Messages travel in numbered batches, so each
// arrives once and in order although any request may be cut or repeated.
//
// A hub's [Host] holds its ends of the connections, and [Dial] opens a client's.
package poll

import (
	"bytes"
	"io"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// Path is where connections are opened. Each then lives at Path/ID.
	Path = "/poll"
	// ContentType is that of a batch (RFC 7464).
	ContentType = "application/json-seq"

	separator = 0x1E
	// framingBytes is the separator before a message and the line feed after it.
	framingBytes = 2
	// batchBytes keeps a batch of several messages under the 1 MB that proxies commonly allow.
	batchBytes = 512 << 10
	// spareBytes is how far a batch may exceed the limit on one message.
	spareBytes = 1 << 20
)

// pack makes a batch of as many frames as fit in limit, and at least one.
func pack(frames [][]byte, limit int) (batch []byte, count int) {
	size := 0
	for _, frame := range frames {
		if count > 0 && size+len(frame)+framingBytes > limit {
			break
		}
		size, count = size+len(frame)+framingBytes, count+1
	}
	batch = make([]byte, 0, size)
	for _, frame := range frames[:count] {
		if bytes.IndexByte(frame, separator) >= 0 {
			// It is not JSON, and must arrive as one bad message rather than as two.
			frame = bytes.ReplaceAll(frame, []byte{separator}, []byte{0})
		}
		batch = append(append(append(batch, separator), frame...), '\n')
	}
	return batch, count
}

// wellFormed reports whether batch is whole messages, or none.
func wellFormed(batch []byte) bool {
	return len(batch) == 0 || batch[0] == separator && batch[len(batch)-1] == '\n'
}

// unpack takes the first message off a well-formed batch that is not empty.
func unpack(batch []byte) (message, rest []byte) {
	message = batch[1:]
	if end := bytes.IndexByte(message, separator); end >= 0 {
		message, rest = message[:end], message[end:]
	}
	message = bytes.TrimSuffix(message, []byte("\n"))
	return message[:len(message):len(message)], rest
}

// MaxBatch is the most that [ReadBatch] keeps.
func MaxBatch(messageBytes int) int { return messageBytes + spareBytes }

// ReadBatch reads a client's batch, whose declared length is negative if there is none.
// Of a last message that is far over messageBytes it keeps enough to refuse that message alone.
func ReadBatch(body io.Reader, length int64, messageBytes int) (batch []byte, _ *wire.Error) {
	limit := MaxBatch(messageBytes)
	var err error
	if 0 <= length && length <= int64(limit) {
		batch = make([]byte, length)
		_, err = io.ReadFull(body, batch)
	} else {
		batch, err = io.ReadAll(io.LimitReader(body, int64(limit)+1))
	}
	if err == nil && len(batch) > limit {
		lastBytes := len(batch) - bytes.LastIndexByte(batch, separator)
		var rest separatorSearch
		if _, err = io.Copy(&rest, body); rest.found || lastBytes <= messageBytes+framingBytes+1 {
			return nil, wire.Refuse(wire.TooLarge, "the batch is over the limit of %d bytes; send fewer messages at a time", limit)
		}
		batch[limit] = '\n'
	}
	switch {
	case err != nil:
		// Repeating the request is the cure, which 503 asks for.
		return nil, wire.Decline("the batch broke off: %v", err)
	case !wellFormed(batch):
		return nil, wire.Refuse(wire.InvalidPayload, "the body is not %s: put the byte 0x1E before each message and a line feed after it", ContentType)
	}
	return batch, nil
}

// separatorSearch discards bytes, and notes whether a message began among them.
type separatorSearch struct{ found bool }

func (s *separatorSearch) Write(p []byte) (int, error) {
	s.found = s.found || bytes.IndexByte(p, separator) >= 0
	return len(p), nil
}
