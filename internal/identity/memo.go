package identity

import (
	"crypto/x509"
	"sync/atomic"
	"time"
)

// memoLife is how late a [Memo] may notice that a certificate has ended, which [Skew] dwarfs.
const memoLife = time.Second

// Memo holds what one TLS connection proved last. The zero value is ready, and nil remembers nothing.
type Memo struct{ latest atomic.Pointer[proven] }

type proven struct {
	Session
	under *material
	until time.Time
}

// Authenticate is [Keyring.Authenticate] for the connection's chain. It spares
// a request that repeats the token the digests of token and certificate.
func (m *Memo) Authenticate(k *Keyring, chain []*x509.Certificate, token string, now time.Time) (Session, error) {
	if m == nil {
		return k.Authenticate(chain, token, now)
	}
	current := k.current.Load()
	if p := m.latest.Load(); p != nil && p.under == current && p.Token == token && now.Before(p.until) && now.Before(p.Expires) {
		return p.Session, nil
	}
	session, err := k.Authenticate(chain, token, now)
	if err == nil {
		m.latest.Store(&proven{session, current, now.Add(memoLife)})
	}
	return session, err
}
