package front

import (
	"context"
	"net/http"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/wire"
)

// Member is a [Session] whose identity has a share of the server's room.
type Member interface {
	// Enter is [budget.Enter] for the session's identity.
	Enter(r *http.Request) (*budget.Account, *wire.Error)
}

// admit opens a session. Its account is nil unless it is a [Member].
func admit(gate Gate, r *http.Request) (Session, *budget.Account, *wire.Error) {
	session, err := gate.Admit(r)
	if err != nil {
		return nil, nil, wire.Classify(err)
	}
	member, ok := session.(Member)
	if !ok {
		return session, nil, nil
	}
	account, refusal := member.Enter(r)
	if refusal != nil {
		session.Close()
		return nil, nil, refusal
	}
	return session, account, nil
}

// Visit is the session of one HTTP request, on any way in. It counts the
// request's calls while they run, and their responses until it is closed.
type Visit struct {
	// Hold is for the request's body and its answer too.
	Hold    budget.Hold
	session Session
}

// Open authenticates a request. Unless it fails, Close must follow the answer.
func (v *Visit) Open(gate Gate, r *http.Request) (refusal *wire.Error) {
	v.session, v.Hold.Account, refusal = admit(gate, r)
	return refusal
}

// Handle gives a call to the session, as a refused one if there is no room for it.
func (v *Visit) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	account := v.Hold.Account
	account.Yield(len(call.Payload))
	if call.Refusal == nil {
		if call.Refusal = account.Take(wire.CallBytes); call.Refusal == nil {
			defer account.Release(wire.CallBytes)
		}
	}
	if call.Refusal != nil && call.Refusal.Reason == wire.Overloaded {
		account.Pace(0, ctx.Done())
	}
	call.Room = account.Room()
	reply, err := v.session.Handle(ctx, call)
	if len(reply.Response) > wire.CallBytes {
		if refusal := v.Hold.Keep(len(reply.Response)); refusal != nil {
			refusal.TraceID, refusal.RequestID = reply.TraceID, reply.RequestID
			return wire.Reply{}, refusal
		}
	}
	return reply, err
}

// Serve gives any other request to the session, if there is room for it.
func (v *Visit) Serve(ctx context.Context, request *wire.Request) (any, error) {
	account := v.Hold.Account
	if refusal := account.Take(wire.CallBytes); refusal != nil {
		account.Pace(0, ctx.Done())
		return nil, refusal
	}
	defer account.Release(wire.CallBytes)
	return v.session.Serve(ctx, request)
}

// Close ends the session and releases what the request held.
func (v *Visit) Close() {
	v.session.Close()
	v.Hold.Release()
	v.session = nil
}
