package uplinktest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/agent-reach/reach/internal/identity"
	"github.com/agent-reach/reach/internal/identity/identitytest"
	"github.com/agent-reach/reach/transport/rpc"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	// Home is the region's name.
	Home = "us"
	// MessageBytes is its hubs' limit.
	MessageBytes = 256 << 10
)

// Region sends each call to the newest instance of its service. It has no policy.
type Region struct {
	Federation *identitytest.Federation
	Hubs       []*Hub
	// Revoked makes the hubs refuse every identity.
	Revoked atomic.Bool

	mu        sync.Mutex
	instances []instance
	faults    map[string][]error
	counts    map[string]int
}

type instance struct {
	wire.Registration
	session *session
}

// New starts a region that ends with the test.
func New(t testing.TB, hubs int) *Region {
	r := &Region{Federation: identitytest.New(t, Home), faults: map[string][]error{}, counts: map[string]int{}}
	for i := range hubs {
		r.Hubs = append(r.Hubs, newHub(t, r, fmt.Sprintf("%s-%d", Home, i+1)))
	}
	return r
}

// Credentials returns the folder of a new identity that knows only the first hub.
func (r *Region) Credentials(name string) string {
	return r.Federation.Credentials(Home, name, r.Hubs[0].Address)
}

// Fail makes the next requests for method get these answers.
func (r *Region) Fail(method string, answers ...error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[method] = answers
}

// Count returns how often method has been asked.
func (r *Region) Count(method string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.counts[method]
}

// Holder names the hub of the instance that would get a call, if there is one.
func (r *Region) Holder(service string) string {
	if i := r.find(service); i.session != nil {
		return i.session.hub.Node
	}
	return ""
}

// Eventually waits until condition holds.
func Eventually(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *Region) limits() wire.Limits {
	limits := wire.DefaultLimits()
	limits.MessageBytes = MessageBytes
	return limits
}

func (r *Region) asked(method string) (fault error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts[method]++
	if faults := r.faults[method]; len(faults) > 0 {
		fault, r.faults[method] = faults[0], faults[1:]
	}
	return fault
}

func (r *Region) find(service string) instance {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, i := range slices.Backward(r.instances) {
		if i.Service == service && i.session.conn.TakesCalls() {
			return i
		}
	}
	return instance{}
}

type session struct {
	hub  *Hub
	who  identity.Session
	conn *rpc.Conn
}

// Handle lets a nested call inherit its trace, by using the trace id as the context.
func (s *session) Handle(ctx context.Context, call *wire.Call) (wire.Reply, error) {
	r := s.hub.region
	if err := r.asked(wire.MethodInvoke); err != nil {
		return wire.Reply{}, err
	}
	if call.Refusal != nil {
		return wire.Reply{}, call.Refusal
	}
	call.From, call.TraceID = s.who.Name, cmp.Or(call.Context, call.TraceID)
	call.Context, call.MaxDuration = call.TraceID, time.Hour
	for range 2 {
		i := r.find(call.Service)
		if i.session == nil {
			break
		}
		call.Version = i.Version
		if reply, err := i.session.conn.Call(ctx, wire.MethodExecute, call); err == nil || !wire.Classify(err).Declined {
			reply.Service, reply.TraceID = call.Service, call.TraceID
			return reply, err
		}
	}
	return wire.Reply{}, wire.Refuse(wire.ServiceNotFound, "nobody provides %s", call.Service)
}

func (s *session) Serve(_ context.Context, request *wire.Request) (any, error) {
	r := s.hub.region
	if err := r.asked(request.Method); err != nil {
		return nil, err
	}
	switch request.Method {
	case wire.MethodHello:
		hello := wire.Hello{Identity: s.who.Name, Node: s.hub.Node, Region: Home, Limits: r.limits(), Time: time.Now()}
		for _, h := range r.Hubs {
			hello.Hubs = append(hello.Hubs, h.Address)
		}
		return hello, nil
	case wire.MethodRenew:
		token, _, err := r.Federation.Authority(Home).IssueToken(s.who.Principal, s.who.Certificate.PublicKey, 0)
		return wire.Issued{Token: token}, err
	case wire.MethodRegister:
		var definition wire.Definition
		err := request.Decode(&definition)
		r.mu.Lock()
		defer r.mu.Unlock()
		registration := wire.Registration{Service: definition.Service, Version: cmp.Or(definition.Version, "0"), Instance: fmt.Sprint(r.counts[request.Method])}
		r.instances = append(r.instances, instance{registration, s})
		return registration, err
	case wire.MethodDeregister:
		var which wire.Deregistration
		err := request.Decode(&which)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.instances = slices.DeleteFunc(r.instances, func(i instance) bool { return i.Instance == which.Instance })
		return nil, err
	default:
		return nil, wire.MethodNotFound(request.Method)
	}
}
