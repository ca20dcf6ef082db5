package identity

import (
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"runtime"
	"time"
)

// APIServerTLS returns the configuration of the API port. It asks for a client
// certificate but lets any handshake through, so that Authenticate can say what
// is wrong in a reply that the caller can read.
func (k *Keyring) APIServerTLS() *tls.Config {
	// Before TLS 1.3 a ticket holds its session's keys, so a lasting key would open recorded traffic.
	passing := new(tls.Config)
	tickets := func(state tls.ConnectionState) *tls.Config {
		if state.Version < tls.VersionTLS13 {
			return passing
		}
		return k.current.Load().tickets
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		NextProtos:         []string{"http/1.1"},
		ClientAuth:         tls.RequestClientCert,
		GetCertificate:     k.apiCertificate,
		GetConfigForClient: paceHandshakes(),
		WrapSession: func(state tls.ConnectionState, session *tls.SessionState) ([]byte, error) {
			return tickets(state).EncryptTicket(state, session)
		},
		UnwrapSession: func(ticket []byte, state tls.ConnectionState) (*tls.SessionState, error) {
			return tickets(state).DecryptTicket(ticket, state)
		},
	}
}

// ticketsOf returns what seals TLS sessions, so that any hub of the region can resume one. A ticket stands
// in for a client's key, so making one takes what making a certificate does, and a rotation voids them all.
func ticketsOf(a *Authority) (*tls.Config, error) {
	signing, err := a.key.Bytes()
	if err != nil {
		return nil, err
	}
	key, err := hkdf.Key(sha256.New, signing, a.secret, "tls session tickets", sha256.Size)
	if err != nil {
		return nil, err
	}
	tickets := new(tls.Config)
	tickets.SetSessionTicketKeys([][sha256.Size]byte{[sha256.Size]byte(key)})
	return tickets, nil
}

// paceHandshakes has each handshake wait until the work that is ready has had its turn.
// A thousand at once would hold up pings and heartbeats until the hub seemed to have failed.
func paceHandshakes() func(*tls.ClientHelloInfo) (*tls.Config, error) {
	turn := make(chan struct{}, 1)
	return func(*tls.ClientHelloInfo) (*tls.Config, error) {
		turn <- struct{}{}
		runtime.Gosched()
		<-turn
		return nil, nil
	}
}

// HubServerTLS returns the configuration of a port that admits only hubs of this
// federation: those of region, or of any region if it is empty.
func (k *Keyring) HubServerTLS(region string) *tls.Config {
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		GetCertificate:         k.serverCertificate,
		VerifyConnection:       k.expectHub(region, ""),
	}
}

// HubClientTLS returns the configuration for dialling one hub. An empty region
// or node accepts any. Hubs move, so it checks who answers, not the host name.
func (k *Keyring) HubClientTLS(region, node string) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // VerifyConnection does it, with the current roots
		VerifyConnection:   k.expectHub(region, node),
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			return k.current.Load().pair, nil
		},
	}
}

// PeerOf returns the hub at the other end of a connection.
func (k *Keyring) PeerOf(state tls.ConnectionState) (Principal, error) {
	leaf, err := k.current.Load().leaf(state.PeerCertificates, time.Now())
	if err != nil {
		return Principal{}, fmt.Errorf("peer refused: %w", err)
	}
	peer := principalOf(leaf.Subject)
	if !peer.Hub {
		return Principal{}, fmt.Errorf("peer refused: %s is an agent, not a hub; agents connect to the API port", peer)
	}
	return peer, nil
}

func (k *Keyring) serverCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	return k.current.Load().pair, nil
}

func (k *Keyring) expectHub(region, node string) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		peer, err := k.PeerOf(state)
		switch {
		case err != nil:
			return err
		case region != "" && peer.Region != region:
			return fmt.Errorf("peer refused: hub %s is not of region %s; check the addresses in hub.yaml", peer, region)
		case node != "" && peer.Name != node:
			return fmt.Errorf("peer refused: hub %s answered in place of %s; check the addresses in hub.yaml", peer, node)
		}
		return nil
	}
}
