package ws_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/budget"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
	"github.com/agent-reach/reach/transport/ws"
	"github.com/coder/websocket"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const limit = 512 << 10

// opener connects our end to one made by another library.
type opener func(*testing.T, ws.Options) (*ws.Conn, *websocket.Conn)

func accept(t *testing.T, options ws.Options) (*ws.Conn, *websocket.Conn) {
	accepted := make(chan *ws.Conn, 1)
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		conn, _ := ws.Accept(w, r, options)
		accepted <- conn
	})
	theirs, _, err := websocket.Dial(t.Context(), server.URL, &websocket.DialOptions{HTTPClient: server.Client()}) //nolint:bodyclose // The library owns it.
	must(t, err)
	return closeLater(t, <-accepted, theirs)
}

func dial(t *testing.T, options ws.Options) (*ws.Conn, *websocket.Conn) {
	accepted := make(chan *websocket.Conn, 1)
	ours, err := dialServer(t, options, func(w http.ResponseWriter, r *http.Request) {
		conn, _ := websocket.Accept(w, r, nil)
		accepted <- conn
	})
	must(t, err)
	return closeLater(t, ours, <-accepted)
}

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	return server
}

func dialServer(t *testing.T, options ws.Options, handler http.HandlerFunc) (*ws.Conn, error) {
	server := serve(t, handler)
	config := server.Client().Transport.(*http.Transport).TLSClientConfig
	return ws.Dial(t.Context(), "wss://"+server.Listener.Addr().String(), config, http.Header{"Name": {"checkout"}}, options)
}

func closeLater(t *testing.T, ours *ws.Conn, theirs *websocket.Conn) (*ws.Conn, *websocket.Conn) {
	theirs.SetReadLimit(-1)
	t.Cleanup(func() {
		_ = ours.Close()
		_ = theirs.CloseNow()
	})
	return ours, theirs
}

func onBothSides(t *testing.T, options ws.Options, test func(*testing.T, *ws.Conn, *websocket.Conn)) {
	options.MessageBytes = limit
	for name, open := range map[string]opener{"accepted": accept, "dialled": dial} {
		t.Run(name, func(t *testing.T) {
			ours, theirs := open(t, options)
			test(t, ours, theirs)
		})
	}
}

// run serves an echo on conn.
func run(t *testing.T, conn *ws.Conn) *rpc.Conn {
	limits := wire.DefaultLimits()
	limits.MessageBytes = limit
	c := rpc.New(conn, rpc.Service{Limits: limits, Methods: wire.MethodsFunc(func(_ context.Context, r *wire.Request) (any, error) {
		return r.Params, nil
	})})
	ended := make(chan error)
	go func() { ended <- c.Run() }()
	t.Cleanup(func() {
		c.Close()
		<-ended
	})
	return c
}

// message is a request of exactly size bytes, and its params.
func message(size int) (request, params string) {
	const envelope = `{"jsonrpc":"2.0","id":7,"method":"echo","params":%s}`
	params = `"` + strings.Repeat("x", size-len(envelope)) + `"`
	return fmt.Sprintf(envelope, params), params
}

func sendWhole(t *testing.T, conn *websocket.Conn, text string) {
	must(t, conn.Write(t.Context(), websocket.MessageText, []byte(text)))
}

func sendFragments(t *testing.T, conn *websocket.Conn, text string) {
	w, err := conn.Writer(t.Context(), websocket.MessageBinary)
	must(t, err)
	for _, fragment := range []string{text[:9], "", text[9 : len(text)/2], text[len(text)/2:]} {
		_, err := w.Write([]byte(fragment))
		must(t, err)
	}
	must(t, w.Close())
}

