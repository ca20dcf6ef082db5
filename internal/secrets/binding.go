package secrets

import (
	"cmp"
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"unicode"

	"github.com/agent-reach/reach/transport/egress"
	"github.com/agent-reach/reach/transport/wire"
)

const (
	maxServiceBytes = 200
	maxHostBytes    = 270
)

var errBadHost = errors.New("give one HOST or HOST:PORT, with no wildcard or path, and with https:// before it to insist on TLS")

// boundHost is the origins that a secret is bound to. With no Port it covers
// all ports, and without TLS both schemes.
type boundHost egress.Origin

func (b boundHost) covers(origin egress.Origin) bool {
	return b.Host == origin.Host && (b.Port == "" || b.Port == origin.Port) && (origin.TLS || !b.TLS)
}

func parseHost(text string) (boundHost, error) {
	if address, err := netip.ParseAddr(text); err == nil && address.Is6() {
		text = "[" + text + "]"
	}
	if !strings.Contains(text, "://") {
		text = "http://" + text
	}
	u, err := url.Parse(strings.TrimSuffix(text, "/"))
	if err != nil || len(text) > maxHostBytes || u.Scheme != "http" && u.Scheme != "https" ||
		*u != (url.URL{Scheme: u.Scheme, Host: u.Host}) || u.Hostname() == "" || strings.ContainsAny(u.Host, "*,") {
		return boundHost{}, errBadHost
	}
	bound := boundHost(egress.OriginOf(u))
	if bound.Port = u.Port(); bound.Port != "" || strings.HasSuffix(u.Host, ":") {
		if port, err := strconv.ParseUint(bound.Port, 10, 16); err != nil || port == 0 {
			return boundHost{}, errBadHost
		}
	}
	return bound, nil
}

func checkSetting(s wire.SecretSetting) error {
	if err := wire.CheckSecretID(s.ID); err != nil {
		return invalid("id", err)
	}
	unfit := func(r rune) bool { return r == '*' || unicode.IsSpace(r) || !unicode.IsPrint(r) }
	if s.Service == "" || len(s.Service) > maxServiceBytes || strings.ContainsFunc(s.Service, unfit) {
		return invalid("service", errors.New("give the name of the one service that uses the secret"))
	}
	if _, err := parseHost(s.Host); err != nil {
		return invalid("host", err)
	}
	if _, err := parseHost(cmp.Or(s.TokenHost, s.Host)); err != nil {
		return invalid("token_host", err)
	}
	return nil
}

func invalid(member string, cause error) *wire.Error {
	e := wire.Refuse(wire.InvalidPayload, "%s: %v", member, cause)
	e.Pointer = "/" + member
	return e
}

// opened is a secret's value with the hosts that may have it.
type opened struct {
	value           string
	host, tokenHost boundHost
}

func (s *Store) open(r record) (*opened, error) {
	value, err := s.box.Open(r.Sealed, sealedFor(r.SecretInfo))
	host, badHost := parseHost(r.Host)
	tokenHost, badTokenHost := parseHost(cmp.Or(r.TokenHost, r.Host))
	return &opened{string(value), host, tokenHost}, errors.Join(err, badHost, badTokenHost)
}
