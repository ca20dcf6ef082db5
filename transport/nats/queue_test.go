package nats

import (
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	natsd "github.com/nats-io/nats-server/v2/server"
	natsgo "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}

func startServer(t *testing.T, options *natsd.Options) *natsd.Server {
	t.Helper()
	options.Host, options.NoSigs = "127.0.0.1", true
	if options.Port == 0 {
		options.Port = natsd.RANDOM_PORT
	}
	s, err := natsd.NewServer(options)
	must(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	until(t, "the server", func() bool { return s.ReadyForConnections(time.Second) })
	return s
}

func listen(t *testing.T, s *natsd.Server, handler natsgo.MsgHandler) {
	t.Helper()
	client, err := natsgo.Connect("", natsgo.InProcessServer(s), natsgo.NoReconnect())
	must(t, err)
	t.Cleanup(client.Close)
	_, err = client.Subscribe("work", handler)
	must(t, errors.Join(err, client.Flush()))
}

func echo(m *natsgo.Msg) { _ = m.Respond(m.Data) }

func open(t *testing.T, s *natsd.Server, change func(*Config)) *Queue {
	t.Helper()
	config := Config{
		Endpoint:     wire.Endpoint{Transport: &wire.Transport{BaseURL: fmt.Sprintf("nats://%s/work", s.Addr())}},
		Capabilities: func(string) *wire.Capability { return nil }, Connections: new(Connections),
	}
	if change != nil {
		change(&config)
	}
	q, err := New(config)
	must(t, err)
	t.Cleanup(q.Close)
	return q
}

func call(t *testing.T, q *Queue, payload string) (string, error) {
	reply, err := q.Handle(t.Context(), &wire.Call{Operation: "op", From: "me", RequestID: "r\r\n1", Payload: []byte(payload), Timeout: 20 * time.Second})
	return string(reply.Response), err
}

func wantFailure(t *testing.T, err error, reason wire.Reason, executed wire.Executed, text string) {
	t.Helper()
	if e, ok := errors.AsType[*wire.Error](err); !ok || e.Reason != reason || e.Executed != executed || !strings.Contains(e.Message, text) {
		t.Fatalf("got %#v, want %s, executed %s, %q", err, reason, executed, text)
	}
}

func TestEnvelopeAndHeaders(t *testing.T) {
	s := startServer(t, &natsd.Options{})
	listen(t, s, func(m *natsgo.Msg) {
		if id := m.Header.Get("Reach-Request-Id"); id != "r%0D%0A1" {
			t.Errorf("the request id is %q", id)
		}
		echo(m)
	})
	got, err := call(t, open(t, s, nil), `{ "n":9007199254740993 }`)
	if want := `{"request_id":"r\r\n1","from":"me","capability":"op","operation":"op","payload":{ "n":9007199254740993 }}`; got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestFailuresSayWhetherTheCallRan(t *testing.T) {
	s := startServer(t, &natsd.Options{MaxPayload: 4096})
	q := open(t, s, func(c *Config) { c.Limits = wire.Limits{MessageBytes: 1000, JSONDepth: 10} })
	_, err := call(t, q, "1")
	wantFailure(t, err, wire.AllAgentsFailed, wire.No, "nothing listens")
	listen(t, s, func(m *natsgo.Msg) {
		switch data := string(m.Data); {
		case strings.Contains(data, "silence"):
		case strings.Contains(data, "crash"):
			go s.Shutdown()
		case strings.Contains(data, "refuse"):
			_ = m.RespondMsg(&natsgo.Msg{Header: natsgo.Header{micro.ErrorHeader: {"no such item"}, micro.ErrorCodeHeader: {"404"}}})
		default:
			echo(m)
		}
	})
	_, err = call(t, q, strings.Repeat("1", 5000))
	wantFailure(t, err, wire.TooLarge, wire.No, "max_payload")
	_, err = call(t, q, strings.Repeat("1", 2000))
	wantFailure(t, err, wire.TooLarge, wire.Yes, "limits.message_bytes")
	_, err = call(t, q, `"refuse"`)
	wantFailure(t, err, wire.AgentError, wire.Yes, "404: no such item")
	_, err = q.Handle(t.Context(), &wire.Call{Payload: []byte(`"silence"`), Timeout: 500 * time.Millisecond})
	wantFailure(t, err, wire.Timeout, wire.Unknown, "timeout_ms")
	_, err = call(t, q, `"crash"`)
	wantFailure(t, err, wire.AllAgentsFailed, wire.Unknown, "broke")
}

func TestNothingIsSentLate(t *testing.T) {
	s := startServer(t, &natsd.Options{})
	q, port := open(t, s, nil), s.Addr().(*net.TCPAddr).Port
	must(t, q.Check(t.Context()))
	s.Shutdown()
	until(t, "the loss to be noticed", func() bool { return q.kept.live() == nil })
	_, err := call(t, q, "1")
	wantFailure(t, err, wire.AllAgentsFailed, wire.No, "cannot connect")
	var runs atomic.Int32
	listen(t, startServer(t, &natsd.Options{Port: port}), func(m *natsgo.Msg) { runs.Add(1); echo(m) })
	if _, err = call(t, q, "2"); err != nil || runs.Load() != 1 {
		t.Errorf("%d runs, %v", runs.Load(), err)
	}
}

func TestLoginsShareAConnectionOnlyIfEqual(t *testing.T) {
	s, shared := startServer(t, &natsd.Options{Users: []*natsd.User{{Username: "a", Password: "first"}, {Username: "b", Password: "second"}}}), new(Connections)
	as := func(secret string) *Queue {
		return open(t, s, func(c *Config) {
			c.Connections, c.Endpoint.Auth = shared, &wire.Auth{Mode: wire.AuthBasic, SecretID: "s"}
			c.Secrets = func(string, egress.Use) (string, error) { return secret, nil }
		})
	}
	queues := []*Queue{as("a:first"), as("a:first"), as("b:second")}
	for _, q := range queues {
		must(t, q.Check(t.Context()))
	}
	if n := s.NumClients(); n != 2 {
		t.Errorf("%d connections", n)
	}
	wantFailure(t, as("a:wrong").Check(t.Context()), wire.AllAgentsFailed, wire.No, "Authorization")
	for _, q := range queues {
		q.Close()
	}
	until(t, "the connections to close", func() bool { return s.NumClients() == 0 })
}

func TestTokenOverTLS(t *testing.T) {
	issuer := httptest.NewTLSServer(nil)
	issuer.Close()
	s := startServer(t, &natsd.Options{Authorization: "token", TLSConfig: &tls.Config{Certificates: issuer.TLS.Certificates}, TLSTimeout: 10})
	secrets := map[string]string{"s": "token", "ca": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw}))}
	trusting := func(ca string) *Queue {
		return open(t, s, func(c *Config) {
			c.Endpoint.Auth, c.Endpoint.Transport.CAID = &wire.Auth{Mode: wire.AuthBearer, SecretID: "s"}, ca
			c.Secrets = func(id string, _ egress.Use) (string, error) { return secrets[id], nil }
		})
	}
	must(t, trusting("ca").Check(t.Context()))
	wantFailure(t, trusting("").Check(t.Context()), wire.AllAgentsFailed, wire.No, "certificate")
}