func expect(t *testing.T, conn *websocket.Conn, part string) {
	t.Helper()
	kind, got, err := conn.Read(t.Context())
	if err != nil || kind != websocket.MessageText || !strings.Contains(string(got), part) {
		t.Fatalf("got %.200s, %v; want %.200s", got, err, part)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMessagesUpToTheLimitPassAndLongerOnesAreRefused(t *testing.T) {
	onBothSides(t, ws.Options{}, func(t *testing.T, ours *ws.Conn, theirs *websocket.Conn) {
		run(t, ours)
		for _, send := range []func(*testing.T, *websocket.Conn, string){sendWhole, sendFragments} {
			for _, size := range []int{125, 126, limit + 1, 1 << 16, 3 * limit, limit} {
				request, params := message(size)
				if send(t, theirs, request); size > limit {
					expect(t, theirs, `"id":7,"error":{"code":413`)
				} else {
					expect(t, theirs, `"id":7,"result":`+params)
				}
			}
		}
		sendWhole(t, theirs, "")
		expect(t, theirs, "-32700")
	})
}

func TestAnOversizedResponseFailsOnlyItsCall(t *testing.T) {
	onBothSides(t, ws.Options{}, func(t *testing.T, ours *ws.Conn, theirs *websocket.Conn) {
		c, outcome := run(t, ours), make(chan error)
		go func() {
			_, err := c.Call(t.Context(), wire.MethodExecute, &wire.Call{})
			outcome <- err
		}()
		expect(t, theirs, `"id":2`)
		sendWhole(t, theirs, `{"jsonrpc":"2.0","id":2,"result":"`+strings.Repeat("x", limit)+`"}`)
		if err := <-outcome; !errors.Is(err, wire.TooLarge) || wire.Classify(err).Executed != wire.Yes {
			t.Errorf("got %#v", err)
		}
		request, params := message(100)
		sendWhole(t, theirs, request)
		expect(t, theirs, params)
	})
}

func TestAPingBetweenFragmentsIsAnswered(t *testing.T) {
	onBothSides(t, ws.Options{}, func(t *testing.T, ours *ws.Conn, theirs *websocket.Conn) {
		theirs.CloseRead(t.Context())
		read := make(chan string)
		go func() {
			frame, _ := ours.ReadFrame()
			read <- string(frame)
		}()
		must(t, theirs.Ping(t.Context()))
		w, err := theirs.Writer(t.Context(), websocket.MessageText)
		must(t, err)
		for _, fragment := range []string{"你", "好"} {
			_, err := w.Write([]byte(fragment))
			must(t, errors.Join(err, theirs.Ping(t.Context())))
		}
		must(t, w.Close())
		if got := <-read; got != "你好" {
			t.Errorf("read %q", got)
		}
	})
}

func TestAQuietEndIsPinged(t *testing.T) {
	pings := make(chan struct{}, 3)
	ours, err := dialServer(t, ws.Options{PingInterval: 5 * time.Millisecond}, func(w http.ResponseWriter, r *http.Request) {
		theirs, err := websocket.Accept(w, r, &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool {
			select {
			case pings <- struct{}{}:
			default:
			}
			return true
		}})
		if err == nil {
			<-theirs.CloseRead(context.Background()).Done()
		}
	})
	must(t, err)
	c := run(t, ours)
	for range cap(pings) {
		select {
		case <-pings:
		case <-c.Done():
			t.Fatal(c.Err())
		}
	}
}

func TestASilentEndIsDropped(t *testing.T) {
	onBothSides(t, ws.Options{Timeout: 300 * time.Millisecond}, func(t *testing.T, ours *ws.Conn, _ *websocket.Conn) {
		if _, err := ours.ReadFrame(); !errors.Is(err, ws.ErrSilent) || ours.Silence() == 0 {
			t.Errorf("got %v after %s of silence", err, ours.Silence())
		}
	})
}

func TestARestEndsWithAMessage(t *testing.T) {
	silent := make(chan struct{}, 1)
	ours, _ := dial(t, ws.Options{PingInterval: time.Millisecond, Timeout: time.Hour, Rest: func() time.Duration { return time.Hour }, OnSilence: func() {
		select {
		case silent <- struct{}{}:
		default:
		}
	}})
	select {
	case <-silent:
		t.Fatal("silence was counted during the rest")
	case <-time.After(50 * time.Millisecond):
	}
	must(t, ours.WriteFrames([][]byte{[]byte("{}")}))
	if <-silent; ours.Silence() == 0 {
		t.Error("no silence was counted after a message")
	}
}

func TestWritingToAnEndThatReadsNothingFails(t *testing.T) {
	ours, _ := accept(t, ws.Options{Timeout: 300 * time.Millisecond})
	var err error
	for frame := make([]byte, limit); err == nil; {
		err = ours.WriteFrames([][]byte{frame})
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, net.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestATrickledMessageLosesItsRoom(t *testing.T) {
	room := budget.New(wire.Limits{})
	ours, theirs := accept(t, ws.Options{MessageBytes: 32 << 10, PingInterval: 50 * time.Millisecond, Timeout: time.Second, Account: room.Account(budget.Identity{})})
	w, err := theirs.Writer(t.Context(), websocket.MessageText)
	must(t, err)
	_, err = w.Write(make([]byte, 24<<10))
	must(t, err)
	theirs.CloseRead(t.Context()) // It answers pings, and so is not silent.
	if _, err := ours.ReadFrame(); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("it ended with %v", err)
	}
	for _, usage := range room.Usage() {
		if usage.Used != 0 {
			t.Errorf("still held: %+v", usage)
		}
	}
}

func TestCloseGivesItsReason(t *testing.T) {
	onBothSides(t, ws.Options{}, func(t *testing.T, ours *ws.Conn, theirs *websocket.Conn) {
		must(t, ours.WriteFrames([][]byte{[]byte("first"), []byte("second")}))
		must(t, ours.CloseBecause("revoked"))
		expect(t, theirs, "first")
		expect(t, theirs, "second")
		_, _, err := theirs.Read(t.Context())
		if closed, _ := errors.AsType[websocket.CloseError](err); closed.Reason != "revoked" {
			t.Errorf("got %v", err)
		}
	})
}

func TestARefusedUpgradeKeepsItsAnswer(t *testing.T) {
	_, err := dialServer(t, ws.Options{}, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "unknown: "+r.Header.Get("Name"), http.StatusUnauthorized)
	})
	refused, ok := errors.AsType[*ws.Refused](err)
	if !ok || refused.Status != http.StatusUnauthorized || string(refused.Body) != "unknown: checkout\n" {
		t.Errorf("got %#v", err)
	}
}
