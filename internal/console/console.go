// Package console is `reach ui`: web pages, served on loopback, that show a
// federation through one operator's connection to it.
//
// The pages are the plain ES modules in web/, which need no build step. They
// speak JSON-RPC to POST /rpc, and the console relays that to a hub.
package console

import (
	"cmp"
	"crypto/rand"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/agent-reach/reach/transport/front"
	"github.com/agent-reach/reach/transport/inbound"
	"github.com/agent-reach/reach/transport/wire"
)

// DefaultListen takes a free port, so that no page of an earlier program shares the console's origin.
const DefaultListen = "127.0.0.1:0"

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
)

//go:embed web
var embedded embed.FS

// Config is what a console needs. Only Hub is required.
type Config struct {
	Hub Hub
	// Listen is a loopback address. The default is [DefaultListen].
	Listen string
	Limits wire.Limits
	Logger *slog.Logger
}

// Console is a running server.
type Console struct {
	url     string
	http    http.Server
	running sync.WaitGroup
}

// CheckListen refuses an address that other machines could reach.
func CheckListen(address string) error {
	if host, _, err := net.SplitHostPort(address); err != nil || !inbound.IsLoopback(host) {
		return fmt.Errorf("%q is not a loopback address with a port, such as 127.0.0.1:7080; to use the console from another machine, forward its port with ssh -L", address)
	}
	return nil
}

// Start serves until [Console.Close].
func Start(config Config) (*Console, error) {
	address, log := cmp.Or(config.Listen, DefaultListen), cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	if err := CheckListen(address); err != nil {
		return nil, err
	}
	pages, err := fs.Sub(embedded, "web")
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose a free port, or 0 for any", err)
	}
	token, routes := rand.Text(), http.NewServeMux()
	routes.Handle("GET /", files(pages))
	routes.Handle("POST /rpc", front.New(front.Config{Gate: gate{token, relay{config.Hub}}, Limits: config.Limits, Logger: log}))

	// A browser sends no fragment to any server, and so to no log or Referer.
	c := &Console{url: fmt.Sprintf("http://%s/#token=%s", listener.Addr(), token)}
	c.http = http.Server{
		Handler: guard(routes), ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	c.running.Go(func() {
		if err := c.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("the console has stopped", "error", err)
		}
	})
	return c, nil
}

// URL is the address to open. It holds the token, so it is a secret.
func (c *Console) URL() string { return c.url }

// Close ends every connection, which cancels the requests on it.
func (c *Console) Close() {
	_ = c.http.Close() // It can fail only to close the listener.
	c.running.Wait()
}