func TestAdvertisedServersPassTheGuard(t *testing.T) {
	cluster := natsd.ClusterOpts{Name: "c", Host: "127.0.0.1", Port: natsd.RANDOM_PORT}
	first := startServer(t, &natsd.Options{Cluster: cluster})
	second := startServer(t, &natsd.Options{Cluster: cluster, Routes: natsd.RoutesFromStr("nats://" + first.ClusterAddr().String())})
	listen(t, second, echo)
	var strayed atomic.Bool
	free, held := open(t, first, nil), open(t, first, func(c *Config) {
		allowed, forbidden := first.Addr().String(), second.Addr().String()
		c.Dialer.Guard.OwnPorts = func() []string { return []string{forbidden} }
		c.Dialer.Guard.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
			strayed.CompareAndSwap(false, address != allowed)
			return new(net.Dialer).DialContext(ctx, network, address)
		}
	})
	until(t, "the advertisement", func() bool {
		return errors.Join(free.Check(t.Context()), held.Check(t.Context())) == nil && len(free.servers)+len(held.servers) == 4
	})
	first.Shutdown()
	until(t, "the loss to be noticed", func() bool { return free.kept.live() == nil && held.kept.live() == nil })
	_, err := call(t, free, "1")
	must(t, err)
	_, err = call(t, held, "1")
	if wantFailure(t, err, wire.AllAgentsFailed, wire.No, "cannot connect"); strayed.Load() {
		t.Error("a forbidden server was dialled")
	}
}
