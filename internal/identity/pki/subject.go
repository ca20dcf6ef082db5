// Package pki holds the formats that hubs and clients share: what a certificate
// says about its holder, how a chain is checked, the claims of a token, and key
// files. It issues nothing, so clients can link it without any hub code.
package pki

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// Kind says what a certificate is for.
type Kind string

// The kinds of certificate, from the top of a chain down.
const (
	Root      Kind = "root"
	Authority Kind = "authority"
	Hub       Kind = "hub"
	Agent     Kind = "agent"
)

const (
	scheme        = "reach"
	formatVersion = "v1"
)

// Subject is the holder of a certificate, as its URI SAN names it:
//
//	reach://FEDERATION/v1/root
//	reach://FEDERATION/v1/authority/REGION
//	reach://FEDERATION/v1/agent/REGION/NAME/GENERATION
//	reach://FEDERATION/v1/hub/REGION/NODE/GENERATION
type Subject struct {
	Federation string
	Kind       Kind
	Region     string
	Name       string
	Generation uint64
}

// URI returns the subject's URI SAN.
func (s Subject) URI() *url.URL {
	parts := []string{"", formatVersion, string(s.Kind)}
	if s.Kind != Root {
		parts = append(parts, s.Region)
	}
	if s.Kind == Hub || s.Kind == Agent {
		parts = append(parts, s.Name, strconv.FormatUint(s.Generation, 10))
	}
	return &url.URL{Scheme: scheme, Host: s.Federation, Path: strings.Join(parts, "/")}
}

// SubjectOf reads what a certificate claims about its holder. It checks no signature.
func SubjectOf(cert *x509.Certificate) (Subject, error) {
	if len(cert.URIs) != 1 || cert.URIs[0].Scheme != scheme {
		return Subject{}, errors.New("it names no Agent-Reach identity")
	}
	uri := cert.URIs[0]
	path, known := strings.CutPrefix(uri.Path, "/"+formatVersion+"/")
	parts := strings.Split(path, "/")
	s := Subject{Federation: uri.Host, Kind: Kind(parts[0])}
	switch {
	case !known:
	case s.Kind == Root && len(parts) == 1 && cert.IsCA:
		return s, nil
	case s.Kind == Authority && len(parts) == 2 && cert.IsCA:
		s.Region = parts[1]
		return s, nil
	case (s.Kind == Hub || s.Kind == Agent) && len(parts) == 4 && !cert.IsCA:
		if generation, err := strconv.ParseUint(parts[3], 10, 64); err == nil {
			s.Region, s.Name, s.Generation = parts[1], parts[2], generation
			return s, nil
		}
	}
	return Subject{}, fmt.Errorf("its identity %q is in a format this release does not know", uri)
}

// FederationProtocol is a name that a client adds to its ALPN list to get the
// hub's own certificate rather than a public one. It is never negotiated.
const FederationProtocol = "reach-federation"
