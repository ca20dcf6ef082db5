package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/transport/poll"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/agent-reach/reach/transport/ws"
)

// framing is one way to hold a connection.
type framing struct {
	name string
	dial func(context.Context) (rpc.Framer, error)
	next string
}

// framings only warns while one of the two works, since clients then use that one.
func (v *visit) framings(ctx context.Context) Report {
	report := Report(fanout.Map([]framing{
		{"websocket", v.dialWebSocket, "have proxies pass WebSocket upgrades on /ws"},
		{"long polling", v.dialPoll, "have proxies pass requests to " + poll.Path + " without caching them"},
	}, func(f framing) Check {
		started := time.Now()
		if err := v.converse(ctx, f); err != nil {
			return Check{Fail, f.name, v.address, v.cause(err), f.next}
		}
		return Check{Grade: OK, Name: f.name, Subject: v.address, Detail: fmt.Sprintf("connected and answered in %s", since(started))}
	}))
	for i, check := range report {
		if other := report[1-i]; check.Grade == Fail && other.Grade == OK {
			report[i].Grade, report[i].Detail = Warn, check.Detail+", so clients rely on "+other.Name
		}
	}
	return report
}

// converse asks for an answer too, since some proxies let a connection open and then carry nothing.
func (v *visit) converse(ctx context.Context, f framing) error {
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	framer, err := f.dial(ctx)
	if err != nil {
		return err
	}
	conn := rpc.New(framer, rpc.Service{})
	var running sync.WaitGroup
	running.Go(func() { _ = conn.Run() }) // The request fails with the same cause.
	defer running.Wait()
	defer conn.Close()
	if err := conn.Request(ctx, wire.MethodHello, nil, nil); err != nil {
		return cmp.Or(ctx.Err(), err)
	}
	return nil
}

func (v *visit) dialWebSocket(ctx context.Context) (rpc.Framer, error) {
	conn, err := ws.Dial(ctx, v.url("wss", "/ws"), v.creds.TLSFor(v.address), v.authorization(), ws.Options{MessageBytes: answerBytes})
	if refused, ok := errors.AsType[*ws.Refused](err); ok {
		return nil, refusedWith(refused.Status)
	}
	return conn, err
}

func (v *visit) dialPoll(ctx context.Context) (rpc.Framer, error) {
	conn, err := poll.Dial(ctx, v.url("https", poll.Path), poll.Options{
		TLS: v.creds.TLSFor(v.address), Proxy: http.ProxyFromEnvironment, Header: v.authorization, MessageBytes: answerBytes,
	})
	if refused, ok := errors.AsType[*poll.Refused](err); ok {
		return nil, refusedWith(refused.Status)
	}
	return conn, err
}

func refusedWith(status int) error { return fmt.Errorf("refused with HTTP status %d", status) }
