package identity

import (
	"cmp"
	"crypto"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// Keyring is a hub's live key material. It is safe for concurrent use, and the
// TLS configurations it hands out follow a Reload.
type Keyring struct {
	dir     string
	current atomic.Pointer[material]
	public  atomic.Pointer[PublicCertificate]
	onIssue atomic.Pointer[func(name, root string)]
	// tokenTTL is zero for the default.
	tokenTTL time.Duration
	// changing orders changes to the folder and to current.
	changing sync.Mutex
}

// material is one consistent reading of the keys folder.
type material struct {
	*verifier
	self Principal
	pair *tls.Certificate
	// issuer signed pair. During a rotation it may be the predecessor of authority.
	issuer    *x509.Certificate
	authority *Authority
	gossipKey []byte
	tickets   *tls.Config
}

// LoadKeyring reads a hub's keys folder. An error names the file that is
// missing, expired or foreign.
func LoadKeyring(dir string) (*Keyring, error) {
	m, err := loadMaterial(dir)
	if err != nil {
		return nil, err
	}
	k := &Keyring{dir: dir}
	k.current.Store(m)
	return k, nil
}

// Reload reads the folder again and swaps all of it in at once, forgetting every
// earlier verification. On an error the old material stays in use.
func (k *Keyring) Reload() error {
	k.changing.Lock()
	defer k.changing.Unlock()
	return k.reload()
}

func (k *Keyring) reload() error {
	m, err := loadMaterial(k.dir)
	if err != nil {
		return err
	}
	if self := k.Self(); m.self.String() != self.String() || m.roots.Federation() != k.Federation() {
		return fmt.Errorf("%s no longer holds the keys of %s; restart the hub to change its identity", k.dir, self)
	}
	k.current.Store(m)
	return nil
}

func loadMaterial(dir string) (*material, error) {
	in := &folder{dir: dir}
	roots := read(in, pki.RootsFile, pki.ParseRoots)
	m := &material{authority: in.authority(roots), gossipKey: read(in, gossipKeyFile, parseSecret)}
	chain := read(in, pki.CertFile, func(data []byte) ([]*x509.Certificate, error) {
		chain, err := pki.ParseCertificates(data)
		if err != nil {
			return nil, err
		}
		subject, err := roots.VerifyLeaf(chain, time.Now())
		if err != nil {
			return nil, blameRoots(err)
		}
		if m.self = principalOf(subject); !m.self.Hub {
			return nil, errors.New("is an agent's certificate; use the keys folder that `reach init` wrote for this hub")
		}
		if region := m.authority.subject.Region; region != m.self.Region {
			return nil, fmt.Errorf("is of region %s, but %s is of region %s", m.self.Region, authorityFile, region)
		}
		m.issuer = chain[1]
		return chain, nil
	})
	m.pair = read(in, pki.KeyFile, func(data []byte) (*tls.Certificate, error) { return pki.Pair(chain, data) })
	if in.err != nil {
		return nil, in.err
	}
	var err error
	if m.tickets, err = ticketsOf(m.authority); err != nil {
		return nil, err
	}
	m.verifier, err = newVerifier(roots)
	return m, err
}

// Self returns the hub that the keys belong to.
func (k *Keyring) Self() Principal { return k.current.Load().self }

// Certificate returns the hub's own certificate.
func (k *Keyring) Certificate() *x509.Certificate { return k.current.Load().pair.Leaf }

// Federation returns the federation's id.
func (k *Keyring) Federation() string { return k.current.Load().roots.Federation() }

// RootsPEM returns the trusted roots, as the content of a ca.pem.
func (k *Keyring) RootsPEM() []byte { return k.current.Load().roots.PEM() }

// Roots returns the trusted roots, oldest first.
func (k *Keyring) Roots() []*x509.Certificate { return k.current.Load().roots.Certificates() }

// Authority returns the certificate of the region's authority.
func (k *Keyring) Authority() *x509.Certificate { return k.current.Load().authority.cert }

// GossipKey returns the 32-byte key that all hubs of the federation share.
func (k *Keyring) GossipKey() []byte { return slices.Clone(k.current.Load().gossipKey) }

// Derive returns a 32-byte key for one purpose, the same on every hub of the
// region and after every restart.
func (k *Keyring) Derive(purpose string) []byte {
	mac := hmac.New(sha256.New, k.current.Load().authority.secret)
	mac.Write([]byte(purpose))
	return mac.Sum(nil)
}

// IssueCertificate certifies a principal of this region; see [Authority.IssueCertificate].
func (k *Keyring) IssueCertificate(p Principal, publicKey crypto.PublicKey, ttl time.Duration) (chainPEM []byte, err error) {
	m := k.current.Load()
	if chainPEM, err = m.authority.IssueCertificate(p, publicKey, ttl); err == nil {
		k.noteIssued(m, p)
	}
	return chainPEM, err
}

// IssueToken makes a token for an agent of this region; see [Authority.IssueToken].
func (k *Keyring) IssueToken(p Principal, boundTo crypto.PublicKey, ttl time.Duration) (token string, expires time.Time, err error) {
	m := k.current.Load()
	if token, expires, err = m.authority.IssueToken(p, boundTo, cmp.Or(ttl, k.tokenTTL)); err == nil && boundTo == nil {
		k.noteIssued(m, p)
	}
	return token, expires, err
}

// SetTokenTTL sets the default lifetime of tokens. Call it before any is issued.
func (k *Keyring) SetTokenTTL(ttl time.Duration) { k.tokenTTL = ttl }

// OnIssue has note hear of each identity that gets a certificate or a bearer
// token to keep, with the fingerprint of the root behind it. It must not block.
func (k *Keyring) OnIssue(note func(name, root string)) { k.onIssue.Store(&note) }

func (k *Keyring) noteIssued(m *material, p Principal) {
	if note := k.onIssue.Load(); note != nil {
		(*note)(p.Name, pki.Fingerprint(m.roots.IssuerOf(m.authority.cert)))
	}
}
