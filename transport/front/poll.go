package front

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/poll"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
)

// Polling is what a [Server] needs to offer /poll.
type Polling struct {
	Host *poll.Host
	// Identify authenticates a request and names its identity and account. Unlike
	// [Gate.Admit], it goes on working while the hub drains.
	Identify func(r *http.Request) (owner string, account *budget.Account, err error)
}

// servePoll serves /poll, or /poll/ID if id is given.
func (s *Server) servePoll(x *exchange, id string) {
	header := x.writer.Header()
	header.Set("Cache-Control", "no-store")
	header.Set("X-Accel-Buffering", "no")
	if id == "" && !x.allows(http.MethodPost) {
		return
	}
	owner, account, err := s.config.Polling.Identify(x.request)
	switch {
	case err != nil:
	case id == "":
		err = s.openPoll(x, owner)
	default:
		err = x.continuePoll(poll.Request{Session: id, Owner: owner, Method: x.request.Method}, account)
	}
	if err != nil {
		x.refuseRPC(nullID, wire.Classify(err))
	}
}

func (s *Server) openPoll(x *exchange, owner string) error {
	if !s.beginSocket() {
		return errShuttingDown()
	}
	defer s.running.Done()
	session, account, refusal := admit(s.config.Gate, x.request)
	if refusal != nil {
		return refusal
	}
	// The connection outlasts its sockets, and so counts besides them.
	if refusal := account.Connect(); refusal != nil {
		session.Close()
		return refusal
	}
	conn := s.config.Polling.Host.Open(owner)
	s.run(conn, session, account, ViaPoll, x.request.RemoteAddr, conn.CloseBecause)
	x.buffer, _ = json.Marshal(map[string]string{"session": conn.ID()}) // The id is ASCII.
	x.send(http.StatusOK)
	return nil
}

func (x *exchange) continuePoll(request poll.Request, account *budget.Account) error {
	if size := x.batchBytes(); size > budget.SmallBytes {
		if !x.expect(account, size) {
			return wire.Decline("there was no room for the batch within %s (limits.identity_bytes); repeat the request", x.config.TransferTimeout)
		}
		defer account.Arrived(size)
	}
	if refusal := x.readPoll(&request); refusal != nil {
		return refusal
	}
	answer, err := x.config.Polling.Host.Serve(x.request.Context(), request)
	switch {
	case err != nil:
		return err
	case answer.Ended != "":
		x.hint(http.StatusGone, "connection_ended", answer.Ended)
	case len(answer.Batch) == 0:
		x.writer.WriteHeader(http.StatusNoContent)
	default:
		x.writer.Header().Set("Content-Type", poll.ContentType)
		x.writer.Header().Set("Content-Length", strconv.Itoa(len(answer.Batch)))
		_ = x.control.SetWriteDeadline(x.transferDeadline())
		_, _ = x.writer.Write(answer.Batch) // A client that misses it asks again.
	}
	return nil
}

// batchBytes is the most memory that the request's batch can take.
func (x *exchange) batchBytes() int {
	limit := poll.MaxBatch(x.config.Limits.MessageBytes)
	if length := x.request.ContentLength; length >= 0 && length < int64(limit) {
		return int(length)
	}
	return limit
}

// expect waits for room for the body, and then gives the client its time to send it.
func (x *exchange) expect(account *budget.Account, size int) bool {
	ctx, cancel := context.WithDeadline(x.request.Context(), x.transferDeadline())
	defer cancel()
	admitted := account.Expect(size, ctx.Done())
	_ = x.control.SetReadDeadline(x.transferDeadline())
	return admitted
}

// readPoll completes request from the query and the body.
func (x *exchange) readPoll(request *poll.Request) (refusal *wire.Error) {
	query := x.request.URL.Query()
	number := func(name string, absent uint64) uint64 {
		if !query.Has(name) {
			return absent
		}
		n, err := strconv.ParseUint(query.Get(name), 10, 64)
		if err != nil {
			refusal = wire.Refuse(wire.InvalidPayload, "%s must be a whole number, not %.32q", name, query.Get(name))
		}
		return n
	}
	switch request.Method {
	case http.MethodGet:
		request.Number, request.WaitMS = number("ack", 0), number("wait", uint64(poll.MaxWait.Milliseconds()))
	case http.MethodPost:
		if request.Number = number("seq", 0); refusal != nil {
			return refusal
		}
		if request.Batch, refusal = poll.ReadBatch(x.request.Body, x.request.ContentLength, x.config.Limits.MessageBytes); refusal == nil {
			x.bodyUnread = false
			_ = x.control.SetReadDeadline(time.Time{})
		}
	}
	return refusal
}
