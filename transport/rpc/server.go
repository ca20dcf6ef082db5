package rpc

import (
	"context"
	"sync/atomic"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json/jsontext"
)

// envelopeBytes is about what surrounds a response or a report.
const envelopeBytes = 256

// Service is what one end offers the other.
type Service struct {
	// Calls holds a handler for each call method on offer. The one for
	// [wire.MethodInvoke] serves batches too. A handler also gets the calls that
	// could not be accepted, and must answer those with their Refusal.
	Calls map[string]wire.Handler
	// Methods answers all other requests. It may be nil.
	Methods wire.Methods
	Limits  wire.Limits
	// Trusting is as for a [wire.Decoder].
	Trusting bool
	// Attachments says that both ends have agreed on them beforehand.
	Attachments bool
	// Backlog is how many bytes of answers may wait for the other end to read
	// before the connection is ended. Zero waits for ever.
	Backlog int
	// Account, if set, counts each request and its answer as bytes in flight.
	Account *budget.Account
	// AccountOf takes its place for calls, on a connection that many identities share.
	AccountOf func(*wire.Call) *budget.Account
}

// server answers requests, whichever way they came.
type server struct {
	Service
	inFlight atomic.Int64
	outbound *outbound // nil without a connection
}

// response is the outcome of one request: an error, a reply or an encoded result.
type response struct {
	err    *wire.Error
	reply  wire.Reply
	result jsontext.Value
}

func (r *response) size() int {
	if r.err != nil {
		return envelopeBytes + len(r.err.Message) + len(r.err.Agent)
	}
	return envelopeBytes + len(r.result) + len(r.reply.Response)
}

func (r *response) append(b []byte, id jsontext.Value) []byte {
	switch {
	case r.err != nil:
		return wire.AppendError(b, id, r.err)
	case r.result != nil:
		return wire.AppendResult(b, id, r.result)
	default:
		return wire.AppendReply(b, id, &r.reply)
	}
}

func (s *server) release() (running int64) { return s.inFlight.Add(-1) }

func (s *server) accountOf(m *wire.Message) *budget.Account {
	if s.AccountOf != nil && wire.IsCall(m.Method) {
		return s.AccountOf(&m.Call)
	}
	return s.Account
}

// admit takes a place for m and adds its size bytes to hold, or marks it as refused.
func (s *server) admit(m *wire.Message, hold *budget.Hold, size int) bool {
	if s.Account.Yield(size); m.Fault != nil {
		return false
	}
	if excess := int(s.inFlight.Add(1)) - s.Limits.CallsInFlight; excess > 0 && !s.mayNest(m, excess) {
		m.Fault = wire.Refuse(wire.Overloaded,
			"this connection has %d calls in flight (limits.calls_in_flight); wait for some to finish", s.Limits.CallsInFlight)
	} else {
		m.Fault = hold.Add(size + wire.CallBytes)
	}
	if m.Fault != nil {
		s.release()
	}
	return m.Fault == nil
}

// mayNest lets a provider nest one more call for each that it runs, or a
// flood of calls to it would use up the places that its other callers need.
func (s *server) mayNest(m *wire.Message, excess int) bool {
	return m.Call.Context != "" && s.outbound != nil && excess <= s.outbound.count()
}

func (s *server) answer(ctx context.Context, m *wire.Message, progress wire.Progress, account *budget.Account, r *response) {
	method := m.Method
	// A message too broken to name its method may have been a call, and is audited as one.
	if method == wire.MethodBatch || method == "" {
		method = wire.MethodInvoke
	}
	var err error
	switch handler := s.Calls[method]; {
	case handler != nil && (m.Method == method || m.Fault != nil):
		if m.Fault != nil {
			m.Call.Refusal = m.Fault
		}
		m.Call.Progress, m.Call.Room = progress, account.Room()
		r.reply, err = handler.Handle(ctx, &m.Call)
		if !wire.HasReply(method) {
			r.result, r.reply.Response = orNull(r.reply.Response), nil
		}
	case m.Fault != nil:
		err = m.Fault
	case handler != nil:
		r.result, err = s.answerBatch(ctx, m.Params, progress, account)
	case s.Methods == nil || wire.IsCall(method):
		err = wire.MethodNotFound(m.Method)
	default:
		var result any
		if result, err = s.Methods.Serve(ctx, &wire.Request{Method: method, Params: m.Params, Progress: progress}); err == nil {
			r.result, err = Encode(result)
		}
	}
	if err != nil {
		if r.err = wire.Classify(err); r.err.Declined && method == wire.MethodExecute {
			r.err.Code = wire.CodeDeclined
		}
	}
}
