package mcpclient

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/wire"
)

const (
	// noticeTimeout bounds the sending of a message that nothing waits for.
	noticeTimeout = 5 * time.Second
	// maxNotices is how many such messages may be on their way.
	maxNotices = 256

	metaPrefix       = "io.modelcontextprotocol/"
	metaVersion      = metaPrefix + "protocolVersion"
	metaClient       = metaPrefix + "clientInfo"
	metaCapabilities = metaPrefix + "clientCapabilities"
	metaLogLevel     = metaPrefix + "logLevel"
	metaServer       = metaPrefix + "serverInfo"
	clientInfo       = `{"name":"agent-reach","version":"1"}`
)

// link carries messages to a server in one of the three ways.
type link interface {
	// send returns the answer to a request, or nil for a message that has none.
	send(ctx context.Context, r *request) (*message, error)
}

// session is a link with what was agreed on it. Only its handshake changes it.
type session struct {
	client *Client
	link   link
	// ctx ends with the session, and its cause says why.
	ctx context.Context
	end context.CancelCauseFunc

	revision string
	// id is the server's name for a session over streamable HTTP.
	id     string
	server greeting
}

// stateless reports whether each request says for itself what a handshake once did.
func (s *session) stateless() bool { return s.revision >= statelessRevision }

// request makes a request. It changes params and meta, either of which may be nil.
func (s *session) request(method string, params, meta object, reports bool) *request {
	id := s.client.lastID.Add(1)
	if params == nil {
		params = object{}
	}
	if meta == nil {
		meta = object{}
	}
	if delete(meta, "progressToken"); reports {
		meta["progressToken"] = strconv.AppendInt(nil, id, 10)
	}
	if s.stateless() {
		meta[metaVersion] = quote(s.revision)
		setDefault(meta, metaClient, clientInfo)
		setDefault(meta, metaCapabilities, "{}")
		if reports && s.server.Capabilities.Logging != nil {
			setDefault(meta, metaLogLevel, `"debug"`)
		}
	} else {
		for _, key := range []string{metaVersion, metaClient, metaCapabilities, metaLogLevel} {
			delete(meta, key)
		}
	}
	if delete(params, "_meta"); len(meta) > 0 {
		params["_meta"] = encode(meta)
	}
	return newRequest(id, method, encode(params))
}

func setDefault(members object, name, value string) {
	if members[name] == nil {
		members[name] = jsontext.Value(value)
	}
}

// ask makes one of the client's own requests.
func (s *session) ask(ctx context.Context, method string, params object) (jsontext.Value, error) {
	return s.await(ctx, s.request(method, params, nil, false))
}

func (s *session) await(ctx context.Context, r *request) (jsontext.Value, error) {
	answer, err := s.link.send(ctx, r)
	if err == nil {
		return answer.outcome(s.client.config.Limits)
	}
	// Over stateless HTTP, closing the request has said it.
	if _, http := s.link.(*streamable); r.call != nil && ctx.Err() != nil && wire.Classify(err).Executed != wire.No && (!http || !s.stateless()) {
		s.post(newRequest(0, "notifications/cancelled", fmt.Appendf(nil, `{"requestId":%d}`, r.id)))
	}
	return nil, err
}

// ping takes any answer in JSON-RPC for a sign of life, since not every server knows ping.
func (s *session) ping(ctx context.Context) error {
	method := "ping"
	if s.stateless() {
		method = methodDiscover
	}
	_, err := s.ask(ctx, method, nil)
	if errors.Is(err, wire.AgentError) && status(err) == 0 {
		return nil
	}
	return err
}

// post sends a message in the background, unless too many are waiting already.
func (s *session) post(r *request) {
	select {
	case s.client.notices <- struct{}{}:
	default:
		return
	}
	s.client.spawn(func() {
		defer func() { <-s.client.notices }()
		ctx, cancel := context.WithTimeout(s.client.lifetime, noticeTimeout)
		defer cancel()
		_, _ = s.link.send(ctx, r) // The server's own timeout covers a message that is lost.
	})
}

// receive deals with a request or notification from the server, and reports whether it is news of a call.
func (s *session) receive(m *message) (ofCall bool) {
	switch {
	case len(m.ID) > 0 && m.Method == "ping":
		s.post(&request{body: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"result":{}}`, []byte(m.ID))})
	case len(m.ID) > 0:
		s.post(&request{body: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":`+
			`"this client is a gateway that many callers share, and takes no requests from servers"}}`, []byte(m.ID), wire.CodeMethodNotFound)})
	case strings.HasSuffix(m.Method, "/list_changed"):
		s.client.announce()
	case m.Method == "notifications/subscriptions/acknowledged":
		s.client.changed()
	default:
		return m.Method == methodProgress || m.Method == methodLog
	}
	return false
}
