package creds

import (
	"crypto/tls"
	"sync/atomic"
)

// ResumingTLS is [Credentials.TLSFor] for one handshake, which resumes the latest session if the
// hub is of the same region. That spares both ends their signatures when a crowd moves to another hub.
func (c *Credentials) ResumingTLS(address string) *tls.Config {
	config, s := c.TLSFor(address), c.current.Load()
	if s.claims.Binding == nil {
		return config // A bearer may meet proxies, which are trusted by their host's name.
	}
	// Every hub has both post-quantum key exchanges, and Go computes this one sooner.
	config.CurvePreferences = []tls.CurveID{tls.SecP256r1MLKEM768, tls.CurveP256}
	verify := config.VerifyConnection
	config.ClientSessionCache = s.ticket
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if state.DidResume {
			return nil // The certificate is the one checked then, under the same roots. TLS has checked its end.
		}
		return verify(state)
	}
	return config
}

// ticket is a [tls.ClientSessionCache] of one session, whichever hub is dialled.
type ticket struct {
	latest atomic.Pointer[tls.ClientSessionState]
}

func (t *ticket) Get(string) (*tls.ClientSessionState, bool) {
	session := t.latest.Load()
	return session, session != nil
}

func (t *ticket) Put(_ string, session *tls.ClientSessionState) { t.latest.Store(session) }
