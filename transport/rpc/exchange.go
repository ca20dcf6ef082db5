package rpc

import (
	"context"

	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// Exchange answers one message or array that came without a connection, as
// in an HTTP request. It appends the answer to b; notifications have none.
//
// Progress notifications go to notify, which may be nil and is called from
// several goroutines at once. decoder is the caller's, to be reused.
func Exchange(ctx context.Context, service Service, decoder *wire.Decoder, frame, b []byte, notify func(message []byte)) []byte {
	s := &server{Service: service}
	decoder.Depth = s.Limits.JSONDepth
	read := func(frame []byte) (*wire.Message, wire.Progress) {
		m := new(wire.Message)
		decoder.Decode(frame, m)
		if notify == nil || m.ID == nil {
			return m, nil
		}
		return m, wire.ProgressFunc(func(data jsontext.Value) { notify(wire.AppendNotice(nil, m.ID, orNull(data))) })
	}

	frames, isArray := wire.Split(frame, s.Limits.BatchCalls)
	if !isArray {
		var r response
		m, progress := read(frame)
		if s.answer(ctx, m, progress, nil, &r); m.ID == nil {
			return b
		}
		return r.append(b, m.ID)
	}
	if refusal := s.checkArray(frames); refusal != nil {
		return wire.AppendError(b, null, refusal)
	}
	g := s.newGroup(nil)
	for _, frame := range frames {
		m, progress := read(frame)
		g.start(ctx, m, progress)
	}
	return g.appendArray(b)
}
