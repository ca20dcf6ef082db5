package hub

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"github.com/agent-reach/reach/internal/api"
	"github.com/agent-reach/reach/internal/catalog"
	"github.com/agent-reach/reach/internal/hubconfig"
	"github.com/agent-reach/reach/transport/express"
	"github.com/agent-reach/reach/transport/front"
)

const (
	headerTimeout = 10 * time.Second
	headerBytes   = 64 << 10
	idleTimeout   = 2 * time.Minute
)

func listen(name string, port hubconfig.Port) (net.Listener, error) {
	listener, err := net.Listen("tcp", port.Listen)
	if err != nil {
		return nil, fmt.Errorf("%w; free that port, or change %s.listen", err, name)
	}
	return listener, nil
}

func (h *Hub) startAPI() error {
	p := &h.parts
	listener, err := listen("api", h.config.API)
	if err != nil {
		return err
	}
	p.Catalog = &catalog.Catalog{
		Region: p.Region, View: p.View, Log: p.Cluster, Router: p.Router, Instances: &h.instances,
		Limits: p.Limits, Guard: p.Endpoints.Guard, Secrets: p.Secrets.Of, Endpoints: p.Endpoints,
	}
	h.api = api.New(*p)
	h.duties = append(h.duties, h.api.SendAwayWhileCutOff, h.api.TellOfCrowd)
	polling := h.api.OfferPolling()
	h.polls = polling.Host
	ways := front.New(front.Config{Gate: h.api, Limits: p.Limits, Logger: p.Logger, Polling: polling})
	h.onStop(ways.Close)
	mux := http.NewServeMux()
	for _, path := range []string{"/", "/rpc", "/route"} { // An exact match is found sooner.
		mux.Handle(path, ways)
	}
	h.mountMCP(mux)
	h.mountA2A(mux)
	h.clients = h.serve(tls.NewListener(h.limitClients(h.api.Budget, listener), p.Keys.APIServerTLS()), mux)
	return nil
}

func (h *Hub) startMetrics() error {
	listener, err := listen("metrics", h.config.Metrics)
	if err != nil {
		return err
	}
	h.addGauges()
	mux := http.NewServeMux()
	if h.config.Profiling {
		mux.HandleFunc("/debug/pprof/", pprof.Index)
		mux.HandleFunc("/debug/pprof/profile", pprof.Profile)
	}
	mux.Handle("/", h.metrics.Handler(func() error {
		if refusal := h.api.Ready(); refusal != nil {
			return errors.New(refusal.Message)
		}
		return nil
	}))
	h.serve(listener, mux)
	return nil
}

func (h *Hub) serve(listener net.Listener, handler http.Handler) *express.Server {
	server := express.Wrap(&http.Server{
		Handler: handler, ReadHeaderTimeout: headerTimeout, MaxHeaderBytes: headerBytes, IdleTimeout: idleTimeout, ConnContext: api.ConnContext,
		// Port scans and load balancers' probes fail the TLS handshake all day.
		ErrorLog: slog.NewLogLogger(h.parts.Logger.Handler(), slog.LevelDebug),
	})
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			h.parts.Logger.Error("a listener has failed", "address", listener.Addr(), "error", err)
		}
	})
	h.onStop(serving.Wait)
	h.closing("listener", server.Close)
	return server
}
