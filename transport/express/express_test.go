package express_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/agent-reach/reach/transport/express"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 20 * time.Second

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// start serves handler, the short way if it is wrapped.
func start(t *testing.T, server *http.Server, wrapped bool) (address string, short *express.Server) {
	server.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	stop := server.Close
	if wrapped {
		short = express.Wrap(server)
		stop = short.Close
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = stop() })
	return listener.Addr().String(), short
}

type client struct {
	net.Conn
	t      *testing.T
	reader *bufio.Reader
}

func dial(t *testing.T, address string) *client {
	conn := must(net.Dial("tcp", address))(t)
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(patience))
	return &client{conn, t, bufio.NewReader(conn)}
}

func (c *client) send(text string) { must(io.WriteString(c, text))(c.t) }

// answer describes the next answer, or the connection's end.
func (c *client) answer() string {
	response, err := http.ReadResponse(c.reader, nil)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.t.Fatal(err)
	} else if err != nil {
		return "closed"
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", response.Close, " ", response.ContentLength, " ", err, " ", string(body))
}

func (c *client) expect(want string) {
	c.t.Helper()
	if got := c.answer(); got != want {
		c.t.Fatalf("got %.200q, want %.200q", got, want)
	}
}

func post(path, header, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n%s\r\n%s", path, len(body), header, body)
}

func describe(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/plain")
	switch r.URL.Path {
	case "/unread":
		w.WriteHeader(http.StatusForbidden)
		return
	case "/panic":
		panic("on purpose")
	}
	body, err := io.ReadAll(r.Body)
	switch r.URL.Path {
	case "/empty":
		w.WriteHeader(http.StatusNoContent)
	case "/close":
		w.Header().Set("Connection", "close")
	case "/short":
		w.Header().Set("Content-Length", "1000")
	case "/sized":
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
		_, _ = w.Write(body)
		return
	case "/flush":
		_, _ = io.WriteString(w, "first")
		_ = http.NewResponseController(w).Flush()
	}
	_, _ = fmt.Fprint(w, r.Method, r.Host, r.URL, r.Header["Authorization"], r.ContentLength, string(body), err)
}

func TestAnswersAreThoseOfNetHTTP(t *testing.T) {
	large, plain := strings.Repeat("x", 100<<10), post("/", "Authorization: a\r\n", "body")
	requests := map[string]string{
		"repeated":            plain + post("/", "Authorization: a\r\n", "a longer body") + post("/", "Authorization: a\r\n", ""),
		"other identity":      plain + post("/", "Authorization: b\r\n", "body") + post("/", "", "body"),
		"query and GET":       post("/?a=1", "", "x") + "GET /?a=2 HTTP/1.1\r\nHost: h\r\n\r\n",
		"large":               post("/", "", large) + post("/sized", "", large),
		"no content":          post("/empty", "", "x"),
		"flushed":             post("/flush", "", "x"),
		"unread body":         post("/unread", "", plain),
		"server closes":       post("/close", "", "x"),
		"client closes":       post("/", "Connection: close\r\n", "x"),
		"body cut short":      post("/short", "", "x"),
		"panic":               post("/panic", "", "x"),
		"break after a body":  plain + "\r\n",
		"bare line feeds":     "POST / HTTP/1.1\nHost: h\nContent-Length: 1\n\nx",
		"chunked":             "POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n1\r\nx\r\n0\r\n\r\n",
		"chunked with length": post("/", "Transfer-Encoding: chunked\r\n", "1\r\nx\r\n0\r\n\r\n"),
		"two lengths":         post("/", "Content-Length: 1\r\n", "x") + post("/", "Content-Length: 1\r\n", "xy"),
		"expect":              post("/", "Expect: 100-continue\r\n", "x"),
		"long header":         post("/", "Authorization: "+large[:10<<10]+"\r\n", "x"),
		"space in a name":     post("/", "Transfer-Encoding : chunked\r\n", "x"),
		"no host":             "POST / HTTP/1.1\r\nContent-Length: 0\r\n\r\n",
		"HTTP/1.0":            "POST / HTTP/1.0\r\nContent-Length: 0\r\n\r\n",
		"not HTTP":            "hello\r\n\r\n",
	}
	reference, _ := start(t, &http.Server{Handler: http.HandlerFunc(describe)}, false)
	short, _ := start(t, &http.Server{Handler: http.HandlerFunc(describe)}, true)
	for name, request := range requests {
		t.Run(name, func(t *testing.T) {
			answers := func(address string) (all []string) {
				c := dial(t, address)
				go func() { _, _ = io.WriteString(c, plain+plain+request+plain+post("/close", "", "")) }()
				for answer := c.answer(); answer != "closed"; answer = c.answer() {
					all = append(all, answer)
				}
				return all
			}
			if got, want := answers(short), answers(reference); len(want) < 2 || !slices.Equal(got, want) {
				t.Errorf("got\n%.200q\nwant\n%.200q", got, want)
			}
		})
	}
}

