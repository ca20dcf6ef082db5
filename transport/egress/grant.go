package egress

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/agent-reach/reach/transport/wire"
)

// Granted reports whether one of the --endpoint patterns covers host and port.
// A pattern is HOST or HOST:PORT, with * for any text and an IPv6 address in
// brackets when a port follows. With no port it covers all ports.
func Granted(patterns []string, host string, port int) bool {
	host, isAddress := canonicalHost(host)
	for _, pattern := range patterns {
		hosts, ports := splitPattern(pattern)
		hosts, _ = canonicalHost(hosts)
		// 10.0.0.* speaks of addresses: anyone can own the name 10.0.0.example.com.
		if !isAddress && isNumeric(hosts) {
			continue
		}
		if wire.Match(hosts, host) && (ports == "*" || wire.Match(ports, strconv.Itoa(port))) {
			return true
		}
	}
	return false
}

func splitPattern(pattern string) (hosts, ports string) {
	hosts, ports = pattern, "*"
	if i := strings.LastIndexByte(pattern, ':'); i > 0 && (pattern[i-1] == ']' || strings.Count(pattern, ":") == 1) {
		hosts, ports = pattern[:i], pattern[i+1:]
	}
	return strings.Trim(hosts, "[]"), ports
}

func canonicalHost(host string) (name string, isAddress bool) {
	if host == "" || host[0] > '9' && !strings.Contains(host, ":") || strings.Contains(host, "*") {
		return canonicalName(host), false // Spares each call a failed parse.
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return address.WithZone("").Unmap().String(), true
	}
	return canonicalName(host), false
}

func canonicalName(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

func isNumeric(pattern string) bool {
	return strings.Trim(pattern, "0123456789.*") == "" && strings.ContainsAny(pattern, "0123456789")
}
