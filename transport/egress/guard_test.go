package egress_test

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"testing"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errPretend = errors.New("this dialer opens no socket")

// pretend returns a dialer that touches no network, and the addresses that it was asked to dial.
func pretend(names map[string][]string, ownPorts ...string) (egress.Dialer, *[]string) {
	dialled := new([]string)
	return egress.Dialer{Guard: egress.Guard{
		OwnPorts: func() []string { return ownPorts },
		Resolve: func(_ context.Context, host string) (addresses []netip.Addr, _ error) {
			for _, address := range names[host] {
				addresses = append(addresses, netip.MustParseAddr(address))
			}
			return addresses, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			*dialled = append(*dialled, address)
			return nil, errPretend
		},
	}}, dialled
}

func TestForbiddenAddressesAreNeverDialled(t *testing.T) {
	names := map[string][]string{"alias.test": {"169.254.1.1"}, "hub-2.test": {"203.0.113.202"}}
	dialer, dialled := pretend(names, "127.0.0.1:8080", ":9090", "hub-2.test:7000")
	for _, address := range []string{
		"169.254.169.254:80", "[::ffff:169.254.1.1]:80", "[64:ff9b::a9fe:101]:80", "[fe80::1%eth0]:80", "alias.test:80",
		"[fd00:ec2::254]:80", "[fd00:ec2::254%eth0]:80", "100.100.100.200:80", "168.63.129.16:80",
		"0.0.0.0:80", "0.1.2.3:80", "[::]:80", ":80", "224.0.0.1:80", "[ff02::1]:80", "255.255.255.255:80",
		"127.0.0.1:8080", "127.9.9.9:08080", "[::1]:8080", "127.0.0.1:9090", "203.0.113.202:7000", "hub-2.test:7000",
	} {
		if _, err := dialer.DialContext(t.Context(), "tcp", address); !errors.Is(err, wire.PermissionDenied) || len(*dialled) > 0 {
			t.Fatalf("%s gave %v after dialling %v", address, err, *dialled)
		}
	}
	for _, address := range []string{"127.0.0.1:8081", "127.0.0.1:7000", "203.0.113.202:8080", "203.0.113.203:7000"} {
		if _, err := dialer.DialContext(t.Context(), "tcp", address); !errors.Is(err, errPretend) {
			t.Errorf("%s gave %v", address, err)
		}
	}
}

func TestOnlyCheckedAddressesAreDialled(t *testing.T) {
	dialer, dialled := pretend(map[string][]string{"tool.test": {"169.254.1.1", "192.0.2.1", "2001:db8::1"}})
	_, err := dialer.DialContext(t.Context(), "tcp", "tool.test:80")
	if want := []string{"192.0.2.1:80", "[2001:db8::1]:80"}; !errors.Is(err, errPretend) || !slices.Equal(*dialled, want) {
		t.Errorf("dialled %v and got %v", *dialled, err)
	}
}

func TestGranted(t *testing.T) {
	for _, c := range []struct {
		pattern, host string
		port          int
		want          bool
	}{
		{"*", "a.test", 1, true},
		{"*.internal", "Ship.Internal.", 443, true},
		{"*.internal", "ship.internal.test", 443, false},
		{"*.internal", "::1%x.internal", 443, false},
		{"10.0.0.*", "10.0.0.7", 80, true},
		{"10.0.0.*", "10.0.0.other.test", 80, false},
		{"127.0.0.1:*", "127.0.0.1", 9, true},
		{"127.0.0.1:*", "127.0.0.10", 9, false},
		{"host:8080", "host", 8080, true},
		{"host:8080", "host", 80, false},
		{"::1", "0:0::1", 80, true},
		{"[::1]:80", "::1", 80, true},
		{"[::1]:80", "::1", 81, false},
		{"", "host", 80, false},
	} {
		if got := egress.Granted([]string{c.pattern}, c.host, c.port); got != c.want {
			t.Errorf("%+v gave %v", c, got)
		}
	}
}
