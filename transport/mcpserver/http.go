package mcpserver

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
)

// ServeHTTP serves [Path], PATH/SERVICE and PATH?mode=search.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.ContentLength != 0 {
		// This also bounds the wait of net/http for a body that a refusal leaves unread.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(transferTimeout))
	}
	if origin := r.Header.Get("Origin"); origin != "" && !isOwn(origin, r.Host) {
		refuse(w, wire.Refuse(wire.PermissionDenied, "requests from web pages (a foreign Origin) are refused; call from a program"))
		return
	}
	admitted := new(front.Visit)
	if refusal := admitted.Open(s.config.Gate, r); refusal != nil {
		refuse(w, refusal)
		return
	}
	c := &client{Server: s, backend: admitted, header: r.Header, session: session(r.Header.Get(headerSession))}
	query := r.URL.Query()
	refusal := c.locate(r.URL.Path, query)
	if refusal == nil && r.Method == http.MethodPost && query.Has(streamParameter) {
		c.postToStream(w, r, admitted)
		return
	}
	defer admitted.Close()
	switch {
	case refusal != nil:
		sendJSON(w, http.StatusBadRequest, failure(null, refusal))
	case r.Method == http.MethodPost:
		c.servePost(w, r, &admitted.Hold)
	case r.Method == http.MethodGet && inbound.AcceptsEvents(r) && r.Header.Get(headerRevision) < statelessRevision:
		c.serveStream(w, r)
	case r.Method == http.MethodDelete && c.session != "":
		s.post.levels.Remove(c.session)
		w.WriteHeader(http.StatusNoContent)
	default:
		w.Header().Set("Allow", "GET, POST, DELETE")
		sendJSON(w, http.StatusMethodNotAllowed, failure(null, faultf(wire.CodeInvalidRequest, "this is an MCP server; POST a JSON-RPC message, or give this URL to an MCP client")))
	}
}

func isOwn(origin, host string) bool {
	parsed, err := url.Parse(origin)
	return err == nil && strings.EqualFold(parsed.Host, host)
}

// locate sets the view that a URL asks for, and checks the session's id.
func (c *client) locate(path string, query url.Values) *fault {
	mode := query.Get("mode")
	c.view = View{Service: strings.Trim(strings.TrimPrefix(path, Path), "/"), Search: mode == "search"}
	c.session = cmp.Or(session(query.Get(streamParameter)), c.session)
	switch {
	case mode != "" && (!c.view.Search || c.view.Service != ""):
		return faultf(wire.CodeInvalidRequest, "the only mode is search, and it covers all services: use %s?mode=search", Path)
	case max(len(c.session), len(c.view.Service)) > wire.MaxIDBytes:
		return faultf(wire.CodeInvalidRequest, "a service's name and a session's id hold up to %d bytes each", wire.MaxIDBytes)
	default:
		return nil
	}
}

func (c *client) servePost(w http.ResponseWriter, r *http.Request, hold *budget.Hold) {
	messages, isBatch, ok := c.readPost(w, r, hold)
	if !ok {
		return
	}
	events := newEventStream(w)
	if inbound.AcceptsEvents(r) {
		c.send = events.send
	}
	c.opened = func(id session) { events.setHeader(headerSession, string(id)) }
	requests, run := c.accept(r.Context(), messages, isBatch)
	if len(requests) == 0 {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	if c.send != nil {
		events.keepAlive()
	}
	answer := run()
	if refusal := hold.Cover(len(answer)); refusal != nil {
		answer = failure(requests[0].id, refusal)
	}
	if events.finish(answer) {
		return
	}
	status := http.StatusOK
	if !isBatch {
		status = requests[0].status()
	}
	sendJSON(w, status, answer)
}

// readPost returns the body's messages, or answers why it has none.
func (c *client) readPost(w http.ResponseWriter, r *http.Request, hold *budget.Hold) (messages []*message, isBatch, ok bool) {
	status := http.StatusBadRequest
	var refusal *wire.Error
	if body, err := inbound.ReadBody(w, r, c.config.Limits.MessageBytes, hold); err == nil {
		messages, isBatch, refusal = readFrame(body, c.config.Limits)
	} else if refusal = inbound.BodyRefusal(err); refusal.Reason != wire.InvalidPayload {
		status = refusal.Reason.Status()
	}
	if refusal != nil {
		sendJSON(w, status, c.unreadable(r.Context(), refusal))
	}
	return messages, isBatch, refusal == nil
}

// status is the HTTP status of the request's answer.
func (r *request) status() int {
	if r.fault == nil || !r.stateless && r.fault.Code != codeUnknownRevision {
		return http.StatusOK
	}
	switch r.fault.Code {
	case wire.CodeMethodNotFound:
		return http.StatusNotFound
	case codeInvalidParams, codeHeaderMismatch, codeMissingCapability, codeUnknownRevision:
		return http.StatusBadRequest
	default:
		return http.StatusOK
	}
}

func refuse(w http.ResponseWriter, e *wire.Error) {
	inbound.Explain(w.Header(), e)
	sendJSON(w, e.Reason.Status(), failure(null, e))
}

func sendJSON(w http.ResponseWriter, status int, body jsontext.Value) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(transferTimeout))
	w.WriteHeader(status)
	_, _ = w.Write(body) // A client that has left needs no answer.
}
