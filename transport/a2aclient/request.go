package a2aclient

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/agent-reach/reach/transport/a2a"
	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/outbound"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	jsonType   = "application/json"
	streamType = "text/event-stream"
)

var errExpired = errors.New("the call's time is up")

// request sends one JSON-RPC request, and hands take its result, or each of a stream's.
func (x *exchange) request(ctx context.Context, method a2a.Method, params a2a.Params, take func(result jsontext.Value) error) error {
	site, err := x.siteOf(x.to.url)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	progressed := func() {}
	if x.clock.Limited() {
		timer := time.AfterFunc(x.clock.Left(), func() { stop(errExpired) })
		defer timer.Stop()
		progressed = func() {
			x.clock.Restart()
			timer.Reset(x.clock.Left())
		}
	}
	header, body := x.encode(method, params)
	post := outbound.Visit{Method: http.MethodPost, URL: x.to.url, Header: header, Body: body, Pooled: true}
	err = visit(ctx, site, post, func(response *outbound.Answer) error {
		if !response.IsEvents() {
			body, err := response.ReadAll(ctx)
			if err != nil {
				return err
			}
			return x.unwrap(body, response, take)
		}
		var taken error
		err := new(egress.Events).Scan(response, x.config.Limits.MessageBytes, func(_ string, data []byte) error {
			taken = x.unwrap(data, response, take)
			progressed()
			return taken
		})
		switch {
		case err == nil || taken != nil:
			return taken
		case errors.Is(err, bufio.ErrTooLong):
			return egress.AnswerTooLarge(x.config.Limits)
		default:
			return peer.Broken(ctx, err)
		}
	})
	if errors.Is(err, wire.Cancelled) && errors.Is(context.Cause(ctx), errExpired) {
		expired := x.clock.Expired()
		expired.Executed = wire.Classify(err).Executed
		return expired
	}
	return err
}

func (x *exchange) encode(method a2a.Method, params a2a.Params) (http.Header, []byte) {
	name, version := method.Name, a2a.Version
	if params.Tenant = x.to.tenant; x.to.legacy {
		name, version = method.Legacy, a2a.LegacyVersion
		params.Downgrade()
	}
	header := http.Header{"Content-Type": {jsonType}, "Accept": {jsonType}}
	if header.Set(a2a.HeaderVersion, version); method.Streams {
		header.Set("Accept", streamType)
	}
	if x.meta.Extensions != "" {
		extensions := string(egress.AppendEscaped(nil, x.meta.Extensions, egress.InHeader))
		if header.Set(a2a.HeaderExtensions, extensions); x.to.legacy {
			header.Set("X-"+a2a.HeaderExtensions, extensions)
		}
	}
	egress.CallHeaders(x.call, nil, func(name string, value []byte) { header.Set(name, string(value)) })
	return header, wire.AppendRequest(nil, 1, name, a2a.Encode(params))
}

// unwrap hands take the result of a JSON-RPC response.
func (x *exchange) unwrap(body []byte, from *outbound.Answer, take func(jsontext.Value) error) error {
	body = from.Redact(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if fault := wire.CheckJSON(body, x.config.Limits.JSONDepth); fault != nil {
		return unreadable(errors.New(fault.Message))
	}
	var response a2a.Response
	if err := json.Unmarshal(body, &response); err != nil {
		return unreadable(err)
	}
	if response.Error == nil {
		return take(response.Result)
	}
	// The agent's codes mean nothing to a hub, though -32001 and -32002 look like its own.
	failure := wire.Fail(wire.AgentError, wire.Yes, "%s", from.RedactFailure([]byte(response.Error.Message)))
	if own := jsontext.Value(from.RedactFailure(a2a.Encode(response.Error))); own.IsValid() {
		failure.Agent = own
	}
	return failure
}
