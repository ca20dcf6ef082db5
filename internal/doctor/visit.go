package doctor

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/fanout"
	"github.com/agent-reach/reach/transport/wire"
)

const answerBytes = 16 << 20

// visit tries each layer of the way to one address, up to the first that fails.
type visit struct {
	Report
	address string
	creds   *creds.Credentials // nil if they could not be read
	timeout time.Duration

	hello   *wire.Hello
	refusal *wire.Error
	checkup *wire.Checkup
}

func (v *visit) run(ctx context.Context) {
	// Where HTTPS_PROXY applies there may be no direct way, and clients need none.
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: v.address}}); proxy != nil && v.creds != nil {
		v.ok("proxy", v.address, "HTTPS_PROXY leads through %s", proxy.Host)
	} else if !v.handshake(ctx) {
		return
	}
	// A bare transport follows no redirect, so the token goes nowhere else.
	transport := &http.Transport{TLSClientConfig: v.creds.TLSFor(v.address), Proxy: http.ProxyFromEnvironment}
	defer transport.CloseIdleConnections()
	if !v.greet(ctx, transport) {
		return
	}
	for _, report := range fanout.Map([]func() Report{
		func() Report { return v.framings(ctx) },
		func() Report { return v.askCheckup(ctx, transport) },
	}, func(check func() Report) Report { return check() }) {
		v.Report = append(v.Report, report...)
	}
}

func (v *visit) handshake(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	started := time.Now()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", v.address)
	if err != nil {
		v.add(Fail, "tcp", v.address, v.cause(err), v.afterFailedDial(err))
		return false
	}
	defer conn.Close()
	v.ok("tcp", v.address, "connected in %s", since(started))
	if v.creds == nil {
		return false
	}
	secure := tls.Client(conn, v.creds.TLSFor(v.address))
	if err := secure.HandshakeContext(ctx); err != nil {
		if explained := v.creds.Explain(err); explained.Error() != err.Error() || errors.Is(err, creds.ErrUntrustedHub) {
			v.add(Fail, "tls", v.address, explained.Error(), "")
		} else {
			v.add(Fail, "tls", v.address, v.cause(err), "check that this is a hub's API port, and that a load balancer in front of it has a hub to pass to")
		}
		return false
	}
	v.ok("tls", v.address, "%s, with a trusted certificate", tls.VersionName(secure.ConnectionState().Version))
	return true
}

func (v *visit) afterFailedDial(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "check the host name"
	}
	if timedOut(err) {
		return "check that the host is up, and that firewalls let this port through"
	}
	if v.creds != nil && OfDev(v.creds.Dir()) {
		return "start `reach dev`, or pass --creds for another federation"
	}
	return "start the hub, or correct the address"
}

func (v *visit) greet(ctx context.Context, transport http.RoundTripper) bool {
	var hello wire.Hello
	asked := time.Now()
	date, err := v.post(ctx, transport, wire.MethodHello, &hello)
	refusal, fromHub := errors.AsType[*wire.Error](err)
	switch {
	case err == nil:
		v.hello = &hello
		v.ok("rpc", v.address, "hub %s of region %s answered in %s", hello.Node, hello.Region, since(asked))
		v.ownClock(v.address, wire.ReadClock(hello.Node, asked, hello.Time))
		return true
	case errors.Is(err, wire.Unauthenticated):
		v.refusal = refusal
		if !date.IsZero() { // A wrong clock is one cause of a refusal.
			reading := wire.ReadClock(v.address, asked, date)
			reading.MarginMS += time.Second.Milliseconds() // The header has whole seconds.
			v.ownClock(v.address, reading)
		}
	case fromHub:
		v.add(Fail, "rpc", v.address, refusal.Message, "")
	default:
		v.add(Fail, "rpc", v.address, v.cause(err), "check that whatever stands in front of the hub passes POST /rpc on to it")
	}
	return false
}

func (v *visit) askCheckup(ctx context.Context, transport http.RoundTripper) (r Report) {
	var checkup wire.Checkup
	if _, err := v.post(ctx, transport, wire.MethodCheckup, &checkup); err != nil {
		r.add(Warn, "checkup", v.address, "the hub gave no account of its region: "+v.cause(err), "read its log")
	} else {
		v.checkup = &checkup
	}
	return r
}

// post runs a method over POST /rpc. It returns the answer's Date even with an error.
func (v *visit) post(ctx context.Context, transport http.RoundTripper, method string, result any) (date time.Time, err error) {
	ctx, cancel := context.WithTimeout(ctx, v.timeout)
	defer cancel()
	message := wire.AppendRequest(nil, 1, method, []byte("{}"))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, v.url("https", "/rpc"), bytes.NewReader(message))
	if err != nil {
		return date, err
	}
	request.Header = v.authorization()
	request.Header.Set("Content-Type", "application/json")
	response, err := transport.RoundTrip(request)
	if err != nil {
		return date, err
	}
	defer response.Body.Close()
	date, _ = http.ParseTime(response.Header.Get("Date")) // absent: zero
	answer := struct {
		Version string      `json:"jsonrpc"`
		Result  any         `json:"result"`
		Error   *wire.Error `json:"error"`
	}{Result: result}
	err = json.UnmarshalRead(io.LimitReader(response.Body, answerBytes), &answer)
	switch {
	case err == nil && answer.Error != nil:
		return date, answer.Error
	case err != nil || answer.Version == "":
		return date, fmt.Errorf("the answer, with HTTP status %d, is not a hub's", response.StatusCode)
	}
	return date, nil
}

func (v *visit) url(scheme, path string) string {
	return (&url.URL{Scheme: scheme, Host: v.address, Path: path}).String()
}

func (v *visit) authorization() http.Header {
	return http.Header{"Authorization": {"Bearer " + v.creds.Token()}}
}

// cause leaves out of a network error what the line says already.
func (v *visit) cause(err error) string {
	if timedOut(err) {
		return fmt.Sprintf("no answer within %s", v.timeout)
	}
	return bare(err)
}
