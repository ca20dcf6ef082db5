package httptool

import (
	"net/http"
	"net/url"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

const maxRedirects = 5

// redirect points the request at the answer's Location, or says why not.
func (x *exchange) redirect() *wire.Error {
	status, location := x.response.StatusCode(), string(x.response.Header.Peek("Location"))
	target, err := url.Parse(x.tool.base.origin.String() + string(x.request.RequestURI()))
	if err == nil {
		target, err = target.Parse(location)
	}
	if err != nil || location == "" {
		return x.statusError()
	}
	x.readExcerpt() // Reading a short body to its end keeps the connection.

	// The other statuses may follow a request that has had its effect.
	repeatable := status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect || x.request.IsGet() || x.request.IsHead()
	var why string
	switch {
	case !x.tool.base.sameOrigin(target):
		why = "it is another origin"
	case !repeatable:
		why = "only 307 and 308 repeat a " + string(x.request.Method())
	case x.redirects == maxRedirects:
		why = "there were too many redirects"
	default:
		x.redirects++
		x.request.SetRequestURIBytes(egress.AppendEscaped(x.scratch[:0], target.RequestURI(), inURL))
		return nil
	}
	shown := url.URL{Scheme: target.Scheme, Host: target.Host, Path: target.Path}
	return wire.Fail(wire.AgentError, wire.Yes, "the endpoint answered HTTP %d with Location %.256s, which was not followed because %s; "+
		"correct base_url or http.path", status, x.redact([]byte(shown.String())), why)
}
