package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/websocket"
)

// rawClient speaks the documented protocol with none of our code, and with the
// ordinary TLS checks that any outside program would make.
type rawClient struct {
	t     *testing.T
	tls   *tls.Config
	token string
	http  *http.Client
}

// message is any JSON-RPC message.
type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		ID, Data, Payload, Context json.RawMessage
		Service, Operation, From   string
		RequestID                  string `json:"request_id"`
		TraceID                    string `json:"trace_id"`
	}
	Result struct {
		Response                           json.RawMessage
		Service, Version, Instance, Region string
		TraceID                            string `json:"trace_id"`
		Attempts                           int
	}
	Error *struct {
		Code    int
		Message string
		Data    struct{ Reason, Executed, Region, Rule string }
	}
}

func newRawClient(t *testing.T, credsDir string) *rawClient {
	t.Helper()
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(credsDir, name))
		check(t, err)
		return data
	}
	pair, err := tls.X509KeyPair(read("cert.pem"), read("key.pem"))
	check(t, err)
	config := &tls.Config{RootCAs: x509.NewCertPool(), Certificates: []tls.Certificate{pair}}
	config.RootCAs.AppendCertsFromPEM(read("ca.pem"))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: config}, Timeout: patience}
	t.Cleanup(client.CloseIdleConnections)
	return &rawClient{t: t, tls: config, token: strings.TrimSpace(string(read("token"))), http: client}
}

func (c *rawClient) header() http.Header {
	return http.Header{"Authorization": {"Bearer " + c.token}, "Content-Type": {"application/json"}}
}

func (c *rawClient) post(hub, path, body string) (status int, answer []byte) {
	c.t.Helper()
	request, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, "https://"+hub+path, strings.NewReader(body))
	check(c.t, err)
	request.Header = c.header()
	response, err := c.http.Do(request)
	check(c.t, err)
	defer response.Body.Close()
	answer, err = io.ReadAll(response.Body)
	check(c.t, err)
	return response.StatusCode, bytes.TrimSpace(answer)
}

func (c *rawClient) rpc(hub, body string) message {
	c.t.Helper()
	_, answer := c.post(hub, "/rpc", body)
	return parse[message](c.t, answer)
}

// handshake opens /ws. A refusal gives a nil socket and its status.
func (c *rawClient) handshake(hub string) (*rawSocket, int) {
	c.t.Helper()
	options := &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: c.header()}
	conn, response, err := websocket.Dial(c.t.Context(), "wss://"+hub+"/ws", options) //nolint:bodyclose // Dial closes it
	if response == nil {
		c.t.Fatalf("dial %s: %v", hub, err)
	}
	if err != nil {
		return nil, response.StatusCode
	}
	conn.SetReadLimit(-1)
	c.t.Cleanup(func() { _ = conn.CloseNow() })
	return &rawSocket{t: c.t, conn: conn}, response.StatusCode
}

func (c *rawClient) dial(hub string) *rawSocket {
	c.t.Helper()
	socket, status := c.handshake(hub)
	if socket == nil {
		c.t.Fatalf("%s refused the WebSocket with status %d", hub, status)
	}
	return socket
}

type rawSocket struct {
	t    *testing.T
	conn *websocket.Conn
}

func (s *rawSocket) send(text string) {
	s.t.Helper()
	check(s.t, s.conn.Write(s.t.Context(), websocket.MessageText, []byte(text)))
}

func (s *rawSocket) receive() message {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), patience)
	defer cancel()
	_, data, err := s.conn.Read(ctx)
	check(s.t, err)
	return parse[message](s.t, data)
}

func (s *rawSocket) ask(text string) message {
	s.t.Helper()
	s.send(text)
	return s.receive()
}

// register makes this socket an instance of a service with the operation echo.
func (s *rawSocket) register(service, caller string) (instance string) {
	s.t.Helper()
	definition := fmt.Sprintf(`{"service":%q,"version":"1.10","capabilities":[{"name":"echo","capability":"%s.shared"}],"acl":[%q]}`, service, service, caller)
	answer := s.ask(request("reach.registry.register", definition))
	if answer.Result.Instance == "" {
		s.t.Fatalf("register gave no instance: %+v", answer.Error)
	}
	return answer.Result.Instance
}

// serveEcho answers each call with its payload until the test ends.
func (s *rawSocket) serveEcho() {
	done := make(chan struct{})
	s.t.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for {
			var call message
			_, data, err := s.conn.Read(s.t.Context())
			if err != nil {
				return
			}
			if json.Unmarshal(data, &call) == nil && call.Method == "reach.call.execute" {
				_ = s.conn.Write(s.t.Context(), websocket.MessageText, []byte(result(call.ID, call.Params.Payload)))
			}
		}
	}()
}

func request(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":7,"method":%q,"params":%s}`, method, params)
}

func notification(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":%q,"params":%s}`, method, params)
}

func result(id, value []byte) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, id, value)
}

// invokeEcho is a call of a service's echo, with further members of params if given.
func invokeEcho(service, payload string, members ...string) string {
	params := fmt.Sprintf(`"service":%q,"operation":"echo","payload":%s`, service, payload)
	return request("reach.call.invoke", "{"+strings.Join(append(members, params), ",")+"}")
}

func parse[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatalf("%v in %.300q", err, data)
	}
	return value
}

func wantError(t *testing.T, got message, code int, reason, executed string) {
	t.Helper()
	if e := got.Error; e == nil || e.Code != code || e.Data.Reason != reason || e.Data.Executed != executed || e.Message == "" {
		t.Fatalf("got error %+v, want %d %s with executed %s", e, code, reason, executed)
	}
}

func wantResponse(t *testing.T, got message, response string) {
	t.Helper()
	if string(got.Result.Response) != response {
		t.Fatalf("got response %s and error %+v, want %s", got.Result.Response, got.Error, response)
	}
}
