package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/creds"
	"github.com/agent-reach/reach/internal/identity/pki"
	"github.com/agent-reach/reach/internal/provision"
)

const subject = service + "." + operation

// deployNATS starts one server, with the same kind of keys and certificates as a hub's.
func deployNATS(ctx context.Context, w workshop) (*deployment, error) {
	dir, err := os.MkdirTemp(w.dir, "nats-")
	if err != nil {
		return nil, err
	}
	hubs, err := provision.Init(provision.Plan{Dir: dir, Local: []string{region}, HubsPerRegion: 1})
	if err != nil {
		return nil, err
	}
	var url string
	broker, err := startChild(ctx, job{Role: "nats-server", Creds: filepath.Join(filepath.Dir(hubs[0].Config), "keys")}, &url)
	if err != nil {
		return nil, err
	}
	credentials := provision.AdminDir(dir, region)
	return &deployment{
		servers:   []int{broker.process.PID()},
		caller:    job{Role: "nats-caller", Address: url, Creds: credentials},
		responder: job{Role: "nats-responder", Address: url, Creds: credentials},
		close:     broker.stop,
	}, nil
}

// serveNATS tells the parent its URL. The server lasts as long as the process.
func serveNATS(_ context.Context, j job) error {
	mutualTLS, err := server.GenTLSConfig(&server.TLSConfigOpts{
		CertFile: filepath.Join(j.Creds, pki.CertFile), KeyFile: filepath.Join(j.Creds, pki.KeyFile),
		CaFile: filepath.Join(j.Creds, pki.RootsFile), Verify: true,
	})
	if err != nil {
		return err
	}
	const loopback = "127.0.0.1"
	broker, err := server.NewServer(&server.Options{
		Host: loopback, Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, MaxPayload: 8 << 20,
		Websocket: server.WebsocketOpts{Host: loopback, Port: server.RANDOM_PORT, TLSConfig: mutualTLS},
	})
	if err != nil {
		return err
	}
	broker.Start()
	if !broker.ReadyForConnections(testbed.Patience) {
		return errors.New("the server did not start")
	}
	return tell(broker.WebsocketURL())
}

func connectNATS(j job) (*nats.Conn, error) {
	credentials, err := creds.Load(j.Creds)
	if err != nil {
		return nil, err
	}
	return nats.Connect(j.Address, nats.Secure(credentials.TLS()), nats.NoReconnect(), nats.Timeout(testbed.Patience))
}

func dialNATS(_ context.Context, j job) (requester, error) {
	conn, err := connectNATS(j)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, payload []byte) ([]byte, error) {
		reply, err := conn.RequestWithContext(ctx, subject, payload)
		if err != nil {
			return nil, err
		}
		return reply.Data, nil
	}, nil
}

func respondNATS(_ context.Context, j job) error {
	conn, err := connectNATS(j)
	if err != nil {
		return err
	}
	_, err = conn.QueueSubscribe(subject, service, func(request *nats.Msg) {
		_ = request.Respond(request.Data) // A lost reply leaves its caller waiting, which fails the run.
	})
	if err != nil {
		return err
	}
	return conn.Flush()
}
