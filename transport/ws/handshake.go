package ws

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/gobwas/ws"

	"github.com/agent-reach/reach/transport/quick"
)

const refusalBytes = 16 << 10

// Accept upgrades an HTTP request. If it fails, it has answered the request.
func Accept(w http.ResponseWriter, r *http.Request, options Options) (*Conn, error) {
	conn, buffers, _, err := ws.HTTPUpgrader{Timeout: options.Timeout}.Upgrade(r, w)
	if err != nil {
		if conn != nil {
			_ = conn.Close()
		}
		return nil, err
	}
	_ = conn.SetDeadline(time.Time{}) // The HTTP server's deadlines end with the request.
	return newConn(conn, buffers.Reader, ws.StateServerSide, options), nil
}

// Refused is the answer of a server that did not upgrade the connection.
type Refused struct {
	Status int
	Body   []byte
}

func (r *Refused) Error() string {
	return fmt.Sprintf("the WebSocket upgrade was answered with HTTP status %d", r.Status)
}

// Dial connects to a wss URL, or a ws URL on a plain socket.
func Dial(ctx context.Context, url string, config *tls.Config, header http.Header, options Options) (*Conn, error) {
	var refused *Refused
	dialer := ws.Dialer{
		NetDial:   quick.Dial,
		TLSConfig: config,
		Header:    ws.HandshakeHeaderHTTP(header),
		OnStatusError: func(status int, _ []byte, answer io.Reader) {
			refused = &Refused{Status: status}
			if response, err := http.ReadResponse(bufio.NewReader(answer), nil); err == nil {
				defer response.Body.Close()
				refused.Body, _ = io.ReadAll(io.LimitReader(response.Body, refusalBytes))
			}
		},
	}
	conn, early, _, err := dialer.Dial(ctx, url)
	if refused != nil {
		return nil, refused
	}
	if err != nil {
		return nil, err
	}
	return newConn(conn, early, ws.StateClientSide, options), nil
}
