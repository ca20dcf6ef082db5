package nats

import (
	"context"
	"net"
	"net/url"
	"slices"
	"strconv"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	natsgo "github.com/nats-io/nats.go"
)

// maxServers bounds how many servers of a cluster a queue remembers.
const maxServers = 8

// server is one address at which a queue may be reached. Each has credentials
// of its own, so that a secret goes only to the host that it is bound to.
type server struct {
	host        string
	port        int
	address     string
	credentials *egress.Credentials
}

func (q *Queue) newServer(serverURL string) (*server, error) {
	s, e := new(server), q.config.Endpoint
	s.host, s.port = (&wire.Transport{BaseURL: serverURL}).HostPort()
	s.address = net.JoinHostPort(s.host, strconv.Itoa(s.port))
	origin := &url.URL{Scheme: wire.TransportHTTP, Host: s.address}
	if q.secure {
		origin.Scheme = wire.TransportHTTPS
	}
	var err error
	s.credentials, err = egress.NewCredentials(origin, e, q.config.Secrets, q.config.Dialer)
	return s, err
}

// connect returns a client and its connection, which the caller must release.
// It tries the server that answered last, and then the others.
func (q *Queue) connect(ctx context.Context) (*natsgo.Conn, *connection, error) {
	q.mu.Lock()
	servers, closed := q.servers, q.closed
	q.mu.Unlock()
	if closed {
		return nil, nil, wire.Unreachable("the endpoint has been withdrawn")
	}
	var failure error
	for _, s := range servers {
		client, c, err := q.connectTo(ctx, s)
		if err == nil {
			q.settle(s, c, client)
			return client, c, nil
		}
		if s == q.registered || failure == nil {
			failure = err
		}
		if ctx.Err() != nil {
			break
		}
	}
	return nil, nil, failure
}

// connectTo checks the grant and reads the secrets at each use, so that a change holds at once.
func (q *Queue) connectTo(ctx context.Context, s *server) (*natsgo.Conn, *connection, error) {
	if refusal := q.config.Dialer.Admit(s.host, s.port); refusal != nil {
		egress.Leg(ctx, wire.LegGuard)(refusal)
		return nil, nil, refusal
	}
	login, err := s.credentials.Login()
	if err != nil {
		return nil, nil, err
	}
	c := q.config.Connections.hold(route{s.address, login})
	client, err := c.connect(ctx, q.config.Dialer, s.credentials)
	if err != nil {
		c.release()
		return nil, nil, err
	}
	return client, c, nil
}

// settle keeps a connection open between calls, and notes the servers that its cluster advertises.
func (q *Queue) settle(s *server, c *connection, client *natsgo.Conn) {
	q.mu.Lock()
	before := q.kept
	if q.closed || before == c {
		q.mu.Unlock()
		return
	}
	q.kept = q.config.Connections.hold(c.route)
	q.mu.Unlock()
	if before != nil {
		before.release()
	}
	q.learn(s, client)
}

// learn puts the server that answered first, then the registered one, then those that it advertises.
func (q *Queue) learn(answered *server, client *natsgo.Conn) {
	servers := slices.Compact([]*server{answered, q.registered})
	for _, advertised := range client.DiscoveredServers() {
		s, err := q.newServer(advertised)
		if err == nil && len(servers) < maxServers && !slices.ContainsFunc(servers, func(known *server) bool { return known.address == s.address }) {
			servers = append(servers, s)
		}
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.servers = servers
}

// refresh learns of servers that have joined the cluster since the queue connected.
func (q *Queue) refresh(c *connection, client *natsgo.Conn) {
	q.mu.Lock()
	first := q.servers[0]
	q.mu.Unlock()
	if first.address == c.address {
		q.learn(first, client)
	}
}
