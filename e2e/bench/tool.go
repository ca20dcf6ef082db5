package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"net"

	"github.com/valyala/fasthttp"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/load"
	"github.com/agent-reach/reach/transport/wire"
)

// tool is an HTTP server that answers each request with its body. It and the
// HTTP callers are as cheap as can be, so that what stands between them is measured.
type tool struct {
	address string
	pid     int
}

func (s *stage) startTool(ctx context.Context) error {
	if s.tool != nil {
		return nil
	}
	free, err := testbed.FreeAddresses(1)
	if err != nil {
		return err
	}
	server, err := s.start(ctx, job{Role: "tool", Addresses: free})
	if err == nil {
		s.tool = &tool{free[0], server.process.PID()}
	}
	return err
}

func serveTool(j job) error {
	listener, err := net.Listen("tcp", j.address(0))
	if err != nil {
		return err
	}
	server := &fasthttp.Server{NoDefaultServerHeader: true, NoDefaultDate: true, Handler: func(c *fasthttp.RequestCtx) {
		c.SetContentType("application/json")
		c.SetBody(c.PostBody())
	}}
	go func() { _ = server.Serve(listener) }() // Calls report its end.
	return nil
}

// toolSide has a caller in some role reach the tool through a hub.
func toolSide(role string) side {
	return ourSide(func(ctx context.Context, s *stage) (d deployment, err error) {
		if err := s.startTool(ctx); err != nil {
			return d, err
		}
		if d, err = s.deployEcho(ctx, oneHub, echo); err != nil {
			return d, err
		}
		d.caller.Role, d.provider, d.helpers = role, job{}, []int{s.tool.pid}
		definition := echoDefinition(echo, echoOperation())
		definition.Transport = &wire.Transport{Type: wire.TransportHTTP, BaseURL: "http://" + s.tool.address}
		return d, s.administer(ctx, home, wire.MethodDefine, definition)
	})
}

// envelope is how a payload travels in a POST.
type envelope struct {
	path string
	// before and after surround the payload in the request, and it follows marker in the reply.
	before, after, marker string
}

func dialRPC(_ context.Context, j job, _ int) (load.Call, error) {
	before := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":{"service":%q,"operation":%q,"payload":`, wire.MethodInvoke, j.Service, operation)
	return postToHub(j, envelope{"/rpc", before, "}}", `"response":`})
}

func dialRoute(_ context.Context, j job, _ int) (load.Call, error) {
	before := fmt.Sprintf(`{"from":%q,"target_capability":"%s.%s","payload":`, callerName, j.Service, operation)
	return postToHub(j, envelope{"/route", before, "}", `"response":`})
}

func postToHub(j job, e envelope) (load.Call, error) {
	credentials, err := creds.Load(j.Creds)
	if err != nil {
		return nil, err
	}
	return post(j, e, credentials.TLS(), "Bearer "+credentials.Token()), nil
}

// post makes calls over HTTP/1.1, which takes a socket for each that is in flight.
func post(j job, e envelope, config *tls.Config, authorization string) load.Call {
	client := &fasthttp.HostClient{
		Addr: j.address(0), IsTLS: true, TLSConfig: config, NoDefaultUserAgentHeader: true,
		MaxConns: j.Shape.InFlight, MaxIdleConnDuration: 10 * testbed.Patience,
	}
	url, marker := "https://"+client.Addr+e.path, []byte(e.marker)
	return func(_ context.Context, payload []byte) error {
		request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
		defer fasthttp.ReleaseRequest(request)
		defer fasthttp.ReleaseResponse(response)
		request.SetRequestURI(url)
		request.Header.SetMethod(fasthttp.MethodPost)
		request.Header.SetContentType("application/json")
		if authorization != "" {
			request.Header.Set(fasthttp.HeaderAuthorization, authorization)
		}
		request.AppendBodyString(e.before)
		request.AppendBody(payload)
		request.AppendBodyString(e.after)
		if err := client.Do(request, response); err != nil {
			return err
		}
		if _, rest, _ := bytes.Cut(response.Body(), marker); !bytes.HasPrefix(rest, payload) {
			return fmt.Errorf("sent %.80s, but got status %d and %.300s", payload, response.StatusCode(), response.Body())
		}
		return nil
	}
}