// waiting is a handler that runs until it is released or cancelled.
type waiting struct{ entered, released, cancelled chan struct{} }

func newWaiting() *waiting {
	return &waiting{make(chan struct{}), make(chan struct{}), make(chan struct{}, 1)}
}

func (h *waiting) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	if _, _ = io.ReadAll(r.Body); r.URL.Path != "/wait" {
		return
	}
	h.entered <- struct{}{}
	select {
	case <-h.released:
	case <-r.Context().Done():
		h.cancelled <- struct{}{}
	}
}

const (
	kept = "200 false 0 <nil> "
	last = "200 true 0 <nil> "
)

func TestARequestIsCancelledWhenEitherEndCloses(t *testing.T) {
	for _, body := range []string{"", "x"} {
		h := newWaiting()
		address, server := start(t, &http.Server{Handler: h}, true)
		for _, end := range []func(*client) error{(*client).Close, func(*client) error { return server.Close() }} {
			c := dial(t, address)
			c.send(post("/", "", body) + post("/wait", "", body))
			<-h.entered
			must(0, end(c))(t)
			<-h.cancelled
		}
	}
}

func TestAConnectionOutlivesSlowRequests(t *testing.T) {
	address, _ := start(t, &http.Server{IdleTimeout: patience, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		delay, _ := time.ParseDuration(string(must(io.ReadAll(r.Body))(t)))
		select {
		case <-time.After(delay):
		case <-r.Context().Done():
			w.WriteHeader(http.StatusGone)
		}
	})}, true)
	c := dial(t, address)
	for _, delay := range []string{"0s", "49ms", "50ms", "51ms", "100ms", "0s"} {
		c.send(post("/", "", delay))
		c.expect(kept)
	}
	c.send(post("/", "", "100ms") + post("/", "", "100ms"))
	c.expect(kept)
	c.expect(kept)
}

func TestShutdownClosesIdleConnectionsAndWaitsForRequests(t *testing.T) {
	h := newWaiting()
	address, server := start(t, &http.Server{Handler: h}, true)
	idle, busy := dial(t, address), dial(t, address)
	idle.send(post("/", "", "x"))
	idle.expect(kept)
	busy.send(post("/wait", "", "x"))
	<-h.entered

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := server.Shutdown(ended); !errors.Is(err, context.Canceled) {
		t.Fatalf("Shutdown did not wait: %v", err)
	}
	idle.expect("closed")
	close(h.released)
	busy.expect(last)
	must(0, server.Shutdown(t.Context()))(t)
}

func TestSilentClientsAreDropped(t *testing.T) {
	const brief, endless = 500 * time.Millisecond, time.Hour
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(brief))
		_, _ = io.ReadAll(r.Body)
	})
	request := post("/", "", "body")
	for name, c := range map[string]struct {
		idle, header time.Duration
		next, want   string
	}{
		"between requests": {brief, endless, "", "closed"},
		"in a head":        {endless, brief, request[:20], "closed"},
		"in a body":        {endless, endless, request[:len(request)-1], last},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			address, _ := start(t, &http.Server{Handler: handler, IdleTimeout: c.idle, ReadHeaderTimeout: c.header}, true)
			client := dial(t, address)
			client.send(request + c.next)
			client.expect(kept)
			client.expect(c.want)
		})
	}
}

func TestALargeUnreadBodyDoesNotHoldUpItsRefusal(t *testing.T) {
	address, _ := start(t, &http.Server{Handler: http.HandlerFunc(describe)}, true)
	c := dial(t, address)
	c.send(post("/unread", "", strings.Repeat("x", 1<<20))[:100])
	c.expect("403 true 0 <nil> ")
	c.expect("closed")
}

func TestAReturnedConnectionIsStillTheSameTLSConnection(t *testing.T) {
	type connKey struct{}
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		described := fmt.Sprintf("%t %T %s", r.TLS != nil, r.Context().Value(connKey{}), r.RemoteAddr)
		if r.Header.Get("Upgrade") == "" {
			_, _ = io.WriteString(w, described)
			return
		}
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		_, _ = fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\n%t %T %s", r.TLS != nil, conn, r.RemoteAddr)
	}))
	server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, connKey{}, conn)
	}
	short := express.Wrap(server.Config)
	server.StartTLS()
	defer server.Close()
	defer short.Close()

	var answers []string
	for _, step := range [][2]string{{"POST"}, {"POST"}, {"PUT"}, {"POST"}, {"GET", "other"}} {
		request := must(http.NewRequestWithContext(t.Context(), step[0], server.URL, strings.NewReader("")))(t)
		if step[1] != "" {
			request.Header.Set("Upgrade", step[1])
		}
		response, err := server.Client().Do(request)
		must(0, err)(t)
		answers = append(answers, string(must(io.ReadAll(response.Body))(t)))
		must(0, response.Body.Close())(t)
	}
	if answers = slices.Compact(answers); len(answers) != 1 || !strings.HasPrefix(answers[0], "true *tls.Conn ") {
		t.Errorf("the requests saw %q", answers)
	}
}
