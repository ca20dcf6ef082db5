package inbound

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// Site is the names of a plain HTTP server that a browser can reach. With
// [FromOtherPage], it keeps out the web pages that the browser's user visits.
type Site struct {
	// Loopback is set for a server that only this machine can reach.
	Loopback bool
	// Names are its host names besides localhost.
	Names []string
}

// Knows reports whether a Host header means this server. Any other name may be a page's own, made to lead here.
func (s Site) Knows(hostPort string) bool {
	host, _, err := net.SplitHostPort(hostPort)
	if err != nil {
		host = strings.Trim(hostPort, "[]")
	}
	if _, err := netip.ParseAddr(host); err == nil && !s.Loopback {
		return true
	}
	return IsLoopback(host) || slices.ContainsFunc(s.Names, func(name string) bool { return strings.EqualFold(name, host) })
}

// FromOtherPage reports whether a page of another origin sent r. Another port is another origin.
func FromOtherPage(r *http.Request) bool {
	origin, site := r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site")
	return origin != "" && !strings.EqualFold(origin, "http://"+r.Host) || site == "cross-site" || site == "same-site"
}

// IsLoopback reports whether only this machine can reach a host.
func IsLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

// Bearer returns the request's bearer token, or "".
func Bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}
