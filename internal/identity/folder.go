package identity

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/agent-reach/reach/internal/identity/pki"
)

const (
	rootKeyFile      = "ca-key.pem"
	gossipKeyFile    = "gossip.key"
	authorityFile    = "authority.pem"
	authorityKeyFile = "authority-key.pem"
	regionSecretFile = "region.key"

	secretType = "REACH SECRET V1"
	secretSize = 32
)

// folder reads key files in turn and keeps the first error, which names its file.
type folder struct {
	dir string
	err error
}

// read parses one file of the folder, unless an earlier one failed.
func read[T any](f *folder, name string, parse func([]byte) (T, error)) (value T) {
	if f.err != nil {
		return value
	}
	path := filepath.Join(f.dir, name)
	data, err := pki.ReadFile(path)
	if err != nil {
		f.err = fmt.Errorf("%w; restore it from the folder that `reach init` wrote", err)
		return value
	}
	if value, err = parse(data); err != nil {
		f.err = fmt.Errorf("%s: %w", path, err)
	}
	return value
}

func (f *folder) authority(roots *pki.Roots) *Authority {
	cert := read(f, authorityFile, func(data []byte) (*x509.Certificate, error) {
		certs, err := pki.ParseCertificates(data)
		if err != nil {
			return nil, err
		}
		_, err = roots.VerifyAuthority(certs[0], time.Now())
		return certs[0], blameRoots(err)
	})
	return &Authority{
		signer: read(f, authorityKeyFile, func(data []byte) (*signer, error) { return signerAmong(cert, data) }),
		secret: read(f, regionSecretFile, parseSecret),
	}
}

// signerAmong picks cert's key from a file that holds two while the authority is being replaced.
func signerAmong(cert *x509.Certificate, keysPEM []byte) (*signer, error) {
	for block, rest := pem.Decode(keysPEM); block != nil; block, rest = pem.Decode(rest) {
		if s, err := signerFrom(cert, pem.EncodeToMemory(block)); err == nil {
			return s, nil
		}
	}
	return signerFrom(cert, keysPEM) // It says what is wrong.
}

// blameRoots names ca.pem too, since either file of a mismatch may be the wrong one.
func blameRoots(err error) error {
	if errors.Is(err, pki.ErrForeign) {
		return fmt.Errorf("%w; it must come from the same `reach init` as %s", err, pki.RootsFile)
	}
	return err
}

func newSecret() []byte {
	secret := make([]byte, secretSize)
	rand.Read(secret)
	return secret
}

func encodeSecret(secret []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: secretType, Bytes: secret})
}

func parseSecret(data []byte) ([]byte, error) {
	block, _ := pem.Decode(data)
	if block == nil || block.Type != secretType || len(block.Bytes) != secretSize {
		return nil, errors.New("is damaged; restore it from the folder that `reach init` wrote")
	}
	return block.Bytes, nil
}
