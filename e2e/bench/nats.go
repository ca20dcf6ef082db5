package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/agent-reach/reach/e2e/testbed"
	"github.com/agent-reach/reach/internal/load"
)

const subject = echo + "." + operation

// natsLayout says how many servers run. The caller is on the first, and the provider on the last.
// Clusters joined by gateways have one server each: in larger ones, chance decides whether a call takes a further hop.
type natsLayout struct {
	clusters, size int
	overTCP        bool
}

var (
	oneServer        = natsLayout{clusters: 1, size: 1}
	oneServerOverTCP = natsLayout{clusters: 1, size: 1, overTCP: true}
	oneCluster       = natsLayout{clusters: 1, size: 3}
	twoClusters      = natsLayout{clusters: 2, size: 1}
)

// natsServer is where one server listens.
type natsServer struct{ client, websocket, route, gateway string }

func natsSide(name, title string, l natsLayout) side {
	return side{name: name, title: title, peer: true, deploy: func(ctx context.Context, s *stage) (d deployment, err error) {
		free, err := testbed.FreeAddresses(4 * l.clusters * l.size)
		if err != nil {
			return d, err
		}
		var servers []natsServer
		for four := range slices.Chunk(free, 4) {
			servers = append(servers, natsServer{four[0], four[1], four[2], four[3]})
		}
		for i := range servers {
			config := filepath.Join(s.dir, fmt.Sprint(name, i, ".conf"))
			if err := os.WriteFile(config, []byte(l.config(servers, i, s.dir)), 0o600); err != nil {
				return d, err
			}
			broker, err := s.start(ctx, job{Role: "nats-server", Creds: config})
			if err != nil {
				return d, err
			}
			d.servers = append(d.servers, broker.process.PID())
		}
		d.caller = job{Role: "nats-caller", Addresses: l.url(servers[0]), Creds: s.dir}
		d.provider = job{Role: "nats-provider", Addresses: l.url(servers[len(servers)-1]), Creds: s.dir}
		return d, nil
	}}
}

func (l natsLayout) url(s natsServer) []string {
	if l.overTCP {
		return []string{"tls://" + s.client}
	}
	return []string{"wss://" + s.websocket}
}

// config is that of the ith server. Every port has mutual TLS, and all else is the default.
func (l natsLayout) config(servers []natsServer, i int, dir string) string {
	certificate, key := peerKeys(dir)
	tls := fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %[1]q, verify: true, timeout: 30}", certificate, key)
	self, clusters := servers[i], slices.Collect(slices.Chunk(servers, l.size))
	config := fmt.Sprintf("listen: %q\nmax_payload: 8MB\n%s\nwebsocket {listen: %q, %[2]s}\n", self.client, tls, self.websocket)
	if l.size > 1 {
		var routes []string
		for _, sibling := range clusters[i/l.size] {
			routes = append(routes, fmt.Sprintf("%q", "nats://"+sibling.route))
		}
		config += fmt.Sprintf("cluster {name: c%d, listen: %q, %s, routes: [%s]}\n", i/l.size, self.route, tls, strings.Join(routes, ", "))
	}
	if l.clusters > 1 {
		var gateways []string
		for n, cluster := range clusters {
			gateways = append(gateways, fmt.Sprintf("{name: c%d, url: %q}", n, "nats://"+cluster[0].gateway))
		}
		config += fmt.Sprintf("gateway {name: c%d, listen: %q, %s, gateways: [%s]}\n", i/l.size, self.gateway, tls, strings.Join(gateways, ", "))
	}
	return config
}

// serveNATS runs a server whose configuration file is the job's Creds.
func serveNATS(j job) error {
	options, err := server.ProcessConfigFile(j.Creds)
	if err != nil {
		return err
	}
	options.NoSigs, options.NoLog = true, true
	broker, err := server.NewServer(options)
	if err != nil {
		return err
	}
	broker.Start()
	if !broker.ReadyForConnections(testbed.Patience) {
		return errors.New("the server did not start")
	}
	return nil
}

func connectNATS(j job) (*nats.Conn, error) {
	config, err := peerTLS(j.Creds)
	if err != nil {
		return nil, err
	}
	return nats.Connect(j.address(0), nats.Secure(config), nats.NoReconnect(), nats.Timeout(testbed.Patience))
}

func dialNATS(ctx context.Context, j job, _ int) (load.Call, error) {
	conn, err := connectNATS(j)
	if err != nil {
		return nil, err
	}
	// While servers are still finding each other, a request can get lost without a word.
	err = testbed.Until(ctx, func(context.Context) error {
		_, err := conn.Request(subject, nil, firstWarmup)
		return err
	})
	return func(ctx context.Context, payload []byte) error {
		reply, err := conn.RequestWithContext(ctx, subject, payload)
		if err != nil {
			return err
		}
		return load.Echoed(payload, reply.Data)
	}, err
}

func provideNATS(_ context.Context, j job) error {
	conn, err := connectNATS(j)
	if err != nil {
		return err
	}
	_, err = conn.QueueSubscribe(subject, echo, func(request *nats.Msg) {
		_ = request.Respond(request.Data) // A lost reply leaves its caller waiting, which fails the run.
	})
	if err != nil {
		return err
	}
	return conn.Flush()
}
