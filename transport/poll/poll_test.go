package poll_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/agent-reach/reach/transport/poll"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const messageBytes = 64 << 10

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pair connects the two ends over HTTP. Each request of the connection passes through way.
func pair(t *testing.T, way func(w http.ResponseWriter, batch []byte, serve func() poll.Answer)) (*poll.Client, *poll.Conn) {
	host := poll.NewHost("hub", messageBytes, nil)
	conn := host.Open("me")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == poll.Path {
			fmt.Fprintf(w, `{"session":%q}`, conn.ID())
			return
		}
		batch, _ := io.ReadAll(r.Body)
		number, _ := strconv.ParseUint(r.URL.Query().Get("seq")+r.URL.Query().Get("ack"), 10, 64)
		way(w, batch, func() poll.Answer {
			answer, err := host.Serve(r.Context(), poll.Request{Session: conn.ID(), Owner: "me", Method: r.Method, Number: number, WaitMS: 50, Batch: batch})
			if errors.Is(err, wire.Conflict) {
				t.Error(err)
			}
			return answer
		})
	}))
	t.Cleanup(server.Close)
	client, err := poll.Dial(t.Context(), server.URL+poll.Path, poll.Options{Header: func() http.Header { return http.Header{} }})
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(client.Close(), conn.Close())) })
	return client, conn
}

func TestMessagesArriveOnceAndInOrderWhateverIsCut(t *testing.T) {
	var requests atomic.Int64
	client, conn := pair(t, func(w http.ResponseWriter, _ []byte, serve func() poll.Answer) {
		switch requests.Add(1) % 7 {
		case 0:
			panic(http.ErrAbortHandler)
		case 1:
			serve()
			w.WriteHeader(http.StatusBadGateway)
		case 2:
			serve()
			_, _ = w.Write(serve().Batch)
		case 3:
			batch := serve().Batch
			w.Header().Set("Content-Length", strconv.Itoa(len(batch)))
			_, _ = w.Write(batch[:len(batch)/2])
		default:
			_, _ = w.Write(serve().Batch)
		}
	})
	const count = 100
	var ends sync.WaitGroup
	for _, end := range []rpc.Framer{client, conn} {
		ends.Go(func() {
			for i := 0; i < count; i += 2 {
				if err := end.WriteFrames([][]byte{fmt.Appendf(nil, "[\n%d]", i), fmt.Appendf(nil, "[\n%d]", i+1)}); err != nil {
					t.Error(err)
				}
			}
		})
		ends.Go(func() {
			for i := range count {
				if got, err := end.ReadFrame(); string(got) != fmt.Sprintf("[\n%d]", i) {
					t.Errorf("message %d is %q: %v", i, got, err)
				}
			}
		})
	}
	ends.Wait()
}

func TestAProxysLimitFailsOnlyTheMessagesPastIt(t *testing.T) {
	client, conn := pair(t, func(w http.ResponseWriter, batch []byte, serve func() poll.Answer) {
		if len(batch) > 1000 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		_, _ = w.Write(serve().Batch)
	})
	padded := func(start string, size int) []byte {
		return fmt.Appendf(nil, `{"jsonrpc":"2.0",%s:[%*s]}`, start, size, "")
	}
	written := make(chan error, 1)
	go func() {
		written <- client.WriteFrames([][]byte{
			padded(`"id":1,"result"`, 600), padded(`"id":2,"result"`, 2000), padded(`"id":3,"method":"m","params"`, 2000), padded(`"id":4,"result"`, 600),
		})
	}()
	for _, want := range []struct {
		end     rpc.Framer
		id      string
		refused bool
	}{{conn, `"id":1`, false}, {conn, `"id":2`, true}, {client, `"id":3`, true}, {conn, `"id":4`, false}} {
		got, err := want.end.ReadFrame()
		if !bytes.Contains(got, []byte(want.id)) || bytes.Contains(got, []byte(wire.TooLarge)) != want.refused {
			t.Fatalf("for %s: %.200s, %v", want.id, got, err)
		}
	}
	check(t, <-written)
}

func TestAConnectionServesOnlyItsOwnerAndOnlyInOrder(t *testing.T) {
	host := poll.NewHost("hub", messageBytes, nil)
	conn := host.Open("me")
	ask := func(owner, method string, number uint64) (poll.Answer, error) {
		return host.Serve(t.Context(), poll.Request{Session: conn.ID(), Owner: owner, Method: method, Number: number})
	}
	if answer, _ := ask("you", http.MethodDelete, 0); answer.Ended == "" {
		t.Error("another identity was served")
	}
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		if _, err := ask("me", method, 2); !errors.Is(err, wire.Conflict) {
			t.Errorf("a %s out of order: %v", method, err)
		}
	}
	conn.CloseBecause("the token has expired")
	if answer, _ := ask("me", http.MethodGet, 0); answer.Ended != "the token has expired" {
		t.Errorf("after the end: %+v", answer)
	}
}

func TestAnAbandonedConnectionEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := poll.NewHost("hub", messageBytes, nil)
		conn := host.Open("me")
		answer, err := host.Serve(t.Context(), poll.Request{Session: conn.ID(), Owner: "me", Method: http.MethodGet, WaitMS: 1 << 60})
		if err != nil || answer.Ended != "" {
			t.Fatalf("while a GET waited: %+v, %v", answer, err)
		}
		host.Wait(context.Background())
		if _, err := conn.ReadFrame(); err == nil || !strings.Contains(err.Error(), "stopped polling") {
			t.Errorf("it ended with %v", err)
		}
	})
}

func TestAClientThatPollsButNeverAcknowledgesIsDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := poll.NewHost("hub", messageBytes, nil)
		conn := host.Open("me")
		written := make(chan error, 1)
		go func() { written <- conn.WriteFrames([][]byte{[]byte("1")}) }()
		for range 40 {
			_, err := host.Serve(t.Context(), poll.Request{Session: conn.ID(), Owner: "me", Method: http.MethodGet})
			check(t, err)
			time.Sleep(time.Second)
		}
		if err := <-written; err == nil || !strings.Contains(err.Error(), "does not acknowledge") {
			t.Errorf("it ended with %v", err)
		}
	})
}

func TestAMessageOverTheLimitIsPassedOver(t *testing.T) {
	host := poll.NewHost("hub", messageBytes, nil)
	conn := host.Open("me")
	defer conn.Close()
	huge := "\x1e" + strings.Repeat("9", 2<<20) + "\n"
	batch, refusal := poll.ReadBatch(strings.NewReader("\x1e1\n"+huge), -1, messageBytes)
	if refusal != nil {
		t.Fatal(refusal)
	}
	go func() {
		_, _ = host.Serve(t.Context(), poll.Request{Session: conn.ID(), Owner: "me", Method: http.MethodPost, Number: 1, Batch: batch})
	}()
	first, _ := conn.ReadFrame()
	_, err := conn.ReadFrame()
	if _, oversized := errors.AsType[*rpc.Oversized](err); string(first) != "1" || !oversized {
		t.Errorf("read %q, then %v", first, err)
	}
	for body, want := range map[string]wire.Reason{huge + huge: wire.TooLarge, "{}": wire.InvalidPayload, "\x1e{": wire.InvalidPayload} {
		if _, refusal := poll.ReadBatch(strings.NewReader(body), int64(len(body)), messageBytes); refusal == nil || refusal.Reason != want {
			t.Errorf("%.8q: %v", body, refusal)
		}
	}
}
