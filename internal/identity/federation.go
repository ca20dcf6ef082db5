package identity

import (
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/agent-reach/reach/internal/identity/pki"
)

// Federation is the operator's key material: the root, its key and the gossip
// key. Hubs never hold the root's key.
type Federation struct {
	root      *signer
	roots     *pki.Roots
	gossipKey []byte
}

// NewFederation makes a federation with a random id.
func NewFederation() (*Federation, error) {
	id := strings.ToLower(rand.Text()[:16])
	root, err := newSigner(nil, pki.Subject{Federation: id, Kind: pki.Root}, rootTTL)
	if err != nil {
		return nil, err
	}
	roots, err := pki.ParseRoots(pki.EncodeCertificates(root.cert))
	if err != nil {
		return nil, err
	}
	return &Federation{root: root, roots: roots, gossipKey: newSecret()}, nil
}

// LoadFederation reads a folder that holds a federation's Files.
func LoadFederation(dir string) (*Federation, error) {
	in := &folder{dir: dir}
	f := &Federation{roots: read(in, pki.RootsFile, pki.ParseRoots)}
	f.root = read(in, rootKeyFile, f.findRoot)
	f.gossipKey = read(in, gossipKeyFile, parseSecret)
	if in.err != nil {
		return nil, in.err
	}
	return f, nil
}

// findRoot picks, of the trusted roots, the one that the key belongs to.
func (f *Federation) findRoot(keyPEM []byte) (root *signer, err error) {
	certs, err := pki.ParseCertificates(f.roots.PEM())
	for _, cert := range certs {
		if root, err = signerFrom(cert, keyPEM); err == nil {
			break
		}
	}
	return root, err
}

// Files returns the federation as the files that LoadFederation reads.
func (f *Federation) Files() pki.Files {
	return pki.Files{pki.RootsFile: f.roots.PEM(), rootKeyFile: f.root.keyPEM, gossipKeyFile: encodeSecret(f.gossipKey)}
}

// RootsPEM returns the content of ca.pem.
func (f *Federation) RootsPEM() []byte { return f.roots.PEM() }

// NewAuthority makes the authority of a new region.
func (f *Federation) NewAuthority(region string) (*Authority, error) {
	if err := CheckLabel(region); err != nil {
		return nil, fmt.Errorf("region %w", err)
	}
	s, err := newSigner(f.root, pki.Subject{Federation: f.roots.Federation(), Kind: pki.Authority, Region: region}, authorityTTL)
	if err != nil {
		return nil, err
	}
	return &Authority{signer: s, secret: newSecret()}, nil
}

// LoadAuthority reads a folder that holds the Files of one of the federation's authorities.
func (f *Federation) LoadAuthority(dir string) (*Authority, error) {
	in := &folder{dir: dir}
	authority := in.authority(f.roots)
	if in.err != nil {
		return nil, in.err
	}
	return authority, nil
}

// HubFiles makes a hub's key and returns the files that LoadKeyring reads. The
// certificate is valid for the node's name, for loopback and for hosts.
func (f *Federation) HubFiles(a *Authority, node string, hosts []string) (pki.Files, error) {
	key, keyPEM, err := pki.NewKey()
	if err != nil {
		return nil, err
	}
	hub := Principal{Region: a.subject.Region, Name: node, Hub: true, Generation: 1}
	chain, err := a.IssueCertificate(hub, key.Public(), CertificateTTL, hosts...)
	if err != nil {
		return nil, err
	}
	files := a.Files()
	files[pki.RootsFile], files[gossipKeyFile] = f.roots.PEM(), encodeSecret(f.gossipKey)
	files[pki.CertFile], files[pki.KeyFile] = chain, keyPEM
	return files, nil
}
