// Package nats delivers calls to providers that listen on a NATS subject, by
// request and reply. It sends each request once: repeating one is the router's decision.
package nats

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
)

// excerptBytes is how much of a failure's body is passed on.
const excerptBytes = 8 << 10

// Config describes one checked endpoint.
type Config struct {
	Endpoint wire.Endpoint
	// Capabilities returns an operation's definition, or nil.
	Capabilities func(operation string) *wire.Capability
	Connections  *Connections
	Dialer       egress.Dialer
	// Secrets supplies what auth and transport.ca_id name. It may be nil if they name nothing.
	Secrets egress.Secrets
	Limits  wire.Limits
}

// Queue is the [wire.Handler] of one subject.
type Queue struct {
	config     Config
	subject    string
	secure     bool
	registered *server

	mu      sync.Mutex
	servers []*server // replaced, never changed
	kept    *connection
	closed  bool
}

// New checks the endpoint's settings. The first call or check connects.
func New(config Config) (*Queue, error) {
	transport, auth := config.Endpoint.Transport, cmp.Or(config.Endpoint.Auth, new(wire.Auth))
	base, err := url.Parse(transport.BaseURL)
	if err != nil {
		return nil, errors.New("transport.base_url must be nats://HOST[:PORT]/SUBJECT")
	}
	config.Limits = cmp.Or(config.Limits, wire.DefaultLimits())
	q := &Queue{
		config: config, subject: strings.TrimPrefix(base.Path, "/"),
		secure: base.Scheme == wire.SchemeNATSOverTLS || transport.CAID != "" || auth.CertID != "",
	}
	if err := wire.CheckSubject(q.subject); err != nil {
		return nil, err
	}
	if q.registered, err = q.newServer(transport.BaseURL); err != nil {
		return nil, err
	}
	q.servers = []*server{q.registered}
	return q, nil
}

// Handle makes one attempt at call.
func (q *Queue) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	clock := wire.StartClock(call)
	attempt, cancel := ctx, func() {}
	if clock.Limited() {
		attempt, cancel = context.WithDeadline(ctx, time.Now().Add(clock.Left()))
	}
	defer cancel()
	reply, e := q.attempt(attempt, call)
	if e == nil {
		return reply, nil
	}
	if e.Reason == wire.Timeout && ctx.Err() == nil && clock.Limited() {
		e.Message = clock.Expired().Message
	}
	return wire.Reply{}, e
}

func (q *Queue) attempt(ctx context.Context, call *wire.Call) (wire.Reply, *wire.Error) {
	client, c, err := q.connect(ctx)
	if err != nil {
		return wire.Reply{}, wire.Classify(err)
	}
	defer c.release()
	request := natsgo.NewMsg(q.subject)
	request.Data = q.config.Endpoint.AppendEnvelope(nil, call, q.config.Capabilities(call.Operation))
	egress.CallHeaders(call, nil, func(name string, value []byte) {
		request.Header.Set(name, string(value))
		// NATS tells names apart by case, and tracing libraries differ in which they look for.
		if strings.HasPrefix(name, "Trace") {
			request.Header.Set(strings.ToLower(name), string(value))
		}
	})
	answer, e := q.ask(ctx, client, c.redactor, request)
	if e != nil {
		return wire.Reply{}, e
	}
	if len(answer.Data) > q.config.Limits.MessageBytes {
		return wire.Reply{}, egress.AnswerTooLarge(q.config.Limits)
	}
	// As with HTTP's label, an answer that starts like JSON and is not must not pass for text.
	response, e := egress.AnswerJSON(answer.Data, []byte("application/json"), c.redactor, q.config.Limits)
	return wire.Reply{Response: response}, e
}

// ask sends one request, and returns its answer unless that reports an error.
func (q *Queue) ask(ctx context.Context, client *natsgo.Conn, redactor *egress.Redactor, request *natsgo.Msg) (*natsgo.Msg, *wire.Error) {
	if err := ctx.Err(); err != nil {
		return nil, egress.NotConnected(ctx, "", err)
	}
	answer, err := client.RequestMsgWithContext(ctx, request)
	switch {
	case errors.Is(err, natsgo.ErrNoResponders):
		return nil, wire.Refuse(wire.AllAgentsFailed, "nothing listens on the endpoint's NATS subject; start a subscriber")
	case errors.Is(err, natsgo.ErrHeadersNotSupported):
		return nil, wire.Refuse(wire.AllAgentsFailed, "the NATS server takes no headers; use release 2.2 or later")
	case errors.Is(err, natsgo.ErrMaxPayload):
		return nil, wire.Refuse(wire.TooLarge, "the call is over the NATS server's limit of %d bytes (max_payload); send less, or raise it", client.MaxPayload())
	case err != nil:
		return nil, broken(ctx, client, err)
	}
	description, code := answer.Header.Get(micro.ErrorHeader), answer.Header.Get(micro.ErrorCodeHeader)
	if description == "" && code == "" {
		return answer, nil
	}
	status, err := strconv.Atoi(code)
	if err != nil || status < http.StatusBadRequest || status > 599 {
		status = http.StatusBadRequest // A code of the service's own says nothing of its health.
	}
	excerpt := answer.Data
	if len(excerpt) == 0 {
		excerpt = []byte(description)
	}
	excerpt = redactor.Failure(excerpt[:min(len(excerpt), excerptBytes)])
	return nil, egress.StatusError("with the error", status, answer.Header.Get("Retry-After"), excerpt, q.config.Limits)
}

// broken classifies a failure while the request may be running.
func broken(ctx context.Context, client *natsgo.Conn, err error) *wire.Error {
	if ctx.Err() != nil {
		return wire.Classify(ctx.Err())
	}
	closeIfStalled(client, nil, err)
	return wire.Fail(wire.AllAgentsFailed, wire.Unknown, "the connection to the NATS server broke before the answer came: %v", egress.WithoutAddresses(err))
}

// Check sends an empty request to the subject in heartbeat.path. With none it
// makes a round trip to the server, which cannot tell whether anything listens.
func (q *Queue) Check(ctx context.Context) error {
	return egress.Check(ctx, q.config.Endpoint.Heartbeat, func(ctx context.Context, path string) error {
		client, c, err := q.connect(ctx)
		if err != nil {
			return err
		}
		defer c.release()
		q.refresh(c, client)
		end := egress.Leg(ctx, wire.LegHealth)
		if path == "" {
			if err = client.FlushWithContext(ctx); err != nil {
				err = broken(ctx, client, err)
			}
		} else if _, e := q.ask(ctx, client, c.redactor, &natsgo.Msg{Subject: strings.TrimPrefix(path, "/")}); e != nil {
			err = e
		}
		end(err)
		return err
	})
}

// Close lets go of the connection. Running calls finish, and later ones are declined.
func (q *Queue) Close() {
	q.mu.Lock()
	kept := q.kept
	q.kept, q.closed = nil, true
	q.mu.Unlock()
	if kept != nil {
		kept.release()
	}
}
