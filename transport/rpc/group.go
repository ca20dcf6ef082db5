package rpc

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// groupMessages is how many messages' worth of responses one answer may hold.
const groupMessages = 8

// group runs the items of a JSON-RPC array or a batch side by side.
type group struct {
	server    *server
	running   sync.WaitGroup
	ids       []jsontext.Value
	responses []*response
	bytes     atomic.Int64
	hold      budget.Hold // the items and their responses
	started   bool        // some item was admitted
}

func (s *server) newGroup(account *budget.Account) *group {
	return &group{server: s, hold: budget.Hold{Account: account}}
}

func (g *group) start(ctx context.Context, m *wire.Message, progress wire.Progress) {
	r := new(response)
	g.ids, g.responses = append(g.ids, m.ID), append(g.responses, r)
	if !g.server.admit(m, &g.hold, 0) {
		g.server.answer(ctx, m, progress, nil, r)
		return
	}
	g.started = true
	g.running.Go(func() {
		defer g.server.release()
		g.server.answer(ctx, m, progress, g.hold.Account, r)
		if size := r.size(); size > wire.CallBytes {
			if refusal := g.hold.Keep(size); refusal != nil {
				*r = response{err: refusal}
			}
		}
		limit := groupMessages * int64(g.server.Limits.MessageBytes)
		if size := int64(r.size()); g.bytes.Add(size) > limit {
			g.bytes.Add(-size)
			*r = response{err: wire.Fail(wire.TooLarge, wire.Yes,
				"the responses together are over %d bytes (%d times limits.message_bytes); send fewer calls at once", limit, groupMessages)}
		}
	})
}

// appendArray waits for the items and appends their responses, if any has one.
func (g *group) appendArray(b []byte) []byte {
	g.running.Wait()
	separator := byte('[')
	for i, r := range g.responses {
		if g.ids[i] != nil {
			b, separator = r.append(append(b, separator), g.ids[i]), ','
		}
	}
	if separator == '[' {
		return b
	}
	return append(b, ']')
}

func (s *server) checkArray(items []jsontext.Value) *wire.Error {
	if len(items) == 0 {
		return wire.Refuse(wire.InvalidPayload, "the array holds no request").WithCode(wire.CodeInvalidRequest)
	}
	return s.checkCount(len(items))
}

func (s *server) checkCount(calls int) *wire.Error {
	if calls > s.Limits.BatchCalls {
		return wire.Refuse(wire.TooLarge, "the batch is over the limit of %d calls (limits.batch_calls); split it", s.Limits.BatchCalls)
	}
	return nil
}

func (s *server) answerBatch(ctx context.Context, params jsontext.Value, progress wire.Progress, account *budget.Account) (jsontext.Value, error) {
	calls, ok := callsOf(params, s.Limits.BatchCalls)
	if !ok {
		return nil, wire.Refuse(wire.InvalidPayload, `the params of a batch must be {"calls":[…]}`)
	}
	if refusal := s.checkCount(len(calls)); refusal != nil {
		return nil, refusal
	}
	g := s.newGroup(account)
	defer g.hold.Release()
	decoder := wire.Decoder{Depth: s.Limits.JSONDepth}
	for i, params := range calls {
		m := &wire.Message{Method: wire.MethodInvoke}
		decoder.DecodeCall(params, &m.Call)
		g.start(ctx, m, itemProgress(progress, i))
	}
	g.running.Wait()

	b := append(make([]byte, 0, g.bytes.Load()), `{"results":[`...)
	for i, r := range g.responses {
		if i > 0 {
			b = append(b, ',')
		}
		if r.err != nil {
			b = r.err.Append(append(b, `{"error":`...))
		} else {
			b = r.reply.Append(append(b, `{"result":`...))
		}
		b = append(b, '}')
	}
	return append(b, "]}"...), nil
}

// callsOf reads the valid JSON of a batch's params. It stops at the first call past limit.
func callsOf(params jsontext.Value, limit int) (calls []jsontext.Value, ok bool) {
	for name, list := range wire.Members(params) {
		if ok = string(name) == "calls" && list.Kind() == '['; !ok {
			return nil, false
		}
		for call := range wire.Elements(list) {
			if calls = append(calls, call); len(calls) > limit {
				break
			}
		}
	}
	return calls, ok
}

// itemProgress passes on an item's reports as the batch's own, with the item's place in it.
func itemProgress(batch wire.Progress, index int) wire.Progress {
	if batch == nil {
		return nil
	}
	return wire.ProgressFunc(func(data jsontext.Value) {
		batch.Report(fmt.Appendf(nil, `{"index":%d,"data":%s}`, index, []byte(orNull(data))))
	})
}
